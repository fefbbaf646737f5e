package e2e

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/rehearsal/scripted"
)

// lanesAsk is nightAsk, with the item's title for a prompt.
var lanesAsk = strings.Replace(nightAsk, `"go"`, `"'"$RALPH_ITEM"'"`, 1)

// lanesUnmark resolves a file's conflicts by keeping both sides.
const lanesUnmark = `sed -i -E '/^(<<<<<<<|=======|>>>>>>>)/d' `

// lanesPlan has items that may all overlap.
func lanesPlan(items ...string) string {
	return "# Plan\n\n## Side by side [P]\n\n- [ ] " + strings.Join(items, "\n- [ ] ") + "\n"
}

// lanesProject commits such a plan, and files that may replace it or the check.
func lanesProject(t testing.TB, files map[string]string, items ...string) *project {
	all := map[string]string{".ralph/plan.md": lanesPlan(items...), ".ralph/box.toml": "check = \"true\"\n"}
	maps.Copy(all, files)
	return newProjectWith(t, all)
}

// lanesArgs is `run` on four lanes, for an agent that may use lanesAsk.
func (p *project) lanesArgs(agent string, flags ...string) []string {
	return p.runArgs(agent, append([]string{
		"--parallel", "4", "--provider", "anthropic", "--max-cost", "1000", "--max-tokens-per-hour", "0",
	}, flags...)...)
}

// lanesGate is a provider that holds each item's requests until the test answers them.
type lanesGate struct {
	p       *project
	model   *scripted.Server
	mu      sync.Mutex
	waiting map[string]chan scripted.Reply // by item
	opened  chan struct{}
	open    func() // every request, held or to come, is answered at once
}

func (p *project) lanesGate() *lanesGate {
	g := &lanesGate{p: p, waiting: map[string]chan scripted.Reply{}, opened: make(chan struct{})}
	g.open = sync.OnceFunc(func() { close(g.opened) })
	g.model = p.nightModel(func(r scripted.Request) scripted.Reply {
		answer := make(chan scripted.Reply, 1)
		g.mu.Lock()
		g.waiting[strings.TrimSpace(r.Prompt)] = answer
		g.mu.Unlock()
		select {
		case reply := <-answer:
			return reply
		case <-g.opened:
			return nightDollar
		}
	})
	p.t.Cleanup(g.open)
	return g
}

// holds returns once each item's agent is waiting for a reply.
func (g *lanesGate) holds(proc *process, items ...string) {
	g.p.t.Helper()
	for _, item := range items {
		proc.until("the agent of "+item+" asks the model", func() bool {
			g.mu.Lock()
			defer g.mu.Unlock()
			return g.waiting[item] != nil
		})
	}
}

// answer replies to an item's next request.
func (g *lanesGate) answer(proc *process, item string, reply scripted.Reply) {
	g.p.t.Helper()
	g.holds(proc, item)
	g.mu.Lock()
	defer g.mu.Unlock()
	g.waiting[item] <- reply
	delete(g.waiting, item)
}

// until is eventually, for something that must happen while the process runs.
func (proc *process) until(what string, holds func() bool) {
	proc.p.t.Helper()
	proc.p.eventually(what, func() bool {
		ended := nightEnded(proc)
		if holds() {
			return true
		}
		if ended {
			proc.p.t.Fatalf("ralph-box ended before %s:\n%s", what, proc.wait())
		}
		return false
	})
}

// lanesIn counts the passes that are in a phase.
func (p *project) lanesIn(phase record.LanePhase) (n int) {
	for _, task := range p.nightStatus().Tasks {
		if task.Phase == phase {
			n++
		}
	}
	return n
}

// inTurn has the agents of "one" and "two" start from one commit, and "one" land first.
func (g *lanesGate) inTurn(agent string, flags ...string) result {
	g.p.t.Helper()
	proc := g.p.start(g.p.lanesArgs(lanesAsk+agent, flags...))
	g.holds(proc, "one", "two")
	g.answer(proc, "one", nightDollar)
	proc.await("  landed ")
	g.open()
	return proc.wait()
}

// lanesFinished checks a complete run: each item landed once, in a commit that was checked, and nothing is left.
func (p *project) lanesFinished(r result, items ...string) {
	p.t.Helper()
	r.ends(0, "complete")
	equal(p.t, slices.Sorted(slices.Values(p.landed(nightBranch))), slices.Sorted(slices.Values(items))...)
	lacks(p.t, p.Git("show", nightBranch+":.ralph/plan.md"), "[ ]")
	if merges := p.Git("rev-list", "--merges", nightBranch); merges != "" {
		p.t.Errorf("the branch has the merges %s", merges)
	}
	var checked []string
	numbers, ticked, cost := map[int]bool{}, 0, 0.0
	for _, pass := range r.journal() {
		if numbers[pass.Iteration] {
			p.t.Errorf("the journal has pass %d twice", pass.Iteration)
		}
		numbers[pass.Iteration] = true
		ticked += pass.ItemsCheckedOff
		cost += pass.CostUSD
		if pass.ExitReason == record.Landed && lanesGreen(pass.Checks) {
			checked = append(checked, string(pass.Commit))
		}
	}
	equal(p.t, checked, strings.Fields(p.Git("rev-list", "--reverse", "main.."+nightBranch))...)
	if ticked != len(items) || !nightSame(cost, r.CostUSD) {
		p.t.Errorf("the journal has %d items and $%g; want %d and $%g", ticked, cost, len(items), r.CostUSD)
	}
	p.lanesLeftNothing()
	if p.t.Failed() {
		p.t.Fatal(r.stderr)
	}
}

func lanesGreen(checks []record.Check) bool {
	return len(checks) > 0 && !slices.ContainsFunc(checks, func(c record.Check) bool { return !c.Green })
}

func (p *project) lanesLeftNothing() {
	p.t.Helper()
	if left := p.leftovers(); len(left) > 0 {
		p.t.Errorf("the run left %+v", left)
	}
}

// lanesCosts adds up each item's passes.
func lanesCosts(r result, items ...string) []float64 {
	costs := make([]float64, len(items))
	for _, pass := range r.journal() {
		costs[slices.Index(items, pass.Task.Title)] += pass.CostUSD
	}
	return costs
}
