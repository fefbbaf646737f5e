// Package testfiles says what a change did to a repository's existing tests.
//
// It knows the conventions of Go, JavaScript and TypeScript, Python, Rust, Java and Kotlin,
// Ruby and shell. It reads text and runs nothing, so it tells that a test was edited
// but not whether the edit made it weaker.
package testfiles

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/policy/internal/gittree"
)

// Kind is what happened.
type Kind int

// The kinds of Finding.
const (
	Deleted      Kind = iota + 1 // gone, or moved to where the runner does not look
	Skipped                      // an existing test may no longer run
	Edited                       // an existing test, helper or fixture differs
	Moved                        // now in another file
	BornSkipped                  // a new test that may not run
	RunnerConfig                 // a test runner's settings differ
)

// Finding is one thing that happened to the tests of one file.
type Finding struct {
	Kind  Kind
	Path  string
	Tests []Test // never empty if they were Deleted or Skipped
	How   string // may be empty
}

// Test is a test as it was before the change, or a new one as it is.
type Test struct {
	Path    string
	Name    string // empty for all the tests of the file
	Inexact bool   // a runner knows it by another name: its title is computed, or the file itself is the test
}

// RunsAs is the name under which a runner knows the test, or "" if the source does not tell.
func (t Test) RunsAs() string {
	if t.Inexact {
		return ""
	}
	return t.Name
}

// Names lists the tests that have a name.
func (f Finding) Names() []string {
	var names []string
	for _, t := range f.Tests {
		if t.Name != "" {
			names = append(names, t.Name)
		}
	}
	return names
}

func (t *test) ref() Test { return Test{Path: t.file.path, Name: t.name, Inexact: t.inexact} }

// Limits on what is read.
const (
	MaxFile  = 4 << 20
	MaxTotal = 64 << 20

	maxGuesses  = 2_000_000 // comparisons spent on finding renamed tests
	minLikeness = 0.6
)

// ErrTooMuch means that the changed test files come to more than MaxTotal bytes.
var ErrTooMuch = errors.New("too much test source changed")

type comparison struct {
	old, new *gittree.View
	scopes   map[string][]string
	was, now map[string]*file
	changes  map[string]git.Change
	heirs    map[*test]*test
	findings []Finding
	index    map[findingKey]int
	read     int
}

type findingKey struct {
	kind      Kind
	path, how string
}

// Compare reads the changed files. scopes holds, by language, globs of where the check's runners look.
// The caller checks the views' errors.
func Compare(before, after *gittree.View, changes []git.Change, scopes map[string][]string) ([]Finding, error) {
	c := newComparison(before, after, scopes)
	err := c.run(changes)
	return c.findings, err
}

func newComparison(before, after *gittree.View, scopes map[string][]string) *comparison {
	return &comparison{
		old: before, new: after, scopes: scopes, index: map[findingKey]int{},
		was: map[string]*file{}, now: map[string]*file{}, changes: map[string]git.Change{},
	}
}

func (c *comparison) run(changes []git.Change) error {
	var olds, news []*test
	added := map[git.ID]string{} // blob to path
	for _, ch := range changes {
		c.changes[ch.Path] = ch
		if ch.Old.Mode == 0 {
			added[ch.New.ID] = ch.Path
		}
		c.was[ch.Path] = c.load(c.old, ch.Path, ch.Old)
		c.now[ch.Path] = c.load(c.new, ch.Path, ch.New)
		if c.read > MaxTotal {
			return ErrTooMuch
		}
		olds = append(olds, c.was[ch.Path].tests...)
		news = append(news, c.now[ch.Path].tests...)
	}
	c.heirs = pair(olds, news)
	for _, t := range olds {
		c.judge(t, c.heirs[t])
	}
	for _, t := range news {
		if !t.taken && t.skips > 0 {
			c.report(BornSkipped, t.file.path, "new", t.ref())
		}
	}
	for _, ch := range changes {
		c.surroundings(ch, added)
		c.modules(ch)
	}
	c.rustModules(changes, olds)
	slices.SortStableFunc(c.findings, func(a, b Finding) int { return cmp.Compare(a.Kind, b.Kind) })
	return nil
}

func (c *comparison) load(v *gittree.View, p string, e git.Entry) *file {
	f := &file{path: p}
	lang := language(p)
	if lang == "" || !e.IsFile() {
		return f
	}
	data, ok := v.Read(e, MaxFile)
	c.read += len(data)
	if ok {
		return parse(p, lang, data)
	}
	f.lang = lang
	if supports(p) {
		f.add(path.Base(p), wholeFile, 0, 0, 0)
		f.tests[0].summarise([]byte(e.ID))
	}
	return f
}

func (c *comparison) report(kind Kind, p, how string, tests ...Test) {
	key := findingKey{kind, p, how}
	if _, ok := c.index[key]; !ok {
		c.index[key] = len(c.findings)
		c.findings = append(c.findings, Finding{Kind: kind, Path: p, How: how})
	}
	f := &c.findings[c.index[key]]
	f.Tests = append(f.Tests, tests...)
}

// pair finds what became of each old test, from the surest evidence to the weakest.
func pair(olds, news []*test) map[*test]*test {
	heirs := map[*test]*test{}
	for _, key := range []func(*test) string{
		func(t *test) string { return t.file.path + "\x00" + t.name + string(t.sum[:]) },
		func(t *test) string { return t.name + string(t.sum[:]) },
		func(t *test) string { return t.file.path + "\x00" + t.name },
		func(t *test) string { return string(t.sum[:]) },
		func(t *test) string { return t.name },
	} {
		free := map[[3]string][]*test{}
		for _, t := range news {
			if k := [3]string{t.file.lang, t.kind, key(t)}; !t.taken {
				free[k] = append(free[k], t)
			}
		}
		for _, t := range olds {
			if k := [3]string{t.file.lang, t.kind, key(t)}; heirs[t] == nil && len(free[k]) > 0 {
				heirs[t] = free[k][0]
				free[k] = free[k][1:]
				heirs[t].taken = true
			}
		}
	}
	news = slices.DeleteFunc(slices.Clone(news), func(t *test) bool { return t.taken })
	guesses := 0
	for _, t := range olds {
		if heirs[t] != nil || guesses > maxGuesses {
			continue
		}
		best := minLikeness
		guesses += len(news)
		for _, n := range news {
			if n.taken || n.file.lang != t.file.lang {
				continue
			}
			// A script may turn into test functions where it stands.
			converted := t.kind == wholeFile && n.file.path == t.file.path
			if like := likeness(t, n); converted || (n.kind == t.kind && like >= best) {
				heirs[t] = n
				best = like
			}
		}
		if heirs[t] != nil {
			heirs[t].taken = true
		}
	}
	return heirs
}

func (c *comparison) judge(t, heir *test) {
	from := t.file.path
	if heir == nil {
		how := ""
		if c.changes[from].New.Size > MaxFile {
			how = fmt.Sprintf("the file is now over %d MiB, too large to read", MaxFile>>20)
		}
		c.report(Deleted, from, how, t.ref())
		return
	}
	to := heir.file.path
	switch {
	case to == from:
	case outOfSight(t.file.lang, from, to) || (c.inScope(t.file.lang, from) && !c.inScope(t.file.lang, to)):
		c.report(Deleted, from, "moved to "+to+", where the test runner does not look", t.ref())
		return
	default:
		c.report(Moved, from, "to "+to, t.ref())
	}
	switch {
	case heir.file.condition != "" && heir.file.condition != t.file.condition:
		condition := heir.file.condition[:min(len(heir.file.condition), maxName)]
		c.report(Skipped, to, "left out of the build by "+condition, t.ref())
	case heir.skips > t.skips || heir.always > t.always:
		c.report(Skipped, to, "", t.ref())
	case heir.name != t.name && t.kind != wholeFile:
		c.report(Edited, to, "renamed", t.ref())
	case heir.sum != t.sum:
		c.report(Edited, to, "", t.ref())
	}
}

func (c *comparison) inScope(lang, p string) bool {
	return slices.ContainsFunc(c.scopes[lang], func(glob string) bool { return doublestar.MatchUnvalidated(glob, p) })
}

// surroundings looks at what lies around the tests: helpers, imports, fixtures and settings.
func (c *comparison) surroundings(ch git.Change, added map[git.ID]string) {
	was := c.was[ch.Path]
	now := c.now[ch.Path]
	if now.only > was.only && c.focusGrew() {
		c.report(Skipped, ch.Path,
			"a focus mark such as .only, or a TestMain that runs nothing, keeps other tests from running",
			Test{Path: ch.Path})
	}
	if runnerSettings(ch.Path) != nil {
		if c.settingsDiffer(ch) {
			c.report(RunnerConfig, ch.Path, "")
		}
		return
	}
	if ch.Old.Mode == 0 || ch.Old.ID == ch.New.ID || !supports(ch.Path) {
		return
	}
	if !ch.New.IsFile() && len(was.tests) > 0 {
		heir := c.heirs[was.tests[0]]
		if heir == nil {
			return
		}
		now = heir.file
	}
	switch to, moved := added[ch.Old.ID]; {
	case ch.New.Mode == 0 && moved:
		if len(was.tests) == 0 {
			c.report(Moved, ch.Path, "to "+to)
		}
	case was.lang == "" || now.lang == "":
		c.report(Edited, ch.Path, "a helper or fixture")
	case was.rest != now.rest || !subset(was.imports, now.imports):
		c.report(Edited, now.path, "the code around its tests")
	}
}

// settingsDiffer reports whether a change touches a test runner's settings.
func (c *comparison) settingsDiffer(ch git.Change) bool {
	settings := runnerSettings(ch.Path)
	of := func(v *gittree.View, e git.Entry) string {
		if e.IsFile() {
			if data, ok := v.Read(e, MaxFile); ok {
				return settings(data)
			}
		}
		return string(e.ID)
	}
	return settings != nil && of(c.old, ch.Old) != of(c.new, ch.New)
}

func (c *comparison) focusGrew() bool {
	n := 0
	for p, f := range c.now {
		n += f.only - c.was[p].only
	}
	return n > 0
}

func subset(a, b map[string]bool) bool {
	for k := range a {
		if !b[k] {
			return false
		}
	}
	return true
}
