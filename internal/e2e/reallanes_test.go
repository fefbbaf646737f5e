//go:build realagents

package e2e

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/ralph-box/ralph-box/internal/rehearsal/scripted"
)

func TestRealAgentClaudeOrdersAPlanAndFinishesItOnEightLanes(t *testing.T) {
	t.Parallel()
	const lanes = 8
	items := nightItems(lanes + 1)
	p := newProject(t, items...).realAgents()
	var order strings.Builder
	for i := range lanes {
		fmt.Fprintf(&order, "%d: none\n", i+1)
	}
	fmt.Fprintf(&order, "%d: 1-%d\n", lanes+1, lanes)

	usage := scripted.Usage{Input: 10000, Output: 1000}
	build := inTurn(scripted.Reply{Shell: `ls > "$RALPH_ITEM.txt"; ` + tick, Usage: usage},
		scripted.Reply{Text: "Done.", Usage: usage})
	var asked atomic.Int32
	allAsk := make(chan struct{})
	model := p.model(func(r scripted.Request) scripted.Reply {
		if strings.Contains(r.Prompt, "say which earlier items must be finished") {
			return scripted.Reply{Text: order.String(), Usage: usage}
		}
		// No lane has a reply until the default cap has let all eight ask at once.
		if asked.Add(1) == lanes {
			close(allAsk)
		}
		select {
		case <-allAsk:
		case <-t.Context().Done():
		}
		return build(r)
	})

	r := p.do(p.agentArgs("claude", "--parallel", fmt.Sprint(lanes))...)
	p.lanesFinished(r, items...)
	passes := r.journal()
	if len(passes) != 1+len(items) || passes[0].Step != "order" {
		t.Errorf("want the order step, then a pass for each item: %s", r)
	}
	contains(t, p.Git("show", nightBranch+":"+items[lanes]+".txt"), items[:lanes]...)
	if bill := model.Bill().Cost(spendSonnet); !nightSame(r.CostUSD, bill) || r.MaxCostUSD != 20 {
		t.Errorf("metered $%v of a bill of $%v, under a cap of $%v", r.CostUSD, bill, r.MaxCostUSD)
	}
	for _, pass := range passes[1:] {
		if !nightSame(pass.CostUSD, 2*usage.Cost(spendSonnet)) {
			t.Errorf("pass %d made two requests, and cost $%v", pass.Iteration, pass.CostUSD)
		}
	}
}
