package preflight

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/loop/ending"
	"github.com/ralph-box/ralph-box/loop/internal/stop"
)

// reopenRecord takes the record of a run that no process is working on.
func (r *runCheck) reopenRecord() error {
	run := r.store.Run(r.label)
	if _, err := run.Status(); err != nil {
		return hint.Errorf("`ralph-box list` shows your runs", "%w", err)
	}
	held, err := run.Hold()
	if err != nil {
		return err
	}
	status, err := run.Status()
	if err == nil {
		r.state, err = run.State()
	}
	if err == nil {
		r.journal, err = run.Journal()
	}
	if err != nil {
		held.Close()
		return err
	}
	r.state.RecoverCommits(r.journal)
	r.record = held
	r.found = status
	r.Report.Attach(held, status, &r.state)
	return nil
}

func (r *runCheck) createRecord() error {
	now, checkout := time.Now().UTC(), r.project.checkout
	first := record.Status{
		RunID: r.label, Status: record.Preparing, StartedAt: now, UpdatedAt: now, RunDir: r.store.Run(r.label).Dir,
		Branch: r.state.Branch, Baseline: r.state.Baseline, Repository: checkout.Root(), GitDir: checkout.CommonDir(),
	}
	r.state.Config = r.Config
	created, err := r.store.Create(first, r.state)
	if err != nil {
		return err
	}
	r.record = created
	r.Report.Attach(created, first, &r.state)
	return nil
}

// openRecord gives a new run its record, and starts any run's log and status. From here on, files can stop the run.
func (r *runCheck) openRecord(ctx context.Context) (*ending.Ending, error) {
	if !r.resumed {
		if err := r.createRecord(); err != nil {
			return ending.From(ending.Refused, err), nil
		}
	}
	if err := r.Report.OpenRunLog(); err != nil {
		return nil, err
	}
	r.Report.Status.Follow(&r.state)
	limits := r.Config.Limits
	err := r.Report.Status.Set(func(s *record.Status) {
		s.Status = record.Preparing
		s.ExitReason, s.Detail, s.Fix = "", "", ""
		s.PID = os.Getpid()
		s.MaxIterations = limits.MaxIterations
		s.MaxCostUSD = limits.MaxCost
		s.MaxHours = limits.MaxHours
		s.Lanes = 0
		if limits.Parallel > 1 {
			s.Lanes = limits.Parallel
		}
	})
	if err != nil {
		return nil, err
	}
	checkout := r.project.checkout
	r.Stop.Follow(stop.Switches{
		Record: r.record.Run, Checkout: checkout.Root(), Machine: r.Config.Machine, Getenv: r.Env.Get,
	})
	r.Report.Detail("record: %s", r.record.Dir)
	r.private, err = git.CreatePrivate(ctx, r.record.Path(record.PrivateRepo), checkout)
	return nil, explainCopy(err)
}

func (r *runCheck) fetchBaseline(ctx context.Context) error {
	return explainCopy(r.private.Fetch(ctx, r.project.checkout, r.state.Baseline))
}

func explainCopy(err error) error {
	if err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	return fmt.Errorf("copying the branch into the run's private repository: %w", err)
}
