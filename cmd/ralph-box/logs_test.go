package main

import (
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/testkit/recordtest"
)

func TestLogsPicksAndCleans(t *testing.T) {
	run := recordtest.Bare(t)
	want := func(text string, flags ...string) {
		t.Helper()
		if got := observe(t, run, append([]string{"logs", run.ID}, flags...)...); got != text {
			t.Errorf("%v: got %q, want %q", flags, got, text)
		}
	}
	observeFailure(t, run, exitError, "no log yet", "logs", run.ID)
	run.Log(record.PrepareLog, "setup\n")
	want("setup\n")
	run.Log(record.PassLog(2), "two\n")
	run.Log(record.PassLog(10), "\x1b[2Jten\n")
	run.Log(record.RunLog, "own\n")
	want("ten\n")
	want("two\n", "--pass", "2")
	want("two\n", "--pass", "2", "-f")
	want("own\n", "--run")
	want("==> prepare <==\nsetup\n\n==> pass-2 <==\ntwo\n\n==> pass-10 <==\nten\n", "--all")
	observeFailure(t, run, exitError, "no log of pass 3", "logs", run.ID, "--pass", "3")
	observeFailure(t, run, exitRefused, "from 1", "logs", run.ID, "--pass", "0")
	observeFailure(t, run, exitRefused, "choose one", "logs", run.ID, "--all", "--run")
}

func TestLogsFollowsFromPassToPassUntilTheRunEnds(t *testing.T) {
	run := recordtest.Bare(t)
	run.Log(record.PrepareLog, "setup\n")
	run.Log(record.PassLog(1), "first\n")
	o := startObserver(t, run, "logs", "-f", run.ID)
	awaitText(t, o.stdout.String, "first")
	run.Log(record.PassLog(1), "second\n")
	run.Log(record.PassLog(2), "third\n")
	run.Log(record.PassLog(3), "last\n")
	run.Close()
	out := o.exits(0)
	showsInOrder(t, out, "first", "second", "pass-2", "third", "pass-3", "last")
	if strings.Count(out, "first") != 1 || strings.Contains(out, "setup") {
		t.Error(out)
	}
}

// onLanes puts item 5 on lane 1 as pass 6, and item 7 on lane 3 as pass 7.
func onLanes(t *testing.T) *recordtest.Run {
	run := recordtest.Busy(t)
	run.Status.Lanes = 3
	run.Status.Tasks = []record.LaneTask{
		{Task: *run.Status.CurrentTask, Lane: 1, Pass: 6, Step: "build", Phase: record.LaneWorking},
		{Task: record.Task{ID: "7", Title: "Filter orders by status"}, Lane: 3, Pass: 7, Phase: record.LaneQueued},
	}
	run.Write()
	run.Log(record.PassLog(7), "output of pass 7\n")
	t.Chdir(run.Repo.Dir)
	return run
}

func TestLogsTakesAnItem(t *testing.T) {
	run := onLanes(t)
	for _, args := range [][]string{{"5"}, {"as csv"}, {run.ID, "export"}} {
		out := observe(t, run, append([]string{"logs"}, args...)...)
		showsInOrder(t, out, "pass-5", "output of pass 5", "pass-6", "Edit api/export.go")
		showsNone(t, out, "pass 4", "pass 7")
	}
	showsInOrder(t, observe(t, run, "logs", "2"), "output of pass 2")
	showsInOrder(t, observe(t, run, "logs", run.ID[:8]), "output of pass 7")
	observeFailure(t, run, exitError, "names no one run, and no item", "logs", "nothing")
	observeFailure(t, run, exitError, "fits 3 items", "logs", "orders")
	observeFailure(t, run, exitError, "has had no pass on", "logs", "rotate")
	observeFailure(t, run, exitRefused, "does not go with", "logs", run.ID, "5", "--all")
}

func TestLogsFollowsAnItemAPassOrTheWholeRunOnLanes(t *testing.T) {
	run := onLanes(t)
	item := startObserver(t, run, "logs", "-f", "5")
	pass := startObserver(t, run, "logs", "-f", "--pass", "6")
	all := startObserver(t, run, "logs", "-f")
	awaitText(t, pass.stdout.String, "Edit api")
	run.Log(record.PassLog(6), "still going\n")
	ended := record.Pass{Iteration: 6, Task: run.Status.CurrentTask, ExitReason: record.SentBack}
	if err := run.Append(ended); err != nil {
		t.Fatal(err)
	}
	showsInOrder(t, pass.exits(0), "still going")
	run.Status.Tasks[0].Pass = 8
	run.Write()
	run.Log(record.PassLog(8), "once more\n")
	run.Log(record.RunLog, "[5] sent back\n")
	run.Close()
	showsInOrder(t, item.exits(0), "output of pass 5", "still going", "once more")
	showsNone(t, item.stdout.String(), "pass 7")
	if got := all.exits(0); got != "output of the run\n[5] sent back\n" {
		t.Errorf("got %q", got)
	}
}
