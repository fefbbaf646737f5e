package stop

import (
	"fmt"
	"sync"
	"time"
)

// MoreHours is the fix for a run that has used its hours.
const MoreHours = "`ralph-box resume --max-hours H` goes on with more"

// Clock measures a run's hours. It leaves out the machine's sleep and the
// operator's thinking time, and heeds no change of the date. It is safe for concurrent use.
type Clock struct {
	hours float64
	now   func() time.Duration

	mu       sync.Mutex
	since    time.Duration // when this process began, moved on by each pause
	pausedAt *time.Duration
	before   time.Duration // used by the run's earlier processes
	counting bool          // the run is approved, so this process uses up its hours
}

// NewClock starts a clock that runs out after so many hours. now reads the time awake.
func NewClock(hours float64, now func() time.Duration) *Clock {
	return &Clock{hours: hours, now: now, since: now()}
}

// Carry takes over the time that the run's earlier processes used.
func (c *Clock) Carry(before time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.before = before
}

// Count has [Clock.Used] include this process, and the time that it took to prepare.
func (c *Clock) Count() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.counting = true
}

// Elapsed is the time of all the run's processes, this one included.
func (c *Clock) Elapsed() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.before + c.own()
}

// Used is the time for the record: Elapsed, less a process that was never approved.
func (c *Clock) Used() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.counting {
		return c.before
	}
	return c.before + c.own()
}

func (c *Clock) own() time.Duration {
	if c.pausedAt != nil {
		return *c.pausedAt - c.since
	}
	return c.now() - c.since
}

// Left is how long the run may still go on.
func (c *Clock) Left() time.Duration {
	return time.Duration(c.hours*float64(time.Hour)) - c.Elapsed()
}

// RanOut reports whether the run has used its hours.
func (c *Clock) RanOut() bool { return c.Left() <= 0 }

// Limit names the limit, as part of a sentence.
func (c *Clock) Limit() string { return fmt.Sprintf("the limit of %g hours", c.hours) }

// Pause stops the clock, while the operator is asked something, until resume is called.
func (c *Clock) Pause() (resume func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	at := c.now()
	c.pausedAt = &at
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.since += c.now() - at
		c.pausedAt = nil
	}
}

// Paused reports whether the operator is being asked something.
func (c *Clock) Paused() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.pausedAt != nil
}
