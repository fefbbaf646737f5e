package worker

import (
	"path"
	"strings"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/plan"
	"github.com/ralph-box/ralph-box/loop/internal/loopfile"
	"github.com/ralph-box/ralph-box/loop/internal/repo"
	"github.com/ralph-box/ralph-box/policy"
)

// takeMovedPlan looks among the files that a pass wrote for a plan that has gone from its place, as when the last item
// says to move it to completed/. It returns that plan if all of it is finished, and otherwise inPlace.
func (c *candidate) takeMovedPlan(tree repo.Tree, own []git.Change, inPlace []byte) []byte {
	t, files := c.pass.Task, c.pass.Brief.Files
	if !t.BuildsItem() {
		return inPlace
	}
	name := files.Plan
	rules := planRules(t, name)
	rules.Key = t.Item.Key
	for _, change := range own {
		if change.Path == name || !strings.HasSuffix(change.Path, path.Base(name)) {
			continue
		}
		data, err := tree.ReadFile(change.Path, plan.MaxSize)
		if err != nil {
			continue
		}
		reviewed, err := plan.Review(t.Plan(), data, rules)
		if err == nil && len(reviewed.Violations)+len(reviewed.Undone) == 0 && reviewed.Plan.Complete() {
			c.planMoved = change.Path
			if files.IsUntracked(name) { // the operator's own stays where it is, and gets the ticks
				c.setUntracked(name, data)
			}
			return data
		}
	}
	return inPlace
}

// isPlanMove reports a refusal that is only of the plan's new place in the loop's own folder.
func (c *candidate) isPlanMove(r policy.Refusal) bool {
	return r.Path == c.planMoved && r.Rule == policy.RuleProtected && loopfile.Under(r.Path, loopfile.Dir)
}
