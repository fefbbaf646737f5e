package proxy

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/ralph-box/ralph-box/internal/hint"
)

// Registry is one address that a package manager reads from.
type Registry struct {
	Kind string // go, npm, pypi or cargo
	// URL holds no user name, password or query.
	URL string
	// Source names the variable or file that gave URL, or is "default".
	Source string
	// OnHost is true if the operator's own settings gave URL, and not the image or a default.
	OnHost bool

	role     role
	env      []string // Go's privacy and checksum settings, as NAME=value
	sumKey   string   // the name and key of a checksum database that has an address of its own
	imageURL string   // the cargo mirror that the image names
}

type role int

const (
	primary   role = iota // the package manager is pointed at it
	secondary             // an npm scope's registry, or an extra Python index
	checksums             // Go's checksum database
)

// Image is what was read from the clean image, before the repository was put in it.
type Image struct {
	Env []string // NAME=value
	// Files holds those of ImageFiles that exist, under the same names.
	Files map[string][]byte
}

// ImageFiles lists the files to read from the image. "~/" is its user's home.
func ImageFiles() []string {
	return slices.Concat(goFiles, npmFiles, yarnFiles, pipFiles, uvFiles, cargoFiles, rootFiles)
}

// Discover finds the addresses for each of kinds: from the host's variables and
// the files under home, else from the image, else the public registry. It runs no
// tool, and reads no file by a relative path, so none of the repository's.
func Discover(kinds []string, getenv func(string) string, home string, image Image) ([]Registry, error) {
	places := []settings{hostSettings(getenv, home), imageSettings(image)}
	var all []Registry
	for i, kind := range kinds {
		if _, ok := ecosystems[kind]; !ok {
			return nil, unknownKind(kind)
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

func unknownKind(kind string) error {
	return hint.Errorf("use go, npm, pypi or cargo", "%q is not a kind of registry", kind)
}

func discover(kind string, places []settings) ([]Registry, error) {
	var registries []Registry
	hasPrimary := func() bool {
		return slices.ContainsFunc(registries, func(r Registry) bool { return r.role == primary })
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
	switch kind {
	case "go":
		return withChecksums(registries, places)
	case "cargo":
		// Cargo in the box obeys the image's files, whatever the host's say.
		if inImage, err := discoverImageCargo(places[1]); err == nil {
			registries[0].imageURL = inImage
		}
	}
	return registries, nil
}

// found is a setting's value, and the name of the variable or file that held it.
type found struct {
	value, source string
	role          role
}

var (
	// Greedy, because a password may hold an unescaped slash or @.
	password   = regexp.MustCompile(`^(https?://)[^/@]*:.*@([^@/]+(/|$))`)
	userName   = regexp.MustCompile(`^(https?://)[^/]*@`)
	portedHost = regexp.MustCompile(`^https?://(\[[^/@]*\](:\d+)?|[^/@:]*:\d+)/`)
)

func (f found) registry(kind string, s settings) (Registry, error) {
	address := f.value
	if !portedHost.MatchString(address) { // there, an @ is part of the path
		address = password.ReplaceAllString(address, "$1$2")
	}
	address = userName.ReplaceAllString(address, "$1")
	at, err := parsePlace(address)
	if strings.Contains(address, "${") {
		err = errors.New("built from a variable, which may hold a credential")
	}
	if err != nil {
		return Registry{}, hint.Errorf("write it there as a plain http or https URL", "the address in %s is %w", s.label+f.source, err)
	}
	return Registry{Kind: kind, URL: at.String(), Source: s.label + f.source, OnHost: s.onHost, role: f.role}, nil
}

// settings are the variables and files of the host, or of the image.
type settings struct {
	label  string
	onHost bool
	getenv func(string) string
	// read returns nothing, and no error, for a file that is absent.
	read func(name string) ([]byte, error)
}

func hostSettings(getenv func(string) string, home string) settings {
	moved := func(name, fallback string) string { return cmp.Or(getenv(name), filepath.Join(home, fallback)) }
	config := moved("XDG_CONFIG_HOME", ".config")
	read := func(name string) ([]byte, error) {
		var path string
		switch {
		case name == "$PIP_CONFIG_FILE":
			path = getenv("PIP_CONFIG_FILE")
		case name == "~/.npmrc":
			path = cmp.Or(getenv("npm_config_userconfig"), moved("NPM_CONFIG_USERCONFIG", ".npmrc"))
		case strings.HasSuffix(name, "/go/env") && getenv("GOENV") != "":
			path = getenv("GOENV")
		case strings.HasPrefix(name, "~/.cargo/"):
			path = filepath.Join(moved("CARGO_HOME", ".cargo"), filepath.Base(name))
		case strings.HasPrefix(name, "~/.config/"):
			path = filepath.Join(config, strings.TrimPrefix(name, "~/.config/"))
		case strings.HasPrefix(name, "~/"):
			path = filepath.Join(home, name[2:])
		}
		return readHostFile(path)
	}
	return settings{onHost: true, getenv: getenv, read: read}
}

const maxSettingsFile = 4 << 20

// readHostFile takes a relative path, or one that is not a regular file, as absent.
func readHostFile(path string) ([]byte, error) {
	if !filepath.IsAbs(path) {
		return nil, nil
	}
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR), err == nil && !info.Mode().IsRegular():
		return nil, nil
	case err != nil:
		return nil, err
	case info.Size() > maxSettingsFile:
		return nil, fmt.Errorf("%s is larger than %d MB", path, maxSettingsFile>>20)
	}
	return os.ReadFile(path)
}

func imageSettings(image Image) settings {
	env := map[string]string{}
	for _, pair := range image.Env {
		name, value, _ := strings.Cut(pair, "=")
		env[name] = value
	}
	return settings{
		label:  "the image's ",
		getenv: func(name string) string { return env[name] },
		read:   func(name string) ([]byte, error) { return image.Files[name], nil },
	}
}
