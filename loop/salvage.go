package loop

import (
	"bytes"
	"context"
	"maps"
	"slices"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/plan"
	"github.com/ralph-box/ralph-box/policy"
)

// salvageRounds is enough for every changed file, since a verdict names 100 of them for each rule.
const salvageRounds = 60

// salvage puts the refused paths back as the pass found them, and keeps the
// rest as the run's unverified work. It reports whether anything was kept.
// Nothing is, unless the gate accepts what is left.
func (r *run) salvage(ctx context.Context, p *pass, refused *candidate, refusals []policy.Refusal) (bool, error) {
	start, landed := r.state.Work, r.state.Landed.Commit
	trial := *p // so that the pass's record stays that of what the agent did
	c := &candidate{tree: refused.tree, Snapshot: refused.Snapshot}
	c.Untracked = maps.Clone(refused.Untracked)
	for round := 0; len(refusals) > 0; round++ {
		before := c.tree
		if !r.putBack(ctx, c, refusals) || round == salvageRounds || round > 0 && c.tree == before {
			return false, nil
		}
		err := r.untick(ctx, p, c)
		if err != nil {
			return false, err
		}
		if c.changes, err = r.private.Changes(ctx, landed, c.tree); err != nil {
			return false, err
		}
		if refusals, err = r.objections(ctx, &trial, c); err != nil {
			return false, err
		}
	}
	gained, err := r.private.Changes(ctx, start.Commit, c.tree)
	if err != nil || len(gained) == 0 && maps.EqualFunc(start.Untracked, c.Untracked, bytes.Equal) {
		return false, err
	}
	c.Commit = landed
	if len(c.changes) > 0 {
		if err := r.commit(ctx, &trial, c, false); err != nil {
			return false, err
		}
	}
	r.state.Work = c.Snapshot
	return true, r.save()
}

// putBack restores each refused path in c. It fails if no refusal has a path, or git can spell none such.
func (r *run) putBack(ctx context.Context, c *candidate, refusals []policy.Refusal) bool {
	start := r.state.Work
	named := slices.DeleteFunc(slices.Clone(refusals), func(refusal policy.Refusal) bool { return refusal.Path == "" })
	var edits []git.Edit
	for _, refusal := range named {
		if refusal.Rule == ruleCrossing { // that edit is in no tree
			continue
		}
		edits = append(edits, git.Restore(refusal.Path, start.Commit))
		delete(c.Untracked, refusal.Path)
		if data, ok := start.Untracked[refusal.Path]; ok {
			c.Untracked[refusal.Path] = data
		}
	}
	tree, err := r.private.Edit(ctx, c.tree, edits...)
	if err != nil {
		r.verbose("the refused paths could not be put back: %v", err)
		return false
	}
	c.tree = tree
	return len(named) > 0
}

// untick takes back the item's new ticks: they spoke for work of which a part is now gone.
func (r *run) untick(ctx context.Context, p *pass, c *candidate) error {
	if p.item == nil || p.step.Kind != policy.KindBuild {
		return nil
	}
	name, snapshot := r.state.Files.Plan, c.Snapshot
	snapshot.Commit = c.tree
	data, err := r.readLoopFile(ctx, snapshot, name)
	if err != nil {
		return err
	}
	rules := plan.Rules{Name: name} // with no key, no mark may change
	if p.plan != r.plan {
		rules.Verified = r.plan
	}
	reviewed, err := plan.Review(p.plan, data, rules)
	switch {
	case err != nil || len(reviewed.Violations) > 0:
		r.putBack(ctx, c, []policy.Refusal{{Path: name}})
	case r.beside(name):
		c.Untracked[name] = reviewed.Data
	default:
		c.tree, err = r.private.Edit(ctx, c.tree, git.Set(name, reviewed.Data))
	}
	return err
}
