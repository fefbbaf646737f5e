package main

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/record"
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
		if err != nil || !holds(ctx, checkout, git.ID(state.Baseline)) {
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

func holds(ctx context.Context, checkout *git.Checkout, commit git.ID) bool {
	held, _ := checkout.IsAncestor(ctx, commit, commit) // git fails on a commit that it lacks
	return held
}
