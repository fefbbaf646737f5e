// Package loop runs a Ralph loop: pre-flight, approval, passes, and the end.
//
// Each pass gives one plan item to a fresh agent in a sealed box, makes one
// commit of what it left, puts that through the gate and the check, and only
// then fast-forwards the branch. Nothing that a box says decides anything: the
// host picks the item, keeps the counts and meters the spend.
//
// Start with [Run]. The run's state is saved before each change to the branch,
// so after a crash at any instant Run can take it up again by its id. The
// package reaches containers only through sandbox, and the network only through
// egress.
package loop

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/ralph-box/ralph-box/loop/internal/boxes"
	"github.com/ralph-box/ralph-box/policy"
)

// Options is what a run takes from its caller.
type Options struct {
	Config  policy.Config
	Dir     string    // a folder of the repository; paths that the operator typed start here
	Environ []string  // the host's variables. None reaches a box unless Config says so
	Output  io.Writer // progress and errors, made safe for a terminal

	// Resume is the id of a run to take up. Config should be loaded over the saved one.
	Resume string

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

	connect boxes.Connect // nil is Docker
	syslog  string        // the system log's socket; "" is the machine's own
}

// Outcome is how a run ended. It has been written to Options.Output.
type Outcome struct {
	RunID  string // "" if it ended before it had a record
	Reason Reason
	Detail string
	Fix    string
	Branch string
	Checks []Check // of pre-flight
}

// Check is a row of pre-flight's table.
type Check struct {
	Name   string `json:"name"`
	Result string `json:"result"` // ok, warn, FAIL or skip
	Detail string `json:"detail"`
	Fix    string `json:"fix,omitempty"`
}

// Run does a whole run, or with Config's dry run, only shows what it would do.
func Run(ctx context.Context, opts Options) Outcome {
	for {
		r := newRun(opts)
		err := r.execute(ctx)
		if !errors.Is(err, errEdited) {
			return r.finish(ctx, err)
		}
		// What was checked is no longer what would run.
		r.release()
		if opts.Resume == "" {
			_ = os.RemoveAll(r.rec.Dir) // gc takes what is left
		}
		r.closeRecord()
		if name := r.state.Files.Plan; name != "" && opts.Config.Work.Plan == "" && opts.Resume == "" {
			opts.Config.Work.Plan = filepath.Join(r.checkout.Root(), name) // of several, it is chosen once
		}
	}
}

func (r *run) execute(ctx context.Context) error {
	ctx = r.control.start(ctx, r)
	if err := r.preflight(ctx); err != nil {
		return err
	}
	if !r.approvedFirst {
		if err := r.approve(ctx); err != nil {
			return err
		}
	}
	if err := r.begin(ctx); err != nil {
		return err
	}
	return r.afterword(ctx, r.passes(ctx))
}
