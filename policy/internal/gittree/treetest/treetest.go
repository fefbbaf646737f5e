// Package treetest builds git trees in memory, for tests.
package treetest

import (
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/policy/internal/gittree"
)

// Files maps paths to contents. "-> x" is a symlink to x, and "gitlink x" is a gitlink.
type Files map[string]string

// Tree holds Files as git would.
type Tree struct {
	Entries map[string]git.Entry // by path, without directories
	dirs    map[string][]git.Entry
	blobs   map[git.ID]string
}

// New builds a Tree.
func New(files Files) *Tree {
	t := &Tree{Entries: map[string]git.Entry{}, dirs: map[string][]git.Entry{}, blobs: map[git.ID]string{}}
	for _, p := range slices.Sorted(maps.Keys(files)) {
		data := files[p]
		mode := git.ModeFile
		if to, ok := strings.CutPrefix(data, "-> "); ok {
			data = to
			mode = git.ModeSymlink
		} else if strings.HasPrefix(data, "gitlink ") {
			mode = git.ModeSubmodule
		}
		id := git.ID(fmt.Sprintf("%x", sha256.Sum256([]byte(data))))
		e := git.Entry{Name: path.Base(p), Mode: mode, ID: id, Size: int64(len(data))}
		t.Entries[p] = e
		t.blobs[e.ID] = data
		e.Size = 0
		for known := false; !known && p != path.Dir(p); e = (git.Entry{Name: path.Base(p), Mode: git.ModeDir}) {
			p = path.Dir(p)
			_, known = t.dirs[p]
			t.dirs[p] = append(t.dirs[p], e)
		}
	}
	return t
}

// List returns a directory's entries.
func (t *Tree) List(dir string) ([]git.Entry, error) { return t.dirs[path.Clean(dir)], nil }

// Open returns a blob.
func (t *Tree) Open(id git.ID) (io.ReadCloser, error) {
	data, ok := t.blobs[id]
	if !ok {
		return nil, fmt.Errorf("no blob %q", id)
	}
	return io.NopCloser(strings.NewReader(data)), nil
}

// View returns a new View of the tree.
func (t *Tree) View() *gittree.View { return gittree.New(t.List, t.Open) }
