package egress

import (
	"bufio"
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ralph-box/ralph-box/internal/rehearsal/scripted"
)

func (r *rig) agents(p Provider, n int) (boxes []*box) {
	for range n {
		boxes = append(boxes, r.agent(p))
	}
	return boxes
}

// firstLine starts a request, and returns once its reply has begun.
func (b *box) firstLine(c call) (line string, rest *bufio.Reader) {
	b.t.Helper()
	resp, err := b.transport.RoundTrip(c.request())
	if err != nil {
		b.t.Fatal(err)
	}
	b.t.Cleanup(func() { resp.Body.Close() })
	rest = bufio.NewReader(resp.Body)
	line, _ = rest.ReadString('\n')
	return line, rest
}

func TestSixteenSessionsStayUnderTheCapAndEachPaysItsOwn(t *testing.T) {
	seeds := uint64(40)
	if testing.Short() {
		seeds = 8
	}
	for seed := range seeds {
		random := rand.New(rand.NewPCG(seed, 1))
		d := wordings[seed%4]
		provider := &accountant{random: rand.New(rand.NewPCG(seed, 2)), factor: 1}
		limit := 0.05 + 20*random.Float64()
		r := newRig(t, provider.answer, func(cfg *Config) {
			cfg.MaxCost = limit
			if seed%3 == 0 {
				cfg.MaxCost, cfg.DailyCap = 1000, limit
			}
		})
		r.model.Forget = true
		r.model.Count = tokens
		outcomes := make([]Outcome, 16)
		var lanes sync.WaitGroup
		for n, b := range r.agents(d.provider, len(outcomes)) {
			lanes.Go(func() {
				d.converse(b, rand.New(rand.NewPCG(seed, 3+uint64(n))))
				outcomes[n] = b.Close()
			})
		}
		lanes.Wait()
		sum := 0.0
		for _, o := range outcomes {
			sum += o.Cost
		}
		const rounding = 1e-6
		if provider.bill > sum+rounding || sum > limit+rounding || !near(sum, r.Total()) {
			t.Errorf("seed %d: billed $%v, booked $%v, total $%v, cap $%v", seed, provider.bill, sum, r.Total(), limit)
		}
		if left := limit - sum; left > 0.25 {
			t.Errorf("seed %d: every lane was stopped with $%v left", seed, left)
		}
	}
}

// claudeRequest has the model, output cap and size of the first request of the real claude.
var claudeRequest = call{Anthropic, plain.path, `{"model":"claude-opus-5-6","max_tokens":128000,"stream":true,` +
	`"system":[{"type":"text","cache_control":{},"text":"` + strings.Repeat("x", 80_000) + `"}]}`}

func TestEightLanesOfClaudeAreInFlightAtOnceWithHalfTheDefaultCapSpent(t *testing.T) {
	r := newRig(t, always(scripted.Reply{Hold: make(chan struct{})}), func(cfg *Config) { cfg.Spent = 10 })
	r.pace.keepAlive = 2 * time.Second
	for n, b := range r.agents(Anthropic, 8) {
		if line, _ := b.firstLine(claudeRequest); !strings.Contains(line, "message_start") {
			t.Fatalf("lane %d waits: %q", n, line)
		}
	}
	for _, req := range r.model.Requests() {
		if req.MaxTokens < defaultOutput {
			t.Errorf("a reply has room for only %d tokens", req.MaxTokens)
		}
	}
}

func TestACrashOfEightLanesLeavesHalfTheBudget(t *testing.T) {
	r := newRig(t, always(scripted.Reply{Hold: make(chan struct{})}))
	for _, b := range r.agents(Anthropic, 8) {
		b.firstLine(claudeRequest)
	}
	_ = r.ledger.Close()
	if spend, err := ReadSpend(r.cfg.StateDir, "run"); err != nil || spend.Run < 8 || spend.Run > 10 {
		t.Errorf("%+v, %v", spend, err)
	}
}

func TestAPasssReservationsAddUpToWhatItHasInFlight(t *testing.T) {
	var lines bytes.Buffer
	r := newRig(t, scripted.Sequence(scripted.Reply{}, scripted.Reply{Hold: make(chan struct{})}),
		func(cfg *Config) { cfg.Reservations = &lines })
	settled := r.box(Access{Pass: 1, Model: true, Provider: Anthropic})
	settled.expect(plain, 200)
	spent := settled.Close().Cost
	r.box(Access{Pass: 2, Model: true, Provider: Anthropic}).firstLine(claudeRequest)
	_ = r.ledger.Close()

	r.output.Lock()
	defer r.output.Unlock()
	open := map[int]float64{}
	for text := range bytes.Lines(lines.Bytes()) {
		var line reservation
		if err := json.Unmarshal(text, &line); err != nil {
			t.Fatal(err)
		}
		open[line.Pass] += line.Cost
	}
	spend, err := ReadSpend(r.cfg.StateDir, "run")
	if err != nil || open[1] != 0 || open[2] == 0 || !near(open[2], spend.Run-spent) {
		t.Errorf("the passes have %v open, and the ledger %+v: %v", open, spend, err)
	}
}

func TestAReplyThatOutgrowsItsShareEndsTheSharingAndNotTheRun(t *testing.T) {
	r := newRig(t, always(scripted.Reply{Usage: scripted.Usage{Input: 1, Output: 100_000}}))
	boxes := r.agents(Anthropic, 16)
	boxes[0].expect(plain, 200)
	if o, halted := boxes[0].ended(); halted || o.Limit != NoLimit {
		t.Errorf("halted %v, %+v", halted, o)
	}
	boxes[1].expect(plain, 200)
	if got := r.model.Requests(); got[0].MaxTokens >= 100_000 || got[1].MaxTokens != 128_000 {
		t.Errorf("the output caps were %d and %d", got[0].MaxTokens, got[1].MaxTokens)
	}
}

func TestALaneWaitsItsTurnWithSignsOfLife(t *testing.T) {
	hold := make(chan struct{})
	r := newRig(t, always(scripted.Reply{Text: "served", Hold: hold}), func(cfg *Config) { cfg.MaxCost = 0.6 })
	r.pace.keepAlive = 10 * time.Millisecond
	boxes := r.agents(Anthropic, 2)
	line, rest := boxes[0].firstLine(stream)
	for line != "" && !strings.Contains(line, "message_start") {
		line, _ = rest.ReadString('\n')
	}
	line, rest = boxes[1].firstLine(stream)
	if line != "event: ping\n" || len(r.model.Requests()) != 1 {
		t.Fatalf("the second lane got %q, with %d requests sent", line, len(r.model.Requests()))
	}
	close(hold)
	text, _ := rest.ReadString(0)
	if o, halted := boxes[1].ended(); !strings.Contains(text, "served") || halted || o.Requests != 1 {
		t.Errorf("halted %v, %+v, after %q", halted, o, text)
	}
}

func TestOneSessionsLimitAndBodiesHoldUpNoOther(t *testing.T) {
	r := newRig(t, nil)
	capped, other := r.box(Access{Model: true, Provider: Anthropic, MaxCost: 1e-6}), r.agent(Anthropic)
	capped.expect(plain, 402)
	r.bodies.take(t.Context(), maxBuffered)
	other.expect(plain, 200)
	if o, halted := other.ended(); halted || o.Limit != NoLimit || !near(o.Cost, r.Total()) {
		t.Errorf("halted %v, %+v", halted, o)
	}
}

func TestRepliesThatAreCutTogetherCountAsOneCut(t *testing.T) {
	var b backoff
	sent := time.Now().Add(-time.Second)
	for range 16 {
		b.noteCut(sent, time.Second)
	}
	b.noteCut(time.Now(), time.Second)
	if b.pause != 3*time.Second {
		t.Errorf("the pause is %v", b.pause)
	}
}
