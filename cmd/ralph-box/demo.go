package main

import (
	"context"

	"github.com/urfave/cli/v2"

	"github.com/ralph-box/ralph-box/internal/rehearsal/demo"
	"github.com/ralph-box/ralph-box/internal/rehearsal/scratch"
	"github.com/ralph-box/ralph-box/policy"
)

func (h *host) demoCommand() *cli.Command {
	return &cli.Command{
		Name:  "demo",
		Usage: "watch a small project go through real boxes, with a scripted model and no key",
		Action: func(c *cli.Context) error {
			return h.onStage(c.Context, policy.Box{}, func(ctx context.Context, stage *scratch.Stage) error {
				reason, err := demo.Run(ctx, stage, h.stderr, h.log, h.out)
				if reason.ExitCode() != 0 {
					return &exit{reason.ExitCode(), err}
				}
				return err
			})
		},
	}
}
