package main

import (
	"github.com/urfave/cli/v2"

	"github.com/ralph-box/ralph-box/internal/project/scaffold"
	"github.com/ralph-box/ralph-box/internal/ui/term"
)

func (h *host) initCommand() *cli.Command {
	var opts scaffold.Options
	var asJSON bool
	return &cli.Command{
		Name:  "init",
		Usage: "write .ralph/ for this project, overwriting nothing",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "stack", Destination: &opts.Stack,
				Usage: "start a new project in `LANGUAGE`: go, node, python or rust"},
			&cli.StringFlag{Name: "prd", Usage: "copy the requirements in `FILE` into specs/", Destination: &opts.PRD},
			jsonFlag(&asJSON),
		},
		Action: func(c *cli.Context) error {
			dir := "."
			if checkout, err := h.checkout(c.Context); err == nil && opts.Stack == "" {
				dir = checkout.Root()
				opts.Ignored, err = checkout.Ignored(c.Context)
				if err != nil {
					return refused(err)
				}
			}
			result, err := scaffold.Init(dir, opts)
			if err != nil {
				return refused(err)
			}
			if asJSON {
				return h.printJSON(result)
			}
			h.showInit(result)
			return nil
		},
	}
}

func (h *host) showInit(r scaffold.Result) {
	for _, name := range r.Wrote {
		h.out.Printf(term.Plain, "wrote %s", name)
	}
	for _, name := range r.Kept {
		h.out.Printf(term.Plain, "kept  %s", name)
	}
	for _, part := range r.Project.Parts {
		h.out.Printf(term.Plain, "detected %s: %s", part.Stack, part.Manifest)
	}
	for _, t := range r.Project.Toolchains {
		h.out.Printf(term.Plain, "toolchain %s %s: %s", t.Name, t.Version, t.Why)
	}
	if r.Project.Check != "" {
		h.out.Printf(term.Plain, "detected check: %s", r.Project.Check)
	}
	if r.Project.Setup != "" {
		h.out.Printf(term.Plain, "detected setup: %s", r.Project.Setup)
	}
	for _, note := range r.Notes {
		h.out.Printf(term.Warn, "note: %s", note)
	}
	h.out.Printf(term.Bold, "Next:")
	for _, command := range r.Next {
		h.out.Printf(term.Plain, "  %s", command)
	}
}
