package egress

import (
	"time"

	"github.com/ralph-box/ralph-box/egress/prices"
)

// Outcome is what happened in a Session.
type Outcome struct {
	Cost float64 // dollars
	// Estimated is the part of Cost that is an upper bound, for replies that were cut, or had no usage or no price.
	Estimated float64
	Tokens    prices.Tokens // as the provider reported them; an upper bound adds none
	Requests  int           // sent to the provider

	// Models served the replies that succeeded, in order of first use. There are at most 20, in printable ASCII.
	Models []string

	// Limit is what stopped the model route, if anything did, or cut its last reply short. Detail and Fix explain it.
	Limit       Limit
	Detail, Fix string

	// Wait is set when the provider's last word was trouble that time may cure.
	Wait Wait

	Blocked []Blocked // in order of first appearance, at most 50
}

// Limit is a reason for which a session refuses all further model requests.
type Limit string

// The limits. PassCap and RequestCap concern only the pass; the others would stop the next one too.
const (
	NoLimit           Limit = ""
	RunCap            Limit = "max_cost"
	DailyCap          Limit = "daily_cap"
	PassCap           Limit = "max_pass_cost"
	RequestCap        Limit = "request_count"
	CredentialRefused Limit = "credential_refused" // also an account with no credit, or without the model
	LedgerError       Limit = "ledger_error"
)

// Trouble is a passing failure of the provider's.
type Trouble string

// The kinds of trouble.
const (
	NoTrouble   Trouble = ""
	RateLimit   Trouble = "rate_limit"
	UsageWindow Trouble = "usage_window" // also when going on would be paid overage
	Outage      Trouble = "outage"       // also an upstream that cannot be reached
	CutStream   Trouble = "cut_stream"
)

// Wait says why and until when the provider should be left alone.
type Wait struct {
	Trouble Trouble
	Until   time.Time // zero when the provider did not say: back off
	Detail  string
	// Unreachable marks an Outage in which the request failed on its way, with no answer from the provider.
	Unreachable bool
}

// Blocked is one kind of refused request. Its text is printable ASCII of
// bounded length, but the box chose some of it.
type Blocked struct {
	What   string // the method, and the path or host
	Reason string
	Fix    string // the flag or key that would allow it; empty when none would
	FixIn  Place  // where Fix goes
	Count  int

	PrivateHost string // the host whose private address was refused, if that is the cause
}

// Place is where a line of configuration goes. The empty Place is the command line.
type Place string

// The places. Their values are stored with runs.
const (
	InProjectConfig Place = "project"
	InUserConfig    Place = "user"
)

// HowToAllow tells the operator to put fix, a flag or a line of configuration, in its place.
func (p Place) HowToAllow(fix string) string {
	switch p {
	case InUserConfig:
		return "to allow it, put this at the top of your own config.toml (in ~/.config/ralph-box), " +
			"or add to the list there: " + fix
	case InProjectConfig:
		return "to allow it, put this in .ralph/box.toml: " + fix
	}
	return "to allow it: " + fix
}
