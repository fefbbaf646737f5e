package egress

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	"github.com/ralph-box/ralph-box/internal/rehearsal/scripted"
)

// accountant is a provider that reckons its own bill, with a tokenizer and a price list of its own.
type accountant struct {
	mu     sync.Mutex
	random *rand.Rand
	tier   string // the account's default
	factor float64
	bill   float64
}

// tokens makes "~" as dense as text can be, and "word" as dense as prose.
func tokens(r scripted.Request) int64 {
	count := func(s string) int64 { return int64(bytes.Count(r.Body, []byte(s))) }
	return 500 + count("~") + count("word") + 1500*count("PAGE")
}

func (a *accountant) answer(r scripted.Request) scripted.Reply {
	a.mu.Lock()
	defer a.mu.Unlock()
	reply := scripted.Reply{Text: "ok", Tier: a.tier}
	u := &reply.Usage
	u.Output = []int64{50, 3000, 1e6}[a.random.IntN(3)]
	switch prompt := tokens(r); {
	case a.random.IntN(2) == 0:
		u.CacheRead = prompt
	case r.API == scripted.Gemini:
		u.Input = prompt
	default:
		u.CacheWrite = prompt
	}
	switch fault := a.random.IntN(12); {
	case fault == 0:
		return scripted.Reply{Status: []int{400, 429, 500, 529}[a.random.IntN(4)]}
	case fault == 1:
		reply.FailEarly = true
		u.Output = 0
		if r.API != scripted.Messages {
			return reply
		}
	case fault == 2:
		reply.NoUsage = true
	case fault <= 5:
		reply.Cut = fault == 3
		reply.EndEarly = fault == 4
		reply.StreamError = fault == 5
		reply.Text = strings.Repeat("~", 1+a.random.IntN(20_000))
		u.Output = int64(len(reply.Text)) + a.random.Int64N(2000) // the rest is unseen
	}
	if r.MaxTokens > 0 {
		u.Output = min(u.Output, r.MaxTokens)
	}
	longestReply := int64(128_000)
	if r.API == scripted.Gemini {
		longestReply = 65_536
	}
	u.Output = min(u.Output, longestReply)
	a.bill += a.factor * u.Cost(map[scripted.API]scripted.Rates{
		scripted.Messages:  {Input: 3, Output: 15, CacheRead: 0.3, CacheWrite: 3.75},
		scripted.Responses: {Input: 1.75, Output: 14, CacheRead: 0.175, CacheWrite: 2.1875},
		scripted.Chat:      {Input: 1.75, Output: 14, CacheRead: 0.175, CacheWrite: 2.1875},
		scripted.Gemini:    {Input: 1.5, Output: 7.5, CacheRead: 0.15},
	}[r.API])
	return reply
}

// wording is how one API writes a streamed request, a text and a PDF.
type wording struct {
	call
	text, pdf, costlyTier string
	costlyFactor          float64
}

var wordings = []wording{
	{call{
		Anthropic, "/v1/messages",
		`{"model":"claude-sonnet-4-6","stream":true,"max_tokens":128000,"cache_control":{},"messages":[%s]}`,
	},
		`{"role":"user","content":"%s"}`,
		`{"role":"user","content":[{"type":"document","source":{"type":"base64","data":"%s"}}]}`, "us", 1.1},
	{call{OpenAI, "/v1/responses", `{"model":"gpt-5.2","stream":true,"input":[%s]}`},
		`{"role":"user","content":"%s"}`,
		`{"role":"user","content":[{"type":"input_file","file_data":"data:,%s"}]}`, "priority", 2},
	{call{OpenAI, "/v1/chat/completions", `{"model":"gpt-5.2","stream":true,"messages":[%s]}`},
		`{"role":"user","content":"%s"}`,
		`{"role":"user","content":[{"type":"file","file":{"file_data":"data:,%s"}}]}`, "priority", 2},
	{call{Gemini, "/v1beta/models/gemini-3.8-flash:streamGenerateContent?alt=sse", `{"contents":[%s]}`},
		`{"parts":[{"text":"%s"}]}`, `{"parts":[{"inlineData":{"mimeType":"application/pdf","data":"%s"}}]}`, "", 1},
}

func (d wording) ask(items []string) call {
	return call{d.provider, d.path, fmt.Sprintf(d.body, strings.Join(items, ","))}
}

// converse grows, rewinds and rewrites a conversation until the cap stops it.
func (d wording) converse(b *box, random *rand.Rand) {
	var items []string
	for range 60 {
		item := fmt.Sprintf(d.text, strings.Repeat([]string{"word", "~"}[random.IntN(2)], random.IntN(8000)))
		switch n := random.IntN(12); {
		case n == 0:
			items = append(items, fmt.Sprintf(d.pdf, strings.Repeat("PAGE", 1+random.IntN(20))))
		case n == 1 && len(items) > 0:
			items[random.IntN(len(items))] = item
		case n == 2 || len(items) > 12:
			items = append(items[:random.IntN(len(items)+1)], item)
		default:
			items = append(items, item)
		}
		b.post(d.ask(items))
		if b.stoppedBy() != nil {
			return
		}
	}
}

func TestTheBillNeverPassesTheCap(t *testing.T) {
	stopped := 0
	seeds := 120
	if testing.Short() {
		seeds = 20
	}
	for seed := range uint64(seeds) {
		random := rand.New(rand.NewPCG(seed, 1))
		d := wordings[seed%4]
		provider := &accountant{random: rand.New(rand.NewPCG(seed, 2)), factor: 1}
		limit := 0.05 + 4*random.Float64()
		r := newRig(t, provider.answer, func(cfg *Config) { cfg.MaxCost = limit })
		r.model.Forget = true
		r.model.Count = tokens
		switch random.IntN(3) {
		case 0:
			r.model.Count = func(scripted.Request) int64 { return 0 }
		case 1:
			provider.tier = d.costlyTier
			provider.factor = d.costlyFactor
		}
		b := r.agent(d.provider)
		var conversations sync.WaitGroup
		for n := range 1 + random.Uint64N(3) {
			conversations.Go(func() { d.converse(b, rand.New(rand.NewPCG(seed, 3+n))) })
		}
		conversations.Wait()
		o := b.Close()
		const rounding = 1e-6
		if provider.bill > o.Cost+rounding || o.Cost > limit+rounding || o.Cost-o.Estimated > provider.bill+rounding ||
			len(r.notices) > 0 {
			t.Errorf("seed %d: the bill is $%v under a cap of $%v; outcome %+v, notices %q",
				seed, provider.bill, limit, o, r.notices)
		}
		if o.Limit == RunCap {
			stopped++
		}
	}
	if stopped < seeds*9/10 {
		t.Errorf("only %d of %d runs reached their cap", stopped, seeds)
	}
}

func TestAGrowingConversationSpendsNineTenthsOfTheCap(t *testing.T) {
	for _, counter := range []bool{false, true} {
		d := wordings[1]
		d.body = strings.Replace(d.body, "gpt-5.2", "gpt-6.3-astra", 1)
		r := newRig(t, func(req scripted.Request) scripted.Reply {
			return scripted.Reply{
				Text: "ok", Usage: scripted.Usage{Input: 5000, CacheRead: tokens(req) - 5000, Output: 12_000},
			}
		})
		r.model.Forget = true
		r.model.Count = func(req scripted.Request) int64 {
			if !counter {
				return 0
			}
			return tokens(req)
		}
		b := r.agent(OpenAI)
		var items []string
		for status := 200; status == 200; {
			items = append(items, fmt.Sprintf(d.text, strings.Repeat("word", 5000)))
			if counter { // so that no earlier reply can bound it
				items[0] = fmt.Sprintf(d.text, strings.Repeat("word", 5000)+fmt.Sprint(len(items)))
			}
			status = b.post(d.ask(items)).status
		}
		if o := b.Close(); o.Limit != RunCap || o.Cost < 18 || o.Cost > 20 || len(items) < 30 {
			t.Errorf("counter %v: after %d turns, %+v", counter, len(items), o)
		}
	}
}

func TestACounterThatWasLowIsNotBelievedAgain(t *testing.T) {
	r := newRig(t, always(scripted.Reply{Usage: scripted.Usage{CacheRead: 400_000, Output: 1}}), func(cfg *Config) {
		cfg.MaxCost = 1
	})
	r.model.Count = func(scripted.Request) int64 { return 10 }
	b := r.agent(Anthropic)
	for text, status := range []int{200, 402} {
		b.expect(call{Anthropic, plain.path, fmt.Sprintf(`{"model":"m","system":"%0400000d"}`, text)}, status)
	}
}
