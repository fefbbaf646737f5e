package proxy

import (
	"bytes"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"path"
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/internal/hostnet/registry"
	"github.com/ralph-box/ralph-box/internal/testkit/registrytest"
)

const mirror = "https://mirror.test/npm/"

func mirrorBox(t testing.TB, tokens map[string]string) (*box, *registrytest.Server) {
	server, network := world(t)
	server.AddFile("/npm/pkg", []byte("pkg"))
	config := configFor(network, map[string]string{"npm_config_registry": mirror})
	config.Tokens = tokens
	return newBox(t, config, setup), server
}

func TestRegistryRefuses(t *testing.T) {
	const host, end = " HTTP/1.1\r\nHost: mirror.test\r\n", "\r\n"
	for name, request := range map[string]string{
		"PUT":                "PUT /npm/pkg" + host + end,
		"POST":               "POST /npm/pkg" + host + end,
		"DELETE":             "DELETE /npm/pkg" + host + end,
		"nested CONNECT":     "CONNECT storage.test:443" + host + end,
		"body":               "GET /npm/pkg" + host + "Content-Length: 1\r\n\r\nx",
		"chunked body":       "GET /npm/pkg" + host + "Transfer-Encoding: chunked\r\n\r\n1\r\nx\r\n0\r\n\r\n",
		"upgrade":            "GET /npm/pkg" + host + "Connection: upgrade\r\nUpgrade: websocket\r\n" + end,
		"another Host":       "GET /npm/pkg HTTP/1.1\r\nHost: storage.test\r\n" + end,
		"another port":       "GET /npm/pkg HTTP/1.1\r\nHost: mirror.test:444\r\n" + end,
		"another target":     "GET https://storage.test/npm/pkg" + host + end,
		"query":              "GET /npm/pkg?x=1" + host + end,
		"another folder":     "GET /admin" + host + end,
		"a longer name":      "GET /npm-private/pkg" + host + end,
		"dots":               "GET /npm/../admin" + host + end,
		"escaped dots":       "GET /npm/%2e%2e%2fadmin" + host + end,
		"twice escaped dots": "GET /npm/%252e%252e/admin" + host + end,
		"path parameter":     "GET /npm/..;/admin" + host + end,
		"backslash":          "GET /npm/..%5cadmin" + host + end,
		"account call":       "GET /npm/%2d/npm/v1/tokens" + host + end,
		"long path":          "GET /npm/" + strings.Repeat("a", maxPath) + host + end,
	} {
		t.Run(name, func(t *testing.T) {
			b, server := mirrorBox(t, nil)
			status, _ := b.raw("mirror.test", request)
			if status != http.StatusForbidden || b.last().Allowed || len(server.Requests()) > 0 {
				t.Errorf("got %d, %+v; the registry received %+v", status, b.last(), server.Requests())
			}
		})
	}
}

func TestPlainMirrorIsFilteredInAndOutOfATunnel(t *testing.T) {
	server := registrytest.New(t)
	server.AddFile("/pkg", []byte("pkg"))
	b := newBox(t, configFor(registrytest.Network{"mirror.test": server},
		map[string]string{"npm_config_registry": "http://mirror.test"}), setup)
	b.want("http://mirror.test/pkg", "pkg")
	//nolint:bodyclose // closed below
	response := must(b.client.Post("http://mirror.test/pkg", "", strings.NewReader("x")))
	response.Body.Close()
	conn, _ := b.connect("mirror.test:80")
	get, _ := send(conn, "HEAD /pkg HTTP/1.1\r\nHost: mirror.test\r\n\r\n")
	put, _ := send(conn, "PUT /pkg HTTP/1.1\r\nHost: mirror.test\r\n\r\n")
	if response.StatusCode != 403 || get != 200 || put != 403 || len(server.Requests()) != 2 {
		t.Errorf("got %d, %d, %d; the registry received %+v", response.StatusCode, get, put, server.Requests())
	}
}

func TestOnlyListedHeadersCross(t *testing.T) {
	b, server := mirrorBox(t, nil)
	server.Handle("/npm/pkg", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Set-Cookie", "session=1")
	})
	_, header := b.raw("mirror.test",
		"GET /npm/pkg HTTP/1.1\r\nHost: MIRROR.test.:443\r\nAccept: a/b\r\nAuthorization: leak\r\nCookie: leak\r\n"+
			"X-HTTP-Method-Override: leak\r\nUser-Agent: "+strings.Repeat("leak", maxHeader)+"\r\n\r\n")
	got := server.Requests()[0]
	if strings.Contains(fmt.Sprint(got), "leak") || got.Header.Get("Accept") != "a/b" ||
		header.Get("Set-Cookie") != "" {
		t.Errorf("the registry received %+v, and the box %v", got, header)
	}
}

func TestTokenGoesOnlyWhereItIsBound(t *testing.T) {
	b, server := mirrorBox(t, map[string]string{mirror: "secret\n"})
	server.AddFile("/npm/blob", []byte("blob"))
	server.AddFile("/other/blob", []byte("blob"))
	for _, to := range []string{"https://storage.test/npm/blob", "https://mirror.test:444/npm/blob", "/other/blob"} {
		server.Handle("/npm/pkg", redirect(to))
		b.want(mirror+"pkg", "blob")
	}
	for _, r := range server.Requests() {
		if (r.Header.Get("Authorization") == "Bearer secret") != (r.URI == "/npm/pkg") {
			t.Errorf("%s%s received %v", r.Host, r.URI, r.Header)
		}
	}
}

func TestErrorPageCannotShowTheToken(t *testing.T) {
	b, server := mirrorBox(t, map[string]string{"https://mirror.test": "Basic secret"})
	server.Handle("/npm/pkg", func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, r.Header.Get("Authorization"), http.StatusUnauthorized)
	})
	status, body := b.get(mirror + "pkg")
	if status != 401 || strings.Contains(fmt.Sprint(body, b.all(), b.proxy.Env(setup, "p", "ca")), "secret") {
		t.Errorf("got %d %q, %+v", status, body, b.all())
	}
}

func TestRedirectDoesNotOpenTheStorageHost(t *testing.T) {
	b, server := mirrorBox(t, nil)
	server.Handle("/example.test/m/@v/v1.0.0.zip", redirect("https://storage.test/bucket/zip?signature=1"))
	server.AddFile("/bucket/zip", []byte("zip"))
	b.want("https://proxy.golang.org/example.test/m/@v/v1.0.0.zip", "zip")
	b.wantRefused("https://storage.test/bucket/zip", "--setup-host storage.test")
}

func TestRedirectInsideTheRegistryReachesTheBox(t *testing.T) {
	b, server := mirrorBox(t, nil)
	server.Handle("/simple/Name", redirect("/simple/name/"))
	status, header := b.raw("pypi.org", "GET /simple/Name HTTP/1.1\r\nHost: pypi.org\r\n\r\n")
	if status != http.StatusFound || header.Get("Location") != "https://pypi.org/simple/name/" {
		t.Errorf("got %d %v", status, header)
	}
}

func TestRedirectIsChecked(t *testing.T) {
	b, server := mirrorBox(t, nil)
	for to, fix := range map[string]string{
		"http://storage.test/x": "",
		"file:///etc/hostname":  "",
		server.URL + "/x":       fmt.Sprintf("private_hosts = [%q]", strings.TrimPrefix(server.URL, "https://")),
	} {
		server.Handle("/npm/pkg", redirect(to))
		b.wantRefused(mirror+"pkg", fix)
	}
	server.Handle("/npm/pkg", redirect("/npm/pkg?again"))
	if status, _ := b.get(mirror + "pkg"); status != http.StatusBadGateway {
		t.Errorf("a ring of redirects gave %d", status)
	}
}

func TestPublicRegistriesPaths(t *testing.T) {
	server, network := world(t)
	b := newBox(t, configFor(network, nil), setup)
	for _, address := range []string{
		"https://proxy.golang.org/github.com/!big/m/@v/v2.0.0+incompatible.mod",
		"https://proxy.golang.org/sumdb/sum.golang.org/supported",
		"https://sum.golang.org/lookup/example.test/m@v1.0.0", "https://sum.golang.org/tile/8/0/x001/002.p/3",
		"https://sum.golang.org/latest",
		"https://registry.npmjs.org/@a%2fb",
		"https://registry.npmjs.org/-/npm/v1/keys", "https://registry.yarnpkg.com/a/-/a-1.0.0.tgz",
		"https://pypi.org/pypi/a/json", "https://files.pythonhosted.org/packages/00/a-1%2Bcpu.whl.metadata",
		"https://index.crates.io/3/s/syn", "https://index.crates.io/2/cc",
		"https://static.crates.io/crates/a/a-1.0.0+x.crate",
	} {
		server.AddFile(must(url.Parse(address)).Path, []byte("ok"))
		b.want(address, "ok")
	}
	for _, address := range []string{
		"https://pypi.org/account/", "https://sum.golang.org/x", "https://proxy.golang.org/x",
		"https://static.crates.io/db-dump.tar.gz",
	} {
		b.wantRefused(address, "")
	}
}

func TestNPMMirrorAnswersForLockFileAddresses(t *testing.T) {
	server := registrytest.New(t)
	server.AddFile("/repo/a/-/a.tgz", []byte("a"))
	config := configFor(registrytest.Network{"mirror": server},
		map[string]string{"npm_config_registry": server.URL + "/repo"})
	config.PrivateHosts = []string{"127.0.0.0/8"}
	b, alias := newBox(t, config, setup), "https://npm-1."+aliasDomain
	for _, base := range []string{
		"https://registry.npmjs.org", "https://registry.yarnpkg.com", server.URL + "/repo", alias + "/repo",
		alias + "/repo/repo",
	} {
		b.want(base+"/a/-/a.tgz", "a")
	}
}

func TestCargoMirrorsDownloadAddressStaysOutside(t *testing.T) {
	server, network := world(t)
	sum := strings.Repeat("0", 64)
	server.AddFile("/index/config.json",
		[]byte(`{"dl":"https://storage.test/{lowerprefix}/{crate}-{version}/{sha256-checksum}","auth-required":true}`))
	server.AddFile("/se/rd/Serde-1.0.0/"+sum, []byte("crate"))
	config := configFor(network, nil)
	image := registry.Image{
		Files: map[string][]byte{
			"~/.cargo/config.toml": []byte(
				"[source]\ncrates-io.replace-with='m'\nm.registry='sparse+https://mirror.test/index/'"),
		},
	}
	config.Registries = must(registry.Discover([]string{"cargo"}, getenv(nil), "", image))
	b := newBox(t, config, setup)
	b.want("https://static.crates.io/crates/Serde/1.0.0/"+sum, "crate")
	b.want("https://mirror.test/index/config.json",
		`{"dl":"https://static.crates.io/crates/{crate}/{version}/{sha256-checksum}"}`)
	b.wantRefused("https://storage.test/se/rd/Serde-1.0.0/"+sum, "--setup-host storage.test")
}

func TestCutDownloadFailsInTheBox(t *testing.T) {
	b, server := mirrorBox(t, nil)
	server.Handle("/npm/pkg", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write(make([]byte, 1<<16))
		panic(http.ErrAbortHandler)
	})
	if status, body := b.get(mirror + "pkg"); status != 0 {
		t.Errorf("got %d with %d bytes", status, len(body))
	}
}

func TestRegistrysCertificateIsVerified(t *testing.T) {
	server, network := world(t)
	server.AddFile("/pkg", []byte("pkg"))
	dir := t.TempDir()
	write(t, dir, registrytest.Files{"ca.pem": string(server.CA())})
	for name, want := range map[string]int{"UNRELATED": 502, "SSL_CERT_FILE": 200, "NODE_EXTRA_CA_CERTS": 200} {
		config := configFor(network, map[string]string{name: dir + "/ca.pem"})
		config.RootCAs = nil
		if status, body := newBox(t, config, setup).get("https://registry.npmjs.org/pkg"); status != want {
			t.Errorf("with %s: got %d %s", name, status, body)
		}
	}
}

func TestCAIsLimitedToTheRegistries(t *testing.T) {
	p := must(New(Config{Registries: []registry.Registry{{Kind: "go", URL: "https://mirror.test"}}}))
	block, rest := pem.Decode(p.CABundle(registry.Image{
		Files: map[string][]byte{"/etc/ssl/certs/ca-certificates.crt": []byte("the image's roots")},
	}))
	ca := must(x509.ParseCertificate(block.Bytes))
	if fmt.Sprint(ca.PermittedDNSDomains, ca.ExcludedIPRanges) != "["+aliasDomain+" mirror.test] [0.0.0.0/0 ::/0]" ||
		!strings.HasSuffix(string(rest), "the image's roots") {
		t.Errorf("got %v, %v, %.100q", ca.PermittedDNSDomains, ca.ExcludedIPRanges, rest)
	}
}

// checkStaysInside decodes and cleans an accepted path as the laxest server would.
func checkStaysInside(t *testing.T, rest string) {
	u, err := url.ParseRequestURI("/npm/" + rest)
	if err != nil || !plainPath(u.Path) {
		return
	}
	lax := u.EscapedPath()
	for range 3 {
		if decoded, err := url.PathUnescape(lax); err == nil {
			lax = decoded
		}
	}
	lax = path.Clean(strings.NewReplacer(`\`, "/", ";", "").Replace(lax))
	if !strings.HasPrefix(lax+"/", "/npm/") {
		t.Fatalf("%q leads to %q", rest, lax)
	}
}

func TestAcceptedPathsStayInside(t *testing.T) {
	random, pieces := rand.New(rand.NewPCG(1, 2)), strings.Fields(`. .. / a %2e %2f %25 2e \ %5c ;`)
	for range 5000 {
		var rest strings.Builder
		for range random.IntN(7) {
			rest.WriteString(pieces[random.IntN(len(pieces))])
		}
		checkStaysInside(t, rest.String())
	}
}

func FuzzPath(f *testing.F) {
	f.Add("@a%2fb/../%2e%2e")
	f.Fuzz(checkStaysInside)
}

// BenchmarkDownload includes the client and the registry, and TLS on both sides.
func BenchmarkDownload(b *testing.B) {
	box, server := mirrorBox(b, nil)
	content := bytes.Repeat([]byte("x"), 64<<20)
	server.AddFile("/npm/big", content)
	b.SetBytes(int64(len(content)))
	b.ReportAllocs()
	for b.Loop() {
		response := must(box.client.Get(mirror + "big")) //nolint:bodyclose // closed below
		if n := must(io.Copy(io.Discard, response.Body)); n != int64(len(content)) {
			b.Fatalf("got %d bytes", n)
		}
		response.Body.Close()
	}
}
