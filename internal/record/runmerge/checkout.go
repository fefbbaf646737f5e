package runmerge

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/plan"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/text/shellword"
)

// Result says what [IntoCheckout] did.
type Result struct {
	Branch      string // that took the work
	From, To    git.ID // the same if it had all the commits
	ByMeaning   []string
	Uncommitted []string // the files that hold uncommitted edits, as they did before
}

// IntoCheckout merges a run's work into the checked-out branch. Uncommitted edits of the loop files
// are merged in the work tree, and stay uncommitted. On an error nothing has changed.
func IntoCheckout(ctx context.Context, c *git.Checkout, state record.State) (Result, error) {
	head, branch, err := c.Head(ctx)
	switch op := c.Operation(); {
	case err != nil:
		return Result{}, err
	case op != "":
		return Result{}, hint.Errorf("finish or abort it, then try again", "a git %s is under way", op)
	case branch == "":
		return Result{}, hint.Errorf("switch to the branch that should take the work", "HEAD is on no branch")
	}
	at, files, err := look(ctx, c, state, head)
	if err != nil {
		return Result{}, err
	}
	result := Result{Branch: branch, From: head}
	result.To, err = commitOf(ctx, c, state, at, files, branch)
	if err != nil {
		return Result{}, err
	}
	var rewrites []git.Rewrite
	for _, f := range files {
		changed := f.bothChanged()
		if f.inTheWay() {
			data, err := f.merge(f.own, f.followsSeen)
			if err != nil {
				return Result{}, err
			}
			rewrites = append(rewrites, git.Rewrite{Path: f.name, Old: f.own, Data: data})
			changed = changed || !same(data, f.own)
			if !f.besideTheTip && !same(data, f.tip) {
				result.Uncommitted = append(result.Uncommitted, f.name)
			}
		}
		if changed {
			result.ByMeaning = append(result.ByMeaning, f.name)
		}
	}
	return result, c.Advance(ctx, head, result.To, rewrites)
}

// commitOf returns the commit that holds both sides, and makes it if need be.
func commitOf(
	ctx context.Context, c *git.Checkout, state record.State, at sides, files []*file, into string,
) (git.ID, error) {
	switch at.fork {
	case at.tip:
		return at.head, nil
	case at.head:
		return at.tip, nil
	}
	resolved, err := resolve(files)
	if err != nil {
		return "", err
	}
	who, err := c.Identity(ctx)
	if err != nil {
		return "", err
	}
	message := fmt.Sprintf("Merge %s into %s", state.Branch, into)
	commit, conflicts, err := c.Merge(ctx, at.head, at.tip, message, who, resolved...)
	if len(conflicts) > 0 {
		const most = 20
		if len(conflicts) > most {
			conflicts = append(conflicts[:most], fmt.Sprintf("%d more", len(conflicts)-most))
		}
		source := state.Branch
		if state.Kept != "" {
			source = at.tip.Short()
		}
		fix := "undo your side of those lines in a commit, and try again; or commit your edits of the loop files, " +
			"run `git merge " + shellword.Word(source) + "`, and settle the conflicts by hand"
		return "", hint.Errorf(fix, "%s conflicts with %s in %s", state.Branch, into, strings.Join(conflicts, ", "))
	}
	return commit, err
}

// Needed reports whether a loop file would conflict in git's own merge of a run's branch into the one
// that it began on, or block that merge, or be left without the run's ticks.
func Needed(ctx context.Context, c *git.Checkout, state record.State) (bool, error) {
	head, _, err := c.Head(ctx)
	if err == nil && state.Origin != "" {
		var origin git.ID
		origin, err = c.Tip(ctx, state.Origin)
		head = cmp.Or(origin, head)
	}
	if err != nil {
		return false, err
	}
	_, files, err := look(ctx, c, state, head)
	return slices.ContainsFunc(files, func(f *file) bool { return f.bothChanged() || f.inTheWay() }), err
}

// look reads all that a merge of the run's work into head depends on.
func look(ctx context.Context, c *git.Checkout, state record.State, head git.ID) (sides, []*file, error) {
	tip, err := tipOf(ctx, c, state, head)
	if err != nil {
		return sides{}, nil, err
	}
	at, err := findSides(ctx, c, head, tip)
	if err != nil {
		return sides{}, nil, err
	}
	files, err := committedFiles(ctx, c, state.Files, at)
	if err != nil {
		return sides{}, nil, err
	}
	if err := readWorkTree(ctx, c, files); err != nil {
		return sides{}, nil, err
	}
	if err := recallSeen(ctx, c, state, at, files); err != nil {
		return sides{}, nil, err
	}
	for _, f := range files {
		copied, beside := state.Landed.Untracked[f.name]
		seen, known := state.Files.Seen[f.name]
		if beside && known && same(f.tip, f.fork) && f.own != nil {
			*f = file{
				name: f.name, isPlan: f.isPlan, fork: seen, tip: copied, own: f.own,
				uncommitted: !same(f.own, copied), besideTheTip: true,
			}
		}
	}
	return at, files, nil
}

// tipOf is the commit that holds the run's verified work.
func tipOf(ctx context.Context, c *git.Checkout, state record.State, head git.ID) (git.ID, error) {
	if state.Kept != "" {
		return state.Landed.Commit, nil
	}
	tip, err := c.Tip(ctx, state.Branch)
	if err != nil || tip != "" {
		return tip, err
	}
	if merged, _ := c.IsAncestor(ctx, state.Landed.Commit, head); merged { // it fails if the commit is gone too
		return state.Landed.Commit, nil
	}
	fix := "to bring it back, run: git branch " + shellword.Word(state.Branch) + " " + state.Landed.Commit.Short()
	return "", hint.Errorf(fix, "the branch %s has been deleted", state.Branch)
}

func readWorkTree(ctx context.Context, c *git.Checkout, files []*file) error {
	status, err := c.Status(ctx)
	if err != nil {
		return err
	}
	for _, f := range files {
		f.own, err = absentIsNil(c.ReadFile(f.name, plan.MaxSize))
		if err != nil {
			return err
		}
		f.uncommitted = f.own != nil && (f.head == nil || slices.Contains(status.Dirty, f.name))
	}
	return nil
}

// recallSeen gives each file the copy that the run last took up. A checkout on another branch, or
// whose edits are stashed, has not undone what it lacks of that copy.
func recallSeen(ctx context.Context, c *git.Checkout, state record.State, at sides, files []*file) error {
	if at.tip != state.Landed.Commit || state.Noted != "" {
		return nil
	}
	_, branch, err := c.Head(ctx)
	if err != nil {
		return err
	}
	for _, f := range files {
		if _, beside := state.Files.Untracked[f.name]; beside {
			continue
		}
		stashed, err := c.Stashed(ctx, f.name)
		if err != nil {
			return err
		}
		f.seen = state.Files.Seen[f.name]
		f.followsSeen = at.fork == state.Fork && branch == state.Origin && !stashed
	}
	return nil
}
