package sandbox

import (
	"context"
	"sync/atomic"
)

// minStarting is how many boxes may be starting at once on an engine with few CPUs.
const minStarting = 4

// slots lets as many through at once as its capacity, in the order in which they came.
type slots chan struct{}

func (s slots) take(ctx context.Context) error {
	select {
	case s <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s slots) free() { <-s }

// crowd counts the jobs that are under way on an engine.
type crowd struct{ jobs atomic.Int32 }

func (c *crowd) join() (leave func()) {
	c.jobs.Add(1)
	return func() { c.jobs.Add(-1) }
}

func (c *crowd) size() int { return int(c.jobs.Load()) }
