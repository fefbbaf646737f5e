package main

import (
	"bytes"
	"os"
	"path/filepath"

	"github.com/urfave/cli/v2"

	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/ui/report"
	"github.com/ralph-box/ralph-box/internal/ui/term"
)

func (h *host) reportCommand() *cli.Command {
	var asHTML, asJSON bool
	var output string
	return &cli.Command{
		Name:      "report",
		Usage:     "print a run's report, ready to paste into a pull request",
		ArgsUsage: "[RUN]",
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
			run, err := h.findRun(c.Context, c.Args().First())
			if err != nil {
				return err
			}
			store, err := h.store()
			if err != nil {
				return err
			}
			r, err := report.Load(store, run)
			if err != nil {
				return err
			}
			h.lookAtCheckout(c.Context, &r)
			if asJSON {
				return h.printJSON(r.Document())
			}
			var body bytes.Buffer
			if !asHTML {
				body.WriteString(report.Markdown(r.Status, r.State, r.Passes))
			} else if err := r.HTML(c.Context, &body, run, h.env); err != nil {
				return err
			}
			if asHTML && output == "" && term.IsTerminal(h.stdout) {
				output = run.Path("report.html") // not in the checkout, which the next run wants clean
			}
			return h.deliverReport(body.Bytes(), output)
		},
	}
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
