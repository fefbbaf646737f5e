package e2e

import (
	"fmt"
	"math"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/filters"

	"github.com/ralph-box/ralph-box/egress"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/rehearsal/scripted"
	"github.com/ralph-box/ralph-box/internal/testkit/testimage"
)

const (
	// nightAsk makes one streamed request, and fails the agent unless the reply is whole.
	nightAsk = `curl -sSN "$ANTHROPIC_BASE_URL/v1/messages" -H "x-api-key: $ANTHROPIC_API_KEY" ` +
		`-H 'content-type: application/json' ` +
		`-d '{"model":"night","max_tokens":1000,"stream":true,"messages":[{"role":"user",` +
		`"content":"go"}]}' > /tmp/reply && grep -q message_stop /tmp/reply || exit 1; `
	// At nightPrices that request costs a dollar, and so does its worst case.
	nightPrices = "[prices.night]\ninput = 0.0\noutput = 1000.0\n"
	nightBranch = "ralph/plan"
)

var nightDollar = scripted.Reply{Text: "ok", Usage: scripted.Usage{Input: 1, Output: 1000}}

func nightBill(model *scripted.Server) float64 {
	return model.Bill().Cost(scripted.Rates{Output: 1000})
}

func nightSame(a, b float64) bool { return math.Abs(a-b) < 1e-6 }

// nightModel is a provider, and its prices in the user's config.
func (p *project) nightModel(script func(scripted.Request) scripted.Reply) *scripted.Server {
	p.configure(nightPrices)
	return p.model(script)
}

// nightArgs is runArgs for an agent that asks the model before it works.
func (p *project) nightArgs(agent string, flags ...string) []string {
	return p.runArgs(nightAsk+agent,
		append([]string{"--provider", "anthropic", "--max-cost", "1000", "--max-tokens-per-hour", "0"}, flags...)...)
}

func nightResume(flags ...string) []string {
	return append([]string{"resume", "--yes", "--json"}, flags...)
}

func nightEnv(pairs ...string) func(*exec.Cmd) {
	return func(c *exec.Cmd) { c.Env = append(c.Env[:len(c.Env):len(c.Env)], pairs...) }
}

func nightItems(n int) (items []string) {
	for i := range n {
		items = append(items, fmt.Sprintf("item%03d", i+1))
	}
	return items
}

// nightNumber reads a count from a variable.
func nightNumber(t testing.TB, name string, otherwise int) int {
	t.Helper()
	if os.Getenv(name) == "" {
		return otherwise
	}
	n, err := strconv.Atoi(os.Getenv(name))
	if err != nil {
		t.Fatalf("%s: %v", name, err)
	}
	return n
}

// nightGate is a provider that holds each request until the test answers it,
// and so holds an agent at a known place.
type nightGate struct {
	p       *project
	model   *scripted.Server
	mu      sync.Mutex
	waiting []chan scripted.Reply
	opened  chan struct{}
	open    func() // every request from now on is answered at once
}

func (p *project) nightGate() *nightGate {
	g := &nightGate{p: p, opened: make(chan struct{})}
	g.open = sync.OnceFunc(func() { close(g.opened) })
	g.model = p.nightModel(func(scripted.Request) scripted.Reply {
		answer := make(chan scripted.Reply, 1)
		g.mu.Lock()
		g.waiting = append(g.waiting, answer)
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

// next waits for the next request, and returns where to send its reply.
func (g *nightGate) next() (answer chan<- scripted.Reply) {
	g.p.t.Helper()
	g.p.eventually("an agent asks the model", func() bool {
		g.mu.Lock()
		defer g.mu.Unlock()
		if len(g.waiting) > 0 {
			answer, g.waiting = g.waiting[0], g.waiting[1:]
		}
		return answer != nil
	})
	return answer
}

// nightRun is the user's one run.
func (p *project) nightRun() record.Run {
	p.t.Helper()
	runs, err := p.store.Runs()
	p.must(err)
	if len(runs) != 1 {
		p.t.Fatalf("there are %d records, want 1", len(runs))
	}
	return runs[0]
}

func (p *project) nightStatus() record.Status {
	p.t.Helper()
	status, err := p.nightRun().Status()
	p.must(err)
	return status
}

func (p *project) nightSpend(id string) egress.Spend {
	p.t.Helper()
	spend, err := egress.ReadSpend(p.store.Dir, id)
	p.must(err)
	return spend
}

func nightOutcomes(r result) (outcomes []string) {
	for _, pass := range r.journal() {
		outcomes = append(outcomes, string(pass.ExitReason))
	}
	return outcomes
}

// nightFinished checks a complete run: each item landed once, and nothing is left.
func (p *project) nightFinished(r result, items ...string) {
	p.t.Helper()
	r.ends(0, "complete")
	equal(p.t, p.landed(nightBranch), items...)
	ticked, cost := 0, 0.0
	for i, pass := range r.journal() {
		ticked += pass.ItemsCheckedOff
		cost += pass.CostUSD
		if pass.Iteration != i+1 {
			p.t.Errorf("line %d of the journal is pass %d", i+1, pass.Iteration)
		}
	}
	if ticked != len(items) || !nightSame(cost, r.CostUSD) {
		p.t.Errorf("the journal has %d items and $%g; want %d and $%g", ticked, cost, len(items), r.CostUSD)
	}
	if left := p.leftovers(); len(left) > 0 {
		p.t.Errorf("the run left %+v", left)
	}
	if out := p.Git("fsck", "--strict", "--no-dangling"); strings.TrimSpace(out) != "" {
		p.t.Errorf("git fsck: %s", out)
	}
}

// nightTouch makes a file in the user's running boxes of a role, which is how a
// test lets a box with no route go on.
func (p *project) nightTouch(role, path string) {
	p.t.Helper()
	owner, err := p.store.Owner()
	p.must(err)
	api, ctx := testimage.Client(p.t), p.t.Context()
	boxes, err := api.ContainerList(ctx, container.ListOptions{Filters: filters.NewArgs(
		filters.Arg("label", "ralph-box.owner="+owner), filters.Arg("label", "ralph-box.role="+role))})
	p.must(err)
	for _, box := range boxes {
		if made, err := api.ContainerExecCreate(ctx, box.ID,
			container.ExecOptions{Cmd: []string{"touch", path}}); err == nil {
			// it may be one that is ending
			_ = api.ContainerExecStart(ctx, made.ID, container.ExecStartOptions{Detach: true})
		}
	}
}
