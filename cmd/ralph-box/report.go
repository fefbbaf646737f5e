package main

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/record/runmerge"
	"github.com/ralph-box/ralph-box/internal/ui/report"
	"github.com/ralph-box/ralph-box/internal/ui/term"
)

func (h *host) reportCommand() *cli.Command {
	var asHTML, asJSON bool
	var output string
	return &cli.Command{
		Name:      "report",
		Usage:     "print the report of a run and its branch, ready for a pull request",
		ArgsUsage: "[RUN|BRANCH]",
		Flags: []cli.Flag{
			switchFlag(&asHTML, "html",
				"make one self-contained page, with diffs, screenshots and the egress log"),
			outputFlag(&output, "write it to `FILE`"),
			jsonFlag(&asJSON),
		},
		Action: func(c *cli.Context) error {
			if asJSON && (asHTML || output != "") {
				return usageError(c, "--json goes with neither --html nor --output")
			}
			r, run, err := h.reportOf(c.Context, c.Args().First())
			if err != nil {
				return err
			}
			if asJSON {
				return h.printJSON(r.Document())
			}
			var body bytes.Buffer
			if !asHTML {
				body.WriteString(r.Markdown())
			} else if err := r.HTML(c.Context, &body, run, h.env); err != nil {
				return err
			}
			if asHTML && output == "" && term.IsTerminal(h.stdout) {
				if run.ID == "" {
					return usageError(c, "there is no run's folder to put the page in, so give --output")
				}
				output = run.Path("report.html") // not in the checkout, which the next run wants clean
			}
			return h.deliverReport(body.Bytes(), output)
		},
	}
}

// reportOf finds a run by its id or its branch, or the latest. Where this machine has no
// such run, it makes the report from the branch alone, and the run is the zero value.
func (h *host) reportOf(ctx context.Context, name string) (r report.Record, run record.Run, err error) {
	store, err := h.store()
	if err != nil {
		return r, run, err
	}
	run, noRun := h.findRun(ctx, name)
	if noRun != nil {
		return h.reportOfBranch(ctx, store, name, noRun)
	}
	r, err = h.reportOfRun(ctx, store, run)
	return r, run, err
}

func (h *host) reportOfBranch(
	ctx context.Context, store record.Store, name string, noRun error,
) (r report.Record, run record.Run, err error) {
	checkout, err := h.checkout(ctx)
	if err != nil || errors.Is(noRun, record.ErrDamaged) {
		return r, run, noRun
	}
	runs, err := store.Of(checkout.CommonDir())
	if err != nil {
		return r, run, err
	}
	if i := slices.IndexFunc(runs, func(s record.Status) bool { return name != "" && s.Branch == name }); i >= 0 {
		run = store.Run(runs[i].RunID)
		r, err = h.reportOfRun(ctx, store, run)
		return r, run, err
	}
	r, err = report.OfBranch(ctx, checkout, store, name)
	if errors.Is(err, report.ErrNoBranch) {
		return r, run, noRun
	}
	return r, run, err
}

// reportOfRun looks at the run's repository as it is now. If that is gone, what the run recorded stands.
func (h *host) reportOfRun(ctx context.Context, store record.Store, run record.Run) (report.Record, error) {
	r, err := report.Load(store, run)
	if err != nil {
		return r, err
	}
	checkout := h.checkoutOf(ctx, r.Status)
	r.Look(ctx, checkout, store)
	if checkout == nil {
		return r, nil
	}
	if needed, err := runmerge.Needed(ctx, checkout, r.State); err == nil {
		r.State.NeedsOwnMerge = needed
	}
	return r, nil
}

// checkoutOf returns a run's repository, or nil if that is no longer where it was.
func (h *host) checkoutOf(ctx context.Context, status record.Status) *git.Checkout {
	checkout, err := git.Open(ctx, status.Repository, h.env)
	if err != nil || checkout.CommonDir() != status.GitDir {
		return nil
	}
	return checkout
}

func (h *host) deliverReport(body []byte, file string) error {
	if file == "" {
		_, err := h.stdout.Write(body)
		return err
	}
	path, err := filepath.Abs(file)
	if err == nil {
		err = os.WriteFile(path, body, 0o600)
	}
	if err != nil {
		return hint.Errorf("give --output a file that you can write", "%w", err)
	}
	h.out.Printf(term.Plain, "%s", path)
	return nil
}
