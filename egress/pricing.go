package egress

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"

	"github.com/ralph-box/ralph-box/egress/internal/filter"
	"github.com/ralph-box/ralph-box/egress/internal/meter"
	"github.com/ralph-box/ralph-box/egress/prices"
)

// checkModels refuses a request that could reach a model which the operator has ruled out, or whose
// price nobody has given or accepted. It returns what the service calls the request's model.
func (s *Session) checkModels(req *filter.Request) (id string, d *denial) {
	if req.AnyFallback && len(s.gateway.cfg.Models) > 0 {
		return "", &denial{status: http.StatusForbidden, reason: "the request lets the provider choose another model",
			fix: "remove models from your config"}
	}
	id, d = s.checkModel(req.Model)
	for _, model := range req.Fallbacks {
		other, refusal := s.checkModel(model)
		if refusal == nil && other != model { // it is sent as it came
			refusal = &denial{status: http.StatusForbidden,
				reason: fmt.Sprintf("%s has another name for the fallback %q", s.route.row.name, model)}
		}
		d = cmp.Or(d, refusal)
	}
	return id, d
}

func (s *Session) checkModel(model string) (string, *denial) {
	g := s.gateway
	id, err := s.route.ModelID(model)
	if err != nil {
		return "", &denial{status: http.StatusForbidden, reason: err.Error(), fix: "name it with --model"}
	}
	listed := matchesModel(g.cfg.Models, model) || matchesModel(g.cfg.Models, id)
	if len(g.cfg.Models) > 0 && !listed {
		return "", &denial{status: http.StatusForbidden, reason: fmt.Sprintf("the model %q is not allowed", model),
			fix: "add it to models in your config"}
	}
	chosen := listed || matchesModel(s.route.Models, model) || slices.Contains(s.route.Pinned, id)
	if !chosen && !g.hasPrice(s.route, model, id) {
		return "", &denial{status: http.StatusForbidden, reason: fmt.Sprintf("the model %q has no price", model),
			fix: fmt.Sprintf("put its input and output rates under [prices.%q] in your config", model)}
	}
	return id, nil
}

func matchesModel(patterns []string, model string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		return matches(pattern, model) || matches(pattern, prices.Family(model))
	})
}

func (g *Gateway) hasPrice(r *route, model, id string) bool {
	_, inTable := r.listPrice(id, id)
	_, inConfig := g.ownPrice(model, id)
	return inTable || inConfig
}

// ownPrice is the operator's for a model, under the service's id or else the box's name for it.
func (g *Gateway) ownPrice(model, id string) (prices.Rates, bool) {
	for _, name := range []string{id, model, prices.Family(model), prices.Canonical(model)} {
		if own, ok := g.cfg.Prices[name]; ok {
			return own.WithCacheRates(), true
		}
	}
	return prices.Rates{}, false
}

// listPrice is what the service charges for a model of the table's, when it is reached under this id.
func (r *route) listPrice(model, id string) (price prices.Price, known bool) {
	maker := string(r.Provider)
	switch {
	case r.row.isFree != nil && r.row.isFree(r.base, id):
		return prices.Complete(maker, prices.Price{}), true
	case r.row.premium == nil:
		return prices.Lookup(maker, model)
	}
	price, known = prices.Lookup(maker, prices.MakersName(model))
	return price.Times(r.row.premium(r.place.forModel(id), id)), known
}

// price returns a model's price in the standard tier.
func (g *Gateway) price(r *route, model, id string) prices.Price {
	p := r.Provider
	listed, known := r.listPrice(id, id)
	if own, ok := g.ownPrice(model, id); ok {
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
			"so a reply that names no cost%s is charged at the dearest %s rates, " +
			"$%.4g in and $%.4g out a million tokens; " +
			"put its input and output rates under [prices.%[2]q] in your config.toml"
		orModel := ""
		if r.row.hidesModels {
			orModel = " or known model"
		}
		g.noticeAmong(maxUnpriced, fmt.Sprintf(text, prices.Date, model, orModel, p, listed.Input, listed.Output))
	}
	return listed
}

// anyModelsPrice covers every model that may work on the request.
func (x *exchange) anyModelsPrice() prices.Price {
	price := x.listed
	for _, model := range x.request.Fallbacks {
		price = price.AtLeast(x.gateway.price(x.route, model, model))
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
	_, own := x.gateway.ownPrice(model, x.id)
	price := x.anyModelsPrice()
	h.mu.Lock()
	defer h.mu.Unlock()
	tier := h.tier
	switch {
	case x.request.OwnTier:
		tier = prices.Standard
	case !h.tierSeen[model] && !own && (!h.noCounter[model] || !x.route.row.isMaker()):
		// Only a reply shows the account's default. A server with no counter is not one that has such accounts.
		tier = x.route.row.highestTier
	}
	return price.At(tier).AtLeast(h.floors[model])
}

// servedPrice is that of the model and the tier that served a reply. A deployment's name may
// be any, even a cheaper model's, so the model that the reply names counts too.
func (x *exchange) servedPrice(r meter.Reading) (price prices.Price, known bool) {
	price = x.listed
	known = x.gateway.hasPrice(x.route, x.request.Model, x.id)
	if _, own := x.gateway.ownPrice(x.request.Model, x.id); own || !x.route.row.hidesModels {
		return price.At(r.Tier), known
	}
	switch named, inTable := x.route.listPrice(r.Model, x.id); {
	case inTable && known:
		price = price.AtLeast(named)
	case inTable:
		price, known = named, true
	}
	return price.At(r.Tier), known
}

// tableCost is what usage comes to at the rates of the models and the tier that served it.
func (x *exchange) tableCost(r meter.Reading) prices.Money {
	if r.FellBack {
		return x.anyModelsPrice().At(r.Tier).Cost(r.Usage)
	}
	price, _ := x.servedPrice(r)
	return price.Cost(r.Usage)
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
	if served, _ := x.servedPrice(meter.Reading{Model: x.reading.Model}); x.listed.AtLeast(served) != x.listed {
		floor = floor.AtLeast(served)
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
