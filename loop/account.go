package loop

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ralph-box/ralph-box/egress"
	"github.com/ralph-box/ralph-box/internal/text/units"
	"github.com/ralph-box/ralph-box/internal/ui/term"
	"github.com/ralph-box/ralph-box/sandbox"
)

// account books a turn's spend and words. from is the conversation that it went on with.
func (r *run) account(p *pass, t *turn, from session) {
	spent := t.spent
	p.CostUSD += spent.Cost
	p.EstimatedUSD += spent.Estimated
	p.Tokens = p.Tokens.Plus(spent.Tokens)
	for _, model := range spent.Models {
		if model = r.cleaner.Line(model, 100); !slices.Contains(p.Models, model) {
			p.Models = append(p.Models, model)
		}
	}
	r.noteSession(spent.Blocked)
	if t.said.HasCost {
		p.AgentCostUSD = new(*cmp.Or(p.AgentCostUSD, new(0.0)) + from.ownCost(t.said))
	}
	p.Summary = lastBytes(r.cleaner.Text(t.said.Text), 1<<10)
	if t.said.Denied > 0 {
		p.denied = r.cleaner.Line("the agent's settings denied "+term.Count(t.said.Denied, "call", "calls")+", first "+t.said.Denial, 300)
		r.note(p, "%s", p.denied)
	}

	switch detail := spent.Detail; spent.Limit {
	case egress.RunCap:
		r.spent = end(MaxCost, cmp.Or(spent.Fix, "`ralph-box resume --max-cost USD` goes on with more"), "%s", detail)
	case egress.DailyCap:
		r.spent = end(DailyCap, spent.Fix, "%s", detail)
	case egress.CredentialRefused:
		r.spent = end(AgentFailed, spent.Fix, "%s", detail)
	case egress.LedgerError:
		r.spent = end(Error, spent.Fix, "%s", detail)
	}
}

// blame decides whose fault a turn's failure was. Waits and limits come from
// the gateway, never from what the agent printed.
func (r *run) blame(p *pass, t *turn) {
	spent := t.spent
	limit := r.limitHit(t.result)
	switch {
	case spent.Limit == egress.PassCap:
		p.AgentError = "the pass reached --max-pass-cost " + term.Dollars(r.cfg.Limits.MaxPassCost) + ": " + spent.Detail
		p.capped = true
	case spent.Limit != egress.NoLimit:
		p.AgentError, p.failed = spent.Detail, spent.Limit == egress.RequestCap
	case t.result.Ending == sandbox.Exited && !t.said.Failed:
		t.wait = spent.Wait // admit forgets it if the agent got its work done all the same
		if limit != "" {
			r.note(p, "%s", limit)
		}
		return
	case spent.Wait.Trouble != egress.NoTrouble:
		t.wait = spent.Wait
		return
	case limit != "":
		p.AgentError, p.failed, p.starved = limit+", and the agent "+t.result.String(), true, true
	case t.result.Ending == sandbox.Exited:
		p.AgentError, p.failed = t.said.Reason, true
	default:
		p.AgentError, p.failed = "the agent "+t.result.String(), r.timeLeft() > 0
	}
	p.AgentError = r.cleaner.Line(p.AgentError, 400)
	r.out.Printf(term.Bad, "  agent: %s", p.AgentError)
	fmt.Fprintf(p.log, "ralph-box: %s\n", p.AgentError)
}

// limitHit names the limit of the box that a command ran into, and its flag. It is "" if there was none.
func (r *run) limitHit(result sandbox.Result) string {
	switch box := r.cfg.Box; {
	case result.MemoryKilled || result.Ending == sandbox.OutOfMemory:
		return "the box's " + units.FormatSize(box.Memory) + " of memory (--memory) ran out"
	case result.ProcessesFull:
		return fmt.Sprintf("the box's %d processes and threads (--pids) ran out", box.Pids)
	}
	return ""
}

// feedback is what the next prompt is told of a pass.
func (p *pass) feedback() string {
	if !p.starved {
		return p.failure
	}
	text := "In the last pass, " + p.AgentError + ". Use fewer workers for tests and builds, and run one at a time."
	if p.failure == "" || p.failure == p.AgentError {
		return text
	}
	return text + "\n\n" + p.failure
}
