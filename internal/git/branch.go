package git

import (
	"context"
	"fmt"
	"strings"

	"github.com/ralph-box/ralph-box/internal/hint"
)

const heads = "refs/heads/"

type branchState struct {
	tip      ID
	worktree string
}

func (c *Checkout) branch(ctx context.Context, name string) (branchState, error) {
	if err := CheckBranchName(name); err != nil {
		return branchState{}, err
	}
	const format = "--format=%(refname)%00%(objectname)%00%(symref)%00%(worktreepath)%00"
	out, err := c.git.output(ctx, "for-each-ref", format, heads+name)
	if err != nil {
		return branchState{}, err
	}
	var state branchState
	var alias string
	if f := strings.Split(out, "\x00"); f[0] == heads+name {
		state = branchState{tip: ID(f[1]), worktree: f[3]}
		alias = f[2]
	} else {
		// A symbolic ref whose target is missing is not listed.
		alias, err = c.git.optional(ctx, "symbolic-ref", "--quiet", heads+name)
		if err != nil {
			return branchState{}, err
		}
	}
	if alias != "" {
		return branchState{}, hint.Errorf("choose another branch with --branch",
			"%w: %s is a symbolic ref to %s", ErrBranchMoved, name, alias)
	}
	// Git names a main worktree after its git folder, which may lie elsewhere.
	if state.worktree == strings.TrimSuffix(c.gitDir, "/.git") {
		state.worktree = c.root
	}
	return state, nil
}

// Tip returns a branch's commit, or "" if there is no such branch. A symbolic
// ref gives [ErrBranchMoved].
func (c *Checkout) Tip(ctx context.Context, branch string) (ID, error) {
	state, err := c.branch(ctx, branch)
	return state.tip, err
}

// BranchesWithPrefix returns the tips of the branches whose names begin so. With a
// remote, it adds those that the checkout knows of there and does not have itself.
func (c *Checkout) BranchesWithPrefix(ctx context.Context, prefix, remote string) (map[string]ID, error) {
	places := []string{heads}
	if remote != "" {
		places = []string{"refs/remotes/" + remote + "/", heads}
	}
	tips := map[string]ID{}
	for _, place := range places {
		out, err := c.git.output(ctx, "for-each-ref", "--format=%(objectname) %(refname)", place+prefix+"*")
		if err != nil {
			return nil, err
		}
		for _, line := range fields(out, "\n") {
			tip, ref, _ := strings.Cut(line, " ")
			tips[strings.TrimPrefix(ref, place)] = ID(tip)
		}
	}
	return tips, nil
}

// WorktreeOn returns the path of the worktree that stands on a branch, or "".
func (c *Checkout) WorktreeOn(ctx context.Context, branch string) (string, error) {
	state, err := c.branch(ctx, branch)
	return state.worktree, err
}

// CreateBranch makes a branch at a commit of the checkout. If the branch
// exists at another commit, the error is [ErrBranchMoved].
func (c *Checkout) CreateBranch(ctx context.Context, branch string, at ID) error {
	if err := checkIDs(at); err != nil {
		return err
	}
	tip, err := c.Tip(ctx, branch)
	switch {
	case err != nil || tip == at:
		return err
	case tip != "":
		return fmt.Errorf("%w: %s already exists, at %s", ErrBranchMoved, branch, tip.Short())
	}
	return c.swap(ctx, branch, "", at)
}

// swap moves a branch if it is still at from; "" means that it must not exist.
func (c *Checkout) swap(ctx context.Context, branch string, from, to ID) error {
	err := c.git.write(ctx, nil, "update-ref", "--no-deref", "-m", "ralph-box", heads+branch, string(to), string(from))
	switch {
	case stderrHas(err, "exists; cannot create"):
		return hint.Errorf("choose another branch with --branch, or rename the one in the way",
			"cannot create %s: %w", branch, err)
	case stderrHas(err, "cannot lock ref") && !hostFault(err):
		return fmt.Errorf("%w: %w", ErrBranchMoved, err)
	}
	return err
}
