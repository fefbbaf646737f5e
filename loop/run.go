package loop

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/ralph-box/ralph-box/internal/endpoint"
	"github.com/ralph-box/ralph-box/internal/environ"
	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/record/runmerge"
	"github.com/ralph-box/ralph-box/internal/ui/report"
	"github.com/ralph-box/ralph-box/internal/ui/term"
	"github.com/ralph-box/ralph-box/loop/ending"
	"github.com/ralph-box/ralph-box/loop/internal/preflight"
	"github.com/ralph-box/ralph-box/loop/internal/progress"
	"github.com/ralph-box/ralph-box/loop/internal/publish"
)

// run is one process of a run, from its pre-flight to its report.
type run struct {
	*process
	id    string
	found preflight.Findings
}

func newRun(opts Options) *run {
	return &run{process: newProcess(opts), id: cmp.Or(opts.Resume, record.NewID())}
}

func (r *run) resumed() bool { return r.opts.Resume != "" }

// execute returns how the run ends, or nil if the operator edited a file at approval.
func (r *run) execute(caller context.Context) *ending.Ending {
	ctx := r.watch(caller)
	var err error
	r.found, err = preflight.Run(ctx, r.host(), r.id, r.resumed())
	if err != nil {
		return endingOf(caller, r.stop, err)
	}
	if r.found.Ready == nil {
		return r.found.Ending
	}
	if end := r.start(caller); end != nil {
		return end
	}
	c := newCoordinator(*r.found.Ready, r.report, r.stop)
	c.ask = r.opts.Ask
	c.worker.Screen = r.opts.Screen
	return c.run(caller, ctx, r.opts.Started)
}

// start marks the point from which a stop lets the pass go on, and the run's hours count.
func (r *run) start(caller context.Context) *ending.Ending {
	r.stop.SetWorking(true)
	if asked := r.stop.Requested(); asked != nil {
		return asked
	}
	if err := caller.Err(); err != nil {
		return endingOf(caller, r.stop, err)
	}
	audience := progress.Audience{
		RunID: r.id, Resumed: r.resumed(), Repository: r.found.Checkout.Root(),
		Config: r.found.Ready.Brief.Config, Env: r.opts.Environ, Syslog: r.opts.syslog,
	}
	if err := r.report.Announce(audience, r.found.State); err != nil {
		r.stop.SetWorking(false)
		return ending.From(ending.Refused, err)
	}
	r.stayAwake()
	r.stop.Clock.Count()
	return nil
}

// finish ends the run, for whatever reason: the boxes first, then the record.
func (r *run) finish(caller context.Context, end ending.Ending) Outcome {
	r.report.Out.EndGroup()
	filter, held, state := r.report.Filter(), r.found.Record, r.found.State
	outcome := Outcome{Ending: filter.Ending(end), Branch: state.Branch, Checks: filter.Rows(r.found.Rows)}
	defer r.closeRecord()
	if held == nil || r.resumedInVain() {
		r.release()
		r.report.ShowEnding(outcome.Ending)
		return outcome
	}
	held.FreeReserve()
	outcome.RunID = r.id
	if engine := r.found.Engine; engine != nil {
		if caller.Err() == nil { // else the operator has given up on the pass's work
			engine.Spare()
		}
		go engine.Close() // meanwhile, since a signal leaves little time; release waits for it
	}
	outcome.Ending = filter.Ending(r.publish(outcome.Ending))
	r.release()
	status := r.report.Status.Final(state, outcome.Ending)
	account := r.writeReport(status)
	r.report.ShowEnding(outcome.Ending)
	if r.stop.Working() {
		summary := filter.Text(account.Summary())
		r.report.Say("%s\nReport: %s", summary, held.Path(record.ReportFile))
		r.report.AnnounceEnd(r.stop.Telling, status, summary)
	}
	return outcome
}

// writeReport makes the record's last writes, and returns what the report is of.
func (r *run) writeReport(status record.Status) report.Record {
	held, state := r.found.Record, r.found.State
	r.report.AddRemarks(state)
	if state.Approved && r.found.Checkout != nil {
		needed, err := runmerge.Needed(r.stop.Steady, r.found.Checkout, *state)
		state.NeedsOwnMerge = needed || err != nil // `ralph-box merge` is right in either case
	}
	passes, journalErr := held.Journal()
	stateErr := held.SaveState(*state)
	account := report.Record{Status: status, State: *state, Passes: passes}
	account.Look(r.stop.Steady, r.found.Checkout, r.found.Store)
	reportErr := held.Save(record.ReportFile, []byte(r.report.Filter().Text(account.Markdown())))
	statusErr := r.report.Status.Set(func(s *record.Status) { *s = status })
	if err := errors.Join(journalErr, stateErr, reportErr, statusErr); err != nil {
		r.report.Out.Printf(term.Warn, "  warning: the run's record is incomplete: %v", err)
	}
	return account
}

// publish pushes the branch and proposes it, if asked to. A failure becomes
// the run's ending: in CI, work that was not pushed is lost.
func (r *run) publish(end ending.Ending) ending.Ending {
	cfg, state, ctx := r.opts.Config, r.found.State, r.stop.Steady
	if !cfg.Publish.Push {
		return end
	}
	publisher := publish.Publisher{
		Config: cfg.Publish, Checkout: r.found.Checkout, Store: r.found.Store, State: state,
		Getenv: environ.List(r.opts.Environ).Get, Report: r.report,
	}
	var err error
	switch {
	case r.stop.Working() && state.Approved:
		err = publisher.Own(ctx, r.found.Record.Run, r.report.Status.Final(state, end))
	case end.Reason == ending.Complete:
		err = publisher.Earlier(ctx, r.found.Store, r.found.Earlier, cfg.Invocation.Yes)
	}
	if err == nil {
		return end
	}
	if ctx.Err() != nil {
		err = fmt.Errorf("%w (it was given %s, since the run was told to end)", err, endpoint.Grace)
	}
	fix := "the work is on the local branch " + state.Branch
	if own := hint.Fix(err); own != "" {
		fix = own + "; " + fix
	}
	return *ending.New(ending.Error, "%v\nThe run itself ended as %s: %s", err, end.Reason, end.Detail).WithFix(fix)
}

// resumedInVain reports a resume that did not begin, and so leaves the run's status and report as it found them.
func (r *run) resumedInVain() bool { return r.resumed() && !r.stop.Working() }

// discard lets go of a run that goes back to pre-flight. A new one leaves no record.
func (r *run) discard() {
	r.release()
	if !r.resumed() {
		_ = os.RemoveAll(r.found.Record.Dir) // gc takes what is left
	}
	r.closeRecord()
}

func (r *run) closeRecord() {
	if r.resumedInVain() {
		r.report.Status.Restore()
	}
	r.report.CloseRunLog()
	if held := r.found.Record; held != nil {
		held.Close()
	}
}
