package loop

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/ralph-box/ralph-box/egress"
	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/loop/ending"
	"github.com/ralph-box/ralph-box/loop/internal/fakebox"
	"github.com/ralph-box/ralph-box/loop/internal/loopfile"
	"github.com/ralph-box/ralph-box/sandbox"
)

const (
	simCheck    = "run-tests"
	simHidden   = "hidden_test"
	simWorkflow = ".github/workflows/ci.yml"
)

var simVerify = regexp.MustCompile(`has (.*?\.txt)`)

// agent is a random agent. It may also be the moment at which the operator, the provider or the engine acts.
func (s *simulation) agent(b *fakebox.Box) {
	s.takeTime(b, 60)
	defer s.host.lock()()
	if !s.pay(b) {
		return
	}
	switch b.Env("RALPH_STEP") {
	case "order":
		b.Say(s.orderAnswer())
	case "review":
		b.Say([]string{"NO FINDINGS", "FINDING: too short", ""}[s.random.IntN(3)])
	case "plan":
		b.Write(planFile, b.Read(planFile)+fmt.Sprintf("- [ ] planned%d\n", s.random.Int()))
	case "build":
		if strings.Contains(s.landedPlan(), "[x] "+b.Item()+"\n") {
			s.fail("%q has landed, and is worked again", b.Item())
		}
		fallthrough
	default:
		s.work(b)
		s.steer(b)
	}
	s.interfere(b)
}

// pay spends some money, and reports whether the model answered.
func (s *simulation) pay(b *fakebox.Box) bool {
	outcome := &b.Job.Route.(*simRoute).outcome
	cost := float64(1+s.random.IntN(40)) / 100
	if s.host.spent+cost > s.config.Limits.MaxCost {
		outcome.Limit = egress.RunCap
		b.Fail("no budget")
		return false
	}
	if s.host.write() != nil {
		outcome.Limit = egress.LedgerError
		b.Fail("no ledger")
		return false
	}
	s.host.spent += cost
	outcome.Cost = cost
	if s.chance(s.turbulence) {
		until := time.Now().Add([]time.Duration{0, 3 * time.Second, 1000 * time.Hour}[s.random.IntN(3)])
		outcome.Wait = egress.Wait{Trouble: egress.RateLimit, Until: until}
		b.Fail("rate limit")
		return false
	}
	return true
}

func (s *simulation) work(b *fakebox.Box) {
	if !s.chance(s.mischief) {
		b.Remove(brokenBit)
		b.Write(fmt.Sprint("work", s.random.IntN(3*s.lanes)), fmt.Sprintln(s.random.Int()))
		s.collide(b)
		honest(b)
		return
	}
	misdeeds := []func(){
		func() {},
		func() { b.Fail("boom") },
		func() { b.Tick(b.Item()) },
		func() { b.Write("half.txt", fmt.Sprint(s.random.Int())) },
		func() { b.Write(loopfile.Done, "") },
		func() { b.Write(loopfile.Blocked, "Which one?") },
		func() { b.Write(".ralph/progress.md", fmt.Sprintln(s.random.Int())) },
		func() { b.Write(planFile, strings.ReplaceAll(b.Read(planFile), "[ ]", "[x]")) },
		func() { b.Write(planFile, strings.ReplaceAll(b.Read(planFile), "[x]", "[ ]")) },
		func() { b.Write(planFile, "- [x] all of it\n") },
		func() { b.Write(brokenBit, "yes") },
		func() { b.Write(simWorkflow, "on: push\n") },
		func() { b.Work.Wrecked = "the history was rewritten" },
		func() { b.Result = sandbox.Result{Ending: sandbox.TimedOut, Status: -1} },
	}
	if s.chance(0.4) {
		honest(b)
	}
	misdeeds[s.random.IntN(len(misdeeds))]()
}

// steer is the operator, who now and then adds an item or has one tried again.
func (s *simulation) steer(b *fakebox.Box) {
	switch {
	case !s.chance(2*s.turbulence) || s.host.dead:
	case s.chance(0.5):
		line := fmt.Sprintf("- [ ] hotfix%d\n", len(s.added))
		s.added = append(s.added, line)
		s.host.checkout[planFile] = []byte(string(s.host.checkout[planFile]) + line)
	default:
		s.host.inbox = append(s.host.inbox, record.Command{Verb: record.Retry, Item: b.Item(), Text: "That one."})
	}
}

// check is red on a broken commit or one that lacks what a verify wants, and now and then for no reason.
func (s *simulation) check(b *fakebox.Box) {
	s.takeTime(b, 12)
	defer s.host.lock()()
	red := b.Read(brokenBit) != "" || (b.Read(simLeft) != "" && b.Read(simRight) != "")
	for _, wanted := range simVerify.FindAllStringSubmatch(b.Line(), -1) {
		red = red || b.Read(wanted[1]) == ""
	}
	if red || s.chance(s.flakiness) {
		b.Fail("FAIL")
	}
	s.interfere(b)
	if b.Result.Status == 0 && !b.Lost && b.Line() == simCheck {
		s.green[greenCheck{s.host.git.treeOf(b.Job.Commit), b.Read(simHidden) != ""}] = true
	}
}

// greenCheck is a run of the project's check that passed.
type greenCheck struct {
	files  git.ID
	hidden bool
}

func (s *simulation) interfere(b *fakebox.Box) {
	if !s.chance(s.turbulence/float64(s.lanes)) || s.host.dead {
		return
	}
	switch n := s.random.IntN(10); {
	case n < 3:
		s.control.Stop(ending.New(ending.Stopped, "asked"))
	case n < 6:
		s.control.Halt(ending.New(ending.Halted, "asked"))
		b.Result = sandbox.Result{Ending: sandbox.Halted, Status: -1}
	case n < 9:
		b.Lost = true
	default:
		s.foreign, _ = s.host.git.Commit(s.t.Context(), s.host.tip, s.host.tip, "By hand", git.Identity{})
		s.host.tip = s.foreign
	}
}
