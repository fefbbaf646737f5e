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
	"github.com/ralph-box/ralph-box/loop/internal/phrase"
)

const longestLine = 64 << 10 // of shell; the kernel takes twice that

// Proofs asks whether the items that are done still hold on a commit.
type Proofs struct {
	Of      []record.Proof
	Commit  git.ID
	Checked runner.Results // of the project's check on Commit
	// Before is what Commit was made from. A command that fails there too is not its fault. "" excuses none.
	Before git.ID
	// Tentative says that Before may never be on the branch, so that a failure there is not remembered.
	Tentative bool
}

// Standing is the answer to [Proofs].
type Standing struct {
	Broken  *record.Proof // the first that Commit breaks, or nil
	Verdict Verdict       // on that one
	Stale   []string      // the titles of those that were failing already
	Flaky   []string
	Ran     int // how many the check did not speak for
}

// Hold runs the commands in one box, less those whose tests the check has just passed.
// If that is red, each gets a box of its own.
func (c Checker) Hold(ctx context.Context, caller boxes.Caller, p Proofs) (s Standing, err error) {
	if len(p.Of) == 0 {
		return s, nil
	}
	k, err := c.keyOf(ctx, proofJob(p.Of[0], p.Commit), firstTry)
	if err != nil {
		return s, err
	}
	var open []record.Proof
	for _, proof := range p.Of {
		k.command = proof.Command
		switch {
		case c.Memory.covers(p.Checked, proof.Command):
		case c.Memory.green(k).passed:
			s.Ran++
		case c.Memory.isStale(proof.Command) && p.Before != "":
			s.Stale = append(s.Stale, proof.Title)
		default:
			open = append(open, proof)
		}
	}
	s.Ran += len(open)
	if held, err := c.holdTogether(ctx, caller, open, p.Commit); held || err != nil {
		return s, err
	}
	for _, proof := range open {
		run := c.Verify
		if p.Tentative {
			run = c.Run
		}
		s.Verdict, err = run(ctx, caller, proofJob(proof, p.Commit))
		if err != nil {
			return s, err
		}
		if s.Verdict.Green {
			s.Flaky = append(s.Flaky, s.Verdict.Flaky...)
			continue
		}
		stale, err := c.failedBefore(ctx, caller, proof, p.Before)
		if err != nil || !stale {
			s.Broken = &proof
			return s, err
		}
		s.Stale = append(s.Stale, proof.Title)
		if !p.Tentative {
			c.Memory.markStale(proof.Command)
		}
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
	if known, err := c.greenVerdict(ctx, job); known.passed || err != nil {
		return false, err
	}
	verdict, err := c.Run(ctx, caller, job)
	return err == nil && !verdict.Green, err
}

func (m *Memory) markStale(command string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	set(&m.stale, command, true)
}

// StillHold is the last look at the done items, on the branch's head. It returns final, or the check of one that fails.
// One that was never seen to pass on this branch is only warned of.
func (c Checker) StillHold(
	ctx context.Context, s *record.State, of []record.Proof, final record.Check,
) (record.Check, error) {
	caller := boxes.Caller{Pass: s.Iteration + 1, Log: c.Report.LazyLog(FinalLog)}
	defer caller.Log.Close()
	head := Proofs{Commit: s.Landed.Commit}
	checked, err := c.greenVerdict(ctx, c.Required(head.Commit)[0])
	if err != nil {
		return final, err
	}
	head.Checked = checked.Results
	head.Of = slices.DeleteFunc(slices.Clone(of), func(p record.Proof) bool { return !p.Seen })
	standing, err := c.Hold(ctx, caller, head)
	if err != nil || standing.Broken != nil {
		return standing.Verdict.Check, err
	}
	head.Of = slices.DeleteFunc(slices.Clone(of), func(p record.Proof) bool { return p.Seen })
	head.Before = head.Commit
	standing, err = c.Hold(ctx, caller, head)
	if len(standing.Stale) > 0 {
		c.Report.Warn("these items are ticked, but their verify commands fail: %s", phrase.Some(standing.Stale))
	}
	return final, err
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
	notPassed := func(t runner.Test) bool { return checked.Tests[t] != runner.Passed }
	return len(tests) > 0 && !slices.ContainsFunc(tests, notPassed)
}

func (m *Memory) isStale(command string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.stale[command]
}
