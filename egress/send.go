package egress

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/ralph-box/ralph-box/egress/internal/awswire"
	"github.com/ralph-box/ralph-box/egress/internal/filter"
	"github.com/ralph-box/ralph-box/egress/internal/meter"
	"github.com/ralph-box/ralph-box/egress/login"
)

// A parcel is a request for the service, all but its signature.
type parcel struct {
	id               string // of the model
	at               place
	stream, counting bool

	base, target string
	header       http.Header
	shape        filter.Shape
	body         [][]byte
}

// query is the target's, with its question mark.
func (p *parcel) query() string {
	if i := strings.IndexByte(p.target, '?'); i >= 0 {
		return p.target[i:]
	}
	return ""
}

func (p *parcel) betas() []string {
	isSeparator := func(c rune) bool { return c == ',' || c == ' ' }
	return strings.FieldsFunc(strings.Join(p.header.Values("Anthropic-Beta"), ","), isSeparator)
}

// dropUnknownBetas leaves out what Bedrock and Vertex may refuse. Structured outputs, which opencode
// asks for, need no beta any more. Effort is one for Opus 4.5, and Claude Code leaves it out there too.
func (p *parcel) dropUnknownBetas() {
	p.dropBeta("structured-outputs-2025-11-13")
	const effort = "effort-2025-11-24"
	if modelKey(p.id) == "opus-4-5" && slices.Contains(p.betas(), effort) {
		p.dropBeta(effort)
		p.shape.Drop = append(p.shape.Drop, "output_config")
	}
}

func (p *parcel) dropBeta(name string) {
	betas := p.betas()
	if !slices.Contains(betas, name) {
		return
	}
	p.header.Del("Anthropic-Beta")
	if others := slices.DeleteFunc(betas, func(beta string) bool { return beta == name }); len(others) > 0 {
		p.header.Set("Anthropic-Beta", strings.Join(others, ","))
	}
}

// address makes the parcel for one of the maker's targets, but for its body.
func (x *exchange) address(from *http.Request, target string, counting bool) *parcel {
	r := x.route
	p := &parcel{
		id: x.id, at: r.place.forModel(x.id), stream: x.request.Stream, counting: counting,
		base: r.base, target: target, header: keepHeaders(from.Header, requestHeaders),
	}
	if r.direct && p.at.region != r.place.region {
		p.base = r.row.ownBase(p.at)
	}
	if x.id != x.request.Model {
		p.shape.Model = x.id
	}
	p.header.Set("Content-Type", "application/json")
	p.header.Set("Accept-Encoding", "identity")
	for _, own := range r.Headers {
		own.addTo(p.header)
	}
	if r.row.wire != nil {
		r.row.wire(p)
	}
	return p
}

// sendOwn sends the box's request. sent reports whether the provider could have received it.
func (x *exchange) sendOwn(ctx context.Context, from *http.Request) (resp *http.Response, sent bool, err error) {
	if x.endpoint.Counting {
		return x.sendCount(ctx, from, x.request.Body(0))
	}
	p := x.address(from, x.endpoint.target, false)
	p.body = x.request.Shaped(x.newCap, p.shape)
	return x.send(ctx, p)
}

// sendCount asks the provider's counter.
func (x *exchange) sendCount(
	ctx context.Context, from *http.Request, body [][]byte,
) (resp *http.Response, sent bool, err error) {
	p := x.address(from, x.endpoint.counter, true)
	x.gateway.parsing.Lock()
	p.body, err = filter.Reshape(body, p.shape)
	x.gateway.parsing.Unlock()
	if err != nil {
		return nil, false, err
	}
	return x.send(ctx, p)
}

// loginError is a failure to renew a credential.
type loginError struct{ error }

func (e *loginError) Unwrap() error { return e.error }

// mayPass reports whether the next try could fare better, with nothing done by the operator.
func (e *loginError) mayPass() bool {
	return errors.Is(e, login.ErrOffline) || errors.Is(e, context.Canceled)
}

// send signs and sends. If the credential is refused and can be renewed, it does both once more.
func (x *exchange) send(ctx context.Context, p *parcel) (resp *http.Response, sent bool, err error) {
	keeper := x.route.Credential.held()
	token, err := keeper.Token(ctx)
	if err != nil {
		return nil, false, &loginError{err}
	}
	resp, sent, err = x.sendWith(ctx, p, token)
	if err != nil || !refusesCredential(resp) {
		return resp, sent, err
	}
	token, err = keeper.Replace(ctx, token)
	switch failure := (&loginError{err}); {
	case err == nil:
		_ = resp.Body.Close()
		return x.sendWith(ctx, p, token)
	case failure.mayPass():
		_ = resp.Body.Close()
		return nil, false, failure
	case !errors.Is(err, login.ErrUnchanged):
		x.renewal = err
	}
	return resp, true, nil
}

// refusesCredential leaves the reply's body as it was.
func refusesCredential(resp *http.Response) bool {
	if resp.StatusCode < http.StatusBadRequest || resp.StatusCode > http.StatusForbidden {
		return false
	}
	start, _ := io.ReadAll(io.LimitReader(resp.Body, maxErrorBody)) // the next reader meets the same error
	resp.Body = struct {
		io.Reader
		io.Closer
	}{io.MultiReader(bytes.NewReader(start), resp.Body), resp.Body}
	return meter.Classify(resp.StatusCode, resp.Header, start, time.Now()).Kind == meter.BadCredential
}

// sendWith makes one upstream request, and follows no redirect.
func (x *exchange) sendWith(ctx context.Context, p *parcel, t login.Token) (resp *http.Response, sent bool, err error) {
	r := x.route
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GotConn: func(httptrace.GotConnInfo) { connected.Store(true) },
	})
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, p.base+p.target, nil)
	if err != nil {
		return nil, false, err
	}
	// The transport sends a POST again only when it knows that the first was not processed.
	req.GetBody = func() (io.ReadCloser, error) {
		connected.Store(false)
		pieces := net.Buffers(slices.Clone(p.body))
		return io.NopCloser(&pieces), nil
	}
	req.Body, _ = req.GetBody()
	for _, piece := range p.body {
		req.ContentLength += int64(len(piece))
	}
	req.Header = p.header.Clone()
	if err := r.sign(req, p, t); err != nil {
		return nil, false, err
	}
	resp, err = x.gateway.transport.RoundTrip(req)
	if err != nil {
		return nil, connected.Load(), err
	}
	r.answered.Store(true)
	if r.row.unpack != nil {
		r.row.unpack(resp)
	}
	return resp, true, nil
}

// sign adds the credential, unless a header of the operator's has taken its place.
func (r *route) sign(req *http.Request, p *parcel, t login.Token) error {
	if t.AccessKeyID != "" {
		return awswire.Sign(req, p.body, t, r.row.awsService, p.at.region)
	}
	name, value := r.row.keyHeader, t.Secret
	if name == "" || r.Credential.Kind != APIKey || (r.row.takesJWT && t.IsJWT()) {
		name, value = "Authorization", "Bearer "+t.Secret
	}
	isReplaced := slices.ContainsFunc(r.Headers, func(h Header) bool { return strings.EqualFold(h.Name, name) })
	if t.Secret != "" && !isReplaced {
		req.Header.Set(name, value)
	}
	return nil
}
