package repo

import (
	"bytes"
	"context"
	"io/fs"
	"os"
	"path"

	"github.com/ralph-box/ralph-box/internal/atomicfile"
	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/loop/internal/crashpoint"
)

// PrivateOf returns the real private repository.
func PrivateOf(p *git.Private) Private { return gitPrivate{p} }

type gitPrivate struct{ *git.Private }

func (p gitPrivate) Tree(ctx context.Context, id git.ID) (Tree, error) {
	tree, err := p.Private.Tree(ctx, id)
	if err != nil {
		return nil, err
	}
	return tree, nil
}

// WriterOf returns the writer that lands the commits of p in c.
func WriterOf(c *git.Checkout, p *git.Private) Writer {
	crashpoint.Watch(c)
	return gitWriter{c, p}
}

type gitWriter struct {
	*git.Checkout
	private *git.Private
}

func (w gitWriter) Fetch(ctx context.Context, commit git.ID) error {
	return w.private.Fetch(ctx, w.Checkout, commit)
}

func (w gitWriter) Land(ctx context.Context, branch string, from, to git.ID) error {
	return w.Checkout.Land(ctx, w.private, branch, from, to)
}

func (w gitWriter) Keep(ctx context.Context, name string, commit git.ID) error {
	return w.Checkout.Keep(ctx, w.private, name, commit)
}

func (w gitWriter) RemoveDrafts(files map[string][]byte) { removeDrafts(w.Root(), files) }

// removeDrafts knows a draft by its name and its content. One that stayed would make the tree dirty.
func removeDrafts(dir string, files map[string][]byte) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return
	}
	defer root.Close()
	for name, data := range files {
		entries, _ := fs.ReadDir(root.FS(), path.Dir(name)) // a folder that is gone holds none
		for _, e := range entries {
			if !atomicfile.IsDraft(e.Name()) || !e.Type().IsRegular() {
				continue
			}
			draft := path.Join(path.Dir(name), e.Name())
			if half, err := root.ReadFile(draft); err == nil && bytes.HasPrefix(data, half) {
				_ = root.Remove(draft) // it is only in the way
			}
		}
	}
}
