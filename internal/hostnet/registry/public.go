package registry

import (
	"maps"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/hostnet/webaddr"
)

// Public folders that hold something other than their kind's usual paths.
const (
	PublicSumDB          = "https://sum.golang.org/"
	PublicCrates         = "https://static.crates.io/crates/"
	PublicGradleReleases = "https://services.gradle.org/distributions/"
	PublicGitHubArchives = "https://api.github.com/repos/"
)

const (
	mavenCentral    = "https://repo.maven.apache.org/maven2/"
	mavenCentralOld = "https://repo1.maven.org/maven2/"
	gradlePlugins   = "https://plugins.gradle.org/m2/"
	googleMaven     = "https://dl.google.com/dl/android/maven2/"
	googleMavenOld  = "https://maven.google.com/"
	rubyGems        = "https://rubygems.org/"
	rubyGemsIndex   = "https://index.rubygems.org/"
	nuGet           = "https://api.nuget.org/v3/"
	packagist       = "https://repo.packagist.org/"
)

// An ecosystem is one kind of registry.
type ecosystem struct {
	index  string   // the public registry
	also   []string // the other folders that belong to it
	beside []string // other public folders that its projects need, whichever registry they use
	find   func(settings) ([]found, error)
	// fromFiles says that no variable names a mirror to its package managers, so they obey the image's files.
	fromFiles bool
}

var ecosystems = map[string]ecosystem{
	"go":  {index: "https://proxy.golang.org/", find: findGo},
	"npm": {index: "https://registry.npmjs.org/", also: []string{"https://registry.yarnpkg.com/"}, find: findNPM},
	"pypi": {
		index: "https://pypi.org/simple/",
		also:  []string{"https://pypi.org/pypi/", "https://files.pythonhosted.org/packages/"},
		find:  findPyPI,
	},
	"cargo": {index: "https://index.crates.io/", also: []string{PublicCrates}, find: findCargo, fromFiles: true},
	"maven": {
		index: mavenCentral, also: []string{mavenCentralOld},
		beside: []string{gradlePlugins, googleMaven, googleMavenOld, PublicGradleReleases},
		find:   findMaven, fromFiles: true,
	},
	"rubygems": {index: rubyGems, also: []string{rubyGemsIndex}, find: findRubyGems, fromFiles: true},
	"nuget": {
		index: nuGet,
		also: []string{
			"https://api.nuget.org/v3-flatcontainer/", "https://api.nuget.org/v3-index/",
			"https://api.nuget.org/v3-vulnerabilities/",
		},
		find: findNuGet, fromFiles: true,
	},
	"packagist": {index: packagist, beside: []string{PublicGitHubArchives}, find: findPackagist, fromFiles: true},
}

// Kinds lists the kinds of registry, sorted.
func Kinds() []string { return slices.Sorted(maps.Keys(ecosystems)) }

// CheckKind refuses anything but one of [Kinds].
func CheckKind(kind string) error {
	if _, ok := ecosystems[kind]; !ok {
		return hint.Errorf("use one of "+strings.Join(Kinds(), ", "), "%q is not a kind of registry", kind)
	}
	return nil
}

// Public returns the address of a kind's public registry, and the other folders that belong to it.
func Public(kind string) (index string, also []string) {
	e := ecosystems[kind]
	return e.index, slices.Clone(e.also)
}

// Shared reports whether t has a public folder of packages, but mostly serves other things.
func Shared(t webaddr.Target) bool {
	return t == webaddr.KnownPlace(googleMaven).Target || t == webaddr.KnownPlace(PublicGitHubArchives).Target
}

// PublicKind names the kind of the public registry at t, or returns "". A [Shared] host has no kind.
func PublicKind(t webaddr.Target) string {
	isThere := func(address string) bool { return webaddr.KnownPlace(address).Target == t }
	for kind, e := range ecosystems {
		if !Shared(t) && slices.ContainsFunc(slices.Concat([]string{e.index}, e.also, e.beside), isThere) {
			return kind
		}
	}
	if isThere(PublicSumDB) {
		return "go"
	}
	return ""
}
