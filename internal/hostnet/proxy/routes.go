package proxy

import (
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// aliasDomain holds the names under which a box sees mirrors on the host's
// loopback: package managers bypass a proxy for localhost.
const aliasDomain = "mirror.ralph-box.invalid"

// route is a folder that a box may read, and where it really is.
type route struct {
	kind          string
	box, upstream place
	// shape accepts the decoded path below the folder.
	shape func(string) bool
	// cargo is set for a cargo mirror, and crates for its downloads rather than its index.
	cargo  *cargoMirror
	crates bool
	mask   mask // keeps the tokens in upstream's path out of what a box is sent
}

var (
	goPath    = regexp.MustCompile(`^(sumdb/.+|.+/@v/[^/]+|.+/@latest)$`).MatchString
	sumdbPath = regexp.MustCompile(`^(latest|lookup/.+|tile/.+)$`).MatchString
	cargoPath = regexp.MustCompile(`^(config\.json|([12]|3/[\w-]|[\w-]{2}/[\w-]{2})/[\w-]+)$`).MatchString
	npmPublic = regexp.MustCompile(`^-/(ping|npm/v1/keys|npm/v1/attestations/.+)$`).MatchString
)

// npmPath leaves out the account, token and search calls, which are all under "-/".
func npmPath(path string) bool { return !strings.HasPrefix(path, "-/") || npmPublic(path) }

func anyPath(string) bool { return true }

const (
	publicSumDB  = "https://sum.golang.org/"
	publicCrates = "https://static.crates.io/crates/"
)

// ecosystems gives, for each kind, the public registry, the other folders that
// belong to it, and how to find a mirror.
var ecosystems = map[string]struct {
	index string
	also  []string
	shape func(string) bool
	find  func(settings) ([]found, error)
}{
	"go":    {"https://proxy.golang.org/", nil, goPath, findGo},
	"npm":   {"https://registry.npmjs.org/", []string{"https://registry.yarnpkg.com/"}, npmPath, findNPM},
	"pypi":  {"https://pypi.org/simple/", []string{"https://pypi.org/pypi/", "https://files.pythonhosted.org/packages/"}, anyPath, findPyPI},
	"cargo": {"https://index.crates.io/", []string{publicCrates}, cargoPath, findCargo},
}

// known parses an address that is a constant or was parsed before.
func known(address string) place {
	p, _ := parsePlace(address)
	return p
}

// publicKind names the public registry at t, or returns "".
func publicKind(t target) string {
	for kind, e := range ecosystems {
		if known(e.index).target == t || slices.ContainsFunc(e.also, func(a string) bool { return known(a).target == t }) {
			return kind
		}
	}
	if known(publicSumDB).target == t {
		return "go"
	}
	return ""
}

func (p *Proxy) has(kind string) bool {
	return slices.ContainsFunc(p.registries, func(r Registry) bool { return r.Kind == kind })
}

// boxPlace is where a box finds registries[i]. An alias leaves out the port, so
// that caches in a base image outlive a mirror's restart.
func boxPlace(registries []Registry, i int) place {
	at := maskOf(registries, i).place(known(registries[i].URL))
	if at.loopback() {
		at.origin = origin{"https", target{fmt.Sprintf("%s-%d.%s", registries[i].Kind, ordinal(registries, i), aliasDomain), 443}}
	}
	return at
}

// ordinal counts registries[i] among those of its kind, from 1.
func ordinal(registries []Registry, i int) (n int) {
	for _, r := range registries[:i+1] {
		if r.Kind == registries[i].Kind {
			n++
		}
	}
	return n
}

func routesFor(registries []Registry) ([]route, error) {
	var routes []route
	for i, registry := range registries {
		e, ok := ecosystems[registry.Kind]
		if !ok {
			return nil, unknownKind(registry.Kind)
		}
		upstream, err := parsePlace(registry.URL)
		if err != nil {
			return nil, fmt.Errorf("the address of the %s registry is %w", registry.Kind, err)
		}
		r := route{kind: registry.Kind, box: boxPlace(registries, i), upstream: upstream, shape: e.shape}
		r.mask = maskOf(registries, i)
		switch {
		case registry.role == checksums:
			r.shape = sumdbPath
		case upstream.String() == e.index:
			for _, address := range e.also {
				other := route{kind: r.kind, box: known(address), upstream: known(address), shape: e.shape}
				if address == publicCrates {
					other.shape = crateFile.MatchString
				}
				routes = append(routes, other)
			}
		case registry.Kind == "cargo":
			routes = append(routes, cargoRoutes(upstream, r.mask, registry.imageURL)...)
			continue
		case registry.Kind == "npm" && registry.role == primary:
			routes = append(routes, npmRoutes(r)...)
		case registry.Kind == "pypi":
			r.upstream.path = pypiRoot(upstream.path)
			r.box.path = pypiRoot(r.box.path)
		}
		// Indexes hold the real host, and lock files the real path too.
		for _, r.box = range slices.Compact([]place{r.box, r.mask.place(r.upstream), r.upstream}) {
			routes = append(routes, r)
		}
	}
	return routes, nil
}

// npmRoutes lets a mirror answer for the other addresses that lock files lead to.
func npmRoutes(mirror route) []route {
	e := ecosystems["npm"]
	places := []place{known(e.index), known(e.also[0])}
	if mirror.box.origin != mirror.upstream.origin && mirror.box.path != "/" {
		// When npm 10 puts the alias in place of a tarball's host, it repeats the mirror's folder.
		places = append(places, place{mirror.box.origin, mirror.box.path + mirror.box.path[1:]})
	}
	var routes []route
	for _, at := range places {
		mirror.box = at
		routes = append(routes, mirror)
	}
	return routes
}

// pypiRoot widens a mirror's index to its parent, where mirrors keep the files.
func pypiRoot(path string) string {
	for _, index := range []string{"/simple/", "/+simple/"} {
		if root, ok := strings.CutSuffix(path, index); ok {
			return root + "/"
		}
	}
	return path
}

// match returns the escaped path below folder, if it is one of the route's.
func (r route) match(folder place, o origin, path string) (string, bool) {
	rest, ok := strings.CutPrefix(path, folder.path)
	if !ok || folder.origin != o {
		return "", false
	}
	decoded, err := url.PathUnescape(rest)
	return rest, err == nil && r.shape(decoded)
}

// boxAddress is the box's address for u, or "" if this route does not lead there.
func (r route) boxAddress(u *url.URL) string {
	o, err := originOf(u)
	if err != nil || r.crates || u.RawQuery != "" || !plainPath(u.Path) {
		return ""
	}
	if rest, ok := r.match(r.upstream, o, u.EscapedPath()); ok {
		return r.mask.text(r.box.String() + rest)
	}
	return ""
}
