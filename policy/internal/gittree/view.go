// Package gittree reads a git tree the way a file system would show it: by path, through
// symlinks, and with the names that file systems confuse.
//
// A View keeps its first read error and answers "absent" from then on. A caller must
// check Err before it trusts any answer.
package gittree

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"

	"github.com/ralph-box/ralph-box/internal/git"
)

const (
	maxTarget = 4096 // PATH_MAX
	maxHops   = 64   // Linux follows 40 symlinks, and macOS 32
	maxSteps  = 512  // names in one resolution
	maxWalk   = 5_000_000
)

// View reads one tree, listing each directory once. It is not safe for concurrent use.
type View struct {
	list func(dir string) ([]git.Entry, error)
	open func(id git.ID) (io.ReadCloser, error)
	dirs map[string]map[string][]git.Entry // directory, then SameName
	err  error
}

// New returns a View of the tree that the two functions read.
func New(list func(dir string) ([]git.Entry, error), open func(id git.ID) (io.ReadCloser, error)) *View {
	return &View{list: list, open: open, dirs: map[string]map[string][]git.Entry{}}
}

// Err returns the first error met.
func (v *View) Err() error { return v.err }

// List returns a directory's entries; "" and "." are the root. A missing directory has none.
func (v *View) List(dir string) []git.Entry {
	if v.err != nil {
		return nil
	}
	if dir == "." {
		dir = ""
	}
	entries, err := v.list(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		v.err = fmt.Errorf("list %q: %w", dir, err)
		return nil
	}
	return entries
}

// Namesakes returns the entries beside p, p included, that have the SameName as p.
func (v *View) Namesakes(p string) []git.Entry {
	dir := path.Dir(p)
	index, ok := v.dirs[dir]
	if !ok {
		if dir != "." && (dir == p || !v.Stat(dir).IsDir()) {
			v.dirs[dir] = nil
			return nil
		}
		index = map[string][]git.Entry{}
		for _, e := range v.List(dir) {
			key := SameName(e.Name)
			index[key] = append(index[key], e)
		}
		v.dirs[dir] = index
	}
	return index[SameName(path.Base(p))]
}

// Stat returns the entry at exactly p, following no symlink.
func (v *View) Stat(p string) git.Entry {
	if p == "" || p == "." {
		return git.Entry{Mode: git.ModeDir}
	}
	for _, e := range v.Namesakes(p) {
		if e.Name == path.Base(p) {
			return e
		}
	}
	return git.Entry{}
}

// Stream hands a blob to read.
func (v *View) Stream(e git.Entry, read func(io.Reader) error) {
	if v.err != nil {
		return
	}
	r, err := v.open(e.ID)
	if err == nil {
		err = read(r)
		_ = r.Close() // a reader that is closed early may say so
	}
	if err != nil {
		v.err = fmt.Errorf("read blob %s: %w", e.ID, err)
	}
}

// Read returns a blob, or false if it is longer than limit.
func (v *View) Read(e git.Entry, limit int64) (data []byte, ok bool) {
	if e.Size > limit {
		return nil, false
	}
	v.Stream(e, func(r io.Reader) (err error) {
		data, err = io.ReadAll(io.LimitReader(r, limit+1))
		return err
	})
	if v.err != nil || int64(len(data)) > limit {
		return nil, false
	}
	return data, true
}

// Walk visits everything under dir but the directories themselves.
func (v *View) Walk(dir string, visit func(p string, e git.Entry)) {
	seen := 0
	for todo := []string{dir}; len(todo) > 0 && v.err == nil; {
		dir = todo[len(todo)-1]
		todo = todo[:len(todo)-1]
		for _, e := range v.List(dir) {
			seen++
			if seen > maxWalk {
				v.err = fmt.Errorf("the tree has more than %d entries", maxWalk)
				return
			}
			if p := path.Join(dir, e.Name); e.IsDir() {
				todo = append(todo, p)
			} else {
				visit(p, e)
			}
		}
	}
}

// Target is where a path leads.
type Target struct {
	Path  string   // with no symlink left in it; it need not exist
	Links []string // the symlinks followed
	Fault string   // why there is no Path, worded to follow "the symlink"
}

// Resolve follows every symlink in p. A missing name is taken for a directory,
// since someone may make it later.
func (v *View) Resolve(p string) Target {
	var t Target
	fail := func(why string) Target { return Target{Links: t.Links, Fault: why} }
	at := "."
	todo := strings.Split(p, "/")
	for steps := 0; len(todo) > 0; steps++ {
		name := todo[0]
		todo = todo[1:]
		switch {
		case steps > maxSteps:
			return fail("has too long a target")
		case name == "" || name == ".":
			continue
		case name == ".." && at == ".":
			return fail("leaves the repository")
		case name == "..":
			at = path.Dir(at)
			continue
		case InGitDir(name):
			return fail("points into .git")
		}
		next := path.Join(at, name)
		e := v.Stat(next)
		if same := v.Namesakes(next); e.Mode == 0 && len(same) > 0 {
			e = same[0]
			next = path.Join(at, same[0].Name)
		}
		if !e.IsLink() {
			at = next
			continue
		}
		t.Links = append(t.Links, next)
		if len(t.Links) > maxHops {
			return fail("is part of a loop")
		}
		data, ok := v.Read(e, maxTarget)
		to := string(data)
		switch {
		case !ok || to == "" || strings.ContainsAny(to, "\x00\\"):
			return fail("has a target that is empty, too long, or holds a backslash or NUL")
		case to[0] == '/' || (len(to) > 1 && to[1] == ':'):
			return fail("leads to an absolute path")
		}
		todo = append(strings.Split(to, "/"), todo...)
	}
	t.Path = at
	return t
}
