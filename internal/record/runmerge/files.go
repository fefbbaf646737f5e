// Package runmerge merges a run's branch with the operator's, the loop files by meaning and the rest
// as git does. [IntoCheckout] is `ralph-box merge`, [IntoBranch] is `run --update`, and [Needed] says
// whether git alone would do. No hook, filter or merge driver runs.
package runmerge

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/plan"
	"github.com/ralph-box/ralph-box/internal/record"
)

// file is a loop file in each place that a merge looks. Nil is absent.
type file struct {
	name            string
	isPlan          bool
	fork, head, tip []byte // in the commits

	// seen is the operator's copy as the run last took it up, if the tip is known to descend from it.
	// It is a later base than the fork, by which an edit that was taken up and then undone is undone.
	seen         []byte
	followsSeen  bool // the operator's copy descends from it too
	own          []byte
	uncommitted  bool // own is in the work tree, and is not head
	besideTheTip bool // the run kept it out of its commits, and tip is the run's copy
}

func same(a, b []byte) bool { return bytes.Equal(a, b) && (a == nil) == (b == nil) }

func absentIsNil(data []byte, err error) ([]byte, error) {
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return append([]byte{}, data...), err
}

// sides are the two commits of a merge, and where they parted.
type sides struct{ fork, head, tip git.ID }

func findSides(ctx context.Context, c *git.Checkout, head, tip git.ID) (sides, error) {
	fork, err := c.MergeBase(ctx, head, tip)
	if err == nil && fork == "" {
		err = hint.Errorf("switch to the branch that the run began on; in a shallow clone, run git fetch --unshallow",
			"%s and %s share no history", head.Short(), tip.Short())
	}
	return sides{fork, head, tip}, err
}

// committedFiles reads the loop files from the commits.
func committedFiles(ctx context.Context, c *git.Checkout, names record.Files, at sides) (files []*file, err error) {
	for _, name := range []string{names.Plan, names.Progress, names.Guardrails} {
		if name == "" || slices.ContainsFunc(files, func(f *file) bool { return f.name == name }) {
			continue
		}
		var versions [3][]byte
		for i, commit := range []git.ID{at.fork, at.head, at.tip} {
			versions[i], err = absentIsNil(c.ReadBlob(ctx, commit, name, plan.MaxSize))
			if err != nil {
				return nil, err
			}
		}
		files = append(files, &file{
			name: name, isPlan: name == names.Plan, fork: versions[0], head: versions[1], tip: versions[2],
		})
	}
	return files, nil
}

// bothChanged reports a file that git would have to merge as text.
func (f *file) bothChanged() bool {
	return !f.besideTheTip && !same(f.head, f.fork) && !same(f.tip, f.fork) && !same(f.head, f.tip)
}

// inTheWay reports an uncommitted copy that the branch has something for.
func (f *file) inTheWay() bool { return f.uncommitted && !same(f.tip, f.fork) }

// committed is what the merge commit holds, if both changed the file.
func (f *file) committed() ([]byte, error) {
	switch {
	case !f.uncommitted:
		return f.merge(f.head, f.followsSeen)
	case f.seen != nil && same(f.own, f.seen): // the run has taken up what came after head
		return f.tip, nil
	}
	return f.merge(f.head, false)
}

// merge merges a copy of the operator's with the tip's.
func (f *file) merge(ours []byte, followsSeen bool) ([]byte, error) {
	base := f.fork
	if f.seen != nil && (same(ours, f.seen) || (followsSeen && !same(ours, f.fork))) {
		base = f.seen
	}
	switch {
	case same(ours, base):
		return f.tip, nil
	case !f.isPlan:
		return plan.MergeNotes(base, ours, f.tip), nil
	case ours == nil || f.tip == nil:
		return nil, hint.Errorf("put the file back where it was, or merge with git and settle it by hand",
			"%s was moved or deleted on one side, and changed on the other", f.name)
	}
	was, _ := plan.Parse(f.name, base) // with no base that reads, all of both sides is kept
	operator, err := plan.Parse(f.name, ours)
	if err != nil {
		return nil, err
	}
	branch, err := plan.Parse(f.name, f.tip)
	if err != nil {
		return nil, err
	}
	merged, err := plan.MergeEdit(was, operator, branch)
	return merged.Data, err
}

// resolve merges the files that both commits changed.
func resolve(files []*file) (resolved []git.File, err error) {
	for _, f := range files {
		if !f.bothChanged() {
			continue
		}
		data, err := f.committed()
		if err != nil {
			return nil, err
		}
		resolved = append(resolved, git.File{Path: f.name, Data: data})
	}
	return resolved, nil
}

// Update is a merge of the operator's commit into a run's branch.
type Update struct {
	Head, Tip git.ID
	Files     record.Files
	Earlier   *record.State // of the last run on the branch, if any
	Message   string
	Who       git.Identity
}

// IntoBranch makes the commit that merges Head into Tip, or lists the paths that conflict. No ref moves.
func IntoBranch(ctx context.Context, c *git.Checkout, u Update) (git.ID, []string, error) {
	at, err := findSides(ctx, c, u.Head, u.Tip)
	if err != nil {
		return "", nil, err
	}
	files, err := committedFiles(ctx, c, u.Files, at)
	if err != nil {
		return "", nil, err
	}
	if u.Earlier != nil {
		if err := readWorkTree(ctx, c, files); err != nil {
			return "", nil, err
		}
		if err := recallSeen(ctx, c, *u.Earlier, at, files); err != nil {
			return "", nil, err
		}
	}
	resolved, err := resolve(files)
	if err != nil {
		return "", nil, err
	}
	return c.Merge(ctx, u.Tip, u.Head, u.Message, u.Who, resolved...)
}
