package worker

import (
	"context"
	"slices"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/plan"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/loop/internal/check"
	"github.com/ralph-box/ralph-box/loop/internal/schedule"
	"github.com/ralph-box/ralph-box/policy"
)

// verify runs the checks on a candidate. If all are green, the pass's exit reason is that it landed.
func (p *pass) verify(ctx context.Context, c *candidate) error {
	p.Report.Status.Enter(record.Verifying)
	t, cfg, finished := p.Task, p.Brief.Config, c.finished()
	finishesPlan := len(finished) > 0 && len(finished) >= t.Remaining
	last := finishesPlan || cfg.Invocation.SinglePass || t.Pass >= cfg.Limits.MaxIterations
	for _, job := range p.checksFor(c, finished) {
		job.Last = last
		p.result.Checked = c.Commit
		verdict, err := p.Checker.Run(ctx, p.caller(), job)
		if err != nil {
			return err
		}
		p.record.Checks = append(p.record.Checks, verdict.Check)
		if !verdict.Green {
			p.record.ExitReason = record.CheckFailed
			p.failedHidden = verdict.Hidden()
			// While the baseline fails nothing can land, so an unverified tick is all the progress there is.
			p.result.Ticked = t.BaselineFailing && c.progressed()
			return nil
		}
		p.passed = append(p.passed, verdict)
	}
	var graded []schedule.Finished
	for _, item := range finished {
		grade, err := p.grade(ctx, c, item, last)
		if err != nil {
			return err
		}
		graded = append(graded, schedule.Finished{Key: item.Key, Grade: grade})
	}
	p.work.Messages = nil
	p.record.ExitReason = record.Landed
	p.record.ItemsCheckedOff = len(graded)
	if len(graded) > 0 {
		p.record.Grade = graded[len(graded)-1].Grade
	}
	p.result.Ticked = c.progressed()
	p.result.Plan = c.reviewed.Plan
	p.result.Finished = graded
	if !p.Brief.Files.IsUntracked(p.Brief.Files.Plan) {
		p.result.PlanMoved = c.planMoved
	}
	p.notesOnly = c.isOnlyNotes()
	if p.notesOnly { // which make no commit of their own
		p.record.Parent = ""
		p.record.Commit = ""
	}
	return nil
}

// checksFor lists the run's checks, and then the verify commands of the items that the candidate speaks for.
func (p *pass) checksFor(c *candidate, finished []plan.Item) (jobs []check.Job) {
	t := p.Task
	if c.Commit != t.Landed.Commit || t.BaselineFailing {
		jobs = p.Checker.Required(c.Commit)
	}
	held := slices.Clone(finished)
	if t.Step.Kind == policy.KindFix && t.Item != nil && t.Item.State == plan.Done {
		held = append(held, *t.Item) // or a fix could undo what was proved
	}
	for _, item := range held {
		if command, _ := t.VerifyFor(item); command != "" {
			jobs = append(jobs, check.Job{Name: "verify", Command: command, Commit: c.Commit})
		}
	}
	return jobs
}

// grade weighs an item against the commit at which work on it began.
func (p *pass) grade(ctx context.Context, c *candidate, item plan.Item, last bool) (record.Grade, error) {
	t, changes := p.Task, c.changes
	if t.Start != t.Landed.Commit {
		var err error
		changes, err = p.Private.Changes(ctx, t.Start, c.tree)
		if err != nil {
			return "", err
		}
	}
	if p.onlyLoopFiles(changes) {
		return record.Claimed, nil
	}
	command, trusted := t.VerifyFor(item)
	if !trusted {
		return record.Checked, nil
	}
	job := check.Job{Name: "verify, before the work", Command: command, Commit: t.Start, Quiet: true, Last: last}
	before, err := p.Checker.Run(ctx, p.caller(), job)
	if before.Green {
		p.note("its verify command passed before the work too, so it proves nothing")
		return record.Checked, err
	}
	return record.Proved, err
}

func (p *pass) onlyLoopFiles(changes []git.Change) bool {
	loopFiles := p.Brief.Files.Writable()
	return !slices.ContainsFunc(changes, func(c git.Change) bool { return !slices.Contains(loopFiles, c.Path) })
}
