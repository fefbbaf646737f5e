package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/ralph-box/ralph-box/internal/testkit/recordtest"
)

func TestHaltSetsAndLiftsTheKillSwitch(t *testing.T) {
	run := recordtest.Bare(t)
	out := observe(t, run, "halt")
	showsInOrder(t, out, "is set", run.ID)
	showsNone(t, out, "STEWARD_HALT")
	if _, err := os.Stat(run.Store.HaltFile()); err != nil {
		t.Fatal(err)
	}
	if err := os.MkdirAll(filepath.Join(run.Env.Get("HOME"), ".cortex", "STEWARD_HALT"), 0o700); err != nil {
		t.Fatal(err)
	}
	showsInOrder(t, observe(t, run, "halt", "--clear"), "is lifted", "STEWARD_HALT is set")
	showsInOrder(t, observe(t, run, "halt", "--clear"), "was not set")
}
