package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/urfave/cli/v2"

	"github.com/ralph-box/ralph-box/internal/rehearsal/demo"
	"github.com/ralph-box/ralph-box/internal/rehearsal/scratch"
	"github.com/ralph-box/ralph-box/loop"
)

func (h *host) demoCommand() *cli.Command {
	return &cli.Command{
		Name:  "demo",
		Usage: "watch a small project go through real boxes, with a scripted model and no key",
		Action: func(c *cli.Context) error {
			return h.onStage(c.Context, func(ctx context.Context, stage *scratch.Stage) error {
				reason, err := demo.Run(ctx, stage, h.stderr, h.log, h.out)
				if reason.ExitCode() != 0 {
					return &exit{reason.ExitCode(), err}
				}
				return err
			})
		},
	}
}

// onStage runs play on a scratch stage, and clears that however play ends.
func (h *host) onStage(ctx context.Context, play func(context.Context, *scratch.Stage) error) error {
	machine, err := readConfig(h.machinePolicy)
	if err != nil {
		return refused(err)
	}
	ctx, done := untilSignal(ctx)
	defer done()
	// Otherwise a reader of the output that goes away would kill the process, with no clean-up.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	feed := h.log.Feed(false)
	defer feed.Close()

	stopped := loop.Stopped.ExitCode()
	stage, staged, err := scratch.Open(ctx, scratch.Options{Environ: h.env, Machine: machine, Progress: feed})
	switch {
	case ctx.Err() != nil && err != nil:
		return &exit{stopped, errors.New("interrupted")}
	case errors.Is(err, scratch.ErrHalted):
		return &exit{stopped, err}
	case err != nil:
		return refused(err)
	}
	if err = play(staged, stage); err != nil && staged.Err() != nil {
		err = &exit{stopped, context.Cause(staged)}
	}
	if closeErr := stage.Close(); closeErr != nil && err == nil {
		return fmt.Errorf("cleaning up: %w", closeErr)
	} else if closeErr != nil {
		h.log.Error(fmt.Errorf("cleaning up: %w", closeErr))
	}
	return err
}
