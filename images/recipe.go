package images

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/internal/hint"
)

// Recipe says what goes into the default image. The zero value is Debian with bash, git, ripgrep,
// curl, make and pdftoppm.
type Recipe struct {
	Base       string // a Debian-like image to start from, instead of the default
	Bootstrap  bool   // make the base from Debian's packages on this host, and use no registry
	Toolchains []Toolchain
	Packages   []string // system packages
	// Tokens gives the user's registry tokens by origin, of which a build gets its npm registry's. It may be nil.
	Tokens func(context.Context) (map[string]string, error)
}

// Toolchain is one of [ToolchainNames], at a release or a series. With no version, it is a current one.
type Toolchain struct{ Name, Version string }

// nodeLTS is the long-term release of Node that a project gets when it names none.
const nodeLTS = "24"

var toolchains = []toolchain{
	{name: "go", latest: "latest"},
	{name: "rust", latest: "latest"},
	{name: "uv", latest: "latest"},
	{name: "python", latest: "3.13"}, // for the newest, many packages have no wheel yet
	{name: "poetry", latest: "latest", needs: "python"},
	{name: "java", latest: "21"}, // many builds' plugins cannot read the classes of a newer one
	{name: "maven", latest: "3", needs: "java"},
	{name: "gradle", latest: "latest", needs: "java"},
	{name: "ruby", latest: "3.4"},
	{name: "dotnet", latest: "10"},
	{name: "node", latest: nodeLTS},
	{name: "pnpm", latest: "latest", needs: "node"},
	{name: "yarn", latest: "1", needs: "node"},
	{name: "bun", latest: "latest", needs: "node"},
}

type toolchain struct {
	name, latest string
	needs        string // the toolchain that installs or runs it
}

// ToolchainNames lists what the default image can install.
func ToolchainNames() (names []string) {
	for _, t := range toolchains {
		names = append(names, t.name)
	}
	return names
}

// argument names the build argument of Dockerfile.agent that holds the toolchain's version.
func (t toolchain) argument() string { return "BOX_" + strings.ToUpper(t.name) }

const maxPackages = 200

var (
	// A trailing "-" would tell apt-get to remove the package.
	packagePattern = regexp.MustCompile(`^[a-z0-9][a-z0-9+._-]{0,98}[a-z0-9+]$`)
	exactVersion   = regexp.MustCompile(`^(latest|\d{1,4}(\.\d{1,4}){0,2})$`)
	npmPrerelease  = regexp.MustCompile(`^\d+\.\d+\.\d+-[a-z0-9.]{1,20}$`)
	unreleased     = regexp.MustCompile(`^(nightly|beta)|^[\d.]+-?(rc|beta|alpha)`)
	versionAffix   = regexp.MustCompile(`^v|\.x$`)
)

// arguments checks the recipe, and returns it as the build arguments of Dockerfile.agent. Each
// word in them has matched a pattern that leaves nothing for a shell or a package manager to act on.
func (r Recipe) arguments() (map[string]string, error) {
	if r.Bootstrap && r.Base != "" {
		return nil, hint.Errorf("Ask for one of them.",
			"a bootstrap makes its own base, so it cannot start from %q", r.Base)
	}
	if len(r.Packages) > maxPackages {
		return nil, hint.Errorf("Put them in an image of your own, and name it with --image.",
			"%d packages are listed, and the limit is %d", len(r.Packages), maxPackages)
	}
	for _, name := range r.Packages {
		if !packagePattern.MatchString(name) {
			return nil, hint.Errorf(`List plain names, one to an entry: packages = ["libpq-dev", "jq"].`,
				"%q is not a package name", name)
		}
	}
	versions, err := r.versions()
	if err != nil {
		return nil, err
	}
	packages := slices.Compact(slices.Sorted(slices.Values(r.Packages)))
	args := map[string]string{"BOX_PACKAGES": strings.Join(packages, " ")}
	for _, t := range toolchains {
		if version, ok := versions[t.name]; ok {
			args[t.argument()] = version
		}
	}
	return args, nil
}

// versions returns the version to install of each toolchain, and of those that install them.
func (r Recipe) versions() (map[string]string, error) {
	versions := map[string]string{}
	for _, wanted := range r.Toolchains {
		t, ok := toolchainNamed(wanted.Name)
		if !ok {
			return nil, hint.Errorf(
				"Use one of "+strings.Join(ToolchainNames(), ", ")+"; or list a Debian package under packages.",
				"ralph-box cannot install the toolchain %q", wanted.Name)
		}
		version := t.version(wanted.Version)
		switch {
		case exactVersion.MatchString(version), t.needs == "node" && npmPrerelease.MatchString(version):
		case unreleased.MatchString(version):
			return nil, hint.Errorf("Name an image that has it with --image, such as the language's official one.",
				"the default image has only stable releases of %s, and the project names %q", t.name, wanted.Version)
		default:
			return nil, hint.Errorf("Write it as a number, such as 1.2 or 1.2.3.",
				"%q is not a version of %s", wanted.Version, t.name)
		}
		versions[t.name] = version
		if installer, ok := toolchainNamed(t.needs); ok && versions[t.needs] == "" {
			versions[t.needs] = installer.latest
		}
	}
	return versions, nil
}

func (r Recipe) usesNPM() bool {
	return slices.ContainsFunc(r.Toolchains, func(wanted Toolchain) bool {
		t, _ := toolchainNamed(wanted.Name)
		return t.needs == "node"
	})
}

func toolchainNamed(name string) (toolchain, bool) {
	i := slices.IndexFunc(toolchains, func(t toolchain) bool { return t.name == name })
	if i < 0 {
		return toolchain{}, false
	}
	return toolchains[i], true
}

// version turns what was detected or configured into what install/toolchain.sh takes.
func (t toolchain) version(named string) string {
	version := strings.ToLower(strings.TrimSpace(named))
	if slices.Contains([]string{"", "latest", "stable", "lts"}, version) {
		return t.latest
	}
	version = versionAffix.ReplaceAllString(version, "")
	switch {
	case t.name == "go" && unreleased.MatchString(version):
		return t.latest // which fetches the release that go.mod names
	case t.name == "java" && strings.HasPrefix(version, "1."):
		return strings.TrimSuffix(version[2:], ".0") // 1.8 is Java 8
	case t.name == "yarn" && strings.HasPrefix(version, "2."):
		return "2" // npm has only the last releases of Yarn 2
	}
	return version
}
