package proxy

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/hostnet/registry"
	"github.com/ralph-box/ralph-box/internal/testkit/registrytest"
)

// nowhere resolves every name to ips, and records dials without making any.
type nowhere struct {
	ips      []string
	resolved chan string
	dialled  chan string
}

func newNowhere(ips ...string) (*nowhere, Config) {
	n := &nowhere{ips, make(chan string, 64), make(chan string, 64)}
	return n, Config{
		Resolve: func(_ context.Context, host string) (all []netip.Addr, _ error) {
			n.resolved <- host
			for _, ip := range n.ips {
				all = append(all, netip.MustParseAddr(ip))
			}
			return all, nil
		},
		Dial: func(_ context.Context, address netip.AddrPort) (net.Conn, error) {
			n.dialled <- address.String()
			return nil, errors.New("not dialled")
		},
	}
}

func TestRefusalNamesTheFixAndResolvesNothing(t *testing.T) {
	for _, c := range []struct {
		access       Access
		address, fix string
	}{
		{setup, "https://cdn.test/", "--setup-host cdn.test"},
		{setup, "https://pypi.org/", `registries = ["pypi"]`},
		{setup, "https://proxy.golang.org:8443/", "--setup-host proxy.golang.org:8443"},
		{Access{Stage: Agent}, "http://cdn.test/", "--allow-host cdn.test"},
		{Access{Stage: Agent}, "https://proxy.golang.org/", "--allow-registries"},
		{Access{Stage: Agent, Hosts: []string{"*.golang.org"}}, "https://proxy.golang.org/", "--allow-registries"},
		{Access{Stage: Agent}, "https://pypi.org/", `registries = ["pypi"] and --allow-registries`},
		{Access{Stage: Agent, Hosts: []string{"*.named.test"}}, "https://named.test/", "--allow-host named.test"},
		{Access{Stage: Agent, Hosts: []string{"*.named.test"}}, "https://unnamed.test/", "--allow-host unnamed.test"},
		{Access{Stage: Agent, Hosts: []string{"named.test"}}, "https://named.test:22/", "--allow-host named.test:22"},
		{Access{Stage: Agent, Registries: true}, "https://ofcncog2cu-dsn.algolia.net/", ""},
		{Access{Stage: Agent}, "https://ofcncog2cu-2.algolianet.com/", ""},
		{Access{Stage: Agent}, "http://0.0.0.0:3000/", ""},
		{setup, "https://127.0.0.2:3000/", ""},
		{Access{Stage: Check, Registries: true}, "https://proxy.golang.org/", ""},
		{Access{Stage: Check, Hosts: []string{"cdn.test"}}, "https://cdn.test/", ""},
	} {
		n, config := newNowhere("44.0.0.1")
		config.Registries = must(registry.Discover([]string{"go"}, getenv(nil), "", registry.Image{}))
		newBox(t, config, c.access).wantRefused(c.address, c.fix)
		if len(n.resolved)+len(n.dialled) > 0 {
			t.Errorf("%s was resolved or dialled", c.address)
		}
	}
}

func TestPrivateAddressesAreNeverDialled(t *testing.T) {
	for _, ip := range strings.Fields(`127.0.0.1 0.0.0.0 10.1.2.3 172.31.0.1 192.168.1.1 169.254.1.1 100.64.0.1 ` +
		`198.18.0.1 224.0.0.1
		255.255.255.255 :: ::1 fe80::1 fe80::1%lo fd00::1 ff02::1 ::ffff:10.1.2.3 ::ffff:44.0.0.1 ::10.1.2.3 ` +
		`64:ff9b::a01:203 64:ff9b:1::1 2002:a01:203::1 2001::1`) {
		n, config := newNowhere(ip)
		b := newBox(t, config, Access{Stage: Agent, Hosts: []string{"named.test"}})
		b.wantRefused("https://named.test/", `private_hosts = ["named.test"]`)
		b.wantRefused("http://named.test/", `private_hosts = ["named.test"]`)
		if len(n.dialled) > 0 {
			t.Errorf("%s was dialled", ip)
		}
	}
}

func TestOnlyTheCheckedAddressIsDialled(t *testing.T) {
	for private, want := range map[string]string{"other.test": "44.0.0.1:443", "named.test:444": "44.0.0.1:443",
		"named.test": "10.1.2.3:443", "10.0.0.0/8": "10.1.2.3:443", "10.1.2.3": "10.1.2.3:443"} {
		n, config := newNowhere("10.1.2.3", "44.0.0.1")
		config.PrivateHosts = []string{private}
		_, status := newBox(t, config, Access{Stage: Agent, Hosts: []string{"named.test"}}).connect("NAMED.test.:443")
		if got := <-n.dialled; got != want || len(n.resolved) != 1 || status != http.StatusBadGateway {
			t.Errorf("with %s: dialled %s after %d look-ups, and answered %d", private, got, len(n.resolved), status)
		}
	}
}

func TestBadHostsAreRefusedWithAFix(t *testing.T) {
	for _, host := range []string{"", "*", "*.com", "a.*.test", "https://a.test", "a.test/x", "a.test:0",
		"a.test:99999", "u@a.test",
		"2130706433", "0x7f.1", "127.1", "*.1.2.3.4", "a..test", "\u212a.test", "[fe80::1%lo]", "-a.test"} {
		if _, err := parsePattern(host); hint.Fix(err) == "" {
			t.Errorf("%q: got %v", host, err)
		}
	}
}

func TestNamedHostIsAPlainTunnel(t *testing.T) {
	server, network := world(t)
	plain := registrytest.New(t)
	network["plain.named.test"] = plain
	b := newBox(t, configFor(network, nil), Access{Stage: Agent, Hosts: []string{"*.named.test"}})
	b.roots.AppendCertsFromPEM(server.CA())
	for address, to := range map[string]*registrytest.Server{
		"https://api.named.test/x?y": server, "http://plain.named.test/x?y": plain,
	} {
		response, err := b.client.Post(address, "", strings.NewReader("upload"))
		if err != nil {
			t.Fatal(err)
		}
		response.Body.Close()
		if got := to.Requests()[0]; string(got.Body) != "upload" || got.URI != "/x?y" || !b.last().Allowed {
			t.Errorf("%s: received %+v, decided %+v", address, got, b.last())
		}
	}
}

func TestSetupTrustsANamedHostThatTheHostTrusts(t *testing.T) {
	server, network := world(t)
	server.AddFile("/browser", []byte("a browser"))
	ca := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(ca, server.CA(), 0o600); err != nil {
		t.Fatal(err)
	}
	access := Access{Stage: Setup, Hosts: []string{"api.named.test"}}
	b := newBox(t, configFor(network, map[string]string{"NODE_EXTRA_CA_CERTS": ca}), access)
	b.want("https://api.named.test/browser", "a browser")
	if env := b.proxy.Env(access, "proxy", "ca"); !slices.Contains(env, "SSL_CERT_FILE=ca") {
		t.Errorf("the box is not told of the certificates: %q", env)
	}
}

func TestCloseEndsTunnelsAndDownloads(t *testing.T) {
	server, network := world(t)
	server.Handle("/endless", func(w http.ResponseWriter, _ *http.Request) {
		for chunk := make([]byte, 1<<16); ; {
			if _, err := w.Write(chunk); err != nil {
				return
			}
		}
	})
	b := newBox(t, configFor(network, nil), Access{Stage: Setup, Registries: true, Hosts: []string{"api.named.test"}})
	tunnel, _ := b.connect("api.named.test:443")
	idle, _ := b.connect("pypi.org:443")
	download := must(b.client.Get("https://registry.npmjs.org/endless")) //nolint:bodyclose // closed below
	defer download.Body.Close()
	b.handler.Close()
	for _, stream := range []io.Reader{tunnel, idle, download.Body} {
		_, err := io.Copy(io.Discard, stream)
		if errors.Is(err, os.ErrDeadlineExceeded) || errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("a stream stayed open: %v", err)
		}
	}
	if _, status := b.connect("api.named.test:443"); status != http.StatusForbidden {
		t.Errorf("a tunnel after Close got %d", status)
	}
}

func TestOpenConnectionsAreBounded(t *testing.T) {
	_, network := world(t)
	b := newBox(t, configFor(network, nil), setup)
	b.handler.mu.Lock()
	b.handler.open = maxOpen - 1
	b.handler.mu.Unlock()
	_, last := b.connect("pypi.org:443")
	if _, over := b.connect("pypi.org:443"); last != http.StatusOK || over != http.StatusForbidden {
		t.Errorf("got %d, then %d", last, over)
	}
}

func TestHostsProxyIsUsedAndTheCheckStillRuns(t *testing.T) {
	server, network := world(t)
	server.AddFile("/pkg", []byte("pkg"))
	company := newBox(t, configFor(network, nil),
		Access{Stage: Agent, Hosts: []string{"registry.npmjs.org", "api.named.test"}})
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Proxy-Authorization") != "Basic dTpw" {
			w.WriteHeader(http.StatusProxyAuthRequired)
			return
		}
		company.handler.ServeHTTP(w, r)
	}))
	defer front.Close()

	config := configFor(network, map[string]string{"https_proxy": "http://u:p@" + front.Listener.Addr().String()})
	config.Resolve = func(_ context.Context, host string) ([]netip.Addr, error) {
		if host == "inner.named.test" {
			return []netip.Addr{netip.MustParseAddr("10.1.2.3")}, nil
		}
		return nil, errors.New("this network has no DNS")
	}
	config.Dial = func(_ context.Context, address netip.AddrPort) (net.Conn, error) {
		if address.String() != front.Listener.Addr().String() {
			return nil, errors.New("this network has no route")
		}
		return net.Dial("tcp", address.String())
	}
	b := newBox(t, config, Access{Stage: Setup, Registries: true, Hosts: []string{"*.named.test"}})
	b.roots.AppendCertsFromPEM(server.CA())
	b.want("https://registry.npmjs.org/pkg", "pkg")
	b.want("https://api.named.test/pkg", "pkg")
	b.wantRefused("https://inner.named.test/", `private_hosts = ["inner.named.test"]`)
	if got := company.all(); len(got) != 2 || slices.ContainsFunc(got, func(d Decision) bool { return !d.Allowed }) {
		t.Errorf("the host's proxy saw %+v", got)
	}
}
