package main

import (
	"errors"

	"github.com/urfave/cli/v2"

	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/ui/watch"
)

// statusFix is the fix for asking about a pass that a run has not reached.
const statusFix = "`ralph-box status` shows how far it came"

func (h *host) logsCommand() *cli.Command {
	var logs watch.Logs
	var own bool
	return &cli.Command{
		Name:      "logs",
		Usage:     "show what the boxes printed in the current or last pass",
		ArgsUsage: "[RUN]",
		Flags: []cli.Flag{
			switchFlag(&logs.Follow, "follow", "go on from pass to pass until the run ends", "f"),
			switchFlag(&logs.All, "all", "show every log, in order"),
			&cli.StringFlag{Name: "pass", Usage: "show the log of pass `N`"},
			switchFlag(&own, "run", "show what ralph-box itself printed"),
		},
		Action: func(c *cli.Context) error {
			pass, err := numberFromOne(c, "pass")
			if err != nil {
				return err
			}
			missing := "no log yet"
			switch {
			case several(logs.All, pass > 0, own):
				return usageError(c, "choose one of --all, --pass and --run")
			case own:
				logs.Only = record.RunLog
				missing = "no log of its own output"
			case pass > 0:
				logs.Only = record.PassLog(pass)
				missing = "no log of pass " + c.String("pass")
			}
			run, err := h.findRun(c.Context, c.Args().First())
			if err != nil {
				return err
			}
			err = logs.Copy(c.Context, h.stdout, run)
			if errors.Is(err, watch.ErrNoLog) {
				return hint.Errorf(statusFix, "run %s has %s", run.ID, missing)
			}
			return err
		},
	}
}
