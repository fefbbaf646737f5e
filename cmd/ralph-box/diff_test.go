package main

import (
	"path/filepath"
	"testing"

	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/testkit/recordtest"
)

func TestDiffShowsEachKindOfWorkCleaned(t *testing.T) {
	run := recordtest.Busy(t)
	run.End(record.Stopped, "blocked")
	out := observe(t, run, "diff", run.ID)
	showsInOrder(t, out, "part 1: unverified work", "+++ b/api/export.go", "part 2: set aside: 2: Sign", "half done")
	showsNone(t, out, "\x1b", "\r", "limit.go", "orders.go")
	showsInOrder(t, observe(t, run, "diff", run.ID, "--landed", "--stat"), "limit.go", "orders.go", "2 files changed")
	showsInOrder(t, observe(t, run, "diff", run.ID, "--pass", "2"), "webhook.go")
	observeFailure(t, run, exitError, "not finished a pass 9", "diff", run.ID, "--pass", "9")
	observeFailure(t, run, exitError, "no part 3", "diff", run.ID, "--part", "3")
	observeFailure(t, run, exitRefused, "choose one", "diff", run.ID, "--pass", "1", "--landed")

	run.State.Work = run.State.Landed
	run.State.Items = nil
	run.Write()
	o := startObserver(t, run, "diff", run.ID)
	showsNone(t, o.exits(0), "\n")
	showsInOrder(t, o.stderr.String(), "no unverified work")
}

func TestDiffOutputAppliesByteForByte(t *testing.T) {
	run := recordtest.Busy(t)
	patch := filepath.Join(t.TempDir(), "work.patch")
	for _, flag := range []string{"--landed", "--part=1"} {
		observe(t, run, "diff", run.ID, flag, "--output", patch)
		run.Repo.Git("apply", "--index", patch)
	}
	tree := string(run.State.Work.Commit) + "^{tree}"
	want := run.Repo.Git("--git-dir", run.Path(record.PrivateRepo), "rev-parse", tree)
	if got := run.Repo.Git("write-tree"); got != want || run.Repo.Read("logo.bin") != recordtest.Binary {
		t.Errorf("the patches gave tree %s, want %s", got, want)
	}
}

func TestDiffOfARunThatCrashedBeforeItHadARepository(t *testing.T) {
	run := recordtest.Bare(t)
	run.State.Approved = false
	run.State.Landed.Commit = "abc"
	run.Write()
	o := startObserver(t, run, "diff", run.ID)
	o.exits(0)
	showsInOrder(t, o.stderr.String(), "has done no work")
}
