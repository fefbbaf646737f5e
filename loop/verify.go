package loop

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/plan"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/ui/term"
	"github.com/ralph-box/ralph-box/policy"
	"github.com/ralph-box/ralph-box/sandbox"
)

const hiddenTests = "hidden tests"

// checkJob is one command for one box.
type checkJob struct {
	name, command string
	commit        git.ID
	quiet         bool // a red result is no news
	last          bool // no agent follows it
}

func (r *run) checkCommandFor(line string, out *output) sandbox.Command {
	return sandbox.Command{
		Argv: shell(line), Env: slices.Concat(r.gifts.env, r.offline), Stdout: out.stdout, Stderr: out.stderr,
		Timeout: r.cfg.Limits.CheckTimeout, Halt: r.control.halt,
	}
}

// check runs a command on a commit, in a box of its own.
func (r *run) check(ctx context.Context, log *record.Log, job checkJob) (record.Check, error) {
	check := record.Check{Name: job.name, Command: r.cleaner.Line(job.command, 500)}
	files := r.gifts.files
	log.Section(job.name + ": " + check.Command)
	outLog := log
	if job.name == hiddenTests {
		// Their output would give them away, so it has a log that only the operator reads.
		var err error
		if outLog, err = r.rec.OpenLog("log/hidden.txt"); err != nil {
			return check, err
		}
		defer outLog.Close()
		outLog.Section(string(job.commit))
		files = slices.Concat(files, r.gifts.hidden)
	}
	started := time.Now()
	var result sandbox.Result
	err := r.persist(ctx, func() error {
		base, err := r.baseFor(ctx, log, job.commit)
		if err != nil {
			return err
		}
		out := r.newOutput(outLog, r.cfg.Invocation.Verbose && job.name != hiddenTests)
		result, err = base.Check(ctx, sandbox.Job{Commit: job.commit, Files: files, Command: r.checkCommandFor(job.command, out), Last: job.last})
		out.close()
		check.Output = out.end(journalTail)
		return err
	})
	check.Green, check.Result = result.Green, result.String()
	if limit := r.limitHit(result); limit != "" && !check.Green && result.Ending == sandbox.Exited {
		check.Result += " when " + limit
	}
	if job.name == hiddenTests {
		check.Output, check.Result = "", map[bool]string{true: "passed", false: "failed"}[check.Green]
	}
	if failure, ok := errors.AsType[*setupFailure](err); ok {
		check, err = failure.check, nil
	}
	if !check.Green && closed(r.control.halt) {
		err = r.control.requested()
	}
	if check.Seconds = time.Since(started).Seconds(); err == nil && !job.quiet {
		r.showCheck(log, check)
	}
	return check, err
}

func (r *run) showCheck(log *record.Log, c record.Check) {
	took := term.Span(time.Duration(c.Seconds * float64(time.Second)))
	log.Section(c.Name + " " + c.Result)
	if c.Green {
		r.out.Printf(term.Good, "  %s passed (%s)", c.Name, took)
		return
	}
	if c.Result == "failed" { // hidden tests, of which no more is said
		r.out.Printf(term.Bad, "  %s failed (%s)", c.Name, took)
		return
	}
	if !r.cfg.Invocation.Verbose {
		r.out.Quote(lastLines(c.Output, 12))
	}
	r.out.Printf(term.Bad, "  %s failed: it %s (%s)", c.Name, c.Result, took)
}

// checksFor lists what any commit must pass before it lands.
func (r *run) checksFor(commit git.ID) []checkJob {
	jobs := []checkJob{{name: "check", command: r.cfg.Work.Check, commit: commit}}
	if len(r.gifts.hidden) > 0 {
		jobs = append(jobs, checkJob{name: hiddenTests, command: r.cfg.Work.Check, commit: commit})
	}
	return jobs
}

// verify runs the checks on a candidate, and makes it the landed work if all are green.
func (r *run) verify(ctx context.Context, p *pass, c *candidate) error {
	r.status.phase(record.Verifying)
	var jobs []checkJob
	if c.Commit != r.state.Landed.Commit || r.state.BaselineFailing {
		jobs = r.checksFor(c.Commit)
	}
	finished := r.finishedBy(p, c)
	var held []plan.Item // to their own commands
	for _, f := range finished {
		held = append(held, f.before)
	}
	if p.step.Kind == policy.KindFix && p.item != nil && p.item.State == plan.Done { // or a fix could undo what was proved
		held = append(held, *p.item)
	}
	for _, item := range held {
		if command, _ := r.verifyFor(item); command != "" {
			jobs = append(jobs, checkJob{name: "verify", command: command, commit: c.Commit})
		}
	}
	last := r.cfg.Invocation.SinglePass || p.Iteration >= r.cfg.Limits.MaxIterations || len(finished) > 0 && len(finished) >= r.remaining()
	for _, job := range jobs {
		job.last, r.state.Checked = last, c.Commit
		check, err := r.check(ctx, p.log, job)
		if err != nil {
			return err
		}
		if p.Checks = append(p.Checks, check); !check.Green {
			p.ExitReason, p.failure = record.CheckFailed, describeFailure(check)
			p.ticked = r.state.BaselineFailing && r.progressed(p, c)
			return nil
		}
	}
	for i := range finished {
		var err error
		if finished[i].grade, err = r.grade(ctx, p, c, finished[i].before, last); err != nil {
			return err
		}
	}
	r.accept(p, c, finished)
	return nil
}

func describeFailure(c record.Check) string {
	const kept = "Its work is still in the worktree, and has not landed."
	if c.Name == hiddenTests {
		return "The last pass failed tests that you cannot see. " + kept + " Read the item again, and look for cases that the work misses."
	}
	return fmt.Sprintf("After the last pass, `%s` %s. %s The end of the output:\n\n%s", c.Command, c.Result, kept, fenced(c.Output))
}

// finish is an item that a candidate completes.
type finish struct {
	before plan.Item // as it is in the landed plan
	grade  record.Grade
}

func (r *run) finishedBy(p *pass, c *candidate) (finished []finish) {
	if c.reviewed.Plan == nil || p.step.Kind != policy.KindBuild {
		return nil
	}
	for _, item := range r.plan.Items {
		if now, ok := c.reviewed.Plan.Item(item.Key); ok && now.State == plan.Done && item.State != plan.Done {
			finished = append(finished, finish{before: item})
		}
	}
	return finished
}

// grade weighs an item against the commit at which work on it began.
func (r *run) grade(ctx context.Context, p *pass, c *candidate, item plan.Item, last bool) (record.Grade, error) {
	start, changes := r.state.Cycle.Start, c.changes
	if start != r.state.Landed.Commit {
		var err error
		if changes, err = r.private.Changes(ctx, start, c.tree); err != nil {
			return "", err
		}
	}
	if !slices.ContainsFunc(changes, func(c git.Change) bool { return !slices.Contains(r.writableLoopFiles(), c.Path) }) {
		return record.Claimed, nil
	}
	command, trusted := r.verifyFor(item)
	if !trusted {
		return record.Checked, nil
	}
	before, err := r.check(ctx, p.log, checkJob{name: "verify, before the work", command: command, commit: start, quiet: true, last: last})
	if before.Green {
		r.note(p, "its verify command passed before the work too, so it proves nothing")
		return record.Checked, err
	}
	return record.Proved, err
}

// accept makes verified work the run's landed state. The branch follows in land.
func (r *run) accept(p *pass, c *candidate, finished []finish) {
	c.Messages = nil
	r.state.Landed, r.state.Work, r.state.BaselineFailing = c.Snapshot, c.Snapshot, false
	p.ExitReason, p.ItemsCheckedOff, p.ticked = record.Landed, len(finished), r.progressed(p, c)
	if r.plan != nil {
		r.takePlan(c.reviewed.Plan, p.step.Kind == policy.KindPlan)
	}
	for _, f := range finished {
		p.Grade = f.grade
		r.changeItem(f.before.Key, func(item *record.Item) { item.Grade, item.Pass, item.Commit = f.grade, p.Iteration, c.Commit })
	}
}
