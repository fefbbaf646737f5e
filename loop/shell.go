package loop

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/ralph-box/ralph-box/internal/environ"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/loop/internal/boxes"
	"github.com/ralph-box/ralph-box/loop/internal/brief"
	"github.com/ralph-box/ralph-box/loop/internal/loopfile"
	"github.com/ralph-box/ralph-box/loop/internal/preflight"
	"github.com/ralph-box/ralph-box/loop/internal/progress"
	"github.com/ralph-box/ralph-box/sandbox"
)

// Visit is a person's stay in a box.
type Visit struct {
	RunID   string
	AsCheck bool // what a check box last saw, not the worktree

	// Without Terminal, the shell reads Script and writes to Stdout and Stderr.
	Terminal       *sandbox.Terminal
	Script         []byte
	Stdout, Stderr io.Writer
	Ready          func() // called when all messages have been printed
}

// Shell opens a shell in a sealed box on a copy of a run's work, live or not,
// and returns its exit status. Config should be loaded over the run's saved
// one. What the shell prints is passed on as it is.
func Shell(ctx context.Context, opts Options, v Visit) (int, error) {
	p := newProcess(opts)
	defer p.release()
	visited, err := preflight.Visit(ctx, p.host(), v.RunID, !v.AsCheck)
	if err != nil {
		return 0, err
	}
	job := shellJob(visited, v.AsCheck)
	caller := boxes.Caller{Pass: visited.State.Iteration + 1, Log: progress.NoLog{}}
	base, err := visited.Boxes.BaseFor(ctx, caller, job.Commit)
	if err != nil {
		return 0, err
	}
	terminalType := "TERM=" + cmp.Or(environ.List(opts.Environ).Get("TERM"), "xterm")
	job.Command = sandbox.Command{
		Argv:     boxes.Shell("command -v bash >/dev/null && exec bash || exec sh"),
		Env:      slices.Concat(visited.Inputs.Env, visited.Offline, []string{terminalType}),
		Terminal: v.Terminal, Stdin: v.Script, Stdout: v.Stdout, Stderr: v.Stderr,
	}
	p.report.Say("A sealed box at %s. Nothing done here is kept. The check is: %s",
		job.Commit.Short(), opts.Config.Work.Check)
	if v.Ready != nil {
		v.Ready()
	}
	result, _, err := base.Visit(ctx, job)
	if err == nil && result.Ending != sandbox.Exited {
		err = fmt.Errorf("the shell %s", result)
	}
	return result.Status, err
}

// shellJob is the files of the run's next agent box, or of its last check box.
func shellJob(v *preflight.Visited, asCheck bool) sandbox.Job {
	s := v.State
	if asCheck {
		return sandbox.Job{Commit: cmp.Or(s.Checked, s.Baseline), Files: v.Inputs.Files}
	}
	files, hands := loopfile.Of(s.Files), s.Hands()
	// With lanes, it is the first that has any.
	work := hands[max(0, slices.IndexFunc(hands, (*record.InHand).IsUnverified))].Work
	return sandbox.Job{
		Commit:  work.Commit,
		Files:   slices.Concat(files.ForBox(work, v.Operator.File), v.Inputs.Files),
		Exclude: brief.HostPaths(files, v.Inputs),
	}
}
