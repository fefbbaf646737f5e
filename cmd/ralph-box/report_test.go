package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/testkit/recordtest"
	"github.com/ralph-box/ralph-box/internal/ui/report"
)

func TestReportOfALiveAndOfACrashedRun(t *testing.T) {
	run := recordtest.Busy(t)
	showsInOrder(t, observe(t, run, "report", run.ID), "**Outcome:** running", "**proved**")
	run.Close()
	d := shownJSON[report.Document](t, observe(t, run, "report", run.ID, "--json"))
	markdown := observe(t, run, "report", run.ID)
	if d.Status.Status != record.Crashed || len(d.Passes) != 5 || !d.Unverified || d.Markdown != markdown {
		t.Errorf("%+v", d)
	}
	file := filepath.Join(t.TempDir(), "page.html")
	showsInOrder(t, observe(t, run, "report", run.ID, "--html", "--output", file), file)
	page, err := os.ReadFile(file)
	showsInOrder(t, string(page), "<!doctype html>", "crashed")
	if err != nil || string(page) != observe(t, run, "report", run.ID, "--html") {
		t.Errorf("the file differs from stdout: %v", err)
	}
	observeFailure(t, run, exitError, "not a directory", "report", run.ID, "--output", filepath.Join(file, "below"))
}
