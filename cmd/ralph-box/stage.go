package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/rehearsal/scratch"
	"github.com/ralph-box/ralph-box/loop/ending"
	"github.com/ralph-box/ralph-box/policy"
)

// onStage gives the demo or the selftest a scratch home on the engine, and removes it however play ends.
func (h *host) onStage(
	ctx context.Context, engine policy.Box, play func(context.Context, *scratch.Stage) error,
) error {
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

	stopped := ending.Stopped.ExitCode()
	options := scratch.Options{Environ: h.env, Machine: machine, Engine: engine, Progress: feed}
	stage, staged, err := scratch.Open(ctx, options)
	switch {
	case ctx.Err() != nil && err != nil:
		return &exit{stopped, errors.New("interrupted")}
	case errors.Is(err, record.ErrHalted):
		return &exit{stopped, err}
	case err != nil:
		return refused(err)
	}
	err = play(staged, stage)
	if err != nil && staged.Err() != nil {
		err = &exit{stopped, context.Cause(staged)}
	}
	if closeErr := stage.Close(); closeErr != nil {
		closeErr = fmt.Errorf("cleaning up: %w", closeErr)
		if err == nil {
			return closeErr
		}
		h.log.Error(closeErr)
	}
	return err
}
