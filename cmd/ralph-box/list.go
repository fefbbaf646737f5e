package main

import (
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/urfave/cli/v2"

	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/text/clean"
	"github.com/ralph-box/ralph-box/internal/ui/report"
	"github.com/ralph-box/ralph-box/internal/ui/term"
	"github.com/ralph-box/ralph-box/internal/ui/watch"
)

// unreadablePhase stands in a list for the status of a record that does not open.
const unreadablePhase record.Phase = "unreadable"

func (h *host) listCommand() *cli.Command {
	var asJSON bool
	return &cli.Command{
		Name:  "list",
		Usage: "list all your runs, newest first",
		Flags: []cli.Flag{jsonFlag(&asJSON)},
		Action: func(*cli.Context) error {
			store, err := h.store()
			if err != nil {
				return err
			}
			runs, err := store.Runs()
			if err != nil {
				return err
			}
			statuses := []record.Status{}
			for _, run := range runs {
				status, err := report.ReadStatus(store, run)
				if err != nil {
					status = record.Status{
						Version: record.Version, RunID: run.ID, RunDir: run.Dir,
						Status: unreadablePhase, Detail: err.Error(),
					}
				}
				statuses = append(statuses, watch.Settled(status))
			}
			if asJSON {
				return h.printJSON(statuses)
			}
			h.showRuns(statuses)
			return nil
		},
	}
}

func (h *host) showRuns(statuses []record.Status) {
	if len(statuses) == 0 {
		h.log.Printf(term.Plain, "You have no runs yet; `ralph-box run` starts one.")
		return
	}
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	cleaner := clean.New()
	fmt.Fprintln(table, "RUN\tSTATUS\tPASSES\tITEMS\tCOST\tBRANCH\tREPOSITORY")
	for _, s := range statuses {
		if s.Status == unreadablePhase {
			fmt.Fprintf(table, "%s\t%s\t-\t-\t-\t-\t%s\n", s.RunID, s.Status, cleaner.Line(s.Detail, 0))
			continue
		}
		fmt.Fprintf(table, "%s\t%s\t%d/%d\t%d/%d\t%s\t%s\t%s\n", s.RunID, watch.State(s), s.Iteration, s.MaxIterations,
			s.TotalTasks-s.RemainingTasks, s.TotalTasks, term.Dollars(s.CostUSD),
			cleaner.Line(s.Branch, 60), cleaner.Line(s.Repository, 0))
	}
	_ = table.Flush() // into memory
	h.out.Printf(term.Plain, "%s", text.String())
}
