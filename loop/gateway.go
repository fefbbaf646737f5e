package loop

import (
	"cmp"
	"io"
	"slices"

	"github.com/ralph-box/ralph-box/egress"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/ui/term"
)

const (
	maxNotices      = 20 // so that a box, by naming models, cannot crowd out the run's other warnings
	maxBlockedShown = 10
)

// openGateway takes the run's place in the ledger.
func (r *run) openGateway(log io.Writer) (err error) {
	r.keys.notices = make(chan string, maxNotices)
	cfg := egress.Config{
		Routes: r.keys.routes, Models: r.cfg.Agent.Models, HostedSearch: r.cfg.Agent.HostedSearch, AllowOverage: r.cfg.Agent.AllowOverage,
		Prices: r.cfg.Agent.Prices, MaxCost: r.cfg.Limits.MaxCost, DailyCap: r.cfg.Limits.DailyCap,
		StateDir: r.store.Dir, RunID: r.boxLabel(), Getenv: r.env.Get, Log: log,
		Registries: r.registries(),
		Patience:   cmp.Or(r.cfg.Limits.IdleTimeout, r.cfg.Limits.PassTimeout),
		OnCost:     r.noteCost,
		OnNotice: func(text string) {
			r.out.Printf(term.Warn, "  gateway: %s", text)
			select {
			case r.keys.notices <- text:
			default:
			}
		},
	}
	if r.visitor == "" {
		cfg.Spent = r.recordedCost()
		cfg.Estimated = r.status.get().EstimatedUSD
	}
	if r.gateway, err = egress.New(cfg); err != nil {
		return err
	}
	r.onRelease(func() error { r.showBlocked(); return nil })
	r.onRelease(r.gateway.Close)
	sealed := r.gateway.Open(egress.Access{Role: "check"})
	r.offline = sealed.Env("", "")
	sealed.Close()
	r.noteCost(r.gateway.Total())
	return nil
}

// recordedCost is the run's spend by its own record, which outlasts a lost ledger.
func (r *run) recordedCost() float64 { return max(r.status.get().CostUSD, r.state.Booked) }

func (r *run) noteCost(total float64) {
	r.status.note(func(s *record.Status) {
		s.CostUSD = total
		s.EstimatedUSD = r.gateway.Estimated()
		s.Notional = r.gateway.Notional()
	})
}

// noteSession adds what a closed session refused, and what the gateway has learnt, to the run's record.
func (r *run) noteSession(blocked []egress.Blocked) {
	r.status.note(func(s *record.Status) { s.Notional = r.gateway.Notional() })
	for len(r.keys.notices) > 0 {
		text := r.cleaner.Line(<-r.keys.notices, 600)
		if len(r.state.Warnings) < maxNotices && !slices.Contains(r.state.Warnings, text) {
			r.state.Warnings = append(r.state.Warnings, text)
		}
	}
	for _, b := range blocked {
		b.Fix = r.widenFix(b)
		what := r.cleaner.Line(b.What+": "+b.Reason, 300)
		i := slices.IndexFunc(r.state.Blocked, func(known record.Blocked) bool { return known.What == what })
		if i >= 0 {
			r.state.Blocked[i].Count += b.Count
		} else if len(r.state.Blocked) < 100 {
			r.state.Blocked = append(r.state.Blocked, record.Blocked{What: what, Allow: r.cleaner.Line(b.Fix, 300), AllowIn: b.FixIn, Count: b.Count})
		}
	}
}

// showBlocked lists what the gateway refused, and what would allow it.
func (r *run) showBlocked() {
	blocked := r.state.Blocked
	if len(blocked) == 0 {
		return
	}
	r.out.Printf(term.Bold, "Blocked requests")
	for _, b := range blocked[:min(len(blocked), maxBlockedShown)] {
		r.out.Printf(term.Warn, "  %s (%s)", b.What, term.Count(b.Count, "time", "times"))
		if b.Allow != "" {
			r.out.Printf(term.Plain, "    %s", b.AllowIn.HowToAllow(b.Allow))
		}
	}
	if more := len(blocked) - maxBlockedShown; more > 0 {
		r.out.Printf(term.Plain, "  and %d more, in the report", more)
	}
}
