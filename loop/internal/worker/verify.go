package worker

import (
	"context"
	"slices"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/loop/internal/boxes"
	"github.com/ralph-box/ralph-box/loop/internal/check"
	"github.com/ralph-box/ralph-box/loop/internal/evidence"
	"github.com/ralph-box/ralph-box/loop/internal/schedule"
)

// verify runs the checks on a candidate, and asks what they are worth.
// If nothing is red, the pass's exit reason is that it landed.
func (p *pass) verify(ctx context.Context, c *candidate) error {
	p.Report.Status.Enter(record.Verifying)
	inquiry := evidence.Open(p.caseOf(c), p.Checker, p.Private, p.caller())
	cancel := inquiry.Ahead(ctx)
	defer cancel()
	checked, green, err := p.runRequired(ctx, c)
	if !green {
		return err
	}
	claims, green, err := p.runVerifies(ctx, c)
	if !green {
		return err
	}
	found, err := inquiry.Ask(ctx, checked, claims)
	if err != nil {
		return err
	}
	if red := found.Red; red != nil {
		p.record.Checks = append(p.record.Checks, red.Check)
		p.advice = red.Advice
		p.View.Found(red.Advice)
		p.failCheck(c)
		return nil
	}
	p.takeFindings(c, claims, found)
	for _, name := range checked.Results.Runners {
		p.result.Runners = append(p.result.Runners, string(name))
	}
	return p.succeed(ctx, c)
}

func (p *pass) caseOf(c *candidate) evidence.Case {
	t := p.Task
	work := evidence.Case{
		Commit: c.Commit, Landed: t.Landed.Commit, Start: t.Start, Fork: t.Fork, LoopFiles: p.Brief.Files.Writable(),
		HadResults: t.HadResults, Rewrites: t.Rewrites, Proofs: t.Proofs, BaselineFailing: t.BaselineFailing,
	}
	for _, change := range c.changes {
		if !slices.Contains(work.LoopFiles, change.Path) {
			work.Code = append(work.Code, change.Path)
		}
	}
	return work
}

// runRequired returns the verdict of the project's check, which is zero if the candidate needs none.
func (p *pass) runRequired(ctx context.Context, c *candidate) (checked check.Verdict, green bool, err error) {
	if c.Commit == p.Task.Landed.Commit && !p.Task.BaselineFailing {
		return checked, true, nil
	}
	for _, job := range p.Checker.Required(c.Commit) {
		verdict, err := p.runCheck(ctx, c, job, p.Checker.Run)
		if !verdict.Green {
			return checked, false, err
		}
		if !job.Hidden {
			checked = verdict
		}
	}
	return checked, true, nil
}

// runVerifies returns a claim for each item that the candidate finishes.
func (p *pass) runVerifies(ctx context.Context, c *candidate) (claims []evidence.Claim, green bool, err error) {
	t, finished, changes := p.Task, c.finished(), c.changes
	if len(finished) > 0 && t.Start != t.Landed.Commit {
		changes, err = p.Private.Changes(ctx, t.Start, c.tree)
		if err != nil {
			return nil, false, err
		}
	}
	for _, item := range finished {
		claim := evidence.Claim{Changed: !p.onlyLoopFiles(changes)}
		claim.Command, claim.Trusted = t.VerifyFor(item)
		if claim.Command != "" {
			job := check.Job{Name: "verify", Command: claim.Command, Commit: c.Commit}
			claim.Verify, err = p.runCheck(ctx, c, job, p.Checker.Verify)
			if !claim.Verify.Green {
				return nil, false, err
			}
		}
		claims = append(claims, claim)
	}
	return claims, true, nil
}

type checkFunc = func(context.Context, boxes.Caller, check.Job) (check.Verdict, error)

// runCheck records a verdict. After an error, that is not green.
func (p *pass) runCheck(ctx context.Context, c *candidate, job check.Job, run checkFunc) (check.Verdict, error) {
	t, cfg, finished := p.Task, p.Brief.Config, len(c.finished())
	finishesPlan := finished > 0 && finished >= t.Remaining
	job.Last = finishesPlan || cfg.Invocation.SinglePass || t.Pass >= cfg.Limits.MaxIterations
	p.result.Checked = c.Commit
	verdict, err := run(ctx, p.caller(), job)
	if err != nil {
		return check.Verdict{}, err
	}
	p.record.Checks = append(p.record.Checks, verdict.Check)
	p.record.Flaky = append(p.record.Flaky, verdict.Flaky...)
	if !verdict.Green {
		p.failedHidden = verdict.Hidden()
		p.failCheck(c)
	}
	return verdict, nil
}

func (p *pass) failCheck(c *candidate) {
	p.record.ExitReason = record.CheckFailed
	// While the baseline fails nothing can land, so an unverified tick is all the progress there is.
	p.result.Ticked = p.Task.BaselineFailing && c.progressed()
}

// takeFindings records the evidence, and grades the items by it.
func (p *pass) takeFindings(c *candidate, claims []evidence.Claim, found evidence.Findings) {
	p.record.Evidence = p.record.Then(found.Evidence)
	p.result.Rewrote = found.Rewrote
	for _, text := range found.Notes {
		p.note("%s", text)
	}
	for _, doubt := range found.Doubts {
		p.View.Doubted(doubt)
	}
	doubted := len(found.Doubts)+len(p.Task.Doubts) > 0
	for i, item := range c.finished() {
		grade := record.Checked
		switch {
		case !claims[i].Changed:
			grade = record.Claimed
		case found.Proved[i] && !doubted:
			grade = record.Proved
		}
		p.result.Finished = append(p.result.Finished, schedule.Finished{Key: item.Key, Grade: grade})
		p.record.Grade = grade
	}
}

// succeed has the commit's trailers say what was seen. Its files and its parent stay as they were checked.
func (p *pass) succeed(ctx context.Context, c *candidate) error {
	p.notesOnly = c.isOnlyNotes()
	if p.notesOnly { // which make no commit of their own
		p.record.Parent = ""
		p.record.Commit = ""
	}
	if !p.notesOnly && c.Commit != p.Task.Landed.Commit {
		if err := c.commit(ctx, true); err != nil {
			return err
		}
		p.work.Commit = c.Commit
		p.record.Parent = p.Task.Landed.Commit
		p.record.Commit = c.Commit
		p.result.Checked = c.Commit
		if c.asLeft {
			p.Boxes.Holds(c.Commit)
		}
	}
	p.work.Messages = nil
	p.record.ExitReason = record.Landed
	p.record.ItemsCheckedOff = len(p.result.Finished)
	p.result.Ticked = c.progressed()
	p.result.Plan = c.reviewed.Plan
	if !p.Brief.Files.IsUntracked(p.Brief.Files.Plan) {
		p.result.PlanMoved = c.planMoved
	}
	return nil
}

func (p *pass) onlyLoopFiles(changes []git.Change) bool {
	loopFiles := p.Brief.Files.Writable()
	return !slices.ContainsFunc(changes, func(c git.Change) bool { return !slices.Contains(loopFiles, c.Path) })
}
