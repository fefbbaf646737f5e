package kube

import (
	"context"
	"io"
)

// unlessCancelled returns what open does, or gives up when ctx ends, and then closes what comes too late.
// Neither a login plugin nor a WebSocket's handshake heeds a cancellation.
func unlessCancelled[T any](ctx context.Context, open func() (T, error), closer func(T) io.Closer) (T, error) {
	var none, opened T
	done := make(chan error)
	go func() {
		var err error
		opened, err = open()
		select {
		case done <- err:
		case <-ctx.Done():
			if err == nil {
				closer(opened).Close()
			}
		}
	}()
	select {
	case err := <-done:
		return opened, err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}
