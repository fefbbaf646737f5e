package worker

import (
	"cmp"
	"slices"

	"github.com/ralph-box/ralph-box/egress"
	"github.com/ralph-box/ralph-box/internal/ui/term"
	"github.com/ralph-box/ralph-box/loop/ending"
	"github.com/ralph-box/ralph-box/loop/internal/boxes"
	"github.com/ralph-box/ralph-box/sandbox"
)

// fault is how an agent's turn failed. The zero fault is none.
type fault struct {
	why     string
	counts  bool // against the agent
	starved bool // it wanted memory or processes
	capped  bool // it was ended at the pass's cap on spend
}

// account books a turn's spend and words. from is the conversation that it went on with.
func (p *pass) account(t turn, from session) {
	r, spent := &p.record, t.spent
	r.CostUSD += spent.Cost
	r.EstimatedUSD += spent.Estimated
	r.Tokens = r.Tokens.Plus(spent.Tokens)
	for _, model := range spent.Models {
		if !slices.Contains(r.Models, model) {
			r.Models = append(r.Models, model)
		}
	}
	if t.said.HasCost {
		own := from.ownCost(t.said)
		if r.AgentCostUSD != nil {
			own += *r.AgentCostUSD
		}
		r.AgentCostUSD = &own
	}
	r.Summary = t.said.Text
	if n := t.said.Denied; n > 0 {
		p.denied = "the agent's settings denied " + term.Count(n, "call", "calls") + ", first " + t.said.Denial
		p.note("%s", p.denied)
	}
	p.result.Spent = cmp.Or(limitEnding(spent), p.result.Spent)
	p.result.TurnedAway = p.result.TurnedAway || spent.Limit == egress.CredentialRefused
}

// limitEnding is the ending for a limit that the next pass would meet too, or nil.
func limitEnding(spent egress.Outcome) *ending.Ending {
	end := ending.Ending{Detail: spent.Detail, Fix: spent.Fix}
	switch spent.Limit {
	case egress.RunCap:
		end.Reason = ending.MaxCost
		end.Fix = cmp.Or(spent.Fix, "`ralph-box resume --max-cost USD` goes on with more")
	case egress.DailyCap:
		end.Reason = ending.DailyCap
	case egress.CredentialRefused:
		end.Reason = ending.AgentFailed
	case egress.LedgerError:
		end.Reason = ending.Error
	default:
		return nil
	}
	return &end
}

// blame decides whose fault a turn's failure was. Waits and limits come from
// the gateway, never from what the agent printed.
func (p *pass) blame(t *turn) {
	cfg, spent := p.Brief.Config, t.spent
	t.troubled = spent.Limit == egress.NoLimit && spent.Wait.Trouble != egress.NoTrouble && !p.Brief.Interactive
	switch limit := boxes.LimitHit(cfg.Box, t.result); {
	case spent.Limit == egress.PassCap:
		why := "the pass reached --max-pass-cost " + term.Dollars(cfg.Limits.MaxPassCost) + ": " + spent.Detail
		p.fault = fault{why: why, capped: true}
	case spent.Limit != egress.NoLimit:
		p.fault = fault{why: spent.Detail, counts: spent.Limit == egress.RequestCap}
	case t.answered():
		if limit != "" {
			p.note("%s", limit)
		}
		return
	case t.troubled:
		return
	case limit != "":
		p.fault = fault{why: limit + ", and the agent " + t.result.String(), counts: true, starved: true}
	case t.result.Ending == sandbox.Exited:
		p.fault = fault{why: t.said.Reason, counts: true}
	default:
		p.fault = fault{why: "the agent " + t.result.String(), counts: !p.Stop.Clock.RanOut()}
	}
	p.View.AgentFailed(p.fault.why)
}
