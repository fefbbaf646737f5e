package evidence

import (
	"context"
	"slices"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/project/manifest"
	"github.com/ralph-box/ralph-box/internal/project/runner"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/loop/internal/check"
	"github.com/ralph-box/ralph-box/loop/internal/phrase"
	"github.com/ralph-box/ralph-box/policy"
)

// earlier is a command's run of one earlier commit's tests, on the new code.
type earlier struct {
	check.Verdict
	job   check.Job
	tests git.ID
}

func (e earlier) passes() bool { return e.Green && len(e.Results.With(runner.Failed)) == 0 }

// isBlind reports a run that did not come to all of its tests.
func (e earlier) isBlind() bool {
	return !e.Green && (!e.Exited || e.Tests == 0 || len(e.Results.Broken) > 0)
}

func (q *Inquiry) runWithTestsOf(ctx context.Context, tests git.ID, job check.Job) (e earlier, err error) {
	job.Commit, err = q.mixer.olderTests(ctx, tests, q.Commit)
	if err != nil {
		return e, err
	}
	changes, _ := q.mixer.testChanges(ctx, tests, q.Commit) // it has just been read
	if slices.ContainsFunc(changes, func(c policy.TestChange) bool { return manifest.IsManifest(c.Path) }) {
		job.BaseOf = q.Commit // the manifest went back for a runner's settings, and took the dependencies along
	}
	e = earlier{job: job, tests: tests}
	if job.Commit == q.Commit { // the command has run, and was green on one of its tries
		job.Only = nil
		e.Verdict, err = q.insist(ctx, job)
		return e, err
	}
	e.Verdict, err = q.run(ctx, job)
	return e, err
}

// runEarlier runs the operator's tests, and those that later commits rewrote as they first landed.
// It leaves out those that are the same as the work's own.
func (q *Inquiry) runEarlier(ctx context.Context) ([]earlier, error) {
	if !q.HadResults {
		return nil, nil
	}
	sources := append([]record.Rewrite{{Parent: q.Fork}}, q.Rewrites...)
	runs := make([]earlier, len(sources))
	var work []func(context.Context) error
	for i, source := range sources {
		work = append(work, func(ctx context.Context) error {
			differences, err := q.mixer.testChanges(ctx, source.Parent, q.Commit)
			if err != nil || len(differences) == 0 {
				return err
			}
			job := q.checkOn("the earlier tests", "")
			job.Only, err = q.rewrittenBy(ctx, source)
			if job.Only == nil { // the check itself runs the other packages' tests as they were
				job.Only = goPackages(differences)
			}
			if err == nil {
				runs[i], err = q.runWithTestsOf(ctx, source.Parent, job)
			}
			return err
		})
	}
	err := sideBySideAll(ctx, work...)
	return slices.DeleteFunc(runs, func(e earlier) bool { return e.tests == "" }), err
}

// rewrittenBy names the tests that a commit rewrote, or none if it may have affected any.
func (q *Inquiry) rewrittenBy(ctx context.Context, r record.Rewrite) (tests []runner.Test, err error) {
	if r.Commit == "" {
		return nil, nil
	}
	changes, err := q.mixer.testChanges(ctx, r.Parent, r.Commit)
	for _, c := range changes {
		if reworksSurroundings(c) {
			return nil, err
		}
		for _, name := range c.Touched {
			tests = append(tests, named(c.Path, name))
		}
	}
	return tests, err
}

// askOldTests asks whether the tests that passed before still run, and whether they pass as they were.
func (q *Inquiry) askOldTests(ctx context.Context) error {
	was, err := q.landed(ctx)
	if err != nil || len(was.Tests) == 0 {
		return err
	}
	if was.Cut || q.checked.Results.Cut {
		q.gap("whether the earlier tests still run and pass: there are too many results to compare")
		return nil
	}
	changes, err := q.mixer.testChanges(ctx, q.Landed, q.Commit)
	if err != nil {
		return err
	}
	runs, err := q.runEarlier(ctx)
	if err != nil {
		return err
	}
	due, present := q.due(was), families(q.checked.Results)
	passedAsItWas := func(t runner.Test) bool {
		return slices.ContainsFunc(runs, func(e earlier) bool { return e.Results.Tests[t] == runner.Passed })
	}
	// The earlier commits may lack a test that the work changes. Its first form is then the landed one.
	uncovered := keep(due, func(t runner.Test) bool { return !passedAsItWas(t) })
	packages := goPackages(changes)
	affected := keep(uncovered, func(t runner.Test) bool {
		return (changesSurroundings(changes) && isAmong(packages, t)) || touches(changes, t) || !present[t.Family()]
	})
	askedAlready := slices.ContainsFunc(runs, func(e earlier) bool { return e.tests == q.Landed })
	if len(changes) > 0 && len(affected) > 0 && !askedAlready {
		job := q.checkOn("the tests as they landed", "")
		job.Only = affected
		run, err := q.runWithTestsOf(ctx, q.Landed, job)
		if err != nil {
			return err
		}
		runs = append(runs, run)
		rewrote := slices.ContainsFunc(affected, func(t runner.Test) bool {
			return passedAsItWas(t) && (touches(changes, t) || slices.ContainsFunc(changes, reworksSurroundings))
		})
		q.note(func(f *Findings) { f.Rewrote = f.Rewrote || rewrote })
	}
	failing, err := q.judgeEarlier(ctx, runs...)
	if err != nil {
		return err
	}
	failedInGreen := keep(was.With(runner.Passed), func(t runner.Test) bool {
		return q.checked.Results.Tests[t] == runner.Failed && !failing[t.Family()]
	})
	switch unseen := unrun(changes, was, q.checked.Results); {
	case len(failedInGreen) > 0:
		q.doubt(record.OldTestsFail, "these now fail, though the check exits 0: "+names(failedInGreen))
	case len(failing) > 0:
	case len(unseen) > 0:
		q.gap("what the edits of tests in " + phrase.Some(unseen) + " do, as the check does not run those")
	case slices.ContainsFunc(runs, earlier.isBlind): // which an earlier doubt has said
		if len(edits(changes)) > 0 {
			q.gap("some earlier tests, which as they were had stopped building before this work")
		}
	case len(runs) > 0 || len(changes) == 0:
		q.see(record.OldTestsPass)
	}
	q.judgeSilent(keep(due, func(t runner.Test) bool {
		gone := !present[t.Family()]
		// One that was deleted or moved is answered for by its old form. One that a setting now leaves out is not.
		answeredFor := passedAsItWas(t) && (touches(changes, t) || !changesSettings(changes))
		skipped := q.checked.Results.Tests[t] == runner.Skipped
		return !failing[t.Family()] && (skipped || (gone && !answeredFor))
	}))
	return nil
}

func (q *Inquiry) judgeSilent(silent []runner.Test) {
	if len(silent) == 0 {
		q.see(record.TestsStillRun)
		return
	}
	q.doubt(record.TestsNotRun, "these ran before, and are now skipped or left out: "+names(silent))
}

// due lists the tests that the work must not lose. Those of a red baseline are what it was asked to mend.
func (q *Inquiry) due(was runner.Results) []runner.Test {
	if q.BaselineFailing {
		return append(was.With(runner.Passed), was.With(runner.Failed)...)
	}
	return was.With(runner.Passed)
}

func changesSettings(changes []policy.TestChange) bool {
	return slices.ContainsFunc(changes, func(c policy.TestChange) bool { return c.Role == policy.TestSettings })
}

// judgeEarlier doubts the work if earlier tests that the landed code passes fail on it. It returns their families.
func (q *Inquiry) judgeEarlier(ctx context.Context, runs ...earlier) (map[runner.Test]bool, error) {
	var failed, unbuilt []runner.Test
	for _, run := range runs {
		lost, err := q.lostBy(ctx, run)
		if err != nil {
			return nil, err
		}
		for _, t := range lost {
			if run.Results.Tests[t] == runner.Failed {
				failed = append(failed, t)
			} else {
				unbuilt = append(unbuilt, t)
			}
		}
	}
	switch {
	case len(failed) > 0:
		q.doubt(record.OldTestsFail, "as they were, these tests fail on the new code: "+names(failed))
	case len(unbuilt) > 0:
		q.doubt(record.OldTestsFail, "as they were, these tests do not build or run on the new code: "+names(unbuilt))
	}
	all := map[runner.Test]bool{}
	for _, t := range slices.Concat(failed, unbuilt) {
		all[t.Family()] = true
	}
	return all, nil
}

// lostBy lists the earlier tests that pass on the landed code, and not on the new.
func (q *Inquiry) lostBy(ctx context.Context, run earlier) ([]runner.Test, error) {
	if run.passes() {
		return nil, nil
	}
	due, err := q.dueIn(ctx, run)
	if err != nil {
		return nil, err
	}
	lostIn := func(now runner.Results, of []runner.Test) []runner.Test {
		present := families(now)
		return keep(of, func(t runner.Test) bool { return now.Tests[t] == runner.Failed || !present[t.Family()] })
	}
	lost := lostIn(run.Results, due)
	if len(lost) == 0 || (len(run.Results.Broken) > 0 && len(run.Results.With(runner.Failed)) == 0) {
		return lost, nil
	}
	again, err := q.insist(ctx, run.job) // or a flaky test would be a doubt
	lostTwice := lostIn(again.Results, lost)
	if len(lostTwice) == 0 {
		q.note(func(f *Findings) { f.Flaky = append(f.Flaky, again.Flaky...) })
	}
	return lostTwice, err
}

// dueIn lists those of a run's tests that pass on the landed code.
func (q *Inquiry) dueIn(ctx context.Context, run earlier) (_ []runner.Test, err error) {
	job := run.job
	job.Name += ", on the old code"
	job.Commit, err = q.mixer.olderTests(ctx, run.tests, q.Landed)
	if err != nil {
		return nil, err
	}
	if job.Commit != q.Landed || job.Command != q.checker.Config.Work.Check {
		was, err := q.run(ctx, job)
		return q.due(was.Results), err
	}
	was, err := q.landed(ctx)
	return keep(q.due(was), func(t runner.Test) bool { return isAmong(job.Only, t) }), err
}
