package loop

import (
	"testing"

	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/loop/internal/fakebox"
	"github.com/ralph-box/ralph-box/sandbox"
)

func redOn(title string) func(*fakebox.Box) {
	return func(b *fakebox.Box) {
		honest(b)
		if b.Item() == title {
			b.Write(brokenBit, "in pass "+b.Env("RALPH_PASS"))
		}
	}
}

func TestAStuckItemIsSetAsideAndTheNextIsWorked(t *testing.T) {
	f := withPlan(t, twoItems)
	f.agent(redOn("one"))
	f.run("max-no-progress=2").ends("blocked", "set aside: one (no verified progress in 2 passes; the last time, check")
	f.landed("two")
	contains(t, f.onBranch(planFile), "Set aside by ralph-box")
	lacks(t, f.filesOnBranch(), "one.txt", brokenBit)
	if f.state().Items[0].Saved == "" {
		t.Error("its work was not saved")
	}
	f.agent(func(*fakebox.Box) { t.Error("a later run tried it again") })
	f.run().ends("blocked")
}

func TestPassesThatGoNowhereEndTheRun(t *testing.T) {
	for _, c := range []struct {
		reason, passes string
		agent          func(*fakebox.Box)
		flags          []string
	}{
		{"no_change", "no_change no_change no_change no_change no_change", doNothing, nil},
		{
			"agent_failed", "agent_failed agent_failed agent_failed agent_failed",
			func(b *fakebox.Box) { b.Fail("boom") }, []string{"max-agent-failures=2"},
		},
		{"corruption", "corruption corruption", func(b *fakebox.Box) { b.Work.Wrecked = "it removed .git" }, nil},
		{"no_progress", "check_failed", redOn("one"), []string{"max-no-progress=1", "on-stuck=stop"}},
		{"only_claims", "landed landed", func(b *fakebox.Box) { b.Tick(b.Item()) }, nil},
	} {
		t.Run(c.reason, func(t *testing.T) {
			f := withPlan(t, twoItems)
			f.agent(c.agent)
			f.run(c.flags...).ends(c.reason)
			f.passes(c.passes)
		})
	}
}

func TestAnAgentThatRanOutOfMemoryIsToldSo(t *testing.T) {
	f := withPlan(t, "- [ ] one\n")
	f.agent(func(b *fakebox.Box) { b.Result = sandbox.Result{Ending: sandbox.OutOfMemory} }, honest)
	f.run().ends("complete", "of memory (--memory) ran out")
	contains(t, f.prompts[1], "Use fewer workers")
}

func TestASinglePassProjectsTheRest(t *testing.T) {
	f := withPlan(t, twoItems)
	f.run("single-pass").ends("single_pass", "the 1 item left would take")
	f.agent(doNothing)
	f.run("single-pass").ends("max_iterations", "the single pass did not land: no change")
	f.agent(honest)
	f.run("single-pass").ends("complete")
	f.landed("one", "two")
}

func TestUntilGreenLandsNothingUntilTheCheckPasses(t *testing.T) {
	f := newFixture(t, map[string]string{planFile: twoItems, brokenBit: "from the start"})
	f.run().ends("refused", "the baseline is red")
	f.agent(honest, func(b *fakebox.Box) {
		honest(b)
		b.Remove(brokenBit)
	})
	f.run("until-green").ends("complete")
	f.passes("check_failed landed")
	f.landed("two")
	contains(t, f.prompts[0], "FAIL: from the start")
	contains(t, f.filesOnBranch(), "one.txt", "two.txt")
}

func TestWithNoPlanThePromiseAndTheCheckMustAgree(t *testing.T) {
	f := newFixture(t, nil)
	f.agent(func(b *fakebox.Box) {
		b.Write(brokenBit, "x")
		b.Say("<promise>FINISHED</promise>")
	}, func(b *fakebox.Box) {
		b.Remove(brokenBit)
		b.Write("a.txt", "a")
	}, func(b *fakebox.Box) { b.Say("<promise>FINISHED</promise>") })
	f.run("prompt=Write a.txt", "promise=FINISHED").ends("complete", "the agent says that it is done")
	f.passes("check_failed landed no_change")
}

func TestAPlannersItemsAreWorkedButItsVerifiesProveNothing(t *testing.T) {
	f := withPlan(t, "- [ ] dropped\n")
	f.agent(func(b *fakebox.Box) { b.Write(planFile, "- [ ] one\n  verify: `true`\n") }, honest)
	f.run("planner-then-builder").ends("complete", `the planner removed, skipped or reworded 1 open item: "dropped"`)
	f.landed("Plan the work", "one")
	if item := f.state().Items[0]; item.Grade != record.Checked || !item.OwnVerify {
		t.Errorf("got %+v", item)
	}
}

func TestAPlannerMayWriteOnlyPlansAndSpecs(t *testing.T) {
	f := newFixture(t, nil)
	f.agent(func(b *fakebox.Box) {
		b.Write(planFile, twoItems)
		b.Write("main.go", "package main\n")
	}, doNothing)
	f.run("planner-only", "prompt=Plan a tool").ends("complete", "gate: main.go", "has 2 open items")
	contains(t, f.repo.Read(planFile), "[ ] two")
}

// byStep has a script for each kind of step.
func byStep(scripts map[string]func(*fakebox.Box)) func(*fakebox.Box) {
	return func(b *fakebox.Box) { scripts[b.Env("RALPH_STEP")](b) }
}

func TestAFindingIsFixedAndReviewedAgain(t *testing.T) {
	f := withPlan(t, "- [ ] one\n")
	f.agent(byStep(map[string]func(*fakebox.Box){
		"build": honest,
		"fix":   func(b *fakebox.Box) { b.Write("fixed", "yes") },
		"review": func(b *fakebox.Box) {
			contains(t, b.Read("/tmp/ralph-box/change.diff"), "one.txt")
			if b.Read("fixed") == "" {
				b.Say("FINDING: one.txt: too short")
			} else {
				b.Say("NO FINDINGS")
			}
		},
	}))
	f.run("preset=engineering-delivery").ends("complete")
	f.passes("landed reviewed landed reviewed")
	f.landed("one", "Address review findings")
	contains(t, f.prompts[2], "one.txt: too short")
}

func TestAFindingThatNothingFixesIsNoted(t *testing.T) {
	f := withPlan(t, "- [ ] one\n")
	f.agent(byStep(map[string]func(*fakebox.Box){
		"build": honest, "fix": doNothing, "review": func(b *fakebox.Box) { b.Say("FINDING: too short") },
	}))
	f.run("preset=engineering-delivery").ends("complete")
	f.landed("one", "Update the plan and the notes")
	contains(t, f.onBranch(".ralph/progress.md"), "## Open review findings: one", "- too short")
}

func TestTheFinalReviewDecidesNothing(t *testing.T) {
	f := withPlan(t, "- [ ] one\n")
	f.agent(honest, func(b *fakebox.Box) { b.Say("FINDING: too short") },
		doNothing, func(b *fakebox.Box) { b.Say("No findings") })
	f.run("review").ends("complete", "the final review (blind) did not finish: the reviewer said nothing")
	contains(t, f.prompts[1], "[x] one")
	lacks(t, f.prompts[2], "[x] one")
	if got := f.state().Findings; len(got) != 1 || got[0].Source != "acceptance" {
		t.Errorf("got %+v", got)
	}
}

func TestARedFinalCheckFailsTheRunEachTime(t *testing.T) {
	f := withPlan(t, "- [ ] one\n")
	f.engine.Check = func(b *fakebox.Box) {
		if b.Line() == "slow-tests" {
			b.Fail("too slow")
		}
	}
	f.run("final-check=slow-tests").ends("final_check")
	f.run("final-check=slow-tests").ends("final_check", "nothing is open")
	f.run().ends("complete", "nothing was open")
}

func TestAFinishedPlanThatWasSeenGreenIsNotCheckedAgain(t *testing.T) {
	f := withPlan(t, "- [ ] one\n")
	f.run().ends("complete")
	f.engine.Check = func(*fakebox.Box) { t.Error("what an earlier run saw green was checked again") }
	f.run().ends("complete")
}
