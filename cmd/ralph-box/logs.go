package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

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
		Usage:     "show what the boxes printed in the current or last pass, or for an item",
		ArgsUsage: "[RUN] [ITEM]",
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
			case c.NArg() > 1 && (logs.All || pass > 0 || own):
				return usageError(c, "an item does not go with --all, --pass or --run")
			case own:
				logs.Only = record.RunLog
				missing = "no log of its own output"
			case pass > 0:
				logs.Only = record.PassLog(pass)
				missing = "no log of pass " + c.String("pass")
			}
			name, query := c.Args().Get(0), c.Args().Get(1)
			if c.NArg() == 1 && logs.Only == "" && !logs.All && h.meansItem(c.Context, name) {
				name, query = "", name
			}
			run, err := h.findRun(c.Context, name)
			if err != nil {
				return err
			}
			if query != "" {
				state, err := run.State()
				if err != nil {
					return err
				}
				logs.Item, err = watch.ItemOf(state, query)
				if err != nil && name == "" {
					return hint.Errorf(hint.Fix(err), "%q names no one run, and %v", query, err)
				} else if err != nil {
					return err
				}
				missing = fmt.Sprintf("had no pass on %q", query)
			}
			err = logs.Copy(c.Context, h.stdout, run)
			if errors.Is(err, watch.ErrNoLog) {
				return hint.Errorf(statusFix, "run %s has %s", run.ID, missing)
			}
			return err
		},
	}
}

// meansItem reports whether a lone argument is about this repository's latest run, and does not name another.
// An item's whole id wins over a run's, since "2" also begins the id of every run.
func (h *host) meansItem(ctx context.Context, name string) bool {
	latest, err := h.findRun(ctx, "")
	if err != nil || name == "" {
		return false
	}
	if _, err := h.findRun(ctx, name); err != nil {
		return true
	}
	state, _ := latest.State() // without it there are no items
	return slices.ContainsFunc(state.Items, func(item record.Item) bool { return strings.EqualFold(item.ID, name) })
}
