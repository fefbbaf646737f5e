package loop

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/plan"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/policy"
	"github.com/ralph-box/ralph-box/sandbox"
)

// shape makes the tree that would land: without what never does, and with the
// plan as its rules allow.
func (r *run) shape(ctx context.Context, p *pass, w sandbox.Work) (c *candidate, refusals []policy.Refusal, err error) {
	start, landed := r.state.Work, r.state.Landed.Commit
	c = &candidate{tree: w.Tree, Snapshot: record.Snapshot{Commit: landed, Untracked: maps.Clone(start.Untracked), Messages: r.messages(start, w)}}
	changes, err := r.private.Changes(ctx, start.Commit, c.tree)
	if err != nil {
		return nil, nil, err
	}
	touched := func(top string) bool {
		return slices.ContainsFunc(changes, func(c git.Change) bool { return under(c.Path, top) })
	}
	edits, err := r.undoIncidental(ctx, p, start.Commit, c.tree, changes)
	if err != nil {
		return nil, nil, err
	}
	for _, name := range r.neverLands() {
		if touched(name) {
			edits = append(edits, git.Restore(name, landed))
		}
	}
	for _, stray := range w.Strays {
		refusals = append(refusals, policy.Refusal{Rule: ruleCrossing, Path: stray.Path, Reason: stray.Reason})
	}
	// A file that travels beside the commits and is gone, as after `git clean -x`, counts as untouched.
	for name := range r.state.Files.Untracked {
		data, ok := collected(w, name)
		switch {
		case !ok:
		case !r.isLoopFile(name):
			if !bytes.Equal(data, start.Untracked[name]) {
				refusals = append(refusals, policy.Refusal{Rule: ruleLoopFile, Path: name, Reason: "the operator has not committed it, so no pass may change it"})
			}
		case name != r.state.Files.Prompt:
			if c.Untracked == nil {
				c.Untracked = map[string][]byte{}
			}
			c.Untracked[name] = data
		case !bytes.Equal(data, r.promptFile):
			refusals = append(refusals, policy.Refusal{Rule: policy.RuleFixed, Path: name, Reason: "no pass may change the prompt"})
		}
	}
	planEdits, violations, err := r.applyLoopRules(ctx, p, c)
	if err != nil {
		return nil, nil, err
	}
	if edits = append(edits, planEdits...); len(edits) > 0 {
		if c.tree, err = r.private.Edit(ctx, c.tree, edits...); err != nil {
			return nil, nil, err
		}
		if changes, err = r.private.Changes(ctx, start.Commit, c.tree); err != nil {
			return nil, nil, err
		}
	}
	p.changed = p.changed || len(changes) > 0 || !maps.EqualFunc(start.Untracked, c.Untracked, bytes.Equal)
	if c.changes = changes; start.Commit != landed {
		c.changes, err = r.private.Changes(ctx, landed, c.tree)
	}
	return c, append(refusals, violations...), err
}

// applyLoopRules holds the plan, progress and guardrails to their rules. Marks
// that the pass had no right to change are put back, in c or by the edits returned.
func (r *run) applyLoopRules(ctx context.Context, p *pass, c *candidate) (edits []git.Edit, refusals []policy.Refusal, err error) {
	tree, err := r.private.Tree(ctx, c.tree)
	if err != nil {
		return nil, nil, err
	}
	defer tree.Close()
	files := &r.state.Files
	violation := func(rule policy.GateRule, name, reason string) {
		refusals = append(refusals, policy.Refusal{Rule: rule, Path: name, Reason: reason})
	}
	for _, name := range r.writableLoopFiles() {
		data, err := readIn(tree, c.Snapshot, files, name)
		switch {
		case errors.Is(err, git.ErrNotRegular) || errors.Is(err, git.ErrTooLarge) || name != files.Plan && len(data) > max(maxNotes, len(p.notes[name])):
			violation(ruleLoopFile, name, "it must stay a plain file of modest size")
		case err != nil:
			return nil, nil, err
		case name == files.Guardrails:
			if err := plan.OnlyAppended(p.notes[name], data); err != nil {
				violation(ruleLoopFile, name, err.Error())
			}
		case name == files.Plan:
			rules := plan.Rules{Planner: p.step.Kind == policy.KindPlan, Name: name}
			if p.item != nil && p.step.Kind == policy.KindBuild {
				rules.Key = p.item.Key
			}
			if p.plan != r.plan {
				rules.Verified = r.plan
			}
			if c.reviewed, err = plan.Review(p.plan, data, rules); err != nil {
				return nil, nil, err
			}
			for _, reason := range c.reviewed.Violations {
				violation(rulePlan, name, reason)
			}
			for _, undone := range c.reviewed.Undone {
				r.note(p, "%s", undone)
			}
			switch {
			case len(c.reviewed.Violations) > 0 || bytes.Equal(c.reviewed.Data, data):
			case r.beside(name):
				c.Untracked[name] = c.reviewed.Data
			default:
				edits = append(edits, git.Set(name, c.reviewed.Data))
			}
		}
	}
	return edits, refusals, nil
}
