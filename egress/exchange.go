package egress

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strings"
	"time"

	"github.com/ralph-box/ralph-box/egress/internal/filter"
	"github.com/ralph-box/ralph-box/egress/internal/ledger"
	"github.com/ralph-box/ralph-box/egress/internal/meter"
	"github.com/ralph-box/ralph-box/egress/prices"
	"github.com/ralph-box/ralph-box/internal/awake"
)

const (
	// longestRetry is the longest wait left to the agent. Some sleep through any that they are told of.
	longestRetry = time.Minute
	maxErrorBody = 64 << 10
)

// exchange is one admitted request and its reply.
type exchange struct {
	*Session
	endpoint endpoint
	request  *filter.Request
	id       string // what the service calls the model
	renewal  error  // why a credential that was refused could not be renewed

	listed  prices.Price // the model's, in the standard tier
	price   prices.Price // the most that its tokens can cost
	prompt  int64        // the most tokens that the prompt can have
	counted int64        // the same by the provider's counter, or 0
	hold    *ledger.Hold // nil for a call that is free
	output  int64        // the most tokens that the reply can have
	newCap  int64        // the cap to write into the request, or 0
	lowered bool         // the output cap was lowered for want of money

	entry        entry
	billable     bool // the provider may have generated a reply
	reading      meter.Reading
	sentAt       time.Time
	sentByWall   time.Time     // the same by the clock that runs on while the machine sleeps
	patience     time.Duration // how long the provider may be silent
	cut          bool          // the provider's side ended the reply early
	modelStopped bool          // when the reply ended early, the model did too
}

func (x *exchange) reportsSearches() bool { return x.endpoint.API != filter.Chat }

// forward sends the request and relays the reply. Whatever happens, it settles and logs once.
func (x *exchange) forward(w http.ResponseWriter, r *http.Request) {
	x.entry = entry{
		Method: r.Method, Path: printable(r.URL.Path), Decision: allowed, Model: x.request.Model, OutputCap: x.newCap,
	}
	defer x.finish(r)
	ctx, hangUp := context.WithCancel(r.Context())
	defer hangUp()
	x.patience = x.route.history.patience(x.gateway.pace.silence)
	silence := awake.AfterFunc(x.patience, func() {
		x.route.history.noteSilence(x.patience)
		hangUp()
	})
	defer silence.Stop()
	x.sentAt = time.Now()
	x.sentByWall = x.sentAt.Round(0)
	resp, sent, err := x.sendOwn(ctx, r)
	if err != nil {
		x.billable = sent
		if r.Context().Err() != nil {
			x.boxLeft()
			panic(http.ErrAbortHandler)
		}
		if d := x.refusedBefore(err); d != nil {
			x.answer(w, d)
			return
		}
		x.cut = sent
		x.modelStopped = x.request.Stream && ctx.Err() == nil
		detail := "the provider cannot be reached" + x.route.quote(err.Error())
		silent := ctx.Err() != nil
		if silent {
			detail = "the provider sent nothing for " + x.patience.String() + "; --idle-timeout allows longer"
		}
		x.failed(Wait{Trouble: Outage, Detail: detail, Unreachable: !silent})
		x.answer(w, &denial{status: http.StatusBadGateway, reason: "the provider cannot be reached"})
		return
	}
	defer resp.Body.Close()
	x.entry.Status = resp.StatusCode
	// A server in between has given up on the provider, which may have been at work.
	x.cut = resp.StatusCode == http.StatusGatewayTimeout || resp.StatusCode == 524
	x.modelStopped = x.cut && x.request.Stream && x.route.row.dialect.stopsWithCall
	x.billable = resp.StatusCode < 300 || x.cut
	encoding := resp.Header.Get("Content-Encoding")
	switch {
	case resp.StatusCode < 200 || resp.StatusCode/100 == 3:
		x.unusable(w, fmt.Sprintf("the upstream answered %d, and redirects are not followed; check its URL",
			resp.StatusCode))
	case encoding != "" && encoding != "identity":
		x.unusable(w, "the upstream compressed its reply unasked")
	case resp.StatusCode >= 400:
		x.relayError(w, resp)
	default:
		x.relay(w, r, resp, silence)
	}
}

func (x *exchange) boxLeft() {
	x.entry.Reason = abandoned.reason
	x.modelStopped = x.request.Stream && x.route.stopsAtHangUp
}

func (x *exchange) unusable(w http.ResponseWriter, reason string) {
	x.entry.Reason = reason
	x.heard(Wait{})
	x.gateway.notice(reason)
	w.Header().Set("X-Should-Retry", "false")
	x.answer(w, &denial{status: http.StatusBadGateway, reason: reason})
}

func (x *exchange) failed(w Wait) {
	x.entry.Reason = w.Detail
	x.heard(w)
}

func (x *exchange) copyHeaders(w http.ResponseWriter, resp *http.Response) {
	kept := keepHeaders(resp.Header, replyHeaders)
	forms := x.route.secretForms()
	for name, values := range kept {
		for i := range values {
			values[i] = string((&redactor{forms: forms}).next([]byte(values[i]), true))
		}
		for _, secret := range forms {
			if strings.Contains(strings.ToLower(name), strings.ToLower(string(secret))) {
				delete(kept, name)
			}
		}
	}
	maps.Copy(w.Header(), kept)
}

// relay passes a successful reply on as it arrives, and meters it on the way.
func (x *exchange) relay(w http.ResponseWriter, r *http.Request, resp *http.Response, silence *awake.Timer) {
	if signal := meter.Classify(resp.StatusCode, resp.Header, nil, time.Now()); signal.Kind == meter.Overage {
		x.signalled(signal, resp.StatusCode)
	}
	x.copyHeaders(w, resp)
	w.WriteHeader(resp.StatusCode)
	control := http.NewResponseController(w)
	stream := strings.HasPrefix(strings.ToLower(resp.Header.Get("Content-Type")), "text/event-stream")
	m := meter.New(x.endpoint.API, stream, x.request.CacheWriteLong)
	redact := x.route.redactor()
	buf := make([]byte, 16<<10)
	var readErr error
	writeErr := control.Flush()
	for readErr == nil && writeErr == nil {
		var n int
		n, readErr = resp.Body.Read(buf)
		silence.Reset(x.patience)
		_, _ = m.Write(buf[:n])
		_, writeErr = w.Write(redact.next(buf[:n], errors.Is(readErr, io.EOF)))
		if writeErr == nil {
			writeErr = control.Flush()
		}
	}
	x.reading = m.Finish()
	if x.route.row.premium != nil && x.reading.Tier == prices.Regional { // its price has that already
		x.reading.Tier = prices.Standard
	}
	switch {
	case x.reading.Failure != "":
		x.entry.Reason = "the reply ended in the error " + printable(x.route.scrub(x.reading.Failure))
		x.cut = x.reading.Began
		x.modelStopped = true
		x.signalled(x.reading.Signal(resp.Header, time.Now()), resp.StatusCode)
	case x.reading.Ended:
		x.heard(Wait{})
		if !x.endpoint.Counting {
			x.route.history.cuts.noteWhole()
			x.cuts.noteWhole()
			x.route.history.noteServed(x.request.Model)
			x.served(printable(x.route.scrub(cmp.Or(x.reading.Model, x.request.Model))))
		}
	case writeErr != nil || r.Context().Err() != nil:
		x.boxLeft()
	default:
		x.cut = true
		x.modelStopped = true
		x.failed(Wait{Trouble: CutStream, Detail: "the provider's reply was cut short"})
	}
	if !x.reading.Ended {
		panic(http.ErrAbortHandler) // a clean end would pass for a whole reply
	}
}

func (x *exchange) relayError(w http.ResponseWriter, resp *http.Response) {
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxErrorBody))
	signal := meter.Classify(resp.StatusCode, resp.Header, body, time.Now())
	// A refused key's message can quote part of it, so the box gets ours.
	if d := x.signalled(signal, resp.StatusCode); d != nil {
		x.answer(w, d)
		return
	}
	x.copyHeaders(w, resp)
	body = x.route.redactor().next(body, err == nil && len(body) < maxErrorBody)
	writeWhole(w, resp.StatusCode, body)
}

// signalled acts on what the provider said, and returns a denial if that stops the session.
func (x *exchange) signalled(signal meter.Signal, status int) *denial {
	if d := x.refusedBy(signal, status); d != nil {
		return d
	}
	r := x.route
	w := Wait{Until: signal.Until}
	switch signal.Kind {
	case meter.Overage:
		if x.gateway.cfg.AllowOverage {
			r.paid.Store(true)
			x.gateway.notice("the subscription's allowance is used up, and requests are now paid overage")
			return nil
		}
		if w.Until.IsZero() {
			w.Until = time.Now().Add(time.Hour)
		}
		w.Trouble = UsageWindow
		w.Detail = "the subscription's allowance is used up; --allow-overage would go on at a price"
		r.overage.Store(&w)
	case meter.UsageWindow:
		w.Trouble = UsageWindow
		w.Detail = "the usage window is used up"
	case meter.RateLimit:
		w.Trouble = RateLimit
		w.Detail = "the provider's rate limit was reached"
	case meter.Outage:
		w.Trouble = Outage
		w.Detail = fmt.Sprintf("the provider is failing (status %d)", status)
		if status < 300 {
			w.Detail = "the provider's reply ended in an error"
		}
	default:
		x.heard(Wait{})
		return nil
	}
	if signal.Words != "" {
		w.Detail += ": " + printable(r.scrub(signal.Words))
	}
	x.failed(w)
	if w.Trouble == UsageWindow || time.Until(w.Until) > longestRetry {
		return x.pause(w)
	}
	return nil
}

func (x *exchange) finish(r *http.Request) {
	var cost prices.Money
	if x.billable && x.hold != nil {
		cost, x.entry.Estimated = x.bill(r)
		x.noteTruncation()
		x.learnPrompt()
		x.learnPrice(cost)
	}
	if x.cut && cost > 0 {
		x.route.history.cuts.noteCut(x.sentAt, x.gateway.pace.afterCut)
		x.cuts.noteCut(x.sentAt, x.gateway.pace.afterCut)
	}
	if x.entry.Estimated {
		x.gateway.estimated.Add(int64(cost))
	}
	x.settle(cost)
	tokens := x.reading.Usage.Tokens()
	x.entry.Tokens = &tokens
	x.entry.Cost = cost.Dollars()
	x.mu.Lock()
	x.cost += cost
	if x.entry.Estimated {
		x.estimated += cost
	}
	x.outcome.Requests++
	x.outcome.Tokens = x.outcome.Tokens.Plus(tokens)
	x.mu.Unlock()
	x.log(x.entry)
}
