// Package stop hears every request to end a run, and keeps the run's hours.
//
// A stop lets the pass go on to its end. A halt ends the pass too, and gives it
// a few seconds to hand over its work. Before the first pass either acts at once.
// Nothing here prints or writes: a terminal or a disk that has stalled must not
// keep a kill switch from being heard.
package stop

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ralph-box/ralph-box/internal/awake"
	"github.com/ralph-box/ralph-box/internal/endpoint"
	"github.com/ralph-box/ralph-box/loop/ending"
)

const (
	haltGrace = 5 * time.Second  // for a halted pass to hand over its work
	tellGrace = 12 * time.Second // for the notice of its end
	resumeFix = "`ralph-box resume` takes it up again"
)

// Control holds the request to end a run, once there is one. It is safe for concurrent use.
type Control struct {
	Clock *Clock

	// Doomed is done once the run is to end at once.
	Doomed context.Context
	// Steady outlasts Doomed by a few seconds. It is for what a halt must not cut short, such as a landing.
	Steady context.Context
	// Telling outlasts Steady, for the last notice.
	Telling context.Context

	stopping, halting chan struct{} // a halt closes both
	interrupted       chan struct{}
	working           atomic.Bool
	doom              context.CancelFunc
	cancelWork        context.CancelFunc
	switches          atomic.Pointer[Switches]

	mu     sync.Mutex
	reason *ending.Ending
}

// New returns a Control that has heard nothing.
func New(clock *Clock) *Control {
	c := &Control{
		Clock:       clock,
		stopping:    make(chan struct{}),
		halting:     make(chan struct{}),
		interrupted: make(chan struct{}),
		cancelWork:  func() {},
	}
	c.Doomed, c.doom = context.WithCancel(context.Background())
	c.Steady, _ = awake.Linger(c.Doomed, endpoint.Grace) // these hold nothing until Doomed ends
	c.Telling, _ = awake.Linger(c.Doomed, tellGrace)
	return c
}

// DoomWith ends Doomed when ctx ends, until unlink is called.
func (c *Control) DoomWith(ctx context.Context) (unlink func() bool) {
	return context.AfterFunc(ctx, c.doom)
}

// SetWorking says whether passes have begun, so that there may be work to keep.
func (c *Control) SetWorking(working bool) { c.working.Store(working) }

// Working reports whether passes have begun.
func (c *Control) Working() bool { return c.working.Load() }

// Stop asks the run to end after the current pass. It reports whether that is news.
func (c *Control) Stop(reason *ending.Ending) bool { return c.request(reason, false) }

// Halt asks the run to end at once.
func (c *Control) Halt(reason *ending.Ending) { c.request(reason, true) }

func (c *Control) request(reason *ending.Ending, now bool) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.Halted() || (c.Stopped() && !now) {
		return false
	}
	c.reason = reason
	if !c.Stopped() {
		close(c.stopping)
	}
	switch {
	case !c.Working():
		c.doom()
		c.cancelWork()
	case now:
		c.doom()
		awake.AfterFunc(haltGrace, c.cancelWork)
	}
	if now {
		close(c.halting)
	}
	return true
}

// Requested returns the ending that was asked for, or nil.
func (c *Control) Requested() *ending.Ending {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.reason
}

// Stopping is closed by a stop or a halt.
func (c *Control) Stopping() <-chan struct{} { return c.stopping }

// Halting is closed by a halt.
func (c *Control) Halting() <-chan struct{} { return c.halting }

// Interrupted is closed by a first Ctrl-C that lets the pass go on.
func (c *Control) Interrupted() <-chan struct{} { return c.interrupted }

// Stopped reports whether there has been a stop or a halt.
func (c *Control) Stopped() bool { return closed(c.stopping) }

// Halted reports whether there has been a halt.
func (c *Control) Halted() bool { return closed(c.halting) }

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// Explain returns the ending that was asked for, if that may have caused err, and otherwise nil.
// A stop that lets the pass go on cancels nothing, so it hides no error. caller is the context given to Watch.
func (c *Control) Explain(caller context.Context, err error) *ending.Ending {
	switch _, unrelated := errors.AsType[unrelatedError](err); {
	case errors.Is(err, ErrRequested):
		return c.Requested()
	case unrelated:
		return nil
	case caller.Err() != nil:
		return cmp.Or(c.Requested(), cancelled())
	case c.Halted() || !c.Working() || errors.Is(err, context.Canceled):
		return c.Requested()
	}
	return nil
}

// Sleep waits until wake, by whichever clock gets there first: the wall's runs
// on while a laptop sleeps, and the monotonic one cannot be set back.
func (c *Control) Sleep(ctx context.Context, wake time.Time) error {
	for time.Until(wake) > 0 && time.Until(wake.Round(0)) > 0 {
		select {
		case <-c.stopping:
			return ErrRequested
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(min(time.Second, time.Until(wake))):
		}
	}
	return nil
}

func cancelled() *ending.Ending { return ending.New(ending.Stopped, "cancelled").WithFix(resumeFix) }
