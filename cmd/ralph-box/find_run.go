package main

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/ui/term"
)

// findRun returns the named run or, for "", this repository's latest.
func (h *host) findRun(ctx context.Context, name string) (record.Run, error) {
	return h.findRunWhere(ctx, name, func(record.Run) bool { return true })
}

// findRunWhere is findRun, but prefers the latest run that suits.
func (h *host) findRunWhere(ctx context.Context, name string, suits func(record.Run) bool) (record.Run, error) {
	store, err := h.store()
	if err != nil {
		return record.Run{}, err
	}
	if name != "" {
		return store.Find(name)
	}
	checkout, err := h.checkout(ctx)
	if err != nil {
		const fix = "run this inside the repository, or name a run from `ralph-box list`"
		return record.Run{}, hint.Errorf(fix, "%w", err)
	}
	runs, err := store.Of(checkout.CommonDir())
	if err != nil {
		return record.Run{}, err
	}
	if err := explainMissingRun(ctx, store, checkout, runs); err != nil {
		return record.Run{}, err
	}
	if len(runs) == 0 {
		const fix = "start one with `ralph-box run`, or name one from `ralph-box list`"
		return record.Run{}, hint.Errorf(fix, "this repository has no runs yet")
	}
	for _, status := range runs {
		if run := store.Run(status.RunID); suits(run) {
			return run, nil
		}
	}
	return store.Run(runs[0].RunID), nil
}

// explainMissingRun returns an error if this repository has a run that is later than all in found, and is not
// among them because its status does not open or the repository has moved.
func explainMissingRun(ctx context.Context, store record.Store, checkout *git.Checkout, found []record.Status) error {
	runs, err := store.Runs()
	if err != nil {
		return err
	}
	for _, run := range runs {
		if slices.ContainsFunc(found, func(s record.Status) bool { return s.RunID == run.ID }) {
			break
		}
		status, damage := run.Status()
		_, err := os.Stat(status.GitDir)
		moved := errors.Is(err, fs.ErrNotExist)
		if damage == nil && !moved {
			continue
		}
		state, err := run.State()
		if err != nil || !holds(ctx, checkout, state.Baseline) {
			continue
		}
		if damage != nil {
			return damage
		}
		if len(found) == 0 {
			return hint.Errorf("if this is that repository, move it back; or `ralph-box run` continues from the branch",
				"this repository has no runs; run %s was of %s, which has been moved, renamed or deleted",
				run.ID, status.Repository)
		}
	}
	return nil
}

// mendStatuses makes again each damaged status of a run whose commits this repository holds.
// What it cannot mend is reported when that run is looked for.
func (h *host) mendStatuses(ctx context.Context) {
	store, err := h.store()
	if err != nil {
		return
	}
	runs, _ := store.Runs()
	for _, run := range runs {
		if _, err := run.Status(); !errors.Is(err, record.ErrDamaged) {
			continue
		}
		checkout, err := h.checkout(ctx)
		if err != nil {
			return
		}
		state, err := run.State()
		onBranch := state.Landed.Commit
		if state.Landing != nil {
			onBranch = state.Landing.From
		}
		if err != nil || !holds(ctx, checkout, cmp.Or(onBranch, state.Baseline)) {
			continue
		}
		if run.MendStatus(checkout.Root(), checkout.CommonDir()) == nil {
			h.log.Printf(term.Warn, "The status of run %s was damaged, and has been made again.", run.ID)
		}
	}
}

func holds(ctx context.Context, checkout *git.Checkout, commit git.ID) bool {
	held, _ := checkout.IsAncestor(ctx, commit, commit) // git fails on a commit that it lacks
	return held
}
