// Package check runs a command on a commit, in a box of its own, and gives the verdict.
//
// Only a [Checker] can make a [Verdict] that clears a commit, and the queue
// lands no commit without one.
package check

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/loop/internal/boxes"
	"github.com/ralph-box/ralph-box/loop/internal/brief"
	"github.com/ralph-box/ralph-box/loop/internal/progress"
	"github.com/ralph-box/ralph-box/loop/internal/stop"
	"github.com/ralph-box/ralph-box/policy"
	"github.com/ralph-box/ralph-box/sandbox"
)

// Job is one command for one box.
type Job struct {
	Name    string
	Command string
	Commit  git.ID
	Hidden  bool // the hidden tests are laid over the commit, and the output is only for the operator
	Quiet   bool // a red result is no news
	Last    bool // no agent follows it
}

// Verdict is what a box made of a Job.
type Verdict struct {
	record.Check
	job    Job
	passed bool
}

// Clears reports whether the verdict is a green one of the same command on the same commit.
func (v Verdict) Clears(job Job) bool {
	return v.passed && v.job.Commit == job.Commit && v.job.Command == job.Command && v.job.Hidden == job.Hidden
}

// Checker runs checks.
type Checker struct {
	Config  policy.Config
	Inputs  brief.HostInputs
	Offline []string // the variables of a box with no route
	Boxes   *boxes.Pool
	Report  *progress.Reporter
	Stop    *stop.Control
}

// Required lists what any commit must pass before it lands.
func (c Checker) Required(commit git.ID) []Job {
	jobs := []Job{{Name: "check", Command: c.Config.Work.Check, Commit: commit}}
	if len(c.Inputs.HiddenTests) > 0 {
		jobs = append(jobs, Job{Name: "hidden tests", Command: c.Config.Work.Check, Commit: commit, Hidden: true})
	}
	return jobs
}

// Command is how a line of shell is run as a check.
func (c Checker) Command(line string, out *progress.Output) sandbox.Command {
	return sandbox.Command{
		Argv: boxes.Shell(line), Env: slices.Concat(c.Inputs.Env, c.Offline), Stdout: out.Stdout, Stderr: out.Stderr,
		Timeout: c.Config.Limits.CheckTimeout, Halt: c.Stop.Halting(),
	}
}

// Run runs a job. A red verdict is no error.
func (c Checker) Run(ctx context.Context, caller boxes.Caller, job Job) (Verdict, error) {
	check := record.Check{Name: job.Name, Command: c.Report.Filter().Command(job.Command)}
	caller.Log.Section(job.Name + ": " + check.Command)
	started := time.Now()
	result, output, err := c.inBox(ctx, caller, job)
	check.Green = result.Green
	switch failure, setupFailed := errors.AsType[*boxes.SetupFailure](err); {
	case setupFailed:
		check, err = failure.Check, nil
		job.Hidden = false // they never ran
	case job.Hidden && check.Green:
		check.Result = "passed"
	case job.Hidden:
		check.Result = "failed"
	default:
		check.Result = c.describe(result)
		check.Output = output
	}
	if !check.Green && c.Stop.Halted() {
		err = stop.ErrRequested
	}
	check.Seconds = time.Since(started).Seconds()
	if err != nil {
		return Verdict{Check: check}, err
	}
	if !job.Quiet {
		c.Report.Checked(caller.Log, check, job.Hidden)
	}
	return Verdict{Check: check, job: job, passed: check.Green}, nil
}

// Hidden reports a verdict of the hidden tests.
func (v Verdict) Hidden() bool { return v.job.Hidden }

// inBox returns the command's result, and the end of its output.
func (c Checker) inBox(ctx context.Context, caller boxes.Caller, job Job) (sandbox.Result, string, error) {
	files, log := c.Inputs.Files, caller.Log
	if job.Hidden {
		// Their output would give them away, so it has a log that only the operator reads.
		hiddenLog, err := c.Report.OpenSideLog("log/hidden.txt")
		if err != nil {
			return sandbox.Result{}, "", err
		}
		defer hiddenLog.Close()
		hiddenLog.Section(string(job.Commit))
		log = hiddenLog
		files = slices.Concat(files, c.Inputs.HiddenTests)
	}
	var result sandbox.Result
	var output string
	err := c.Boxes.RetryOnEngineLoss(ctx, func() error {
		base, err := c.Boxes.BaseFor(ctx, caller, job.Commit)
		if err != nil {
			return err
		}
		out := c.Report.NewOutput(log, c.Config.Invocation.Verbose && !job.Hidden)
		command := c.Command(job.Command, out)
		result, err = base.Check(ctx, sandbox.Job{Commit: job.Commit, Files: files, Command: command, Last: job.Last})
		out.Close()
		output = out.End()
		return err
	})
	return result, output, err
}

func (c Checker) describe(result sandbox.Result) string {
	limit := boxes.LimitHit(c.Config.Box, result)
	if limit != "" && !result.Green && result.Ending == sandbox.Exited {
		return result.String() + " when " + limit
	}
	return result.String()
}

// FinalCommand is the command of a run's final check.
func FinalCommand(cfg policy.Config) string { return cmp.Or(cfg.Work.FinalCheck, cfg.Work.Check) }

// Final runs the final check on what has landed.
func (c Checker) Final(ctx context.Context, state *record.State) (record.Check, error) {
	log, err := c.Report.OpenLog("log/final.txt")
	if err != nil {
		return record.Check{}, err
	}
	defer log.Close()
	c.Report.Status.Enter(record.Verifying)
	c.Report.Out.Group("Final check on " + state.Branch)
	job := Job{Name: "final check", Command: FinalCommand(c.Config), Commit: state.Landed.Commit, Last: true}
	verdict, err := c.Run(ctx, boxes.Caller{Pass: state.Iteration + 1, Log: log}, job)
	return verdict.Check, err
}
