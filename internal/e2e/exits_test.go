package e2e

import (
	"os"
	"os/signal"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/sandbox"
)

// A signal that is caught here is at its default in a child. One that was ignored, as under nohup, would stay so.
func init() { signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP) }

// Every other way out is checked for leftovers by project.run.

// hangs outlasts any polite request. The quotes keep what it prints out of an echo of the command.
const hangs = `trap '' TERM INT HUP; echo "now han""ging"; sleep 1000`

func TestOneInterruptLetsThePassLand(t *testing.T) {
	t.Parallel()
	p := newProject(t, "one", "two")
	p.midPass(func(proc *process) {
		proc.signal(syscall.SIGINT)
		proc.await("Stopping after this pass")
	}).ends(4, "stopped")
	equal(t, p.landed("ralph/plan"), "one")
}

func TestASignalLeavesNoBox(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		agent  string
		flags  []string
		signal syscall.Signal
		twice  bool
	}{
		"two interrupts in a pass":    {agent: honest + "; " + hangs, signal: syscall.SIGINT, twice: true},
		"a closed terminal in a pass": {agent: honest + "; " + hangs, signal: syscall.SIGHUP},
		"termination in a check": {
			agent: honest, flags: []string{"--verbose", "--check", "[ -e one.txt ] || exit 0; " + hangs},
			signal: syscall.SIGTERM,
		},
		"an interrupt in setup":           {flags: []string{"--setup", hangs}, signal: syscall.SIGINT},
		"termination in a baseline check": {flags: []string{"--verbose", "--check", hangs}, signal: syscall.SIGTERM},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, "one")
			proc := p.start(p.runArgs(c.agent+"\ntrue", c.flags...))
			proc.await("now hanging")
			proc.signal(c.signal)
			if c.twice {
				proc.await("Stopping after this pass")
				proc.signal(c.signal)
			}
			r := proc.wait().ends(4, "stopped")
			equal(t, p.leftovers())
			if c.agent == "" {
				equal(t, p.owned())
				lacks(t, p.Git("branch"), "ralph/")
				return
			}
			equal(t, r.passOutcomes(), record.Interrupted)
			equal(t, p.landed("ralph/plan"))
		})
	}
}

func TestNoBoxOutlivesAKilledRun(t *testing.T) {
	t.Parallel()
	p := newProject(t, "one")
	running := func() bool { return slices.ContainsFunc(p.owned(), func(r sandbox.Resource) bool { return r.Running }) }
	proc := p.start(p.runArgs(hangs))
	proc.await("now hanging")
	if !running() {
		t.Fatal("no box is running")
	}
	p.must(proc.cmd.Process.Kill())
	killed := time.Now()
	p.eventually("no box is running", func() bool { return !running() })
	t.Logf("the last box stopped %s after the kill", time.Since(killed))

	// The next run clears the stopped boxes and the worktree away.
	p.run(honest).ends(0, "complete")
}
