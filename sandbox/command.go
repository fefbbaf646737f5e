package sandbox

import (
	"context"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ralph-box/ralph-box/internal/awake"
	"github.com/ralph-box/ralph-box/internal/guest/link"
)

const (
	watchEvery = 250 * time.Millisecond
	killGrace  = 20 * time.Second // for the guest to report a killed command
)

// run runs a command to its end. A box that dies under it is a result, not an error.
func (b *box) run(ctx context.Context, c Command, verdict bool) (Result, error) {
	request := &link.Run{
		Argv: c.Argv, Env: c.Env, Stdin: c.Stdin, Route: c.Route != nil, Verdict: verdict, OwnWork: c.ownWork,
	}
	if c.Terminal != nil {
		rows, cols := c.Terminal.Size()
		request.Terminal = &link.Size{Rows: rows, Cols: cols}
	}
	free, err := b.freeDisk(ctx)
	if err != nil {
		return settleDeath(Result{}, err)
	}
	w := &watcher{box: b, command: c, freeAtStart: free, finished: make(chan struct{})}
	b.routes.set(c.Route, &w.active)
	defer b.routes.set(nil, nil)

	call, done, err := b.open(ctx, link.Request{Run: request})
	if err != nil {
		return settleDeath(Result{}, err)
	}
	defer done()
	var watching sync.WaitGroup
	watching.Go(func() { w.watch(ctx, call) })
	if c.Terminal != nil {
		go func() { _, _ = io.Copy(call.Writer(link.KindData), c.Terminal.Input) }()
	}
	reply, err := b.await(ctx, call, func(kind link.Kind, data []byte) {
		w.active.Store(true)
		if kind == link.KindWorking {
			return
		}
		out := c.Stdout
		if kind == link.KindStderr {
			out = c.Stderr
		}
		if out != nil {
			_, _ = out.Write(data) // a broken log must not decide a verdict
		}
	})
	close(w.finished)
	watching.Wait()
	r := Result{
		Ending: Exited, Status: reply.Status, MemoryKilled: reply.MemoryKilled, ProcessesFull: reply.ProcessesFull,
	}
	switch {
	case w.ending != "" && ctx.Err() == nil:
		r.Ending = w.ending
		r.Status = 137
	case err != nil:
		return settleDeath(Result{}, err)
	}
	return r, nil
}

// watcher kills a command that passes one of its limits.
type watcher struct {
	box         *box
	command     Command
	freeAtStart int64
	active      atomic.Bool // output, traffic or a tool's work since the last look
	finished    chan struct{}
	ending      Ending
}

func (w *watcher) watch(ctx context.Context, call *link.Call) {
	w.ending = w.wait(ctx, call)
	if w.ending == "" {
		return
	}
	stuck := awake.AfterFunc(killGrace, func() { w.box.link.Close() })
	defer stuck.Stop()
	_ = call.Send(link.KindKill, nil) // a dead link ends the command too
	<-w.finished
}

func (w *watcher) wait(ctx context.Context, call *link.Call) Ending {
	c := w.command
	timeout := make(chan struct{})
	if c.Timeout > 0 {
		defer awake.AfterFunc(c.Timeout, func() { close(timeout) }).Stop()
	}
	var resized <-chan struct{}
	if c.Terminal != nil {
		resized = c.Terminal.Resized
	}
	full := make(chan struct{})
	go func() {
		if w.box.fillsDisk(ctx, w.freeAtStart, w.finished) {
			close(full)
		}
	}()
	tick := time.NewTicker(watchEvery)
	defer tick.Stop()
	var quiet time.Duration
	for {
		select {
		case <-w.finished:
			return ""
		case <-timeout:
			return TimedOut
		case <-c.Halt:
			return Halted
		case <-full:
			return DiskFull
		case <-resized:
			rows, cols := c.Terminal.Size()
			_ = call.SendMessage(link.Size{Rows: rows, Cols: cols})
		case <-tick.C:
			quiet += watchEvery
			if w.active.Swap(false) {
				quiet = 0
			}
			if c.IdleTimeout > 0 && quiet >= c.IdleTimeout {
				return Silent
			}
		}
	}
}
