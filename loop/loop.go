// Package loop runs a Ralph loop: pre-flight, approval, passes, and the end.
//
// Each pass gives one plan item to a fresh agent in a sealed box, makes one
// commit of what it left, puts that through the gate and the check, and only
// then fast-forwards the branch. Nothing that a box says decides anything: the
// host picks the item, keeps the counts and meters the spend.
//
//	preflight ──brief──▶ coordinator ◀──result── worker   prompt, agent, gate, check
//	                      │  asks the schedule's board
//	                      ▼
//	                    queue ──▶ the branch
//	           all of them ──▶ progress   terminal, logs, status.json, notices
//
// Start with [Run]. The run's state is saved before each change to the branch,
// so after a crash at any instant Run can take it up again by its id. The
// package reaches containers only through sandbox, and the network only through
// egress.
package loop

import (
	"context"
	"io"
	"path/filepath"

	"github.com/ralph-box/ralph-box/internal/ui/term"
	"github.com/ralph-box/ralph-box/loop/ending"
	"github.com/ralph-box/ralph-box/loop/internal/boxes"
	"github.com/ralph-box/ralph-box/loop/internal/preflight"
	"github.com/ralph-box/ralph-box/policy"
	"github.com/ralph-box/ralph-box/sandbox"
)

// Options is what a run takes from its caller.
type Options struct {
	Config  policy.Config
	Dir     string    // a folder of the repository; paths that the operator typed start here
	Environ []string  // the host's variables. None reaches a box unless Config says so
	Output  io.Writer // progress and errors, made safe for a terminal

	// Resume is the id of a run to take up. Config should be loaded over the saved one.
	Resume string

	// AskModels has Doctor make one small, real request of each model.
	AskModels bool

	// Ask puts a question to the operator. Without it, Config must say yes.
	Ask func(ctx context.Context, question string) (string, error)
	// Edit lets the operator change a file at approval. It may be nil.
	Edit func(path string) error
	// Started, if set, is called once the run is approved.
	Started func(runID string)

	// Closing Stop ends the run after the current pass, and closing Halt ends
	// the pass too. Either way the work is kept. Cancelling the context does
	// not wait for that, but still keeps the record and removes the boxes.
	Stop, Halt <-chan struct{}

	// Screen, if set, has a person work with the agent on its own screen, in place of the passes. It needs Ask.
	Screen func() (terminal *sandbox.Terminal, output io.Writer, release func())

	unhurried bool          // it goes on even if the run has used its hours
	connect   boxes.Connect // nil is Docker
	syslog    string        // the system log's socket; "" is the machine's own
}

// Outcome is how a run ended. It has been written to Options.Output.
type Outcome struct {
	ending.Ending
	RunID  string // "" if it ended before it had a record
	Branch string
	Checks []term.Row // of pre-flight
}

// Run does a whole run, or with Config's dry run, only shows what it would do.
func Run(ctx context.Context, opts Options) Outcome {
	for {
		r := newRun(opts)
		end := r.execute(ctx)
		if !r.found.Edited {
			return r.finish(ctx, *end)
		}
		// What was checked is no longer what would run, so it all starts again.
		r.discard()
		chosen := r.found.State.Files.Plan
		if chosen != "" && opts.Config.Work.Plan == "" && opts.Resume == "" {
			opts.Config.Work.Plan = filepath.Join(r.found.Checkout.Root(), chosen) // of several, it is chosen once
		}
	}
}

// Doctor checks what any run needs of the machine: git, the engine, the image
// and the credential. It builds and spends nothing, and needs no repository.
func Doctor(ctx context.Context, opts Options) []term.Row {
	p := newProcess(opts)
	defer p.release()
	rows := preflight.Doctor(ctx, p.host(), opts.AskModels)
	p.report.Out.Rows(rows)
	return p.report.Filter().Rows(rows)
}

// Supply fetches the configured agents that an image lacks, so that a run need not.
func Supply(ctx context.Context, opts Options, image string) error {
	p := newProcess(opts)
	defer p.release()
	rows, err := preflight.Supply(ctx, p.host(), image)
	p.report.Out.EndGroup()
	p.report.Out.Rows(rows)
	return err
}
