package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"sync"
)

// maxBuffered is the size above which a blob is streamed.
const maxBuffered = 1 << 20

// Tree reads the files of one commit or tree. It is safe for concurrent use,
// works until the context that made it ends, and must be closed. Its methods
// follow no symlinks; its FS does.
type Tree struct {
	ctx     context.Context
	git     runner
	objects *objects
	release func() error
	root    ID

	mu     sync.Mutex
	listed map[ID][]Entry // recently read folders
}

func (r runner) tree(ctx context.Context, id ID) (*Tree, error) {
	if err := checkIDs(id); err != nil {
		return nil, err
	}
	o, err := r.objects(ctx)
	if err != nil {
		return nil, err
	}
	return r.treeOn(ctx, o, o.finish, id)
}

// treeOn opens a tree with a reader, which release lets go of.
func (r runner) treeOn(ctx context.Context, o *objects, release func() error, id ID) (*Tree, error) {
	root, err := o.root(id)
	if err != nil {
		_ = release() // err says more
		return nil, err
	}
	return &Tree{ctx: ctx, git: r, objects: o, release: release, root: root, listed: map[ID][]Entry{}}, nil
}

// Close lets go of the tree's git processes.
func (t *Tree) Close() error { return t.release() }

func (t *Tree) entries(id ID) ([]Entry, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if entries, ok := t.listed[id]; ok {
		return entries, nil
	}
	entries, err := t.objects.entries(id)
	if err != nil {
		return nil, err
	}
	if len(t.listed) >= 64 {
		clear(t.listed)
	}
	t.listed[id] = entries
	return entries, nil
}

// Stat returns the entry at a path, or [fs.ErrNotExist].
func (t *Tree) Stat(name string) (Entry, error) {
	parts, err := splitPath(name)
	if err != nil {
		return Entry{}, err
	}
	e := Entry{Name: ".", Mode: ModeDir, ID: t.root}
	for _, part := range parts {
		entries, err := t.entries(e.subtree())
		if err != nil {
			return Entry{}, err
		}
		i := slices.IndexFunc(entries, func(e Entry) bool { return e.Name == part })
		if i < 0 {
			return Entry{}, notExist(name)
		}
		e = entries[i]
	}
	return e, nil
}

// List returns a folder's entries in git's order. The root is "" or ".". Where
// there is no folder, the error is [fs.ErrNotExist].
func (t *Tree) List(dir string) ([]Entry, error) {
	e, err := t.Stat(dir)
	if err != nil {
		return nil, err
	}
	if e.Mode != ModeDir {
		return nil, notExist(dir)
	}
	entries, err := t.entries(e.ID)
	return slices.Clone(entries), err
}

// Open streams any blob of the repository. Several may be open at once.
func (t *Tree) Open(id ID) (io.ReadCloser, error) {
	data, err := t.objects.read(id, "blob", maxBuffered)
	if err == nil {
		return io.NopCloser(bytes.NewReader(data)), nil
	}
	if !errors.Is(err, ErrTooLarge) {
		return nil, err
	}
	pr, pw := io.Pipe()
	b := &blobStream{PipeReader: pr}
	b.running.Go(func() { pw.CloseWithError(t.git.stream(t.ctx, nil, pw, "cat-file", "blob", string(id))) })
	return b, nil
}

type blobStream struct {
	*io.PipeReader
	running sync.WaitGroup
}

func (b *blobStream) Close() error {
	defer b.running.Wait()
	return b.PipeReader.Close()
}

// ReadFile returns a regular file of at most limit bytes. Otherwise the error
// is [fs.ErrNotExist], [ErrNotRegular] or [ErrTooLarge].
func (t *Tree) ReadFile(name string, limit int64) ([]byte, error) {
	e, err := t.Stat(name)
	if err != nil {
		return nil, err
	}
	if !e.IsFile() {
		return nil, fmt.Errorf("%q is %w", name, ErrNotRegular)
	}
	data, err := t.objects.read(e.ID, "blob", limit)
	if err != nil {
		return nil, fmt.Errorf("read %q: %w", name, err)
	}
	return data, nil
}

// Resolve returns the real path of name, which need not exist. A symlink that
// leaves the tree gives [ErrOutside].
func (t *Tree) Resolve(name string) (string, error) {
	return resolve(name, func(name string) (string, error) {
		e, err := t.Stat(name)
		if errors.Is(err, fs.ErrNotExist) {
			return "", nil
		}
		if e.Mode != ModeSymlink {
			return "", err
		}
		target, err := t.objects.read(e.ID, "blob", maxPathLength)
		return string(target), err
	})
}
