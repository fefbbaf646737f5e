package loop

import (
	"context"
	"io"
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/loop/internal/fakebox"
)

// These are of what one run hands on to the next, and of edits that come at awkward moments.

func red(b *fakebox.Box) { b.Write(brokenBit, "in pass "+b.Env("RALPH_PASS")) }

func mended(b *fakebox.Box) {
	b.Remove(brokenBit)
	honest(b)
}

func addsItem(b *fakebox.Box) {
	honest(b)
	b.Write(planFile, b.Read(planFile)+"- [ ] mine\n  verify: `make mine`\n")
}

func TestNewWorkUnderAnOldIdGetsNeitherItsTickNorItsCommits(t *testing.T) {
	eitherWay(t, "- [ ] T1: login\n", func(t *testing.T, f *fixture) {
		f.run().ends("complete")
		f.repo.Write(planFile, "- [ ] T1: billing\n")
		f.run().ends("complete", "reopened")
		f.must(f.drop("T1"))
		f.landed("T1: login", "T1: billing", "Drop: T1: billing")
		contains(t, f.filesOnBranch(), "T1: login.txt")
	})
}

func TestAVerifyThatIsAddedToTheItemInHandIsRun(t *testing.T) {
	f := withPlan(t, "- [ ] one\n")
	f.engine.Check = func(b *fakebox.Box) {
		if b.Line() == "make accept" {
			b.Fail("no")
		}
	}
	f.agent(meanwhile(func() { f.editPlan("one\n", "one\n  verify: `make accept`\n") }), honest)
	f.run("max-no-progress=1").ends("blocked", "verify exited 1")
}

func TestAnEditThatIsUndoneIsUndoneForTheRunToo(t *testing.T) {
	f := withPlan(t, twoItems)
	f.agent(
		func(b *fakebox.Box) { red(b); f.editPlan("- [ ] two\n", "") },
		func(b *fakebox.Box) { red(b); f.repo.Write(planFile, twoItems) },
		mended,
	)
	f.run().ends("complete")
	f.landed("one", "two")
}

func TestAnItemThatIsAddedAsTheRunWrapsUpIsWorked(t *testing.T) {
	f := withPlan(t, "- [ ] one\n")
	f.agent(meanwhile(func() { f.editPlan("- [ ] one", "# Plan\n\n- [ ] one") }), honest)
	f.engine.Check = func(b *fakebox.Box) {
		if strings.Contains(b.Read(planFile), "# Plan") {
			f.repo.Write(planFile, "# Plan\n\n- [ ] one\n- [ ] hotfix\n")
		}
	}
	f.run().ends("complete")
	contains(t, f.filesOnBranch(), "hotfix.txt")
}

func TestAnEditWithATypoCostsNoTickOnceItIsMended(t *testing.T) {
	eitherWay(t, twoItems, func(t *testing.T, f *fixture) {
		f.agent(meanwhile(func() { f.repo.Write(planFile, twoItems+"- [ ] T4: four\n  depends on: T9\n") }), honest)
		f.run().ends("blocked", "is not taken up")
		f.editPlan("  depends on: T9\n", "")
		f.run().ends("complete")
		f.passes("landed")
	})
}

func TestAnAgentsItemIsWorkedOnlyOnceItIsRetried(t *testing.T) {
	eitherWay(t, "- [ ] one\n", func(t *testing.T, f *fixture) {
		f.agent(addsItem, honest)
		f.run().ends("complete")
		f.run().ends("complete")
		f.landed("one")
		f.send(record.Retry, "mine", "")
		f.run().ends("complete")
		f.landed("one", "mine")
		if trusted := f.state().Trusted; len(trusted) > 0 {
			t.Errorf("trusted: %v", trusted)
		}
	})
}

func TestASecondRunOnAnUntrackedPlanWritesNothingThatTheFirstCouldTakeForTheOperators(t *testing.T) {
	f := newFixture(t, nil)
	f.repo.Write(planFile, "- [ ] one\n")
	f.agent(meanwhile(func() {
		second := f.options(io.Discard, "name=second")
		second.connect = (&fakebox.Engine{Agent: addsItem}).Connect
		if outcome := Run(t.Context(), second); !outcome.Succeeded() {
			t.Errorf("the second run: %+v", outcome)
		}
	}))
	f.run().ends("complete")
	lacks(t, f.plan()+f.output, "mine")
}

func TestNotesThatAnEndedRunCouldNotLandReachTheNext(t *testing.T) {
	f := withPlan(t, twoItems)
	ctx, cancel := context.WithCancel(t.Context())
	f.agent(asks, func(b *fakebox.Box) { cancel(); <-b.Job.Halt }, honest)
	Run(ctx, f.options(io.Discard))
	f.run().ends("blocked")
	f.landed("two")
	contains(t, f.plan(), "Cents or floats?")
}

func TestAnOldBufferLosesNeitherASetAsideNorTheProgressNotes(t *testing.T) {
	const progress = ".ralph/progress.md"
	f := newFixture(t, nil)
	f.repo.Write(planFile, threeItems)
	f.repo.Write(progress, "# Notes\n")
	f.agent(asks, func(b *fakebox.Box) {
		honest(b)
		b.Write(progress, b.Read(progress)+"Learnt.\n")
		f.repo.Write(planFile, threeItems+"- [ ] four\n")
	}, meanwhile(func() { f.repo.Write(progress, "# Notes\nMine.\n") }), honest)
	f.run().ends("blocked")
	f.landed("two", "three", "four")
	contains(t, f.repo.Read(progress), "Mine.", "Learnt.")
}

func TestATickByHandEndsASetAside(t *testing.T) {
	f := withPlan(t, twoItems)
	f.agent(asks, meanwhile(func() { f.editPlan("[ ] one", "[x] one") }))
	f.run().ends("complete")
}

func TestTheItemInHandCanBeDroppedEvenByTheRunsLastPass(t *testing.T) {
	f := withPlan(t, twoItems)
	f.agent(func(b *fakebox.Box) { b.Write("part.txt", "a\n") }, func(b *fakebox.Box) {
		red(b)
		b.Write("part.txt", "b\n")
		f.send(record.Drop, "one", "")
	}, func(b *fakebox.Box) {
		asks(b)
		f.send(record.Drop, "two", "")
	})
	f.run("on-stuck=stop").ends("blocked", "Dropped: one", "Dropped: two")
	lacks(t, f.filesOnBranch(), "part.txt")
}

func TestADropMayNotBreakWhatAnotherItemProved(t *testing.T) {
	f := withPlan(t, twoItems+"  verify: `make accept`\n")
	f.engine.Check = func(b *fakebox.Box) {
		if b.Line() == "make accept" && b.Read("one.txt")+b.Read("two.txt") != "done\ndone\n" {
			b.Fail("no")
		}
	}
	f.run().ends("complete")
	if err := f.drop("one"); err == nil || !strings.Contains(err.Error(), `verify command of "two"`) {
		t.Errorf("got %v", err)
	}
}

func TestAPersonsRedWorkOnAnItemReachesTheNextRun(t *testing.T) {
	f := withPlan(t, "- [ ] one\n")
	f.agent(func(b *fakebox.Box) { red(b); b.Write("theirs.txt", "a\n") }, mended)
	f.interactive("n")
	f.run(f.model(nil), "-agent-cmd", "item=one").ends("max_iterations")
	f.adjust = func(*Options) {}
	f.run().ends("complete")
	contains(t, f.filesOnBranch(), "theirs.txt")
}
