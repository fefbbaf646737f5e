package progress

import (
	"slices"

	"github.com/ralph-box/ralph-box/egress"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/ui/term"
)

const (
	maxBlocked      = 100
	maxBlockedShown = 10
)

// Block counts requests that the gateway refused.
func (r *Reporter) Block(b egress.Blocked) {
	what := r.filter.Note(b.What + ": " + b.Reason)
	r.mu.Lock()
	defer r.mu.Unlock()
	switch i := slices.IndexFunc(r.blocked, func(known record.Blocked) bool { return known.What == what }); {
	case i >= 0:
		r.blocked[i].Count += b.Count
	case len(r.blocked) < maxBlocked:
		first := record.Blocked{What: what, Allow: r.filter.Note(b.Fix), AllowIn: b.FixIn, Count: b.Count}
		r.blocked = append(r.blocked, first)
	}
}

// Blocked lists what the gateway has refused.
func (r *Reporter) Blocked() []record.Blocked {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.blocked)
}

// ShowBlocked prints what the gateway refused, and what would allow it.
func (r *Reporter) ShowBlocked() {
	blocked := r.Blocked()
	if len(blocked) == 0 {
		return
	}
	r.Out.Printf(term.Bold, "Blocked requests")
	for _, b := range blocked[:min(len(blocked), maxBlockedShown)] {
		r.Out.Printf(term.Warn, "  %s (%s)", b.What, term.Count(b.Count, "time", "times"))
		if b.Allow != "" {
			r.Say("    %s", b.AllowIn.HowToAllow(b.Allow))
		}
	}
	if more := len(blocked) - maxBlockedShown; more > 0 {
		r.Say("  and %d more, in the report", more)
	}
}
