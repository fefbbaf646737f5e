// Package scaffold is the logic of ralph-box init: it reads how a project is
// built and tested, and writes a .ralph folder to match.
//
// The project may be a stranger's. Nothing of it is run, and none of its text
// goes into a command. Init never overwrites a file, and never follows a
// symbolic link out of the project.
package scaffold

import (
	"cmp"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/ralph-box/ralph-box/internal/text/textfile"
)

// A Toolchain is a language or package manager that the image needs.
type Toolchain struct {
	Name    string `json:"name"`    // go, node, pnpm, yarn, bun, python, uv or rust
	Version string `json:"version"` // "1.26.0", "20", "stable"; "" when the project names none
}

// A Project is what Detect could tell. Setup needs no root, and no network but
// the registries; Check needs no network.
type Project struct {
	Stacks     []string    `json:"stacks"` // go, node, python, rust or make
	Check      string      `json:"check"`  // "" when none was found
	Setup      string      `json:"setup"`
	Registries []string    `json:"registries"`
	Toolchains []Toolchain `json:"toolchains"`
	Packages   []string    `json:"packages"` // Debian's names
	Playwright bool        `json:"playwright"`
	Notes      []string    `json:"notes"` // what the operator should know or do
}

// Detect reads the manifests in a project's root. With several languages, the
// commands of each are joined. A Makefile gives the check only when no language
// does, since its targets often call tools that the image lacks.
func Detect(fsys fs.FS) Project {
	d := &detector{fsys: fsys}
	d.golang()
	d.node()
	d.python()
	d.rust()
	d.makefile()
	if d.Playwright {
		d.Packages = append(d.Packages, chromiumPackages...)
		d.note("Playwright downloads its browser during setup, and only you can allow that: run with " +
			"--setup-host cdn.playwright.dev --setup-host playwright.download.prss.microsoft.com. " +
			"The packages listed are Chromium's.")
	}
	return d.Project
}

// What headless Chromium links against, in Debian 12.
var chromiumPackages = []string{
	"fonts-liberation", "libasound2", "libatk-bridge2.0-0", "libatk1.0-0", "libatspi2.0-0", "libcairo2", "libcups2",
	"libdbus-1-3", "libdrm2", "libgbm1", "libglib2.0-0", "libnspr4", "libnss3", "libpango-1.0-0", "libx11-6", "libxcb1",
	"libxcomposite1", "libxdamage1", "libxext6", "libxfixes3", "libxkbcommon0", "libxrandr2",
}

type detector struct {
	Project
	fsys fs.FS
}

func (d *detector) check(command string) { d.Check = and(d.Check, command) }
func (d *detector) setup(command string) { d.Setup = and(d.Setup, command) }
func (d *detector) note(text string)     { d.Notes = append(d.Notes, text) }

func and(first, second string) string {
	if first == "" {
		return second
	}
	return first + " && " + second
}

func (d *detector) has(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		_, err := fs.Stat(d.fsys, name)
		return err == nil
	})
}

const maxFile = 1 << 20

// readText returns a file's text, or "" for anything but a small, regular file.
func readText(fsys fs.FS, name string) string {
	if info, err := fs.Stat(fsys, name); err != nil || !info.Mode().IsRegular() || info.Size() > maxFile {
		return ""
	}
	data, _ := fs.ReadFile(fsys, name) // unreadable is as good as absent
	return strings.ReplaceAll(string(textfile.ByMark(data)), "\r\n", "\n")
}

func (d *detector) read(name string) string { return readText(d.fsys, name) }

func (d *detector) readTOML(name string, v any) {
	if toml.Unmarshal([]byte(d.read(name)), v) != nil {
		d.noteUnreadable(name)
	}
}

func (d *detector) noteUnreadable(name string) {
	text := name + " could not be read in full, so look over the check and the setup."
	if !slices.Contains(d.Notes, text) {
		d.note(text)
	}
}

// find returns the first group of a pattern whose ^ and $ match at lines.
func find(pattern, text string) string {
	if m := regexp.MustCompile("(?m)" + pattern).FindStringSubmatch(text); m != nil {
		return m[1]
	}
	return ""
}

// A version becomes a build argument, so only these shapes are passed on.
var versionShape = regexp.MustCompile(
	`^(\d+(\.\d+){0,2}(-?(rc|beta|alpha)\.?\d+)?|stable|lts|(beta|nightly)(-\d{4}-\d\d-\d\d)?)$`)

// otherNames are what version managers also call a toolchain.
var otherNames = map[string][]string{"go": {"golang"}, "node": {"nodejs"}}

// toolchain adds a toolchain at the first usable version: those pinned by the
// tool's own files, then by a version manager's, then the fallback.
func (d *detector) toolchain(name, pinned, fallback string) {
	names := append([]string{name}, otherNames[name]...)
	asdf := find(`^(?:`+strings.Join(names, "|")+`)[ \t]+(\S+)`, d.read(".tool-versions"))
	t := Toolchain{Name: name}
	for _, version := range []string{pinned, asdf, d.miseVersion(names), fallback} {
		version = strings.TrimPrefix(version, "v")
		if versionShape.MatchString(version) {
			t.Version = version
			break
		}
	}
	d.Toolchains = append(d.Toolchains, t)
}

// miseVersion returns the version that mise pins for a tool of one of these names.
func (d *detector) miseVersion(names []string) string {
	for _, file := range []string{"mise.toml", ".mise.toml"} {
		var mise struct{ Tools map[string]any } // a tool may also have a list or a table
		d.readTOML(file, &mise)
		for _, name := range names {
			if version, ok := mise.Tools[name].(string); ok {
				return version
			}
		}
	}
	return ""
}

// firstWord returns the version in a file such as .nvmrc.
func (d *detector) firstWord(name string) string { return find(`^[ \t]*([^#\s]+)`, d.read(name)) }

func (d *detector) makefile() {
	if d.Check != "" {
		return
	}
	text := cmp.Or(d.read("GNUmakefile"), d.read("makefile"), d.read("Makefile"))
	for _, target := range []string{"check", "test"} {
		if find(`^(?:[\w./-]+[ \t]+)*(`+target+`)(?:[ \t]+[\w./-]+)*[ \t]*::?(?:[^:=]|$)`, text) == "" {
			continue
		}
		d.Stacks = append(d.Stacks, "make")
		d.check("make " + target)
		if find(`(\$[({](?:CC|CXX)[)}]|\.(?:c|cc|cpp|o)\b)`, text) != "" {
			d.Packages = append(d.Packages, "build-essential")
		}
		return
	}
}
