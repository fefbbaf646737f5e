package stop

import (
	"errors"

	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/loop/ending"
)

// ErrRequested is the error of work that was given up because the run was asked to end.
// [Control.Requested] says by what.
var ErrRequested = errors.New("the run was asked to end")

// TimeUpError is the error of work that the run's hours have no room for.
type TimeUpError struct{ error }

func (e TimeUpError) Unwrap() error { return e.error }

// TimeUp makes a [TimeUpError], formatted as by fmt.Errorf.
func TimeUp(format string, args ...any) error {
	return TimeUpError{hint.Errorf(MoreHours, format, args...)}
}

type unrelatedError struct{ error }

func (e unrelatedError) Unwrap() error { return e.error }

// Unrelated marks a failure that the operator must hear of, even if they have asked the run to end.
func Unrelated(err error) error { return unrelatedError{err} }

// WriteFailed is the error of a write to the run's record, without which it must not go on.
func WriteFailed(what string, err error) error {
	return Unrelated(hint.Errorf(ending.FreeSpace, "cannot %s: %w", what, err))
}
