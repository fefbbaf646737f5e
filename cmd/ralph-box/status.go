package main

import (
	"io"

	"github.com/urfave/cli/v2"

	"github.com/ralph-box/ralph-box/internal/ui/report"
	"github.com/ralph-box/ralph-box/internal/ui/term"
	"github.com/ralph-box/ralph-box/internal/ui/watch"
)

func (h *host) statusCommand() *cli.Command {
	var live, asJSON bool
	return &cli.Command{
		Name:      "status",
		Usage:     "show where a run stands",
		ArgsUsage: "[RUN]",
		Flags: []cli.Flag{
			switchFlag(&live, "watch", "keep it up to date until the run ends; q quits", "w"),
			jsonFlag(&asJSON),
		},
		Action: func(c *cli.Context) error {
			if live && asJSON {
				return usageError(c, "--watch and --json do not go together")
			}
			run, err := h.findRun(c.Context, c.Args().First())
			if err != nil {
				return err
			}
			store, err := h.store()
			if err != nil {
				return err
			}
			if asJSON {
				status, err := report.ReadStatus(store, run)
				if err != nil {
					return err
				}
				return h.printJSON(watch.Settled(status))
			}
			if live {
				display := watch.DisplayOf(h.stdout, h.env.Get)
				ended, err := watch.Watch(c.Context, store, run, h.stdin, h.stdout, display)
				if !ended {
					return err
				}
			}
			view, err := watch.Look(store, run)
			if err != nil {
				return err
			}
			_, err = io.WriteString(h.stdout, view.Text(watch.DisplayOf(h.stdout, h.env.Get)))
			if err == nil && view.Stopping && view.Status.Status.Live() {
				h.log.Printf(term.Dim, "`ralph-box stop --force` ends it at once.")
			}
			return err
		},
	}
}
