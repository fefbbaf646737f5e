package proxy

import (
	"bufio"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/ralph-box/ralph-box/internal/hostnet/registry"
	"github.com/ralph-box/ralph-box/internal/testkit/registrytest"
)

var (
	allKinds = registry.Kinds()
	setup    = Access{Stage: Setup, Registries: true}
)

func getenv(env map[string]string) func(string) string {
	return func(name string) string { return env[name] }
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// world is one TLS server that answers to every name that these tests use.
func world(t testing.TB) (*registrytest.Server, registrytest.Network) {
	names := []string{"proxy.golang.org", "sum.golang.org", "registry.npmjs.org", "registry.yarnpkg.com", "pypi.org",
		"files.pythonhosted.org", "index.crates.io", "static.crates.io", "mirror.test", "storage.test",
		"api.named.test", "repo.maven.apache.org", "repo1.maven.org", "plugins.gradle.org", "services.gradle.org",
		"dl.google.com", "rubygems.org", "index.rubygems.org", "api.nuget.org", "repo.packagist.org", "api.github.com",
		"codeload.github.com"}
	server, network := registrytest.NewTLS(t, names...), registrytest.Network{}
	for _, name := range names {
		network[name] = server
	}
	return server, network
}

// configFor gives every kind of registry, as a host with env would find them, on network alone.
func configFor(network registrytest.Network, env map[string]string) Config {
	return Config{
		Registries: must(registry.Discover(allKinds, getenv(env), "", registry.Image{})),
		Getenv:     getenv(env),
		Resolve:    network.Resolve,
		Dial:       network.Dial,
		RootCAs:    network.Roots(),
	}
}

// box is the client's side of one handler.
type box struct {
	t       testing.TB
	proxy   *Proxy
	handler *Handler
	server  *httptest.Server
	roots   *x509.CertPool
	client  *http.Client

	mu        sync.Mutex
	decisions []Decision
}

func newBox(t testing.TB, config Config, access Access) *box {
	b := &box{t: t, proxy: must(New(config)), roots: x509.NewCertPool()}
	b.handler = must(b.proxy.Handler(access, func(d Decision) {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.decisions = append(b.decisions, d)
	}))
	b.server = httptest.NewServer(b.handler)
	b.roots.AppendCertsFromPEM(b.proxy.CABundle(registry.Image{}))
	b.client = &http.Client{
		Transport: &http.Transport{
			Proxy: http.ProxyURL(must(url.Parse(b.server.URL))), TLSClientConfig: &tls.Config{RootCAs: b.roots},
		},
		Timeout: 30 * time.Second,
	}
	t.Cleanup(func() {
		b.handler.Close()
		b.server.Close()
		b.proxy.Close()
	})
	return b
}

func (b *box) all() []Decision {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.decisions)
}

func (b *box) last() Decision {
	b.t.Helper()
	all := b.all()
	if len(all) == 0 {
		b.t.Fatal("no decision was reported")
	}
	return all[len(all)-1]
}

// get returns status 0 and the error's text if the request fails.
func (b *box) get(address string) (int, string) {
	response, err := b.client.Get(address)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return 0, err.Error()
	}
	return response.StatusCode, string(body)
}

func (b *box) want(address, content string) {
	b.t.Helper()
	if status, body := b.get(address); status != http.StatusOK || body != content {
		b.t.Errorf("%s: got %d %q, want %q; decisions: %+v", address, status, body, content, b.all())
	}
}

func (b *box) wantRefused(address, fix string) {
	b.t.Helper()
	before := len(b.all())
	status, _ := b.get(address)
	if d := b.last(); len(b.all()) == before || status == http.StatusOK || d.Allowed || d.Fix != fix {
		b.t.Errorf("%s: got %d and %+v, want a refusal with fix %q", address, status, d, fix)
	}
}

func (b *box) connect(authority string) (net.Conn, int) {
	conn := must(net.Dial("tcp", b.server.Listener.Addr().String()))
	b.t.Cleanup(func() { conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(30 * time.Second))
	response, _ := send(conn, fmt.Sprintf("CONNECT %s HTTP/1.1\r\nHost: %[1]s\r\n\r\n", authority))
	return conn, response
}

// raw sends text inside a TLS tunnel to host.
func (b *box) raw(host, text string) (int, http.Header) {
	conn, _ := b.connect(host + ":443")
	return send(tls.Client(conn, &tls.Config{RootCAs: b.roots, ServerName: host}), text)
}

func send(conn net.Conn, text string) (int, http.Header) {
	must(io.WriteString(conn, text))
	//nolint:bodyclose // the connection is closed with the test
	response := must(http.ReadResponse(bufio.NewReader(conn), nil))
	return response.StatusCode, response.Header
}

func redirect(to string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, to, http.StatusFound) }
}
