package egress

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/egress/prices"
	"github.com/ralph-box/ralph-box/internal/rehearsal/scripted"
)

func TestAFailureBeforeAnyOutputCostsWhatWasReported(t *testing.T) {
	for name, c := range calls {
		r := newRig(t, always(scripted.Reply{
			FailEarly: true, ErrorType: "rate_limit_exceeded", Usage: scripted.Usage{Input: 100, Output: 5},
		}))
		b := r.agent(c.provider)
		b.post(c)
		o := b.Close()
		if bill := r.model.Bill().Cost(rates); !near(o.Cost, bill) || o.Estimated != 0 || o.Wait.Trouble == NoTrouble {
			t.Errorf("%s: bill %v, outcome %+v", name, bill, o)
		}
	}
}

func TestAnEmptyAccountStopsTheRunInTheProvidersWords(t *testing.T) {
	for _, reply := range []scripted.Reply{{Status: 429}, {FailEarly: true}} {
		reply.ErrorType = "project_spend_limit_exceeded"
		reply.Text = "Raise the limit of " + realKey
		b := newRig(t, always(reply)).agent(OpenAI)
		b.post(calls["responses stream"])
		o, halted := b.ended()
		if o.Limit != CredentialRefused || !halted || !strings.HasSuffix(o.Detail, "Raise the limit of [redacted]") {
			t.Errorf("%+v: outcome %+v", reply, o)
		}
	}
}

func TestAnAccountsDearerTierIsChargedAndReserved(t *testing.T) {
	for _, d := range wordings[:3] {
		for _, model := range []string{"m", "listed"} {
			var bill float64
			r := newRig(t, func(req scripted.Request) scripted.Reply {
				output := int64(1e6)
				if req.N == 1 && model == "m" {
					output = 10
				}
				return scripted.Reply{Tier: d.costlyTier, Usage: scripted.Usage{Input: 1, Output: output}}
			}, func(cfg *Config) { cfg.MaxCost = 1 })
			c := d.ask(nil)
			own := map[Provider]scripted.Rates{Anthropic: rates, OpenAI: {Input: 1.75, Output: 14}}[d.provider]
			if model == "m" {
				c.body = strings.NewReplacer("claude-sonnet-4-6", "m", "gpt-5.2", "m").Replace(c.body)
				own = rates
			}
			b := r.agent(d.provider)
			for b.post(c).status == 200 && len(r.model.Requests()) < 20 {
				bill = d.costlyFactor * r.model.Bill().Cost(own)
			}
			if o := b.Close(); bill > 1 || bill < 0.9 || o.Cost < bill-1e-6 {
				t.Errorf("%s, %s: bill %v, outcome %+v", d.path, model, bill, o)
			}
		}
	}
}

func TestARequestThatNamesItsTierTellsNothingOfTheAccounts(t *testing.T) {
	r := newRig(t, scripted.Sequence(
		scripted.Reply{Tier: "default", Usage: scripted.Usage{Input: 1, Output: 1}},
		scripted.Reply{Tier: "priority", Usage: scripted.Usage{Input: 1, Output: 1e6}}), func(cfg *Config) {
		cfg.MaxCost = 1
	})
	b := r.agent(OpenAI)
	b.expect(call{OpenAI, "/v1/responses", `{"model":"gpt-5.2","service_tier":"default"}`}, 200)
	b.expect(call{OpenAI, "/v1/responses", `{"model":"gpt-5.2"}`}, 200)
	if o := b.Close(); o.Cost > 1 {
		t.Errorf("outcome %+v", o)
	}
}

func TestAReportedCostIsChargedAndReservedFromThenOn(t *testing.T) {
	for model, price := range map[string]prices.Rates{
		"costlier than said": {Input: 1, Output: 1}, "said to be free": {},
	} {
		r := newRig(t, nil, func(cfg *Config) { cfg.MaxCost, cfg.Prices["m"] = 1, price },
			upstream(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				_, _ = io.WriteString(w, `{"usage":{"prompt_tokens":1000,"completion_tokens":1000,"cost":0.06}}`)
			})))
		b := r.agent(OpenAI)
		replies := 0
		for replies < 30 && b.post(calls["chat"]).status == 200 {
			replies++
		}
		if o := b.Close(); !near(o.Cost, 0.06*float64(replies)) || o.Cost > 1 || o.Limit != RunCap {
			t.Errorf("%s: %d replies, outcome %+v", model, replies, o)
		}
	}
}

func TestAFallbackIsReservedAtItsOwnPrice(t *testing.T) {
	r := newRig(t, nil, func(cfg *Config) { cfg.MaxCost = 1 })
	r.agent(Anthropic).expect(call{Anthropic, plain.path,
		`{"model":"claude-haiku-4-5","max_tokens":64000,"fallbacks":[{"model":"claude-opus-5","max_tokens":99000}]}`},
		200)
	sent := r.model.Requests()[0]
	worst := float64(sent.MaxTokens) * (5 + 25) / 1e6
	if worst > 1 || strings.Count(string(sent.Body), fmt.Sprint(sent.MaxTokens)) != 2 {
		t.Errorf("the provider got %s", sent.Body)
	}
}

func TestAStreamThatTheBoxLeavesIsChargedItsCapUnlessTheModelStops(t *testing.T) {
	for upstream, stops := range map[string]bool{
		"": true, "https://api.anthropic.com/v1/": true, "https://relay.example": false,
	} {
		route, err := newRoute(Route{
			Provider: Anthropic, Upstream: upstream, Credential: NewCredential(APIKey, realKey, ""),
		})
		if err != nil {
			t.Fatal(err)
		}
		r := newRig(t, always(scripted.Reply{Hold: make(chan struct{})}))
		r.routes[Anthropic].stopsAtHangUp = route.stopsAtHangUp
		b := r.agent(Anthropic)
		resp, err := b.transport.RoundTrip(stream.request())
		if err != nil {
			t.Fatal(err)
		}
		resp.Body.Close()
		if o := b.Close(); (o.Cost < 1.92) != stops || o.Estimated != o.Cost || o.Cost == 0 {
			t.Errorf("%q: outcome %+v", upstream, o)
		}
	}
}

func TestSpendThatTheRecordNeverHeardOfIsAnEstimate(t *testing.T) {
	cfg := Config{MaxCost: 20, StateDir: t.TempDir(), RunID: "run", Estimated: 1}
	for _, c := range []struct{ recorded, estimated float64 }{{5, 1}, {3, 3}} {
		cfg.Spent = c.recorded
		g, err := New(cfg)
		if err != nil {
			t.Fatal(err)
		}
		if g.Total() != 5 || g.Estimated() != c.estimated {
			t.Errorf("with $%v recorded, $%v of $%v is estimated", c.recorded, g.Estimated(), g.Total())
		}
		g.Close()
	}
}

func TestACapThatCutsTheLastReplyShortIsTheLimit(t *testing.T) {
	long := scripted.Reply{Usage: scripted.Usage{Input: 1, Output: 1e6}}
	short := scripted.Reply{Usage: scripted.Usage{Input: 1, Output: 1}}
	c := call{Anthropic, plain.path, fmt.Sprintf(`{"model":"m","max_tokens":128000,"system":"%050000d"}`, 0)}
	for name, row := range map[string]struct {
		run, pass float64
		replies   []scripted.Reply
		want      Limit
	}{
		"the run's":         {1, 2, []scripted.Reply{long}, RunCap},
		"the pass's":        {2, 1, []scripted.Reply{long}, PassCap},
		"the request's own": {20, 0, []scripted.Reply{long}, NoLimit},
		"not used up":       {1, 0, []scripted.Reply{short}, NoLimit},
		"not the last":      {1, 0, []scripted.Reply{long, short}, NoLimit},
	} {
		r := newRig(t, scripted.Sequence(row.replies...), func(cfg *Config) { cfg.MaxCost = row.run })
		b := r.box(Access{Model: true, Provider: Anthropic, MaxCost: row.pass})
		for range row.replies {
			b.expect(c, 200)
		}
		if o := b.Close(); o.Limit != row.want {
			t.Errorf("%s: outcome %+v", name, o)
		}
	}
}

// OpenAI's counter answers 404 to a request that names an item which it lacks.
func TestABoxCannotMakeTheProviderPassForAServerWithNoTiers(t *testing.T) {
	own, err := newRoute(Route{Provider: OpenAI, Credential: NewCredential(APIKey, realKey, "")})
	if err != nil {
		t.Fatal(err)
	}
	costly := scripted.Reply{Tier: "priority", Usage: scripted.Usage{Input: 1, Output: 1e6}}
	r := newRig(t, always(costly), func(cfg *Config) { cfg.MaxCost = 0.5 })
	r.model.Count = func(scripted.Request) int64 { return 0 }
	r.routes[OpenAI].direct = own.direct
	b := r.agent(OpenAI)
	b.expect(call{OpenAI, "/v1/responses", `{"model":"gpt-5.2"}`}, 200)
	if o := b.Close(); o.Cost > 0.5 {
		t.Errorf("outcome %+v", o)
	}
}
