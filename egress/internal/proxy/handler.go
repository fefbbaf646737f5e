package proxy

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/ralph-box/ralph-box/egress/internal/ascii"
	"github.com/ralph-box/ralph-box/internal/hostnet/registry"
	"github.com/ralph-box/ralph-box/internal/hostnet/webaddr"
)

// maxOpen bounds the tunnels and requests that one box holds open on the host.
const maxOpen = 1024

// needless are the hosts that a package manager asks and works without, so their refusal names no flag.
var needless = []struct {
	host   *regexp.Regexp
	reason string
}{
	{
		// The setting that stops this is an error in Yarn 2 and 3.
		regexp.MustCompile(`^ofcncog2cu-(dsn\.algolia\.net|\d\.algolianet\.com)$`),
		"Yarn asks a search service about type packages, and works without it",
	},
	{regexp.MustCompile(`^packagist\.org$`), "Composer reports its downloads, and works without that"},
}

// Handler serves one box's proxy requests. Its server must speak HTTP/1.1 and allow Hijack.
type Handler struct {
	proxy  *Proxy
	access Access
	hosts  []pattern
	report func(Decision)

	ctx     context.Context // ends at Close
	cancel  context.CancelFunc
	mu      sync.Mutex
	open    int
	pending sync.WaitGroup
}

// Handler makes the handler for one box. report, which may be nil, is called from
// several goroutines: once for each request, and for each tunnel to a named host.
func (p *Proxy) Handler(access Access, report func(Decision)) (*Handler, error) {
	h := &Handler{proxy: p, access: access.effective(), report: report}
	for _, text := range h.access.Hosts {
		host, err := parsePattern(text)
		if err != nil {
			return nil, err
		}
		h.hosts = append(h.hosts, host)
	}
	if h.report == nil {
		h.report = func(Decision) {}
	}
	h.ctx, h.cancel = context.WithCancel(context.Background())
	return h, nil
}

func (a Access) effective() Access {
	if a.Stage != Setup && a.Stage != Agent {
		return Access{}
	}
	return a
}

// Close ends the box's tunnels and downloads, and refuses any more.
// Once it returns, report is not called again.
func (h *Handler) Close() {
	h.mu.Lock()
	h.cancel()
	h.mu.Unlock()
	h.pending.Wait()
}

// ServeHTTP takes the requests for which Handles is true.
func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	h.serve(w, r, func(x *exchange) error {
		if r.Method == http.MethodConnect {
			return h.connect(x)
		}
		return h.absolute(x)
	})
}

// exchange is one request, and the one decision about it.
type exchange struct {
	w        http.ResponseWriter
	r        *http.Request
	decision Decision
	report   func(Decision)
}

func (x *exchange) allow(status int, reason string) {
	x.decision.Allowed = true
	x.decision.Status = status
	x.decision.Reason = reason
	x.report(x.decision)
}

// printable makes text from a box or a server fit for a Decision.
func printable(text string) string { return ascii.Printable(text, 300) }

// refusal is an error that a rule caused, as opposed to a failure outside.
type refusal struct {
	reason, fix      string
	privateHost      string
	unlistedRegistry bool
}

func (r *refusal) Error() string { return r.reason }

func refuse(reason string) error { return &refusal{reason: reason} }

func (x *exchange) fail(err error) {
	d := x.decision
	d.Allowed = true
	d.Status = http.StatusBadGateway
	d.Reason = "failed: " + printable(err.Error())
	if refused, ok := errors.AsType[*refusal](err); ok {
		d.Allowed = false
		d.Status = http.StatusForbidden
		d.Reason = refused.reason
		d.Fix = refused.fix
		d.PrivateHost = refused.privateHost
		d.UnlistedRegistry = refused.unlistedRegistry
	}
	x.report(d)
	text := "ralph-box: " + d.Reason
	if d.Fix != "" {
		text += "; the operator can allow it with " + d.Fix
	}
	x.w.Header().Set("Connection", "close") // or the server would first read the rest of an upload
	http.Error(x.w, text, d.Status)
}

// serve runs handle within the handler's lifetime and limit, and answers its error.
func (h *Handler) serve(w http.ResponseWriter, r *http.Request, handle func(*exchange) error) {
	open, ok := h.enter()
	if !ok {
		http.Error(w, "ralph-box: this box's routes are closed", http.StatusForbidden)
		return
	}
	defer h.leave()
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	interrupted := make(chan struct{})
	stop := context.AfterFunc(h.ctx, func() {
		defer close(interrupted)
		cancel()
		control := http.NewResponseController(w)
		_ = control.SetReadDeadline(time.Now())
		_ = control.SetWriteDeadline(time.Now())
	})
	defer func() {
		if !stop() {
			<-interrupted
		}
	}()

	x := &exchange{w: w, r: r.WithContext(ctx), report: h.report}
	x.decision = Decision{Method: printable(r.Method), Host: printable(r.Host), Path: printable(r.URL.EscapedPath())}
	if open > maxOpen {
		x.fail(refuse(fmt.Sprintf("the box has more than %d connections open", maxOpen)))
	} else if err := handle(x); err != nil {
		x.fail(err)
	}
}

func (h *Handler) enter() (open int, ok bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.ctx.Err() != nil {
		return 0, false
	}
	h.pending.Add(1)
	h.open++
	return h.open, true
}

func (h *Handler) leave() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.open--
	h.pending.Done()
}

func (h *Handler) connect(x *exchange) error {
	t, err := webaddr.ParseTarget(x.r.URL.Host, 0)
	if err != nil || t.Port == 0 {
		return refuse("CONNECT needs a host and a port")
	}
	x.decision.Host = t.Short()
	registryAt, err := h.admit(t)
	switch {
	case err != nil:
		return err
	case registryAt != nil:
		return h.intercept(x, *registryAt)
	}
	return h.tunnel(x, t)
}

func (h *Handler) absolute(x *exchange) error {
	o, err := webaddr.OriginOf(x.r.URL)
	if err != nil {
		return refuse("the request's target is " + err.Error())
	}
	x.decision.Host = o.Short()
	registryAt, err := h.admit(o.Target)
	switch {
	case err != nil:
		return err
	case registryAt != nil:
		return h.read(x, o)
	}
	return h.forward(x)
}

// admit returns the registry origin at t, nil for a named host, or a refusal.
// A host named in full is a tunnel even if it is a registry; a wildcard never
// lifts the filter from a registry, nor opens one.
func (h *Handler) admit(t webaddr.Target) (*webaddr.Origin, error) {
	named := func(wildcard bool) bool {
		return slices.ContainsFunc(h.hosts, func(p pattern) bool {
			return p.wildcard == wildcard && p.covers(t) && (p.Port != 0 || t.WebPort())
		})
	}
	i := slices.IndexFunc(h.proxy.routes, func(r route) bool { return r.box.Target == t })
	switch {
	case named(false), i < 0 && named(true):
		return nil, nil
	case i >= 0 && h.access.Registries:
		return &h.proxy.routes[i].box.Origin, nil
	case h.access.Stage == Check:
		return nil, refuse("a check has no network")
	case i >= 0:
		return nil, h.closedRegistry(h.proxy.routes[i].kind, true)
	}
	if kind := registry.PublicKind(t); kind != "" && !h.proxy.has(kind) {
		return nil, h.closedRegistry(kind, false)
	}
	for _, n := range needless {
		if n.host.MatchString(t.Host) {
			return nil, refuse(n.reason)
		}
	}
	if t.Loopback() {
		// The guest has tried it. Allowing it would open the host's own port, which is not what the box meant.
		return nil, refuse("nothing in the box listens at " + t.Short())
	}
	return nil, &refusal{reason: t.Short() + " is not an allowed host", fix: h.hostFlag(t)}
}

// hostFlag is the flag that gives this box a tunnel to t.
func (h *Handler) hostFlag(t webaddr.Target) string {
	if h.access.Stage == Setup {
		return "--setup-host " + t.Short()
	}
	return "--allow-host " + t.Short()
}

func (h *Handler) closedRegistry(kind string, listed bool) error {
	var fixes []string
	unlisted := !listed || h.access.Stage == Setup
	if unlisted {
		fixes = append(fixes, fmt.Sprintf("registries = [%q]", kind))
	}
	if h.access.Stage == Agent && !h.access.Registries {
		fixes = append(fixes, "--allow-registries")
	}
	return &refusal{
		reason:           "the " + kind + " registry is closed to this box",
		fix:              strings.Join(fixes, " and "),
		unlistedRegistry: unlisted,
	}
}
