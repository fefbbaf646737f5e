package loop

import (
	"math"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/rehearsal/scripted"
	"github.com/ralph-box/ralph-box/loop/internal/fakebox"
	"github.com/ralph-box/ralph-box/loop/internal/loopfile"
)

const independent = "## Side by side [P]\n\n"

const twoIndependent = independent + "- [ ] one\n- [ ] two\n"

// crowd is the agents of a run with lanes.
type crowd struct {
	*fixture
	mu      sync.Mutex
	prompts map[string][]string // by item
	arrived int
	all     chan struct{}
}

// crowd has the first n agents wait for one another, so that they all start from one commit.
// script is told which pass of its item it is, from 1.
func (f *fixture) crowd(n int, script func(b *fakebox.Box, pass int)) *crowd {
	c := &crowd{fixture: f, prompts: map[string][]string{}, all: make(chan struct{})}
	f.engine.Agent = func(b *fakebox.Box) {
		c.mu.Lock()
		c.prompts[b.Item()] = append(c.prompts[b.Item()], b.Prompt())
		pass := len(c.prompts[b.Item()])
		if b.Item() != "" {
			c.arrived++
		}
		if c.arrived == n && b.Item() != "" {
			close(c.all)
		}
		c.mu.Unlock()
		if b.Item() != "" {
			c.await("the other agents", func() bool { return isClosed(c.all) })
		}
		script(b, pass)
	}
	return c
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

func (c *crowd) await(what string, happened func() bool) {
	for deadline := time.Now().Add(time.Minute); !happened(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			c.t.Errorf("%s never came", what)
			return
		}
	}
}

func (c *crowd) live() record.Run {
	runs, _ := c.store.Runs()
	return runs[0]
}

// awaitPasses returns once the journal has so many.
func (c *crowd) awaitPasses(n int) {
	c.await("a pass's end", func() bool {
		passes, _ := c.live().Journal()
		return len(passes) >= n
	})
}

func TestIndependentItemsOverlapAndLandInOneLine(t *testing.T) {
	const plan = twoIndependent + "- [ ] three\n\n## Then\n\n- [ ] last\n"
	eitherWay(t, plan, func(t *testing.T, f *fixture) {
		var tasks []record.LaneTask
		var c *crowd
		c = f.crowd(3, func(b *fakebox.Box, _ int) {
			switch b.Item() {
			case "one":
				status, _ := c.live().Status()
				tasks = status.Tasks
			case "last":
				if b.Read("one.txt")+b.Read("two.txt")+b.Read("three.txt") != "done\ndone\ndone\n" {
					t.Error("the unmarked item did not wait for those before it")
				}
			default:
				c.awaitPasses(1)
			}
			b.Write(".ralph/progress.md", b.Read(".ralph/progress.md")+"- did "+b.Item()+"\n")
			honest(b)
		})
		f.run("parallel=4").ends("complete", `together: "one", "two", "three"`, "[2 two]")
		f.passes("landed landed landed landed")
		contains(t, f.filesOnBranch(), "one.txt", "two.txt", "three.txt", "last.txt")
		if merges := f.repo.Git("rev-list", "--merges", branch); merges != "" || len(tasks) != 3 {
			t.Errorf("the merges are %q, and the tasks were %+v", merges, tasks)
		}
		state := f.state()
		notes := string(state.Landed.Untracked[state.Files.Progress])
		if notes == "" {
			notes = f.onBranch(state.Files.Progress)
		}
		contains(t, notes, "did one", "did two", "did three", "did last")
	})
}

func TestAConflictGoesBackWithTheOtherChangeAndItsMarkersNeverLand(t *testing.T) {
	f := newFixture(t, map[string]string{planFile: twoIndependent, "line.txt": "old\n"})
	var c *crowd
	c = f.crowd(2, func(b *fakebox.Box, pass int) {
		switch {
		case b.Item() == "one":
			b.Write("line.txt", "first\n")
		case pass == 1:
			c.awaitPasses(1)
			b.Write("line.txt", "second\n")
			b.Write("kept.txt", "yes\n")
		case pass == 2:
			contains(t, b.Read("line.txt"), "<<<<<<< landed meanwhile\nfirst\n", "second\n>>>>>>> your work")
		default:
			b.Write("line.txt", "first and second\n")
		}
		b.Tick(b.Item())
	})
	f.run("parallel=2", "max-iterations=3").ends("complete", "sent back: it conflicts", "line.txt")
	f.passes("landed sent_back check_failed landed")
	f.landed("one", "two")
	contains(t, c.prompts["two"][1], "conflict in: line.txt", "+first")
	contains(t, c.prompts["two"][2], "markers of a conflict in line.txt")
	contains(t, f.onBranch("line.txt")+f.onBranch("kept.txt"), "first and second\nyes\n")
}

func TestWorkThatIsRedOnlyAfterMergingGoesBack(t *testing.T) {
	f := withPlan(t, twoIndependent)
	f.engine.Check = func(b *fakebox.Box) {
		if b.Read("one.txt") != "" && b.Read("two.txt") == "done\n" {
			b.Fail("one and two disagree")
		}
	}
	var c *crowd
	c = f.crowd(2, func(b *fakebox.Box, pass int) {
		honest(b)
		if b.Item() == "two" {
			c.awaitPasses(1)
		}
		if pass == 2 {
			b.Write("two.txt", "done, in step with one\n")
		}
	})
	f.run("parallel=2").ends("complete", "sent back: it is red together")
	f.passes("landed sent_back landed")
	contains(t, c.prompts["two"][1], "one and two disagree", "+++ b/one.txt")
}

func TestAMergeThatBreaksAnItemsVerifyGoesBack(t *testing.T) {
	f := withPlan(t, independent+"- [ ] one\n  verify: `lacks two`\n- [ ] two\n")
	f.engine.Check = func(b *fakebox.Box) {
		if b.Line() == "lacks two" && b.Read("two.txt") != "" {
			b.Fail("two is there")
		}
	}
	var c *crowd
	c = f.crowd(2, func(b *fakebox.Box, _ int) {
		if b.Item() == "two" {
			c.awaitPasses(1)
		}
		honest(b)
	})
	f.run("parallel=2", "max-iterations=2").ends("max_iterations")
	f.passes("landed sent_back check_failed")
	contains(t, c.prompts["two"][1], `breaks an item that is done, "one"`)
}

func TestAPlanWithNoMarksIsOrderedByTheAgentUnlessItsAnswerIsNonsense(t *testing.T) {
	for answer, together := range map[string]int{"1: none\n2: none\n": 2, "1: 2\n2: 1\n": 1, "1: none\n9: none\n": 1} {
		t.Run(answer, func(t *testing.T) {
			f := withPlan(t, twoItems)
			f.crowd(together, func(b *fakebox.Box, _ int) {
				if b.Env("RALPH_STEP") == "order" {
					b.Write("stray.txt", "x")
					b.Say(answer)
					return
				}
				if together == 1 && b.Item() == "two" && b.Read("one.txt") == "" {
					t.Error("the items overlapped")
				}
				honest(b)
			})
			f.run("parallel=2", "max-iterations=2").ends("complete")
			f.passes("reviewed landed landed")
			lacks(t, f.filesOnBranch(), "stray.txt")
			if warned := strings.Contains(f.output, "the order step failed"); warned != (together == 1) {
				t.Errorf("the warning is wrong:\n%s", f.output)
			}
		})
	}
}

func TestAQuestionInOneLaneCostsOnlyItsItem(t *testing.T) {
	f := withPlan(t, twoIndependent+"- [ ] three\n")
	var c *crowd
	c = f.crowd(2, func(b *fakebox.Box, pass int) {
		switch {
		case b.Item() == "one" && pass == 1:
			b.Write("half.txt", "half\n")
			b.Write(loopfile.Blocked, "Which one?")
			return
		case b.Item() == "two":
			c.awaitPasses(2)
			f.must(c.live().Send(record.Command{Verb: record.Retry, Item: "one", Text: "That one."}))
		}
		honest(b)
	})
	f.run("parallel=2").ends("complete", "set aside: one")
	contains(t, c.prompts["one"][1], "That one.")
	contains(t, f.filesOnBranch(), "half.txt", "one.txt", "two.txt", "three.txt")
}

func TestWorkOnAnItemThatTheOperatorChangesMeanwhileDoesNotLandAsItWas(t *testing.T) {
	for name, c := range map[string]struct{ plan, passes, files string }{
		"removed":      {independent + "- [ ] one\n", "landed sent_back", ""},
		"a new verify": {twoIndependent + "  verify: `true`\n", "landed sent_back landed", "two.txt"},
	} {
		t.Run(name, func(t *testing.T) {
			f := withPlan(t, twoIndependent)
			var agents *crowd
			agents = f.crowd(2, func(b *fakebox.Box, pass int) {
				switch {
				case b.Item() == "one":
					f.repo.Write(planFile, c.plan)
				case pass == 1:
					agents.await("the edit", func() bool {
						state, _ := agents.live().State()
						return state.Noted != ""
					})
				}
				honest(b)
			})
			f.run("parallel=2").ends("complete", "the operator has changed its item")
			f.passes(c.passes)
			if has := strings.Contains(f.filesOnBranch(), "two.txt"); has != (c.files != "") {
				t.Errorf("the branch has:\n%s", f.filesOnBranch())
			}
			if c.files == "" && f.state().Items[1].Saved == "" {
				t.Error("the removed item's work was not saved")
			}
		})
	}
}

func TestAReviewerInALaneReadsOnlyItsOwnItemsChange(t *testing.T) {
	f := withPlan(t, twoIndependent)
	c := f.crowd(2, func(b *fakebox.Box, _ int) {
		if b.Env("RALPH_STEP") != "review" {
			honest(b)
			return
		}
		diff := b.Read("/tmp/ralph-box/change.diff")
		onlyOwn := strings.Count(diff, ".txt b/") == 1 && strings.Contains(diff, b.Item()+".txt")
		if item := b.Item(); item != "" && !onlyOwn {
			t.Errorf("the reviewer of %s reads:\n%s", item, diff)
		}
		b.Say("NO FINDINGS")
	})
	f.run("parallel=2", "preset=engineering-delivery").ends("complete")
	if len(c.prompts["one"])+len(c.prompts["two"]) != 4 {
		t.Errorf("not each item was reviewed:\n%s", f.output)
	}
}

func TestAStopLetsEveryLaneLandAndAResumeGoesOnWithOne(t *testing.T) {
	f := withPlan(t, twoIndependent+"- [ ] three\n")
	var c *crowd
	c = f.crowd(2, func(b *fakebox.Box, _ int) {
		if b.Item() == "one" {
			f.must(c.live().RequestStop(false))
		}
		if b.Item() == "two" {
			c.awaitPasses(1)
		}
		honest(b)
	})
	f.run("parallel=2").ends("stopped")
	f.landed("one", "two")
	f.resume().ends("complete")
	f.landed("one", "two", "three")
}

func TestAHaltKeepsEachLanesWork(t *testing.T) {
	f := withPlan(t, twoIndependent)
	var c *crowd
	c = f.crowd(2, func(b *fakebox.Box, pass int) {
		if pass == 2 {
			honest(b)
			return
		}
		b.Write("half-"+b.Item(), "half\n")
		if b.Item() == "one" {
			f.must(c.live().RequestStop(true))
		}
		<-b.Job.Halt
	})
	f.run("parallel=2").ends("stopped")
	f.passes("interrupted interrupted")
	f.resume().ends("complete")
	contains(t, f.filesOnBranch(), "half-one", "half-two", "one.txt", "two.txt")
}

func TestEachLanesSpendIsBookedToItsOwnPass(t *testing.T) {
	f := withPlan(t, twoIndependent)
	provider := f.model(func(scripted.Request) scripted.Reply { return scripted.Reply{Text: "ok"} })
	var c *crowd
	paid := make(chan struct{})
	c = f.crowd(2, func(b *fakebox.Box, _ int) {
		if b.Item() == "two" {
			callModel(b)
			callModel(b)
			close(paid)
			c.awaitPasses(1)
		}
		<-paid
		paying(b)
	})
	f.run("parallel=2", provider).ends("complete")
	passes := f.journal()
	if one := passes[0].CostUSD; one == 0 || math.Abs(passes[1].CostUSD-3*one) > 1e-9 {
		t.Errorf("one request cost %v, and three %v", passes[0].CostUSD, passes[1].CostUSD)
	}
}

func TestPreflightSaysWhatLanesWouldDo(t *testing.T) {
	f := withPlan(t, twoIndependent)
	f.run("dry-run").ends("dry_run", "with --parallel 4, its 2 would take 1 round")
	f.run("dry-run", "parallel=2").ends("dry_run", "up to 2 items at once", "about 5m", "where one would take 10m")
	f.run("dry-run", "parallel=64").ends("dry_run", "the engine has 64")
	f.run("dry-run", "parallel=2", "single-pass").ends("dry_run", "--parallel has no effect")
}
