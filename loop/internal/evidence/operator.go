package evidence

import (
	"context"
	"fmt"
	"slices"

	"github.com/ralph-box/ralph-box/internal/project/manifest"
	"github.com/ralph-box/ralph-box/internal/project/runner"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/loop/internal/check"
	"github.com/ralph-box/ralph-box/loop/internal/loopfile"
	"github.com/ralph-box/ralph-box/loop/internal/phrase"
	"github.com/ralph-box/ralph-box/policy"
)

// operators asks after the tests that the operator wrote for an item.
type operators struct{ *Inquiry }

// pass refuses the work unless the tests that failed on the operator's commit now pass, unchanged.
func (q operators) pass(
	ctx context.Context, claim Claim, origin runner.Results, asWritten earlier,
) (passed bool, err error) {
	landed, err := q.landed(ctx)
	if err != nil {
		return false, err
	}
	owed := unpassed(origin, asWritten.Verdict, landed)
	if len(owed) > 0 && !asWritten.Green {
		asWritten.Verdict, err = q.insist(ctx, asWritten.job)
		owed = unpassed(origin, asWritten.Verdict, landed)
	}
	if err != nil {
		return false, err
	}
	if len(owed) == 0 {
		err := q.judgeTheRest(ctx, asWritten, landed)
		return err == nil, err
	}
	if helped, err := q.passWithNewFiles(ctx, claim, origin, landed); helped != nil || err != nil {
		q.doubt(record.OldTestsFail, fmt.Sprintf("the operator's tests pass only with the work's own %s: %s",
			phrase.Some(helped), names(owed)))
		return false, err
	}
	if absent, err := q.wereNoTests(ctx, claim, origin, owed); absent || err != nil {
		q.doubt(record.NoFailureBefore, "before the work, these were reported as failed, and now they are not "+
			"reported at all; they may only have stood for tests that did not exist: "+names(owed))
		return false, err
	}
	if len(asWritten.Results.Broken) > 0 && len(origin.Broken) == 0 {
		if outgrown, err := q.outgrown(ctx, claim); outgrown || err != nil {
			q.doubt(record.OldTestsFail, "the operator's tests could not be run as written, since earlier commits "+
				"changed what they use: "+names(owed))
			return false, err
		}
	}
	red, advice := asWritten.Check, "so changing those does not help: change the code"
	if red.Green {
		red.Result = "did not run them"
		advice = "and gave no result: take out whatever ends them early or skips them"
	}
	q.refuse(red, fmt.Sprintf("The item is done only when the operator's tests pass as the operator wrote them, and "+
		"these do not: %s. They were run by `%s`, with the tests, fixtures and runner settings of the operator's "+
		"commit, %s. If a test is itself wrong, say so in %s.",
		names(owed), claim.Verify.Command, advice, loopfile.Blocked))
	return false, nil
}

// wereNoTests reports failures that may be a script's way of saying that it found no test, where the work adds some.
func (q operators) wereNoTests(
	ctx context.Context, claim Claim, origin runner.Results, owed []runner.Test,
) (bool, error) {
	now := claim.Verify.Results
	changes, err := q.mixer.testChanges(ctx, q.Fork, q.Commit)
	known := slices.ContainsFunc(owed, func(t runner.Test) bool {
		return (t.Runner != runner.TAP && t.Runner != runner.JUnit) || now.Tests[t] != runner.Absent
	})
	onlyFailures := len(origin.Tests) == len(owed)
	adds := slices.ContainsFunc(changes, func(c policy.TestChange) bool { return c.Old.Mode == 0 })
	return !known && onlyFailures && adds && len(now.With(runner.Passed)) > 0, err
}

// judgeTheRest doubts the work if other tests of the operator's command fail as they were written.
func (q operators) judgeTheRest(ctx context.Context, asWritten earlier, landed runner.Results) error {
	lost, err := q.judgeEarlier(ctx, asWritten)
	// A suite that did not build may have kept these from running before. The check answers for those that it runs.
	others := keep(asWritten.Results.With(runner.Failed), func(t runner.Test) bool {
		return !lost[t.Family()] && landed.Tests[t] != runner.Passed
	})
	if len(others) > 0 {
		q.doubt(record.OldTestsFail, "as they were, these tests fail on the new code: "+names(others))
	}
	return err
}

// passWithNewFiles returns the work's new fixtures and changed manifests, if the operator's tests pass with those.
// An item may ask for a golden file, or for a package under testutil/.
func (q operators) passWithNewFiles(ctx context.Context, claim Claim, origin, landed runner.Results) ([]string, error) {
	changes, err := q.mixer.testChanges(ctx, q.Fork, q.Commit)
	var kept []string
	restored := slices.DeleteFunc(slices.Clone(changes), func(c policy.TestChange) bool {
		keeps := (c.Role == policy.TestFixture && c.Old.Mode == 0) || manifest.IsManifest(c.Path)
		if keeps {
			kept = append(kept, c.Path)
		}
		return keeps
	})
	if err != nil || kept == nil {
		return nil, err
	}
	commit, err := q.mixer.mix(ctx, q.Fork, q.Commit, restored)
	if err != nil {
		return nil, err
	}
	verdict, err := q.insist(ctx, q.verifyOn(claim, "with the operator's tests and the work's new files", commit))
	if err != nil || len(unpassed(origin, verdict, landed)) > 0 {
		return nil, err
	}
	return kept, nil
}

// unpassed lists the tests that failed, and those of suites that did not build, that have not passed since.
// Of the latter it leaves out those that the landed check passes, since they are no part of what was asked.
func unpassed(origin runner.Results, now check.Verdict, landed runner.Results) []runner.Test {
	passing := now.Results.With(runner.Passed)
	suites := keep(origin.Broken, func(suite runner.Test) bool {
		holds := readings(suite).Broke
		return !slices.ContainsFunc(passing, holds) || slices.ContainsFunc(now.Results.Broken, holds)
	})
	inThose := keep(now.Results.With(runner.Failed), func(t runner.Test) bool {
		return origin.Broke(t) && origin.Tests[t] == runner.Absent && landed.Tests[t] != runner.Passed
	})
	present := families(now.Results)
	failed := keep(origin.With(runner.Failed), func(t runner.Test) bool {
		outcome := now.Results.Tests[t]
		renamedItself := outcome == runner.Absent && t != t.Family() && present[t.Family()] && now.Green
		return outcome != runner.Passed && !renamedItself
	})
	return slices.Concat(suites, inThose, failed)
}

// readings returns what a broken suite may stand for. Cut off before its first result, node:test reads as plain TAP.
func readings(suite runner.Test) runner.Results {
	if suite == (runner.Test{Runner: runner.TAP}) {
		return runner.Results{Broken: []runner.Test{suite, {Runner: runner.Node}}}
	}
	return runner.Results{Broken: []runner.Test{suite}}
}

// outgrown reports whether the operator's tests had stopped building before this item was begun.
func (q operators) outgrown(ctx context.Context, claim Claim) (bool, error) {
	started, err := q.mixer.olderTests(ctx, q.Fork, q.Start)
	if err != nil {
		return false, err
	}
	verdict, err := q.run(ctx, q.verifyOn(claim, "before the work", started))
	return len(verdict.Results.Broken) > 0, err
}
