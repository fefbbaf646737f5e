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

// hiddenRun explains a run of this repository that is later than all in found,
// and is not among them: its status does not open, or the repository has moved.
func hiddenRun(ctx context.Context, store record.Store, checkout *git.Checkout, found []record.Status) error {
	runs, err := store.Runs()
	if err != nil {
		return err
	}
	for _, run := range runs {
		if slices.ContainsFunc(found, func(s record.Status) bool { return s.RunID == run.ID }) {
			break
		}
		status, damage := run.Status()
		if _, err := os.Stat(status.GitDir); damage == nil && !errors.Is(err, fs.ErrNotExist) {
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
				"this repository has no runs; run %s was of %s, which has been moved, renamed or deleted", run.ID, status.Repository)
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
