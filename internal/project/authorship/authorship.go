// Package authorship tells from a repository's commits which of a plan's verify commands an agent wrote.
//
// A command belongs to the newest commit that brought it into the plan. That commit is an agent's if
// its message holds a run's trailer, as a landed commit does, and a squash that kept their messages.
package authorship

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"regexp"
	"slices"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/plan"
)

var runTrailer = regexp.MustCompile(`(?m)^[ \t>*-]*Ralph-Run: \S`)

// Verifies sorts the commands that were not, or may not have been, written by a person.
type Verifies struct {
	Agents []string
	// Unknown are older than the history that the clone holds.
	Unknown []string
}

// OfVerifies reads the history of the plan at name, back from commit. A plan that is not committed has none.
func OfVerifies(ctx context.Context, checkout *git.Checkout, commit git.ID, name string) (v Verifies, err error) {
	open, err := commandsAt(ctx, checkout, commit, name)
	if err != nil || len(open) == 0 {
		return v, err
	}
	err = checkout.Revisions(ctx, commit, name, func(rev git.Revision) (bool, error) {
		brought, err := broughtBy(ctx, checkout, rev)
		for _, command := range slices.Sorted(maps.Keys(brought)) {
			switch {
			case !open[command]:
			case rev.Cut:
				v.Unknown = append(v.Unknown, command)
			case runTrailer.MatchString(rev.Message):
				v.Agents = append(v.Agents, command)
			}
			delete(open, command)
		}
		return len(open) > 0, err
	})
	if err != nil && ctx.Err() == nil && checkout.Partial(ctx) {
		return Verifies{v.Agents, slices.AppendSeq(v.Unknown, maps.Keys(open))}, nil
	}
	return v, err
}

// broughtBy returns the commands that a commit has and none of its parents had.
func broughtBy(ctx context.Context, checkout *git.Checkout, rev git.Revision) (map[string]bool, error) {
	commands, err := commandsAt(ctx, checkout, rev.Commit, rev.Name)
	if err != nil {
		return nil, err
	}
	for _, parent := range rev.Parents {
		before, err := commandsAt(ctx, checkout, parent, rev.Before)
		if err != nil {
			return nil, err
		}
		maps.DeleteFunc(commands, func(command string, _ bool) bool { return before[command] })
	}
	return commands, nil
}

// commandsAt finds none in a plan that is absent or does not parse.
func commandsAt(ctx context.Context, checkout *git.Checkout, commit git.ID, name string) (map[string]bool, error) {
	data, err := checkout.ReadBlob(ctx, commit, name, plan.MaxSize)
	for _, noPlan := range []error{fs.ErrNotExist, git.ErrTooLarge, git.ErrNotRegular, git.ErrOutside} {
		if errors.Is(err, noPlan) {
			return nil, nil
		}
	}
	if err != nil {
		return nil, err
	}
	commands := map[string]bool{}
	if parsed, err := plan.Parse(name, data); err == nil {
		for _, item := range parsed.Items {
			commands[item.Verify] = true
		}
	}
	delete(commands, "")
	return commands, nil
}
