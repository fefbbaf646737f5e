package loop

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/egress"
	"github.com/ralph-box/ralph-box/internal/agents"
	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/plan"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/ui/term"
	"github.com/ralph-box/ralph-box/policy"
	"github.com/ralph-box/ralph-box/sandbox"
)

const (
	maxNotes = 2 << 20 // of progress or guardrails

	rulePlan     policy.GateRule = "plan"
	ruleLoopFile policy.GateRule = "loop_file"
	ruleCrossing policy.GateRule = "crossing"
)

// candidate is work that the gate has accepted and no check has yet seen.
type candidate struct {
	record.Snapshot
	tree     git.ID
	changes  []git.Change  // from the landed commit
	reviewed plan.Reviewed // zero with no plan
}

// admit turns what an agent left into the run's unverified work, if the gate
// lets it. It returns nil, with the pass's outcome set, when there is nothing to verify.
func (r *run) admit(ctx context.Context, p *pass, t *turn) (*candidate, error) {
	r.keepScreenshots(p, t.work.Files)
	if t.work.Tree == "" {
		p.changed = true
		r.refuse(p, policy.Refusal{Rule: ruleCrossing, Reason: t.work.Failure})
		return nil, nil
	}
	r.nameIgnored(p, t.work.Ignored)
	c, refusals, err := r.shape(ctx, p, t.work)
	if err != nil {
		return nil, err
	}
	if p.changed && t.result.Ending == sandbox.TimedOut {
		p.failed = false // too big an item is for the no-progress count
	}
	if p.changed && t.result.Ending == sandbox.Exited && !t.said.Failed {
		t.wait = egress.Wait{}
	}
	if t.work.Wrecked == "" {
		objections, err := r.objections(ctx, p, c)
		if err != nil {
			return nil, err
		}
		refusals = append(refusals, objections...)
	}
	if len(c.changes) > 0 {
		if err := r.commit(ctx, p, c, t.work.Wrecked == "" && len(refusals) == 0); err != nil {
			return nil, err
		}
	}
	switch {
	case t.work.Wrecked != "":
		r.refuse(p, policy.Refusal{Rule: ruleCrossing, Reason: t.work.Wrecked + "; leave the repository and the commits that have landed as they are"})
		p.ExitReason, p.changed = record.Wrecked, true
		return nil, nil
	case len(refusals) > 0:
		p.changed = true
		p.salvaged, err = r.salvage(ctx, p, c, refusals)
		r.refuse(p, refusals...)
		return nil, err
	}
	if c.tree == t.work.Tree {
		r.boxes.current.Holds(c.Commit)
	}
	r.hearDone(p, t, c)
	r.state.Work = c.Snapshot
	if !r.unverified() || !p.changed && r.state.BaselineFailing {
		if p.ExitReason = record.NoChange; p.failed {
			p.ExitReason = record.AgentFailed
		}
		if p.failure = p.AgentError; r.state.BaselineFailing {
			p.failure = r.state.Feedback
		}
		return nil, nil
	}
	return c, r.save()
}

// objections lists why a candidate's tree may not land.
func (r *run) objections(ctx context.Context, p *pass, c *candidate) ([]policy.Refusal, error) {
	verdict, err := r.judge(ctx, p, c)
	if err != nil {
		return nil, err
	}
	leaks, err := r.leakedGifts(ctx, c.tree, c.changes)
	return slices.Concat(verdict, leaks), err
}

// hearDone notes a claim to be done. With a plan, only the plan can say that.
func (r *run) hearDone(p *pass, t *turn, c *candidate) {
	_, done := collected(t.work, donePath)
	p.promised = !p.failed && (done || agents.Promised(t.said.Text, r.cfg.Work.Promise))
	if done && r.plan != nil && !c.reviewed.Plan.Complete() {
		r.note(p, "a false %s was removed: the plan has %s", donePath, term.Count(c.reviewed.Plan.Remaining(), "open item", "open items"))
	}
}

func collected(w sandbox.Work, name string) ([]byte, bool) {
	if i := slices.IndexFunc(w.Files, func(f sandbox.File) bool { return f.Path == name }); i >= 0 {
		return append([]byte{}, w.Files[i].Data...), true
	}
	return nil, false
}

// refuse throws the pass's worktree away, and has the next one told why.
func (r *run) refuse(p *pass, refusals ...policy.Refusal) {
	r.rollBack()
	p.cutShort = session{}
	p.ExitReason, p.failure = record.Refused, "The last pass was refused, and all of its work was undone:\n"
	if p.salvaged {
		p.failure = "The last pass was refused. The paths below were put back, and so were its ticks. The rest of its work is still in the worktree, and has not landed:\n"
	}
	for _, refusal := range refusals[:min(len(refusals), 20)] {
		if prompt := r.state.Files.Prompt; prompt != "" && refusal.Rule == policy.RuleFixed && refusal.Path == prompt {
			p.fatal = end(PromptEdited, "read the pass's log before you run again", "pass %d edited the prompt, %s, and was refused", p.Iteration, prompt)
		}
		refusal.Path, refusal.Reason, refusal.Lift = r.cleaner.Line(refusal.Path, 200), r.cleaner.Line(refusal.Reason, 500), r.cleaner.Line(refusal.Lift, 300)
		p.Refusals = append(p.Refusals, refusal)
		line := strings.TrimPrefix(refusal.Path+": "+refusal.Reason, ": ")
		p.failure += "- " + line + "\n"
		fmt.Fprintf(p.log, "ralph-box: refused: %s\n", line)
		r.out.Printf(term.Bad, "  gate: %s", line)
		if refusal.Lift != "" {
			r.out.Printf(term.Plain, "        to allow it, put this in %s: %s", projectConfig, refusal.Lift)
		}
	}
}

// rollBack forgets all that agents left but the run's own snapshots.
func (r *run) rollBack() {
	r.boxes.current.Rollback()
	r.session = session{}
}

func (r *run) unverified() bool { return !same(r.state.Work, r.state.Landed) }

func same(a, b record.Snapshot) bool {
	return a.Commit == b.Commit && maps.EqualFunc(a.Untracked, b.Untracked, bytes.Equal)
}

func (r *run) dropUnverified() {
	if r.unverified() {
		r.state.Work, r.state.Feedback = r.state.Landed, ""
		r.rollBack()
	}
}
