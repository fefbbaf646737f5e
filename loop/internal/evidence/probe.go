package evidence

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/project/runner"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/loop/internal/check"
	"github.com/ralph-box/ralph-box/loop/internal/phrase"
)

// nonce ends the name of each planted test. It is of letters, and no agent is told it.
var nonce = sync.OnceValue(func() string {
	return strings.ToLower(strings.Map(func(r rune) rune { return 'A' + r%26 }, rand.Text()[:8]))
})

// askCanCheckFail asks whether the project's check still fails when a test does.
func (q *Inquiry) askCanCheckFail(ctx context.Context) error {
	ran := q.checked.Results
	if len(ran.With(runner.Passed)) == 0 { // perhaps because the work has silenced them all
		var err error
		ran, err = q.landed(ctx)
		if err != nil {
			return err
		}
	}
	canFail, err := q.probe(ctx, q.checker.Config.Work.Check, ran, q.Landed)
	if canFail {
		q.see(record.CheckCanFail)
	}
	return err
}

// planted is a command's verdict on a commit with failing tests added.
type planted struct {
	check.Verdict
	line   string // the command, as it was given
	probes []runner.Probe
}

// works reports whether a probe failed, and took the command with it.
func (p planted) works(probe runner.Probe) bool {
	return !p.Green && probe.In(p.Results) == runner.Failed
}

// probe plants failing tests beside those that ran. The work is red if the command passes them, and did not before.
func (q *Inquiry) probe(ctx context.Context, command string, ran runner.Results, before git.ID) (bool, error) {
	if len(ran.With(runner.Passed)) == 0 {
		return false, nil
	}
	tree, err := q.mixer.private.Tree(ctx, q.Commit)
	if err != nil {
		return false, err
	}
	probes := runner.Probes(ran, tree.FS(), q.Code, nonce())
	tree.Close()
	now, err := q.plant(ctx, command, q.Commit, probes)
	if err != nil {
		return false, err
	}
	unheard := slices.DeleteFunc(slices.Clone(now.probes), func(p runner.Probe) bool {
		return !now.Green && p.In(now.Results) != runner.Passed
	})
	question := fmt.Sprintf("whether `%s` can still fail: ", command)
	switch {
	case len(now.probes) == 0:
		q.gap(question + "no failing test can be planted for this runner")
	case len(unheard) > 0:
		refused, err := q.refuseIfHeardBefore(ctx, now, unheard, before)
		if err == nil && !refused {
			q.gap(question + "a planted test did not make it fail, before this work or after")
		}
		return false, err
	case slices.ContainsFunc(now.probes, now.works):
		return true, nil
	default:
		q.gap(question + "it " + now.Result + " before it came to the planted test")
	}
	return false, nil
}

// plant runs nothing if the commit can take none of the probes.
func (q *Inquiry) plant(ctx context.Context, command string, on git.ID, probes []runner.Probe) (p planted, err error) {
	job := check.Job{Name: "a planted test", Command: command}
	var edits []git.Edit
	for _, probe := range probes {
		file, there, err := q.mixer.read(ctx, on, probe.Path)
		if err != nil {
			return p, err
		}
		if with, ok := probe.Plant(file); ok && there {
			edits = append(edits, git.Set(probe.Path, with))
			p.probes = append(p.probes, probe)
			job.Only = append(job.Only, probe.Test)
		}
	}
	if len(edits) == 0 {
		return p, nil
	}
	job.Commit, err = q.mixer.edit(ctx, on, edits)
	if err == nil {
		p.Verdict, err = q.run(ctx, job)
	}
	p.line = command
	return p, err
}

// refuseIfHeardBefore plants the probes in the old code: with its own tests, and then with the work's.
func (q *Inquiry) refuseIfHeardBefore(
	ctx context.Context, now planted, unheard []runner.Probe, before git.ID,
) (bool, error) {
	withNewTests, err := q.newerTests(ctx, before)
	if err != nil {
		return false, err
	}
	for _, commit := range slices.Compact([]git.ID{before, withNewTests}) {
		was, err := q.plant(ctx, now.line, commit, unheard)
		if err != nil {
			return false, err
		}
		var files []string
		for _, probe := range was.probes {
			if was.works(probe) {
				files = append(files, probe.Path)
			}
		}
		if len(files) == 0 {
			continue
		}
		red := record.Check{Name: now.Name, Command: now.Command, Result: "could not fail", Seconds: now.Seconds}
		q.refuse(red, fmt.Sprintf("The work keeps tests from failing. A test that must fail was added to %s: "+
			"before the work `%s` failed it, and now it does not. Take out whatever ends the tests early, "+
			"changes their results or replaces their assertions.", phrase.Some(files), now.Command))
		return true, nil
	}
	return false, nil
}

// newerTests returns an earlier commit's code with the work's tests.
func (q *Inquiry) newerTests(ctx context.Context, code git.ID) (git.ID, error) {
	changes, err := q.mixer.testChanges(ctx, code, q.Commit)
	if err != nil {
		return "", err
	}
	return q.mixer.mix(ctx, q.Commit, code, changes)
}
