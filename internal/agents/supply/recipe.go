package supply

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"go/version"
	"path"
	"regexp"
	"slices"

	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/sandbox"
)

// layout is part of every kit's id. Raise it when the same archives would make another volume.
const layout = 1

type format int

const (
	npmFormat   format = iota // unpacked whole, under package/
	condaFormat               // the program and the shared libraries are unpacked under conda/
)

// archive is one file to download.
type archive struct {
	format  format
	name    string
	version string // of an npm package
	digest  digest // "" is to be asked of the registry
}

func npm(name, version string) archive {
	return archive{format: npmFormat, name: name, version: version, digest: npmPins[name+"@"+version]}
}

func (a archive) String() string {
	if a.format == condaFormat {
		return path.Base(a.name)
	}
	return a.name + "@" + a.version
}

func (a archive) file() string {
	if a.format == condaFormat {
		return path.Base(a.name) + ".conda"
	}
	return path.Base(a.name) + "-" + a.version + ".tgz"
}

// recipe says how a kit is made.
type recipe struct {
	name, version string
	archives      []archive
	program       string // its path in the kit
	node          string // what runs program, if that is a script
	registry      string // the registry that gives the digest, if it is not pinned
}

func (r recipe) String() string {
	if r.version == "" {
		return r.name
	}
	return r.name + " " + r.version
}

func (r recipe) pinned() bool {
	return !slices.ContainsFunc(r.archives, func(a archive) bool { return a.digest == "" })
}

// id is the same only for recipes that make the same volume.
func (r recipe) id() string {
	sum := sha256.New()
	fmt.Fprintf(sum, "%d %q %q %q", layout, r.program, r.node, r.registry)
	for _, a := range r.archives {
		fmt.Fprintf(sum, " %q %q", a, a.digest)
	}
	kind := pinnedKind
	if !r.pinned() {
		kind = namedKind
	}
	return fmt.Sprintf("%s-%s-%s-%x", r.name, cmp.Or(r.version, "tool"), kind, sum.Sum(nil)[:8])
}

const (
	pinnedKind = "pinned"
	namedKind  = "named"
)

// platform is what decides which build of a program runs in an image.
type platform struct {
	arch string // the engine's
	libc sandbox.Libc
}

// hasGlibc borrows Go's order of versions, which is also glibc's.
func (p platform) hasGlibc(oldest string) bool {
	return p.libc.Glibc != "" && version.Compare("go"+p.libc.Glibc, "go"+oldest) >= 0
}

func (p platform) String() string {
	switch {
	case p.libc.Glibc != "":
		return "glibc " + p.libc.Glibc + " on " + p.arch
	case p.libc.Musl:
		return "musl on " + p.arch
	}
	return "neither glibc nor musl"
}

// needLibc refuses a platform that has neither musl nor a recent glibc.
func (p platform) needLibc(program, oldest string) error {
	if p.libc.Musl || p.hasGlibc(oldest) {
		return nil
	}
	return hint.Errorf("use a newer image, such as one of Debian 12, or the agent codex, which needs no C library",
		"%s needs glibc %s or later, or musl, and the image has %s", program, oldest, p)
}

// exactVersion also keeps a version harmless in a URL and a file's name.
var exactVersion = regexp.MustCompile(`^\d{1,9}\.\d{1,9}\.\d{1,9}(-[0-9A-Za-z][0-9A-Za-z.-]{0,60})?$`)

func checkVersion(w Want) error {
	if w.Version != "" && !exactVersion.MatchString(w.Version) {
		fix := fmt.Sprintf("under [agents.%s], write one such as version = %q", w.Program, releases[w.Program])
		return hint.Errorf(fix, "%q is not an exact version of %s", w.Version, w.Program)
	}
	return nil
}

// recipeFor picks the build of an agent for a platform.
func recipeFor(w Want, p platform) (recipe, error) {
	r := recipe{name: w.Program, version: cmp.Or(w.Version, releases[w.Program])}
	cpu, known := map[string]string{"amd64": "x64", "arm64": "arm64"}[p.arch]
	if !known {
		return r, hint.Errorf("use an image that has it",
			"%s can be supplied on amd64 and arm64, and the engine is %s", r.name, p.arch)
	}
	build := "linux-" + cpu
	if p.libc.Musl {
		build += "-musl"
	}
	switch r.name {
	case "claude":
		r.archives = []archive{npm("@anthropic-ai/claude-code-"+build, r.version)}
		r.program = "package/claude"
		return r, p.needLibc(r.name, "2.26")
	case "codex":
		machine := map[string]string{"amd64": "x86_64", "arm64": "aarch64"}[p.arch]
		r.archives = []archive{npm("@openai/codex", r.version+"-linux-"+cpu)}
		r.program = "package/vendor/" + machine + "-unknown-linux-musl/bin/codex"
		return r, nil
	case "gemini":
		r.archives = []archive{npm("@google/gemini-cli", r.version)}
		r.program = "package/bundle/gemini.js"
		r.node = imageNode
		if node, ok := nodes[p.arch]; ok && p.hasGlibc(node.glibc) {
			r.archives = append(r.archives, node.packages...)
			r.node = path.Join(sandbox.KitsDir, r.name, "conda/bin/node")
		}
		return r, nil
	case "opencode":
		if build == "linux-x64" {
			build += "-baseline" // it needs no AVX2
		}
		r.archives = []archive{npm("opencode-"+build, r.version)}
		r.program = "package/bin/opencode"
		return r, p.needLibc(r.name, "2.17")
	}
	return r, fmt.Errorf("%s is not an agent that can be supplied", r.name)
}

const imageNode = "node"

func ripgrepFor(p platform) (recipe, bool) {
	tool, ok := ripgreps[p.arch]
	return recipe{name: "rg", archives: tool.packages, program: "conda/bin/rg"}, ok && p.hasGlibc(tool.glibc)
}

// pinnedIDs are the kits that this ralph-box supplies, on any platform, when no version is named.
func pinnedIDs() map[string]bool {
	ids := map[string]bool{}
	for _, arch := range []string{"amd64", "arm64"} {
		for _, libc := range []sandbox.Libc{{Glibc: "2.999"}, {Musl: true}} {
			p := platform{arch, libc}
			for program := range releases {
				r, _ := recipeFor(Want{Program: program}, p) // every agent has a build for these platforms
				ids[r.id()] = true
			}
			if r, ok := ripgrepFor(p); ok {
				ids[r.id()] = true
			}
		}
	}
	return ids
}
