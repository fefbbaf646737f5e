package worker

import (
	"bytes"
	"context"
	"maps"
	"slices"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/plan"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/policy"
)

// salvageRounds is enough for every changed file, since a verdict names 100 of them for each rule.
const salvageRounds = 60

// salvage returns the candidate with its refused paths put back as the pass found
// them. It returns nil if nothing is left then, or if the gate refuses that too.
func (c *candidate) salvage(ctx context.Context) (*candidate, error) {
	p, landed := c.pass, c.pass.Task.Landed.Commit
	rest := &candidate{pass: p, start: c.start, tree: c.tree, refusals: c.refusals}
	rest.Snapshot = record.Snapshot{Commit: landed, Untracked: maps.Clone(c.Untracked), Messages: c.Messages}
	for round := 0; len(rest.refusals) > 0; round++ {
		before := rest.tree
		restored := rest.putBack(ctx, rest.refusals)
		if round == salvageRounds || !restored {
			return nil, nil
		}
		if round > 0 && rest.tree == before {
			return nil, nil // it would be refused in the same way again
		}
		if err := rest.judgeAgain(ctx); err != nil {
			return nil, err
		}
	}
	gained, err := p.Private.Changes(ctx, c.start.Commit, rest.tree)
	if err != nil {
		return nil, err
	}
	if len(gained) == 0 && maps.EqualFunc(c.start.Untracked, rest.Untracked, bytes.Equal) {
		return nil, nil
	}
	if len(rest.changes) > 0 {
		err = rest.commit(ctx, false)
	}
	return rest, err
}

func (c *candidate) judgeAgain(ctx context.Context) (err error) {
	if err := c.untick(ctx); err != nil {
		return err
	}
	c.changes, err = c.pass.Private.Changes(ctx, c.pass.Task.Landed.Commit, c.tree)
	if err != nil {
		return err
	}
	c.refusals = nil
	return c.judge(ctx)
}

// putBack restores each refused path. It fails if no refusal has a path, or git can spell none such.
func (c *candidate) putBack(ctx context.Context, refusals []policy.Refusal) bool {
	named := slices.DeleteFunc(slices.Clone(refusals), func(r policy.Refusal) bool { return r.Path == "" })
	var edits []git.Edit
	for _, refusal := range named {
		if refusal.Rule == ruleCrossing { // that edit is in no tree
			continue
		}
		edits = append(edits, git.Restore(refusal.Path, c.start.Commit))
		delete(c.Untracked, refusal.Path)
		if data, ok := c.start.Untracked[refusal.Path]; ok {
			c.setUntracked(refusal.Path, data)
		}
	}
	tree, err := c.pass.Private.Edit(ctx, c.tree, edits...)
	if err != nil {
		c.pass.Report.Detail("the refused paths could not be put back: %v", err)
		return false
	}
	c.tree = tree
	return len(named) > 0
}

// untick takes back the item's new ticks: they spoke for work of which a part is now gone.
func (c *candidate) untick(ctx context.Context) error {
	p, files := c.pass, c.pass.Brief.Files
	if !p.Task.BuildsItem() {
		return nil
	}
	data, err := files.ReadFrom(ctx, p.Private, record.Snapshot{Commit: c.tree, Untracked: c.Untracked}, files.Plan)
	if err != nil {
		return err
	}
	reviewed, err := plan.Review(p.Task.Plan(), data, planRules(p.Task, files.Plan))
	if err != nil || len(reviewed.Violations) > 0 {
		c.putBack(ctx, []policy.Refusal{{Path: files.Plan}})
		return err
	}
	if edits := c.setPlan(reviewed.Data); len(edits) > 0 {
		c.tree, err = p.Private.Edit(ctx, c.tree, edits...)
	}
	return err
}
