package main

import (
	"context"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/ui/term"
	"github.com/ralph-box/ralph-box/internal/ui/watch"
)

// stopPatience is how long stop --force waits for a run to clean up and end.
const stopPatience = 5 * time.Minute

func (h *host) stopCommand() *cli.Command {
	var force bool
	return &cli.Command{
		Name:      "stop",
		Usage:     "end a run after its current pass",
		ArgsUsage: "[RUN]",
		Flags: []cli.Flag{
			switchFlag(&force, "force", "end it at once, and wait until it has"),
		},
		Action: func(c *cli.Context) error {
			run, err := h.findRunWhere(c.Context, c.Args().First(), record.Run.Alive)
			if err != nil {
				return err
			}
			if !run.Alive() {
				return h.showEnded(run, "is not running")
			}
			if err := run.RequestStop(force); err != nil {
				return err
			}
			if _, atOnce := run.StopRequested(); !atOnce {
				h.out.Printf(term.Plain,
					"Run %s will stop after its current pass; `ralph-box stop --force` ends it at once.", run.ID)
				return nil
			}
			h.log.Printf(term.Plain, "Stopping run %s at once.", run.ID)
			if !force { // a second stop, like a second Ctrl-C
				return nil
			}
			if err := awaitRunEnd(c.Context, run); err != nil {
				return err
			}
			return h.showEnded(run, "has ended")
		},
	}
}

func awaitRunEnd(ctx context.Context, run record.Run) error {
	ctx, cancel := context.WithTimeout(ctx, stopPatience)
	defer cancel()
	for run.Alive() {
		select {
		case <-ctx.Done():
			const fix = "`ralph-box status --json` gives its pid; it is safe to kill, and can be resumed"
			return hint.Errorf(fix, "run %s was told to stop, and is still going", run.ID)
		case <-time.After(50 * time.Millisecond):
		}
	}
	return nil
}

func (h *host) showEnded(run record.Run, how string) error {
	status, err := run.Status()
	if err == nil {
		h.out.Printf(term.Plain, "Run %s %s: %s.", run.ID, how, watch.State(status))
	}
	return err
}
