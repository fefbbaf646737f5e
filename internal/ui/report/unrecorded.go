package report

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/record/unmerged"
)

// ErrNoBranch means that there is no such branch.
var ErrNoBranch = errors.New("no such branch")

// OfBranch makes a report from a branch's commits alone, for a merge into the checked-out branch.
// For "" it takes the one branch under ralph/ that is not merged.
func OfBranch(ctx context.Context, checkout *git.Checkout, store record.Store, name string) (r Record, err error) {
	tips, err := branchesFor(ctx, checkout, name)
	if err != nil {
		return r, err
	}
	if len(tips) == 0 {
		return r, ErrNoBranch
	}
	var open []string
	bases := map[string]Base{}
	for _, branch := range slices.Sorted(maps.Keys(tips)) {
		bases[branch], err = baseFor(ctx, checkout, tips[branch])
		if err != nil {
			return r, err
		}
		merged, err := checkout.Merged(ctx, tips[branch], bases[branch].Tip)
		if err != nil {
			return r, err
		}
		if !merged {
			open = append(open, branch)
		}
	}
	switch {
	case len(open) == 0 && name == "":
		return r, ErrNoBranch
	case len(open) == 0:
		return r, hint.Errorf("switch to a branch that lacks its commits",
			"%s is merged, and this machine has no record of its runs", name)
	case len(open) > 1:
		return r, hint.Errorf("name one: ralph-box report "+shellWord(open[0]),
			"this repository has no runs here, and %d branches that are not merged: %s",
			len(open), plain.Line(strings.Join(open, ", "), maxSpan))
	}
	source, base := open[0], bases[open[0]]
	question := unmerged.Question{Into: base.Tip, Tip: tips[source], Runs: r.runsIn(store)}
	work, err := unmerged.Read(ctx, checkout, question)
	if err != nil {
		return r, fmt.Errorf("compare %s with %s: %w", source, base.Name, err)
	}
	r.Status = record.Status{
		Version: record.Version, Branch: source, Baseline: work.Fork, Head: work.Tip,
		Repository: checkout.Root(), GitDir: checkout.CommonDir(),
	}
	r.State = record.State{Branch: source}
	if base.Name != base.Tip.Short() {
		r.State.Origin = base.Name
	}
	r.branch = branch{work: work, into: base.Name, unrecorded: true}
	return r, nil
}

// branchesFor returns tips by the name that git merge takes. A remote's branch counts where there is no local one.
func branchesFor(ctx context.Context, checkout *git.Checkout, name string) (map[string]git.ID, error) {
	prefix := cmp.Or(name, "ralph/")
	remotes, err := checkout.Remotes(ctx)
	if err != nil {
		return nil, err
	}
	tips, err := checkout.BranchesWithPrefix(ctx, prefix, "")
	if err != nil {
		return nil, err
	}
	maps.DeleteFunc(tips, func(branch string, _ git.ID) bool { return name != "" && branch != name })
	for _, remote := range remotes {
		bare := strings.TrimPrefix(prefix, remote+"/")
		theirs, err := checkout.RemoteBranches(ctx, remote, bare)
		if err != nil {
			return nil, err
		}
		for branch, tip := range theirs {
			if tips[branch] == "" && (name == "" || branch == bare) {
				tips[remote+"/"+branch] = tip
			}
		}
	}
	return tips, nil
}

// baseFor is the checked-out branch or, if the checkout stands at the tip, the default one.
func baseFor(ctx context.Context, checkout *git.Checkout, tip git.ID) (Base, error) {
	head, branch, err := checkout.Head(ctx)
	if err != nil || (head != tip && !strings.HasPrefix(branch, "ralph/")) {
		return Base{cmp.Or(branch, head.Short()), head}, err
	}
	base, err := defaultBase(ctx, checkout)
	if err == nil && base.Tip == "" {
		err = hint.Errorf("switch to the branch that should take the work",
			"there is no default branch to compare with")
	}
	return base, err
}
