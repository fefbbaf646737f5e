package stack

import (
	"fmt"
	"slices"
	"strings"
)

// A part is one stack in one folder, with the parts below it that its commands take in.
type part struct {
	folder
	row      *row
	manifest string
	members  []*part
	sources  []string // from the repository's root
	tests    []string

	// What its row's plan works out. Commands start in the part's folder.
	setup, check  []string
	builds        []string // stands in for the check of a part with no tests
	asMain        func()   // gives a main part that has no check a lesser one; it may be nil
	needs         []need
	packages      []string
	results       []string // globs of JUnit XML
	playwright    bool
	servesAnother bool // another part in its folder builds and tests it
	notes         []string
}

// A need is a toolchain, with what the part's plan learnt of its version. The tool's row finds the rest.
type need struct {
	tool   string
	claims []claim
}

func (p *part) need(tool string, claims ...claim) {
	p.needs = append(p.needs, need{tool, slices.DeleteFunc(claims, func(c claim) bool { return c.text == "" })})
}

func (p *part) note(format string, args ...any) {
	p.notes = append(p.notes, fmt.Sprintf(format, args...))
}

// bestCheck is the part's tests or, failing those, its build.
func (p *part) bestCheck() []string {
	if len(p.check) > 0 {
		return p.check
	}
	return p.builds
}

// lacksTests reports whether the part has code, and none of it is a test. A new, empty project does not.
func (p *part) lacksTests() bool { return len(p.sources) > 0 && len(p.tests) == 0 }

func (p *part) noteNoTests() {
	p.note("No tests were found for %s, so the check runs none of them.", p.path(p.manifest))
}

// from returns the part's folder as seen from one above it.
func (p *part) from(above *part) string { return strings.TrimPrefix(p.dir, above.dir+"/") }

// withMembers lists the part, then those that it takes in.
func (p *part) withMembers() []*part { return append([]*part{p}, p.members...) }

// A dependency on GitHub, as Bundler, npm, pip, Poetry, uv and Cargo write it.
var fromGitHub = pattern(`^[^#\n]*(\bgithub: ?["']|": "github:|git\+https://github\.com/[^"]*#|@ git\+https://github|` +
	`\bgit(: | = )["']https://github)`)

var ownAddress = pattern(`"(repository|url|funding)": *"[^"]*"`)

func (p *part) noteGitDependency() {
	if fromGitHub.MatchString(ownAddress.ReplaceAllString(p.read(p.manifest), "")) {
		p.note("%s has a dependency on GitHub, and only you can let setup go there: "+
			"run with --setup-host github.com --setup-host codeload.github.com.", p.path(p.manifest))
	}
}

// A library is a dependency that compiles against system packages.
type library struct {
	named    func(manifests string) bool
	packages []string
}

func libraryNamed(expression string, packages ...string) library {
	return library{pattern(expression).MatchString, packages}
}

func (p *part) addLibraries(libraries []library, manifests string) {
	for _, l := range libraries {
		if l.named(manifests) {
			p.packages = appendNew(p.packages, l.packages...)
		}
	}
}

// What headless Chromium links against, in Debian 12.
var chromiumPackages = []string{
	"fonts-liberation", "libasound2", "libatk-bridge2.0-0", "libatk1.0-0", "libatspi2.0-0", "libcairo2", "libcups2",
	"libdbus-1-3", "libdrm2", "libgbm1", "libglib2.0-0", "libnspr4", "libnss3", "libpango-1.0-0", "libx11-6", "libxcb1",
	"libxcomposite1", "libxdamage1", "libxext6", "libxfixes3", "libxkbcommon0", "libxrandr2",
}

// installPlaywright has setup fetch a browser. runner is how the part starts a dependency's program.
func (p *part) installPlaywright(runner string) {
	p.playwright = true
	p.setup = append(p.setup, runner+" playwright install chromium")
	p.packages = appendNew(p.packages, chromiumPackages...)
	p.note("Playwright downloads its browser during setup, and only you can allow that: run with " +
		"--setup-host cdn.playwright.dev --setup-host playwright.download.prss.microsoft.com. " +
		"The packages listed are Chromium's.")
}
