package loop

import (
	"math"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/rehearsal/scripted"
	"github.com/ralph-box/ralph-box/loop/internal/fakebox"
	"github.com/ralph-box/ralph-box/policy"
)

func TestAStopLetsThePassLand(t *testing.T) {
	for name, c := range map[string]struct {
		stop   func(*fixture, record.Run) error
		reason string
	}{
		"stopped by `ralph-box stop`": {
			func(_ *fixture, run record.Run) error { return run.RequestStop(false) }, "stopped",
		},
		"stopped by .ralph/STOP": {func(f *fixture, _ record.Run) error {
			return os.WriteFile(f.repo.Path(".ralph/STOP"), nil, 0o600)
		}, "stopped"},
	} {
		t.Run(name, func(t *testing.T) {
			f := withPlan(t, twoItems)
			f.adjust = func(o *Options) { o.Started = func(id string) { f.previous.RunID = id } }
			f.agent(func(b *fakebox.Box) {
				f.must(c.stop(f, f.record()))
				honest(b)
			})
			f.run().ends(c.reason, name)
			f.landed("one")
		})
	}
}

func TestAHaltKeepsThePassesWorkUnverifiedForAResume(t *testing.T) {
	f := withPlan(t, "- [ ] one\n")
	halt := make(chan struct{})
	f.adjust = func(o *Options) { o.Halt = halt }
	f.agent(func(b *fakebox.Box) {
		b.Write("half.txt", "half")
		close(halt)
		<-b.Job.Halt
	}, honest)
	f.run().ends("stopped", "stopped by a signal", "interrupted")
	f.landed()
	lacks(t, f.output, "Final check")
	halt = nil
	f.resume().ends("complete")
	f.passes("interrupted landed")
	contains(t, f.filesOnBranch(), "half.txt", "one.txt")
}

func TestTheKillSwitchEndsARunAndRefusesTheNext(t *testing.T) {
	f := withPlan(t, twoItems)
	f.agent(func(b *fakebox.Box) {
		f.must(os.WriteFile(f.store.HaltFile(), nil, 0o600))
		<-b.Job.Halt
	})
	f.run().ends("halted", "the kill switch is on")
	f.resume().ends("refused", "the kill switch is on")
	if status, _ := f.record().Status(); status.ExitReason != "halted" {
		t.Errorf("a resume that was refused left %+v", status)
	}
}

func TestAResumeGoesOnPastALimitThatWasRaised(t *testing.T) {
	f := withPlan(t, twoItems)
	f.run("max-iterations=1").ends("max_iterations")
	f.resume("max-iterations=1").ends("max_iterations")
	f.resume("max-iterations=2").ends("complete", "after pass 1")
	f.landed("one", "two")
	f.passes("landed landed")
}

func TestABranchThatMovedIsNeverOverwritten(t *testing.T) {
	f := withPlan(t, twoItems)
	f.agent(func(b *fakebox.Box) {
		theirs := f.repo.Git("commit-tree", "-p", "main", "-m", "Theirs", "main^{tree}")
		f.repo.Git("update-ref", "refs/heads/"+branch, theirs)
		honest(b)
	})
	f.run().ends("branch_moved", "git merge refs/ralph-box/")
	f.landed("Theirs")
	f.passes("branch_moved")
	contains(t, f.repo.Git("log", "--format=%s", f.state().Kept), "one")
	f.resume().ends("refused", "has moved, or is gone")
}

func TestAResumeFinishesALandingThatFailed(t *testing.T) {
	f := withPlan(t, twoItems)
	lock := ".git/refs/heads/" + branch + ".lock"
	f.agent(func(b *fakebox.Box) {
		f.repo.Write(lock, "")
		honest(b)
	}, honest)
	f.run()
	if f.previous.Reason.ExitCode() != 1 || f.state().Landing == nil {
		t.Fatalf("got %+v:\n%s", f.previous, f.output)
	}
	f.landed()
	f.must(os.Remove(f.repo.Path(lock)))
	f.resume().ends("complete")
	f.landed("one", "two")
	f.passes("landed landed")
}

func TestALostEngineCostsNeitherThePassNorItsWork(t *testing.T) {
	f := withPlan(t, "- [ ] one\n")
	f.agent(func(b *fakebox.Box) {
		b.Write("half.txt", "half")
		b.Lost = true
	}, honest)
	f.run().ends("complete", "trying again when it answers", "starts from what that had done")
	f.passes("landed")
	contains(t, f.filesOnBranch(), "half.txt")
}

func TestAnEngineThatKeepsGoingAwayEndsTheRun(t *testing.T) {
	f := withPlan(t, twoItems)
	f.agent(func(b *fakebox.Box) { b.Lost = true })
	f.run().ends("error", "gave up on the engine", "when the engine is back")
	f.passes("interrupted")
}

func TestARateLimitIsWaitedOutAndIsNoFailure(t *testing.T) {
	f := withPlan(t, "- [ ] one\n")
	var requests atomic.Int32
	route := f.model(func(scripted.Request) scripted.Reply {
		if requests.Add(1) == 1 {
			return scripted.Reply{Status: http.StatusTooManyRequests, Header: http.Header{"Retry-After": {"1"}}}
		}
		return scripted.Reply{Text: "ok"}
	})
	f.agent(paying)
	f.run(route, "max-agent-failures=1").ends("complete", "waiting")
	f.passes("landed")
}

func TestAWaitThatOutlastsTheRunsHoursEndsIt(t *testing.T) {
	f := withPlan(t, twoItems)
	route := f.model(func(scripted.Request) scripted.Reply { return scripted.Reply{Usage: scripted.Usage{Input: 900}} })
	f.agent(paying)
	f.run(route, "max-tokens-per-hour=500", "max-hours=0.5")
	f.ends("max_hours", "--max-tokens-per-hour", "past the limit")
	f.landed("one")
}

func TestTheCapEndsTheRunAndTheJournalAddsUp(t *testing.T) {
	f := withPlan(t, twoItems+"- [ ] three\n- [ ] four\n")
	route := f.model(func(scripted.Request) scripted.Reply {
		return scripted.Reply{Usage: scripted.Usage{Input: 10, Output: 1000}}
	})
	f.agent(paying)
	f.run(route, "max-cost=0.02").ends("max_cost")
	f.resume(route, "max-cost=1").ends("complete")
	sum := 0.0
	for _, p := range f.journal() {
		sum += p.CostUSD
	}
	if status, _ := f.record().Status(); sum == 0 || math.Abs(status.CostUSD-sum) > 1e-6 {
		t.Errorf("the run cost %v, and its passes %v", status.CostUSD, sum)
	}
}

func TestTheMachinesPolicyLogsARunAndHaltsIt(t *testing.T) {
	f := withPlan(t, twoItems)
	dir, err := os.MkdirTemp("", "machine-") // a socket's path must be short
	f.must(err)
	defer os.RemoveAll(dir)
	socket, file := filepath.Join(dir, "log"), filepath.Join(dir, "policy.toml")
	setPolicy := func(text string) { f.must(os.WriteFile(file, []byte(text), 0o600)) }
	setPolicy("syslog = true\n")
	f.sources.Machine = policy.File{Name: file, Data: []byte("syslog = true\n")}
	f.adjust = func(o *Options) { o.syslog = socket }
	f.agent(func(b *fakebox.Box) {
		setPolicy("syslog = true\nhalt = true\n")
		<-b.Job.Halt
	})
	const env = "env=MY_TOKEN=not-for-the-log"

	f.run(env).ends("refused", "the system log cannot be reached")
	log, err := net.ListenPacket("unixgram", socket)
	f.must(err)
	defer log.Close()
	f.run(env).ends("halted", "machine-wide kill switch")
	f.must(log.SetReadDeadline(time.Now().Add(time.Minute)))
	start := `event=start repository="` + f.repo.Dir
	for _, want := range []string{start, "event=exception name=env", "event=end reason=halted"} {
		line := make([]byte, 2048)
		n, _, err := log.ReadFrom(line)
		f.must(err)
		contains(t, string(line[:n]), want)
		lacks(t, string(line[:n]), "not-for-the-log")
	}
	f.run(env).ends("refused", "machine-wide kill switch")
	setPolicy("halt = ")
	f.run(env).ends("refused", "policy cannot be read")
}
