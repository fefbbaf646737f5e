package registry

import (
	"slices"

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
}

// CheckKind refuses anything but go, npm, pypi and cargo.
func CheckKind(kind string) error {
	if _, ok := ecosystems[kind]; !ok {
		return hint.Errorf("use go, npm, pypi or cargo", "%q is not a kind of registry", kind)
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
