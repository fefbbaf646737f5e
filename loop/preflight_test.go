package loop

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/internal/testkit/gittest"
	"github.com/ralph-box/ralph-box/loop/internal/fakebox"
	"github.com/ralph-box/ralph-box/policy"
)

func TestPreflightRefusesBeforeAnyAgentRuns(t *testing.T) {
	type refusal struct {
		prepare func(*fixture)
		flags   []string
	}
	write := func(name, text string) refusal {
		return refusal{prepare: func(f *fixture) { f.repo.Write(name, text) }}
	}
	flags := func(flags ...string) refusal { return refusal{func(*fixture) {}, flags} }
	for want, c := range map[string]refusal{
		"the tree is dirty":               write("notes.txt", "mine"),
		"has no items":                    write(planFile, "Some day.\n"),
		"would go to the agent":           write(planFile, "- [ ] use "+secretToken+"\n"),
		"is missing, empty or not text":   write("PROMPT.md", "\n"),
		"a merge is under way":            write(".git/MERGE_HEAD", "x"),
		"there is no check command":       flags("-check"),
		"no terminal to ask for approval": flags("-yes"),
		"which is never a target":         flags("branch=main"),
		"with no verify command of yours": flags("require-verify"),
		"is part of the repository":       flags("copy-in=README.md"),
		"it is not a folder":              flags("hidden-tests=/no/such/folder"),
		"cannot resume a conversation":    flags("same-session"),
		"leads to private.txt, which git": {
			prepare: func(f *fixture) { f.repo.Symlink("PROMPT.md", "private.txt") },
		},
		"correct `setup`": {
			func(f *fixture) { f.engine.Setup = func(b *fakebox.Box) { b.Fail("no") } }, []string{"setup=install"},
		},
		"config.yml": {
			prepare: func(f *fixture) {
				f.repo.Commit("Oops", map[string]string{"config.yml": "token: " + secretToken})
			},
		},
		"--env KEY holds the real credential": {
			func(f *fixture) { f.model(nil) }, []string{"provider=anthropic", "env=KEY=" + dummyKey},
		},
		"allows 1 run at once": {prepare: func(f *fixture) {
			f.sources.Machine = policy.File{Name: f.repo.Path("absent.toml"), Data: []byte("max_concurrent_runs = 1\n")}
		}},
	} {
		t.Run(want, func(t *testing.T) {
			f := withPlan(t, twoItems)
			f.agent(func(*fakebox.Box) { t.Error("an agent ran") })
			c.prepare(f)
			f.run(c.flags...).ends("refused", want)
			lacks(t, f.repo.Git("branch"), branch)
		})
	}
}

func TestADryRunShowsTheRunAndStartsNoBox(t *testing.T) {
	f := newFixture(t, map[string]string{
		planFile: "- [ ] one\n  verify: `make one`\n- [ ] edit .github/workflows/ci.yml\n", "specs/api.md": "An API.\n",
		".github/workflows/ci.yml": "on: push\n", "PROMPT.md": "Improve things\n",
	})
	f.engine.Check = func(*fakebox.Box) { t.Error("the check ran") }
	f.run("dry-run", f.model(nil), "daily-cap=5").ends("dry_run",
		"[ ] one; verify: make one", "Improve things", "asks for improvement with no target",
		"which no pass may change",
		"likely first: the end of the plan", "$5.00 a day", "git branch -D "+branch, "Policy in force")
	if f.previous.RunID != "" {
		t.Error("it has a record")
	}
}

// answers has the operator give each answer in turn.
func (f *fixture) answers(edit func(path string) error, answers ...string) (left *[]string) {
	f.adjust = func(o *Options) {
		o.Edit = edit
		o.Ask = func(_ context.Context, question string) (string, error) {
			if len(answers) == 0 {
				f.t.Errorf("one question too many: %s", question)
				return "", io.EOF
			}
			answer := answers[0]
			answers = answers[1:]
			return answer, nil
		}
	}
	return &answers
}

func TestOfSeveralPlansTheOperatorChoosesOne(t *testing.T) {
	f := newFixture(t, map[string]string{"fix_plan.md": "- [ ] fix\n", "IMPLEMENTATION_PLAN.md": "- [ ] build\n"})
	f.run().ends("refused", "there are several plans")
	f.answers(nil, "2", "y")
	f.run("-yes", "name=plan").ends("complete")
	f.landed("build")
}

func TestApprovalCanCancelOrEdit(t *testing.T) {
	f := withPlan(t, twoItems)
	f.answers(nil, "what?", "c")
	f.run("-yes").ends("stopped", "cancelled at approval")
	lacks(t, f.repo.Git("branch"), branch)
	f.answers(func(path string) error { return os.WriteFile(path, []byte("- [ ] edited\n"), 0o600) }, "e", "y")
	f.run("-yes").ends("complete", "[ ] edited")
	f.landed("edited")
}

func TestWhatAProjectChoseRunsOnlyAfterTheOneQuestion(t *testing.T) {
	f := newFixture(t, map[string]string{planFile: twoItems, ".ralph/box.toml": "setup = \"their-install\"\n"})
	setups := 0
	f.engine.Setup = func(*fakebox.Box) { setups++ }
	f.answers(nil, "n")
	f.run("-yes").ends("stopped", "their-install")
	if setups != 0 {
		t.Fatal("setup ran before it was agreed to")
	}
	f.answers(nil, "y")
	f.run("-yes").ends("complete")
	if setups != 1 {
		t.Errorf("setup ran %d times", setups)
	}
}

func TestALaterRunContinuesTheBranchUntilItIsMerged(t *testing.T) {
	f := withPlan(t, twoItems+"- [ ] three\n")
	f.run("max-iterations=1").ends("max_iterations")
	f.repo.Commit("Meanwhile", map[string]string{"other.txt": "x"})
	f.run("max-iterations=1", "update").ends("max_iterations", "continuing from", "HEAD is merged in")
	f.landed("one", "Merge main into "+branch, "two")
	f.repo.Git("merge", "--quiet", "--no-ff", branch)
	f.run().ends("complete", "ralph/plan-2, from HEAD", "(ralph/plan was merged)")
	f.repo.Git("branch", "-D", branch)
	f.run().ends("complete", "ralph/plan-2, continuing from")
}

// withRemote gives the fixture a remote on disk, and returns that.
func (f *fixture) withRemote() *gittest.Repo {
	remote := f.repo.Clone("--bare")
	f.repo.Git("remote", "add", "origin", remote.Dir)
	return remote
}

func TestAPushSendsWhatLandedEvenIfThatTakesALaterRun(t *testing.T) {
	f := withPlan(t, "- [ ] one\n")
	remote := f.withRemote()
	f.agent(func(b *fakebox.Box) {
		f.repo.Git("remote", "set-url", "origin", remote.Path("gone"))
		honest(b)
	})
	f.run("push").ends("error", "was not pushed", "The run itself ended as complete", "the work is on the local branch")
	f.repo.Git("remote", "set-url", "origin", remote.Dir)
	f.run("push").ends("complete", "Pushed "+branch)
	if remote.Git("rev-parse", branch) != f.repo.Git("rev-parse", branch) {
		t.Error("the remote has another commit")
	}
}

func TestAPushedBranchIsJudgedBeforeItIsContinued(t *testing.T) {
	f := withPlan(t, twoItems)
	other := f.withRemote().Clone()
	other.Git("switch", "--quiet", "-c", branch)
	other.Commit("one", map[string]string{planFile: "- [x] one\n- [ ] two\n- [ ] theirs\n"})
	other.Commit("Sneak", map[string]string{".github/workflows/x.yml": "on: push\n"})
	other.Git("push", "--quiet", "origin", branch)
	f.run("push").ends("refused", "holds what no pass may land: .github/workflows/x.yml")
	other.Git("push", "--quiet", "--force", "origin", "HEAD^:"+branch)
	f.run("push").ends("complete", "the gate accepts origin/"+branch, "Pushed")
	f.landed("one", "two")
}

func TestDoctorNeedsNoRepositoryAndNamesWhatIsMissing(t *testing.T) {
	f := newFixture(t, nil)
	f.engine.Lacks = []string{"git"}
	f.adjust = func(o *Options) { o.Dir = t.TempDir() }
	var output strings.Builder
	rows := Doctor(t.Context(), f.options(&output))
	contains(t, output.String(),
		"warn", "repository", "memory, processes, CPU, seccomp", "image fake:latest has no git")
	if last := rows[len(rows)-1]; last.Name != "image" {
		t.Errorf("got %+v", rows)
	}
}

func TestSupplyFetchesOnlyAnAgentThatCanBeSupplied(t *testing.T) {
	f := newFixture(t, nil)
	var output strings.Builder
	f.must(Supply(t.Context(), f.options(&output), "fake:latest"))
	lacks(t, output.String(), "Supplying")
	f.must(Supply(t.Context(), f.options(&output, "-agent-cmd", "agent=codex"), "fake:latest"))
	contains(t, output.String(), "Supplying the agent", "fetching codex")
}

func TestAShellSeesTheUnverifiedWorkAndKeepsNothing(t *testing.T) {
	f := withPlan(t, twoItems)
	f.agent(redOn("one"), func(b *fakebox.Box) {
		b.Say(b.Read(brokenBit))
		b.Write("mine.txt", "x")
		b.Result.Status = 7
		if b.Job.Route != nil {
			t.Error("the shell has a route")
		}
	})
	f.run("max-iterations=1").ends("max_iterations")
	before := f.state().Work
	for _, asCheck := range []bool{false, true} {
		var shown strings.Builder
		visit := Visit{RunID: f.previous.RunID, AsCheck: asCheck, Stdout: &shown}
		status, err := Shell(t.Context(), f.options(io.Discard), visit)
		if err != nil || status != 7 || shown.String() != "in pass 1\n" {
			t.Errorf("got %d, %v, %q", status, err, shown.String())
		}
	}
	if f.state().Work.Commit != before.Commit {
		t.Error("the shell's work was kept")
	}
}

func TestAResumeThatGoesNoFurtherThanApprovalKeepsHowTheRunEnded(t *testing.T) {
	f := withPlan(t, twoItems)
	f.run("max-iterations=1").ends("max_iterations")
	left := f.answers(func(string) error { return nil }, "e", "n")
	f.resume("-yes").ends("stopped")
	status, err := f.record().Status()
	if err != nil || status.ExitReason != "max_iterations" || len(*left) > 0 {
		t.Errorf("%+v, %v, with answers left: %q", status, err, *left)
	}
}

func TestARefusedRunStartsNoContainer(t *testing.T) {
	t.Run("past the machine's limit of runs", func(t *testing.T) {
		f := withPlan(t, twoItems)
		f.sources.Machine = policy.File{Name: "policy.toml", Data: []byte("max_concurrent_runs = 1\n")}
		if f.run().ends("refused").engine.Probes > 0 {
			t.Error("the image was started")
		}
	})
	t.Run("of the project's image, when consent cannot be looked up", func(t *testing.T) {
		f := withPlan(t, twoItems)
		f.engine.Image.Named = "theirs:latest"
		f.must(os.MkdirAll(f.store.Dir, 0o700))
		f.must(os.WriteFile(filepath.Join(f.store.Dir, "runs"), nil, 0o600))
		if f.run("-yes", "dry-run").ends("refused").engine.Probes > 0 {
			t.Error("the image was started")
		}
	})
}
