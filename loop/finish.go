package loop

import (
	"cmp"
	"context"
	"errors"
	"syscall"
	"time"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/ui/report"
	"github.com/ralph-box/ralph-box/internal/ui/term"
)

// begin does what approval allows: it makes the branch, or brings it to the
// baseline, or finishes the landing that a crash cut short.
func (r *run) begin(ctx context.Context) error {
	r.control.working.Store(true)
	if err := cmp.Or(r.control.requested(), ctx.Err()); err != nil {
		return err
	}
	if err := r.tellOfStart(); err != nil {
		r.control.working.Store(false)
		return err
	}
	r.stayAwake()
	r.status.startClock()
	s := &r.state
	s.Config, s.FinalCheck = r.cfg, nil
	if !s.Approved {
		from, err := r.localStart(ctx)
		if errors.Is(err, git.ErrBranchMoved) {
			return end(BranchMoved, "run again", "%w", err)
		} else if err != nil {
			return err
		}
		s.Approved, s.Landing = true, &record.Landing{From: from}
	}
	if err := r.save(); err != nil {
		return err
	}
	if r.resumed() {
		removeHalfWritten(r.checkout.Root(), s.Landed.Untracked)
	}
	if s.Landing != nil {
		if err := r.finishLanding(r.control.steady); err != nil {
			return err
		}
	} else {
		r.writeBack() // the disk may have been full last time
	}
	r.status.phase(record.Running)
	if r.opts.Started != nil {
		r.opts.Started(r.id)
	}
	return r.finishSetAside(ctx)
}

// localStart returns where the branch stands, and makes it if it does not exist.
func (r *run) localStart(ctx context.Context) (git.ID, error) {
	s := &r.state
	if s.Tip == "" {
		return s.Baseline, r.checkout.CreateBranch(ctx, s.Branch, s.Baseline)
	}
	return s.Tip, r.private.Fetch(ctx, r.checkout, s.Tip)
}

// afterword runs the final check and the final review, however the passes
// ended, unless the run was told to end at once.
func (r *run) afterword(ctx context.Context, ending error) error {
	if closed(r.control.halt) || ctx.Err() != nil || r.state.Landing != nil || errors.Is(ending, errEngineGone) {
		return ending
	}
	r.status.note(func(s *record.Status) { s.CurrentTask, s.Step = nil, "" })
	red, err := r.finalCheck(ctx)
	if err == nil && r.cfg.Mode.Review {
		before := r.gateway.Total()
		err = r.finalReview(ctx)
		r.state.Booked += r.gateway.Total() - before
	}
	switch {
	case reasonOf(ending).ExitCode() != 0:
		if err != nil {
			r.warn("the final check or review did not finish: %v", err)
		}
	case red != nil:
		return red
	case err != nil && r.state.FinalCheck == nil:
		return err
	case err != nil:
		r.warn("the final review did not finish: %v", err)
	}
	return ending
}

func (r *run) finalCheck(ctx context.Context) (red, err error) {
	w := r.cfg.Work
	check := record.Check{Name: "final check", Command: r.cleaner.Line(w.Check, 500), Green: !r.state.BaselineFailing, Result: "ran on the baseline, and nothing has landed since"}
	if r.state.Landed.Commit != r.state.Baseline || cmp.Or(w.FinalCheck, w.Check) != w.Check {
		if check, err = r.runFinalCheck(ctx); err != nil {
			return nil, err
		}
	}
	return r.takeFinalCheck(check), nil
}

func (r *run) runFinalCheck(ctx context.Context) (record.Check, error) {
	log, err := r.openLog("log/final.txt")
	if err != nil {
		return record.Check{}, err
	}
	defer log.Close()
	r.status.phase(record.Verifying)
	r.out.Group("Final check on " + r.state.Branch)
	command := cmp.Or(r.cfg.Work.FinalCheck, r.cfg.Work.Check)
	return r.check(ctx, log, checkJob{name: "final check", command: command, commit: r.state.Landed.Commit, last: true})
}

// takeFinalCheck records the check, and returns the run's ending if it is red.
func (r *run) takeFinalCheck(check record.Check) error {
	r.state.FinalCheck = &check
	if check.Green {
		return nil
	}
	r.state.Checked = r.state.Landed.Commit
	return end(FinalCheck, "`ralph-box shell --check` opens a box like the check's", "the final check %s on %s", check.Result, r.state.Checked.Short())
}

// finish ends the run, for whatever reason: boxes first, then the record.
func (r *run) finish(ctx context.Context, err error) Outcome {
	err = r.control.explain(ctx, err)
	r.out.EndGroup()
	outcome := Outcome{Reason: reasonOf(err), Detail: r.cleaner.Text(err.Error()), Fix: r.cleaner.Text(hint.Fix(err)), Branch: r.state.Branch, Checks: r.checks()}
	if diskFull(err) {
		outcome.Fix = "free some space, then `ralph-box resume`"
	}
	if r.rec == nil || r.resumedInVain() {
		r.release()
		r.showEnd(outcome)
		r.closeRecord()
		return outcome
	}
	defer r.closeRecord()
	r.rec.FreeReserve()
	outcome.RunID = r.id
	if r.engine != nil {
		if ctx.Err() == nil { // else the operator has given up on the pass's work
			r.engine.Spare()
		}
		go r.engine.Close() // meanwhile, since a signal leaves little time; release waits for it
	}
	r.publish(r.control.steady, &outcome)
	r.release()
	status := r.finalStatus(outcome)
	passes, journalErr := r.rec.Journal()
	saveErr := errors.Join(journalErr, r.rec.SaveState(r.state), r.rec.Save(record.ReportFile, []byte(report.Markdown(status, r.state, passes))))
	if err := errors.Join(saveErr, r.status.set(func(s *record.Status) { *s = status })); err != nil {
		r.out.Printf(term.Warn, "  warning: the run's record is incomplete: %v", err)
	}
	r.showEnd(outcome)
	if r.control.working.Load() {
		summary := report.Summary(status, r.state, passes)
		r.out.Printf(term.Plain, "%s\nReport: %s", summary, r.rec.Path(record.ReportFile))
		r.tellOfEnd(r.control.telling, status, summary)
	}
	return outcome
}

func diskFull(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}

// finalStatus is the status as it will stand once the run has ended so.
func (r *run) finalStatus(o Outcome) record.Status {
	r.publishProgress()
	s := r.status.get()
	if s.Status = record.Stopped; o.Reason.ExitCode() == 0 {
		s.Status = record.Complete
	}
	s.ExitReason, s.Detail, s.Fix = string(o.Reason), o.Detail, o.Fix
	s.Iteration, s.UpdatedAt, s.ElapsedSeconds = r.state.Iteration, time.Now().UTC(), r.status.used().Seconds()
	idle(&s)
	return s
}

// resumedInVain reports a resume that did not begin, and so leaves the run's status and report as it found them.
func (r *run) resumedInVain() bool { return r.resumed() && !r.control.working.Load() }

func (r *run) closeRecord() {
	if r.resumedInVain() {
		r.status.restore()
	}
	if r.out.CopyTo(nil); r.runLog != nil {
		r.runLog.Close()
	}
	if r.rec != nil {
		r.rec.Close()
	}
}

func (r *run) showEnd(o Outcome) {
	if o.Reason.ExitCode() == 0 {
		r.out.Printf(term.Good, "ralph-box: %s: %s", o.Reason, o.Detail)
		return
	}
	r.out.Error(hint.Errorf(o.Fix, "%s: %s", o.Reason, o.Detail))
}
