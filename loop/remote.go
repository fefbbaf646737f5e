package loop

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/loop/internal/publish"
)

// checkRemote refuses a push or a pull request that could only fail in the
// morning, and says what the remote would do with the agent's code.
func (r *run) checkRemote(ctx context.Context) {
	how, branch := r.cfg.Publish, r.state.Branch
	if !how.Push {
		return
	}
	base, err := r.checkout.RemoteDefaultBranch(ctx, how.Remote)
	if err == nil && strings.EqualFold(base, branch) {
		err = hint.Errorf("run without --push", "%s is the default branch of %s, which is never pushed to", branch, how.Remote)
	}
	if !r.table.check("push", branch+" to "+how.Remote+", when the run ends", err) {
		return
	}
	var protected bool
	forge, err := r.forge(ctx)
	if err == nil {
		var name string
		name, protected, err = forge.DefaultBranch(ctx)
		base = cmp.Or(name, base)
	}
	event := publish.Event{Branch: branch}
	if how.PR {
		if err != nil {
			r.table.check("pull request", "", err)
			return
		}
		event.Base = cmp.Or(r.pushedOrigin(ctx), base)
		r.table.check("pull request", "a draft, against "+event.Base+" of "+forge.Repo().String(), nil)
	}
	const protect = "require a reviewed pull request for it, in the forge's settings"
	if err != nil {
		r.table.warn("protection", protect, "cannot tell whether %s is protected: %v", cmp.Or(base, "the default branch"), err)
	} else if !protected {
		r.table.warn("protection", protect, "%s has no protection, so a CI job that runs the agent's code could push to it", base)
	}
	if files := r.workflows(ctx, event); len(files) > 0 {
		r.table.warn("workflows", "leave "+branchPrefix+"** out of their triggers, or make them wait for a person's approval",
			"%s may run the agent's code, with the repository's secrets, when %s is published", some(files), branch)
	}
}

// workflows looks at the branch and at HEAD: a forge takes some events' workflows from each.
func (r *run) workflows(ctx context.Context, e publish.Event) (files []string) {
	for _, commit := range slices.Compact([]git.ID{r.head, r.state.Baseline}) {
		if tree, err := r.checkout.Tree(ctx, commit); err == nil { // another row reports a commit that cannot be read
			files = append(files, publish.Workflows(tree.FS(), e)...)
			tree.Close()
		}
	}
	slices.Sort(files)
	return slices.Compact(files)
}
