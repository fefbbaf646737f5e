package testfiles

import (
	"crypto/sha256"
	"slices"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/policy/internal/gittree"
)

// Role is what a file is to the tests.
type Role int

// The roles.
const (
	Source Role = iota + 1
	Fixture
	Settings
	InCode
)

// Change is a change to a file that exists for the sake of tests.
type Change struct {
	git.Change
	Role           Role
	Touched, Added []string
	Around         bool
}

// Changes picks the files of the test side. The caller checks the views' errors.
func Changes(before, after *gittree.View, changes []git.Change) []Change {
	c := newComparison(before, after, nil)
	if err := c.run(changes); err != nil {
		return c.unread(changes)
	}
	touched := map[string][]string{}
	differs := map[string]bool{}
	silences := map[string]bool{} // it keeps tests from running that it does not name
	for _, f := range c.findings {
		for _, t := range f.Tests {
			differs[f.Path] = true
			differs[t.Path] = true
			switch {
			case t.Name == "":
				silences[f.Path] = true
			case f.Kind != Moved && f.Kind != BornSkipped:
				touched[t.Path] = append(touched[t.Path], t.Name)
			}
		}
	}
	added := c.addedTests()
	for t, heir := range c.heirs {
		if heir.file.path != t.file.path {
			differs[heir.file.path] = true
		}
	}
	var picked []Change
	for _, ch := range changes {
		p := ch.Path
		role := c.roleOf(ch, len(c.was[p].tests)+len(c.now[p].tests) > 0)
		switch {
		case role != 0:
		case language(p) == "rust" && (differs[p] || added[p] != nil):
			role = InCode
		case silences[p]:
			role = Settings // a new go.mod
		default:
			continue
		}
		picked = append(picked, Change{
			Change: ch, Role: role, Touched: distinct(touched[p]), Added: distinct(added[p]),
			Around: silences[p] || c.around(ch, role),
		})
	}
	return picked
}

// unread lists by their paths alone the files that may hold tests.
func (c *comparison) unread(changes []git.Change) []Change {
	var picked []Change
	for _, ch := range changes {
		role := c.roleOf(ch, false)
		switch lang := language(ch.Path); {
		case role != 0:
		case lang == "":
			continue
		case lang == "rust" && !named(lang, ch.Path):
			role = InCode
		default:
			role = Source
		}
		picked = append(picked, Change{Change: ch, Role: role, Around: true})
	}
	return picked
}

func (c *comparison) roleOf(ch git.Change, holdsTests bool) Role {
	if !dataDir.MatchString(ch.Path) && !notOurs.MatchString(ch.Path) && c.settingsDiffer(ch) {
		return Settings
	}
	return sideOf(ch.Path, holdsTests)
}

// addedTests lists, by file, the tests that are new or have a new name.
func (c *comparison) addedTests() map[string][]string {
	kept := map[*test]bool{}
	for t, heir := range c.heirs {
		kept[heir] = heir.name == t.name || heir.kind == wholeFile
	}
	added := map[string][]string{}
	for p, f := range c.now {
		for _, t := range f.tests {
			if !kept[t] {
				added[p] = append(added[p], t.name)
			}
		}
	}
	return added
}

// around reports whether something that existed, and is not itself a test, differs.
func (c *comparison) around(ch git.Change, role Role) bool {
	was, now := c.was[ch.Path], c.now[ch.Path]
	switch {
	case ch.Old.Mode == 0 || role == InCode:
		return false
	case role != Source || was.lang == "" || ch.Old.Size > MaxFile:
		return true
	case ch.New.Mode != 0:
		return was.rest != now.rest || !subset(was.imports, now.imports)
	case len(was.tests) > 0 && c.heirs[was.tests[0]] != nil && c.heirs[was.tests[0]].file.rest == was.rest:
		return false // the file moved
	}
	return was.rest != sha256.Sum256(nil)
}

func distinct(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }
