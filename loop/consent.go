package loop

import (
	"context"
	"slices"

	"github.com/ralph-box/ralph-box/internal/project/consent"
)

// unseenChoices lists what the project chose and the operator has yet to agree to.
func (r *run) unseenChoices(ctx context.Context) []consent.Choice {
	if r.checkout == nil {
		return nil
	}
	var choices []consent.Choice
	if !r.state.Approved { // else the settings are the saved ones, which were approved with the run
		choices = consent.OfConfig(r.cfg)
	}
	if r.boxes.image != nil {
		choices = slices.Concat(choices, r.boxes.image.Choices())
	}
	return r.agreements(ctx).Unseen(choices)
}

func (r *run) agreements(ctx context.Context) consent.Book {
	return consent.Open(ctx, r.store.Dir, r.checkout)
}

// obtainConsent asks about the project's new choices alone, where no run's approval covers them.
func (r *run) obtainConsent(ctx context.Context) error {
	return r.agreements(ctx).Obtain(ctx, r.operator(), r.unseenChoices(ctx))
}

func (r *run) operator() consent.Operator {
	op := consent.Operator{Out: r.out, Yes: r.cfg.Invocation.Yes}
	if r.opts.Ask != nil {
		op.Ask = r.ask
	}
	return op
}

// approveFirst puts the run's one question before anything is pulled, built or
// run, if the project chose something that the operator has not seen.
func (r *run) approveFirst(ctx context.Context) error {
	unseen := r.unseenChoices(ctx)
	if len(unseen) == 0 {
		return nil
	}
	if r.cfg.Invocation.Yes {
		return r.obtainConsent(ctx)
	}
	r.showTable()
	if err := r.approve(ctx); err != nil {
		return err
	}
	r.approvedFirst = true
	return r.agreements(ctx).Agree(unseen)
}

// mayLookInside reports whether a command that asks nothing may start a container from the image.
func (r *run) mayLookInside(ctx context.Context) bool {
	return r.cfg.Invocation.Yes || r.checkout == nil || len(r.agreements(ctx).Unseen(r.boxes.image.Origin())) == 0
}
