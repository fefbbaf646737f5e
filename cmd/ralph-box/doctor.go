package main

import (
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/ralph-box/ralph-box/internal/ui/term"
	"github.com/ralph-box/ralph-box/loop"
)

type doctorDocument struct {
	OK     bool       `json:"ok"`
	Checks []term.Row `json:"checks"`
}

func (h *host) doctorCommand() *cli.Command {
	var flags typedFlags
	return &cli.Command{
		Name:  "doctor",
		Usage: "say what is wrong with the engine, git, the image or the credential, and how to fix it",
		Flags: append(flags.flags("agent", "agent_cmd", "model", "provider", "upstream", "image", "runtime",
			"engine", "namespace", "helper_image", "json"),
			&cli.BoolFlag{Name: "ask", Usage: "make one tiny, real request of the model, and say what it answered"}),
		Action: func(c *cli.Context) error {
			cfg, err := h.loadConfig(c.Context, flags, nil)
			if err != nil {
				return err
			}
			ctx, done := untilSignal(c.Context)
			defer done()
			opts := loop.Options{Config: cfg, Dir: ".", Environ: h.env, Output: h.stdout, AskModels: c.Bool("ask")}
			if cfg.Invocation.JSON {
				opts.Output = h.stderr
			}
			doc := doctorDocument{Checks: loop.Doctor(ctx, opts)}
			if ctx.Err() != nil {
				return blameSignal(ctx, ctx.Err())
			}
			failed := func(c term.Row) bool { return c.Mark == term.Failed }
			doc.OK = !slices.ContainsFunc(doc.Checks, failed)
			if cfg.Invocation.JSON {
				err = h.printJSON(doc)
			}
			if err == nil && !doc.OK {
				return &exit{code: exitError}
			}
			return err
		},
	}
}
