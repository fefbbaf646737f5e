package stop

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/loop/ending"
	"github.com/ralph-box/ralph-box/loop/internal/loopfile"
	"github.com/ralph-box/ralph-box/policy"
)

const pollEvery = 250 * time.Millisecond

// Switches are the files that can end a run.
type Switches struct {
	Record   record.Run // `ralph-box stop` writes here
	Checkout string     // the root of the work tree, which may get a STOP file
	Machine  policy.Machine
	Getenv   func(string) string
}

// Follow has Poll look at the switches.
func (c *Control) Follow(s Switches) { c.switches.Store(&s) }

// Watch listens to the caller's context, its two signals and the switches until release is called.
// The run's work should use the context that it returns. Call it before any request.
func (c *Control) Watch(caller context.Context, stop, halt <-chan struct{}) (ctx context.Context, release func()) {
	ctx, c.cancelWork = context.WithCancel(caller)
	done := make(chan struct{})
	var watching sync.WaitGroup
	watching.Go(func() { c.listen(caller.Done(), stop, halt, done) })
	return ctx, func() {
		close(done)
		watching.Wait()
		c.cancelWork()
	}
}

func (c *Control) listen(cancel, stop, halt, done <-chan struct{}) {
	bySignal := ending.New(ending.Stopped, "stopped by a signal").WithFix(resumeFix)
	tick := time.NewTicker(pollEvery)
	defer tick.Stop()
	for {
		select {
		case <-done:
			return
		case <-stop:
			stop = nil
			isNews := c.Stop(bySignal)
			if isNews && c.Working() {
				close(c.interrupted)
			}
		case <-halt:
			halt = nil
			c.Halt(bySignal)
		case <-cancel:
			cancel = nil
			c.Halt(cancelled())
		case <-tick.C:
			c.Poll()
			c.limitPreparing()
		}
	}
}

// limitPreparing holds pre-flight to the run's hours. Later, each wait and each box has its own limit.
func (c *Control) limitPreparing() {
	if c.Clock.hours > 0 && !c.Working() && c.Clock.RanOut() {
		c.Halt(ending.New(ending.MaxHours, "reached %s while preparing", c.Clock.Limit()).WithFix(MoreHours))
	}
}

// Poll looks at the switches now.
func (c *Control) Poll() {
	s := c.switches.Load()
	if s == nil {
		return
	}
	if stop, force := s.Record.StopRequested(); stop {
		c.request(ending.New(ending.Stopped, "stopped by `ralph-box stop`").WithFix(resumeFix), force)
	}
	if err := KillSwitch(s.Machine, s.Getenv); err != nil {
		c.Halt(ending.From(ending.Halted, err))
	}
	if exists(filepath.Join(s.Checkout, loopfile.Stop)) {
		c.Stop(ending.New(ending.Stopped, "stopped by %s", loopfile.Stop).WithFix("delete it to run again"))
	}
}

// KillSwitch returns an error if the user's or the machine's is on. One that cannot be read counts as on.
func KillSwitch(machine policy.Machine, getenv func(string) string) error {
	const askAdministrator = "ask the machine's administrator"
	if err := record.UserKillSwitch(getenv); err != nil {
		return err
	}
	if machine.File != "" {
		data, err := os.ReadFile(machine.File)
		if err == nil || errors.Is(err, fs.ErrNotExist) {
			machine, err = policy.LoadMachine(policy.File{Name: machine.File, Data: data})
		}
		if err != nil {
			return hint.Errorf(askAdministrator, "the machine's policy cannot be read: %w", err)
		}
	}
	if machine.Halt {
		return hint.Errorf(askAdministrator, "the machine-wide kill switch in %s is on", machine.File)
	}
	return nil
}

func exists(name string) bool {
	_, err := os.Lstat(name)
	return err == nil
}
