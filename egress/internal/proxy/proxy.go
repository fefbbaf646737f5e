// Package proxy is a box's way to package registries and to hosts that the operator named.
//
// A registry is read-only. The proxy ends the box's TLS with a certificate made
// for the run, passes GET and HEAD with no body, query or credential, and only to
// the registry's own origins and paths. A redirect that leaves those is followed
// here, so the box never gets a route to a shared storage host. A named host is a
// plain tunnel, and nothing in it is inspected.
//
// Every name is resolved once and only a checked address is dialled. Addresses
// that are not public are refused unless Config.PrivateHosts names them. Behind
// the host's own proxy the check still runs, but that proxy resolves the name again.
package proxy

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/http"
	"net/netip"
	"slices"

	"github.com/ralph-box/ralph-box/internal/hostnet"
	"github.com/ralph-box/ralph-box/internal/hostnet/downloads"
	"github.com/ralph-box/ralph-box/internal/hostnet/registry"
)

// Config is what the operator has decided for one run.
type Config struct {
	// Registries come from registry.Discover.
	Registries []registry.Registry
	Tokens     map[string]string // by origin, as registry.BindTokens takes them
	// PrivateHosts are the names (HOST, *.DOMAIN, either with :PORT), addresses
	// and CIDR ranges that may be dialled although they are not public.
	// An entry opens no route by itself.
	PrivateHosts []string
	// Getenv gives the host's proxy and CA variables. Nil means that none is set.
	Getenv func(string) string
	// ImageEnv is the image's own variables, as NAME=value.
	ImageEnv []string

	// Resolve, Dial and RootCAs replace the system's when set.
	Resolve func(ctx context.Context, host string) ([]netip.Addr, error)
	Dial    func(ctx context.Context, address netip.AddrPort) (net.Conn, error)
	RootCAs *x509.CertPool
}

// Stage is what a box is for. It decides which flag a refusal names.
type Stage int

// The stages. A check reaches nothing, whatever else its Access says.
const (
	Check Stage = iota
	Setup
	Agent
)

// Access is what one box may reach. The zero value allows nothing.
type Access struct {
	Stage      Stage
	Registries bool
	// Hosts are HOST or *.DOMAIN, for ports 80 and 443, or either with :PORT.
	Hosts []string
	// Downloads, if set, keeps what the box reads from registries.
	Downloads *downloads.Folder
}

// Decision is the outcome of one request or tunnel. What the box chose of it is
// printable ASCII of bounded length, and holds no header, query or body.
type Decision struct {
	Allowed bool
	Method  string
	Host    string // with its port, unless that is 80 or 443
	Path    string // empty for a tunnel
	Status  int
	Reason  string
	// Fix is the flag or key that would allow a refused request, or "" if none would.
	Fix string
	// PrivateHost is the host that was refused for its private address, if that is the cause.
	PrivateHost string
	// UnlistedRegistry means that Fix begins with a line for the registries key.
	UnlistedRegistry bool
}

// Proxy holds one run's routes, certificate and outside connections.
type Proxy struct {
	registries []registry.Registry
	imageEnv   []string
	routes     []route
	tokens     registry.Tokens
	out        *outside
	ca         []byte
	hostCAs    func() []byte
	tls        *tls.Config
}

// New checks config and makes the run's CA. It opens no connection.
func New(config Config) (*Proxy, error) {
	p := &Proxy{registries: slices.Clone(config.Registries), hostCAs: hostnet.New(config.Getenv).AllCAs}
	p.imageEnv = slices.Clone(config.ImageEnv)
	var err error
	p.routes, err = routesFor(p.registries)
	if err != nil {
		return nil, err
	}
	p.tokens, err = registry.BindTokens(config.Tokens)
	if err != nil {
		return nil, err
	}
	p.out, err = newOutside(config)
	if err != nil {
		return nil, err
	}
	p.ca, p.tls, err = certify(p.routes)
	if err != nil {
		return nil, err
	}
	return p, nil
}

// Close drops idle outside connections. Close each Handler first.
func (p *Proxy) Close() {
	p.out.direct.CloseIdleConnections()
	p.out.proxied.CloseIdleConnections()
}

// Handles reports whether r is for a proxy: a CONNECT, or a request for an absolute URI.
func Handles(r *http.Request) bool {
	return r.Method == http.MethodConnect || r.URL.IsAbs()
}
