package loop

import (
	"cmp"
	"context"

	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/loop/ending"
	"github.com/ralph-box/ralph-box/loop/internal/preflight"
	"github.com/ralph-box/ralph-box/loop/internal/queue"
)

// Drop drops an item of the run that Options.Resume names, and that no process is working on.
// It needs the engine, for the check, but no agent and no credential. It pushes nothing.
func Drop(caller context.Context, opts Options, item string) error {
	opts.unhurried = true
	r := newRun(opts)
	defer r.closeRecord()
	defer r.release()
	ctx := r.watch(caller)
	var err error
	r.found, err = preflight.Amend(ctx, r.host(), r.id)
	if err != nil {
		return err
	}
	c := newCoordinator(*r.found.Ready, r.report, r.stop)
	before := r.found.Status
	err = c.amend(ctx, item)
	if queue.IsRefusal(err) {
		return hint.Errorf(hint.Fix(err), "%w\nThe branch is as it was.", err)
	}
	if err != nil {
		return err
	}
	// The run now stands otherwise, and so does its report.
	asBefore := &ending.Ending{Reason: ending.Reason(before.ExitReason), Detail: before.Detail, Fix: before.Fix}
	if before.ExitReason == "" {
		asBefore = ending.New(ending.Stopped, "it crashed").WithFix("`ralph-box resume` takes it up again")
	}
	end, err := finale{c}.run(ctx, cmp.Or(c.board.Backlog.Ending(), asBefore))
	if err != nil {
		return err
	}
	r.stop.SetWorking(true) // so that the record keeps what is written now
	r.found.Record.FreeReserve()
	r.writeReport(r.report.Status.Final(c.board.State, r.report.Filter().Ending(*end)))
	return nil
}

func (c *coordinator) amend(ctx context.Context, item string) error {
	if err := c.begin(ctx, nil); err != nil {
		return err
	}
	if err := c.takeEdits(ctx); err != nil {
		return err
	}
	if err := c.do(ctx, record.Command{Verb: record.Drop, Item: item}); err != nil {
		return err
	}
	return c.orWarn(c.queue.LandNotes(ctx))
}
