package loop

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ralph-box/ralph-box/internal/awake"
	"github.com/ralph-box/ralph-box/internal/endpoint"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/ui/term"
	"github.com/ralph-box/ralph-box/policy"
)

const (
	pollEvery = 250 * time.Millisecond
	haltGrace = 5 * time.Second  // for a halted pass to hand over its work
	tellGrace = 12 * time.Second // for the notice of its end
	heartbeat = 30 * time.Second // of silence, before saying that the run lives
	resumeFix = "`ralph-box resume` takes it up again"
)

var errCancelled = end(Stopped, resumeFix, "cancelled")

// control hears every request to end the run, from whatever source.
type control struct {
	stop, halt  chan struct{} // closed: after this pass; at once. Halt closes both
	interrupted chan struct{} // closed: a first Ctrl-C lets the pass go on
	working     atomic.Bool   // passes have begun, so there may be work to keep
	asking      atomic.Bool
	stopFile    atomic.Pointer[string]
	record      atomic.Pointer[record.Run]
	cancel      context.CancelFunc

	ending context.Context // done once the run is to end at once
	end    context.CancelFunc
	// These outlast ending by a few seconds: for what a stop must not cut short, and for the last notice.
	steady, telling context.Context

	mu     sync.Mutex
	reason error
}

func newControl() *control {
	c := &control{stop: make(chan struct{}), halt: make(chan struct{}), interrupted: make(chan struct{})}
	c.ending, c.end = context.WithCancel(context.Background())
	c.steady, _ = awake.Linger(c.ending, endpoint.Grace) // these hold nothing until it ends
	c.telling, _ = awake.Linger(c.ending, tellGrace)
	return c
}

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// start watches until the run is released, and returns the run's context.
func (c *control) start(parent context.Context, r *run) context.Context {
	ctx, cancel := context.WithCancel(parent)
	c.cancel = cancel
	done := make(chan struct{})
	var watching sync.WaitGroup
	watching.Go(func() { c.watch(parent, r, done) })
	watching.Go(func() { c.narrate(r, done) })
	r.onRelease(func() error { close(done); watching.Wait(); cancel(); return nil })
	return ctx
}

// watch neither prints nor writes: a terminal or a disk that has stalled must
// not keep a kill switch from being heard.
func (c *control) watch(parent context.Context, r *run, done <-chan struct{}) {
	stop, halt, cancelled := r.opts.Stop, r.opts.Halt, parent.Done()
	tick := time.NewTicker(pollEvery)
	defer tick.Stop()
	for {
		select {
		case <-done:
			return
		case <-stop:
			stop = nil
			if c.request(end(Stopped, resumeFix, "stopped by a signal"), false) && c.working.Load() {
				close(c.interrupted)
			}
		case <-halt:
			halt = nil
			c.request(end(Stopped, resumeFix, "stopped by a signal"), true)
		case <-cancelled:
			cancelled = nil
			c.request(errCancelled, true)
		case <-tick.C:
			c.poll(r)
		}
	}
}

// narrate keeps the status current, shows that the run lives, and holds preparing to its hours.
func (c *control) narrate(r *run, done <-chan struct{}) {
	interrupted := c.interrupted
	tick := time.NewTicker(pollEvery)
	defer tick.Stop()
	for {
		select {
		case <-done:
			return
		case <-interrupted:
			interrupted = nil
			r.out.Printf(term.Warn, "Stopping after this pass. Press Ctrl-C again to stop now.")
		case <-tick.C:
			if hours := r.cfg.Limits.MaxHours; hours > 0 && !c.working.Load() && r.timeLeft() <= 0 {
				c.request(r.outOfHours("reached the limit of %g hours while preparing", hours), true)
			}
			r.status.refresh()
			if s := r.status.get(); r.out.Quiet() > heartbeat && s.Status != record.Waiting && !c.asking.Load() {
				r.out.Printf(term.Dim, "  still working: %s so far, %s", term.Span(r.status.elapsed()), term.Dollars(s.CostUSD))
			}
		}
	}
}

// poll looks at the files that can end a run.
func (c *control) poll(r *run) {
	if rec := c.record.Load(); rec != nil {
		if stop, force := rec.StopRequested(); stop {
			c.request(end(Stopped, resumeFix, "stopped by `ralph-box stop`"), force)
		}
		if err := killSwitch(r.cfg.Machine, r.env.Get); err != nil {
			c.request(err, true)
		}
	}
	if path := c.stopFile.Load(); path != nil {
		if _, err := os.Lstat(*path); err == nil {
			c.request(end(Stopped, "delete it to run again", "stopped by %s", stopPath), false)
		}
	}
}

// request reports whether it changed anything.
func (c *control) request(reason error, now bool) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if closed(c.halt) || closed(c.stop) && !now {
		return false
	}
	c.reason = reason
	if !closed(c.stop) {
		close(c.stop)
	}
	switch {
	case !c.working.Load():
		c.end()
		c.cancel()
	case now:
		c.end()
		awake.AfterFunc(haltGrace, c.cancel)
	}
	if now {
		close(c.halt)
	}
	return true
}

// requested returns the ending that was asked for, if any.
func (c *control) requested() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.reason
}

// explain returns the ending that was asked for, if that may have caused err.
// A stop that lets the pass go on cancels nothing, so it hides no error.
func (c *control) explain(parent context.Context, err error) error {
	switch _, decided := errors.AsType[*ending](err); {
	case decided:
		return err
	case parent.Err() != nil:
		return cmp.Or(c.requested(), errCancelled)
	case closed(c.halt) || !c.working.Load() || errors.Is(err, context.Canceled):
		return cmp.Or(c.requested(), err)
	}
	return err
}

// killSwitch returns an ending if the user's or the machine's is on. One that
// cannot be read counts as on.
func killSwitch(machine policy.Machine, getenv func(string) string) error {
	if store, err := record.DefaultStore(getenv); err == nil {
		if _, err := os.Lstat(store.HaltFile()); err == nil {
			return end(Halted, "`ralph-box halt --clear` lifts it", "the kill switch is on")
		}
	}
	if home := getenv("HOME"); home != "" {
		if _, err := os.Lstat(filepath.Join(home, ".cortex", "STEWARD_HALT")); err == nil {
			return end(Halted, "delete that file to lift it", "the kill switch ~/.cortex/STEWARD_HALT is on")
		}
	}
	if machine.File != "" {
		data, err := os.ReadFile(machine.File)
		if err == nil || errors.Is(err, fs.ErrNotExist) {
			machine, err = policy.LoadMachine(policy.File{Name: machine.File, Data: data})
		}
		if err != nil {
			return end(Halted, "ask the machine's administrator", "the machine's policy cannot be read: %w", err)
		}
	}
	if machine.Halt {
		return end(Halted, "ask the machine's administrator", "the machine-wide kill switch in %s is on", machine.File)
	}
	return nil
}
