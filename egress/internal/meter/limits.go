package meter

import (
	"cmp"
	"math"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// Kind is what a reply says about the provider or the account.
type Kind int

// The kinds of Signal.
const (
	Fine        Kind = iota // nothing, or an error that is the request's own
	RateLimit               // too much in a short time
	UsageWindow             // an allowance of hours or days is used up
	Overage                 // that allowance is used up, and more requests would be paid for
	Outage
	BadCredential
	NoCredit
	NoAccess // the account cannot use the model, or not in this region
	Denied   // a 403 or a 404 that does not say why
)

// Signal is a Kind, and when it ends if the provider said so.
type Signal struct {
	Kind  Kind
	Until time.Time
	Words string // the provider's, not yet cleaned. Those on a refused key may quote it
}

const (
	unified     = "Anthropic-Ratelimit-Unified-"
	longestWait = 32 * 24 * time.Hour
)

// latest keeps the latest time that lies ahead, within reason.
type latest struct{ now, at time.Time }

func (l *latest) in(seconds float64) {
	if seconds > 0 {
		wait := time.Duration(math.Min(seconds, longestWait.Seconds()) * float64(time.Second))
		if t := l.now.Add(wait); t.After(l.at) {
			l.at = t
		}
	}
}

func (l *latest) unix(seconds float64) { l.in(seconds - float64(l.now.UnixMilli())/1e3) }

// text reads a duration or a date, in any form that a provider uses.
func (l *latest) text(s string) {
	if d, err := time.ParseDuration(s); err == nil {
		l.in(d.Seconds())
	} else if t, err := time.Parse(time.RFC3339, s); err == nil {
		l.in(t.Sub(l.now).Seconds())
	} else if t, err := http.ParseTime(s); err == nil {
		l.in(t.Sub(l.now).Seconds())
	}
}

func number(h http.Header, key string) float64 {
	n, _ := strconv.ParseFloat(h.Get(key), 64) // 0 when it is not one
	return n
}

// Classify reads a reply's status and headers, and the body of an error.
func Classify(status int, h http.Header, body []byte, now time.Time) Signal {
	e := errorIn(body)
	e.aws, _, _ = strings.Cut(h.Get("X-Amzn-Errortype"), ":")
	return classify(status, h, e, now)
}

func classify(status int, h http.Header, e apiError, now time.Time) Signal {
	until := &latest{now: now}
	spent := windowSpent(h, until)
	if status < 300 {
		paid := h.Get(unified+"Overage-In-Use") == "true"
		payable := h.Get(unified+"Status") == "rejected" ||
			strings.HasPrefix(h.Get(unified+"Overage-Status"), "allowed") ||
			strings.EqualFold(h.Get("X-Codex-Credits-Has-Credits"), "true")
		if !paid && (!spent || !payable) {
			return Signal{}
		}
		if until.at.IsZero() {
			until.unix(number(h, unified+"Reset"))
		}
		return Signal{Kind: Overage, Until: until.at}
	}
	for _, d := range e.Details {
		until.text(d.RetryDelay)
		for _, v := range d.Violations {
			spent = spent || strings.Contains(v.QuotaID, "PerDay")
		}
	}
	until.in(number(h, "Retry-After"))
	until.in(number(h, "Retry-After-Ms") / 1000)
	until.text(h.Get("Retry-After"))
	switch {
	case e.badCredential(status):
		return Signal{Kind: BadCredential, Words: e.Message}
	case e.noCredit(status):
		return Signal{Kind: NoCredit, Words: cmp.Or(e.Message, e.name())}
	case e.noAccess(status):
		return Signal{Kind: NoAccess, Words: cmp.Or(e.Message, e.name())}
	case status == 403 || status == 404:
		return Signal{Kind: Denied, Words: e.Message}
	case status == 429 && (spent || e.is("usage_limit_reached")):
		until.unix(e.ResetsAt)
		until.in(e.ResetsIn)
		return Signal{Kind: UsageWindow, Until: until.at, Words: e.Message}
	case status == 429:
		if m := tryAgainIn.FindStringSubmatch(e.Message); m != nil {
			until.text(m[1])
		}
		if until.at.IsZero() {
			emptyBuckets(h, until)
		}
		return Signal{Kind: RateLimit, Until: until.at, Words: e.Message}
	case status >= 500 || status == 408:
		return Signal{Kind: Outage, Until: until.at, Words: e.Message}
	}
	return Signal{}
}

// windowSpent reports whether one of a subscription's windows is used up.
func windowSpent(h http.Header, until *latest) (spent bool) {
	if h.Get(unified+"Status") == "rejected" {
		spent = true
		until.unix(number(h, unified+"Reset"))
	}
	for _, w := range []struct {
		used  string
		full  float64
		reset string
	}{
		{unified + "5h-Utilization", 1, unified + "5h-Reset"},
		{unified + "7d-Utilization", 1, unified + "7d-Reset"},
		{"X-Codex-Primary-Used-Percent", 100, "X-Codex-Primary-Reset-At"},
		{"X-Codex-Secondary-Used-Percent", 100, "X-Codex-Secondary-Reset-At"},
	} {
		if number(h, w.used) >= w.full {
			spent = true
			until.unix(number(h, w.reset))
		}
	}
	return spent
}

func emptyBuckets(h http.Header, until *latest) {
	for _, bucket := range []string{"Requests", "Tokens", "Input-Tokens", "Output-Tokens"} {
		if h.Get("Anthropic-Ratelimit-"+bucket+"-Remaining") == "0" {
			until.text(h.Get("Anthropic-Ratelimit-" + bucket + "-Reset"))
		}
		if h.Get("X-Ratelimit-Remaining-"+bucket) == "0" {
			until.text(h.Get("X-Ratelimit-Reset-" + bucket))
		}
	}
}
