// Package egress is the gateway: all that a box can reach, decided on the host.
//
// A run makes one [Gateway] with [New], and each box gets a [Session] from
// [Gateway.Open]. The caller hands the session every connection that the box
// makes, gives the box [Session.Env], ends the box when [Session.Halted] is
// closed, and reads what happened from [Session.Close]. No port is opened.
//
// On the model route the gateway guarantees that
//   - the real credential is added and renewed here, and each of its values is removed from replies;
//   - only inference passes, to the operator's own address, account and region for each API;
//   - a request's worst case is reserved on disk before it is sent, so that at
//     the price table's rates no cap is passed, even across a crash.
//
// Registries and named hosts are reached through the same session, as an HTTP
// proxy. They are not metered.
package egress

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ralph-box/ralph-box/egress/internal/ledger"
	"github.com/ralph-box/ralph-box/egress/internal/proxy"
	"github.com/ralph-box/ralph-box/egress/prices"
	"github.com/ralph-box/ralph-box/internal/hint"
)

// Config is what the operator has decided for one run. Money is in US dollars.
type Config struct {
	Routes []Route // at most one for each provider; none is allowed

	// Models, if any, are the only ones allowed. A name also covers its dated
	// snapshots, and * matches any text.
	Models       []string
	HostedSearch bool
	AllowOverage bool
	Prices       map[string]prices.Rates // by model, over the built-in table

	MaxCost  float64 // for the run; 0 allows only what is free
	DailyCap float64 // for all runs in StateDir, by UTC day; 0 is no cap

	// StateDir holds the ledger. A RunID that was used before goes on from its spend so far.
	StateDir, RunID string
	// Spent is the total in the run's own record. It counts if the ledger has lost any of it.
	Spent float64
	// Estimated is the part of Spent that was an upper bound.
	Estimated float64

	// Patience is how long a provider may send nothing, if that is over ten minutes.
	Patience time.Duration

	Registries Registries

	// Getenv gives the host's proxy, CA and package-manager variables. Nil means that none is set.
	Getenv func(string) string

	// Log gets a line of JSON for each request. Like OnCost and OnNotice, it may
	// be nil, is used by one goroutine at a time, and must not close a Session.
	Log      io.Writer
	OnCost   func(runTotal float64)
	OnNotice func(text string) // called once for each text

	// Reservations, used as Log is, gets a line of JSON when a pass sets money aside, and its negative when that is
	// settled. So after a crash, a pass's lines add up to what it was charged for its requests in flight.
	Reservations io.Writer
}

// Gateway holds one run's routes and budget. It is safe for concurrent use.
type Gateway struct {
	cfg       Config
	pace      pace
	routes    map[Provider]*route
	ledger    *ledger.Ledger
	transport *http.Transport
	proxy     *proxy.Proxy
	bundle    []byte
	sources   []RegistrySource
	bodies    *quota
	parsing   sync.Mutex   // one body is indexed at a time, which bounds the memory for it
	estimated atomic.Int64 // a prices.Money

	repliesAreLong atomic.Bool // one has used up its share of the budget

	output  sync.Mutex // guards Log, the callbacks and noticed
	noticed map[string]bool

	mu       sync.Mutex
	sessions map[*Session]bool // nil once closed
}

// pace holds the gateway's intervals.
type pace struct {
	keepAlive time.Duration // of silence, after which the box gets a sign of life
	silence   time.Duration // after which the provider is first given up on
	afterCut  time.Duration // the first pause after a cut reply
}

var usualPace = pace{keepAlive: 25 * time.Second, silence: 10 * time.Minute, afterCut: 2 * time.Second}

// New checks cfg and takes the run's place in the ledger. It opens no connection.
func New(cfg Config) (*Gateway, error) {
	if cfg.Getenv == nil {
		cfg.Getenv = func(string) string { return "" }
	}
	if err := checkAmounts(cfg); err != nil {
		return nil, err
	}
	g := &Gateway{cfg: cfg, pace: usualPace, routes: map[Provider]*route{}, bodies: newQuota(maxBuffered),
		noticed: map[string]bool{}, sessions: map[*Session]bool{}}
	g.pace.silence = max(g.pace.silence, cfg.Patience)
	secure := false
	for _, r := range cfg.Routes {
		if r.Provider == None {
			continue
		}
		checked, err := newRoute(r)
		if err != nil {
			return nil, err
		}
		if g.routes[r.Provider] != nil {
			return nil, fmt.Errorf("two routes for %s", r.Provider)
		}
		g.routes[r.Provider] = checked
		secure = secure || checked.secure
	}
	g.transport = newTransport(cfg.Getenv, secure)
	err := g.openProxy()
	if err != nil {
		return nil, err
	}
	g.ledger, err = ledger.Open(ledger.Config{StateDir: cfg.StateDir, Run: cfg.RunID,
		RunCap: prices.FromDollars(cfg.MaxCost), DailyCap: optionalCap(cfg.DailyCap),
		Spent: prices.FromDollars(cfg.Spent)})
	if err != nil {
		return nil, err
	}
	// What the record never heard of was in flight at a crash, and is charged its worst case.
	unrecorded := g.ledger.Spent() - prices.FromDollars(cfg.Spent)
	g.estimated.Store(int64(prices.FromDollars(cfg.Estimated) + unrecorded))
	return g, nil
}

func checkAmounts(cfg Config) error {
	if !(cfg.MaxCost >= 0 && cfg.DailyCap >= 0) { // written so as to refuse NaN too
		return hint.Errorf("set --max-cost and --daily-cap to amounts in dollars",
			"a spending cap is negative or not a number")
	}
	for model, p := range cfg.Prices {
		for _, rate := range []float64{p.Input, p.Output, p.CacheRead, p.CacheWrite} {
			if !(rate >= 0 && rate <= 1e6) {
				return hint.Errorf("give dollars for a million tokens, from 0 to 1000000",
					"the price of %q has the rate %v", model, rate)
			}
		}
	}
	return nil
}

// optionalCap converts a cap for which 0 means none, so that no other value rounds to none.
func optionalCap(dollars float64) prices.Money {
	switch {
	case dollars == 0:
		return 0
	case dollars > 0:
		return max(prices.FromDollars(dollars), 1)
	}
	return 1
}

// Close closes every session, and lets another process resume the run.
func (g *Gateway) Close() error {
	g.mu.Lock()
	sessions := g.sessions
	g.sessions = nil
	g.mu.Unlock()
	for s := range sessions {
		s.Close()
	}
	for _, r := range g.routes {
		r.Credential.held().Rest()
	}
	g.transport.CloseIdleConnections()
	g.proxy.Close()
	return g.ledger.Close()
}

// Total is what the run has spent, earlier processes included and requests in flight aside.
// It never falls, and holds the settled requests of sessions that are still open.
func (g *Gateway) Total() float64 { return g.ledger.Spent().Dollars() }

// Estimated is the part of Total that is an upper bound, and not the provider's own figure.
func (g *Gateway) Estimated() float64 { return prices.Money(g.estimated.Load()).Dollars() }

// Notional reports whether Total is only what a subscription's use would have cost.
func (g *Gateway) Notional() bool {
	for _, r := range g.routes {
		if r.Credential.Kind != Subscription || r.paid.Load() {
			return false
		}
	}
	return len(g.routes) > 0
}

// Spend is read from a state folder. It counts what dead runs left reserved,
// and not the requests that live runs have in flight.
type Spend struct {
	Run   float64
	Today float64 // by all runs, in this UTC day
}

// ReadSpend needs no Gateway, and creates no folder. runID may be empty.
func ReadSpend(stateDir, runID string) (Spend, error) {
	run, today, err := ledger.Read(stateDir, runID, time.Now())
	return Spend{run.Dollars(), today.Dollars()}, err
}

// PruneSpend forgets the days before yesterday in which no run is live or is
// one for which keep, which should cover all that can be resumed, is true.
func PruneSpend(stateDir string, keep func(runID string) bool) error {
	if keep == nil {
		return errors.New("pruning the spend ledger needs to know which runs to keep")
	}
	return ledger.Prune(stateDir, time.Now(), keep)
}
