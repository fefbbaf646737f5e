package egress

import (
	"cmp"
	"context"
	"net/http"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/ralph-box/ralph-box/egress/internal/proxy"
	"github.com/ralph-box/ralph-box/internal/hostnet/registry"
)

// Registries says which package registries a box with Access.Registries may read.
type Registries struct {
	Kinds []string // of registry.Kinds

	// Their addresses come from Config.Getenv and the settings under Home, else
	// from the clean image, else they are the public ones.
	Home       string
	ImageEnv   []string          // NAME=value
	ImageFiles map[string][]byte // those of the function ImageFiles that exist
	// ImageIsProjects says that the project chose the image, which then names no registry.
	ImageIsProjects bool

	Tokens map[string]Credential // by the origin that each is bound to

	// PrivateHosts are the names, addresses and CIDR ranges that may be dialled
	// although they are not public. An entry opens no route by itself.
	PrivateHosts []string
}

// ImageFiles lists the files to read from the clean image. "~/" is its user's home.
func ImageFiles() []string { return registry.ImageFiles() }

// RegistrySource is an address that was found for a registry.
type RegistrySource struct {
	Kind, URL string
	Source    string // the variable or file that gave URL, or "default"
}

// Registries lists the addresses in use.
func (g *Gateway) Registries() []RegistrySource { return append([]RegistrySource(nil), g.sources...) }

func (r Registries) image() registry.Image {
	return registry.Image{Env: r.ImageEnv, Files: r.ImageFiles}
}

func (r Registries) discover(getenv func(string) string) ([]registry.Registry, error) {
	if r.ImageIsProjects {
		return registry.Discover(r.Kinds, getenv, r.Home, registry.Image{})
	}
	return registry.Discover(r.Kinds, getenv, r.Home, r.image())
}

// PrivateRegistries are the hosts of registries that a box would be refused because they have no
// public address.
type PrivateRegistries struct {
	Hosts []string
	// Line allows them all in the user's config, and keeps what is allowed already. It is "" if Hosts is empty.
	Line string
}

// A Resolver looks up a host's addresses.
type Resolver func(ctx context.Context, host string) ([]netip.Addr, error)

// FindPrivate looks up each registry's hosts, and connects to none. A name that does not resolve
// within a few seconds is left out. A nil resolve is the system's.
func (r Registries) FindPrivate(
	ctx context.Context, getenv func(string) string, resolve Resolver,
) (PrivateRegistries, error) {
	found, err := r.discover(getenv)
	if err != nil {
		return PrivateRegistries{}, err
	}
	hosts, err := proxy.PrivateHosts(ctx,
		proxy.Config{Registries: found, PrivateHosts: r.PrivateHosts, Resolve: resolve})
	if len(hosts) == 0 || err != nil {
		return PrivateRegistries{}, err
	}
	var quoted []string
	for _, host := range slices.Concat(r.PrivateHosts, hosts) {
		quoted = append(quoted, strconv.Quote(host))
	}
	return PrivateRegistries{Hosts: hosts, Line: "private_hosts = [" + strings.Join(quoted, ", ") + "]"}, nil
}

func (g *Gateway) openProxy() error {
	r := g.cfg.Registries
	found, err := r.discover(g.cfg.Getenv)
	if err != nil {
		return err
	}
	for i, f := range found {
		g.sources = append(g.sources, RegistrySource{f.Kind, proxy.Shown(found, i), f.Source})
	}
	cfg := proxy.Config{Registries: found, PrivateHosts: r.PrivateHosts, Getenv: g.cfg.Getenv, ImageEnv: r.ImageEnv}
	cfg.Tokens = map[string]string{}
	for origin, token := range r.Tokens {
		cfg.Tokens[origin] = token.Reveal()
	}
	g.proxy, err = proxy.New(cfg)
	if err != nil {
		return err
	}
	g.bundle = g.proxy.CABundle(r.image())
	return nil
}

func (a Access) forProxy() proxy.Access {
	stage := proxy.Agent
	switch a.Role {
	case "check":
		stage = proxy.Check
	case "prepare", "setup":
		stage = proxy.Setup
	}
	return proxy.Access{Stage: stage, Registries: a.Registries, Hosts: a.Hosts, Downloads: a.Downloads}
}

func (s *Session) proxyDecided(d proxy.Decision) {
	e := entry{Method: d.Method, Host: d.Host, Path: d.Path, Status: d.Status, Decision: allowed, Reason: d.Reason}
	if !d.Allowed {
		e.Decision = refused
		s.block(Blocked{
			What: d.Method + " " + cmp.Or(d.Host, d.Path), Reason: d.Reason,
			Fix: d.Fix, FixIn: placeOfFix(d), PrivateHost: d.PrivateHost,
		})
	}
	s.log(e)
}

func (s *Session) serveProxy(w http.ResponseWriter, r *http.Request) {
	if s.proxy == nil {
		s.refuse(w, r, &denial{status: http.StatusForbidden, reason: "this box's named hosts are not valid"})
		return
	}
	s.proxy.ServeHTTP(w, r)
}

func placeOfFix(d proxy.Decision) Place {
	switch {
	case d.PrivateHost != "":
		return InUserConfig
	case d.UnlistedRegistry:
		return InProjectConfig
	}
	return ""
}
