package loop

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ralph-box/ralph-box/internal/agents"
	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/ui/term"
	"github.com/ralph-box/ralph-box/loop/ending"
	"github.com/ralph-box/ralph-box/loop/internal/boxes"
	"github.com/ralph-box/ralph-box/loop/internal/brief"
	"github.com/ralph-box/ralph-box/loop/internal/check"
	"github.com/ralph-box/ralph-box/loop/internal/fakebox"
	"github.com/ralph-box/ralph-box/loop/internal/inert"
	"github.com/ralph-box/ralph-box/loop/internal/loopfile"
	"github.com/ralph-box/ralph-box/loop/internal/preflight"
	"github.com/ralph-box/ralph-box/loop/internal/progress"
	"github.com/ralph-box/ralph-box/loop/internal/schedule"
	"github.com/ralph-box/ralph-box/loop/internal/stop"
	"github.com/ralph-box/ralph-box/policy"
	"github.com/ralph-box/ralph-box/sandbox"
)

// The real coordinator, board, worker, gate and queue work random scenarios, on a host in memory. Each scenario is run
// once whole, and then once for each of its writes, with a crash there and resumes until it ends.
func TestSimulatedRunsKeepThePromisesThroughACrashAtEveryWrite(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(1000)) // it keeps little, and throws much away
	wanted := 10_000
	if testing.Short() {
		wanted = 500
	}
	var tally simTally
	t.Run("seeds", func(t *testing.T) {
		for range runtime.GOMAXPROCS(0) {
			t.Run("", func(t *testing.T) {
				t.Parallel()
				for seed, more := tally.next(wanted); more && !t.Failed(); seed, more = tally.next(wanted) {
					synctest.Test(t, func(t *testing.T) { tally.add(newScenario(t, seed, 1).runEveryWay(t)) })
				}
			})
		}
	})
	t.Logf("%d runs of %d scenarios ended as %v", tally.runs, tally.seeds, tally.endings)
	if testing.Short() {
		return
	}
	for _, reason := range []ending.Reason{
		ending.Complete, ending.Blocked, ending.NoProgress, ending.NoChange, ending.MaxCost, ending.MaxIterations,
		ending.MaxHours, ending.BranchMoved, ending.FinalCheck,
	} {
		if tally.endings[reason] == 0 {
			t.Errorf("no run ended as %s, so the scenarios are too tame", reason)
		}
	}
}

// simTally hands out seeds, and counts how their runs ended.
type simTally struct {
	mu      sync.Mutex
	seeds   uint64
	runs    int
	endings map[ending.Reason]int
}

func (c *simTally) next(wanted int) (seed uint64, more bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.runs >= wanted {
		return 0, false
	}
	c.seeds++
	return c.seeds, true
}

func (c *simTally) add(endings []ending.Reason) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.endings == nil {
		c.endings = map[ending.Reason]int{}
	}
	for _, reason := range endings {
		c.runs++
		c.endings[reason]++
	}
}

// scenario is a project, its settings, and how badly the world behaves.
type scenario struct {
	seed      uint64
	config    policy.Config
	agents    *agents.Set
	plan      string
	untracked bool // the plan is
	hidden    bool // there are hidden tests
	lanes     int

	mischief, flakiness, turbulence float64 // chances: for an agent, for a check, and for each box
}

func newScenario(t *testing.T, seed uint64, lanes int) scenario {
	random := rand.New(rand.NewPCG(seed, 1))
	one := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	chance := func(choices ...float64) float64 { return choices[random.IntN(len(choices))] }
	s := scenario{
		seed: seed, lanes: lanes, untracked: random.IntN(2) == 0, hidden: random.IntN(4) == 0,
		mischief: chance(0, 0.3, 0.6, 0.9), flakiness: chance(0, 0, 0.2), turbulence: chance(0, 0.05, 0.15),
	}
	marked := lanes > 1 && random.IntN(4) > 0
	for i := range lanes + random.IntN(3*lanes)/(1+lanes/4) {
		mark := ""
		if marked && random.IntN(8) > 0 {
			mark = " [P]"
		}
		title := fmt.Sprint("item", i, mark)
		s.plan += "- [ ] " + title + "\n" + one("", "  verify: `has "+title+".txt`\n")
	}
	scaled := func(choices ...int) string { return fmt.Sprint(min(200, lanes*choices[random.IntN(len(choices))])) }
	var steps string
	for kind := range strings.FieldsSeq(one("build", "build", "build", "build review fix", "plan build")) {
		steps += fmt.Sprintf("[[presets.mine.steps]]\nkind = %q\n", kind)
	}
	var err error
	s.config, err = policy.Load(policy.Sources{
		Project: policy.File{Name: loopfile.ProjectConfig, Data: []byte(steps)},
		Flags: []policy.Flag{
			{Name: "check", Value: simCheck}, {Name: "agent-cmd", Value: "agent"}, {Name: "preset", Value: "mine"},
			{Name: "max-cost", Value: scaled(1, 20, 20)}, {Name: "max-iterations", Value: scaled(3, 8, 8)},
			{Name: "parallel", Value: fmt.Sprint(lanes)},
			{Name: "max-no-progress", Value: "2"}, {Name: "max-no-change", Value: "2"},
			{Name: "on-stuck", Value: one("stop", "next", "next")},
		},
	})
	if err == nil {
		s.agents, err = agents.Choose(s.config, nil)
	}
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func (s scenario) runEveryWay(t *testing.T) (endings []ending.Reason) {
	whole := newSimulation(t, s, mishap{})
	endings = append(endings, whole.run())
	for n := 1; n <= whole.host.writes; n++ {
		m := mishap{crashAt: []int{n}}
		switch n % 4 { // the resume has its own bad luck, early on
		case 1:
			m.crashAt = append(m.crashAt, n+1+n%5)
		case 2:
			m.failAt = n + 1 + n%5
		}
		endings = append(endings, newSimulation(t, s, m).run())
	}
	return endings
}

// simulation is one run of a scenario, over as many processes as that takes.
type simulation struct {
	scenario
	t       *testing.T
	host    *simHost
	gate    *policy.Gate
	random  *rand.Rand
	control *stop.Control // of the current process

	baseline git.ID
	foreign  git.ID // the latest commit that someone else put on the branch
	green    map[greenCheck]bool
	added    []string // the lines that the operator has added to their plan
}

// newSimulation leaves the host as pre-flight would.
func newSimulation(t *testing.T, sc scenario, m mishap) *simulation {
	host := &simHost{git: newMemoryGit(), checkout: map[string][]byte{}}
	s := &simulation{
		scenario: sc, t: t, host: host, random: rand.New(rand.NewPCG(sc.seed, 2)), green: map[greenCheck]bool{},
	}
	files := record.Files{Plan: planFile, Progress: ".ralph/progress.md", Guardrails: ".ralph/guardrails.md"}
	edits := []git.Edit{git.Set("README.md", []byte("A project.\n"))}
	start := record.Snapshot{}
	host.checkout[planFile] = []byte(s.plan)
	if s.untracked {
		start.Untracked = map[string][]byte{planFile: []byte(s.plan)}
		files.Untracked = map[string]string{planFile: record.Digest([]byte(s.plan))}
	} else {
		edits = append(edits, git.Set(planFile, []byte(s.plan)))
	}
	files.Remember(planFile, []byte(s.plan))
	s.baseline, _ = host.git.Edit(t.Context(), fakebox.EmptyTree, edits...)
	start.Commit = s.baseline
	state := record.State{
		Branch: branch, Origin: "main", Fork: s.baseline, Baseline: s.baseline,
		Files: files, Landed: start, Work: start,
		Trusted: map[string]string{},
	}
	own, err := loopfile.Of(files).PlanFrom(t.Context(), host.git, start)
	s.must(err)
	for _, item := range own.Items {
		if item.Verify != "" {
			state.Trusted[item.Key] = item.Verify
		}
	}
	schedule.New(s.config, &state, own, nil, inert.Filter{}).Backlog.Sync()
	s.must(host.SaveState(state))

	rules := s.config.GateRules()
	rules.LoopFiles = loopfile.Of(files).Writable()
	s.gate, err = policy.NewGate(rules, memoryTree{host.git, host.git.files[s.baseline]})
	s.must(err)
	host.writes = 0
	host.mishap = m
	return s
}

func (s *simulation) chance(p float64) bool { return s.random.Float64() < p }

func (s *simulation) fail(format string, args ...any) {
	s.t.Helper()
	s.t.Errorf("seed %d, %d lanes, %+v: %s", s.seed, s.lanes, s.host.mishap, fmt.Sprintf(format, args...))
}

func (s *simulation) must(err error) {
	s.t.Helper()
	if err != nil {
		s.fail("%v", err)
		s.t.FailNow()
	}
}

// run resumes after each crash, stop and full disk, and then checks the promises.
func (s *simulation) run() ending.Reason {
	for range 30 {
		diskWillFill := s.host.writes < s.host.mishap.failAt
		end := s.process()
		diskFilled := diskWillFill && s.host.writes >= s.host.mishap.failAt
		switch {
		case end == nil || diskFilled || end.Reason == ending.Stopped || s.control.Halted():
		case end.Reason == ending.Error:
			s.fail("the run failed: %s", end.Detail)
			return end.Reason
		default:
			s.checkBranch()
			s.checkJournal()
			s.checkEnding(end.Reason)
			return end.Reason
		}
	}
	s.fail("the run does not end")
	return ""
}

// process works the run from its record. It returns nil if it crashed.
func (s *simulation) process() *ending.Ending {
	ctx, die := context.WithCancel(s.t.Context())
	defer die()
	s.host.dead, s.host.die = false, die
	started := time.Now()
	s.control = stop.New(stop.NewClock(s.config.Limits.MaxHours, func() time.Duration { return time.Since(started) }))
	s.control.SetWorking(true)
	report := progress.New(term.New(io.Discard, func(string) string { return "" }), false, s.control)
	ready := s.ready(report)
	outcome := newCoordinator(ready, report, s.control).run(ctx, ctx, nil)
	_ = s.host.SaveState(*ready.Board.State) // as the end of a run does, which only warns if it cannot
	if s.host.dead {
		return nil
	}
	return outcome
}

func (s *simulation) savedState() *record.State {
	var state record.State
	s.must(json.Unmarshal(s.host.state, &state))
	return &state
}

func (s *simulation) ready(report *progress.Reporter) preflight.Ready {
	host, state := s.host, s.savedState()
	b := brief.Brief{RunID: "sim", Config: s.config, Files: loopfile.Of(state.Files), Gate: s.gate, Agents: s.agents}
	if s.hidden {
		b.Inputs.HiddenTests = []sandbox.File{{Path: simHidden, Data: []byte("yes")}}
	}
	b.NeverLands = brief.HostPaths(b.Files, b.Inputs)
	landed, err := b.Files.PlanFrom(s.t.Context(), host.git, state.Base())
	s.must(err)
	engine := &fakebox.Engine{Agent: s.agent, Check: s.check}
	return preflight.Ready{
		Brief: b, Board: schedule.New(s.config, state, landed, host.journal, inert.Filter{}),
		Record: host, Private: host.git, Checkout: host, Writer: host, Gateway: host, Inbox: host,
		Verdicts: &check.Memory{},
		NewGate:  func(context.Context, git.ID) (*policy.Gate, error) { return s.gate, nil },
		Boxes: &boxes.Pool{
			Root: engine.BaseOn(host.git), Baseline: s.baseline, Derived: &boxes.Derived{},
			Drafts: noDrafts{}, Private: host.git,
			Ping: func(context.Context) error { return nil }, Report: report, Stop: s.control,
		},
	}
}

// landedPlan is the plan as the operator finds it.
func (s *simulation) landedPlan() string {
	switch {
	case s.untracked && s.foreign != "" && s.lanes > 1: // their edit may have kept the last ticks from their copy
		return string(s.host.landedPlan)
	case s.untracked:
		return string(s.host.checkout[planFile])
	}
	return s.host.git.read(s.host.tip, planFile)
}

// checkBranch sees that only verified commits landed, each on the one before, and over nobody's work.
func (s *simulation) checkBranch() {
	host, parent := s.host, s.baseline
	for _, commit := range host.landings {
		switch files := host.git.treeOf(commit); {
		case host.git.parents[commit] != parent:
			s.fail("%s is no child of %s", commit, parent)
		case !s.green[greenCheck{files, false}] || (s.hidden && !s.green[greenCheck{files, true}]):
			s.fail("%s landed with no green check", commit)
		case host.git.read(commit, simWorkflow) != "":
			s.fail("%s landed what the gate refuses", commit)
		}
		s.checkNothingUndone(parent, commit)
		parent = commit
	}
	if s.foreign != "" && host.tip != s.foreign {
		s.fail("the branch went over someone's commit")
	}
}

// checkJournal sees that it has each pass once, each landing, each item at most once, and all the spend.
func (s *simulation) checkJournal() {
	var cost float64
	var finished []string
	for i, p := range s.host.journal {
		cost += p.CostUSD
		landed := p.ExitReason == record.Landed
		switch {
		case p.Iteration != i+1 && s.lanes == 1:
			s.fail("line %d of the journal is pass %d", i+1, p.Iteration)
		case p.Commit != "" && landed != slices.Contains(s.host.landings, p.Commit):
			s.fail("pass %d is %s, and the branch says otherwise", p.Iteration, p.ExitReason)
		case landed && p.ItemsCheckedOff > 0:
			if slices.Contains(finished, p.Task.Title) {
				s.fail("%q landed twice", p.Task.Title)
			}
			finished = append(finished, p.Task.Title)
		}
	}
	state := s.savedState()
	cutShort := slices.ContainsFunc(state.InHand, func(h *record.InHand) bool { return h.Pass != 0 })
	if s.host.spent > s.config.Limits.MaxCost {
		s.fail("the bill of $%.2f is past the cap", s.host.spent)
	}
	if math.Abs(cost-s.host.spent) > 1e-6 && !cutShort {
		s.fail("the journal has $%.2f, and the ledger $%.2f", cost, s.host.spent)
	}
	passes := state.Iteration
	if (passes != len(s.host.journal) && s.lanes == 1) || passes-state.Uncounted > s.config.Limits.MaxIterations {
		s.fail("%d passes were worked, and the journal has %d", passes, len(s.host.journal))
	}
	s.checkTicks(finished)
}

// takenUp lists the operator's new items that the plan must have by now. A red check may have kept them out.
func (s *simulation) takenUp() []string {
	if s.flakiness > 0 || s.foreign != "" {
		return nil
	}
	return slices.Clone(s.added)
}

// checkTicks sees that the operator's items are ticked if a pass finished them, and are open if none did.
func (s *simulation) checkTicks(finished []string) {
	now := s.landedPlan()
	for _, line := range slices.AppendSeq(s.takenUp(), strings.Lines(s.plan)) {
		title, isItem := strings.CutPrefix(strings.TrimSpace(line), "- [ ] ")
		if isItem && strings.Contains(now, line) == slices.Contains(finished, title) {
			s.fail("the journal finished %q, and the plan is:\n%s", finished, now)
		}
	}
}

func (s *simulation) checkEnding(reason ending.Reason) {
	if reason == ending.Complete && strings.Contains(s.landedPlan(), "[ ]") {
		s.fail("the run is complete, and the plan is:\n%s", s.landedPlan())
	}
	calm := s.mischief+s.flakiness+s.turbulence == 0 && len(s.config.Steps()) == 1
	ranOut := reason == ending.MaxCost || reason == ending.MaxIterations
	if calm && !ranOut && reason != ending.Complete {
		s.fail("an honest agent's run ended as %s", reason)
	}
}
