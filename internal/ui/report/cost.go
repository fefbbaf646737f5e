package report

import (
	"fmt"

	"github.com/ralph-box/ralph-box/egress/prices"
	"github.com/ralph-box/ralph-box/internal/ui/term"
)

func (r account) cost() section {
	if r.branch.unrecorded {
		return section{}
	}
	var t prices.Tokens
	var own float64
	var reported int
	for _, p := range r.Passes {
		t = t.Plus(p.Tokens)
		if p.AgentCostUSD != nil {
			own += *p.AgentCostUSD
			reported++
		}
	}
	figure := "none given"
	if reported > 0 {
		figure = term.Dollars(own)
		if reported < len(r.Passes) {
			figure += fmt.Sprintf(", for %d of %d passes", reported, len(r.Passes))
		}
	}
	spend := entry{text("Metered: %s", Spend(r.Status))}
	if r.Status.EstimatedUSD > 0 {
		const why = "That part is an upper bound, for replies that were cut or had no usage or price, " +
			"so the bill may be lower"
		spend = entry{text("Charged: %s. %s", Spend(r.Status), why)}
	}
	s := section{Title: "Cost", Entries: []entry{
		spend,
		{text("The agent's own figure: %s", figure)},
		{text("Tokens: %s", tokenCounts(t))},
	}}
	var others float64
	for _, c := range r.work.Commits {
		if c.Run != r.Status.RunID {
			others += c.CostUSD
		}
	}
	if others > 0 {
		s.Entries = append(s.Entries, entry{text("Other runs' commits: %s or more", term.Dollars(others))})
	}
	return s
}

func tokenCounts(t prices.Tokens) string {
	return fmt.Sprintf("%s in, %s out, %s cache read, %s cache write",
		grouped(t.Input), grouped(t.Output), grouped(t.CacheRead), grouped(t.CacheWrite))
}

// grouped writes 1234567 as 1,234,567.
func grouped(n int64) string {
	if n < 1000 {
		return fmt.Sprint(n)
	}
	return fmt.Sprintf("%s,%03d", grouped(n/1000), n%1000)
}
