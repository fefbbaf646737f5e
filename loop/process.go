package loop

import (
	"context"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"

	"github.com/ralph-box/ralph-box/internal/awake"
	"github.com/ralph-box/ralph-box/internal/environ"
	"github.com/ralph-box/ralph-box/internal/ui/term"
	"github.com/ralph-box/ralph-box/loop/internal/boxes"
	"github.com/ralph-box/ralph-box/loop/internal/preflight"
	"github.com/ralph-box/ralph-box/loop/internal/progress"
	"github.com/ralph-box/ralph-box/loop/internal/stop"
)

// process is what every command has, whether or not it runs a loop.
type process struct {
	opts     Options
	stop     *stop.Control
	report   *progress.Reporter
	cleanups []func() error
}

func newProcess(opts Options) *process {
	if opts.Output == nil {
		opts.Output = io.Discard
	}
	if opts.connect == nil {
		opts.connect = boxes.Real
	}
	hours := opts.Config.Limits.MaxHours
	if opts.unhurried {
		hours += 24
	}
	control := stop.New(stop.NewClock(hours, awake.Now))
	out := term.New(opts.Output, environ.List(opts.Environ).Get)
	return &process{opts: opts, stop: control, report: progress.New(out, opts.Config.Invocation.Verbose, control)}
}

func (p *process) host() preflight.Host {
	o := p.opts
	return preflight.Host{
		Config: o.Config, Dir: o.Dir, Env: o.Environ, Connect: o.connect, Ask: o.Ask, Edit: o.Edit,
		Report: p.report, Stop: p.stop, OnRelease: p.onRelease, Interactive: o.Screen != nil,
	}
}

func (p *process) onRelease(cleanup func() error) { p.cleanups = append(p.cleanups, cleanup) }

// release lets go of everything but the record, last taken first.
func (p *process) release() {
	for _, cleanup := range slices.Backward(p.cleanups) {
		if err := cleanup(); err != nil {
			p.report.Warn("cleaning up: %v; `ralph-box gc` removes what is left", err)
		}
	}
	p.cleanups = nil
}

// watch hears stops and shows that the process lives, until it is released. It returns the context for its work.
func (p *process) watch(caller context.Context) context.Context {
	ctx, unwatch := p.stop.Watch(caller, p.opts.Stop, p.opts.Halt)
	silence := p.report.Narrate()
	p.onRelease(func() error {
		silence()
		unwatch()
		return nil
	})
	return ctx
}

// stayAwake keeps a Mac from idle sleep until the process is released.
func (p *process) stayAwake() {
	if runtime.GOOS != "darwin" {
		return
	}
	cmd := exec.Command("/usr/bin/caffeinate", "-i", "-s", "-w", strconv.Itoa(os.Getpid()))
	if err := cmd.Start(); err != nil {
		p.report.Warn("the machine may sleep during the run: %v", err)
		return
	}
	p.onRelease(func() error {
		_ = cmd.Process.Kill()
		_ = cmd.Wait() // it was killed
		return nil
	})
}
