package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/rehearsal/scripted"
)

// resumeAccount is all that a record says of its run.
func resumeAccount(r result) string {
	return r.file(record.StatusFile) + r.file(record.JournalFile) + r.file(record.ReportFile) + r.file(record.CostFile)
}

func TestResumeKeepsTheLimitsTheSpendAndTheUnverifiedWork(t *testing.T) {
	t.Parallel()
	p := newProject(t, "one")
	p.nightModel(scripted.Sequence(nightDollar))
	agent := `if [ -e broken ]; then grep -q "the first try" "$RALPH_PROMPT" && mv broken mended; ` +
		`else echo "the first try" > broken; fi; ` + honest
	first := p.start(p.nightArgs(agent, "--max-iterations", "1", "--max-cost", "1.5")).wait().ends(2, "max_iterations")
	p.do("diff").says("+the first try")

	// Refused before pre-flight, early in it and late in it.
	before, tip := resumeAccount(first), p.Git("rev-parse", nightBranch)
	unchanged := func(r result, why string) {
		t.Helper()
		r.ends(5, "refused").says(why)
		if resumeAccount(first) != before {
			t.Errorf("a resume that was refused for %q changed the record:\n%s", why, resumeAccount(first))
		}
	}
	unchanged(p.do(nightResume("--max-iterations", "201")...), "200")
	unchanged(p.do("resume", "--json"), "--yes")
	p.Git("branch", "-f", nightBranch, p.Git("commit-tree", "-p", tip, "-m", "By hand", tip+"^{tree}"))
	unchanged(p.do(nightResume()...), "has moved")
	p.Git("branch", "-f", nightBranch, tip)
	log := p.nightRun().Path(record.PrepareLog)
	p.must(os.Remove(log))
	p.must(os.Mkdir(log, 0o700))
	if r := p.do(nightResume()...); r.code == 0 || resumeAccount(first) != before {
		t.Errorf("a resume that failed late in pre-flight changed the record: %s", r)
	}
	p.must(os.Remove(log))

	p.do(nightResume()...).ends(2, "max_iterations")
	r := p.do(nightResume("--max-iterations", "5", "--max-cost", "2")...)
	p.nightFinished(r, "one")
	if r.RunID != first.RunID || !nightSame(r.CostUSD, 2) || p.Git("show", nightBranch+":mended") != "the first try" {
		t.Errorf("the resume did not go on from the first sitting: %s", r)
	}

	before = resumeAccount(r)
	p.do(nightResume()...).ends(0, "complete").says("nothing to resume")
	if resumeAccount(r) != before {
		t.Error("resuming a finished run changed its record")
	}
}

func TestEveryWayToStopKeepsARunThatResumes(t *testing.T) {
	t.Parallel()
	items := []string{"one", "two", "three"}
	p := newProject(t, items...)
	gate := p.nightGate()
	sitting := func() *process { t.Helper(); return p.start(nightResume()) }

	proc := p.start(p.nightArgs(honest), func(c *exec.Cmd) {
		c.Args = append([]string{"nohup"}, c.Args...)
		c.Path, c.Err = exec.LookPath("nohup")
	})
	answer := gate.next()
	proc.signal(syscall.SIGHUP) // which nohup makes no way to stop
	p.do(nightResume()...).ends(5, "refused").says("still going")
	p.start(p.nightArgs(honest)).wait().ends(5, "refused").says("another run is working on " + nightBranch)
	p.do("stop").says("after its current pass")
	answer <- nightDollar
	proc.wait().ends(4, "stopped")
	equal(t, p.landed(nightBranch), "one")

	proc = sitting()
	answer = gate.next()
	proc.signal(syscall.SIGINT)
	proc.await("Stopping after this pass")
	answer <- nightDollar
	proc.wait().ends(4, "stopped")
	equal(t, p.landed(nightBranch), "one", "two")

	// These end a pass whose agent would never have finished.
	steward := filepath.Join(p.home, ".cortex", "STEWARD_HALT")
	p.must(os.Mkdir(filepath.Dir(steward), 0o700))
	for _, way := range []struct {
		reason     string
		stop, lift func()
	}{
		{"stopped", func() { p.do("stop", "--force").says("has ended") }, nil},
		{"stopped", func() { proc.signal(syscall.SIGINT); proc.await("Ctrl-C again"); proc.signal(syscall.SIGINT) },
			nil},
		{"stopped", func() { proc.signal(syscall.SIGTERM) }, nil},
		{"halted", func() { p.do("halt") }, func() { p.do("halt", "--clear") }},
		{"halted", func() { p.must(os.WriteFile(steward, nil, 0o600)) }, func() { p.must(os.Remove(steward)) }},
	} {
		proc = sitting()
		gate.next()
		way.stop()
		proc.wait().ends(4, way.reason)
		if left := p.leftovers(); len(left) > 0 {
			t.Errorf("the run left %+v", left)
		}
		if way.lift != nil {
			p.do(nightResume()...).ends(5, "refused").says("kill switch")
			way.lift()
		}
	}
	gate.open()
	r := sitting().wait()
	p.nightFinished(r, items...)
	equal(t, nightOutcomes(r),
		slices.Concat([]string{"landed", "landed"}, slices.Repeat([]string{"interrupted"}, 5), []string{"landed"})...)
}

func TestADetachedRunIsRefusedInTheForegroundAndGoesOnBehind(t *testing.T) {
	t.Parallel()
	p := newProject(t, "one")
	gate := p.nightGate()
	p.start(p.nightArgs(honest, "--detach", "--yes=false")).wait().ends(5, "refused").says("--yes")

	// wait returns only once the run has let go of both pipes.
	r := p.start(p.nightArgs(honest, "--detach")).wait().ends(0, "").says("Pre-flight", "in the background")
	t.Cleanup(func() { p.do("stop", "--force") })
	if !r.Status.Status.Live() || r.RunID != p.nightRun().ID {
		t.Fatalf("want the live run's status: %s", r)
	}
	answer := gate.next()
	logs, own, status := p.start([]string{"logs", "-f"}), p.start([]string{"logs", "-f", "--run"}),
		p.start([]string{"status", "--watch"})
	p.eventually("all three follow the run", func() bool {
		return logs.stdout.String() != "" && own.stdout.String() != "" && status.stdout.String() != ""
	})
	p.do("list").says(r.RunID, "running")
	p.do("gc").says("its run is live")
	answer <- nightDollar
	logs.wait().says("==> pass-1 <==", "check exited 0")
	own.wait().says("every item is done and verified")
	lacks(t, status.wait().says("running; pass 1", "complete").stdout, "\x1b")
	p.nightFinished(p.do("status", "--json"), "one")
	p.do("report", "--html").says("one.txt", "/v1/messages")
}

func TestALandingThatWasInTheWayOfTheOperatorsWorkIsKeptAndResumed(t *testing.T) {
	t.Parallel()
	p := newProject(t, "one")
	gate := p.nightGate()
	p.Git("switch", "--quiet", "--create", nightBranch)
	proc := p.start(p.nightArgs(honest))
	answer := gate.next()
	p.Write("one.txt", "the operator's own")
	answer <- nightDollar
	r := proc.wait().ends(1, "branch_moved")
	if p.Read("one.txt") != "the operator's own" || p.Git("show", "refs/ralph-box/"+r.RunID+":one.txt") != "done" {
		t.Errorf("someone's work was lost: %s", r)
	}
	p.must(os.Remove(p.Path("one.txt")))
	r = p.do(nightResume()...)
	p.nightFinished(r, "one")
	equal(t, nightOutcomes(r), "landed")
}

func TestShellShowsTheWorkOrWhatTheCheckSawAndLeavesNothing(t *testing.T) {
	t.Parallel()
	p := newProject(t, "one")
	p.Commit("Break it", map[string]string{"broken": "red from the start\n"})
	script := func(text string) func(*exec.Cmd) { return func(c *exec.Cmd) { c.Stdin = strings.NewReader(text) } }
	p.run(honest).ends(5, "refused").says("shell --check")
	bases := len(p.owned()) // the red baseline's stays, for the next try
	r := p.start([]string{"shell", "--check"}, script("sh check.sh; ls /sys/class/net; exit 7")).wait()
	if r.code != 7 || r.stdout != "red from the start\nlo\n" || bases != 1 || len(p.owned()) != bases {
		t.Errorf("after a red baseline, leaving %+v: %s", p.owned(), r)
	}
	if r := p.start([]string{"shell"}, script(strings.Repeat("true\n", 1<<18))).wait(); r.code != 5 {
		t.Errorf("a script of over 1 MiB: %s", r)
	}
}
