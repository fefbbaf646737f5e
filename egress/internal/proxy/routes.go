package proxy

import (
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/internal/hostnet/registry"
	"github.com/ralph-box/ralph-box/internal/hostnet/webaddr"
)

// aliasDomain holds the names under which a box sees mirrors on the host's
// loopback: package managers bypass a proxy for localhost.
const aliasDomain = "mirror.ralph-box.invalid"

// route is a folder that a box may read, and where it really is.
type route struct {
	kind          string
	box, upstream webaddr.Place
	// shape accepts the decoded path below the folder.
	shape func(string) bool
	// cargo is set for a cargo mirror, and crates for its downloads rather than its index.
	cargo  *cargoMirror
	crates bool
	nuGet  *nuGetFeed // set for a NuGet feed other than the public one
	opaque bool       // the folder holds only files that must pass unchanged, at addresses of the registry's choosing
	mask   mask       // keeps the tokens in upstream's path out of what a box is sent
}

var (
	goPath    = regexp.MustCompile(`^(sumdb/.+|.+/@v/[^/]+|.+/@latest)$`).MatchString
	sumdbPath = regexp.MustCompile(`^(latest|lookup/.+|tile/.+)$`).MatchString
	cargoPath = regexp.MustCompile(`^(config\.json|([12]|3/[\w-]|[\w-]{2}/[\w-]{2})/[\w-]+)$`).MatchString
	npmPublic = regexp.MustCompile(`^-/(ping|npm/v1/keys|npm/v1/attestations/.+)$`).MatchString
	// These leave out the calls for accounts, keys and searches.
	gemPath = regexp.MustCompile(`^(|versions|names|info/[^/]+|gems/[^/]+\.gem|` + gemQueries + `|` +
		`quick/Marshal\.4\.8/[^/]+\.gemspec\.rz|(latest_|prerelease_)?specs\.4\.8(\.gz)?)$`).MatchString
	pypiPath = regexp.MustCompile(`^(simple|pypi|packages)/`).MatchString
)

// gemQueries is where Bundler would send queries. Told that it is not there, Bundler reads the whole index instead.
const gemQueries = "api/v1/dependencies"

// folderShapes gives the paths of those public folders that hold something other than their kind's usual ones.
var folderShapes = map[string]func(string) bool{
	registry.PublicCrates:         crateFile.MatchString,
	registry.PublicGradleReleases: regexp.MustCompile(`^gradle-\d[\w.-]*-(bin|all)\.zip(\.sha256)?$`).MatchString,
	// Composer's packages are archives of one commit. No other call of GitHub's passes.
	registry.PublicGitHubArchives: regexp.MustCompile(`^[\w.-]+/[\w.-]+/zipball/[0-9a-f]{40}$`).MatchString,
}

// shapeOf gives the paths that a box may read below a registry's folder.
func shapeOf(kind, folder string) func(string) bool {
	if shape, ok := folderShapes[folder]; ok {
		return shape
	}
	return shapes[kind]
}

// npmPath leaves out the account, token and search calls, which are all under "-/".
func npmPath(path string) bool { return !strings.HasPrefix(path, "-/") || npmPublic(path) }

func anyPath(string) bool { return true }

// shapes gives each kind of registry the paths that a box may read below its folder.
var shapes = map[string]func(string) bool{
	"go": goPath, "npm": npmPath, "pypi": anyPath, "cargo": cargoPath,
	"maven": anyPath, "rubygems": gemPath, "nuget": anyPath, "packagist": anyPath,
}

func (p *Proxy) has(kind string) bool {
	return slices.ContainsFunc(p.registries, func(r registry.Registry) bool { return r.Kind == kind })
}

// boxPlace is where a box finds registries[i]. An alias leaves out the port, so
// that caches in a base image outlive a mirror's restart.
func boxPlace(registries []registry.Registry, i int) webaddr.Place {
	at := maskOf(registries, i).place(webaddr.KnownPlace(registries[i].URL))
	if at.Loopback() {
		alias := fmt.Sprintf("%s-%d.%s", registries[i].Kind, ordinal(registries, i), aliasDomain)
		at.Origin = webaddr.Origin{Scheme: "https", Target: webaddr.Target{Host: alias, Port: 443}}
	}
	return at
}

// ordinal counts registries[i] among those of its kind, from 1.
func ordinal(registries []registry.Registry, i int) (n int) {
	for _, r := range registries[:i+1] {
		if r.Kind == registries[i].Kind {
			n++
		}
	}
	return n
}

func routesFor(registries []registry.Registry) ([]route, error) {
	var routes []route
	for i, found := range registries {
		if err := registry.CheckKind(found.Kind); err != nil {
			return nil, err
		}
		publicIndex, publicFolders := registry.Public(found.Kind)
		upstream, err := webaddr.ParsePlace(found.URL)
		if err != nil {
			return nil, fmt.Errorf("the address of the %s registry is %w", found.Kind, err)
		}
		r := route{kind: found.Kind, box: boxPlace(registries, i), upstream: upstream}
		r.shape = shapeOf(found.Kind, found.URL)
		r.mask = maskOf(registries, i)
		switch {
		case found.Role == registry.Checksums:
			r.shape = sumdbPath
		case upstream.String() == publicIndex:
			for _, address := range publicFolders {
				at := webaddr.KnownPlace(address)
				routes = append(routes, route{kind: r.kind, box: at, upstream: at, shape: shapeOf(r.kind, address)})
			}
		case found.Kind == "cargo":
			routes = append(routes, cargoRoutes(upstream, r.mask, found.ImageURL)...)
			continue
		case found.Kind == "npm" && found.Role == registry.Primary:
			routes = append(routes, npmRoutes(r)...)
		case found.Kind == "pypi":
			r.upstream.Path = pypiRoot(upstream.Path)
			r.box.Path = pypiRoot(r.box.Path)
			if found.Role == registry.Primary && strings.HasSuffix(upstream.Path, "/simple/") {
				routes = append(routes, poetryRoute(r))
			}
		case found.Kind == "nuget":
			r.nuGet = new(nuGetFeed)
			r.shape = nuGetFeedPath
		}
		routes = append(routes, standIns(r, found)...)
		// Indexes hold the real host, and lock files the real path too.
		for _, at := range slices.Compact([]webaddr.Place{r.box, r.mask.place(r.upstream), r.upstream}) {
			r.box = at
			routes = append(routes, r)
		}
	}
	return routes, nil
}

// standIns let a mirror answer at the public addresses that it replaces, and at the one that the image's files name.
func standIns(mirror route, found registry.Registry) (routes []route) {
	var places []webaddr.Place
	for _, address := range found.Replaces {
		at := webaddr.KnownPlace(address)
		if found.Kind == "packagist" {
			// Its index names the other pages by their paths from the mirror's root.
			places = append(places, webaddr.Place{Origin: at.Origin, Path: mirror.box.Path})
		}
		places = append(places, at)
	}
	if found.ImageURL != "" {
		places = append(places, webaddr.KnownPlace(found.ImageURL))
	}
	for _, at := range places {
		mirror.box = at
		routes = append(routes, mirror)
	}
	return routes
}

// poetryRoute lets a mirror answer for the public index, since no variable can point Poetry at another.
func poetryRoute(mirror route) route {
	index, _ := registry.Public("pypi")
	mirror.box = webaddr.Place{Origin: webaddr.KnownPlace(index).Origin, Path: "/"}
	mirror.shape = pypiPath
	return mirror
}

// npmRoutes lets a mirror answer for the other addresses that lock files lead to.
func npmRoutes(mirror route) []route {
	index, also := registry.Public("npm")
	places := []webaddr.Place{webaddr.KnownPlace(index), webaddr.KnownPlace(also[0])}
	if mirror.box.Origin != mirror.upstream.Origin && mirror.box.Path != "/" {
		// When npm 10 puts the alias in place of a tarball's host, it repeats the mirror's folder.
		repeated := mirror.box
		repeated.Path += mirror.box.Path[1:]
		places = append(places, repeated)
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
func (r route) match(folder webaddr.Place, o webaddr.Origin, path string) (string, bool) {
	rest, ok := strings.CutPrefix(path, folder.Path)
	if !ok || folder.Origin != o {
		return "", false
	}
	decoded, err := url.PathUnescape(rest)
	return rest, err == nil && r.shape(decoded)
}

// boxAddress is the box's address for u, or "" if this route does not lead there.
func (r route) boxAddress(u *url.URL) string {
	o, err := webaddr.OriginOf(u)
	if err != nil || r.opaque || u.RawQuery != "" || !plainPath(u.Path) {
		return ""
	}
	if rest, ok := r.match(r.upstream, o, u.EscapedPath()); ok {
		return r.mask.text(r.box.String() + rest)
	}
	return ""
}
