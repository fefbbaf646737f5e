// Package prices turns tokens into money, from a dated table.
package prices

import (
	"cmp"
	"math"
	"slices"
	"strings"
)

// Money counts billionths of a dollar, so that sums are exact.
type Money int64

// maxDollars is the largest amount that FromDollars keeps apart.
const maxDollars = 1e8

// FromDollars rounds d to the nearest Money.
func FromDollars(d float64) Money { return Money(math.Round(min(d, maxDollars) * 1e9)) }

// Dollars is m in dollars.
func (m Money) Dollars() float64 { return float64(m) / 1e9 }

// Usage counts what a provider bills. No class includes another.
type Usage struct {
	Input, Output, CacheRead, CacheWrite int64
	CacheWriteLong                       int64 // written with the longer lifetime: Anthropic's 1h, OpenAI's 12h
	Searches                             int64
}

// Prompt counts the input of every class.
func (u Usage) Prompt() int64 { return u.Input + u.CacheRead + u.CacheWrite + u.CacheWriteLong }

// Tokens is u as it is reported: without the searches, and with cache writes of both lifetimes together.
func (u Usage) Tokens() Tokens {
	return Tokens{Input: u.Input, Output: u.Output, CacheRead: u.CacheRead, CacheWrite: u.CacheWrite + u.CacheWriteLong}
}

// Tokens counts tokens by class, as logs and records show them. No class includes another.
type Tokens struct {
	Input      int64 `json:"input"`
	Output     int64 `json:"output"`
	CacheRead  int64 `json:"cache_read"`
	CacheWrite int64 `json:"cache_write"`
}

// Plus adds two counts, class by class.
func (t Tokens) Plus(other Tokens) Tokens {
	t.Input += other.Input
	t.Output += other.Output
	t.CacheRead += other.CacheRead
	t.CacheWrite += other.CacheWrite
	return t
}

// Rates is the price that a user gives for a model, in dollars a million tokens.
type Rates struct {
	Input      float64 `json:"input" toml:"input"`
	Output     float64 `json:"output" toml:"output"`
	CacheRead  float64 `json:"cache_read" toml:"cache_read"`
	CacheWrite float64 `json:"cache_write" toml:"cache_write"`
}

// WithCacheRates fills in the cache rates that are 0, so that leaving one out never makes tokens free:
// a read costs as much as input, and a write twice as much.
func (r Rates) WithCacheRates() Rates {
	r.CacheRead = cmp.Or(r.CacheRead, r.Input)
	r.CacheWrite = cmp.Or(r.CacheWrite, 2*r.Input)
	return r
}

// Price is what a model charges.
type Price struct {
	// Dollars for a million tokens.
	Input, Output, CacheRead, CacheWrite, CacheWriteLong float64

	Search    float64 // dollars for one hosted search
	MaxOutput int64   // the longest reply, in tokens; 0 when unknown

	LongPrompt Surcharge
	Priority   float64 // what OpenAI's priority tier multiplies every rate by
}

// Surcharge multiplies the rates of a whole request whose prompt has more than Above tokens. The zero value is none.
type Surcharge struct {
	Above         int64
	Input, Output float64
}

// Tier is how a request was served, where that changes its price.
type Tier int

// The tiers, from the cheapest.
const (
	Flex Tier = iota - 1
	Standard
	Regional // in one part of the world only
	Priority
)

// At is p in a tier.
func (p Price) At(t Tier) Price {
	switch t {
	case Flex:
		return p.Times(0.5)
	case Regional:
		return p.Times(RegionalFactor)
	case Priority:
		return p.Times(p.Priority)
	}
	return p
}

// Times multiplies the rates for tokens.
func (p Price) Times(factor float64) Price {
	for _, rate := range p.rates() {
		*rate *= factor
	}
	return p
}

// AtLeast raises each rate to other's.
func (p Price) AtLeast(other Price) Price {
	floors := other.rates()
	for i, rate := range p.rates() {
		*rate = max(*rate, *floors[i])
	}
	p.LongPrompt = cmp.Or(p.LongPrompt, other.LongPrompt)
	return p
}

func (p *Price) rates() []*float64 {
	return []*float64{&p.Input, &p.Output, &p.CacheRead, &p.CacheWrite, &p.CacheWriteLong}
}

// Cost is what u comes to.
func (p Price) Cost(u Usage) Money {
	input := float64(u.Input)*p.Input + float64(u.CacheRead)*p.CacheRead +
		float64(u.CacheWrite)*p.CacheWrite + float64(u.CacheWriteLong)*p.CacheWriteLong
	output := float64(u.Output) * p.Output
	if long := p.LongPrompt; long.Above > 0 && u.Prompt() > long.Above {
		input *= long.Input
		output *= long.Output
	}
	return FromDollars((input+output)/1e6 + float64(u.Searches)*p.Search)
}

// Costliest puts n input tokens in the class that costs most, of those that
// the request can be billed in.
func (p Price) Costliest(n int64, cacheWrite, cacheWriteLong bool) Usage {
	worst := Usage{Input: n}
	rate := p.Input
	if p.CacheRead > rate {
		worst = Usage{CacheRead: n}
		rate = p.CacheRead
	}
	if cacheWrite && p.CacheWrite > rate {
		worst = Usage{CacheWrite: n}
		rate = p.CacheWrite
	}
	if cacheWriteLong && p.CacheWriteLong > rate {
		worst = Usage{CacheWriteLong: n}
	}
	return worst
}

// Complete fills in what p leaves out, never below what the provider is
// known to charge for it.
func Complete(provider string, p Price) Price {
	t := table[provider]
	if p.CacheRead == 0 {
		p.CacheRead = p.Input
	}
	if p.CacheWrite == 0 {
		p.CacheWrite = p.Input * t.write
	}
	if p.CacheWriteLong == 0 {
		p.CacheWriteLong = max(p.CacheWrite, p.Input*t.writeLong)
	}
	p.Search = t.search
	p.Priority = cmp.Or(p.Priority, usualPriority)
	return p
}

// Lookup finds a model in the table, under any seller's spelling and on any
// route. For one that is not there it returns Highest, and false.
func Lookup(provider, model string) (Price, bool) {
	p, ok := find(MakersName(model)) // a snapshot may cost more than its family
	if !ok {
		p, ok = find(Canonical(model))
	}
	if !ok {
		return Highest(provider), false
	}
	if inOneRegion(model) {
		p = p.At(Regional)
	}
	return p, true
}

func find(name string) (Price, bool) {
	for maker, listed := range table {
		for _, r := range slices.Concat(listed.rows, cloudsOnly[maker]) {
			if slices.Contains(strings.Fields(r.names), name) {
				return Complete(maker, r.price()), true
			}
		}
	}
	return Price{}, false
}

// Highest is the most that any of the provider's models charges, class by class.
func Highest(provider string) Price {
	p := Price{Priority: highestPriority}
	for _, r := range table[provider].rows {
		p = p.AtLeast(Price{Input: r.input, Output: r.output, CacheRead: r.cacheRead})
	}
	p.LongPrompt = table[provider].longPrompt
	return Complete(provider, p)
}

// Models lists the names in a provider's part of the table.
func Models(provider string) []string {
	var names []string
	for _, r := range table[provider].rows {
		names = append(names, strings.Fields(r.names)...)
	}
	return names
}
