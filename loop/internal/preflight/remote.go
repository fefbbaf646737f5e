package preflight

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/loop/internal/brief"
	"github.com/ralph-box/ralph-box/loop/internal/phrase"
	"github.com/ralph-box/ralph-box/loop/internal/publish"
)

// checkRemote refuses a push or a pull request that could only fail in the
// morning, and says what the remote would do with the agent's code.
func (t target) checkRemote(ctx context.Context) {
	how, branch := t.Config.Publish, t.state.Branch
	if !how.Push {
		return
	}
	base, err := t.project.checkout.RemoteDefaultBranch(ctx, how.Remote)
	if err == nil && strings.EqualFold(base, branch) {
		err = hint.Errorf("run without --push",
			"%s is the default branch of %s, which is never pushed to", branch, how.Remote)
	}
	if !t.table.check("push", branch+" to "+how.Remote+", when the run ends", err) {
		return
	}
	publisher := publish.Publisher{Config: how, Checkout: t.project.checkout, State: t.state, Getenv: t.Env.Get}
	var protected bool
	forge, err := publisher.Forge(ctx)
	if err == nil {
		var name string
		name, protected, err = forge.DefaultBranch(ctx)
		base = cmp.Or(name, base)
	}
	event := publish.Event{Branch: branch}
	if how.PR {
		if err != nil {
			t.table.fail("pull request", err)
			return
		}
		event.Base = cmp.Or(publisher.PushedOrigin(ctx), base)
		t.table.pass("pull request", "a draft, against "+event.Base+" of "+forge.Repo().String())
	}
	const protect = "require a reviewed pull request for it, in the forge's settings"
	switch {
	case err != nil:
		t.table.warn("protection", protect,
			"cannot tell whether %s is protected: %v", cmp.Or(base, "the default branch"), err)
	case !protected:
		t.table.warn("protection", protect,
			"%s has no protection, so a CI job that runs the agent's code could push to it", base)
	}
	if files := t.workflows(ctx, event); len(files) > 0 {
		fix := "leave " + brief.BranchPrefix + "** out of their triggers, or make them wait for a person's approval"
		t.table.warn("workflows", fix,
			"%s may run the agent's code, with the repository's secrets, when %s is published",
			phrase.Some(files), branch)
	}
}

// workflows looks at the branch and at HEAD: a forge takes some events' workflows from each.
func (t target) workflows(ctx context.Context, e publish.Event) (files []string) {
	for _, commit := range slices.Compact([]git.ID{t.project.head, t.state.Baseline}) {
		tree, err := t.project.checkout.Tree(ctx, commit)
		if err != nil {
			continue // another row reports a commit that cannot be read
		}
		files = append(files, publish.Workflows(tree.FS(), e)...)
		tree.Close()
	}
	slices.Sort(files)
	return slices.Compact(files)
}
