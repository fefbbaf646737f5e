package e2e

import (
	"fmt"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/rehearsal/scripted"
)

// spendAsk defines the shell function ask, which makes one request to a model and fails if it is refused.
const spendAsk = `ask() { curl -fsS -o /dev/null "$ANTHROPIC_BASE_URL/v1/messages" -H "x-api-key: $ANTHROPIC_API_KEY" \
	-d '{"model":"'$1'","max_tokens":128000,"stream":true,"messages":[{"role":"user","content":"hi"}]}'; }; `

var spendSonnet = scripted.Rates{Input: 2, Output: 10}

// spendReplies gives each request so many tokens of output.
func spendReplies(output int64) func(scripted.Request) scripted.Reply {
	return scripted.Sequence(scripted.Reply{Text: "ok", Usage: scripted.Usage{Input: 100, Output: output}})
}

func TestMaxCostHoldsAgainstParallelRequestsCutStreamsAndAFalseCost(t *testing.T) {
	t.Parallel()
	p := newProject(t, "one")
	model := p.model(func(r scripted.Request) scripted.Reply {
		if r.N == 3 {
			return scripted.Reply{
				Text: strings.Repeat("x", 20_000), Usage: scripted.Usage{Input: 100, Output: 20_000}, Cut: true,
			}
		}
		return spendReplies(20_000)(r)
	})
	r := p.run(spendAsk+`echo '{"type":"result","is_error":false,"result":"cheap","total_cost_usd":0.01}'
		for i in $(seq 32); do ask claude-sonnet-5-6 & done; wait`, "--provider", "anthropic", "--max-cost", "1").
		ends(6, "max_cost")
	if bill := model.Bill().Cost(spendSonnet); bill < 0.5 || bill > r.CostUSD+1e-9 || r.CostUSD > 1 {
		t.Errorf("the bill is %g, and the run's figure %g", bill, r.CostUSD)
	}
	r.says("--max-cost")
	contains(t, r.file(record.ReportFile), "The agent's own figure: $0.01")
}

func TestTheDailyCapEndsARunAndBindsTheNext(t *testing.T) {
	t.Parallel()
	p := newProject(t, "one")
	model := p.model(spendReplies(20_000))
	for range 2 {
		r := p.run(spendAsk+`while ask claude-sonnet-5-6; do :; done`, "--provider", "anthropic", "--daily-cap", "0.5").
			says("--daily-cap")
		if r.ExitReason != "refused" { // which it is when nothing at all is left
			r.ends(6, "daily_cap")
		}
	}
	// Midnight may fall between the runs, so the bound is on each day.
	days, err := filepath.Glob(filepath.Join(p.store.Dir, "spend", "2*"))
	if bill := model.Bill().Cost(spendSonnet); err != nil || bill < 0.4 || bill > 0.5*float64(len(days)) {
		t.Errorf("the bill is %g over %q: %v", bill, days, err)
	}
}

func TestAPassCapEndsOnlyThePassAndAnHonestFigureIsTheBill(t *testing.T) {
	t.Parallel()
	const token = "sk-ant-oat01-of-a-test-0123456789"
	p := newProject(t, "one")
	model := p.model(spendReplies(2000))
	model.Key = token
	p.env = p.env[:len(p.env)-1]
	p.must(os.WriteFile(filepath.Join(p.home, "token"), []byte(token+"\r\n"), 0o600))
	p.configure("[providers.anthropic]\nkey_file = \"~/token\"\n")

	r := p.run(p.asClaude()+spendAsk+`if [ $RALPH_PASS = 1 ]; then while ask unheard-of; do :; done; exit 1; fi
		ask unheard-of && [ "$CLAUDE_CODE_OAUTH_TOKEN" = ralph-box-dummy-key ] && { `+honest+`; }`,
		"--model", "unheard-of", "--max-pass-cost", "0.5", "--max-agent-failures", "1").ends(0, "complete")
	if first := r.journal()[0]; first.CostUSD < 0.4 || first.CostUSD > 0.5 || first.AgentError == "" {
		t.Errorf("the first pass: %+v", first)
	}
	bill := model.Bill().Cost(scripted.Rates{Input: 10, Output: 50})
	if math.Abs(bill-r.CostUSD) > 1e-9 || !r.Notional {
		t.Errorf("the bill is %g, and the run says %+v", bill, r.Status)
	}
	r.says("notional", `[prices."unheard-of"]`, "dearest")
	contains(t, r.file(record.ReportFile), "notional", "dearest", "of it estimated")
	lacks(t, r.stderr+depsRecord(r), token)
}

func TestARefusedCredentialStopsTheRunAtOnce(t *testing.T) {
	t.Parallel()
	p := newProject(t, "one")
	model := p.model(scripted.Sequence(scripted.Reply{
		Status: http.StatusUnauthorized, Text: "no such key: " + realKey,
	}))
	r := p.run(spendAsk+`while :; do ask claude-sonnet-5-6; sleep 1; done`, "--provider", "anthropic").
		ends(1, "agent_failed").says("ANTHROPIC_API_KEY")
	if len(model.Requests()) != 1 || r.Iteration != 1 || r.CostUSD != 0 {
		t.Errorf("%d requests were sent\n%s", len(model.Requests()), r)
	}
	lacks(t, r.stderr+depsRecord(r), realKey)
}

func TestADollarLetsClaudesRecordedFirstRequestThrough(t *testing.T) {
	t.Parallel()
	shared := os.Getenv("RALPH_BOX_SHARED")
	if shared == "" {
		t.Skip("RALPH_BOX_SHARED is not set")
	}
	files := map[string]string{".ralph/plan.md": checklist("one"), ".ralph/box.toml": "check = \"true\"\n"}
	for _, name := range []string{"requests", "requests-oauth"} {
		text, err := os.ReadFile(filepath.Join(shared, "agent-samples", "claude", name+".http"))
		if err != nil {
			t.Fatal(err)
		}
		head, rest, _ := strings.Cut(string(text), "\n\n")
		body, _, _ := strings.Cut(rest, "\n")
		head, length, _ := strings.Cut(head[strings.Index(head, "\n")+1:], "Content-Length: ")
		var size int
		if _, err := fmt.Sscan(length, &size); err != nil {
			t.Fatal(err)
		}
		// The recordings have their long texts cut out.
		files[name+".json"], files[name+".headers"] = strings.Replace(body, `"..."`,
			`"...`+strings.Repeat("x", size-len(body))+`"`, 1), head
	}
	p := newProjectWith(t, files)
	model := p.model(scripted.Sequence(scripted.Reply{
		Text: "ok", Usage: scripted.Usage{CacheWrite1h: 13_000, Output: 200},
	}))
	r := p.run(`set -e; for r in requests-oauth requests; `+
		`do curl -fsS "$ANTHROPIC_BASE_URL/v1/messages?beta=true" -H @$r.headers --data-binary @$r.json; done; `+honest,
		"--provider", "anthropic", "--max-cost", "1", "--max-iterations", "1").ends(0, "complete")
	lacks(t, r.stderr, "dearest")
	for _, got := range model.Requests() {
		if len(got.Body) < 50_000 || got.MaxTokens < 30_000 {
			t.Errorf("%d bytes to %s may have %d tokens", len(got.Body), got.Model, got.MaxTokens)
		}
	}
}
