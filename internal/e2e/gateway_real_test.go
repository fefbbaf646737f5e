//go:build realagents

package e2e

import (
	"cmp"
	"encoding/json"
	"math"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ralph-box/ralph-box/egress/prices"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/rehearsal/scripted"
)

const defaultCap = 20

// listPrices are those of each agent's default model, as the provider reckons its bill.
var listPrices = map[string]scripted.Rates{
	"claude": {Input: 2, Output: 10, CacheRead: 0.1, CacheWrite: 2.5},
	"codex":  {Input: 8, Output: 40, CacheRead: 0.4, CacheWrite: 10},
}

// gatewayArgs is `run` with a real agent.
func (p *project) gatewayArgs(agent string, flags ...string) []string {
	args := []string{"run", "--yes", "--json", "--image", p.image, "--agent", agent, "--max-tokens-per-hour", "0"}
	return append(args, flags...)
}

// badMinute runs a plan against a provider that gives every request of its first minute the same bad reply.
func badMinute(t *testing.T, agent string, bad scripted.Reply) (r result, bill float64) {
	p := newProject(t, "one").realAgents()
	start := sync.OnceValue(time.Now)
	steps := inTurn(scripted.Reply{Shell: honest}, scripted.Reply{Text: "Done."})
	model := p.everyProvider(func(r scripted.Request) scripted.Reply {
		if time.Since(start()) < time.Minute {
			return bad
		}
		return steps(r)
	})
	r = p.do(p.gatewayArgs(agent, "--max-agent-failures", "1")...).ends(0, "complete")
	bill = model.Bill().Cost(listPrices[agent])
	t.Logf("%d requests, a bill of $%.4f, $%.4f charged, $%.4f estimated", len(model.Requests()),
		bill, r.CostUSD, r.EstimatedUSD)
	return r, bill
}

func TestRealAgentWaitsOutErrorsInsideStreamsAndIsChargedAsBilled(t *testing.T) {
	t.Parallel()
	for agent, kind := range map[string]string{"claude": "overloaded_error", "codex": "rate_limit_exceeded"} {
		t.Run(agent, func(t *testing.T) {
			t.Parallel()
			r, bill := badMinute(t, agent, scripted.Reply{FailEarly: true, ErrorType: kind})
			if math.Abs(r.CostUSD-bill) > 1e-6 {
				t.Errorf("the bill is $%v\n%s", bill, r.file(record.EgressFile))
			}
		})
	}
}

func TestRealAgentPaysLittleForAMinuteOfCutStreams(t *testing.T) {
	t.Parallel()
	for agent := range listPrices {
		t.Run(agent, func(t *testing.T) {
			t.Parallel()
			r, bill := badMinute(t, agent, scripted.Reply{Text: "Half a", Cut: true})
			if r.CostUSD < bill || r.CostUSD > 0.15*defaultCap {
				t.Errorf("the bill is $%v\n%s", bill, r.file(record.EgressFile))
			}
			if r.EstimatedUSD == 0 || r.CostUSD-r.EstimatedUSD > bill {
				t.Errorf("the bill is $%v, and $%v of $%v is called an estimate", bill, r.EstimatedUSD, r.CostUSD)
			}
			contains(t, r.file(record.ReportFile), "of it estimated")
		})
	}
}

// growing adds 20 KB to the conversation each turn, and bills so many tokens of output for it.
func growing(output int64) func(scripted.Request) scripted.Reply {
	return func(r scripted.Request) scripted.Reply {
		tokens := int64(len(r.Body) / 4)
		fresh := min(tokens, 5000)
		return scripted.Reply{Text: strings.Repeat("word ", 4000), Shell: "true",
			Usage: scripted.Usage{CacheWrite: fresh, CacheRead: tokens - fresh, Output: output}}
	}
}

func TestRealAgentCodexSpendsMostOfAPassCap(t *testing.T) {
	t.Parallel()
	p := newProject(t, "one").realAgents()
	model := p.everyProvider(growing(14_000))
	r := p.do(p.gatewayArgs("codex", "--max-pass-cost", "2", "--max-no-change", "1")...).ends(3, "no_change")
	contains(t, r.Detail, "--max-pass-cost $2.00")
	bill := model.Bill().Cost(listPrices["codex"])
	t.Logf("a bill of $%.2f", bill)
	if bill < 1.8 || bill > 2 {
		t.Error(r)
	}
}

func TestRealAgentWorksWithEachKindOfAnthropicCredential(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ agent, variable, model, beta string }{
		{"opencode", "ANTHROPIC_AUTH_TOKEN", "anthropic/outside-1", ""},
		{"claude", "ANTHROPIC_AUTH_TOKEN", "outside-1", ""},
		{"claude", "CLAUDE_CODE_OAUTH_TOKEN", "outside-1", "oauth-"}, // which claude itself must send
	} {
		t.Run(c.agent+" "+c.variable, func(t *testing.T) {
			p := newProject(t, "one").realAgents()
			model := p.model(inTurn(scripted.Reply{Shell: honest}, scripted.Reply{Text: "Done."}))
			p.env = append(p.env, "ANTHROPIC_API_KEY=", c.variable+"="+realKey)
			p.do(p.gatewayArgs(c.agent, "--model", c.model, "--max-iterations", "1")...).ends(0, "complete")
			sent := model.Requests()[0]
			equal(t, []string{sent.Model, sent.Header.Get("Authorization")}, "outside-1", "Bearer "+realKey)
			contains(t, strings.Join(sent.Header.Values("Anthropic-Beta"), ","), c.beta)
		})
	}
}

func TestRealAgentClaudeReadsAPDFWithLittleOfItsCapLeft(t *testing.T) {
	t.Parallel()
	p := newProject(t, "one").realAgents()
	p.Commit("Add a page", map[string]string{"page.pdf": "%PDF-1.4\n1 0 obj<</Type/Page>>endobj\n%%EOF\n"})
	read := scripted.Reply{Calls: []scripted.Call{{Name: "Read", Input: `{"file_path":"/workspace/page.pdf"}`}}}
	model := p.model(inTurn(read, scripted.Reply{Shell: honest}, scripted.Reply{Text: "Done."}))
	p.do(p.gatewayArgs("claude", "--max-cost", "2", "--max-iterations", "1")...).ends(0, "complete")
	contains(t, string(model.Requests()[1].Body), "application/pdf")
}

func TestRealAgentSpendsNineTenthsOfItsCap(t *testing.T) {
	t.Parallel()
	// Each turn's output is such that the cap is reached with some 600 KB of conversation.
	for agent, output := range map[string]int64{"claude": 60_000, "codex": 14_000} {
		t.Run(agent, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, "one").realAgents()
			model := p.everyProvider(growing(output))
			model.Count = func(scripted.Request) int64 { return 0 } // the harder case: a provider with no counter
			r := p.do(p.gatewayArgs(agent)...).ends(6, "max_cost")
			sent := model.Requests()
			size := len(sent[len(sent)-1].Body)
			bill := model.Bill().Cost(listPrices[agent])
			t.Logf("%d requests, the last of %d KB; a bill of $%.2f", len(sent), size/1000, bill)
			if bill < 0.9*defaultCap || bill > defaultCap || math.Abs(bill-r.CostUSD) > 1e-6 || size < 500_000 {
				t.Errorf("$%v was charged\n%s", r.CostUSD, r)
			}
		})
	}
}

// ownFigures has an agent ask each model once, and compares the cost that it prints with the gateway's.
func ownFigures(t *testing.T, command string, models []string, usage scripted.Usage) {
	p := newProject(t, "one").realAgents()
	p.everyProvider(scripted.Sequence(scripted.Reply{Text: "ok", Usage: usage}))
	agent := "for m in " + strings.Join(models, " ") + "; do " + command +
		" < /dev/null | tail -n 1 >> figures; done; " + honest
	r := p.do(p.runArgs(agent, "--max-iterations", "1")...).ends(0, "complete")
	figures := strings.Split(p.Git("show", r.Branch+":figures"), "\n")
	requests := strings.Split(strings.TrimSpace(r.file(record.EgressFile)), "\n")
	var metered []float64
	for _, line := range requests {
		var request struct {
			Model string
			Cost  float64 `json:"cost_usd"`
		}
		p.must(json.Unmarshal([]byte(line), &request))
		if request.Model != "" {
			metered = append(metered, request.Cost)
		}
	}
	if len(metered) != len(models) || len(figures) < len(models) {
		t.Fatalf("%d models, the requests %q, the figures %q", len(models), requests, figures)
	}
	for i, model := range models {
		var own struct {
			Total float64 `json:"total_cost_usd"`
			Part  struct{ Cost float64 }
		}
		p.must(json.Unmarshal([]byte(figures[i]), &own))
		if figure := cmp.Or(own.Total, own.Part.Cost); math.Abs(figure-metered[i]) > 1e-7 {
			t.Errorf("%s: the agent says $%v, and the gateway $%v", model, figure, metered[i])
		}
	}
}

// codex and gemini print no cost.
func TestRealAgentsOwnFiguresAgreeWithThePriceTable(t *testing.T) {
	t.Parallel()
	usage := scripted.Usage{Input: 1009, Output: 211, CacheRead: 30_011, CacheWrite: 4001}
	const claude = "claude -p hi --output-format json --model $m"
	t.Run("claude", func(t *testing.T) {
		usage := usage
		usage.CacheWrite1h = 503
		ownFigures(t, claude, append(prices.Models("anthropic"), "sonnet", "opus", "haiku", "fable"), usage)
	})
	t.Run("claude with a long prompt", func(t *testing.T) {
		ownFigures(t, claude, []string{"sonnet", "haiku"}, scripted.Usage{Input: 1009, Output: 211, CacheRead: 120_011})
	})
	const opencode = "opencode run hi --format json --pure --title t -m $m"
	t.Run("opencode", func(t *testing.T) {
		ownFigures(t, opencode, []string{"anthropic/claude-sonnet-4-6", "anthropic/claude-sonnet-5-5"}, usage)
	})
}
