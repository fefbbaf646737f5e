package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/record/runmerge"
	"github.com/ralph-box/ralph-box/internal/ui/term"
)

func (h *host) mergeCommand() *cli.Command {
	return &cli.Command{
		Name:      "merge",
		Usage:     "merge a run's branch into yours, the plan and the notes by meaning",
		ArgsUsage: "[RUN]",
		Action: func(c *cli.Context) error {
			run, err := h.findRunWhere(c.Context, c.Args().First(), func(run record.Run) bool {
				state, err := run.State()
				return err != nil || state.Approved
			})
			if err != nil {
				return err
			}
			return h.merge(c.Context, run)
		},
	}
}

func (h *host) merge(ctx context.Context, run record.Run) error {
	status, err := run.Status()
	if err != nil {
		return err
	}
	state, err := run.State()
	if err != nil {
		return err
	}
	checkout, err := h.checkout(ctx)
	switch {
	case err != nil:
		return err
	case !state.Approved:
		return hint.Errorf("name another run from `ralph-box list`", "run %s has done no work", run.ID)
	case checkout.CommonDir() != status.GitDir:
		return hint.Errorf("run this in that repository", "run %s was of %s", run.ID, status.Repository)
	}
	result, err := runmerge.IntoCheckout(ctx, checkout, state)
	if err != nil {
		return fmt.Errorf("nothing was merged: %w", err)
	}
	if result.From == result.To {
		h.out.Printf(term.Plain, "%s already has the commits of %s.", result.Branch, state.Branch)
	} else {
		h.out.Printf(term.Plain, "Merged %s into %s: %s..%s",
			state.Branch, result.Branch, result.From.Short(), result.To.Short())
	}
	if len(result.ByMeaning) > 0 {
		h.out.Printf(term.Plain, "Merged with your edits: %s", strings.Join(result.ByMeaning, ", "))
	}
	if len(result.Uncommitted) > 0 {
		h.out.Printf(term.Plain, "Still uncommitted: your edits of %s", strings.Join(result.Uncommitted, ", "))
	}
	return nil
}
