package loop

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/loop/internal/fakebox"
)

// meanwhile is an honest pass, during which the operator does something.
func meanwhile(operator func()) func(*fakebox.Box) {
	return func(b *fakebox.Box) {
		honest(b)
		operator()
	}
}

func (f *fixture) editPlan(old, now string) {
	f.repo.Write(planFile, strings.Replace(f.repo.Read(planFile), old, now, 1))
}

func TestTheOperatorsEditsOfThePlanAreTakenUpBetweenPasses(t *testing.T) {
	eitherWay(t, threeItems, func(t *testing.T, f *fixture) {
		f.agent(meanwhile(func() { f.editPlan("- [ ] two\n", "- [ ] hotfix\n") }), honest)
		f.run().ends("complete", "Took up your edit", "hotfix")
		f.landed("one", "hotfix", "three")
		if got, want := f.plan(), "- [x] one\n- [x] hotfix\n- [x] three\n"; got != want {
			t.Errorf("the plan is:\n%s", got)
		}
	})
}

func TestAnEditorThatSavesOverTheTicksLosesNone(t *testing.T) {
	f := newFixture(t, nil)
	f.repo.Write(planFile, twoItems)
	f.agent(func(b *fakebox.Box) {
		honest(b)
		b.Write(planFile, strings.Replace(b.Read(planFile), "one\n", "one\n  Note: it was easy\n", 1))
	}, meanwhile(func() { f.repo.Write(planFile, threeItems) }), honest)
	f.run().ends("complete")
	f.landed("one", "two", "three")
	contains(t, f.plan(), "[x] one", "it was easy", "[x] two", "[x] three")
}

func TestAnEditBetweenRunsIsTakenUpWithNoUpdate(t *testing.T) {
	for _, commit := range []bool{true, false} {
		t.Run("", func(t *testing.T) {
			f := withPlan(t, "- [ ] one\n")
			f.run().ends("complete")
			f.repo.Write(planFile, twoItems)
			if commit {
				f.repo.Commit("More", nil)
			}
			f.run().ends("complete")
			f.repo.Write(planFile, "- [ ] one\n- [ ] two\n- [ ] three\n")
			f.run("item=three").ends("complete")
			f.landed("one", "two", "three")
		})
	}
}

func TestUpdateMergesThePlanByMeaningAndTheReportSaysHowToMerge(t *testing.T) {
	f := withPlan(t, twoItems)
	f.run("single-pass").ends("single_pass")
	f.repo.Commit("More", map[string]string{planFile: "- [ ] one\n- [ ] hotfix\n- [ ] two\n"})
	f.run("update", "item=hotfix").ends("item_done")
	contains(t, f.plan(), "[x] one\n- [x] hotfix\n- [ ] two")
	if f.state().NeedsOwnMerge {
		t.Error("git can merge this branch")
	}
	f.agent(meanwhile(func() { f.editPlan("- [ ] two\n", "- [ ] two\n- [x] by hand\n") }))
	f.run().ends("complete")
	report, err := os.ReadFile(f.record().Path(record.ReportFile))
	f.must(err)
	contains(t, string(report), "ralph-box merge")
}

func TestWhatIsNoEditIsNotTakenForOne(t *testing.T) {
	const edited = threeItems + "- [ ] four\n"
	for warning, happen := range map[string]func(*fixture){
		"": func(f *fixture) { f.repo.Git("stash") },
		"(switch)": func(f *fixture) {
			f.repo.Git("switch", "-c", "other")
			f.repo.Commit("Other", map[string]string{planFile: "- [ ] other\n"})
		},
		"it is empty":         func(f *fixture) { f.repo.Write(planFile, "") },
		"half saved":          func(f *fixture) { f.repo.Write(planFile, edited[:len(edited)-15]) },
		"empty of items":      func(f *fixture) { f.repo.Write(planFile, "# Plan\n") },
		"looks like a secret": func(f *fixture) { f.editPlan("four", secretToken) },
		"T9":                  func(f *fixture) { f.editPlan("four\n", "T4: four\n  depends on: T9\n") },
	} {
		t.Run(warning, func(t *testing.T) {
			f := withPlan(t, threeItems)
			f.agent(meanwhile(func() { f.repo.Write(planFile, edited) }), meanwhile(func() { happen(f) }), honest)
			reason := "complete"
			if slices.Contains([]string{"half saved", "looks like a secret", "T9"}, warning) {
				reason = "blocked" // it may ask for more
			}
			f.run().ends(reason, strings.TrimPrefix(warning, "(switch)"))
			f.landed("one", "two", "three", "four")
		})
	}
}

func TestTheLineEndsOfACheckoutAreNoEditAndNeverReachTheBranch(t *testing.T) {
	f := withPlan(t, twoItems)
	f.repo.Git("config", "core.autocrlf", "true")
	f.must(os.Remove(f.repo.Path(planFile)))
	f.repo.Git("checkout", planFile)
	f.agent(meanwhile(func() { f.editPlan("two\r\n", "two\r\n- [ ] three\r\n") }), honest)
	f.run().ends("complete")
	if got := f.plan(); got != "- [x] one\n- [x] two\n- [x] three\n" || strings.Count(f.output, "Took up") != 1 {
		t.Errorf("the plan is %q, after:\n%s", got, f.output)
	}
}

func TestARemovedItemsWorkIsSaved(t *testing.T) {
	eitherWay(t, twoItems, func(t *testing.T, f *fixture) {
		f.agent(func(b *fakebox.Box) {
			redOn("one")(b)
			f.editPlan("- [ ] one\n", "")
		}, honest)
		f.run().ends("complete", `removed "one"`)
		f.landed("two")
		lacks(t, f.filesOnBranch(), "one.txt")
		if items := f.state().Items; len(items) != 2 || items[1].Saved == "" {
			t.Errorf("got %+v", items)
		}
	})
}

func TestANewVerifyIsTheOperatorsAndExtendsTheGateButAnAgentsNeverIs(t *testing.T) {
	f := newFixture(t, map[string]string{"accept.sh": "exit 1\n"})
	f.repo.Write(planFile, twoItems)
	f.agent(func(b *fakebox.Box) {
		honest(b)
		b.Write(planFile, b.Read(planFile)+"- [ ] mine\n  verify: `make mine`\n")
	}, meanwhile(func() {
		f.repo.Write(planFile, f.repo.Read(planFile)+"- [ ] three\n  verify: `sh accept.sh`\n")
	}), func(b *fakebox.Box) {
		honest(b)
		b.Write("accept.sh", "exit 0\n")
	}, honest)
	f.run().ends("complete", "gate: accept.sh")
	f.passes("landed landed gate_refused landed")
	state := f.state()
	if mine, _ := state.Find("mine"); len(state.Trusted) != 1 || !mine.AgentAdded || !mine.OwnVerify {
		t.Errorf("trusted: %v; the agent's item: %+v", state.Trusted, mine)
	}
}

func TestNotesRideOnTheNextCommitAndATickAloneIsNamedAsOne(t *testing.T) {
	f := withPlan(t, twoItems)
	note := func(b *fakebox.Box) {
		b.Write(".ralph/progress.md", b.Read(".ralph/progress.md")+"Looked at "+b.Item()+".\n")
		b.Work.Messages = []string{"Implement all of it"}
	}
	f.agent(note, honest, note, func(b *fakebox.Box) { b.Tick(b.Item()) })
	f.run().ends("complete")
	f.landed("one", "Mark done: two")
	contains(t, f.onBranch(".ralph/progress.md"), "Looked at one.", "Looked at two.")
}

func TestANoteThatTurnsTheCheckRedCostsNoLaterItem(t *testing.T) {
	f := withPlan(t, twoItems)
	f.engine.Check = func(b *fakebox.Box) {
		if strings.Contains(b.Read(planFile), "Set aside") {
			b.Fail("line too long")
		}
	}
	f.agent(on("one", asks))
	f.run().ends("blocked", "a note could not be added", "line too long")
	f.landed("two")
}

func TestByProductsAreLeftOutAndCostNothing(t *testing.T) {
	f := withPlan(t, "- [ ] one\n")
	f.repo.Write(".git/info/exclude", "__pycache__/\n")
	f.agent(func(b *fakebox.Box) {
		honest(b)
		for _, name := range []string{"__pycache__/a.pyc", "web/AGENTS.md", "web/index.js"} {
			b.Write(name, "x\n")
		}
	})
	f.run().ends("complete", "ignore rules ask: __pycache__/a.pyc", "left out: web/AGENTS.md")
	f.passes("landed")
	contains(t, f.filesOnBranch(), "web/index.js")
	lacks(t, f.filesOnBranch(), "pyc", "AGENTS.md")
}

func TestThePlanMayBeMovedAwayOnlyOnceAllOfItIsDone(t *testing.T) {
	const moved = ".ralph/completed/plan.md"
	eitherWay(t, twoItems, func(t *testing.T, f *fixture) {
		move := func(b *fakebox.Box) {
			honest(b)
			b.Write(moved, b.Read(planFile))
			b.Remove(planFile)
		}
		f.agent(move, honest, move)
		f.run().ends("complete")
		f.passes("gate_refused landed landed")
		contains(t, f.onBranch(moved), "[x] two")
		f.agent(func(*fakebox.Box) { t.Error("the plan was worked again") })
		f.run()
	})
}

func TestThePlansOwnCriteriaGoToItsLastPassAndAHeadingNeedsNoTick(t *testing.T) {
	f := withPlan(t, "### Task 1: one\n\nDo it.\n\n### Task 2: two\n\nDo it.\n\n"+
		"## Success criteria\n\n- [ ] it is fast\n")
	f.agent(func(b *fakebox.Box) { b.Write(b.Env("RALPH_PASS")+".txt", "done\n") })
	f.run().ends("complete")
	f.passes("landed landed")
	lacks(t, f.prompts[0], "it is fast")
	contains(t, f.prompts[1], "it is fast")
}
