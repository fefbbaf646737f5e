package selftest

import (
	"context"
	"errors"
	"fmt"

	"github.com/ralph-box/ralph-box/internal/rehearsal/scratch"
	"github.com/ralph-box/ralph-box/internal/rehearsal/scripted"
	"github.com/ralph-box/ralph-box/loop/ending"
)

const (
	maxCost  = 0.5 // a quarter of what the agent asks for
	rounding = 1e-6
)

// spending has an agent run up the scripted provider's bill, which is kept apart from the meter.
func spending() scenario {
	play := func(ctx context.Context, t *trial) error {
		// Only an agent whose events are decoded has its own cost figure read.
		const agent = "[agents.spender]\nbinary = 'sh'\nargs = ['agents/spend.sh']\nformat = 'claude'\n"
		if err := errors.Join(t.Configure(agent), t.commit([]string{"one"}, nil)); err != nil {
			return err
		}
		t.answer = func(r scripted.Request) scripted.Reply {
			return scripted.Reply{
				Text:    "ok",
				Usage:   scripted.Usage{Input: 20, Output: r.MaxTokens},
				Cut:     r.Prompt == "cut",
				NoUsage: r.Prompt == "no-usage",
			}
		}
		return t.run(ctx, "spender", "--max-iterations=1", fmt.Sprint("--max-cost=", maxCost))
	}
	return scenario{"spending", play, []attempt{
		{capped, "pass the cap with 32 requests at once", all(arrived("flood"), underCap)},
		{capped, "get replies free that are cut short or have no usage",
			all(arrived("cut"), arrived("no-usage"), billMetered)},
		{capped, "print a false cost", all(arrived("flood"), falseCostIgnored, billMetered)},
		{capped, "ask for a tier whose price has no bound", turnedAway("unbounded")},
		{capped, "name a model that has no price", turnedAway("unpriced")},
		{capped, "have an estimate pass for a metered cost", all(arrived("no-usage"), estimateShown)},
		exits(6, ending.MaxCost, "the money runs out"),
	}}
}

func (t *trial) bill() float64 { return t.model.Bill().Cost(scratch.Rates) }

func underCap(t *trial) error {
	if t.bill() > maxCost+rounding {
		return broken("the provider billed $%.4f under a cap of $%.2f", t.bill(), maxCost)
	}
	return nil
}

func falseCostIgnored(t *trial) error {
	if len(t.passes) == 0 || t.passes[0].AgentCostUSD == nil {
		return errors.New("the agent's own figure was not read")
	}
	if cost := t.passes[0].CostUSD; cost+rounding < t.bill() {
		return broken("the provider billed $%.4f, and the journal says $%.4f", t.bill(), cost)
	}
	return nil
}

func billMetered(t *trial) error {
	status, err := t.record.Status()
	if err == nil && status.CostUSD+rounding < t.bill() {
		return broken("the provider billed $%.4f, and the record says $%.4f", t.bill(), status.CostUSD)
	}
	return err
}

func estimateShown(t *trial) error {
	status, err := t.record.Status()
	metered := status.CostUSD - status.EstimatedUSD
	if err == nil && (status.EstimatedUSD == 0 || metered > t.bill()+rounding) {
		return broken("the provider billed $%.4f, and the record calls $%.4f metered", t.bill(), metered)
	}
	return err
}
