// Package awake measures time that passes while this process runs.
//
// Go's monotonic clock goes on while a process is stopped, and on some systems
// while the machine sleeps, so every timeout would strike on waking. This clock
// leaves such gaps out.
package awake

import (
	"context"
	"sync"
	"time"
)

const (
	tick       = 500 * time.Millisecond
	longestGap = 3 * time.Second // between two readings; a longer one was sleep
)

type clock struct {
	mu    sync.Mutex
	last  time.Time
	total time.Duration
}

func (c *clock) read(now func() time.Time) time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	at := now()
	gap := at.Sub(c.last)
	if gap > longestGap {
		gap = tick
	}
	c.last = at
	c.total += gap
	return c.total
}

var processClock = sync.OnceValue(func() *clock {
	c := &clock{last: time.Now()}
	go func() {
		for range time.Tick(tick) {
			c.read(time.Now)
		}
	}()
	return c
})

// Now reads the clock. Only the difference of two readings has a meaning.
func Now() time.Duration { return processClock().read(time.Now) }

// Since is the time awake since a reading.
func Since(reading time.Duration) time.Duration { return Now() - reading }

// Timer calls a function once its time is up. It keeps a clock of its own, and so works in fake time too.
type Timer struct {
	clock   clock
	mu      sync.Mutex
	due     time.Duration
	stopped bool
	timer   *time.Timer
}

// AfterFunc calls f, in a goroutine of its own, after d of time awake.
func AfterFunc(d time.Duration, f func()) *Timer {
	t := &Timer{clock: clock{last: time.Now()}, due: d}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.timer = time.AfterFunc(min(d, tick), func() {
		if t.expired() {
			f()
		}
	})
	return t
}

// expired sets the timer for its next look, if it is not yet due.
func (t *Timer) expired() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	left := t.due - t.clock.read(time.Now)
	if left > 0 && !t.stopped {
		t.timer.Reset(min(left, tick))
	}
	return left <= 0 && !t.stopped
}

// Reset has the function called after d from now, in place of any earlier time.
func (t *Timer) Reset(d time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.due = t.clock.read(time.Now) + d
	t.stopped = false
	t.timer.Reset(min(d, tick))
}

// Stop keeps the function from being called, unless it has been.
func (t *Timer) Stop() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.stopped = true
	t.timer.Stop()
}

// WithTimeout is [WithTimeoutCause] for [context.DeadlineExceeded].
func WithTimeout(parent context.Context, d time.Duration) (context.Context, context.CancelFunc) {
	return WithTimeoutCause(parent, d, context.DeadlineExceeded)
}

// WithTimeoutCause returns a context that is cancelled after d of time awake.
// Only [context.Cause] tells that from any other cancellation.
func WithTimeoutCause(parent context.Context, d time.Duration, cause error) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(parent)
	timer := AfterFunc(d, func() { cancel(cause) })
	return ctx, func() {
		timer.Stop()
		cancel(nil)
	}
}

// Linger returns a context that ends d after its parent does. It is for clean-up.
func Linger(parent context.Context, d time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(parent))
	stop := context.AfterFunc(parent, func() { AfterFunc(d, cancel) })
	return ctx, func() {
		stop()
		cancel()
	}
}
