// Package checkdefs finds the files that define a check: the scripts that its commands
// run, directly or through shells, make and package.json, as opposed to the source that
// those commands test. It reads commands and never runs them, so a path that is computed
// at run time is not found.
package checkdefs

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"strings"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/text/textfile"
	"github.com/ralph-box/ralph-box/policy/internal/gittree"
)

const (
	root     = "/workspace" // where boxes hold the repository
	unknown  = "\x00"       // stands for text that only running would give
	maxFile  = 4 << 20
	maxWord  = 64 << 10
	maxDepth = 40
	maxSteps = 500_000
)

// Defs is what defines a check. Keys are paths from the repository's root, and need not exist.
type Defs struct {
	Files    map[string]string   // path to the reason why it counts
	Globs    map[string]string   // the same, by pattern
	Packages map[string]*Package // manifests of which only a part counts
	Subjects map[string]bool     // programs that the check runs in order to judge their output
	Scopes   map[string][]string // by language, globs of where test runners look
}

type finder struct {
	Defs
	tree         *gittree.View
	seen         map[string]bool
	depth, steps int
	err          error
}

// Find follows commands, each run by sh in the root of tree.
func Find(tree *gittree.View, commands []string) (Defs, error) {
	f := &finder{tree: tree, seen: map[string]bool{}, Defs: Defs{
		Files: map[string]string{}, Globs: map[string]string{}, Packages: map[string]*Package{},
		Subjects: map[string]bool{}, Scopes: map[string][]string{},
	}}
	for _, c := range commands {
		f.shell(c, newShell(root, ""))
	}
	return f.Defs, errors.Join(f.err, tree.Err())
}

// step counts one unit of work, and reports whether to go on.
func (f *finder) step() bool {
	f.steps++
	if f.err == nil && (f.steps > maxSteps || f.depth > maxDepth) {
		f.err = fmt.Errorf("the check's scripts nest more than %d deep or take more than %d steps to follow",
			maxDepth, maxSteps)
	}
	return f.err == nil
}

// first reports whether this is the first visit to the thing that key names.
func (f *finder) first(key ...string) bool {
	k := strings.Join(key, "\n")
	was := f.seen[k]
	f.seen[k] = true
	return !was
}

func abs(dir, p string) string {
	if path.IsAbs(p) || strings.Contains(p, unknown) {
		return path.Clean(p)
	}
	return path.Join(dir, p)
}

// rel turns a path in a box into a path in the repository.
func rel(p string) (string, bool) {
	if p == root {
		return ".", true
	}
	r, ok := strings.CutPrefix(p, root+"/")
	return r, ok && !strings.Contains(r, unknown)
}

func (f *finder) stat(p string) git.Entry {
	if r, ok := rel(p); ok {
		if t := f.tree.Resolve(r); t.Fault == "" {
			return f.tree.Stat(t.Path)
		}
	}
	return git.Entry{}
}

func (f *finder) read(p string) string {
	e := f.stat(p)
	if !e.IsFile() {
		return ""
	}
	data, _ := f.tree.Read(e, maxFile)
	return strings.ReplaceAll(string(textfile.TrimMark(data)), "\r\n", "\n")
}

func (f *finder) protect(p, why string) {
	if r, ok := rel(p); ok && r != "." && f.Files[r] == "" {
		f.Files[r] = why
	}
}

// protectGlob protects what pattern matches under dir.
func (f *finder) protectGlob(dir, pattern, why string) {
	if r, ok := rel(dir); ok && !strings.Contains(pattern, unknown) {
		f.Globs[path.Join(Literal(r), pattern)] = why
	}
}

var globMarks = regexp.MustCompile(`[\\*?\[\]{}]`)

// Literal returns the glob that matches only p.
func Literal(p string) string { return globMarks.ReplaceAllString(p, `\$0`) }

// glob returns the paths that exist and match an absolute pattern.
func (f *finder) glob(pattern string) []string {
	r, ok := rel(pattern)
	if !ok {
		return nil
	}
	var found []string
	var walk func(at string, parts []string)
	walk = func(at string, parts []string) {
		if len(parts) == 0 {
			found = append(found, path.Join(root, at))
			return
		}
		if parts[0] == "**" {
			walk(at, parts[1:])
		}
		if !f.step() || !f.tree.Stat(at).IsDir() {
			return
		}
		for _, e := range f.tree.List(at) {
			if parts[0] == "**" {
				if e.IsDir() && e.Name != "node_modules" {
					walk(path.Join(at, e.Name), parts)
				}
			} else if ok, _ := path.Match(parts[0], e.Name); ok {
				walk(path.Join(at, e.Name), parts[1:])
			}
		}
	}
	walk(".", strings.Split(r, "/"))
	return found
}
