package loop

import (
	"context"
	"crypto/sha1"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing/fstest"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/loop/internal/fakebox"
	"github.com/ralph-box/ralph-box/loop/internal/repo"
)

// memoryGit is a private repository of plain files, in memory. It is safe for concurrent use.
type memoryGit struct {
	mu      sync.Mutex
	files   map[git.ID]map[string]git.ID // of each tree and commit: blobs by path
	trees   map[git.ID]git.ID            // of each tree and commit
	blobs   map[git.ID]string
	parents map[git.ID]git.ID
}

func newMemoryGit() *memoryGit {
	return &memoryGit{
		files: map[git.ID]map[string]git.ID{fakebox.EmptyTree: {}},
		trees: map[git.ID]git.ID{fakebox.EmptyTree: fakebox.EmptyTree},
		blobs: map[git.ID]string{}, parents: map[git.ID]git.ID{},
	}
}

func (g *memoryGit) lock() (unlock func()) {
	g.mu.Lock()
	return g.mu.Unlock
}

func (g *memoryGit) filesOf(id git.ID) map[string]git.ID {
	defer g.lock()()
	return g.files[id]
}

func (g *memoryGit) treeOf(id git.ID) git.ID {
	defer g.lock()()
	return g.trees[id]
}

func (g *memoryGit) blob(id git.ID) string {
	defer g.lock()()
	return g.blobs[id]
}

// read returns "" for a file that is absent.
func (g *memoryGit) read(id git.ID, name string) string { return g.blob(g.filesOf(id)[name]) }

func (g *memoryGit) Edit(_ context.Context, tree git.ID, edits ...git.Edit) (git.ID, error) {
	defer g.lock()()
	if len(edits) == 0 {
		return g.trees[tree], nil
	}
	files := maps.Clone(g.files[tree])
	for _, e := range edits {
		blob := g.files[e.From][e.Path]
		if e.From == "" {
			blob = git.ID(fmt.Sprintf("%x", sha1.Sum(e.Data)))
			g.blobs[blob] = string(e.Data)
		}
		files[e.Path] = blob
		if blob == "" {
			delete(files, e.Path)
		}
	}
	var listing []byte
	for _, name := range slices.Sorted(maps.Keys(files)) {
		listing = append(append(listing, name...), files[name]...)
	}
	id := git.ID(fmt.Sprintf("%x", sha1.Sum(listing)))
	g.files[id], g.trees[id] = files, id
	return id, nil
}

func (g *memoryGit) Commit(_ context.Context, tree, parent git.ID, _ string, _ git.Identity) (git.ID, error) {
	defer g.lock()()
	id := git.ID(fmt.Sprintf("%010d%030d", len(g.files), 0))
	g.files[id], g.trees[id], g.parents[id] = g.files[tree], g.trees[tree], parent
	return id, nil
}

func (g *memoryGit) entry(name string, blob git.ID) git.Entry {
	if blob == "" {
		return git.Entry{}
	}
	return git.Entry{Name: name, Mode: git.ModeFile, ID: blob, Size: int64(len(g.blob(blob)))}
}

func (g *memoryGit) Changes(_ context.Context, from, to git.ID) (changes []git.Change, err error) {
	before, after := g.filesOf(from), g.filesOf(to)
	names := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if before[name] != after[name] {
			change := git.Change{Path: name, Old: g.entry(name, before[name]), New: g.entry(name, after[name])}
			changes = append(changes, change)
		}
	}
	return changes, nil
}

func (g *memoryGit) Tree(_ context.Context, id git.ID) (repo.Tree, error) {
	if g.filesOf(id) == nil {
		return nil, fmt.Errorf("there is no tree %q", id)
	}
	return memoryTree{g, g.filesOf(id)}, nil
}

// Merge merges whole files.
func (g *memoryGit) Merge(ctx context.Context, base, ours, theirs git.ID, keep []string) (git.ID, []string, error) {
	tree, conflicts, err := g.MergeMarked(ctx, base, ours, theirs, keep)
	if len(conflicts) > 0 {
		tree = ""
	}
	return tree, conflicts, err
}

func (g *memoryGit) MergeMarked(
	ctx context.Context, base, ours, theirs git.ID, keepOurs []string,
) (tree git.ID, conflicts []string, err error) {
	changes, _ := g.Changes(ctx, base, theirs)
	var edits []git.Edit
	for _, c := range changes {
		switch mine := g.filesOf(ours)[c.Path]; {
		case slices.Contains(keepOurs, c.Path) || mine == c.New.ID:
		case mine == c.Old.ID:
			edits = append(edits, git.Restore(c.Path, theirs))
		default:
			const form = "<<<<<<< landed meanwhile\n%s=======\n%s>>>>>>> your work\n"
			marked := fmt.Sprintf(form, g.blob(mine), g.blob(c.New.ID))
			edits = append(edits, git.Set(c.Path, []byte(marked)))
			conflicts = append(conflicts, c.Path)
		}
	}
	tree, err = g.Edit(ctx, ours, edits...)
	return tree, conflicts, err
}

func (g *memoryGit) Hold(context.Context, string, git.ID) error { return nil }

func (g *memoryGit) Parent(_ context.Context, commit git.ID) (git.ID, error) {
	defer g.lock()()
	return g.parents[commit], nil
}

func (g *memoryGit) Diff(context.Context, io.Writer, git.ID, git.ID) error { return nil }
func (g *memoryGit) Compact(context.Context) error                         { return nil }
func (g *memoryGit) Dir() string                                           { return "memory" }

type memoryTree struct {
	git   *memoryGit
	files map[string]git.ID
}

func (t memoryTree) List(dir string) ([]git.Entry, error) {
	entries := map[string]git.Entry{}
	for name, blob := range t.files {
		rest, inside := strings.CutPrefix("/"+name, strings.TrimSuffix("/"+dir, "/")+"/")
		switch first, _, deeper := strings.Cut(rest, "/"); {
		case !inside:
		case deeper:
			entries[first] = git.Entry{Name: first, Mode: git.ModeDir}
		default:
			entries[first] = t.git.entry(first, blob)
		}
	}
	if len(entries) == 0 && dir != "" {
		return nil, fs.ErrNotExist
	}
	return slices.Collect(maps.Values(entries)), nil
}

func (t memoryTree) Open(blob git.ID) (io.ReadCloser, error) {
	return io.NopCloser(strings.NewReader(t.git.blob(blob))), nil
}

func (t memoryTree) ReadFile(name string, _ int64) ([]byte, error) {
	blob, ok := t.files[name]
	if !ok {
		return nil, fs.ErrNotExist
	}
	return []byte(t.git.blob(blob)), nil
}

func (t memoryTree) Close() error { return nil }

func (t memoryTree) FS() fs.FS {
	files := fstest.MapFS{}
	for name, blob := range t.files {
		files[name] = &fstest.MapFile{Data: []byte(t.git.blob(blob))}
	}
	return files
}
