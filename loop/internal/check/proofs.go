package check

import (
	"context"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/project/runner"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/text/shellword"
	"github.com/ralph-box/ralph-box/loop/internal/boxes"
)

const longestLine = 64 << 10 // of shell; the kernel takes twice that

// Proofs asks whether the items that are done still hold on a commit.
type Proofs struct {
	Of      []record.Proof
	Commit  git.ID
	Checked runner.Results // of the project's check on Commit
	// Before is what Commit was made from. A command that fails there too is not its fault. "" excuses none.
	Before git.ID
}

// Standing is the answer to [Proofs].
type Standing struct {
	Broken  *record.Proof // the first that Commit breaks, or nil
	Verdict Verdict       // on that one
	Stale   []string      // the titles of those that were failing already
}

// Hold runs the commands in one box, less those whose tests the check has just passed. If that is red, each gets its own.
func (c Checker) Hold(ctx context.Context, caller boxes.Caller, p Proofs) (s Standing, err error) {
	var open []record.Proof
	for _, proof := range p.Of {
		green, err := c.isGreen(ctx, proofJob(proof, p.Commit))
		switch {
		case err != nil:
			return s, err
		case green || c.Memory.covers(p.Checked, proof.Command):
		case c.Memory.isStale(proof.Command) && p.Before != "":
			s.Stale = append(s.Stale, proof.Title)
		default:
			open = append(open, proof)
		}
	}
	if held, err := c.holdTogether(ctx, caller, open, p.Commit); held || err != nil {
		return s, err
	}
	for _, proof := range open {
		job := proofJob(proof, p.Commit)
		job.Once = len(open) > 1 // it has had a try with the others
		s.Verdict, err = c.Verify(ctx, caller, job)
		if err != nil {
			return s, err
		}
		if s.Verdict.Green {
			continue
		}
		stale, err := c.failedBefore(ctx, caller, proof, p.Before)
		if err != nil || !stale {
			s.Broken = &proof
			return s, err
		}
		s.Stale = append(s.Stale, proof.Title)
	}
	return s, nil
}

func proofJob(proof record.Proof, commit git.ID) Job {
	return Job{Name: record.EarlierVerify, Command: proof.Command, Commit: commit, Aside: true}
}

func (c Checker) holdTogether(ctx context.Context, caller boxes.Caller, of []record.Proof, on git.ID) (bool, error) {
	var calls []string
	for _, proof := range of {
		calls = append(calls, "sh -c "+shellword.Quote(proof.Command))
	}
	job := Job{Name: "earlier items", Command: strings.Join(calls, " &&\n"), Commit: on, Aside: true, Once: true}
	if len(of) < 2 || len(job.Command) > longestLine {
		return false, nil
	}
	verdict, err := c.Run(ctx, caller, job)
	if err != nil || !verdict.Green {
		return false, err
	}
	k, err := c.keyOf(ctx, job, together)
	for _, proof := range of {
		k.command = proof.Command
		c.Memory.put(k, Verdict{passed: true})
	}
	return true, err
}

func (c Checker) failedBefore(ctx context.Context, caller boxes.Caller, p record.Proof, before git.ID) (bool, error) {
	job := proofJob(p, before)
	if before == "" {
		return false, nil
	}
	if green, err := c.isGreen(ctx, job); green || err != nil {
		return false, err
	}
	verdict, err := c.Run(ctx, caller, job)
	if err != nil || verdict.Green {
		return false, err
	}
	m := c.Memory
	m.mu.Lock()
	defer m.mu.Unlock()
	set(&m.stale, p.Command, true)
	return true, nil
}

// Verify is Run for an item's command. It notes which tests that stands for, so that the check can speak for it later.
func (c Checker) Verify(ctx context.Context, caller boxes.Caller, job Job) (Verdict, error) {
	verdict, err := c.Run(ctx, caller, job)
	if !verdict.Green {
		return verdict, err
	}
	m := c.Memory
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.stale, job.Command)
	if runner.OnlyRunsTests(job.Command) && !verdict.Results.Cut {
		set(&m.testsOf, job.Command, verdict.Results.With(runner.Passed))
	}
	return verdict, err
}

func (m *Memory) covers(checked runner.Results, command string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	tests := m.testsOf[command]
	return len(tests) > 0 && !slices.ContainsFunc(tests, func(t runner.Test) bool { return checked.Tests[t] != runner.Passed })
}

func (m *Memory) isStale(command string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.stale[command]
}
