package main

import (
	"errors"

	"github.com/urfave/cli/v2"

	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/text/units"
	"github.com/ralph-box/ralph-box/internal/ui/watch"
)

func (h *host) logsCommand() *cli.Command {
	var logs watch.Logs
	var own bool
	return &cli.Command{
		Name:      "logs",
		Usage:     "show what the boxes printed in the current or last pass",
		ArgsUsage: "[RUN]",
		Flags: []cli.Flag{
			&cli.BoolFlag{Name: "follow", Aliases: []string{"f"}, Usage: "go on from pass to pass until the run ends", Destination: &logs.Follow, DisableDefaultText: true},
			&cli.BoolFlag{Name: "all", Usage: "show every log, in order", Destination: &logs.All, DisableDefaultText: true},
			&cli.StringFlag{Name: "pass", Usage: "show the log of pass `N`"},
			&cli.BoolFlag{Name: "run", Usage: "show what ralph-box itself printed", Destination: &own, DisableDefaultText: true},
		},
		Action: func(c *cli.Context) error {
			pass, err := numberFromOne(c, "pass")
			if err != nil {
				return err
			}
			missing := "no log yet"
			switch {
			case own && logs.All || pass > 0 && (own || logs.All):
				return usageError(c, "choose one of --all, --pass and --run")
			case own:
				logs.Only, missing = record.RunLog, "no log of its own output"
			case pass > 0:
				logs.Only, missing = record.PassLog(pass), "no log of pass "+c.String("pass")
			}
			run, err := h.findRun(c.Context, c.Args().First())
			if err != nil {
				return err
			}
			if err = logs.Copy(c.Context, h.stdout, run); errors.Is(err, watch.ErrNoLog) {
				return hint.Errorf("`ralph-box status` shows how far it came", "run %s has %s", run.ID, missing)
			}
			return err
		},
	}
}

// numberFromOne reads a flag such as --pass. It is 0 when the flag is absent.
func numberFromOne(c *cli.Context, flag string) (int, error) {
	if !c.IsSet(flag) {
		return 0, nil
	}
	n, err := units.Count(c.String(flag))
	if err != nil || n < 1 {
		return 0, usageError(c, "--%s takes a whole number from 1, not %q", flag, c.String(flag))
	}
	return n, nil
}
