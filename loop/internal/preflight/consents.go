package preflight

import (
	"context"
	"slices"

	"github.com/ralph-box/ralph-box/internal/project/boximage"
	"github.com/ralph-box/ralph-box/internal/project/consent"
)

// consents are what the operator has agreed that a project may pull, build and run.
type consents struct {
	*inspection
	project *project // nil outside a repository
	// settingsApproved says that the settings are a run's saved ones, which were approved with it.
	settingsApproved bool
}

func (c consents) book(ctx context.Context) consent.Book {
	return consent.Open(ctx, c.store.Dir, c.project.checkout)
}

// unseen lists what the project chose and the operator has yet to agree to. image may be nil.
func (c consents) unseen(ctx context.Context, image *boximage.Choice) []consent.Choice {
	if c.project == nil {
		return nil
	}
	var choices []consent.Choice
	if !c.settingsApproved {
		choices = consent.OfConfig(c.Config)
	}
	if image != nil {
		choices = slices.Concat(choices, image.Choices())
	}
	if len(choices) == 0 {
		return nil
	}
	return c.book(ctx).Unseen(choices)
}

// obtain asks about the project's new choices alone, where no run's approval covers them.
func (c consents) obtain(ctx context.Context, image *boximage.Choice) error {
	return c.book(ctx).Obtain(ctx, c.operator(), c.unseen(ctx, image))
}

// mayLookInside reports whether a command that asks nothing may start a container from the image.
func (c consents) mayLookInside(ctx context.Context, image *boximage.Choice) bool {
	switch {
	case c.Config.Invocation.Yes:
		return true
	case c.project == nil: // a repository that does not open has no book, and may still have chosen the image
		return len(image.Origin()) == 0
	}
	return len(c.book(ctx).Unseen(image.Origin())) == 0
}
