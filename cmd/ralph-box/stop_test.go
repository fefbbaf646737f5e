package main

import (
	"testing"
	"time"

	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/testkit/recordtest"
)

func TestStopAsksTheLatestLiveRun(t *testing.T) {
	ended := recordtest.Busy(t)
	ended.End(record.Complete, "complete")
	live := ended.Another(time.Hour)
	t.Chdir(ended.Repo.Dir)
	showsInOrder(t, observe(t, live, "stop"), live.ID, "after its current pass")
	if stop, force := live.StopRequested(); !stop || force {
		t.Errorf("stop %v, force %v", stop, force)
	}
	showsInOrder(t, observe(t, ended, "stop", ended.ID), "is not running: complete")
	if stop, _ := ended.StopRequested(); stop {
		t.Error("a run that had ended was asked to stop")
	}
}

func TestStopForceWaitsForTheEnd(t *testing.T) {
	run := recordtest.Bare(t)
	o := startObserver(t, run, "stop", "--force", run.ID)
	awaitText(t, o.stderr.String, "at once")
	time.Sleep(100 * time.Millisecond)
	if _, force := run.StopRequested(); !force || len(o.code) > 0 {
		t.Errorf("force %v, and it printed %q", force, &o.stdout)
	}
	run.End(record.Stopped, "stopped")
	showsInOrder(t, o.exits(0), "has ended: stopped")
}
