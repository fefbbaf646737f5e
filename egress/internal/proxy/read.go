package proxy

import (
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/ralph-box/ralph-box/internal/hostnet/registry"
	"github.com/ralph-box/ralph-box/internal/hostnet/webaddr"
)

const (
	maxRedirects = 5
	maxPath      = 1024
	maxHeader    = 1024
)

var (
	requestHeaders = []string{"Accept", "Accept-Encoding", "Cache-Control", "If-Modified-Since", "If-None-Match",
		"If-Range", "Range", "User-Agent"}
	responseHeaders = []string{"Accept-Ranges", "Age", "Cache-Control", "Content-Encoding", "Content-Length",
		"Content-Range", "Content-Type", "Date", "Etag", "Expires", "Last-Modified", "Repr-Digest", "Retry-After",
		"Vary"}
)

// read serves one request to the registry at o. The request that goes out is
// built anew, so it holds nothing that was not checked.
func (h *Handler) read(x *exchange, o webaddr.Origin) error {
	x.decision.Host = o.Short()
	if err := checkRead(x.r, o); err != nil {
		return err
	}
	path := x.r.URL.EscapedPath()
	for _, r := range h.proxy.routes {
		rest, ok := r.match(r.box, o, path)
		if ok {
			x.decision.Path = r.mask.text(x.decision.Path)
		}
		switch {
		case !ok:
		case r.cargo != nil && (r.crates || rest == cargoConfig):
			return h.readCargo(x, r, rest)
		case r.nuGet != nil:
			return h.readNuGet(x, r, rest)
		case r.kind == "rubygems" && rest == gemQueries:
			return passOnStatus(x, r, statusError(http.StatusNotFound))
		default:
			return h.relay(x, r, r.upstream.String()+rest)
		}
	}
	refused := &refusal{reason: "the path is not one of the registry's packages"}
	if registry.Shared(o.Target) {
		refused.fix = h.hostFlag(o.Target)
	}
	return refused
}

func checkRead(r *http.Request, o webaddr.Origin) error {
	host, err := webaddr.ParseTarget(r.Host, o.DefaultPort())
	switch {
	case r.Method != http.MethodGet && r.Method != http.MethodHead:
		return refuse("registries are read-only: only GET and HEAD pass")
	case r.ContentLength != 0 || len(r.TransferEncoding) > 0:
		return refuse("a request to a registry cannot have a body")
	case len(r.Header.Values("Upgrade")) > 0:
		return refuse("a connection to a registry cannot be upgraded")
	case err != nil || host != o.Target:
		return refuse("the Host header is not the host that was connected to")
	case r.URL.RawQuery != "":
		return refuse("a request to a registry cannot have a query")
	case !plainPath(r.URL.Path):
		return refuse(fmt.Sprintf("the path is not a plain one of at most %d bytes", maxPath))
	}
	return nil
}

// plainPath reports whether no server could read a decoded path as leaving its folder.
func plainPath(path string) bool {
	odd := func(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune(`\;%?#`, r) }
	if len(path) > maxPath || !strings.HasPrefix(path, "/") || strings.Contains(path, "//") ||
		strings.ContainsFunc(path, odd) {
		return false
	}
	for segment := range strings.SplitSeq(path, "/") {
		if segment == "." || segment == ".." {
			return false
		}
	}
	return true
}

// relay fetches address and streams the answer to the box.
func (h *Handler) relay(x *exchange, r route, address string) error {
	header := http.Header{}
	for _, name := range requestHeaders {
		if value := x.r.Header.Get(name); value != "" && len(value) <= maxHeader {
			header.Set(name, value)
		}
	}
	rewrites := len(r.mask) > 0 && !r.opaque && !archive.MatchString(address)
	if rewrites {
		// A token cannot be found in a part of a page, or in a compressed one.
		header.Del("Range")
		header.Del("If-Range")
		header.Set("Accept-Encoding", "identity")
	}
	response, location, err := h.download(x, r, address, header, rewrites)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	status := response.StatusCode
	encoding := response.Header.Get("Content-Encoding")
	compressed := encoding != "" && encoding != "identity"
	if rewrites && status < 300 && compressed {
		return errors.New("the registry compressed a page unasked, so its token cannot be kept out")
	}
	x.allow(status, r.reason(status))
	switch {
	case location != "":
		x.w.Header().Set("Location", location)
		x.w.WriteHeader(status)
	case status >= 400 && (len(r.mask) > 0 || response.Request.Header.Get("Authorization") != ""):
		// An error page may quote the token.
		http.Error(x.w, http.StatusText(status), status)
	default:
		for _, name := range responseHeaders {
			x.w.Header()[name] = response.Header[name]
		}
		var m mask
		if rewrites {
			m = r.mask
			x.w.Header().Del("Content-Length")
			x.w.Header().Del("Accept-Ranges")
			x.w.Header().Del("Repr-Digest")
		}
		x.w.WriteHeader(status)
		if err := m.copy(x.w, response.Body); err != nil {
			panic(http.ErrAbortHandler) // a cut download must not look whole
		}
	}
	return nil
}

// reason words the decision on a request that the registry answered with status.
func (r route) reason(status int) string {
	if status == http.StatusUnauthorized {
		return "the " + r.kind + " registry wants a token bound to " + r.upstream.Origin.String() +
			" in the user's config"
	}
	return "the " + r.kind + " registry"
}

// A statusError is a registry's answer other than a page.
type statusError int

func (s statusError) Error() string { return fmt.Sprintf("the registry answered %d", int(s)) }

// passOnStatus gives the box the status of a registry's own refusal, and returns any other error.
func passOnStatus(x *exchange, r route, err error) error {
	status, ok := errors.AsType[statusError](err)
	if !ok || status < 400 {
		return err
	}
	x.allow(int(status), r.reason(int(status)))
	http.Error(x.w, http.StatusText(int(status)), int(status))
	return nil
}

// readPage returns a page of at most limit bytes that the proxy itself must read.
func (p *Proxy) readPage(ctx context.Context, address string, limit int64) ([]byte, error) {
	followAll := func(*url.URL) string { return "" }
	response, _, err := p.fetch(ctx, http.MethodGet, address, http.Header{}, followAll)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, statusError(response.StatusCode)
	}
	body := response.Body
	if response.Header.Get("Content-Encoding") == "gzip" { // NuGet's feeds do this unasked
		body, err = gzip.NewReader(body)
		if err != nil {
			return nil, err
		}
	}
	return io.ReadAll(http.MaxBytesReader(nil, body, limit))
}

// fetch follows redirects until one leads to where the box may go by itself,
// which it returns as location: an index's relative links depend on its address.
func (p *Proxy) fetch(ctx context.Context, method, address string, header http.Header,
	boxAddress func(*url.URL) string) (response *http.Response, location string, err error) {
	for range maxRedirects + 1 {
		request, err := http.NewRequestWithContext(ctx, method, address, nil)
		if err != nil {
			return nil, "", errors.New("the registry named a malformed address")
		}
		request.Header = header.Clone()
		if token := p.tokens.Authorization(request.URL); token != "" {
			request.Header.Set("Authorization", token)
		}
		response, err = p.out.RoundTrip(request)
		if err != nil {
			return nil, "", err
		}
		switch response.StatusCode {
		case http.StatusMovedPermanently, http.StatusFound, http.StatusSeeOther, http.StatusTemporaryRedirect,
			http.StatusPermanentRedirect:
		default:
			return response, "", nil
		}
		next, err := response.Location()
		if err == nil {
			location = boxAddress(next)
			if location != "" {
				return response, location, nil
			}
		}
		_ = response.Body.Close()
		switch {
		case err != nil:
			return nil, "", errors.New("the registry sent a malformed redirect")
		case next.Scheme != "https" && next.Scheme != request.URL.Scheme:
			return nil, "", refuse("the registry redirected to an address that is not https")
		}
		next.User = nil
		address = next.String()
	}
	return nil, "", fmt.Errorf("the registry redirected more than %d times", maxRedirects)
}
