package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/rehearsal/scripted"
	"github.com/ralph-box/ralph-box/internal/testkit/testimage"
)

// gatewayRow is one request of a box's, the provider's answer, and what should come of them.
type gatewayRow struct {
	name, body string
	reply      scripted.Reply
	raw        string // the data of a stream's events, one a line, in place of reply

	refused     bool
	least, most float64 // dollars
	estimated   bool
}

// gatewayRun sends the rows in order, in one pass, and checks each against the run's log.
func gatewayRun(t *testing.T, provider, maxCost string, rows []gatewayRow) {
	files := map[string]string{".ralph/plan.md": checklist("one"), ".ralph/box.toml": "check = \"true\"\n"}
	for i, row := range rows {
		files[fmt.Sprint(i, ".json")] = row.body
	}
	p := newProjectWith(t, files)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		i, _ := strconv.Atoi(r.Header.Get("User-Agent"))
		if rows[i].raw == "" || strings.HasSuffix(r.URL.Path, "_tokens") {
			(&scripted.Server{Script: scripted.Sequence(rows[i].reply)}).ServeHTTP(w, r)
			return
		}
		w.Header().Set("Content-Type", "text/event-stream")
		_, _ = io.WriteString(w, "data: "+strings.ReplaceAll(rows[i].raw, "\n", "\n\ndata: ")+"\n\n")
	}))
	defer server.Close()
	name := strings.ToUpper(provider)
	p.env = append(p.env, name+"_BASE_URL="+server.URL, name+"_API_KEY="+realKey)
	url := map[string]string{
		"anthropic": "$ANTHROPIC_BASE_URL/v1/messages", "openai": "$OPENAI_BASE_URL/responses",
	}[provider]
	agent := fmt.Sprintf(`for i in $(seq 0 %d); do curl -s -o /dev/null -A $i "%s" --data-binary @$i.json; done; `,
		len(rows)-1, url)
	r := p.run(agent+honest, "--provider", provider, "--max-cost", maxCost, "--max-iterations", "1")

	log := slices.DeleteFunc(slices.Collect(strings.Lines(r.file(record.EgressFile))),
		func(line string) bool { return strings.Contains(line, `_tokens"`) })
	for i, row := range rows {
		var got struct {
			Decision  string
			Cost      float64 `json:"cost_usd"`
			Estimated bool
		}
		if i >= len(log) || json.Unmarshal([]byte(log[i]), &got) != nil {
			t.Fatalf("%s was not sent\n%s", row.name, r)
		}
		if (got.Decision == "refused") != row.refused || got.Estimated != row.estimated ||
			got.Cost < row.least-1e-9 || got.Cost > max(row.least, row.most)+1e-9 {
			t.Errorf("%s: %s", row.name, log[i])
		}
	}
}

var gatewayThousands = scripted.Reply{Text: "ok", Usage: scripted.Usage{Input: 1000, Output: 1000}}

func TestAnthropicsRepliesAreChargedAsBilled(t *testing.T) {
	t.Parallel()
	ask := func(model, more string) string {
		return `{"model":"` + model + `","stream":true,"max_tokens":8000` + more + `}`
	}
	const sonnet = "claude-sonnet-4-6"
	const start = `{"type":"message_start","message":{"usage":{"input_tokens":%d,"output_tokens":0}}}` + "\n" +
		`{"type":"content_block_delta","delta":{"text":"ok"}}` + "\n"
	const end = `{"type":"message_delta","usage":{"input_tokens":0,"output_tokens":%d}}` + "\n" +
		`{"type":"message_stop"}`
	const pdf = `,"messages":[{"role":"user","content":[{"type":"document","source":{"type":"base64",` +
		`"data":"JVBERg=="}}]}]`
	gatewayRun(t, "anthropic", "2", []gatewayRow{
		{name: "a model with no price", body: ask("unheard-of", ""), refused: true},
		{name: "a PDF", body: ask(sonnet, pdf), reply: gatewayThousands, least: 0.018},
		{name: "cache reads", body: ask("claude-sonnet-5-6", ""),
			reply: scripted.Reply{Usage: scripted.Usage{CacheRead: 1000}}, least: 0.0001},
		{name: "OpenRouter's name", body: ask("anthropic/claude-sonnet-4.6", ""), reply: gatewayThousands,
			least: 0.018},
		{name: "Vertex's name", body: ask("claude-haiku-4-5@20251001", ""), reply: gatewayThousands, least: 0.006},
		{name: "Bedrock's name", body: ask("us.anthropic.claude-haiku-4-5-20251001-v1:0", ""),
			reply: gatewayThousands, least: 0.0066},
		{name: "a count restated as 0", body: ask(sonnet, ""), raw: fmt.Sprintf(start+end, 1000, 1000), least: 0.018},
		{name: "only zeros", body: ask(sonnet, ""), raw: fmt.Sprintf(start+end, 0, 0), least: 0.12,
			most: 0.14, estimated: true},
		{name: "fallbacks", body: ask(sonnet, `,"fallbacks":[{"model":"claude-haiku-4-5"}]`),
			reply: gatewayThousands, least: 0.018},
		{name: "compaction", body: ask(sonnet, `,"compaction":{"type":"summarize"}`),
			reply: gatewayThousands, least: 0.018},
		{name: "tool search", body: ask(sonnet, `,"tools":[{"type":"tool_search_tool_regex"}]`),
			reply: gatewayThousands, least: 0.018},
		{name: "one region", body: ask(sonnet, ""), reply: scripted.Reply{Tier: "us", Usage: gatewayThousands.Usage},
			least: 0.0198},
		{name: "an overload", body: ask(sonnet, ""),
			reply: scripted.Reply{FailEarly: true, Usage: gatewayThousands.Usage}, least: 0.003},
	})
}

func TestOpenAIsRepliesAreChargedAsBilled(t *testing.T) {
	t.Parallel()
	ask := func(model, more string) string { return `{"model":"` + model + `","stream":true` + more + `}` }
	const astra = "gpt-6.3-astra"
	const local = `,"prompt_cache_retention":"24h","context_management":[{"type":"compaction"}],` +
		`"tools":[{"type":"shell","environment":{"type":"local"}}]`
	const costed = `{"type":"response.completed","response":{"usage":{"input_tokens":1000,"output_tokens":1000,` +
		`"cost":0.01}}}`
	gatewayRun(t, "openai", "5", []gatewayRow{
		{name: "a preset", body: ask("gpt-5@preset/mine", `,"max_output_tokens":2000`), refused: true},
		{name: "OpenRouter's cost", body: ask("openai/gpt-5.4", ""), raw: costed, least: 0.01},
		{name: "fields that run nothing", body: ask("gpt-5", local), reply: gatewayThousands, least: 0.01125},
		{name: "a rate limit", body: ask("gpt-5", ""),
			reply: scripted.Reply{FailEarly: true, ErrorType: "rate_limit_exceeded"}},
		{name: "a cut stream", body: ask("gpt-5", ""), reply: scripted.Reply{Text: "half", Cut: true},
			least: 0.1, most: 0.5, estimated: true},
		{name: "the priority tier", body: ask("gpt-5", ""),
			reply: scripted.Reply{Tier: "priority", Usage: gatewayThousands.Usage}, least: 0.0225},
		{name: "600 KB", body: ask(astra, `,"input":"`+strings.Repeat("word", 150_000)+`"`),
			reply: gatewayThousands, least: 0.048},
	})
}

func TestTheOperatorsHeadersFieldsAndModelReachTheProvider(t *testing.T) {
	t.Parallel()
	p := newProject(t, "one")
	model := p.model(scripted.Sequence(scripted.Reply{Text: "echoed wrkspc_0123 relay-0123"}))
	p.env = append(p.env, "ANTHROPIC_AUTH_TOKEN="+realKey,
		"ANTHROPIC_CUSTOM_HEADERS=anthropic-workspace-id: wrkspc_0123")
	p.configure("request_fields = [\"novel\"]\n[providers.anthropic]\n" +
		"headers = { x-relay = \"relay-0123\", anthropic-workspace-id = \"other\" }\n")
	r := p.run(`set -eu; env; curl -fsS "$ANTHROPIC_BASE_URL/v1/messages" -H "x-api-key: $ANTHROPIC_API_KEY" `+
		`-d '{"model":"mine","novel":1}'; `+honest,
		"--provider", "anthropic", "--model", "mine", "--max-iterations", "1").ends(0, "complete")
	sent := model.Requests()[0].Header
	equal(t, []string{sent.Get("Anthropic-Workspace-Id"), sent.Get("X-Relay")}, "wrkspc_0123", "relay-0123")
	contains(t, r.file(record.ReportFile), "request_fields")
	contains(t, r.file(filepath.Join("log", "pass-1.txt")), "echoed [redacted] [redacted]")
	lacks(t, r.stderr+depsRecord(r), "wrkspc_0123", "relay-0123")
}

// asClaude gives the project a claude that does nothing, and returns the start of a command that counts as it.
func (p *project) asClaude() string {
	p.image = testimage.With(p.t,
		testimage.Spec{Files: map[string]testimage.File{"/usr/bin/claude": {Data: "#!/bin/sh\n", Mode: 0o755}}})
	return "claude -p --dangerously-skip-permissions; "
}

func TestOnlyClaudeSpendsASubscription(t *testing.T) {
	t.Parallel()
	p := newProject(t, "one")
	model := p.model(nil)
	p.env = append(p.env, "ANTHROPIC_API_KEY=", "CLAUDE_CODE_OAUTH_TOKEN="+realKey)
	agent := spendAsk + "ask claude-sonnet-5-6; " + honest
	r := p.run(agent, "--provider", "anthropic")
	if r.ExitReason != "refused" || !strings.Contains(r.stderr, "for Claude Code only") {
		t.Errorf("another agent was not refused: %s", r)
	}
	p.run(p.asClaude()+agent).ends(0, "complete")
	if sent := model.Requests(); len(sent) != 1 || sent[0].Header.Get("Anthropic-Beta") != "" {
		t.Errorf("the provider got %+v", sent)
	}
}
