package worker

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/internal/agents"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/loop/ending"
	"github.com/ralph-box/ralph-box/loop/internal/loopfile"
	"github.com/ralph-box/ralph-box/loop/internal/phrase"
	"github.com/ralph-box/ralph-box/policy"
	"github.com/ralph-box/ralph-box/sandbox"
)

const (
	maxRefusals = 20       // that one turn is told of
	maxQuestion = 64 << 10 // bytes that are read of it; fewer are kept

	rulePlan     policy.GateRule = "plan"
	ruleLoopFile policy.GateRule = "loop_file"
	ruleCrossing policy.GateRule = "crossing"
)

// takeWork makes what an agent left the run's unverified work, if the gate lets it.
// It returns nil, with the pass's exit reason set, when there is nothing to verify.
func (p *pass) takeWork(ctx context.Context, t *turn) (*candidate, error) {
	p.keepScreenshots(t.work.Files)
	p.result.Salvaged = false
	if t.work.Tree == "" {
		p.refuse(record.Refused, policy.Refusal{Rule: ruleCrossing, Reason: t.work.Failure})
		return nil, nil
	}
	p.warnOfIgnored(t.work.Ignored)
	if nested := t.work.NestedGit; len(nested) > 0 {
		p.note("the .git in %s was left out, and the files beside it were kept", phrase.Some(nested))
	}
	c, err := newCandidate(ctx, p, *t)
	if err != nil {
		return nil, err
	}
	p.result.Changed = p.result.Changed || c.differs
	t.worked = p.result.Changed
	if t.worked && t.result.Ending == sandbox.TimedOut {
		p.fault.counts = false // too big an item is for the no-progress count
	}
	wrecked := t.work.Wrecked != ""
	if !wrecked {
		if err := c.judge(ctx); err != nil {
			return nil, err
		}
		p.record.Notices = c.verdict.Notices
		p.record.Dependencies = c.verdict.Dependencies
	}
	// Refused work is committed too, so that `ralph-box diff` can show it.
	if !c.differs && c.start.Same(p.Task.Base) {
		c.Snapshot = p.Task.Base
	} else if len(c.changes) > 0 {
		if err := c.commit(ctx, !wrecked && len(c.refusals) == 0); err != nil {
			return nil, err
		}
		p.record.Parent = p.Task.Landed.Commit
		p.record.Commit = c.Commit
	}
	switch {
	case wrecked:
		reason := t.work.Wrecked + "; leave the repository and the commits that have landed as they are"
		p.refuse(record.Wrecked, policy.Refusal{Rule: ruleCrossing, Reason: reason})
		return nil, nil
	case len(c.refusals) > 0:
		err := p.keepTheRest(ctx, c)
		p.refuse(record.Refused, c.refusals...)
		return nil, err
	}
	return p.accept(*t, c)
}

// accept keeps a candidate that the gate lets through. It returns nil if the check has nothing new to see.
func (p *pass) accept(t turn, c *candidate) (*candidate, error) {
	c.asLeft = c.tree == t.work.Tree
	if c.asLeft {
		p.Boxes.Holds(c.Commit)
	}
	p.hearDone(t, c)
	if err := p.keep(c.Snapshot); err != nil {
		return nil, err
	}
	stillFailing := p.Task.BaselineFailing && !p.result.Changed
	if !p.work.Same(p.Task.Base) && !stillFailing {
		return c, nil
	}
	p.record.ExitReason = record.NoChange
	if p.fault.counts {
		p.record.ExitReason = record.AgentFailed
	}
	return nil, nil
}

func (p *pass) keep(work record.Snapshot) error {
	p.work = work
	return p.SaveWork(work)
}

// keepTheRest keeps what the gate accepts of a refused candidate, if that is anything.
func (p *pass) keepTheRest(ctx context.Context, refused *candidate) error {
	rest, err := refused.salvage(ctx)
	if err != nil || rest == nil {
		return err
	}
	p.result.Salvaged = true
	return p.keep(rest.Snapshot)
}

// hearDone notes a claim to be done. With a plan, only the plan can say that.
func (p *pass) hearDone(t turn, c *candidate) {
	_, leftDone := collected(t.work, loopfile.Done)
	saidSo := leftDone || agents.Promised(t.said.Text, p.Brief.Config.Work.Promise)
	p.result.Promised = saidSo && !p.fault.counts
	if now := c.reviewed.Plan; leftDone && now != nil && !now.Complete() {
		p.note("a false %s was removed: the plan has %s", loopfile.Done, phrase.OpenItems(now.Remaining()))
	}
}

// hearQuestion reports whether a builder has said that it is blocked. Its work then waits, unverified, for the answer.
func (p *pass) hearQuestion(t turn) bool {
	data, left := collected(t.work, loopfile.Blocked)
	mayAsk := p.Task.Step.Kind == policy.KindBuild && !p.Brief.Interactive
	if !left || !mayAsk || p.record.ExitReason == record.Wrecked {
		return false
	}
	words := strings.ToValidUTF8(string(data[:min(len(data), maxQuestion)]), "")
	p.record.Question = cmp.Or(strings.TrimSpace(words), strings.TrimSpace(t.said.Text), "it did not say why")
	p.record.ExitReason = record.Asked
	return true
}

// collected returns a file that came back beside the tree.
func collected(w sandbox.Work, name string) (data []byte, exists bool) {
	if i := slices.IndexFunc(w.Files, func(f sandbox.File) bool { return f.Path == name }); i >= 0 {
		return append([]byte{}, w.Files[i].Data...), true
	}
	return nil, false
}

// refuse throws the pass's worktree away, and has the next pass told why.
func (p *pass) refuse(outcome record.Outcome, refusals ...policy.Refusal) {
	p.Rollback()
	p.cutShort = session{}
	p.result.Changed = true
	p.record.ExitReason = outcome
	promptFile := p.Brief.Files.Prompt
	for _, refusal := range refusals {
		if promptFile != "" && refusal.Rule == policy.RuleFixed && refusal.Path == promptFile {
			p.result.Ending = ending.New(ending.PromptEdited, "pass %d edited the prompt, %s, and was refused",
				p.Task.Pass, promptFile).WithFix("read the pass's log before you run again")
		}
	}
	p.refusals = min(len(refusals), maxRefusals)
	for _, refusal := range refusals[:p.refusals] {
		p.record.Refusals = append(p.record.Refusals, refusal)
		p.View.Refused(refusal)
	}
}

// warnOfIgnored tells of files that the agent meant to commit and the project's ignore rules keep out.
func (p *pass) warnOfIgnored(paths []string) {
	if len(paths) == 0 {
		return
	}
	never := p.Brief.NeverLands
	paths = slices.DeleteFunc(slices.Clone(paths), func(name string) bool { return loopfile.UnderAny(name, never) })
	if len(paths) > 0 {
		p.Report.Warn("pass %d added files that git ignores, and they were left out: %s",
			p.Task.Pass, phrase.Some(paths))
	}
}
