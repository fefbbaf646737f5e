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
