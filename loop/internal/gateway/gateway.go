// Package gateway joins a run to its egress gateway, and passes on what that
// spends, learns and refuses.
package gateway

import (
	"maps"
	"slices"

	"github.com/ralph-box/ralph-box/egress"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/loop/internal/progress"
	"github.com/ralph-box/ralph-box/sandbox"
)

// Gateway is a run's way out, and its meter.
type Gateway interface {
	Open(egress.Access) Session
	// Total is what the run has spent, its earlier processes included.
	Total() float64
	Notional() bool
	// Offline returns the variables of a box that has no route.
	Offline() []string
}

// Session is one box's way out, as [egress.Session] has it.
type Session interface {
	sandbox.Route
	Env(addr, caFile string) []string
	TrustFiles(caFile string) map[string][]byte
	Halted() <-chan struct{}
	Close() egress.Outcome
}

// TrustFiles returns the certificates that a box with registries must trust.
func TrustFiles(s Session, caFile string) (files []sandbox.File) {
	byPath := s.TrustFiles(caFile)
	for _, path := range slices.Sorted(maps.Keys(byPath)) {
		files = append(files, sandbox.File{Path: path, Data: byPath[path]})
	}
	return files
}

// Live is the real Gateway.
type Live struct {
	*egress.Gateway
	report  *progress.Reporter
	private egress.PrivateRegistries
	offline []string
}

// Start takes the run's place in the ledger. private are the registries that the gateway will refuse for their address.
func Start(cfg egress.Config, private egress.PrivateRegistries, report *progress.Reporter) (*Live, error) {
	g := &Live{report: report, private: private}
	cfg.OnCost = g.showCost
	cfg.OnNotice = report.GatewayNotice
	var err error
	g.Gateway, err = egress.New(cfg)
	if err != nil {
		return nil, err
	}
	sealed := g.Gateway.Open(egress.Access{Role: "check"})
	g.offline = sealed.Env("", "")
	sealed.Close()
	g.showCost(g.Total())
	return g, nil
}

func (g *Live) showCost(total float64) {
	g.report.Status.Note(func(s *record.Status) {
		s.CostUSD = total
		s.EstimatedUSD = g.Estimated()
		s.Notional = g.Notional()
	})
}

// Offline returns the variables of a box that has no route.
func (g *Live) Offline() []string { return g.offline }

// Open starts a session, which the caller must close once.
func (g *Live) Open(access egress.Access) Session { return session{g.Gateway.Open(access), g} }

type session struct {
	*egress.Session
	gateway *Live
}

func (s session) Close() egress.Outcome {
	g := s.gateway
	outcome := s.Session.Close()
	g.report.Status.Note(func(s *record.Status) { s.Notional = g.Notional() })
	for _, b := range outcome.Blocked {
		if slices.Contains(g.private.Hosts, b.PrivateHost) {
			b.Fix = g.private.Line // which allows all of those registries at once
		}
		g.report.Block(b)
	}
	return outcome
}
