// Package preflight looks at all that a run needs, spends nothing, and has the operator approve it.
//
// [Run] checks all that it can, so that one table shows every fault. If the run
// may go ahead, it returns the brief, which nothing changes from then on.
// [Doctor], [Supply] and [Visit] use the parts of the same inspection that they need:
//
//	project   the repository, and this user's earlier runs in it
//	work      the loop files, the branch and the gate
//	team      the agents, their credentials and their settings
//	machine   the engine, the image and the supplied agents
//	base      setup and the baseline check
//
// Nothing that a project chose is pulled, built or run before the operator has agreed to it.
package preflight

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/ralph-box/ralph-box/internal/environ"
	"github.com/ralph-box/ralph-box/internal/project/consent"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/ui/term"
	"github.com/ralph-box/ralph-box/loop/internal/boxes"
	"github.com/ralph-box/ralph-box/loop/internal/check"
	"github.com/ralph-box/ralph-box/loop/internal/progress"
	"github.com/ralph-box/ralph-box/loop/internal/stop"
	"github.com/ralph-box/ralph-box/policy"
)

// Host is what an inspection takes from its process.
type Host struct {
	Config  policy.Config
	Dir     string // a folder of the repository; paths that the operator typed start here
	Env     environ.List
	Connect boxes.Connect
	Report  *progress.Reporter
	Stop    *stop.Control

	Interactive bool // a person will work with the agent

	Ask  func(ctx context.Context, question string) (string, error) // nil with no terminal
	Edit func(path string) error                                    // may be nil
	// OnRelease takes what must be let go of when the process is done, last taken first.
	OnRelease func(cleanup func() error)
}

// inspection is what every part of pre-flight shares. It may complete its copy of the configuration.
type inspection struct {
	Host
	label string // of its boxes: the run's id, unless the process only visits
	store record.Store
	table table

	verdicts check.Memory
}

func (in *inspection) openStore() (err error) {
	in.store, err = record.DefaultStore(in.Env.Get)
	return err
}

// beginVisit labels the boxes of a command that has no record, and shows gc that they are in use.
func (in *inspection) beginVisit(command string) error {
	in.label = command + "-" + record.NewID()
	leave, err := in.store.Visit(in.label)
	if err != nil {
		return err
	}
	in.OnRelease(leave)
	return nil
}

// ask puts a question to the operator, whose thinking time is not the run's.
func (in *inspection) ask(ctx context.Context, question string) (string, error) {
	resume := in.Stop.Clock.Pause()
	defer resume()
	answer, err := in.Ask(ctx, in.Report.Filter().Text(question))
	return strings.ToLower(strings.TrimSpace(answer)), err
}

func (in *inspection) operator() consent.Operator {
	op := consent.Operator{Out: in.Report.Out, Yes: in.Config.Invocation.Yes}
	if in.Ask != nil {
		op.Ask = in.ask
	}
	return op
}

// line cleans text of the repository's for one line of the table.
func (in *inspection) line(text string, limit int) string {
	return in.Report.Filter().Line(text, limit)
}

// absPath makes a path that the operator typed absolute.
func (in *inspection) absPath(name string) string {
	if filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	dir, err := filepath.Abs(in.Dir)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		dir = in.Dir
	}
	return filepath.Join(dir, name)
}

func (in *inspection) checkKillSwitch() {
	in.table.check("kill switch", "off", stop.KillSwitch(in.Config.Machine, in.Env.Get))
}

// showTable prints the rows that have not been printed.
func (in *inspection) showTable() {
	out := in.Report.Out
	out.EndGroup()
	if rows := in.table.takeUnshown(); len(rows) > 0 {
		out.Printf(term.Bold, "Pre-flight")
		out.Rows(rows)
	}
}
