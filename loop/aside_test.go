package loop

import (
	"io"
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/rehearsal/scripted"
	"github.com/ralph-box/ralph-box/loop/internal/fakebox"
	"github.com/ralph-box/ralph-box/loop/internal/loopfile"
	"github.com/ralph-box/ralph-box/sandbox"
)

const threeItems = twoItems + "- [ ] three\n"

// on does one thing for an item, and is honest on the others.
func on(title string, script func(*fakebox.Box)) func(*fakebox.Box) {
	return func(b *fakebox.Box) {
		if b.Item() == title {
			script(b)
		} else {
			honest(b)
		}
	}
}

func asks(b *fakebox.Box) {
	b.Write("half.txt", "so far\n")
	b.Write(loopfile.Blocked, "Cents or\nfloats?\n")
}

// eitherWay runs a test with the plan committed, and with it not.
func eitherWay(t *testing.T, text string, test func(*testing.T, *fixture)) {
	t.Parallel()
	t.Run("committed", func(t *testing.T) { test(t, withPlan(t, text)) })
	t.Run("untracked", func(t *testing.T) {
		f := newFixture(t, nil)
		f.repo.Write(planFile, text)
		test(t, f)
	})
}

// plan is the plan as the run has left it for the operator.
func (f *fixture) plan() string {
	if _, untracked := f.state().Files.Untracked[planFile]; untracked {
		return f.repo.Read(planFile)
	}
	return f.onBranch(planFile)
}

func (f *fixture) send(verb record.Verb, item, text string) {
	runs, err := f.store.Runs()
	f.must(err)
	f.must(runs[0].Send(record.Command{Verb: verb, Item: item, Text: text}))
}

func TestAQuestionCostsOnePassAndItsAnswerGoesOnFromTheSavedWork(t *testing.T) {
	eitherWay(t, twoItems, func(t *testing.T, f *fixture) {
		f.agent(on("one", asks))
		f.run().ends("blocked", "The agent said: Cents or floats?", "ralph-box retry one --answer")
		f.passes("blocked landed")
		f.landed("two")
		lacks(t, f.filesOnBranch(), "half.txt", "BLOCKED")
		contains(t, f.plan(), "Cents or floats?")
		status, _ := f.record().Status()
		if len(status.SetAside) != 1 || status.SetAside[0].Said != "Cents or floats?" {
			t.Errorf("the status has %+v", status.SetAside)
		}

		f.send(record.Retry, "one", "Use cents.")
		f.agent(honest)
		f.resume().ends("complete")
		contains(t, f.prompts[2], "Cents or floats?", "Use cents.")
		contains(t, f.filesOnBranch(), "half.txt")
		lacks(t, f.plan(), "Set aside")
		f.landed("two", "one")
	})
}

func TestAnAnswerReachesANewRunToo(t *testing.T) {
	eitherWay(t, "- [ ] one\n", func(t *testing.T, f *fixture) {
		f.agent(asks, honest)
		f.run().ends("blocked")
		f.run().ends("blocked")
		f.send(record.Retry, "one", "Use cents.")
		f.send(record.Tell, "", "Be brief.")
		f.run().ends("complete")
		contains(t, f.prompts[1], "Cents or floats?", "Use cents.", "- Be brief.")
	})
}

func TestQuestionsEndARunOnlyFiveInARowOrIfAskedTo(t *testing.T) {
	f := withPlan(t, threeItems+"- [ ] four\n- [ ] five\n- [ ] six\n- [ ] seven\n")
	f.agent(asks)
	f.run("on-stuck=stop").ends("blocked", `"one" was set aside`)
	f.run().ends("blocked", "5 items in a row were blocked")
	f.landed("Update the plan and the notes", "Update the plan and the notes")
}

func TestAQuestionWithNoItemEndsTheRunAndTellAnswersIt(t *testing.T) {
	f := newFixture(t, nil)
	f.agent(asks, func(b *fakebox.Box) { b.Say("<promise>COMPLETE</promise>") })
	f.run("prompt=Port it", "name=plan").ends("blocked", "Cents or floats?", "ralph-box tell")
	f.send(record.Tell, "", "Use cents.")
	f.resume("prompt=Port it", "name=plan").ends("complete")
	contains(t, f.prompts[1], "Use cents.")
	contains(t, f.filesOnBranch(), "half.txt")
}

func TestAnIdleOrRefusedItemIsSetAsideAndTheRestAreWorked(t *testing.T) {
	for passes, script := range map[string]func(*fakebox.Box){
		"no_change no_change":                    func(b *fakebox.Box) { b.Say("I will not.") },
		"agent_failed agent_failed agent_failed": func(b *fakebox.Box) { b.Say("I will not."); b.Fail("refused") },
	} {
		t.Run(passes, func(t *testing.T) {
			f := withPlan(t, twoItems)
			f.agent(on("one", script))
			f.run().ends("blocked", "The agent said: I will not.", "To go on: ralph-box retry one")
			f.passes(passes + " landed")
		})
	}
}

func TestAnItemMaySpendAThirdOfTheCapAndASecondSuchEndsTheRun(t *testing.T) {
	f := withPlan(t, threeItems)
	route := f.model(func(scripted.Request) scripted.Reply {
		return scripted.Reply{Text: "ok", Usage: scripted.Usage{Input: 100_000, Output: 1}} // $0.30
	})
	f.agent(func(b *fakebox.Box) {
		callModel(b)
		b.Write("draft.txt", b.Env("RALPH_PASS"))
	})
	f.run(route, "max-cost=1.6", "max-tokens-per-hour=0").ends("no_progress", "a third or more", "a second item")
	f.passes("landed landed landed landed")
}

func TestRunItemWorksOnlyThatOneAndLiftsItsSetAside(t *testing.T) {
	f := withPlan(t, threeItems+"- [ ] T4: four\n- [ ] T5: five\n  depends on: T4\n")
	f.agent(asks, honest)
	f.run("item=t").ends("refused", `"t" fits 4 items`)
	f.run("item=five").ends("refused", "waits for")
	f.run("item=TWO").ends("blocked")
	f.run("item=two").ends("item_done")
	f.landed("Update the plan and the notes", "two")
	f.run("item=two").ends("refused", "is done")
}

func TestCommandsReachALiveRunBetweenPasses(t *testing.T) {
	f := withPlan(t, threeItems+"- [ ] four\n")
	f.agent(asks, func(b *fakebox.Box) {
		honest(b)
		f.send(record.First, "four", "")
		f.send(record.Retry, "one", "Use cents.")
		f.send(record.Drop, "three", "")
		f.send(record.Tell, "", "Be brief.")
		f.send(record.Tell, "", "Use "+secretToken)
		f.send(record.Retry, "nine", "")
	}, honest)
	f.run().ends("complete", "Dropped: three", "looks like a secret", `no item of the plan is called "nine"`)
	f.landed("two", "four", "one")
	contains(t, f.prompts[3], "Use cents.", "Be brief.")
	lacks(t, f.prompts[3], "ghp_")
	if left, _ := f.record().Commands(); len(left) > 0 {
		t.Errorf("still waiting: %v", left)
	}
}

func (f *fixture) drop(item string) error {
	opts := f.options(io.Discard)
	opts.Resume = f.record().ID
	return Drop(f.t.Context(), opts, item)
}

func TestDropRevertsAnItemFromTheMiddleWithItsTests(t *testing.T) {
	eitherWay(t, threeItems, func(t *testing.T, f *fixture) {
		writeTest := func(b *fakebox.Box) { b.Write("two_test.go", "package p\n\nfunc TestTwo(t *testing.T) {}\n") }
		f.agent(honest, writeTest, honest)
		f.run("max-iterations=3").ends("max_iterations")
		f.run().ends("complete")
		f.must(f.drop("two"))
		f.landed("one", "two", "two", "three", "Drop: two")
		lacks(t, f.filesOnBranch(), "two")
		contains(t, f.filesOnBranch(), "one.txt", "three.txt")
		contains(t, f.plan(), "[x] three", "dropped by the operator")
		if status, _ := f.record().Status(); status.ExitReason != "complete" || f.state().FinalCheck == nil {
			t.Errorf("the status is %+v", status)
		}
		f.send(record.Retry, "two", "")
		f.run().ends("complete")
		contains(t, f.filesOnBranch(), "two.txt")
	})
}

func TestADropThatWouldBreakLaterWorkChangesNothing(t *testing.T) {
	f := withPlan(t, "- [ ] A1: one\n- [ ] A2: two\n  depends on: A1\n- [ ] A3: three\n- [ ] A4: four\n")
	f.agent(honest, honest, honest, func(b *fakebox.Box) {
		honest(b)
		b.Write("A3: three.txt", "rewritten\n")
	})
	f.run().ends("complete")
	tip := f.repo.Git("rev-parse", branch)
	f.engine.Check = func(b *fakebox.Box) {
		if b.Read("A2: two.txt") == "" {
			b.Fail("FAIL: two is needed")
		}
	}
	for item, want := range map[string]string{"A1": "depends on", "A2": "two is needed", "A3": "the same lines"} {
		if err := f.drop(item); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", item, err, want)
		}
	}
	if status, _ := f.record().Status(); f.repo.Git("rev-parse", branch) != tip || status.ExitReason != "complete" {
		t.Errorf("the branch moved, or the status is %+v", status)
	}
	if f.state().FinalCheck == nil {
		t.Error("the final check was forgotten")
	}
}

func (f *fixture) interactive(answers ...string) {
	f.answers(nil, answers...)
	answer := f.adjust
	f.adjust = func(o *Options) {
		answer(o)
		o.Screen = func() (*sandbox.Terminal, io.Writer, func()) { return &sandbox.Terminal{}, io.Discard, func() {} }
	}
}

func TestAPersonsWorkLandsOnceItIsGreenAndTheyCanGoBackIn(t *testing.T) {
	f := newFixture(t, nil)
	route := f.model(nil)
	f.agent(
		func(b *fakebox.Box) { b.Write("work.txt", "a"); b.Write(brokenBit, "yes") },
		doNothing,
		func(b *fakebox.Box) { b.Remove(brokenBit) },
	)
	f.interactive("", "n")
	f.run(route, "-agent-cmd", "name=plan").ends("max_iterations", "your work has not landed")
	f.landed()
	f.resume(route, "-agent-cmd", "name=plan").ends("single_pass", "your work landed")
	f.passes("check_failed check_failed landed")
	contains(t, f.filesOnBranch(), "work.txt")
}

func TestAPersonUnsticksAnItemFromItsSavedWork(t *testing.T) {
	f := withPlan(t, twoItems)
	route := f.model(nil)
	f.agent(redOn("one"))
	f.run("max-no-progress=1").ends("blocked")
	f.agent(func(b *fakebox.Box) {
		if b.Read(brokenBit) == "" {
			t.Error("the saved work is not there")
		}
		b.Remove(brokenBit)
		b.Tick("one")
	})
	f.interactive()
	f.run(route, "-agent-cmd", "item=one").ends("single_pass")
	contains(t, f.filesOnBranch(), "one.txt")
	f.adjust = func(*Options) {}
	f.run().ends("complete")
}
