package evidence

import (
	"context"
	"fmt"
	"slices"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/project/runner"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/loop/internal/check"
)

// weight is what an item's verify command shows.
type weight struct {
	shown
	proved  bool
	doubted bool // and why has been said
}

// askClaims asks what each item's verify command shows, and whether any test shows the change.
func (q *Inquiry) askClaims(ctx context.Context, claims []Claim) error {
	best, owed := noTestChanged, ""
	for i, claim := range claims {
		if claim.Command == "" {
			continue
		}
		q.see(record.VerifyPassed)
		w, err := q.weigh(ctx, claim)
		if err != nil {
			return err
		}
		if w.proved && len(claim.Verify.Flaky) > 0 {
			q.gap("a sure failure before the work, as the verify command is flaky")
			w = weight{doubted: true}
		}
		q.note(func(f *Findings) { f.Proved[i] = w.proved })
		best = max(best, w.shown)
		if w.shown < didNotBuild && !w.doubted {
			owed = claim.Verify.Command
		}
	}
	if best < didNotBuild && len(q.Code) > 0 {
		byCheck, err := q.showChange(ctx, q.checker.Config.Work.Check, q.checked.Results, q.Landed)
		if err != nil {
			return err
		}
		best = max(best, byCheck)
	}
	switch {
	case best == failed:
		q.see(record.RedToGreen)
	case best == didNotBuild:
		q.see(record.RedToGreen)
		q.see(record.OnlyByBuild)
	case best == notReached:
		q.gap("whether a test shows the change: on the old code, the command did not come to the new tests")
	case best == allGreen && owed != "":
		q.doubt(record.NoRedToGreen, q.describeIdleTests(ctx, owed))
	}
	return nil
}

func (q *Inquiry) describeIdleTests(ctx context.Context, command string) string {
	changes, _ := q.mixer.testChanges(ctx, q.Start, q.Commit) // it only words the doubt
	var written []runner.Test
	for _, c := range changes {
		for _, name := range slices.Concat(c.Added, c.Touched) {
			written = append(written, named(c.Path, name))
		}
	}
	text := fmt.Sprintf("`%s` passes, but the tests that the work adds or edits pass on the old code too", command)
	if len(written) == 0 {
		return text
	}
	return text + ": " + names(written)
}

func (q *Inquiry) verifyOn(claim Claim, name string, commit git.ID) check.Job {
	return check.Job{Name: "verify, " + name, Command: claim.Command, Commit: commit}
}

func (q *Inquiry) weigh(ctx context.Context, claim Claim) (weight, error) {
	now := claim.Verify.Results
	meansTests := len(now.Runners) > 0 || len(runner.Recognise(claim.Command)) > 0
	if !claim.Trusted {
		s, err := q.showChange(ctx, claim.Command, now, q.Start)
		return weight{shown: s}, err
	}
	if !claim.Changed && !meansTests {
		return weight{}, nil
	}
	before, err := q.run(ctx, q.verifyOn(claim, "before the work", q.Start))
	switch {
	case err != nil:
		return weight{}, err
	case len(now.Runners)+len(before.Results.Runners) == 0 || before.Results.Terse:
		return q.weighCommand(ctx, claim, before)
	case len(now.Tests)+len(before.Results.Tests) == 0 && !runner.OnlyRunsTests(claim.Command):
		// Either the command keeps its runner from naming tests, or the work does.
		q.doubt(record.NoRedToGreen, fmt.Sprintf("`%s` exits 0, and was seen to pass no test", claim.Verify.Command))
		return weight{doubted: true}, nil
	}
	return q.weighTests(ctx, claim, before)
}

// weighCommand is for a verify command that gives no results, so that only its exit status speaks.
func (q *Inquiry) weighCommand(ctx context.Context, claim Claim, before check.Verdict) (weight, error) {
	if !claim.Changed || !q.failedForReal(claim, before) {
		return weight{doubted: !before.Green}, nil
	}
	for _, tests := range []git.ID{q.Start, q.Fork} {
		changes, err := q.mixer.testChanges(ctx, tests, q.Commit)
		edited := edits(changes)
		if err != nil {
			return weight{}, err
		}
		if len(edited) == 0 {
			continue
		}
		asItWas, err := q.mixer.mix(ctx, tests, q.Commit, edited)
		if err != nil {
			return weight{}, err
		}
		verdict, err := q.insist(ctx, q.verifyOn(claim, "with the earlier tests", asItWas))
		if err != nil || !verdict.Green {
			q.doubt(record.OldTestsFail, fmt.Sprintf("`%s` passes only with the branch's edits of tests or fixtures, "+
				"such as %s", claim.Verify.Command, edited[0].Path))
			return weight{doubted: true}, err
		}
	}
	return weight{shown: failed, proved: true}, nil
}

// failedForReal reports a verify command that was red before the work, by its own exit. If not, it says why.
func (q *Inquiry) failedForReal(claim Claim, before check.Verdict) bool {
	switch {
	case before.Green && claim.Changed:
		const note = "its verify command passed before the work too, so it proves nothing"
		q.note(func(f *Findings) { f.Notes = append(f.Notes, note) })
	case !before.Green && !before.Exited:
		q.doubt(record.NoFailureBefore,
			fmt.Sprintf("before the work, `%s` %s, so it was never seen to fail", claim.Verify.Command, before.Result))
	}
	return !before.Green && before.Exited
}

// weighTests is for a verify command that runs tests. Those that the operator wrote must pass as they wrote them.
func (q *Inquiry) weighTests(ctx context.Context, claim Claim, before check.Verdict) (weight, error) {
	asWritten, err := q.runWithTestsOf(ctx, q.Fork, q.verifyOn(claim, "with the operator's tests", ""))
	if err != nil {
		return weight{}, err
	}
	origin := before
	if asWritten.job.Commit != q.Commit && q.Fork != q.Start {
		origin, err = q.runAt(ctx, q.verifyOn(claim, "on the operator's commit", q.Fork))
		if err != nil {
			return weight{}, err
		}
	}
	if len(origin.Results.Broken)+len(origin.Results.With(runner.Failed)) == 0 {
		if kept, err := q.keepsLandedTests(ctx, claim, before.Results); !kept {
			return weight{doubted: true}, err
		}
		return q.weighOwnTests(ctx, claim, before, asWritten)
	}
	passed, err := operators{q}.pass(ctx, claim, origin.Results, asWritten)
	if !passed {
		return weight{doubted: true}, err
	}
	started, err := q.mixer.olderTests(ctx, q.Fork, q.Start)
	if err == nil {
		before, err = q.run(ctx, q.verifyOn(claim, "before the work", started))
	}
	if err != nil || !claim.Changed || !q.failedForReal(claim, before) {
		return weight{doubted: !before.Green}, err
	}
	if !asWritten.Green { // the rest of it may not have run
		return weight{shown: failed}, nil
	}
	return weight{shown: failed, proved: true}, q.probeVerify(ctx, claim)
}

// keepsLandedTests doubts the work unless the tests that an earlier item left failing now pass, unchanged.
func (q *Inquiry) keepsLandedTests(ctx context.Context, claim Claim, before runner.Results) (bool, error) {
	if len(before.Broken)+len(before.With(runner.Failed)) == 0 {
		return true, nil
	}
	asLanded, err := q.runWithTestsOf(ctx, q.Start, q.verifyOn(claim, "with the tests as they landed", ""))
	owed := unpassed(before, asLanded.Verdict, runner.Results{})
	if err == nil && len(owed) > 0 {
		q.doubt(record.OldTestsFail, "these failed before the work, and as they were they still do: "+names(owed))
	}
	return err == nil && len(owed) == 0, err
}

// runAt is run, for a commit that the boxes' history may not reach.
func (q *Inquiry) runAt(ctx context.Context, job check.Job) (_ check.Verdict, err error) {
	job.Commit, err = q.mixer.commit(ctx, job.Commit)
	if err != nil {
		return check.Verdict{}, err
	}
	return q.run(ctx, job)
}

// weighOwnTests is for a verify command that names tests which the agent was to write.
func (q *Inquiry) weighOwnTests(
	ctx context.Context, claim Claim, before check.Verdict, asWritten earlier,
) (weight, error) {
	now := claim.Verify.Results
	if len(now.With(runner.Passed)) == 0 {
		q.doubt(record.NoRedToGreen, fmt.Sprintf("`%s` exits 0, but passes no test", claim.Verify.Command))
		return weight{doubted: true}, nil
	}
	if len(before.Results.With(runner.Passed)) > 0 {
		if _, err := q.judgeEarlier(ctx, asWritten); err != nil {
			return weight{}, err
		}
	}
	s, err := q.showChange(ctx, claim.Command, now, q.Start)
	switch {
	case err != nil:
		return weight{}, err
	case s == failed:
		return weight{shown: s, proved: true}, q.probeVerify(ctx, claim)
	case s == didNotBuild:
		q.gap("a failure of the new tests on the old code: they do not build there, so the item is not proved")
	case s == noTestChanged && q.failedForReal(claim, before): // in something other than a test
		return weight{shown: failed, proved: claim.Changed}, nil
	}
	return weight{shown: s}, nil
}

// probeVerify asks of a verify command what is asked of the check, unless it is the check.
func (q *Inquiry) probeVerify(ctx context.Context, claim Claim) error {
	if claim.Command == q.checker.Config.Work.Check {
		return nil
	}
	_, err := q.probe(ctx, claim.Command, claim.Verify.Results, q.Start)
	return err
}
