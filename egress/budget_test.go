package egress

import (
	"bufio"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/ralph-box/ralph-box/egress/prices"
	"github.com/ralph-box/ralph-box/internal/rehearsal/scripted"
)

func TestHonestRunsFigureEqualsTheProvidersBill(t *testing.T) {
	for name, c := range calls {
		usage := scripted.Usage{Input: 101, Output: 57, CacheRead: 1003}
		if c.provider != Gemini {
			usage.CacheWrite = 211
		}
		if c == stream {
			usage.CacheWrite1h = 307
		}
		var told float64
		r := newRig(t, always(scripted.Reply{Text: `{"total_cost_usd":0,"usage":{"output_tokens":0}}`, Usage: usage}),
			func(cfg *Config) { cfg.OnCost = func(total float64) { told = total } })
		b := r.agent(c.provider)
		b.expect(c, 200)
		b.expect(c, 200)
		o, bill := b.Close(), r.model.Bill()
		spend, err := ReadSpend(r.cfg.StateDir, "run")
		want := bill.Cost(rates)
		if !near(o.Cost, want) || r.Total() != o.Cost || told != o.Cost || spend.Run != o.Cost || err != nil ||
			o.Estimated != 0 ||
			o.Requests != 2 || o.Tokens != (prices.Tokens{
			Input: bill.Input, Output: bill.Output, CacheRead: bill.CacheRead,
			CacheWrite: bill.CacheWrite + bill.CacheWrite1h,
		}) {
			t.Errorf("%s: outcome %+v, ledger %+v (%v), bill %+v = %v", name, o, spend, err, bill, want)
		}
	}
}

func TestBillNeverPassesTheCapWith32RequestsAtOnce(t *testing.T) {
	for name, c := range calls {
		r := newRig(t, func(req scripted.Request) scripted.Reply {
			usage := scripted.Usage{Input: int64(len(req.Body)), Output: math.MaxInt32}
			if req.N%5 == 0 || req.N%2 == 0 { // no model writes 128,000 tokens in the moment before a cut
				usage.Output = 100
			}
			return scripted.Reply{
				Text: "x", Usage: usage, Cut: req.N%4 == 0, NoUsage: req.N%4 == 1, EndEarly: req.N%4 == 2,
			}
		}, func(cfg *Config) { cfg.MaxCost = 12 })
		b := r.agent(c.provider)
		var wg sync.WaitGroup
		for range 32 {
			wg.Go(func() {
				for range 4 {
					b.post(c)
				}
			})
		}
		wg.Wait()
		o, halted := b.ended()
		bill := r.model.Bill().Cost(rates)
		if bill > o.Cost+1e-9 || o.Cost > 12 || o.Cost < 11.9 || o.Limit != RunCap || !halted {
			t.Errorf("%s: bill %v, outcome %+v", name, bill, o)
		}
	}
}

func TestOneDollarLetsALargeRequestThroughWithALowerCap(t *testing.T) {
	r := newRig(t, nil, func(cfg *Config) { cfg.MaxCost = 1 })
	r.agent(Anthropic).expect(call{Anthropic, plain.path,
		`{"model":"claude-opus-5-6","max_tokens":128000,"system":[{"type":"text",` +
			`"cache_control":{"ttl":"1h"},"text":"` + strings.Repeat("x", 52000) + `"}]}`}, 200)
	if got := r.model.Requests()[0].MaxTokens; got < 32000 || got > 40000 {
		t.Errorf("the provider was asked for %d tokens", got)
	}
}

func TestCutReplyIsChargedItsBoundAndNeverEndsCleanly(t *testing.T) {
	for name, c := range calls {
		for _, fault := range []scripted.Reply{{Cut: true}, {EndEarly: true}, {StreamError: true}} {
			if !fault.Cut && !strings.HasSuffix(name, "stream") {
				continue
			}
			fault.Usage = scripted.Usage{Input: 10, Output: 2000}
			fault.Text = "half"
			r := newRig(t, always(fault))
			b := r.agent(c.provider)
			got, o := b.post(c), b.Close()
			want := CutStream
			if fault.StreamError {
				want = Outage
			}
			bill := r.model.Bill().Cost(rates)
			if (got.err == nil && !fault.StreamError) || o.Cost < bill || o.Cost > 0.5 || o.Estimated != o.Cost ||
				o.Wait.Trouble != want {
				t.Errorf("%s, %+v: error %v, bill %v, outcome %+v", name, fault, got.err, bill, o)
			}
		}
	}
}

func TestStreamIsNotHeldBackAndCloseSettlesIt(t *testing.T) {
	r := newRig(t, always(scripted.Reply{Hold: make(chan struct{})}))
	b := r.agent(Anthropic)
	resp, err := b.transport.RoundTrip(stream.request())
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	for lines, line := bufio.NewReader(resp.Body), ""; line != "\n"; {
		line, err = lines.ReadString('\n')
		if err != nil {
			t.Fatal(err)
		}
	}
	if o := b.Close(); o.Cost < 1.92 || o.Cost != r.Total() || o.Wait.Trouble != NoTrouble {
		t.Errorf("outcome %+v, total %v", o, r.Total())
	}
}

func TestEachCapStopsWithTheStatusThatEndsTheCLI(t *testing.T) {
	for name, status := range map[string]int{"messages": 402, "responses": 400, "gemini": 402} {
		for limit, caps := range map[Limit][3]float64{
			RunCap: {0.1, 0, 0}, DailyCap: {20, 0.1, 0}, PassCap: {20, 0, 0.1},
		} {
			c := calls[name]
			r := newRig(t, always(scripted.Reply{Usage: scripted.Usage{Input: 1, Output: 1e6}}),
				func(cfg *Config) { cfg.MaxCost, cfg.DailyCap = caps[0], caps[1] })
			access := Access{Model: true, Provider: c.provider, MaxCost: caps[2]}
			b := r.box(access)
			b.expect(c, 200)
			b.expect(c, status)
			if o, halted := b.ended(); o.Limit != limit || o.Fix == "" || !halted {
				t.Errorf("%s, %s: %+v", name, limit, o)
			}
			if next := r.box(access).post(c); (next.status == 200) != (limit == PassCap) {
				t.Errorf("%s, %s: the next pass got %d", name, limit, next.status)
			}
		}
	}
}

func TestAFileIsCountedOrElseOnlyItsRequestIsRefused(t *testing.T) {
	for counted, status := range map[int64]int{0: 403, 3000: 200} {
		r := newRig(t, nil, func(cfg *Config) { cfg.MaxCost = 2 })
		r.model.Count = func(scripted.Request) int64 { return counted }
		b, c := r.agent(Gemini), calls["gemini"]
		b.expect(call{
			Gemini, c.path, `{"contents":[{"parts":[{"inlineData":{"mimeType":"application/pdf","data":"AA"}}]}]}`,
		}, status)
		b.expect(c, 200)
	}
}

func TestResumedRunStartsFromItsSpend(t *testing.T) {
	r := newRig(t, nil)
	r.agent(Anthropic).expect(plain, 200)
	r.Close()
	resumed := newRig(t, nil, func(cfg *Config) { cfg.StateDir = r.cfg.StateDir })
	if resumed.Total() == 0 || resumed.Total() != r.Total() {
		t.Errorf("resumed with %v of %v", resumed.Total(), r.Total())
	}
}

func TestTheRecordsTotalCountsWhenTheLedgerHasLostIt(t *testing.T) {
	r := newRig(t, nil, func(cfg *Config) { cfg.Spent = 20 })
	r.agent(Anthropic).expect(plain, 402)
	r.Close()
	for _, spent := range []float64{0, 20} { // it is in the ledger now, and is not added twice
		again := newRig(t, nil, func(cfg *Config) { cfg.StateDir, cfg.Spent = r.cfg.StateDir, spent })
		if again.Total() != 20 {
			t.Errorf("with a record of $%v the total is $%v", spent, again.Total())
		}
		again.Close()
	}
}

func TestNothingIsSentWhenSpendCannotBeRecorded(t *testing.T) {
	r := newRig(t, nil)
	if err := os.RemoveAll(filepath.Join(r.cfg.StateDir, "spend")); err != nil {
		t.Fatal(err)
	}
	b := r.agent(Anthropic)
	got := b.expect(plain, 402)
	o, halted := b.ended()
	if o.Limit != LedgerError || !halted || len(r.model.Requests()) > 0 || strings.Contains(got.body, r.cfg.StateDir) {
		t.Errorf("outcome %+v, reply %s", o, got.body)
	}
}

func TestOnlyTheOperatorsUnpricedModelPassesAndItIsCostly(t *testing.T) {
	r := newRig(t, always(scripted.Reply{Usage: scripted.Usage{Input: 1000, Output: 1000}}), func(cfg *Config) {
		cfg.Prices = nil
		cfg.Routes[0].Models = []string{"m"}
	})
	b := r.agent(Anthropic)
	b.expect(call{Anthropic, plain.path, `{"model":"other"}`}, 403)
	b.expect(call{Anthropic, plain.path, `{"model":"m","fallbacks":[{"model":"other"}]}`}, 403)
	b.expect(plain, 200)
	b.expect(plain, 200)
	if o := b.Close(); !near(o.Cost, 0.12) || len(r.notices) != 1 || !strings.Contains(r.notices[0], `[prices."m"]`) {
		t.Errorf("cost %v, notices %q", o.Cost, r.notices)
	}
}

func TestUnpricedModelsDoNotCrowdOutOtherNotices(t *testing.T) {
	r := newRig(t, nil)
	for n := range 2 * maxNotices {
		r.price(r.routes[Anthropic], fmt.Sprint("model-", n), "unknown")
	}
	r.notice("a cap was passed")
	if r.notices[len(r.notices)-1] != "a cap was passed" {
		t.Errorf("notices %q", r.notices)
	}
}

func TestLongPromptsSurchargeStaysUnderTheCap(t *testing.T) {
	r := newRig(t, func(req scripted.Request) scripted.Reply {
		return scripted.Reply{Usage: scripted.Usage{Input: 300_000, Output: req.MaxTokens}}
	}, func(cfg *Config) { cfg.MaxCost = 8 })
	r.model.Count = func(scripted.Request) int64 { return 0 }
	b := r.agent(OpenAI)
	b.expect(call{
		OpenAI, "/v1/responses", `{"model":"gpt-6.3-astra","input":"` + strings.Repeat("x", 300_000) + `"}`,
	}, 200)
	o, bill := b.Close(), r.model.Bill().Cost(scripted.Rates{Input: 16, Output: 60})
	if bill > 8 || !near(o.Cost, bill) {
		t.Errorf("bill %v, outcome %+v", bill, o)
	}
}
