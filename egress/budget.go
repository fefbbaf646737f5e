package egress

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"sort"
	"time"

	"github.com/ralph-box/ralph-box/egress/internal/ledger"
	"github.com/ralph-box/ralph-box/egress/prices"
)

const (
	// defaultOutput caps a request that has no cap, to a model whose own is unknown.
	// It is also the lowest that is set without asking the provider's counter, or to leave room for other sessions.
	defaultOutput = 32000

	// A model writes unseen, as it reasons, at no more than the faster of these two rates.
	unseenTokensPerSecond  = 500
	unseenDollarsPerSecond = 0.02 // cheap models are the fast ones
	// stopTime is how long it may go on after its reply was cut.
	stopTime = 5 * time.Second
)

// worst is the most that the request can cost with a reply of so many tokens.
func (x *exchange) worst(output int64) prices.Money {
	u := x.price.Costliest(x.request.BilledInput(x.prompt), x.request.CacheWrite, x.request.CacheWriteLong)
	u.Output = x.request.BilledOutput(output)
	u.Searches = x.request.MaxSearches
	return x.price.Cost(u)
}

// reserve sets aside the request's worst case, lowering its output cap if it must.
func (x *exchange) reserve(r *http.Request) *denial {
	x.listed = x.gateway.price(x.route, x.request.Model, x.id)
	x.output = cmp.Or(x.request.MaxOutput, x.listed.MaxOutput)
	if x.output == 0 {
		x.output, x.newCap = defaultOutput, defaultOutput
	}
	x.prompt = x.request.MaxPrompt
	if tokens, ok := x.route.history.prefixBound(x.request); ok {
		x.prompt = min(x.prompt, tokens)
	}
	err := x.holdFor(r.Context(), min(x.output, defaultOutput))
	if _, over := errors.AsType[*ledger.CapError](err); over {
		x.askCounter(r)
		err = x.holdFor(r.Context(), x.request.MinOutput)
	}
	if over, ok := errors.AsType[*ledger.CapError](err); ok {
		return x.overCap(over)
	}
	if errors.Is(err, context.Canceled) {
		return abandoned
	}
	if err != nil {
		return x.ledgerFailed(err)
	}
	if x.worst(x.output) > x.hold.Amount {
		tooCostly := func(tokens int) bool { return x.worst(int64(tokens)) > x.hold.Amount }
		x.output = int64(sort.Search(int(x.output), tooCostly)) - 1
		x.newCap = x.output
		x.lowered = true
	}
	return nil
}

// holdFor reserves what it can for the whole reply, and at least enough for so many tokens of it.
func (x *exchange) holdFor(ctx context.Context, least int64) (err error) {
	for {
		x.price = x.highestPrice()
		x.hold, err = x.gateway.ledger.Reserve(ctx, &x.budget, ledger.Ask{
			Want: x.worst(x.output), Least: x.worst(least), Among: x.gateway.sharers(), Enough: x.worst(defaultOutput),
		})
		if err != nil {
			return err
		}
		x.logReserved(x.hold.Amount)
		// The replies that it waited for may have shown a higher price.
		if x.price.AtLeast(x.highestPrice()) == x.price {
			return nil
		}
		x.settle(0)
	}
}

// sharers is how many sessions the budget is shared out among.
func (g *Gateway) sharers() (n int) {
	if g.repliesAreLong.Load() {
		return 1
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	for s := range g.sessions {
		if s.route != nil {
			n++
		}
	}
	return n
}

var caps = map[ledger.Cap]struct {
	limit Limit
	fix   string
}{
	ledger.RunCap:   {RunCap, "raise --max-cost"},
	ledger.DailyCap: {DailyCap, "raise --daily-cap, or wait for the next UTC day"},
	ledger.PassCap:  {PassCap, "raise --max-pass-cost"},
}

// truncation is a reply that used up an output cap which was lowered for want of money.
type truncation struct {
	under  ledger.Cap
	tokens int64
}

// noteTruncation records whether the session's last reply was a truncation. Some agents give up
// at such a reply, and the fault is then the cap's although no request was refused.
func (x *exchange) noteTruncation() {
	usedUp := x.lowered && x.reading.Usage.Output >= x.output
	if usedUp && !x.hold.Short {
		x.gateway.repliesAreLong.Store(true)
		x.gateway.notice("a reply outgrew its lane's share of the budget, so requests now reserve in full, " +
			"and more of them may wait; a higher cap lets more run at once")
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	x.truncated = nil
	if usedUp && x.hold.Short {
		x.truncated = &truncation{x.hold.Under, x.output}
	}
}

func (t *truncation) explain(o *Outcome) {
	o.Limit = caps[t.under].limit
	o.Detail = fmt.Sprintf("%s left room for only %d tokens of the last reply", t.under, t.tokens)
	o.Fix = caps[t.under].fix
}

func (x *exchange) overCap(over *ledger.CapError) *denial {
	d := &denial{status: http.StatusPaymentRequired, reason: over.Error(), fix: caps[over.Cap].fix}
	if x.request.Files > 0 && x.prompt == x.request.MaxPrompt { // the session goes on, since other requests may fit
		d.status = http.StatusForbidden
		d.reason = "the provider did not count a PDF or a recording, and a full context window does not fit the cap"
		return d
	}
	return x.stop(caps[over.Cap].limit, d)
}

func (x *exchange) ledgerFailed(err error) *denial {
	return x.stop(LedgerError, &denial{
		status: http.StatusPaymentRequired,
		reason: "spend cannot be recorded: " + err.Error(),
		public: "spend cannot be recorded",
		fix:    "free some disk space, check that the state folder is writable, and resume",
	})
}

// bill is what a reply that may have been generated costs: its own figures if
// they are final, else a bound that uses as much of them as can be trusted.
func (x *exchange) bill(from *http.Request) (cost prices.Money, estimated bool) {
	r := x.reading
	failedAtOnce := r.Failure != "" && !r.Began
	if x.request.MaxSearches > 0 && !x.reportsSearches() && !failedAtOnce {
		r.Usage.Searches = x.request.MaxSearches
	}
	if r.Final || failedAtOnce {
		if r.Cost > 0 {
			return r.Cost, false
		}
		_, known := x.servedPrice(r)
		return x.tableCost(r), r.FellBack || !known
	}
	output := x.outputBound()
	served, _ := x.servedPrice(r)
	u := r.Usage
	u.Output = max(u.Output, output)
	if r.InputKnown && x.request.Simple() {
		return max(x.price.AtLeast(served).Cost(u), r.Cost), true
	}
	x.askCounter(from)
	x.price = x.highestPrice().AtLeast(served)
	return max(min(x.worst(output), x.hold.Amount), x.price.Cost(u), r.Cost), true
}

// outputBound is the most that the model can have written for a reply with no final count.
func (x *exchange) outputBound() int64 {
	if !x.modelStopped {
		return x.output
	}
	rate := max(unseenTokensPerSecond, unseenDollarsPerSecond*1e6/x.listed.Output)
	ran := max(time.Since(x.sentAt), time.Since(x.sentByWall))
	unseen := rate * (ran + stopTime).Seconds()
	return int64(min(float64(x.output), float64(x.reading.Streamed)+unseen))
}

// settle replaces the reservation, if there is one, by cost.
func (x *exchange) settle(cost prices.Money) {
	if x.hold == nil {
		return
	}
	g := x.gateway
	if cost > x.hold.Amount {
		const text = "%s billed a request to %q for more than its worst case; later ones reserve that much more"
		g.notice(fmt.Sprintf(text, x.route.row.name, x.request.Model))
	}
	x.logReserved(-x.hold.Amount)
	if err := x.hold.Settle(cost); err != nil {
		x.ledgerFailed(err)
	}
	x.hold = nil
	if cost > 0 && g.cfg.OnCost != nil {
		g.output.Lock()
		defer g.output.Unlock()
		g.cfg.OnCost(g.Total())
	}
}
