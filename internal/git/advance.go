package git

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/ralph-box/ralph-box/internal/hint"
)

// A Rewrite is an uncommitted file that the caller has merged. Nil is no file.
type Rewrite struct {
	Path      string
	Old, Data []byte
}

// Advance fast-forwards the checked-out branch from one commit to another, and its files with it,
// unfiltered. Each rewritten file gets its Data, whatever the commit has. Other uncommitted work
// stays, and no ignored file is overwritten. On an error, all is as it was.
func (c *Checkout) Advance(ctx context.Context, from, to ID, rewrites []Rewrite) (err error) {
	if err := checkIDs(from, to); err != nil {
		return err
	}
	head, branch, err := c.Head(ctx)
	if err != nil {
		return err
	}
	if head != from {
		return hint.Errorf("try again", "%s has moved from %s", branch, from.Short())
	}
	r, err := c.git.withConfig("branch."+branch+".mergeOptions", "").withoutDrivers(ctx)
	if err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx) // it is either done or undone
	var undo []func() error
	defer func() {
		for i := 0; err != nil && i < len(undo); i++ {
			err = errors.Join(err, undo[i]())
		}
	}()
	for _, w := range rewrites {
		unstage, err := c.stageAs(ctx, w, from, to)
		if err != nil {
			return err
		}
		undo = append(undo, unstage)
		if err := c.replace(w.Path, w.Old, w.Data); err != nil {
			return err
		}
		undo = append(undo, func() error { return c.replace(w.Path, w.Data, w.Old) })
	}
	if from == to {
		return nil
	}
	if err := r.forward(ctx, to); err != nil {
		return hint.Errorf("commit, stash or move the files that git names, then try again", "%w", err)
	}
	return nil
}

// stageAs gives the index a file as the commit to has it. Git then leaves the work tree's copy alone.
func (c *Checkout) stageAs(ctx context.Context, w Rewrite, from, to ID) (undo func() error, err error) {
	before, beforeErr := c.entryIn(ctx, from, w.Path)
	after, afterErr := c.entryIn(ctx, to, w.Path)
	if err := errors.Join(beforeErr, afterErr); err != nil {
		return nil, err
	}
	if before == after {
		return func() error { return nil }, nil
	}
	staged, err := c.git.indexed(ctx, w.Path)
	if err != nil {
		return nil, err
	}
	inWorkTree, err := c.holds(ctx, w.Path, staged.ID)
	if err != nil {
		return nil, err
	}
	if staged.ID != "" && staged != before && staged != after && !inWorkTree && !isEmptyBlob(staged.ID) {
		return nil, hint.Errorf("stage the rest with git add, or unstage it, then try again",
			"%s is staged in one version and saved in another", w.Path)
	}
	return func() error { return c.git.stage(ctx, w.Path, staged) }, c.git.stage(ctx, w.Path, after)
}

// replace changes a file of the work tree, unless somebody has changed it since it was read.
func (c *Checkout) replace(name string, old, data []byte) error {
	now, err := c.ReadFile(name, int64(len(old))+1)
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, ErrTooLarge) {
		return err
	}
	if string(now) != string(old) || errors.Is(err, ErrTooLarge) {
		return hint.Errorf("try again", "%s was saved during the merge", name)
	}
	if data != nil {
		return c.WriteFile(name, data)
	}
	root, err := os.OpenRoot(c.root)
	if err != nil {
		return err
	}
	defer root.Close()
	return root.Remove(name)
}

// indexed returns the index's entry for a path, or the zero Entry.
func (r runner) indexed(ctx context.Context, name string) (e Entry, err error) {
	out, err := r.output(ctx, "ls-files", "--stage", "-z", "--", ":(literal)"+name)
	if about, path, _ := strings.Cut(out, "\t"); path == name+"\x00" {
		_, err = fmt.Sscanf(about, "%o %s", &e.Mode, &e.ID)
	}
	return e, err
}

// stage sets the index's entry for a path. One with no ID is removed.
func (r runner) stage(ctx context.Context, name string, e Entry) error {
	if e.ID == "" {
		return r.write(ctx, nil, "update-index", "--force-remove", "--", name)
	}
	return r.write(ctx, nil, "update-index", "--add", "--cacheinfo", fmt.Sprintf("%o,%s,%s", e.Mode, e.ID, name))
}

// entryIn returns the mode and id of a path in a commit, or the zero Entry.
func (c *Checkout) entryIn(ctx context.Context, commit ID, name string) (Entry, error) {
	t, err := c.Tree(ctx, commit)
	if err != nil {
		return Entry{}, err
	}
	defer t.Close()
	e, err := t.Stat(name)
	if errors.Is(err, fs.ErrNotExist) {
		return Entry{}, nil
	}
	return Entry{Mode: e.Mode, ID: e.ID}, err
}
