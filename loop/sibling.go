package loop

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/plan"
	"github.com/ralph-box/ralph-box/internal/record"
)

// unmergedSibling returns the lowest N above after for which name-N holds
// unmerged work on this plan, or 0. Those before it may have been merged and deleted.
func (r *run) unmergedSibling(ctx context.Context, name string, after int) (int, error) {
	remote := ""
	if r.cfg.Publish.Push {
		remote = r.cfg.Publish.Remote
	}
	tips, err := r.checkout.BranchesWithPrefix(ctx, name+"-", remote)
	if err != nil {
		return 0, err
	}
	lowest := 0
	for branch, tip := range tips {
		suffix := strings.TrimPrefix(branch, name+"-")
		n, _ := strconv.Atoi(suffix)
		if n <= after || strconv.Itoa(n) != suffix || lowest != 0 && n > lowest {
			continue
		}
		merged, err := r.checkout.Merged(ctx, tip, r.head)
		if err != nil {
			return 0, err
		}
		if !merged && r.sameWork(ctx, branch, tip) {
			lowest = n
		}
	}
	return lowest, nil
}

// sameWork tells a numbered successor from a branch whose name only looks like one, such as ralph/issue-42.
func (r *run) sameWork(ctx context.Context, branch string, tip git.ID) bool {
	asked, file := r.cfg.Work, r.state.Files.Plan
	earlier := r.earlierStates()
	if i := slices.IndexFunc(earlier, func(s record.State) bool { return s.Branch == branch }); i >= 0 {
		was := earlier[i]
		return was.Files.Plan == file && was.Config.Work.Branch == asked.Branch && was.Config.Work.Name == asked.Name
	}
	// With no record, as on another machine, only a name that ralph-box chose can be trusted.
	if asked.Branch != "" || asked.Name != "" || file == "" {
		return false
	}
	fork, err := r.checkout.MergeBase(ctx, tip, r.head)
	return err == nil && fork != "" && r.planDiffers(ctx, fork, tip)
}

func (r *run) planDiffers(ctx context.Context, a, b git.ID) bool {
	var texts [2]string
	for i, commit := range []git.ID{a, b} {
		data, _ := r.checkout.ReadBlob(ctx, commit, r.state.Files.Plan, plan.MaxSize) // one that is absent is empty
		texts[i] = string(data)
	}
	return texts[0] != texts[1]
}
