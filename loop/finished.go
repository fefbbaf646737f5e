package loop

import (
	"cmp"
	"context"
	"slices"

	"github.com/ralph-box/ralph-box/internal/agents"
	"github.com/ralph-box/ralph-box/internal/record"
)

// nothingToDo reports a finished plan that no step or flag would add to.
func (r *run) nothingToDo() bool {
	opening, _ := r.steps()
	return r.plan != nil && r.plan.Complete() && len(opening) == 0 && !r.itemless() && !r.resumed() &&
		!r.cfg.Mode.UntilGreen && !r.cfg.Invocation.Update
}

// finishedAlready ends a run that has no open item. Ticks alone do not make it
// complete: the final check must pass. It needs no model and makes no branch.
func (r *run) finishedAlready(ctx context.Context) error {
	if err := r.openRecord(ctx); err != nil {
		return err
	}
	if err := r.unreadBoxes(); err != nil {
		return err
	}
	if !r.seenGreen() {
		if err := r.checkFinished(ctx); err != nil {
			return err
		}
	}
	return succeed(Complete, "nothing was open in %s, and the final check passes", r.state.Files.Plan)
}

// seenGreen reports whether an earlier run's final check, the same as this one's, passed on the baseline.
func (r *run) seenGreen() bool {
	command := cmp.Or(r.cfg.Work.FinalCheck, r.cfg.Work.Check)
	return slices.ContainsFunc(r.earlierStates(), func(s record.State) bool {
		same := s.Landed.Commit == r.state.Baseline && cmp.Or(s.Config.Work.FinalCheck, s.Config.Work.Check) == command
		return same && s.FinalCheck != nil && s.FinalCheck.Green
	})
}

func (r *run) checkFinished(ctx context.Context) error {
	r.showTable()
	if err := r.private.Fetch(ctx, r.checkout, r.state.Baseline); err != nil {
		return err
	}
	if err := r.readyWithoutModel(ctx); err != nil {
		return err
	}
	r.showTable()
	if err := r.openGateway(nil); err != nil {
		return err
	}
	r.sweep(ctx)
	if _, _, err := r.prepare(ctx, nil, false); err != nil {
		return &ending{Refused, err}
	}
	check, err := r.runFinalCheck(ctx)
	if err != nil {
		return err
	}
	return r.takeFinalCheck(check)
}

// readyWithoutModel settles the history, the engine and the image for boxes in which no agent runs.
func (r *run) readyWithoutModel(ctx context.Context) (err error) {
	if r.crew, err = agents.Choose(r.cfg, r.env); err != nil {
		return err
	}
	if r.keys.tokens, err = r.crew.RegistryTokens(ctx); err != nil {
		return err
	}
	r.keys.outside = r.hideSecrets()
	if !r.state.Approved { // else it has passed the scan
		r.rescan(ctx)
	}
	if r.table.passed() && r.checkEngine(ctx) && r.chooseImage(ctx) {
		r.checkImage(ctx, true)
	}
	return r.table.refusal()
}
