package git

import (
	"path"
	"slices"
	"strings"
)

const (
	maxDepth      = 100
	maxPathLength = 4096
	maxNameLength = 255
)

// audit walks the part of a tree that differs from the base. A subtree that is
// named twice is walked twice, as a checkout would.
type audit struct {
	objects   *objects
	left      limits // what the rest of the walk may still use
	seen      map[ID]bool
	keep      []object // each after all that it points to
	keptBytes int64
}

func (a *audit) add(obj object) {
	if !a.seen[obj.id] {
		a.seen[obj.id] = true
		a.keep = append(a.keep, obj)
		a.keptBytes += obj.size
	}
}

func (a *audit) tree(base, id ID, dir string, depth int) error {
	if id == base {
		return nil
	}
	obj, err := a.objects.info(id, "")
	if err != nil {
		return err
	}
	if obj.id != id { // a SHA-1 id abbreviates a SHA-256 one
		return refusef("%s is not a full object id", id)
	}
	pairs, listed, err := a.objects.differing(base, id)
	if err != nil {
		return err
	}
	a.left.listed -= listed
	if a.left.listed < 0 {
		return refusef("the folders that it changes hold too many entries")
	}
	if listed == 0 && depth > 0 {
		return refusef("it holds the empty folder %.200q", dir)
	}
	pairs = slices.DeleteFunc(pairs, func(p entryPair) bool { return p.after == Entry{} })
	a.left.entries -= len(pairs)
	if a.left.entries < 0 {
		return refusef("it changes too many files")
	}
	for _, pair := range pairs {
		if err := a.entry(pair.before, pair.after, path.Join(dir, pair.after.Name), depth+1); err != nil {
			return err
		}
	}
	a.add(obj)
	return nil
}

func (a *audit) entry(before, e Entry, name string, depth int) error {
	a.left.paths -= len(name)
	switch {
	case a.left.paths < 0:
		return refusef("its changed paths are too long in all")
	case strings.EqualFold(e.Name, ".git"): // in a fetched tree, which index-pack did not check
		return refusef("it holds %.200q", name)
	case depth > maxDepth:
		return refusef("%.200q is more than %d folders deep", name, maxDepth)
	case len(name) > maxPathLength || len(e.Name) > maxNameLength:
		return refusef("the path %.200q is too long", name)
	case e.Mode == ModeDir:
		return a.tree(before.subtree(), e.ID, name, depth)
	case e.Mode == ModeSubmodule:
		return nil
	case e.Mode != ModeFile && e.Mode != ModeExecutable && e.Mode != ModeSymlink:
		return refusef("%.200q has the mode %o", name, e.Mode)
	}
	obj, err := a.objects.info(e.ID, "")
	switch {
	case err != nil:
		return err
	case obj.kind != "blob":
		return refusef("the file %.200q is a %s", name, obj.kind)
	case e.Mode == ModeSymlink && (obj.size == 0 || obj.size >= maxPathLength):
		return refusef("the symlink %.200q has a target of %d bytes", name, obj.size)
	case obj.size > a.left.bytes:
		return refusef("its changed files are too large, at %.200q", name)
	}
	a.left.bytes -= obj.size
	a.add(obj)
	return nil
}
