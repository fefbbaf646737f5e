package egress

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/rehearsal/scripted"
)

func variables(pairs ...string) func(string) string {
	return func(name string) string {
		if i := slices.Index(pairs, name); i >= 0 {
			return pairs[i+1]
		}
		return ""
	}
}

func TestBoxesWithoutAccessReachNothing(t *testing.T) {
	r := newRig(t, nil)
	for _, a := range []Access{
		{}, {Provider: Anthropic}, {Model: true}, {Role: "check", Model: true, Provider: Anthropic},
	} {
		b := r.box(a)
		b.expect(plain, 403)
		if env := strings.Join(b.Env("127.0.0.1:1", ""), " "); strings.Contains(env, "ANTHROPIC") {
			t.Errorf("%+v has %s", a, env)
		}
	}
}

func TestOnlyInferenceEndpointsPass(t *testing.T) {
	r := newRig(t, nil, upstream(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		t.Error("the upstream saw", r.URL)
	})))
	for _, c := range []call{
		{Anthropic, "/v1/files", plain.body}, {Anthropic, "/v1/messages/batches", plain.body},
		{Anthropic, "/v1/messages/../files", plain.body},
		{Anthropic, "/v1/responses", plain.body}, {OpenAI, "/v1/responses/x/cancel", plain.body},
		{Gemini, "/v1beta/cachedContents", "{}"},
		{Gemini, "/v1beta/models/..%2Ffiles%3F:generateContent", "{}"},
		{Gemini, "/v1beta/models/m:batchGenerateContent", "{}"},
		{Anthropic, "/v1/messages/count_tokens", `{"model":"m","mcp_servers":[]}`},
	} {
		r.agent(c.provider).expect(c, 403)
	}
	req := plain.request()
	req.Method = http.MethodDelete
	if got := r.agent(Anthropic).do(req); got.status != 403 {
		t.Errorf("DELETE got %d", got.status)
	}
}

func TestBoxsCredentialsHeadersAndQueryAreDropped(t *testing.T) {
	r := newRig(t, nil)
	for _, c := range calls {
		req := c.request()
		req.URL.RawQuery += "&key=theirs"
		for _, name := range []string{
			"Authorization", "X-Api-Key", "X-Goog-Api-Key", "Cookie", "Anthropic-Workspace-Id", "Openai-Project",
			"X-Codex-Exclude", "Accept-Encoding",
		} {
			req.Header.Set(name, "theirs")
		}
		req.Header.Set("Anthropic-Beta", "a,b")
		r.agent(c.provider).do(req)
	}
	for _, got := range r.model.Requests() {
		if strings.Contains(fmt.Sprint(got.URI, got.Header), "theirs") || got.Header.Get("Anthropic-Beta") != "a,b" {
			t.Errorf("the upstream got %s %v", got.URI, got.Header)
		}
	}
	if got := len(r.model.Requests()); got != len(calls) {
		t.Errorf("%d requests had the real key", got)
	}
}

func TestEchoedCredentialNeverReachesTheBoxOrTheLog(t *testing.T) {
	for _, status := range []int{200, 400, 500} {
		r := newRig(t, nil, upstream(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Request-Id", realKey)
			w.WriteHeader(status)
			for _, c := range `{"error":{"type":"` + realKey + `"},"escaped":"` +
				strings.ReplaceAll(realKey, "/", `\/`) + `"}` {
				fmt.Fprintf(w, "%c", c)
				w.(http.Flusher).Flush()
			}
		})))
		b := r.agent(Anthropic)
		got := b.expect(plain, status)
		all := fmt.Sprint(got, b.Close(), r.lines.String(), b.Env("127.0.0.1:1", ""))
		if strings.Contains(all, realKey[5:]) || !json.Valid([]byte(got.body)) {
			t.Errorf("status %d: %s", status, all)
		}
	}
}

func TestRedactionSurvivesEverySplit(t *testing.T) {
	const text = "rea" + realKey + realKey + " real"
	for at := range len(text) {
		r := &redactor{forms: secretForms([]string{realKey})}
		got := string(r.next([]byte(text[:at]), false)) + string(r.next([]byte(text[at:]), true))
		if got != "rea[redacted][redacted] real" {
			t.Fatalf("split at %d: %q", at, got)
		}
	}
}

func TestRedactionDoesNotConfirmAGuessedPrefix(t *testing.T) {
	r := &route{Route: Route{Credential: NewCredential(APIKey, realKey, "")}}
	text := strings.Repeat("x", 100)
	right, wrong := r.redactor().next([]byte(text+"real"), false), r.redactor().next([]byte(text+"reax"), false)
	if len(right) != len(wrong) {
		t.Errorf("a right guess let %d bytes through, and a wrong one %d", len(right), len(wrong))
	}
}

func TestCredentialNeverPrints(t *testing.T) {
	route := Route{Credential: NewCredential(APIKey, realKey, "A_VARIABLE")}
	encoded, _ := json.Marshal(route)
	all := string(encoded)
	for _, verb := range []string{"%v", "%+v", "%#v", "%s", "%q", "%d"} {
		all += fmt.Sprintf(verb+verb, route, struct{ hidden Route }{route})
	}
	if strings.Contains(all, realKey) || !strings.Contains(all, "A_VARIABLE") {
		t.Error(all)
	}
}

func TestRedirectsAreNotFollowed(t *testing.T) {
	canary := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		t.Error("the canary was reached")
	}))
	defer canary.Close()
	got := newRig(t, nil, upstream(t, http.RedirectHandler(canary.URL, http.StatusTemporaryRedirect))).agent(
		Anthropic).expect(plain, 502)
	if got.header.Get("Location") != "" {
		t.Error("the box was told where to go")
	}
}

func TestRefusalsAreLoggedWithTheKeyThatAllowsThem(t *testing.T) {
	r := newRig(t, nil, func(cfg *Config) { cfg.Models = []string{"m", "claude-*-4-5"} })
	b := r.agent(Anthropic)
	b.expect(call{Anthropic, plain.path, `{"model":"claude-haiku-4-5-20251001","system":"private words"}`}, 200)
	b.expect(call{Anthropic, plain.path, `{"model":"m2"}`}, 403)
	b.expect(call{Anthropic, plain.path, `{"model":"m","tools":[{"type":"web_search_20250305"}]}`}, 403)
	o, halted := b.ended()
	if len(o.Blocked) != 2 || !strings.Contains(o.Blocked[0].Fix, "models") ||
		!strings.Contains(o.Blocked[1].Fix, "hosted_search") || halted {
		t.Errorf("outcome %+v", o)
	}
	log := r.lines.String()
	if strings.Count(log, `"pass":1,"role":"agent"`) != 3 || strings.Count(log, `"refused"`) != 2 ||
		strings.Contains(log, "private words") {
		t.Error(log)
	}
}

func TestFindRouteAndADummyOfTheSameKind(t *testing.T) {
	for _, name := range []string{"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"} {
		route, err := find(Anthropic, name+"="+realKey+"\n", "ANTHROPIC_BASE_URL=http://127.0.0.1:1")
		if err != nil || route.Credential.Reveal() != realKey || route.Credential.Source != name {
			t.Fatalf("%s: %v, %v", name, route, err)
		}
		env := newRig(t, nil, func(cfg *Config) { cfg.Routes = []Route{route} }).agent("").Env("127.0.0.1:2", "")
		hasKey := slices.Contains(env, "ANTHROPIC_API_KEY="+DummyKey)
		if hasKey == (route.Credential.Kind == Subscription) {
			t.Errorf("%s: %q", name, env)
		}
		if !slices.Contains(env, name+"="+DummyKey) || !slices.Contains(env, "ANTHROPIC_BASE_URL=http://127.0.0.1:2") {
			t.Errorf("%s: %q", name, env)
		}
	}
	if _, err := find(Anthropic); !strings.Contains(hint.Fix(err), "claude setup-token") {
		t.Errorf("error %v", err)
	}
}

func TestUnsafeUpstreamsAreRefused(t *testing.T) {
	for upstream, want := range map[string]string{
		"https://x.example/a/": "https://x.example/a/v1", "http://localhost:1/v1": "http://localhost:1/v1",
		"http://[::1]:1":   "http://[::1]:1/v1",
		"http://x.example": "", "http://localhost.x.example": "", "x.example": "", "https://u:hunter2@x.example": "",
		"https://x.example?key=hunter2": "",
	} {
		r, err := newRoute(Route{
			Provider: Anthropic, Upstream: upstream, Credential: NewCredential(APIKey, realKey, ""),
		})
		if (err != nil) != (want == "") || (err == nil && r.base != want) ||
			strings.Contains(fmt.Sprint(err), "hunter2") {
			t.Errorf("%s: %v, %v", upstream, r, err)
		}
	}
}

func TestHostsCAAndProxyAreHonoured(t *testing.T) {
	secure := httptest.NewUnstartedServer(&scripted.Server{})
	secure.EnableHTTP2 = true
	secure.StartTLS()
	defer secure.Close()
	ca := filepath.Join(t.TempDir(), "ca.pem")
	_ = os.WriteFile(ca, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw}), 0o600)
	newRig(t, nil, func(cfg *Config) {
		cfg.Routes[0].Upstream, cfg.Getenv = secure.URL, variables("NODE_EXTRA_CA_CERTS", ca)
	}).agent(Anthropic).expect(stream, 200)

	transport := newTransport(variables("https_proxy", "http://127.0.0.1:1", "NO_PROXY", "b.example"), false)
	for host, proxied := range map[string]bool{"a.example": true, "b.example": false} {
		via, err := transport.Proxy(&http.Request{URL: &url.URL{Scheme: "https", Host: host}})
		if err != nil || (via != nil) != proxied {
			t.Errorf("%s goes by %v, %v", host, via, err)
		}
	}
}

func TestNamedHostsGoThroughTheProxyAndAreLogged(t *testing.T) {
	site := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, "hello")
	}))
	defer site.Close()
	host := site.Listener.Addr().String()
	r := newRig(t, nil, func(cfg *Config) { cfg.Registries.PrivateHosts = []string{host} })
	for _, hosts := range [][]string{nil, {host}} {
		b := r.box(Access{Role: "agent", Hosts: hosts})
		b.transport.Proxy = http.ProxyURL(&url.URL{Scheme: "http", Host: "127.0.0.1"})
		b.transport.TLSClientConfig = site.Client().Transport.(*http.Transport).TLSClientConfig
		req, _ := http.NewRequest(http.MethodGet, site.URL, nil)
		got, o := b.do(req), b.Close()
		if (got.body == "hello") != (hosts != nil) || len(o.Blocked) != 1-len(hosts) {
			t.Errorf("hosts %q: %+v, %+v", hosts, got, o)
		}
	}
	if log := r.lines.String(); strings.Count(log, `"method":"CONNECT"`) != 2 {
		t.Error(log)
	}
}
