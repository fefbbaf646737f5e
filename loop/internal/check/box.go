package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ralph-box/ralph-box/internal/project/runner"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/loop/internal/boxes"
	"github.com/ralph-box/ralph-box/loop/internal/progress"
	"github.com/ralph-box/ralph-box/loop/internal/stop"
	"github.com/ralph-box/ralph-box/sandbox"
)

const (
	setupName    = "setup"
	failingShown = 20
)

// Attempt is a job's command for a box, and the reader of what that prints.
type Attempt struct {
	Command sandbox.Command

	checker Checker
	job     Job
	out     *progress.Output
	reader  *runner.Reader
	started time.Time
}

// Begin makes a job ready for a box. The caller must call End.
func (c Checker) Begin(job Job, log progress.Log) *Attempt {
	out := c.Report.NewOutput(log, c.Config.Invocation.Verbose && !job.Hidden && !job.Aside)
	a := &Attempt{checker: c, job: job, out: out, reader: runner.NewReader(out.Stdout, out.Stderr), started: time.Now()}
	argv := runner.Argv(job.Command, runner.Options{Files: c.Config.Work.TestResults, Only: job.Only})
	if c.Plain {
		argv = boxes.Shell(job.Command)
	}
	a.Command = sandbox.Command{
		Argv: argv, Env: slices.Concat(c.Inputs.Env, c.Offline), Stdout: a.reader.Stdout(), Stderr: a.reader.Stderr(),
		Timeout: c.Config.Limits.CheckTimeout, Halt: c.Stop.Halting(),
	}
	return a
}

// End returns the verdict. Its text is clean, but for its Results.
func (a *Attempt) End(result sandbox.Result) Verdict {
	results := a.reader.Close()
	a.out.Close()
	filter := a.checker.Report.Filter()
	v := Verdict{Exited: result.Ending == sandbox.Exited, Ended: result, job: a.job, passed: result.Green}
	v.Check = record.Check{
		Name: a.job.Name, Command: filter.Command(a.job.Command), Green: result.Green,
		Result: a.checker.describe(result), Seconds: time.Since(a.started).Seconds(),
	}
	switch {
	case a.job.Hidden && v.Green:
		v.Result = "passed"
	case a.job.Hidden:
		v.Result = "failed"
	default:
		v.Results = results
		v.Tests = len(results.Tests)
		v.Output = a.out.End()
	}
	if failing := slices.Concat(v.Results.Broken, v.Results.With(runner.Failed)); !v.Green && len(failing) > 0 {
		for _, test := range failing[:min(len(failing), failingShown)] {
			v.Failing = append(v.Failing, filter.Note(test.String()))
		}
		if more := len(failing) - failingShown; more > 0 {
			v.Failing = append(v.Failing, fmt.Sprintf("and %d more", more))
		}
		if results.Failures != "" && v.Exited {
			v.Output = filter.Text(results.Failures)
		}
	}
	return v
}

func (c Checker) describe(result sandbox.Result) string {
	limit := boxes.LimitHit(c.Config.Box, result)
	if limit != "" && !result.Green && result.Ending == sandbox.Exited {
		return result.String() + " when " + limit
	}
	return result.String()
}

// inBox runs a job once.
func (c Checker) inBox(ctx context.Context, caller boxes.Caller, job Job) (Verdict, error) {
	title := job.Name + ": " + c.Report.Filter().Command(job.Command)
	files, log := c.Inputs.Files, caller.Log
	if job.Aside {
		log = progress.NoLog{}
	}
	log.Section(title)
	if job.Hidden {
		// Their output would give them away, so it has a log that only the operator reads.
		hiddenLog, err := c.Report.OpenSideLog("log/hidden.txt")
		if err != nil {
			return Verdict{}, err
		}
		defer hiddenLog.Close()
		hiddenLog.Section(string(job.Commit))
		log = hiddenLog
		files = slices.Concat(files, c.Inputs.HiddenTests)
	}
	var verdict Verdict
	err := c.Boxes.RetryOnEngineLoss(ctx, func() error {
		base, err := c.Boxes.BaseFor(ctx, caller, cmp.Or(job.BaseOf, job.Commit))
		if err != nil {
			return err
		}
		attempt := c.Begin(job, log)
		inBox := sandbox.Job{Commit: job.Commit, Files: files, Command: attempt.Command, Last: job.Last || job.Aside}
		result, err := base.Check(ctx, inBox)
		verdict = attempt.End(result)
		return err
	})
	if failure, setupFailed := errors.AsType[*boxes.SetupFailure](err); setupFailed {
		verdict = Verdict{Check: failure.Check}
		err = nil
	}
	if !verdict.Green && c.Stop.Halted() {
		err = stop.ErrRequested
	}
	if job.Aside && err == nil {
		fmt.Fprintf(caller.Log, "\n== %s\n%s\nIt %s (%.1fs).\n", title, verdict.Output, verdict.Result, verdict.Seconds)
	}
	return verdict, err
}
