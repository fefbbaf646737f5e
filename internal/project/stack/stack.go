// Package stack reads how a project is built and tested. Start with Detect.
//
// A stack is a row of rows.go, and a toolchain a row of tools.go. A part is a folder that holds one stack's manifest.
//
// The project may be a stranger's. Nothing of it is run. All that passes from it into a command or a version is the
// name of a folder, a solution or a package, or a number, each held to a strict shape. Notes may quote it.
package stack

import (
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/internal/text/shellword"
)

// A Project is what Detect could tell. Setup needs no root, and no network but the registries; Check needs no network.
type Project struct {
	Stacks      []string    `json:"stacks"`
	Parts       []Part      `json:"parts"`
	Check       string      `json:"check"` // "" unless it covers the main language
	Setup       string      `json:"setup"`
	Registries  []string    `json:"registries"`
	Toolchains  []Toolchain `json:"toolchains"`
	Image       string      `json:"image,omitempty"` // where the default image has no toolchain for the project
	Packages    []string    `json:"packages"`        // Debian's names
	TestResults []string    `json:"test_results,omitempty"`
	Playwright  bool        `json:"playwright"`
	Notes       []string    `json:"notes"` // what the operator should know or do
}

// A Part is one stack in one folder.
type Part struct {
	Stack    string `json:"stack"`
	Manifest string `json:"manifest"` // the file that showed it, from the project's root
}

// A Toolchain is a language or package manager that the image needs.
type Toolchain struct {
	Name    string `json:"name"`
	Version string `json:"version"` // such as "1.26.0", "20" or "stable"
	Why     string `json:"why"`
	Pinned  bool   `json:"-"` // a file of the project names this version
}

// Detect looks for manifests at the root and below it, and joins the commands of the parts that matter.
func Detect(fsys fs.FS) Project {
	repo := newRepository(fsys)
	found := takeSurvey(repo)
	chosen := choose(found)

	var p Project
	for _, part := range chosen.parts {
		p.add(part)
	}
	if chosen.main != nil && chosen.main.row.image != "" {
		p.Image = chosen.main.row.image
		p.note("The default image has no toolchain for %s, so the image to name is %s, "+
			"unless the project needs another release, or more than that holds.",
			chosen.main.row.title, p.Image)
	}
	p.addToolchains(slices.Concat(chosen.parts, chosen.helpers))
	p.Notes = append(p.Notes, chosen.notes...)
	if !slices.Contains(chosen.parts, chosen.main) || len(chosen.main.bestCheck()) == 0 {
		p.withoutMainCheck(repo.root(), chosen.main)
	}
	for _, name := range repo.unreadable {
		p.note("%s could not be read in full, so look over the check and the setup.", name)
	}
	return p
}

func (p *Project) note(format string, args ...any) {
	p.Notes = appendNew(p.Notes, fmt.Sprintf(format, args...))
}

func (p *Project) add(part *part) {
	p.Stacks = appendNew(p.Stacks, part.row.name)
	p.Parts = append(p.Parts, Part{part.row.name, part.path(part.manifest)})
	p.Setup = and(p.Setup, inFolder(part.dir, part.setup))
	p.Check = and(p.Check, inFolder(part.dir, part.bestCheck()))
	if part.row.registry != "" && (len(part.setup) > 0 || part.servesAnother) {
		p.Registries = appendNew(p.Registries, part.row.registry)
	}
	p.Packages = appendNew(p.Packages, part.packages...)
	for _, glob := range part.results {
		p.TestResults = appendNew(p.TestResults, path.Join(part.dir, glob))
	}
	p.Playwright = p.Playwright || part.playwright
	p.Notes = appendNew(p.Notes, part.notes...)
}

const nameYourOwn = "Name an image in box.toml, or list toolchains and packages."

// withoutMainCheck drops a check that would pass whatever became of the main language. A Makefile may have a better.
func (p *Project) withoutMainCheck(root folder, main *part) {
	partial := p.Check
	p.Check = makeCheck(root)
	if p.Check != "" {
		p.Stacks = append(p.Stacks, "make")
	}
	switch {
	case partial != "" && main != nil:
		p.note("This would miss the main part, which is %s, so it is not the check: %s", main.row.title, partial)
	case p.Check != "":
	case main == nil:
		p.note("No stack that ralph-box knows was found. " + nameYourOwn)
	case main.manifest == "":
		p.note("Most of the project is %s, and no file that ralph-box knows says how to build it. "+nameYourOwn,
			main.row.title)
	}
	if p.Check != "" && makeCompiles(root) {
		p.Packages = appendNew(p.Packages, "build-essential")
	}
}

func and(commands ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(commands), func(c string) bool { return c == "" }), " && ")
}

func inFolder(dir string, commands []string) string {
	if dir == "." || len(commands) == 0 {
		return and(commands...)
	}
	return "(" + and("cd "+shellword.Word(dir), and(commands...)) + ")"
}

func appendNew[T comparable](list []T, items ...T) []T {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}
