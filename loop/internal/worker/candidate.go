package worker

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/plan"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/loop/internal/gate"
	"github.com/ralph-box/ralph-box/loop/internal/repo"
	"github.com/ralph-box/ralph-box/loop/internal/schedule"
	"github.com/ralph-box/ralph-box/policy"
	"github.com/ralph-box/ralph-box/sandbox"
)

const maxNotesFile = 2 << 20 // bytes of progress or guardrails

// candidate is an agent's work, as the tree that would land. No check has seen it.
type candidate struct {
	record.Snapshot // whose Commit is the landed one, until commit makes its own
	pass            *pass
	start           record.Snapshot // that the agent began from

	tree     git.ID
	changes  []git.Change  // from the landed commit
	differs  bool          // from start
	reviewed plan.Reviewed // zero with no plan
	verdict  gate.Verdict
	message  repo.Message     // of its own commit
	refusals []policy.Refusal // the verdict's among them

	asLeft    bool   // the worktree holds exactly its tree
	endedWell bool   // the agent changed the project, and then ended by itself
	lacksPlan bool   // the worktree has lost the untracked plan
	planMoved string // to this path, with all of it done
}

// newCandidate normalizes a worktree's tree: it takes out what never lands, and holds the loop files to their rules.
func newCandidate(ctx context.Context, p *pass, t turn) (*candidate, error) {
	w, start, landed := t.work, p.work, p.Task.Landed.Commit
	c := &candidate{pass: p, start: start, tree: w.Tree}
	c.Snapshot = record.Snapshot{Commit: landed, Untracked: maps.Clone(start.Untracked), Messages: c.messagesWith(w)}
	own, err := p.Private.Changes(ctx, start.Commit, c.tree)
	if err != nil {
		return nil, err
	}
	edits, err := c.undoByProducts(ctx, own)
	if err != nil {
		return nil, err
	}
	for _, stray := range w.Strays {
		c.refuse(ruleCrossing, stray.Path, stray.Reason)
	}
	c.takeUntracked(w)
	c.endedWell = t.answered() && !p.onlyLoopFiles(own)
	planEdits, err := c.applyLoopRules(ctx, own)
	if err != nil {
		return nil, err
	}
	edits = append(edits, planEdits...)
	if len(edits) > 0 {
		own, err = c.edit(ctx, edits)
		if err != nil {
			return nil, err
		}
	}
	c.differs = len(own) > 0 || !maps.EqualFunc(start.Untracked, c.Untracked, bytes.Equal)
	c.changes = own
	if start.Commit != landed {
		c.changes, err = p.Private.Changes(ctx, landed, c.tree)
	}
	return c, err
}

// edit changes the tree, and returns how it then differs from the start.
func (c *candidate) edit(ctx context.Context, edits []git.Edit) ([]git.Change, error) {
	tree, err := c.pass.Private.Edit(ctx, c.tree, edits...)
	if err != nil {
		return nil, err
	}
	c.tree = tree
	return c.pass.Private.Changes(ctx, c.start.Commit, tree)
}

func (c *candidate) refuse(rule policy.GateRule, name, reason string) {
	c.refusals = append(c.refusals, policy.Refusal{Rule: rule, Path: name, Reason: reason})
}

// takeUntracked takes the files that travel beside the commits, or refuses a change to one that is fixed.
func (c *candidate) takeUntracked(w sandbox.Work) {
	files := c.pass.Brief.Files
	for _, name := range files.Untracked {
		switch data, exists := collected(w, name); {
		case !exists: // as after `git clean -x`, which counts as leaving it alone
			c.lacksPlan = c.lacksPlan || name == files.Plan
		case name == files.Prompt:
			if !bytes.Equal(data, c.pass.Operator.File) {
				c.refuse(policy.RuleFixed, name, "no pass may change the prompt")
			}
		case files.Has(name):
			c.setUntracked(name, data)
		case !bytes.Equal(data, c.start.Untracked[name]):
			c.refuse(ruleLoopFile, name, "the operator has not committed it, so no pass may change it")
		}
	}
}

func (c *candidate) setUntracked(name string, data []byte) {
	if c.Untracked == nil {
		c.Untracked = map[string][]byte{}
	}
	c.Untracked[name] = data
}

// applyLoopRules holds the plan, the progress notes and the guardrails to their rules. Marks that
// the pass had no right to change are put back: in the candidate, or by the edits returned.
func (c *candidate) applyLoopRules(ctx context.Context, own []git.Change) (edits []git.Edit, err error) {
	files := c.pass.Brief.Files
	tree, err := c.pass.Private.Tree(ctx, c.tree)
	if err != nil {
		return nil, err
	}
	defer tree.Close()
	for _, name := range files.Writable() {
		data, err := files.Read(tree, c.Snapshot, name)
		if name == files.Plan && (data == nil || c.lacksPlan) {
			data = c.takeMovedPlan(tree, own, data)
		}
		before := c.pass.notes[name]
		grewTooLarge := name != files.Plan && len(data) > max(maxNotesFile, len(before))
		switch {
		case errors.Is(err, git.ErrNotRegular) || errors.Is(err, git.ErrTooLarge) || grewTooLarge:
			c.refuse(ruleLoopFile, name, "it must stay a plain file of modest size")
		case err != nil:
			return nil, err
		case name == files.Guardrails:
			if err := plan.OnlyAppended(before, data); err != nil {
				c.refuse(ruleLoopFile, name, err.Error())
			}
		case name == files.Plan:
			edits, err = c.reviewPlan(data)
			if err != nil {
				return nil, err
			}
		}
	}
	return edits, nil
}

func (c *candidate) reviewPlan(data []byte) (edits []git.Edit, err error) {
	t, name := c.pass.Task, c.pass.Brief.Files.Plan
	rules := planRules(t, name)
	rules.Planner = t.Step.Kind == policy.KindPlan
	if t.BuildsItem() {
		rules.Key = t.Item.Key
		rules.Finished = c.endedWell
	}
	c.reviewed, err = plan.Review(t.Plan(), data, rules)
	if err != nil {
		return nil, err
	}
	for _, reason := range c.reviewed.Violations {
		c.refuse(rulePlan, name, reason)
	}
	for _, undone := range c.reviewed.Undone {
		c.pass.note("%s", undone)
	}
	if len(c.reviewed.Violations) > 0 || bytes.Equal(c.reviewed.Data, data) {
		return nil, nil
	}
	return c.setPlan(c.reviewed.Data), nil
}

// planRules are those under which no mark may change.
func planRules(t schedule.Task, name string) plan.Rules {
	rules := plan.Rules{Name: name}
	if t.UnverifiedPlan != nil {
		rules.Verified = t.LandedPlan
	}
	return rules
}

// setPlan replaces an untracked plan, or returns the edit that replaces a committed one.
func (c *candidate) setPlan(data []byte) []git.Edit {
	files := c.pass.Brief.Files
	if files.IsUntracked(files.Plan) {
		c.setUntracked(files.Plan, data)
		return nil
	}
	return []git.Edit{git.Set(files.Plan, data)}
}

// judge asks the gate about everything since the last landed commit.
func (c *candidate) judge(ctx context.Context) (err error) {
	if len(c.changes) == 0 {
		return nil
	}
	p := c.pass
	diff := gate.Diff{From: p.Task.Landed.Commit, To: c.tree, Changes: c.changes, MayWrite: p.Task.Step.Write}
	diff.Ran = p.ran
	c.verdict, err = p.Judge.Judge(ctx, diff)
	if err != nil {
		return err
	}
	c.verdict.Refusals = slices.DeleteFunc(c.verdict.Refusals, c.isPlanMove)
	var keys []string
	if p.Brief.Keys != nil {
		keys = p.Brief.Keys()
	}
	leaks, err := p.Judge.Leaks(ctx, diff, p.Brief.Inputs.Secrets, keys)
	c.refusals = slices.Concat(c.refusals, c.verdict.Refusals, leaks)
	return err
}
