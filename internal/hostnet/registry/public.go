package registry

import (
	"maps"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/hostnet/webaddr"
)

// The public addresses of the checksum database for Go, and of the downloads for cargo.
const (
	PublicSumDB  = "https://sum.golang.org/"
	PublicCrates = "https://static.crates.io/crates/"
)

// An ecosystem is one kind of registry.
type ecosystem struct {
	index string   // the public registry
	also  []string // the other folders that belong to it
	find  func(settings) ([]found, error)
}

var ecosystems = map[string]ecosystem{
	"go":  {index: "https://proxy.golang.org/", find: findGo},
	"npm": {index: "https://registry.npmjs.org/", also: []string{"https://registry.yarnpkg.com/"}, find: findNPM},
	"pypi": {
		index: "https://pypi.org/simple/",
		also:  []string{"https://pypi.org/pypi/", "https://files.pythonhosted.org/packages/"},
		find:  findPyPI,
	},
	"cargo": {index: "https://index.crates.io/", also: []string{PublicCrates}, find: findCargo},
	"maven": {
		index: "https://repo.maven.apache.org/maven2/",
		also:  []string{"https://repo1.maven.org/maven2/", "https://plugins.gradle.org/m2/"},
	},
	"rubygems":  {index: "https://rubygems.org/", also: []string{"https://index.rubygems.org/"}},
	"nuget":     {index: "https://api.nuget.org/v3/index.json"},
	"packagist": {index: "https://repo.packagist.org/"},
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

// PublicKind names the kind of the public registry at t, or returns "".
func PublicKind(t webaddr.Target) string {
	isThere := func(address string) bool { return webaddr.KnownPlace(address).Target == t }
	for kind, e := range ecosystems {
		if isThere(e.index) || slices.ContainsFunc(e.also, isThere) {
			return kind
		}
	}
	if isThere(PublicSumDB) {
		return "go"
	}
	return ""
}
