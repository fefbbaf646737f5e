package main

import (
	"context"
	"encoding/json"
	"io"
	"os"

	"github.com/ralph-box/ralph-box/internal/environ"
	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/ui/term"
)

// host is what every command takes from the process.
type host struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	env            environ.List
	out, log       *term.Printer // on stdout, for results; on stderr, for progress and errors
	args           []string      // as typed
	machinePolicy  string        // no flag or variable moves it
	printedJSON    bool
}

func newHost(stdin io.Reader, stdout, stderr io.Writer, env environ.List) *host {
	return &host{machinePolicy: machinePolicy, stdin: stdin, stdout: stdout, stderr: stderr, env: env, out: term.New(stdout, env.Get), log: term.New(stderr, env.Get)}
}

// printJSON writes the one document that --json allows on stdout.
func (h *host) printJSON(document any) error {
	h.printedJSON = true
	encoder := json.NewEncoder(h.stdout)
	encoder.SetIndent("", "  ")
	return encoder.Encode(document)
}

func (h *host) store() (record.Store, error) { return record.DefaultStore(h.env.Get) }

func (h *host) checkout(ctx context.Context) (*git.Checkout, error) {
	dir, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	return git.Open(ctx, dir, h.env)
}

// findRun returns the named run or, for "", this repository's latest.
func (h *host) findRun(ctx context.Context, name string) (record.Run, error) {
	return h.findRunWhere(ctx, name, func(record.Run) bool { return true })
}

// findRunWhere is findRun, but prefers the latest run that suits.
func (h *host) findRunWhere(ctx context.Context, name string, suits func(record.Run) bool) (record.Run, error) {
	store, err := h.store()
	if err != nil {
		return record.Run{}, err
	}
	if name != "" {
		return store.Find(name)
	}
	checkout, err := h.checkout(ctx)
	if err != nil {
		return record.Run{}, hint.Errorf("run this inside the repository, or name a run from `ralph-box list`", "%w", err)
	}
	runs, err := store.Of(checkout.CommonDir())
	if err != nil {
		return record.Run{}, err
	}
	if err := hiddenRun(ctx, store, checkout, runs); err != nil {
		return record.Run{}, err
	}
	if len(runs) == 0 {
		return record.Run{}, hint.Errorf("start one with `ralph-box run`, or name one from `ralph-box list`", "this repository has no runs yet")
	}
	for _, status := range runs {
		if run := store.Run(status.RunID); suits(run) {
			return run, nil
		}
	}
	return store.Run(runs[0].RunID), nil
}
