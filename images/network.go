package images

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"fmt"
	"net/netip"
	"net/url"
	"runtime"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/internal/environ"
	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/hostnet"
	"github.com/ralph-box/ralph-box/internal/hostnet/registry"
)

// network is what a build is given of the host's network settings. All of it travels in the proxy
// arguments, which the builder keeps out of the image, its history and its cache keys.
type network struct {
	httpProxy, httpsProxy *url.URL
	noProxy               string
	debian, conda, npm    *url.URL // mirrors
	npmAuthorization      string
	cas                   []byte
}

func (b *Builder) getenv(name string) string { return environ.List(b.opts.Environ).Get(name) }

func (b *Builder) host() hostnet.Host { return hostnet.New(b.getenv) }

// systemNetwork is what installing system packages needs.
func (b *Builder) systemNetwork() (n network, err error) {
	n, err = proxyNetwork(b.host().BuildProxy())
	if err != nil {
		return n, err
	}
	if runtime.GOOS == "linux" {
		n.cas = b.host().AllCAs()
	} else { // the engine's loopback is another machine's, and Docker Desktop has a proxy of its own
		n.cas = b.host().ExtraCAs()
		drop(onLoopback, &n.httpProxy, &n.httpsProxy)
	}
	n.debian, err = b.host().DebianMirror()
	return n, err
}

// toolchainNetwork adds the mirrors that toolchains come from.
func (b *Builder) toolchainNetwork(ctx context.Context, r Recipe) (n network, err error) {
	n, err = b.systemNetwork()
	if err != nil {
		return n, err
	}
	n.conda, err = b.host().CondaForge()
	if err != nil {
		return n, err
	}
	if !r.usesNPM() {
		return n, nil
	}
	address, err := registry.HostNPM(b.getenv)
	if err != nil {
		return n, err
	}
	n.npm, err = url.Parse(address)
	if err != nil || r.Tokens == nil {
		return n, err
	}
	byOrigin, err := r.Tokens(ctx)
	if err != nil {
		return n, err
	}
	tokens, err := registry.BindTokens(byOrigin)
	n.npmAuthorization = tokens.Authorization(n.npm)
	return n, err
}

// strangersNetwork is for a build that runs a repository's own code or image. It holds no
// credential, and nothing for which the build would have to share the host's loopback.
func (b *Builder) strangersNetwork() (network, error) {
	n, err := b.systemNetwork()
	private := func(u *url.URL) bool { return onLoopback(u) || len(credentials(u)) > 0 }
	drop(private, &n.httpProxy, &n.httpsProxy, &n.debian)
	return n, err
}

func drop(unwanted func(*url.URL) bool, addresses ...**url.URL) {
	for _, address := range addresses {
		if *address != nil && unwanted(*address) {
			*address = nil
		}
	}
}

func proxyNetwork(p hostnet.Proxy) (n network, err error) {
	n.noProxy = strings.TrimSuffix("localhost,127.0.0.1,::1,"+p.Except, ",")
	n.httpProxy, err = parseProxy(p.HTTP)
	if err != nil {
		return n, err
	}
	n.httpsProxy, err = parseProxy(p.HTTPS)
	return n, err
}

func parseProxy(address string) (*url.URL, error) {
	if address == "" {
		return nil, nil
	}
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	u, err := url.Parse(address)
	if err != nil || u.Host == "" { // err would quote the password
		return nil, hint.Errorf("Write it as http://host:port, with %-escapes for any odd character in a password.",
			"the proxy in HTTP_PROXY, HTTPS_PROXY or Docker's config.json is not a URL")
	}
	return u, nil
}

func (n network) addresses() []*url.URL {
	all := []*url.URL{n.httpProxy, n.httpsProxy, n.debian, n.conda, n.npm}
	return slices.DeleteFunc(all, func(u *url.URL) bool { return u == nil })
}

func onLoopback(u *url.URL) bool {
	ip, _ := netip.ParseAddr(u.Hostname())
	return ip.IsLoopback() || u.Hostname() == "localhost"
}

// mode is the build's network. A proxy or a mirror on loopback can be reached only from the host's own.
func (n network) mode() string {
	if slices.ContainsFunc(n.addresses(), onLoopback) {
		return "host"
	}
	return ""
}

// A folder in a mirror's URL that is this long may be a token.
const minTokenLength = 20

// credentials lists the parts of u that may be secret, as a tool might print them.
func credentials(u *url.URL) []string {
	var parts []string
	if u.User != nil {
		secret, ok := u.User.Password()
		if !ok {
			secret = u.User.Username()
		}
		escaped := url.User(secret).String()
		parts = append(parts, u.User.String()+"@", secret, escaped)
	}
	for folder := range strings.SplitSeq(u.EscapedPath(), "/") {
		if len(folder) >= minTokenLength {
			parts = append(parts, folder)
		}
	}
	return append(parts, registry.PathTokens(u.EscapedPath())...)
}

// secrets lists what the build's output must not show.
func (n network) secrets() []string {
	_, token, _ := strings.Cut(n.npmAuthorization, " ")
	all := []string{token}
	for _, u := range n.addresses() {
		all = append(all, credentials(u)...)
	}
	return all
}

// proxyVariables gives each name in both cases, since tools differ in which they read.
func (n network) proxyVariables() map[string]string {
	variables := map[string]string{}
	for name, u := range map[string]*url.URL{"HTTP_PROXY": n.httpProxy, "HTTPS_PROXY": n.httpsProxy} {
		if u != nil {
			variables[name] = u.String()
			variables[strings.ToLower(name)] = u.String()
			variables["NO_PROXY"], variables["no_proxy"] = n.noProxy, n.noProxy
		}
	}
	return variables
}

// Linux allows one variable 128 KiB.
const maxArgument = 127 << 10

// arguments returns the proxy's variables, and the mirrors and CAs as install/network.sh reads them.
func (n network) arguments() (map[string]string, error) {
	var packed bytes.Buffer
	text := gzip.NewWriter(&packed)
	for name, u := range map[string]*url.URL{"debian": n.debian, "conda": n.conda, "npm": n.npm} {
		if u != nil {
			fmt.Fprintln(text, name, u)
		}
	}
	fmt.Fprintf(text, "npm-authorization %s\n%s", n.npmAuthorization, n.cas)
	if err := text.Close(); err != nil {
		return nil, err
	}
	encoded := "ralph-box:" + base64.StdEncoding.EncodeToString(packed.Bytes())
	if len(encoded) > 2*maxArgument {
		return nil, hint.Errorf("Have SSL_CERT_FILE and its kin name smaller files.",
			"this host trusts %d certificates, which is more than a build can be given",
			bytes.Count(n.cas, []byte("-BEGIN")))
	}
	args := n.proxyVariables()
	half := min(len(encoded), maxArgument)
	args["FTP_PROXY"], args["ftp_proxy"] = encoded[:half], encoded[half:]
	return args, nil
}
