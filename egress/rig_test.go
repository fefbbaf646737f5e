package egress

import (
	"bytes"
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/egress/login"
	"github.com/ralph-box/ralph-box/egress/prices"
	"github.com/ralph-box/ralph-box/internal/rehearsal/scripted"
)

const realKey = "real/key-0123456789"

// rates are the test model's, as both the gateway and the scripted provider are told them.
var rates = scripted.Rates{Input: 3, Output: 15, CacheRead: 0.3, CacheWrite: 3.75, CacheWrite1h: 6}

// call is one of the eight ways to ask for a reply, with an output cap of 128,000.
type call struct {
	provider   Provider
	path, body string
}

var calls = map[string]call{
	"messages": {Anthropic, "/v1/messages", `{"model":"m","max_tokens":128000}`},
	"messages stream": {Anthropic, "/v1/messages",
		`{"model":"m","max_tokens":128000,"stream":true,"cache_control":{"ttl":"1h"}}`},
	"responses":        {OpenAI, "/v1/responses", `{"model":"m","max_output_tokens":128000}`},
	"responses stream": {OpenAI, "/v1/responses", `{"model":"m","stream":true}`},
	"chat":             {OpenAI, "/v1/chat/completions", `{"model":"m"}`},
	"chat stream":      {OpenAI, "/v1/chat/completions", `{"model":"m","max_tokens":128000,"stream":true}`},
	"gemini":           {Gemini, "/v1beta/models/m:generateContent", `{}`},
	"gemini stream": {Gemini, "/v1beta/models/m:streamGenerateContent?alt=sse",
		`{"generationConfig":{"maxOutputTokens":128000}}`},
}

var plain, stream = calls["messages"], calls["messages stream"]

// rig is a gateway with all three routes, in front of one upstream.
type rig struct {
	*Gateway
	t       testing.TB
	model   *scripted.Server
	lines   bytes.Buffer
	notices []string
}

func newRig(t testing.TB, script func(scripted.Request) scripted.Reply, adjust ...func(*Config)) *rig {
	t.Helper()
	r := &rig{t: t, model: &scripted.Server{Key: realKey, Script: script}}
	cfg := Config{MaxCost: 20, StateDir: t.TempDir(), RunID: "run", Log: &r.lines,
		Prices: map[string]prices.Rates{
			"m": {Input: rates.Input, Output: rates.Output, CacheRead: rates.CacheRead, CacheWrite: rates.CacheWrite},
		},
		OnNotice: func(text string) { r.notices = append(r.notices, text) }}
	upstream(t, r.model)(&cfg)
	for _, f := range adjust {
		f(&cfg)
	}
	var err error
	r.Gateway, err = New(cfg)
	if err != nil {
		t.Fatal(err)
	}
	r.pace.afterCut = 0
	t.Cleanup(func() { r.Close() })
	return r
}

func upstream(t testing.TB, h http.Handler) func(*Config) {
	server := httptest.NewServer(h)
	t.Cleanup(server.Close)
	return func(cfg *Config) {
		cfg.Routes = nil
		for _, p := range []Provider{Anthropic, OpenAI, Gemini} {
			cfg.Routes = append(cfg.Routes,
				Route{Provider: p, Upstream: server.URL, Credential: NewCredential(APIKey, realKey, "A_VARIABLE")})
		}
	}
}

// find finds a route as it would be found in a shell with these variables.
func find(p Provider, env ...string) (Route, error) {
	return FindRoute(context.Background(), Wish{Provider: p, Host: login.Host{Env: env}})
}

func always(r scripted.Reply) func(scripted.Request) scripted.Reply { return scripted.Sequence(r) }

// box is a session, and a client whose every connection goes to it.
type box struct {
	*Session
	t         testing.TB
	transport *http.Transport
}

func (r *rig) box(a Access) *box {
	s := r.Open(a)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		r.t.Fatal(err)
	}
	go func() {
		for c, err := listener.Accept(); err == nil; c, err = listener.Accept() {
			go s.ServeConn(c)
		}
	}()
	transport := &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) {
		return net.Dial("tcp", listener.Addr().String())
	}}
	r.t.Cleanup(func() { listener.Close(); transport.CloseIdleConnections() })
	return &box{s, r.t, transport}
}

func (r *rig) agent(p Provider) *box {
	return r.box(Access{Pass: 1, Role: "agent", Model: true, Provider: p})
}

func (c call) request() *http.Request {
	req, _ := http.NewRequest(http.MethodPost, "http://127.0.0.1"+c.path, strings.NewReader(c.body))
	req.Header.Set("X-Api-Key", DummyKey)
	return req
}

type reply struct {
	status int
	header http.Header
	body   string
	err    error
}

func (b *box) do(req *http.Request) reply {
	resp, err := b.transport.RoundTrip(req)
	if err != nil {
		return reply{err: err}
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	return reply{resp.StatusCode, resp.Header, string(body), err}
}

func (b *box) post(c call) reply { return b.do(c.request()) }

func (b *box) expect(c call, status int) reply {
	b.t.Helper()
	got := b.post(c)
	if got.status != status || got.err != nil {
		b.t.Fatalf("%s: got %d %s (%v), want %d", c.path, got.status, got.body, got.err, status)
	}
	return got
}

// ended closes the session, and says whether it had halted.
func (b *box) ended() (Outcome, bool) {
	o := b.Close()
	select {
	case <-b.Halted():
		return o, true
	default:
		return o, false
	}
}

func near(a, b float64) bool { return a-b < 1e-9 && b-a < 1e-9 }
