package egress

import (
	"fmt"
	"net/http"
	"slices"

	"github.com/ralph-box/ralph-box/egress/internal/filter"
	"github.com/ralph-box/ralph-box/egress/internal/meter"
	"github.com/ralph-box/ralph-box/egress/prices"
)

// checkModels refuses a request that could reach a model which the operator
// has ruled out, or whose price nobody has given or accepted.
func (s *Session) checkModels(req *filter.Request) *denial {
	g := s.gateway
	if req.AnyFallback && len(g.cfg.Models) > 0 {
		return &denial{status: http.StatusForbidden, reason: "the request lets the provider choose another model",
			fix: "remove models from your config"}
	}
	for _, model := range append([]string{req.Model}, req.Fallbacks...) {
		listed := matchesModel(g.cfg.Models, model)
		if len(g.cfg.Models) > 0 && !listed {
			return &denial{status: http.StatusForbidden, reason: fmt.Sprintf("the model %q is not allowed", model),
				fix: "add it to models in your config"}
		}
		if !g.hasPrice(s.route.Provider, model) && !listed && !matchesModel(s.route.Models, model) {
			return &denial{status: http.StatusForbidden, reason: fmt.Sprintf("the model %q has no price", model),
				fix: fmt.Sprintf("put its input and output rates under [prices.%q] in your config", model)}
		}
	}
	return nil
}

func matchesModel(patterns []string, model string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		return matches(pattern, model) || matches(pattern, prices.Family(model))
	})
}

func (g *Gateway) hasPrice(p Provider, model string) bool {
	_, inTable := prices.Lookup(string(p), model)
	_, inConfig := g.ownPrice(model)
	return inTable || inConfig
}

func (g *Gateway) ownPrice(model string) (prices.Rates, bool) {
	for _, name := range []string{model, prices.Family(model), prices.Canonical(model)} {
		if own, ok := g.cfg.Prices[name]; ok {
			return own.WithCacheRates(), true
		}
	}
	return prices.Rates{}, false
}

// price returns a model's price in the standard tier.
func (g *Gateway) price(p Provider, model string) prices.Price {
	listed, known := prices.Lookup(string(p), model)
	if own, ok := g.ownPrice(model); ok {
		price := prices.Price{
			Input: own.Input, Output: own.Output, CacheRead: own.CacheRead, CacheWrite: own.CacheWrite,
		}
		if known {
			price.MaxOutput = listed.MaxOutput
			price.Priority = listed.Priority
			price.LongPrompt = listed.LongPrompt
		}
		return prices.Complete(string(p), price)
	}
	if !known {
		const text = "the price table of %s lacks %q, " +
			"so a reply that names no cost is charged at the dearest %s rates, $%g in and $%g out a million tokens; " +
			"put its input and output rates under [prices.%[2]q] in your config.toml"
		g.noticeAmong(maxUnpriced, fmt.Sprintf(text, prices.Date, model, p, listed.Input, listed.Output))
	}
	return listed
}

// anyModelsPrice covers every model that may work on the request.
func (x *exchange) anyModelsPrice() prices.Price {
	price := x.listed
	for _, model := range x.request.Fallbacks {
		price = price.AtLeast(x.gateway.price(x.route.Provider, model))
	}
	if x.request.AnyFallback {
		price = price.AtLeast(prices.Highest(string(x.route.Provider)))
	}
	return price
}

// highestPrice is the most that the request's tokens can cost, by all that the run has learnt.
func (x *exchange) highestPrice() prices.Price {
	h := &x.route.history
	model := x.request.Model
	_, own := x.gateway.ownPrice(model)
	price := x.anyModelsPrice()
	h.mu.Lock()
	defer h.mu.Unlock()
	tier := h.tier
	switch {
	case x.request.OwnTier:
		tier = prices.Standard
	case !h.tierSeen[model] && !own && !h.noCounter[model]:
		// Only a reply shows the account's default. A server with no counter is not one that has such accounts.
		tier = providers[x.route.Provider].highestTier
	}
	return price.At(tier).AtLeast(h.floors[model])
}

// tableCost is what usage comes to at the rates of the models and the tier that served it.
func (x *exchange) tableCost(r meter.Reading) prices.Money {
	if r.FellBack {
		return x.anyModelsPrice().At(r.Tier).Cost(r.Usage)
	}
	return x.listed.At(r.Tier).Cost(r.Usage)
}

// learnPrice makes later reservations cover what this reply has cost.
func (x *exchange) learnPrice(cost prices.Money) {
	var floor prices.Price
	switch table := x.tableCost(x.reading); {
	case cost > 0 && x.hold.Amount == 0: // it was said to be free
		floor = prices.Highest(string(x.route.Provider))
	case x.reading.Cost > table && table > 0:
		floor = x.listed.At(x.reading.Tier).Times(float64(x.reading.Cost) / float64(table))
	case cost > x.hold.Amount:
		floor = x.price.Times(float64(cost) / float64(x.hold.Amount))
	}
	h := &x.route.history
	model := x.request.Model
	h.mu.Lock()
	defer h.mu.Unlock()
	h.tier = max(h.tier, x.reading.Tier)
	if x.reading.Final && !x.request.OwnTier {
		h.tierSeen[model] = true
	}
	if floor != (prices.Price{}) {
		h.floors[model] = floor.AtLeast(h.floors[model])
	}
}
