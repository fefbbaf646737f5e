package loop

import (
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/ui/report"
	"github.com/ralph-box/ralph-box/loop/internal/fakebox"
	"github.com/ralph-box/ralph-box/loop/internal/loopfile"
)

func (c *crowd) awaitQueued(n int) {
	c.await("the queue", func() bool {
		s, _ := c.live().Status()
		q := 0
		for _, t := range s.Tasks {
			if t.Phase == record.LaneQueued {
				q++
			}
		}
		return q >= n
	})
}

// "two" breaks the verify of "one". "three", stacked on it, finds that first.
func TestAFailureOnWorkThatNeverLandsExcusesNoOther(t *testing.T) {
	f := withPlan(t, independent+"- [ ] one\n  verify: `lacks two`\n- [ ] two\n- [ ] three\n")
	var c *crowd
	var onTwo atomic.Int32
	f.engine.Check = func(b *fakebox.Box) {
		twoMerged := b.Read("one.txt") != "" && b.Read("two.txt") != "" && b.Read("three.txt") == ""
		switch {
		case b.Line() == "lacks two" && b.Read("two.txt") != "":
			b.Fail("two is there")
			if twoMerged {
				onTwo.Add(1)
			}
		case twoMerged: // the check of the front candidate is the slower one
			c.await("three's look back", func() bool { return onTwo.Load() >= 2 })
			time.Sleep(200 * time.Millisecond)
		}
	}
	c = f.crowd(3, func(b *fakebox.Box, pass int) {
		if b.Item() != "one" && pass == 1 {
			c.awaitPasses(1)
		}
		if b.Item() == "three" && pass == 1 {
			c.awaitQueued(1)
		}
		honest(b)
	})
	f.run("parallel=3", "max-iterations=3")
	if strings.Contains(f.filesOnBranch(), "two.txt") {
		t.Errorf("two landed, and breaks one's verify; %s\n%s", f.previous.Reason, f.output)
	}
}

func TestAFixOfADroppedItemDoesNotLand(t *testing.T) {
	f := withPlan(t, twoIndependent)
	var c *crowd
	var reviews atomic.Int32
	c = f.crowd(2, func(b *fakebox.Box, _ int) {
		switch b.Env("RALPH_STEP") {
		case "review":
			if b.Item() == "two" && reviews.Add(1) == 1 {
				b.Say("FINDING: it needs a helper")
			} else {
				b.Say("NO FINDINGS")
			}
		case "fix":
			f.must(c.live().Send(record.Command{Verb: record.Drop, Item: "two"}))
			c.await("the drop", func() bool { return strings.Contains(f.repo.Git("log", branch), "Drop: two") })
			b.Write("two-helper.txt", "x\n")
		default:
			honest(b)
		}
	})
	f.run("parallel=2", "preset=engineering-delivery")
	if strings.Contains(f.filesOnBranch(), "two-helper.txt") {
		t.Errorf("%s:\n%s\n%s", f.previous.Reason, f.repo.Git("log", "--format=%s", branch), f.filesOnBranch())
	}
}

func TestARetryBetweenRunsGoesOnFromTheSavedWork(t *testing.T) {
	for _, lanes := range []string{"parallel=1", "parallel=2"} {
		t.Run(lanes, func(t *testing.T) {
			f := withPlan(t, twoIndependent)
			f.crowd(1, func(b *fakebox.Box, pass int) {
				if b.Item() == "one" && pass == 1 {
					b.Write("half.txt", "half\n")
					b.Write(loopfile.Blocked, "Which one?")
					return
				}
				honest(b)
			})
			f.run(lanes).ends("blocked")
			f.must(f.record().Send(record.Command{Verb: record.Retry, Item: "one", Text: "That one."}))
			f.resume(lanes).ends("complete")
			contains(t, f.filesOnBranch(), "half.txt")
		})
	}
}

func haltedWithTwoInHand(t *testing.T) *fixture {
	f := withPlan(t, twoIndependent+"- [ ] three\n- [ ] four\n")
	var c *crowd
	c = f.crowd(2, func(b *fakebox.Box, pass int) {
		if pass == 2 || (b.Item() != "one" && b.Item() != "two") {
			honest(b)
			return
		}
		b.Write("half-"+b.Item(), "half\n")
		if b.Item() == "one" {
			f.must(c.live().RequestStop(true))
		}
		<-b.Job.Halt
	})
	return f.run("parallel=2").ends("stopped")
}

func TestDiffShowsEachLanesWork(t *testing.T) {
	f := haltedWithTwoInHand(t)
	s := f.state()
	changes, err := report.Unverified(t.Context(), nil, s)
	f.must(err)
	if len(changes) != 2 {
		t.Errorf("%d items are in hand, and %d are shown", len(s.InHand), len(changes))
	}
}

func TestAResumeForASinglePassWorksOneOfTheItemsInHand(t *testing.T) {
	f := haltedWithTwoInHand(t)
	f.resume("single-pass")
	if n := len(f.journal()) - 2; n != 1 {
		t.Errorf("%d passes, %s", n, f.previous.Reason)
	}
}

func TestAnEditIsHeardWhileAllLanesAreBusy(t *testing.T) {
	f := withPlan(t, twoIndependent)
	var c *crowd
	c = f.crowd(2, func(b *fakebox.Box, _ int) {
		if b.Item() == "two" {
			f.repo.Write(planFile, independent+"- [ ] one\n")
		} else {
			c.awaitPasses(1)
		}
		honest(b)
	})
	f.run("parallel=2").ends("complete")
	lacks(t, f.filesOnBranch(), "two.txt")
}

// What a crash would leave, while "two" waits in the queue and "four" works in the lane that it had.
func TestOnlyOneItemClaimsALanesWorktree(t *testing.T) {
	f := withPlan(t, twoIndependent+"- [ ] three\n- [ ] four\n")
	var c *crowd
	seen := make(chan struct{})
	f.engine.Check = func(b *fakebox.Box) {
		if b.Read("one.txt") != "" && b.Read("two.txt") != "" {
			c.await("the look", func() bool { return isClosed(seen) })
		}
	}
	c = f.crowd(2, func(b *fakebox.Box, _ int) {
		switch b.Item() {
		case "two":
			c.awaitPasses(1)
		case "three":
			c.await("the look", func() bool { return isClosed(seen) })
		case "four":
			s, _ := c.live().State()
			first := map[int]string{}
			for _, h := range s.InHand {
				if h.InPlace && first[h.Lane] != "" {
					t.Errorf("%q and %q both claim lane %d", first[h.Lane], h.Cycle.Key, h.Lane)
				}
				if h.InPlace {
					first[h.Lane] = h.Cycle.Key
				}
			}
			close(seen)
		}
		honest(b)
	})
	f.run("parallel=2").ends("complete")
}

// The agent of the pass after a return never does anything, as when the cap refuses its first request.
func TestAnItemInConflictIsNotDoneWithoutItsChange(t *testing.T) {
	for _, kind := range []string{"binary", "deleted"} {
		t.Run(kind, func(t *testing.T) {
			old := map[string]string{"binary": "\x00old", "deleted": "old\n"}[kind]
			f := newFixture(t, map[string]string{planFile: twoIndependent, "data": old})
			var c *crowd
			c = f.crowd(2, func(b *fakebox.Box, pass int) {
				switch {
				case b.Item() == "one" && kind == "binary":
					b.Write("data", "\x00first")
				case b.Item() == "one":
					b.Remove("data")
				case pass == 1:
					c.awaitPasses(1)
					b.Write("data", old+"second\n")
				default:
					b.Fail("the agent could not start")
					return
				}
				honest(b)
			})
			f.run("parallel=2")
			if strings.Contains(f.onBranch(planFile), "[x] two") {
				t.Errorf("%s\n%s", f.filesOnBranch(), f.output)
			}
		})
	}
}

func TestAnItemThatGainsAPartMeanwhileIsNotGraded(t *testing.T) {
	f := withPlan(t, twoIndependent)
	var c *crowd
	c = f.crowd(2, func(b *fakebox.Box, pass int) {
		switch {
		case b.Item() == "one":
			f.repo.Write(planFile, twoIndependent+"  - [ ] part\n")
		case pass == 1:
			c.await("the edit", func() bool { s, _ := c.live().State(); return s.Noted != "" })
		default:
			b.Write(loopfile.Blocked, "Which part?")
			return
		}
		honest(b)
	})
	f.run("parallel=2")
	if item := f.state().Items[1]; item.Grade != "" {
		t.Errorf("%s is %s and %s\n%s", item.Title, item.State, item.Grade, f.output)
	}
}
