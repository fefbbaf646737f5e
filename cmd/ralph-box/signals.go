package main

import (
	"context"
	"os"
	"os/signal"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/ralph-box/ralph-box/internal/awake"
	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/loop/ending"
)

// A signal ends the process within 15 seconds, whatever has stalled.
const lastResort = 14 * time.Second

// exitSoon ends the process lastResort after ending closes, unless stop is called first. Clean-up has
// time limits of its own, but a write to a disk or a terminal can hang for ever. So exitSoon prints
// nothing, and leaves what a crash would.
func exitSoon(ending <-chan struct{}, code int) (stop func()) {
	done := make(chan struct{})
	go func() {
		select {
		case <-ending:
			timer := awake.AfterFunc(lastResort, func() { os.Exit(code) })
			<-done
			timer.Stop()
		case <-done:
		}
	}()
	return sync.OnceFunc(func() { close(done) })
}

// signals turns signals into the loop's requests. The first Ctrl-C ends the run
// after its pass. The second, SIGTERM, SIGQUIT or a closed terminal ends it at
// once, and one more gives up on the pass's work.
type signals struct {
	stop, halt chan struct{}
	haltNow    func()
	close      func()
}

func hearSignals(parent context.Context) (context.Context, signals) {
	ctx, cancel := context.WithCancel(parent)
	heard := make(chan os.Signal, 4)
	signal.Notify(heard, syscall.SIGINT, syscall.SIGTERM, syscall.SIGQUIT)
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		signal.Notify(heard, syscall.SIGHUP)
	}
	// Otherwise a reader of the output that goes away would kill the process, with no clean-up.
	broken := make(chan os.Signal, 1)
	signal.Notify(broken, syscall.SIGPIPE)

	s := signals{stop: make(chan struct{}), halt: make(chan struct{})}
	s.haltNow = sync.OnceFunc(func() { close(s.halt) })
	cancelExit := exitSoon(s.halt, ending.Stopped.ExitCode())
	s.close = func() {
		signal.Stop(heard)
		cancelExit()
		cancel()
	}
	go func() {
		interrupts := 0
		for {
			select {
			case <-ctx.Done():
				return
			case sig := <-heard:
				if sig == syscall.SIGINT {
					interrupts++
				}
				switch {
				case sig == syscall.SIGINT && interrupts == 1:
					close(s.stop)
				case interrupts > 2:
					cancel()
				default:
					s.haltNow()
				}
			}
		}
	}()
	return ctx, s
}

// untilSignal is for a command that has no work to keep, only boxes to remove.
func untilSignal(parent context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := signal.NotifyContext(parent, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	cancelExit := exitSoon(ctx.Done(), exitError)
	return ctx, func() {
		cancelExit()
		cancel()
	}
}

// blameSignal rewords the error of a command whose context a signal has ended.
func blameSignal(ctx context.Context, err error) error {
	const fix = "run the command again; what it had finished is kept"
	switch {
	case err == nil || ctx.Err() == nil:
		return err
	case strings.HasPrefix(err.Error(), "interrupted"): // it already says what was interrupted
		return hint.Errorf(fix, "%v", err)
	}
	return hint.Errorf(fix, "interrupted by a signal")
}
