package e2e

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/ralph-box/ralph-box/internal/endpoint"
	"github.com/ralph-box/ralph-box/internal/record"
)

// signalLimit is the time in which a signal is promised to end the process.
const signalLimit = 15 * time.Second

// silentStage is a moment of a run: when the nth request that holds a text has reached the engine.
type silentStage struct {
	name, request string
	nth           int
}

// silentProxy stands between ralph-box and the engine. From its stage on it
// carries no byte, and closes no connection, until it is mended.
type silentProxy struct {
	mu     sync.Mutex
	stage  silentStage
	silent bool
	conns  []net.Conn
}

func newSilentProxy(p *project, stage silentStage) *silentProxy {
	where, err := endpoint.Resolve(os.Getenv)
	p.must(err)
	dir, err := os.MkdirTemp("", "engine-") // a socket's path must be short
	p.must(err)
	listener, err := net.Listen("unix", filepath.Join(dir, "sock"))
	p.must(err)
	x := &silentProxy{stage: stage}
	p.t.Cleanup(func() { listener.Close(); x.mend(); os.RemoveAll(dir) })
	p.env = slices.DeleteFunc(p.env, func(v string) bool { return strings.HasPrefix(v, "DOCKER_") })
	p.env = append(p.env, "DOCKER_HOST=unix://"+listener.Addr().String())
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			engine, err := where.Dial(context.Background())
			if err != nil {
				client.Close()
				continue
			}
			x.mu.Lock()
			x.conns = append(x.conns, client, engine)
			x.mu.Unlock()
			go x.relay(engine, client, true)
			go x.relay(client, engine, false)
		}
	}()
	return x
}

func (x *silentProxy) relay(to, from net.Conn, requests bool) {
	for buffer := make([]byte, 128<<10); ; {
		n, err := from.Read(buffer)
		if x.isSilent() {
			return
		}
		if requests {
			x.notice(buffer[:n])
		}
		if _, unsent := to.Write(buffer[:n]); err != nil || unsent != nil {
			to.Close()
			return
		}
	}
}

func (x *silentProxy) notice(request []byte) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if bytes.Contains(request, []byte(x.stage.request)) {
		x.stage.nth--
		x.silent = x.silent || x.stage.nth == 0
	}
}

func (x *silentProxy) isSilent() bool {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.silent
}

func (x *silentProxy) await(proc *process) {
	proc.p.t.Helper()
	proc.p.eventually("the engine goes silent", func() bool { return x.isSilent() || nightEnded(proc) })
	if !x.isSilent() {
		proc.p.t.Fatalf("the run never came to that stage: %s", proc.wait())
	}
}

func (x *silentProxy) mend() {
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, c := range x.conns {
		c.Close()
	}
	x.conns, x.silent = nil, false
}

// endsWithin fails the test unless the process ends in time.
func (proc *process) endsWithin(limit time.Duration) result {
	proc.p.t.Helper()
	select {
	case <-proc.ended:
	case <-time.After(limit):
		proc.p.t.Fatalf("ralph-box is still going after %v:\n%s", limit, &proc.stderr)
	}
	return proc.wait()
}

// sideBySide runs subtests that mostly wait, all at once, in one parallel test's place.
func sideBySide(t *testing.T, tests map[string]func(*testing.T)) {
	t.Parallel()
	var running sync.WaitGroup
	for name, test := range tests {
		running.Go(func() { t.Run(name, test) })
	}
	running.Wait()
}

var agentStage = silentStage{"the agent's work", `"Route":true`, 1}

func signalAtStages(stages ...silentStage) map[string]func(*testing.T) {
	tests := map[string]func(*testing.T){}
	for _, stage := range stages {
		tests["SIGTERM during "+stage.name] = func(t *testing.T) { signalOnASilentEngine(t, stage) }
	}
	return tests
}

func signalOnASilentEngine(t *testing.T, stage silentStage) {
	p := newProject(t, "one")
	proxy := newSilentProxy(p, stage)
	proc := p.start(p.runArgs(honest))
	proxy.await(proc)
	proc.signal(syscall.SIGTERM)
	stopped := proc.endsWithin(signalLimit)
	proxy.mend()
	again := nightResume()
	switch {
	case stopped.ExitReason == "complete": // only clean-up was left
		p.do("gc")
	case stopped.ends(4, "stopped").RunID == "":
		again = p.runArgs(honest)
	}
	p.do(again...).ends(0, "complete")
	equal(t, p.landed(nightBranch), "one")
	if left := p.leftovers(); len(left) > 0 {
		t.Errorf("left %+v", left)
	}
}

func TestOnASilentEngine(t *testing.T) {
	tests := signalAtStages(
		silentStage{"a box's creation", "/containers/create", 1},
		silentStage{"the export", `"Export":`, 1},
		silentStage{"the check", `"Verdict":true`, 2},
	)
	tests["the hours hold for preparing"] = func(t *testing.T) {
		p := newProject(t, "one")
		newSilentProxy(p, silentStage{"", "/attach", 1})
		p.start(p.runArgs(honest, "--max-hours", "0.002")).endsWithin(8*time.Second+signalLimit).ends(6, "max_hours")
	}
	tests["the pass runs again when it answers"] = func(t *testing.T) {
		p := newProject(t, "one")
		proxy := newSilentProxy(p, agentStage)
		proc := p.start(p.runArgs(honest, "--max-iterations", "1"))
		proxy.await(proc)
		proc.await("trying again when it answers")
		proxy.mend()
		p.nightFinished(proc.wait(), "one")
	}
	sideBySide(t, tests)
}

// firstAttemptHolds has an agent's first attempt leave a file and wait for the test.
const firstAttemptHolds = `if [ -e attempts ]; then echo again >> attempts; else echo first > attempts;
	echo "hold""ing"; until [ -e /tmp/go ]; do sleep 0.2; done; fi; `

func (p *project) awaitHolding() {
	p.t.Helper()
	p.eventually("the agent holds", func() bool {
		runs, _ := p.store.Runs()
		if len(runs) == 0 {
			return false
		}
		log, _ := os.ReadFile(runs[0].Path(record.PassLog(1)))
		return bytes.Contains(log, []byte("holding\n"))
	})
}

func TestWhileRalphBoxIsSuspended(t *testing.T) {
	sideBySide(t, map[string]func(*testing.T){
		"a finished agent's lost link is no failure, and uses no hours": func(t *testing.T) {
			p, started := newProject(t, "one"), time.Now()
			proc := p.start(p.runArgs(firstAttemptHolds+honest, "--max-iterations", "1"))
			p.awaitHolding()
			proc.signal(syscall.SIGSTOP)
			p.nightTouch("agent", "/tmp/go")
			const asleep = 35 * time.Second // boxes end themselves after 30
			time.Sleep(asleep)
			p.eventually("the boxes end", func() bool { return !p.anyBoxRuns() })
			proc.signal(syscall.SIGCONT)
			r := proc.wait()
			p.nightFinished(r, "one")
			equal(t, strings.Fields(p.Git("show", nightBranch+":attempts")), "first", "again")
			if awake := time.Since(started) - asleep; r.ElapsedSeconds > awake.Seconds()+1 {
				t.Errorf("the run counts %g seconds, and was awake for %v at most", r.ElapsedSeconds, awake)
			}
		},
		"the pass's timeout stands still": func(t *testing.T) {
			p := newProject(t, "one")
			proc := p.start(p.runArgs(firstAttemptHolds+honest, "--max-iterations", "1", "--pass-timeout", "20s"))
			p.awaitHolding()
			proc.signal(syscall.SIGSTOP)
			time.Sleep(21 * time.Second)
			proc.signal(syscall.SIGCONT)
			time.Sleep(time.Second)
			p.nightTouch("agent", "/tmp/go")
			p.nightFinished(proc.wait(), "one")
		},
	})
}

// A stand-in for git hangs in one command while a file exists, and heeds no SIGTERM.
func TestASignalIsHeardWhileGitHangs(t *testing.T) {
	tests := map[string]func(*testing.T){}
	for _, command := range []string{"commit-tree", "update-ref"} {
		tests[command] = func(t *testing.T) {
			p, dir := newProject(t, "one"), t.TempDir()
			git, err := exec.LookPath("git")
			p.must(err)
			script := fmt.Sprintf(`#!/bin/sh
				case "$*" in *" %s "*) trap '' TERM; while [ -e %s/hang ]; do touch %[2]s/hung; sleep 1; done;; esac
				exec %s "$@"`, command, dir, git)
			p.must(os.WriteFile(filepath.Join(dir, "git"), []byte(script), 0o755))
			proc := p.start(p.runArgs(firstAttemptHolds+honest), nightEnv("PATH="+dir+":"+os.Getenv("PATH")))
			p.awaitHolding()
			p.must(os.WriteFile(filepath.Join(dir, "hang"), nil, 0o600))
			p.nightTouch("agent", "/tmp/go")
			p.eventually("git hangs", func() bool { _, err := os.Stat(filepath.Join(dir, "hung")); return err == nil })
			proc.signal(syscall.SIGTERM)
			if r := proc.endsWithin(signalLimit); r.code == 0 || r.ExitReason == "" {
				t.Errorf("want an ending that says why: %s", r)
			}
			p.must(os.Remove(filepath.Join(dir, "hang")))
			p.nightFinished(p.do(nightResume("--pass-timeout", "30s")...), "one")
			contains(t, p.Git("show", nightBranch+":attempts"), "first")
		}
	}
	sideBySide(t, tests)
}

func TestPreparingHasLimits(t *testing.T) {
	sideBySide(t, map[string]func(*testing.T){
		"the hours": func(t *testing.T) {
			p := newProject(t, "one")
			proc := p.start(p.runArgs(honest, "--setup", "sleep 99999", "--max-hours", "0.003"))
			proc.endsWithin(11*time.Second+signalLimit).ends(6, "max_hours").says("while preparing")
		},
		"silence, but not a setup that shows life": func(t *testing.T) {
			p := newProject(t, "one")
			const setup = `for i in 1 2 3 4 5 6 7 8; do sleep 1; echo "step$i"; done; sleep 99999`
			proc := p.start(p.runArgs(honest, "--setup", setup, "--idle-timeout", "5s"))
			proc.await("step8")
			proc.endsWithin(time.Minute).ends(5, "refused").says("setup fell silent", "--idle-timeout")
		},
	})
}
