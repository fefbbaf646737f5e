// Package check runs a command on a commit, in a box of its own, and gives the verdict.
//
// Only a [Checker] can make a [Verdict] that clears a commit, and the queue
// lands no commit without one. A verdict is of a commit's files: no command
// runs twice on the same ones, but for one more try of a red one.
package check

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/project/runner"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/loop/internal/boxes"
	"github.com/ralph-box/ralph-box/loop/internal/brief"
	"github.com/ralph-box/ralph-box/loop/internal/phrase"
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
	Hidden  bool          // the hidden tests are laid over the commit, and the output is only for the operator
	Only    []runner.Test // the runner may leave out the others
	BaseOf  git.ID        // whose dependencies the box gets; "" is Commit
	Once    bool          // red is an answer, and gets no second try

	Quiet bool // its result is no news
	Aside bool // it is quiet, and runs beside others, so the log gets only the end of its output
	Last  bool // no agent follows it
}

// Verdict is what a box made of a Job.
type Verdict struct {
	record.Check
	Results runner.Results // as the commit's own code reported them
	Exited  bool           // the command ended by itself
	Ended   sandbox.Result // how, and which limits it met
	Flaky   []string       // what failed on the first try, of a verdict that is green on the second

	job    Job
	passed bool
}

// Clears reports whether the verdict is a green one of the same command, whole, for the same commit.
func (v Verdict) Clears(job Job) bool {
	same := v.job.Commit == job.Commit && v.job.Command == job.Command && v.job.Hidden == job.Hidden
	return v.passed && same && len(v.job.Only) == 0
}

// Hidden reports a verdict of the hidden tests.
func (v Verdict) Hidden() bool { return v.job.Hidden }

// Checker runs checks. It is safe for concurrent use.
type Checker struct {
	Config  policy.Config
	Inputs  brief.HostInputs
	Offline []string // the variables of a box with no route
	Plain   bool     // nothing is added to a command, so runners may give no results
	Memory  *Memory
	Boxes   *boxes.Pool
	Report  *progress.Reporter
	Stop    *stop.Control
}

// Required lists what any commit must pass before it lands. The first is the project's check.
func (c Checker) Required(commit git.ID) []Job {
	jobs := []Job{{Name: "check", Command: c.Config.Work.Check, Commit: commit}}
	if len(c.Inputs.HiddenTests) > 0 {
		jobs = append(jobs, Job{Name: "hidden tests", Command: c.Config.Work.Check, Commit: commit, Hidden: true})
	}
	return jobs
}

// Run gives the verdict on a job. A red one is no error.
func (c Checker) Run(ctx context.Context, caller boxes.Caller, job Job) (Verdict, error) {
	if slices.ContainsFunc(job.Only, func(t runner.Test) bool { return t.Runner != runner.Go }) {
		job.Only = nil // no other runner is asked to leave tests out
	}
	verdict, err := c.try(ctx, caller, job, firstTry)
	if err == nil && !verdict.Green && !job.Once && verdict.Name != setupName {
		first := verdict
		verdict, err = c.try(ctx, caller, job, secondTry)
		if verdict.Green {
			verdict.Flaky = flaky(first)
		}
	}
	if err != nil {
		return Verdict{Check: verdict.Check}, err
	}
	if !job.Quiet && !job.Aside {
		c.Report.Checked(caller.Log, verdict.Check, verdict.Hidden(), verdict.Flaky)
	}
	return verdict, nil
}

// flaky names what was red in a try whose repeat was green.
func flaky(red Verdict) []string {
	if len(red.Failing) > 0 {
		return red.Failing
	}
	return []string{fmt.Sprintf("%s (it %s)", cmp.Or(red.Command, red.Name), red.Result)}
}

// WarnOfFlaky is for a verdict that belongs to no pass, whose record would keep that.
func (c Checker) WarnOfFlaky(v Verdict) {
	if len(v.Flaky) > 0 {
		c.Report.WarnOnce("flaky: the %s failed, and then passed on the same files: %s", v.Name, phrase.Some(v.Flaky))
	}
}

// try runs a job, unless that try of it has been made.
func (c Checker) try(ctx context.Context, caller boxes.Caller, job Job, which try) (Verdict, error) {
	key, err := c.keyOf(ctx, job, which)
	if err != nil {
		return Verdict{}, err
	}
	verdict, err := c.Memory.recall(ctx, key, func() (Verdict, error) {
		if which == secondTry && !job.Quiet && !job.Aside {
			c.Report.Say("  %s failed, and gets one more try", job.Name)
		}
		return c.inBox(ctx, caller, job)
	})
	if verdict.Name == setupName { // so the command never ran
		job.Hidden = false
	} else {
		verdict.Name = job.Name
	}
	verdict.job = job
	return verdict, err
}

// FinalCommand is the command of a run's final check.
func FinalCommand(cfg policy.Config) string { return cmp.Or(cfg.Work.FinalCheck, cfg.Work.Check) }

// Final runs the final check on what has landed.
func (c Checker) Final(ctx context.Context, state *record.State) (Verdict, error) {
	log, err := c.Report.OpenLog(FinalLog)
	if err != nil {
		return Verdict{}, err
	}
	defer log.Close()
	c.Report.Enter(record.Verifying)
	c.Report.Out.Group("Final check on " + state.Branch)
	job := Job{Name: "final check", Command: FinalCommand(c.Config), Commit: state.Landed.Commit, Last: true}
	verdict, err := c.Run(ctx, boxes.Caller{Pass: state.Iteration + 1, Log: log}, job)
	c.WarnOfFlaky(verdict)
	return verdict, err
}

// FinalLog is the log of the final check, in a run's record.
const FinalLog = "log/final.txt"
