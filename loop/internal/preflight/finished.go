package preflight

import (
	"context"
	"slices"

	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/loop/ending"
	"github.com/ralph-box/ralph-box/loop/internal/check"
)

// finishedAlready ends a run that has no open item. Ticks alone do not make it
// complete: the final check must pass. It needs no model and makes no branch.
func (r *runCheck) finishedAlready(ctx context.Context) (*ending.Ending, error) {
	if end, err := r.openRecord(ctx); end != nil || err != nil {
		return end, err
	}
	if end := r.board().Backlog.UnreadBoxes(); end != nil {
		return end, nil
	}
	if !r.seenGreen() {
		if end, err := r.checkFinished(ctx); end != nil || err != nil {
			return end, err
		}
	}
	return ending.New(ending.Complete, "nothing was open in %s, and the final check passes", r.state.Files.Plan), nil
}

// seenGreen reports whether an earlier run's final check, the same as this one's, passed on the baseline.
func (r *runCheck) seenGreen() bool {
	return slices.ContainsFunc(r.project.earlierStates(), func(s record.State) bool {
		same := s.Landed.Commit == r.state.Baseline && check.FinalCommand(s.Config) == check.FinalCommand(r.Config)
		return same && s.FinalCheck != nil && s.FinalCheck.Green
	})
}

// checkFinished runs the final check on the baseline, and returns an ending unless that is green.
func (r *runCheck) checkFinished(ctx context.Context) (*ending.Ending, error) {
	r.showTable()
	if err := r.fetchBaseline(ctx); err != nil {
		return nil, err
	}
	maker, err := r.baseMakerWithoutModel(ctx, ledgerEntry{})
	if err != nil {
		return nil, err
	}
	r.showTable()
	pool, err := maker.find(ctx)
	if err != nil {
		return ending.From(ending.Refused, err), nil
	}
	checker := maker.checker(pool)
	verdict, err := checker.Final(ctx, &r.state)
	final := verdict.Check
	if err == nil && final.Green {
		err = r.inheritEvidence(ctx)
	}
	if err == nil && final.Green {
		final, err = checker.StillHold(ctx, &r.state, r.board().Backlog.Proofs(""), final)
	}
	if err != nil {
		return nil, err
	}
	return r.board().TakeFinalCheck(final), nil
}
