package images

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/internal/hint"
)

// Recipe says what goes into the default image. The zero value is Debian with bash, git, ripgrep,
// curl and make.
type Recipe struct {
	Base       string // a Debian-like image to start from, instead of the default
	Bootstrap  bool   // make the base from Debian's packages on this host, and use no registry
	Toolchains []Toolchain
	Packages   []string // system packages
}

// Toolchain is go, node, pnpm, yarn, python, uv or rust, at the version that the project names.
// Of a range, the series that it starts at is taken; with no version, the current stable release.
type Toolchain struct{ Name, Version string }

// toolchains is in the order of installation.
var toolchains = []toolchain{
	{name: "go", latest: "latest", series: 2, packages: []string{"gcc", "libc6-dev"}},
	{name: "node", latest: "lts", series: 1, packages: []string{"libatomic1"}}, // without it, 25 and later do not start
	{name: "pnpm", latest: "latest", series: 1, needs: "node"},
	{name: "yarn", latest: "1", series: 1, needs: "node"},
	{name: "uv", latest: "latest"},
	{name: "python", latest: "3", series: 2, needs: "uv", packages: []string{"build-essential"}},
	{name: "rust", latest: "stable", series: 2, packages: []string{"build-essential", "pkg-config"}},
}

type toolchain struct {
	name, latest string
	series       int    // how many numbers of a version name a release series
	needs        string // the toolchain that installs it
	packages     []string
}

const maxPackages = 200

var (
	// A trailing "-" would tell apt-get to remove the package.
	packagePattern = regexp.MustCompile(`^[a-z0-9][a-z0-9+._-]{0,98}[a-z0-9+]$`)
	exactVersion   = regexp.MustCompile(`^[a-z0-9][a-z0-9.-]{0,39}$`)
	versionRange   = regexp.MustCompile(`^(?:\^|~=?|>=?) ?v?(\d+(?:\.\d+)*)[\w .,<>=!|^~*-]*$`)
	versionDress   = regexp.MustCompile(`^(?:==?|v|go)(\d)|^lts/([a-z])|(?:\.[x*])+$|\+sha\d+\.[0-9a-f]+$`)
	goSeries       = regexp.MustCompile(`^1\.(2[1-9]|[3-9]\d)$`)
)

// arguments checks the recipe, and returns it as the build arguments of Dockerfile.agent. Each
// word in them has matched a pattern that leaves nothing for a shell or a package manager to act on.
func (r Recipe) arguments() (map[string]string, error) {
	if r.Bootstrap && r.Base != "" {
		return nil, hint.Errorf("Ask for one of them.", "a bootstrap makes its own base, so it cannot start from %q", r.Base)
	}
	if len(r.Packages) > maxPackages {
		return nil, hint.Errorf("Put them in an image of your own, and name it with --image.",
			"%d packages are listed, and the limit is %d", len(r.Packages), maxPackages)
	}
	for _, name := range r.Packages {
		if !packagePattern.MatchString(name) {
			return nil, hint.Errorf(`List plain names, one to an entry: packages = ["libpq-dev", "jq"].`, "%q is not a package name", name)
		}
	}
	versions, err := r.versions()
	if err != nil {
		return nil, err
	}
	packages, words := slices.Clone(r.Packages), []string{}
	for _, t := range toolchains {
		if version, ok := versions[t.name]; ok {
			packages, words = append(packages, t.packages...), append(words, t.name+"="+version)
		}
	}
	slices.Sort(packages)
	return map[string]string{
		"BOX_PACKAGES":   strings.Join(slices.Compact(packages), " "),
		"BOX_TOOLCHAINS": strings.Join(words, " "),
	}, nil
}

// versions returns the version to install of each toolchain, and of those that install them.
func (r Recipe) versions() (map[string]string, error) {
	versions := map[string]string{}
	for _, wanted := range r.Toolchains {
		t, ok := toolchainNamed(wanted.Name)
		if !ok {
			return nil, hint.Errorf("Use go, node, pnpm, yarn, python, uv or rust, or list a Debian package under packages.",
				"ralph-box cannot install the toolchain %q", wanted.Name)
		}
		if versions[t.name] = t.version(wanted.Version); !exactVersion.MatchString(versions[t.name]) {
			return nil, hint.Errorf("Write it as a number, such as 1.2 or 1.2.3.", "%q is not a version of %s", wanted.Version, t.name)
		}
		if installer, ok := toolchainNamed(t.needs); ok && versions[t.needs] == "" {
			versions[t.needs] = installer.latest
		}
	}
	return versions, nil
}

func toolchainNamed(name string) (toolchain, bool) {
	i := slices.IndexFunc(toolchains, func(t toolchain) bool { return t.name == name })
	if i < 0 {
		return toolchain{}, false
	}
	return toolchains[i], true
}

// version turns what a project's files say into what the toolchain's downloads are named by.
func (t toolchain) version(named string) string {
	version := strings.ToLower(strings.TrimSpace(named))
	if slices.Contains([]string{"", "*", "latest", "stable", "lts/*", "node"}, version) {
		return t.latest
	}
	if m := versionRange.FindStringSubmatch(version); m != nil {
		numbers := strings.Split(m[1], ".")
		version = cmp.Or(strings.Join(numbers[:min(len(numbers), t.series)], "."), t.latest)
	}
	version = versionDress.ReplaceAllString(version, "$1$2")
	if t.name == "go" && goSeries.MatchString(version) {
		version += ".0" // from Go 1.21, a series' first release has three numbers
	}
	return version
}
