package main

import (
	"context"
	"encoding/json"
	"io"
	"os"

	"github.com/ralph-box/ralph-box/internal/environ"
	"github.com/ralph-box/ralph-box/internal/git"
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
	machinePolicy  string        // the path of the machine's policy; only tests change it
	briefHelp      bool          // help was asked for by --help, not by the help command
	printedJSON    bool
}

func newHost(stdin io.Reader, stdout, stderr io.Writer, env environ.List) *host {
	return &host{
		stdin: stdin, stdout: stdout, stderr: stderr, env: env,
		out: term.New(stdout, env.Get), log: term.New(stderr, env.Get),
		machinePolicy: machinePolicy,
	}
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
