package loop

import (
	"context"
	"errors"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/loop/ending"
	"github.com/ralph-box/ralph-box/loop/internal/stop"
	"github.com/ralph-box/ralph-box/loop/internal/worker"
)

// endingOf turns a failure into a run's ending. caller is the context that Run was given.
func endingOf(caller context.Context, control *stop.Control, err error) *ending.Ending {
	if _, timeUp := errors.AsType[stop.TimeUpError](err); timeUp {
		return ending.From(ending.MaxHours, err)
	}
	if asked := control.Explain(caller, err); asked != nil {
		return asked
	}
	end := ending.From(ending.Error, err)
	switch {
	case errors.Is(err, git.ErrBranchMoved):
		end.Reason = ending.BranchMoved
	case errors.Is(err, worker.ErrNeverAnswered):
		end.Reason = ending.AgentFailed
	}
	return end
}
