package main

import (
	"context"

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
			result, err := h.initProject(c.Context, opts)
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

// initProject works at the top of the repository, unless there is none or a new project is to be started here.
func (h *host) initProject(ctx context.Context, opts scaffold.Options) (scaffold.Result, error) {
	opts.Environ = h.env
	checkout, noRepository := h.checkout(ctx)
	if noRepository != nil || opts.Stack != "" {
		return scaffold.Init(".", opts)
	}
	var err error
	opts.Ignored, err = checkout.Ignored(ctx)
	if err != nil {
		return scaffold.Result{}, err
	}
	if head, _, noCommit := checkout.Head(ctx); noCommit == nil {
		tree, err := checkout.Tree(ctx, head)
		if err != nil {
			return scaffold.Result{}, err
		}
		defer tree.Close()
		opts.Committed = tree.FS()
	}
	return scaffold.Init(checkout.Root(), opts)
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
