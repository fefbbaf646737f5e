package evidence

import (
	"context"
	"slices"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/project/runner"
	"github.com/ralph-box/ralph-box/loop/internal/check"
	"github.com/ralph-box/ralph-box/policy"
)

// shown is how well the work's own tests show its change, from worst to best.
type shown int

const (
	noTestChanged shown = iota
	allGreen            // they pass on the old code too
	notReached          // the command did not come to them
	didNotBuild         // they do not build on the old code
	failed              // one fails on it
)

// showChange runs the work's tests on older code. now is the command's green verdict on the work.
func (q *Inquiry) showChange(ctx context.Context, command string, now runner.Results, code git.ID) (shown, error) {
	changes, err := q.mixer.testChanges(ctx, code, q.Commit)
	passing := now.With(runner.Passed)
	if err != nil || len(changes) == 0 || len(passing) == 0 {
		return noTestChanged, err
	}
	written := keep(passing, func(t runner.Test) bool { return touches(changes, t) || adds(changes, t) })
	job := check.Job{Name: "the new tests, on the old code", Command: command}
	if !slices.ContainsFunc(changes, func(c policy.TestChange) bool { return len(c.Added)+len(c.Touched) == 0 }) {
		job.Only = written
	}
	if len(job.Only) == 0 {
		job.Only = goPackages(changes)
	}
	job.Commit, err = q.newerTests(ctx, code)
	if err != nil {
		return noTestChanged, err
	}
	differences, err := q.mixer.private.Changes(ctx, job.Commit, q.Commit)
	isCode := func(c git.Change) bool { return !slices.Contains(q.LoopFiles, c.Path) }
	if err != nil || !slices.ContainsFunc(differences, isCode) {
		return allGreen, err
	}
	was, err := q.run(ctx, job)
	switch {
	case err != nil || was.Green:
		return allGreen, err
	case slices.ContainsFunc(passing, func(t runner.Test) bool { return was.Results.Tests[t] == runner.Failed }):
		return failed, nil
	case slices.ContainsFunc(passing, func(t runner.Test) bool { return was.Results.Broke(t) }):
		return didNotBuild, nil
	case len(was.Results.Tests) == 0 || !was.Exited:
		return notReached, nil
	}
	return allGreen, nil
}

func adds(changes []policy.TestChange, t runner.Test) bool {
	return slices.ContainsFunc(changes, func(c policy.TestChange) bool {
		return slices.ContainsFunc(c.Added, func(name string) bool { return t.Is(c.Path, name) })
	})
}
