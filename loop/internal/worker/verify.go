package worker

import (
	"context"
	"slices"

	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/loop/internal/boxes"
	"github.com/ralph-box/ralph-box/loop/internal/check"
	"github.com/ralph-box/ralph-box/loop/internal/evidence"
	"github.com/ralph-box/ralph-box/loop/internal/repo"
	"github.com/ralph-box/ralph-box/loop/internal/schedule"
)

// verifier decides whether a pass's candidate may land.
type verifier struct {
	*pass
	c *candidate
}

// verify runs the checks on a candidate, and asks what they are worth.
// If nothing is red, the pass's exit reason is that it landed.
func (v verifier) verify(ctx context.Context) error {
	v.Report.Enter(record.Verifying)
	if red, err := v.failOnMarkers(ctx); red || err != nil {
		return err
	}
	inquiry := evidence.Open(v.caseOf(), v.Checker, v.Private, v.caller())
	cancel := inquiry.Ahead(ctx)
	defer cancel()
	checked, green, err := v.runRequired(ctx)
	if !green {
		return err
	}
	claims, green, err := v.runVerifies(ctx)
	if !green {
		return err
	}
	found, err := inquiry.Ask(ctx, checked, claims)
	if err != nil {
		return err
	}
	if red := found.Red; red != nil {
		v.record.Checks = append(v.record.Checks, red.Check)
		v.advice = red.Advice
		v.View.Found(red.Advice)
		v.failCheck()
		return nil
	}
	v.takeFindings(claims, found)
	v.result.Runners = evidence.Runners(checked.Results)
	return v.succeed(ctx)
}

func (v verifier) caseOf() evidence.Case {
	t := v.Task
	work := evidence.Case{
		Commit: v.c.Commit, Landed: t.Landed.Commit, Start: t.Start, Fork: t.Fork, LoopFiles: v.Brief.Files.Writable(),
		HadResults: t.HadResults, Ran: v.ran,
		Rewrites: t.Rewrites, Proofs: t.Proofs, BaselineFailing: t.BaselineFailing,
	}
	for _, change := range v.c.changes {
		if !slices.Contains(work.LoopFiles, change.Path) {
			work.Code = append(work.Code, change.Path)
		}
	}
	return work
}

// runRequired returns the verdict of the project's check, which is zero if the candidate needs none.
func (v verifier) runRequired(ctx context.Context) (checked check.Verdict, green bool, err error) {
	if v.c.Commit == v.Task.Landed.Commit && !v.Task.BaselineFailing {
		return checked, true, nil
	}
	for _, job := range v.Checker.Required(v.c.Commit) {
		verdict, err := v.runCheck(ctx, job, v.Checker.Run)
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
func (v verifier) runVerifies(ctx context.Context) (claims []evidence.Claim, green bool, err error) {
	t, finished, changes := v.Task, v.c.finished(), v.c.changes
	if len(finished) > 0 && t.Start != t.Landed.Commit {
		changes, err = v.Private.Changes(ctx, t.Start, v.c.tree)
		if err != nil {
			return nil, false, err
		}
	}
	for _, item := range finished {
		claim := evidence.Claim{Changed: !v.onlyLoopFiles(changes)}
		claim.Command, claim.Trusted = t.VerifyFor(item)
		if claim.Command != "" {
			job := check.Job{Name: "verify", Command: claim.Command, Commit: v.c.Commit}
			claim.Verify, err = v.runCheck(ctx, job, v.Checker.Verify)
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
func (v verifier) runCheck(ctx context.Context, job check.Job, run checkFunc) (check.Verdict, error) {
	t, cfg, finished := v.Task, v.Brief.Config, len(v.c.finished())
	finishesPlan := finished > 0 && finished >= t.Remaining
	job.Last = finishesPlan || cfg.Invocation.SinglePass || t.Pass >= cfg.Limits.MaxIterations+t.Uncounted
	v.result.Checked = v.c.Commit
	verdict, err := run(ctx, v.caller(), job)
	if err != nil {
		return check.Verdict{}, err
	}
	v.record.Checks = append(v.record.Checks, verdict.Check)
	v.record.Flaky = append(v.record.Flaky, verdict.Flaky...)
	if !verdict.Green {
		v.failedHidden = verdict.Hidden()
		v.failCheck()
	}
	return verdict, nil
}

func (v verifier) failCheck() {
	v.record.ExitReason = record.CheckFailed
	// While the baseline fails nothing can land, so an unverified tick is all the progress there is.
	v.result.Ticked = v.Task.BaselineFailing && v.c.progressed()
}

// takeFindings records the evidence, and grades the items by it.
func (v verifier) takeFindings(claims []evidence.Claim, found evidence.Findings) {
	v.record.Evidence = v.record.Then(found.Evidence)
	v.result.Rewrote = found.Rewrote
	for _, text := range found.Notes {
		v.note("%s", text)
	}
	for _, doubt := range found.Doubts {
		v.View.Doubted(doubt)
	}
	doubted := len(found.Doubts)+len(v.Task.Doubts) > 0
	for i, item := range v.c.finished() {
		grade := record.Checked
		switch {
		case !claims[i].Changed:
			grade = record.Claimed
		case found.Proved[i] && !doubted:
			grade = record.Proved
		}
		v.result.Finished = append(v.result.Finished, schedule.Finished{Key: item.Key, Grade: grade})
		v.record.Grade = grade
	}
}

// succeed has the commit's trailers say what was seen. Its files and its parent stay as they were checked.
func (v verifier) succeed(ctx context.Context) error {
	v.notesOnly = v.c.isOnlyNotes()
	if v.notesOnly { // which make no commit of their own
		v.record.Parent = ""
		v.record.Commit = ""
	}
	// A doubt needs a commit to carry it, even if the work has none.
	if !v.notesOnly && (v.c.Commit != v.Task.Landed.Commit || len(v.record.Doubts) > 0) {
		if err := v.c.commit(ctx, true); err != nil {
			return err
		}
		v.work.Commit = v.c.Commit
		v.record.Parent = v.Task.Landed.Commit
		v.record.Commit = v.c.Commit
		v.result.Checked = v.c.Commit
		if v.c.asLeft {
			v.Boxes.Holds(v.c.Commit)
		}
	}
	v.message = repo.Message{Text: v.c.text(), Facts: v.c.facts()}
	v.work.Messages = nil
	v.record.ExitReason = record.Landed
	v.record.ItemsCheckedOff = len(v.result.Finished)
	v.result.Ticked = v.c.progressed()
	v.result.Plan = v.c.reviewed.Plan
	if !v.Brief.Files.IsUntracked(v.Brief.Files.Plan) {
		v.result.PlanMoved = v.c.planMoved
	}
	return nil
}
