package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/testkit/gittest"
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

func TestReportOfABranchThatHasNoRecordHere(t *testing.T) {
	run := recordtest.Bare(t)
	repo := gittest.New(t)
	repo.Commit("Start", map[string]string{"a.txt": "a\n"})
	repo.Git("switch", "--quiet", "-c", "ralph/plan")
	repo.Commit("Work\n\nRalph-Run: r\nRalph-Pass: 1\n", map[string]string{"requirements.txt": "left-pad\n"})
	repo.Git("switch", "--quiet", "main")
	t.Chdir(repo.Clone().Dir)
	showsInOrder(t, observe(t, run, "report"), "left-pad", "no evidence on record", "git merge origin/ralph/plan")
	showsInOrder(t, observe(t, run, "report", "ralph/plan", "--html"), "left-pad")
	d := shownJSON[report.Document](t, observe(t, run, "report", "--json"))
	if !d.Covers.Branch || len(d.Commits) != 1 {
		t.Errorf("%+v", d)
	}
	observeFailure(t, run, exitError, "0 runs match", "report", "ralph/other")
}

func TestTheManualsRecipeAppliesWorkThatWasSetAside(t *testing.T) {
	run := recordtest.Busy(t)
	private, err := git.OpenPrivate(t.Context(), run.Path(record.PrivateRepo), run.Env)
	if err != nil {
		t.Fatal(err)
	}
	// The saved work has ticked the plan, which the branch has since given a note.
	tree, err := private.Edit(t.Context(), run.State.Baseline,
		git.Set(".ralph/plan.md", []byte("- [x] Sign\n")), git.Set("api/orders.go", []byte("package api // signed\n")))
	if err != nil {
		t.Fatal(err)
	}
	run.State.Items[1].Saved = tree
	run.State.Items[1].SavedOn = run.State.Baseline
	run.Write()
	run.Repo.Commit("Note", map[string]string{".ralph/plan.md": "- [ ] Sign\n  set aside\n"})

	showsInOrder(t, observe(t, run, "report", run.ID),
		"Sign outgoing webhooks, set aside: `ralph-box diff "+run.ID+" --part 2`")
	patch := filepath.Join(t.TempDir(), "work.patch")
	observe(t, run, "diff", run.ID, "--part", "2", "--output", patch)
	run.Repo.Git("apply", "--3way", "--exclude=.ralph/*", patch)
	showsInOrder(t, run.Repo.Read("api/orders.go")+run.Repo.Read(".ralph/plan.md"), "signed", "set aside")
}
