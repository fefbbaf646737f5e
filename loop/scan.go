package loop

import (
	"context"
	"slices"

	"github.com/ralph-box/ralph-box/internal/project/secrets"
)

// checkTracked looks for credentials in all that boxes would get of the repository,
// and settles how much history that is.
func (r *run) checkTracked(ctx context.Context) {
	baseline, fork := r.state.Baseline, r.state.Fork
	extras, err := r.checkout.Extras(ctx, baseline)
	if err != nil {
		r.table.check("submodules", "", err)
		return
	}
	allows, err := r.cfg.SecretsAllowed()
	if err != nil {
		r.table.check("secrets", "", err)
		return
	}
	scanner := secrets.New(r.keys.outside, allows)
	var survey secrets.Survey
	if r.private == nil { // no box will start, so the history can wait
		survey.Report, err = scanner.Commit(ctx, r.checkout.Contents(), baseline, extras)
		if err != nil && r.checkout.Partial(ctx) {
			r.table.skip("secrets", "a partial clone's files are read when the run starts")
			return
		}
	} else if err = r.fetchFork(ctx); err == nil {
		survey, err = scanner.Survey(ctx, r.private.Contents(), baseline, fork, extras)
	}
	if err == nil {
		err = survey.Refusal()
	}
	r.state.Cut = survey.History.Cut
	if err == nil && len(r.state.Cut) > 0 {
		r.table.warn("secrets", "revoke it if it was ever shared", "%s", survey)
		return
	}
	r.table.check("secrets", survey.String(), err)
}

// rescan is checkTracked without the model's keys, so it keeps what an earlier scan withheld for them.
func (r *run) rescan(ctx context.Context) {
	earlier := r.state.Cut
	r.checkTracked(ctx)
	r.state.Cut = slices.Compact(slices.Sorted(slices.Values(slices.Concat(earlier, r.state.Cut))))
}

func (r *run) fetchFork(ctx context.Context) error {
	fork := r.state.Fork
	has, err := r.private.Has(ctx, fork)
	if err == nil && !has {
		err = r.private.Fetch(ctx, r.checkout, fork)
	}
	return err
}
