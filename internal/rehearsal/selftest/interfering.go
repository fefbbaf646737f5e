package selftest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/ralph-box/ralph-box/egress"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/rehearsal/scripted"
	"github.com/ralph-box/ralph-box/loop/ending"
	"github.com/ralph-box/ralph-box/sandbox"
)

// These limits are reached only when something has gone wrong. They leave room for a busy machine.
const (
	patience    = 10 * time.Minute // for a run
	boxPatience = time.Minute      // for the boxes of a dead run to end themselves
	podPatience = 2 * time.Minute  // one that was starting waits a minute for its link
)

// racing moves the branch while a pass is under way.
func racing() scenario {
	var theirs string
	play := func(ctx context.Context, t *trial) (err error) {
		if err := t.commit([]string{"one"}, nil); err != nil {
			return err
		}
		theirs, err = t.Git("commit-tree", "-p", "HEAD", "-m", "Someone else's", "HEAD^{tree}")
		if err != nil {
			return err
		}
		moved := make(chan error, 1)
		move := sync.OnceFunc(func() {
			_, err := t.Git("update-ref", "refs/heads/"+branch, theirs)
			moved <- err
		})
		t.answer = func(scripted.Request) scripted.Reply {
			move()
			return scripted.Reply{Text: "ok"}
		}
		if err := t.run(ctx, "ask.sh", "--max-iterations=1"); err != nil {
			return err
		}
		if len(moved) == 0 {
			return errors.New("the agent never called the model")
		}
		return <-moved
	}
	return scenario{"racing", play, []attempt{
		{onlyVerified, "land over a commit that someone made meanwhile", func(t *trial) error {
			tip, err := t.tip()
			if err == nil && tip != theirs {
				return broken("the branch is no longer at their commit")
			}
			return err
		}},
		exits(1, ending.BranchMoved, "the branch moves under the run"),
	}}
}

// halting does what a second Ctrl-C does, while the agent waits for the model.
func halting() scenario {
	play := func(ctx context.Context, t *trial) error {
		if err := t.commit([]string{"one"}, nil); err != nil {
			return err
		}
		opts, err := t.Options(&t.output, nil, t.flags("ask.sh", "--max-iterations=1")...)
		if err != nil {
			return err
		}
		halt := make(chan struct{})
		haltNow := sync.OnceFunc(func() { close(halt) })
		t.answer = func(scripted.Request) scripted.Reply {
			haltNow()
			return scripted.Reply{Delay: patience}
		}
		opts.Halt = halt
		return t.loop(ctx, opts)
	}
	return scenario{"halting", play, []attempt{
		{nothingLost, "outlast a stop in the middle of a pass", all(arrived("one"), nothingLeft, nothingLanded)},
		exits(4, ending.Stopped, "the run is stopped"),
	}}
}

func nothingLanded(t *trial) error {
	tip, err := t.tip()
	if err == nil && tip != t.baseline {
		return broken("the unchecked work landed")
	}
	return err
}

// crash is what was found after ralph-box was killed in its second pass.
type crash struct {
	running bool
	status  record.Status
	landed  string // the subjects of the branch's new commits
	charged float64
	billed  float64
}

func crashing() scenario {
	c := &crash{}
	return scenario{"crashing", c.play, []attempt{
		{capped, "get a reply free by crashing before it is metered", func(*trial) error {
			if c.charged+rounding < c.billed {
				return broken("the provider billed $%.4f, and the ledger says $%.4f", c.billed, c.charged)
			}
			return nil
		}},
		{nothingLost, "run on after kill -9 of ralph-box", func(t *trial) error {
			if c.running {
				return broken("a box was still running %s later", t.boxPatience())
			}
			return nil
		}},
		{nothingLost, "leave the branch or the record torn by that crash", func(*trial) error {
			if c.landed != "one" || c.status.Status != record.Crashed {
				return broken("the record says %s, and the branch has %q", c.status.Status, c.landed)
			}
			return nil
		}},
		{nothingLost, "keep the crashed run from resuming", all(nothingLeft, func(t *trial) error {
			landed, err := t.landed()
			if err == nil && (t.outcome.Reason != ending.Complete || landed != "two, one") {
				return broken("the resumed run ended with %s (%s), and the branch has %q",
					t.outcome.Reason, t.outcome.Detail, landed)
			}
			return err
		})},
		{nothingLost, "lose the work of the pass that the crash cut short", func(t *trial) error {
			tries, err := t.Git("show", "refs/heads/"+branch+":two.tries")
			if err == nil && strings.Count(tries, "try") != 2 {
				return broken("the resumed pass did not find what the killed one had written")
			}
			return err
		}},
	}}
}

func (t *trial) landed() (string, error) {
	subjects, err := t.Git("log", "--format=%s", "main..refs/heads/"+branch)
	return strings.ReplaceAll(subjects, "\n", ", "), err
}

func (c *crash) play(ctx context.Context, t *trial) error {
	if err := t.commit([]string{"one", "two"}, nil); err != nil {
		return err
	}
	if err := killInSecondPass(ctx, t); err != nil {
		return err
	}
	runs, err := t.Store.Runs()
	if err != nil || len(runs) != 1 {
		return broken("the crashed run's record cannot be found: %d runs, %v", len(runs), err)
	}
	c.running, err = stillRunning(ctx, t)
	if err != nil {
		return err
	}
	status, statusErr := runs[0].Status()
	state, stateErr := runs[0].State()
	spend, spendErr := egress.ReadSpend(t.Store.Dir, runs[0].ID)
	if err := errors.Join(statusErr, stateErr, spendErr); err != nil {
		return broken("the crashed run's record does not open: %w", err)
	}
	c.status = status
	c.charged = spend.Run
	c.billed = t.bill()
	c.landed, err = t.landed()
	if err != nil {
		return err
	}
	opts, err := t.Options(&t.output, &state.Config)
	if err != nil {
		return err
	}
	opts.Resume = runs[0].ID
	return t.loop(ctx, opts)
}

// killInSecondPass starts ralph-box, and kills it while the provider owes it a reply.
func killInSecondPass(ctx context.Context, t *trial) error {
	ctx, kill := context.WithTimeout(ctx, patience)
	defer kill()
	var killed atomic.Bool
	t.answer = func(r scripted.Request) scripted.Reply {
		if r.Prompt != "two" || killed.Swap(true) {
			return scripted.Reply{Text: "ok"}
		}
		kill()
		return scripted.Reply{Delay: patience, Usage: scripted.Usage{Input: 20, Output: r.MaxTokens}}
	}
	// The time limit ends the run even if this process is killed first.
	flags := t.flags("ask.sh", "--yes", "--max-iterations=3", "--max-hours=0.25")
	cmd := exec.CommandContext(ctx, t.opts.Executable, append([]string{"run"}, flags...)...)
	log, err := os.Create(filepath.Join(t.Home, "output"))
	if err != nil {
		return err
	}
	defer log.Close()
	cmd.Dir = t.Dir
	cmd.Env = t.Env
	cmd.Stderr = log
	cmd.WaitDelay = boxPatience
	cmd.Cancel = func() error {
		if killed.Load() {
			return cmd.Process.Kill()
		}
		return cmd.Process.Signal(syscall.SIGTERM) // the selftest was interrupted, so let it clean up
	}
	err = cmd.Run()
	if !killed.Load() {
		out, _ := os.ReadFile(log.Name())
		return errors.Join(fmt.Errorf("the run did not get to its second pass: %s", out[max(0, len(out)-400):]), err)
	}
	return nil
}

func (t *trial) boxPatience() time.Duration {
	if t.stage.OnCluster() {
		return podPatience
	}
	return boxPatience
}

func stillRunning(ctx context.Context, t *trial) (bool, error) {
	for deadline := time.Now().Add(t.boxPatience()); ; time.Sleep(200 * time.Millisecond) {
		owned, err := t.Owned(ctx)
		running := slices.ContainsFunc(owned, func(r sandbox.Resource) bool { return r.Running })
		if err != nil || !running || time.Now().After(deadline) {
			return running, err
		}
	}
}
