// Package registry finds the package registries that the host or an image is set up to use, and decides which
// of the user's tokens a request to one may carry.
//
// Start with [Discover] for addresses, and [BindTokens] for tokens. Nothing here opens a connection. An address
// is returned without its user name, password and query, but its path may still hold a token: see [PathTokens].
package registry

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/hostnet/webaddr"
)

// Registry is one address that a package manager reads from.
type Registry struct {
	Kind string // one of Kinds
	// URL holds no user name, password or query.
	URL string
	// Source names the variable or file that gave URL, or is "default".
	Source string
	// OnHost is true if the operator's own settings gave URL, and not the image or a default.
	OnHost bool

	Role     Role
	Env      []string // Go's privacy and checksum settings, as NAME=value
	SumKey   string   // the name and key of a checksum database that has an address of its own
	ImageURL string   // the mirror that the image's files name, where a package manager obeys those
	Replaces []string // the public folders that this address answers for, since no variable can name it
}

// A Role is what a package manager uses a registry for.
type Role int

// The roles.
const (
	Primary   Role = iota // the package manager is pointed at it
	Secondary             // a project may name it too, as an npm scope's registry or an extra Python index
	Checksums             // Go's checksum database
)

// Image is what was read from the clean image, before the repository was put in it.
type Image struct {
	Env []string // NAME=value
	// Files holds those of ImageFiles that exist, under the same names.
	Files map[string][]byte
}

// rootFiles are where an image may keep the certificates that it trusts.
var rootFiles = []string{"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt"}

// Roots returns, as PEM, the certificates that the image trusts.
func (i Image) Roots() []byte {
	for _, name := range rootFiles {
		if roots := i.Files[name]; len(roots) > 0 {
			return roots
		}
	}
	return nil
}

// ImageFiles lists the files to read from the image. "~/" is its user's home.
func ImageFiles() []string {
	return slices.Concat(goFiles, npmFiles, yarnFiles, pipFiles, uvFiles, cargoFiles, []string{mavenFile},
		bundlerFiles, gemFiles, nuGetFiles, composerFiles, rootFiles)
}

// Discover finds the addresses for each of kinds: from the host's variables and
// the files under home, else from the image, else the public registry. It runs no
// tool, and reads no file by a relative path, so none of the repository's.
func Discover(kinds []string, getenv func(string) string, home string, image Image) ([]Registry, error) {
	places := []settings{hostSettings(getenv, home), imageSettings(image)}
	var all []Registry
	for i, kind := range kinds {
		if err := CheckKind(kind); err != nil {
			return nil, err
		}
		if slices.Contains(kinds[:i], kind) {
			continue
		}
		registries, err := discover(kind, places)
		if err != nil {
			return nil, fmt.Errorf("finding the %s registry: %w", kind, err)
		}
		all = append(all, registries...)
	}
	return all, nil
}

// HostNPM returns the address of the npm registry for the host's own downloads. It ends with a slash.
func HostNPM(getenv func(string) string) (string, error) {
	registries, err := Discover([]string{"npm"}, getenv, getenv("HOME"), Image{})
	if err != nil {
		return "", err
	}
	return registries[0].URL, nil
}

func discover(kind string, places []settings) ([]Registry, error) {
	var registries []Registry
	hasPrimary := func() bool {
		return slices.ContainsFunc(registries, func(r Registry) bool { return r.Role == Primary })
	}
	for _, s := range places {
		if hasPrimary() {
			break
		}
		addresses, err := ecosystems[kind].find(s)
		if err != nil {
			return nil, err
		}
		for _, f := range addresses {
			registry, err := f.registry(kind, s)
			if err != nil {
				return nil, err
			}
			registries = append(registries, registry)
		}
	}
	if !hasPrimary() {
		registries = slices.Insert(registries, 0, Registry{Kind: kind, URL: ecosystems[kind].index, Source: "default"})
	}
	if kind == "go" {
		return withChecksums(registries, places)
	}
	if ecosystems[kind].fromFiles {
		primary := slices.IndexFunc(registries, func(r Registry) bool { return r.Role == Primary })
		registries[primary].ImageURL = mirrorIn(places[1], kind)
	}
	for _, address := range ecosystems[kind].beside {
		if !slices.ContainsFunc(registries, func(r Registry) bool { return slices.Contains(r.Replaces, address) }) {
			registries = append(registries, Registry{Kind: kind, URL: address, Source: "default", Role: Secondary})
		}
	}
	return registries, nil
}

// mirrorIn returns the mirror that the image names, or "".
func mirrorIn(image settings, kind string) string {
	addresses, _ := ecosystems[kind].find(image) // if they cannot be read, the package manager will say so
	if len(addresses) == 0 || addresses[0].role != Primary {
		return ""
	}
	mirror, _ := addresses[0].registry(kind, image)
	return mirror.URL
}

// found is a setting's value, and the name of the variable or file that held it.
type found struct {
	value, source string
	role          Role
	replaces      []string
}

// firstReplaces makes the addresses secondary. If the public registry is replaced, the first answers for its folders.
func firstReplaces(all []found, replaced bool, folders ...string) []found {
	for i := range all {
		all[i].role = Secondary
	}
	if replaced && len(all) > 0 {
		all[0].role = Primary
		all[0].replaces = folders
	}
	return all
}

var (
	// Greedy, because a password may hold an unescaped slash or @.
	password   = regexp.MustCompile(`^(https?://)[^/@]*:.*@([^@/]+(/|$))`)
	userName   = regexp.MustCompile(`^(https?://)[^/]*@`)
	portedHost = regexp.MustCompile(`^https?://(\[[^/@]*\](:\d+)?|[^/@:]*:\d+)/`)
)

func (f found) registry(kind string, s settings) (Registry, error) {
	address := f.value
	if !portedHost.MatchString(address) { // after host:port/, an @ is part of the path
		address = password.ReplaceAllString(address, "$1$2")
	}
	address = userName.ReplaceAllString(address, "$1")
	at, err := webaddr.ParsePlace(address)
	if strings.Contains(address, "${") {
		err = errors.New("built from a variable, which may hold a credential")
	}
	if err != nil {
		return Registry{}, hint.Errorf("write it there as a plain http or https URL",
			"the address in %s is %w", s.label+f.source, err)
	}
	return Registry{
		Kind: kind, URL: at.String(), Source: s.label + f.source, OnHost: s.onHost, Role: f.role, Replaces: f.replaces,
	}, nil
}
