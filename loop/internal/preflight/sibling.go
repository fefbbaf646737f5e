package preflight

import (
	"bytes"
	"context"
	"strconv"
	"strings"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/plan"
)

// unmergedSibling returns the lowest N above after for which name-N holds
// unmerged work on this plan, or 0. Those before it may have been merged and deleted.
func (t target) unmergedSibling(ctx context.Context, name string, after int) (int, error) {
	checkout, remote := t.project.checkout, ""
	if t.Config.Publish.Push {
		remote = t.Config.Publish.Remote
	}
	tips, err := checkout.BranchesWithPrefix(ctx, name+"-", remote)
	if err != nil {
		return 0, err
	}
	lowest := 0
	for branch, tip := range tips {
		suffix := strings.TrimPrefix(branch, name+"-")
		n, _ := strconv.Atoi(suffix)
		isLater := strconv.Itoa(n) == suffix && n > after
		if !isLater || (lowest != 0 && n > lowest) {
			continue
		}
		merged, err := checkout.Merged(ctx, tip, t.project.head)
		if err != nil {
			return 0, err
		}
		if !merged && t.sameWork(ctx, branch, tip) {
			lowest = n
		}
	}
	return lowest, nil
}

// sameWork tells a numbered successor from a branch whose name only looks like one, such as ralph/issue-42.
func (t target) sameWork(ctx context.Context, branch string, tip git.ID) bool {
	asked, file, checkout := t.Config.Work, t.state.Files.Plan, t.project.checkout
	for _, was := range t.project.earlierStates() {
		if was.Branch == branch {
			sameBranch := was.Config.Work.Branch == asked.Branch && was.Config.Work.Name == asked.Name
			return was.Files.Plan == file && sameBranch
		}
	}
	// With no record, as on another machine, only a name that ralph-box chose can be trusted.
	if asked.Branch != "" || asked.Name != "" || file == "" {
		return false
	}
	fork, err := checkout.MergeBase(ctx, tip, t.project.head)
	if err != nil || fork == "" {
		return false
	}
	before, _ := checkout.ReadBlob(ctx, fork, file, plan.MaxSize) // a plan that is absent is empty
	after, _ := checkout.ReadBlob(ctx, tip, file, plan.MaxSize)
	return !bytes.Equal(before, after)
}
