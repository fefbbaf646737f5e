package main

import (
	"testing"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/testkit/gittest"
	"github.com/ralph-box/ralph-box/internal/testkit/recordtest"
	"github.com/ralph-box/ralph-box/internal/ui/report"
)

func TestTheReportsMergeCommandSuitsTheCheckout(t *testing.T) {
	repo, run := gittest.New(t), recordtest.Bare(t)
	fork := git.ID(repo.Commit("Start", map[string]string{"plan.md": "- [ ] one\n"}))
	repo.Git("switch", "-qc", "ralph/plan")
	tip := git.ID(repo.Commit("One", map[string]string{"plan.md": "- [x] one\n"}))
	repo.Git("switch", "-q", "main")
	run.Status.Repository = repo.Git("rev-parse", "--show-toplevel")
	run.Status.GitDir = repo.Git("rev-parse", "--absolute-git-dir")
	run.State.Approved = true
	run.State.Branch = "ralph/plan"
	run.State.Origin = "main"
	run.State.Baseline = fork
	run.State.Landed.Commit = tip
	run.State.Files = record.Files{Plan: "plan.md"}
	run.Write()
	command := func() string {
		return shownJSON[report.Document](t, observe(t, run, "report", run.ID, "--json")).MergeCommand
	}
	showsInOrder(t, command(), "git switch main && git merge ralph/plan")
	repo.Write("plan.md", "- [ ] one\n- [ ] two\n")
	showsInOrder(t, command(), "git switch main && ralph-box merge "+run.ID)

	t.Chdir(repo.Clone().Dir)
	observeFailure(t, run, exitError, "was of", "merge", run.ID)
	t.Chdir(repo.Dir)
	showsInOrder(t, observe(t, run, "merge"), "Merged ralph/plan into main", "Still uncommitted: your edits of plan.md")
	showsInOrder(t, repo.Read("plan.md"), "- [x] one\n- [ ] two\n")
	showsInOrder(t, observe(t, run, "merge"), "main already has")
}
