package sandbox

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"syscall"
	"time"

	"github.com/docker/docker/client"

	"github.com/ralph-box/ralph-box/internal/awake"
)

// Every call to the engine has one of these limits.
const (
	requestTimeout = 2 * time.Minute // its time does not grow with the project
	copyTimeout    = time.Hour       // it copies or saves the project's files
)

func timedOut(ctx context.Context) bool {
	return errors.Is(context.Cause(ctx), context.DeadlineExceeded)
}

// failed wraps an engine call's error. One that is not the engine's own answer is ErrLost.
func failed(ctx context.Context, doing string, err error) error {
	switch {
	case timedOut(ctx) || errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("%s: %w: it did not answer in time", doing, ErrLost)
	case ctx.Err() != nil:
		return ctx.Err()
	case strings.Contains(err.Error(), "Error response from daemon"):
		return fmt.Errorf("%s: %w", doing, engineError{err})
	case client.IsErrConnectionFailed(err):
		return fmt.Errorf("%s: %w", doing, ErrLost)
	}
	return fmt.Errorf("%s: %w: %w", doing, ErrLost, err)
}

// callToCompletion makes a call that is not to be cancelled, since the engine would
// finish it after the last sweep. The caller waits only until ctx ends; Close
// waits for the call itself.
func callToCompletion[T any](
	ctx context.Context, e *Engine, limit time.Duration, call func(context.Context) (T, error),
) (T, error) {
	var none, result T
	if err := ctx.Err(); err != nil {
		return none, err
	}
	done := make(chan error, 1)
	e.background.Go(func() {
		steady, cancel := awake.WithTimeout(context.Background(), limit)
		defer cancel()
		var err error
		result, err = call(steady)
		if err != nil && timedOut(steady) {
			err = context.DeadlineExceeded
		}
		done <- err
	})
	select {
	case err := <-done:
		return result, err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}

// await returns once c is closed, or ctx has ended.
func await(ctx context.Context, c <-chan struct{}) error {
	select {
	case <-c:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// engineError is the engine's answer that it could not do what was asked.
type engineError struct{ error }

func (e engineError) Unwrap() error        { return e.error }
func (e engineError) Is(target error) bool { return reportsFullDisk(e.Error(), target) }

// reportsFullDisk lets an error that arrived as text match [syscall.ENOSPC] or [syscall.EDQUOT].
func reportsFullDisk(text string, target error) bool {
	if !errors.Is(target, syscall.ENOSPC) && !errors.Is(target, syscall.EDQUOT) {
		return false
	}
	return strings.Contains(strings.ToLower(text), target.Error())
}
