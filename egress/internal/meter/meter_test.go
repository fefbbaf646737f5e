package meter

import (
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/ralph-box/ralph-box/egress/internal/filter"
	"github.com/ralph-box/ralph-box/egress/prices"
)

func events(data ...string) string {
	return ": ping\nevent: e\ndata: " + strings.Join(data, "\n\ndata:") + "\n\n"
}

const (
	start = `{"type":"message_start","message":{"usage":{"input_tokens":10,"output_tokens":1,` +
		`"cache_read_input_tokens":20,` +
		`"cache_creation_input_tokens":30,"cache_creation":{"ephemeral_5m_input_tokens":18,` +
		`"ephemeral_1h_input_tokens":12}}}}`
	stop = `{"type":"message_stop"}`
)

var replies = []struct {
	name   string
	api    filter.API
	stream bool
	body   string
	want   Reading
}{
	{"running totals overwrite", filter.Messages, true,
		events(start, `{"type":"message_delta","usage":{"output_tokens":5}}`,
			`{"type":"message_delta","usage":{"input_tokens":11,"cache_read_input_tokens":null,"output_tokens":7,`+
				`"server_tool_use":{"web_search_requests":2}}}`, stop),
		Reading{
			Usage: prices.Usage{
				Input: 11, Output: 7, CacheRead: 20, CacheWrite: 18, CacheWriteLong: 12, Searches: 2,
			},
			InputKnown: true, Final: true, Ended: true,
		}},
	{"a start is not final", filter.Messages, true, events(start, `{"type":"message_delta","usage":{}}`, stop),
		Reading{
			Usage:      prices.Usage{Input: 10, Output: 1, CacheRead: 20, CacheWrite: 18, CacheWriteLong: 12},
			InputKnown: true,
			Ended:      true,
		}},
	{"an error event", filter.Messages, true, events(`{"type":"error","error":{"type":"overloaded_error"}}`),
		Reading{Failure: "overloaded_error", failure: `{"type":"overloaded_error"}`}},
	{"a count never goes down", filter.Messages, true, events(start,
		`{"type":"message_delta","usage":{"input_tokens":0,"cache_read_input_tokens":0,"output_tokens":7}}`, stop),
		Reading{
			Usage:      prices.Usage{Input: 10, Output: 7, CacheRead: 20, CacheWrite: 18, CacheWriteLong: 12},
			InputKnown: true,
			Final:      true,
			Ended:      true,
		}},
	{"only zeros", filter.Messages, false, `{"usage":{"input_tokens":0,"output_tokens":0}}`, Reading{Ended: true}},
	{"output that is counted as none", filter.Messages, true,
		events(start, `{"type":"content_block_delta","delta":{"text":"`+strings.Repeat("x", 300)+`"}}`,
			`{"type":"message_delta","usage":{"output_tokens":0}}`, stop),
		Reading{
			Usage:      prices.Usage{Input: 10, Output: 1, CacheRead: 20, CacheWrite: 18, CacheWriteLong: 12},
			InputKnown: true,
			Ended:      true,
			Began:      true,
			Streamed:   300,
		}},
	{"attempts before a fallback are added", filter.Messages, false,
		`{"usage":{"inference_geo":"us","input_tokens":1,"output_tokens":2,"iterations":[` +
			`{"type":"message","input_tokens":100,"output_tokens":50},` +
			`{"type":"fallback_message","input_tokens":1,"output_tokens":2}]}}`,
		Reading{
			Usage: prices.Usage{Input: 101, Output: 52}, InputKnown: true, Final: true, Ended: true, FellBack: true,
			Tier: prices.Regional,
		}},
	{"only deltas are streamed output", filter.Responses, true,
		events(`{"type":"response.output_text.delta","delta":"four"}`,
			`{"type":"response.output_text.done","text":"four"}`),
		Reading{Began: true, Streamed: 4}},
	{"unseen reasoning is output", filter.Responses, true,
		events(`{"type":"response.output_item.added","item":{"type":"reasoning"}}`), Reading{Began: true}},
	{"a tier and a cost", filter.Chat, false,
		`{"service_tier":"priority","usage":{"prompt_tokens":8,"completion_tokens":2,"cost":0.25,"is_byok":true,` +
			`"cost_details":{"upstream_inference_cost":1}}}`,
		Reading{
			Usage: prices.Usage{Input: 8, Output: 2}, InputKnown: true, Final: true, Ended: true, Tier: prices.Priority,
			Cost: 1.25e9,
		}},
	{"compaction is added", filter.Messages, false,
		`{"usage":{"input_tokens":1,"output_tokens":2,"iterations":[{"type":"message","input_tokens":1},` +
			`{"type":"compaction","input_tokens":100,"output_tokens":50}]}}`,
		Reading{Usage: prices.Usage{Input: 101, Output: 52}, InputKnown: true, Final: true, Ended: true}},
	{"the model's own words are not usage", filter.Messages, false,
		`{"content":[{"input":{"usage":{"input_tokens":0,"output_tokens":0}}}]}`, Reading{Ended: true}},
	{"a negative figure", filter.Messages, false, `{"usage":{"input_tokens":-5,"output_tokens":1}}`,
		Reading{Ended: true, Began: true}},
	{"half a body", filter.Messages, false, `{"usage":{"input_tokens":5,"output_tokens":1}`, Reading{}},
	{"cache is inside input", filter.Responses, true,
		events(`{"type":"response.completed","response":{"error":null,"instructions":"` + strings.Repeat(`x\"\\`, 200) +
			`","output":[{"type":"web_search_call"}],"usage":{"input_tokens":100,"output_tokens":9,` +
			`"input_tokens_details":{"cached_tokens":60,"cache_write_tokens":30,` +
			`"cache_write_tokens_details":{"ttl_12h_tokens":5}}}}}`),
		Reading{
			Usage: prices.Usage{
				Input: 10, Output: 9, CacheRead: 60, CacheWrite: 25, CacheWriteLong: 5, Searches: 1,
			},
			InputKnown: true, Final: true, Ended: true,
		}},
	{"no output figure", filter.Responses, false, `{"usage":{"input_tokens":4}}`,
		Reading{Usage: prices.Usage{Input: 4}, InputKnown: true, Ended: true}},
	{"usage after the finish", filter.Chat, true, events(`{"choices":[{"finish_reason":"stop"}],"usage":null}`,
		"{\"choices\":[],\ndata:\"usage\":{\"prompt_tokens\":8,\"completion_tokens\":2,\"total_tokens\":15}}",
		"[DONE]"),
		Reading{Usage: prices.Usage{Input: 8, Output: 7}, InputKnown: true, Final: true, Ended: true}},
	{"zeros are no usage", filter.Chat, false, `{"usage":{"prompt_tokens":0,"completion_tokens":0}}`,
		Reading{Ended: true}},
	{"thoughts are output", filter.Gemini, true, events(`{"usageMetadata":{"promptTokenCount":9}}`,
		`{"candidates":[{"finishReason":"STOP"}],"usageMetadata":{"promptTokenCount":10,"cachedContentTokenCount":4,`+
			`"toolUsePromptTokenCount":1,"candidatesTokenCount":2,"thoughtsTokenCount":3}}`),
		Reading{Usage: prices.Usage{Input: 7, Output: 5, CacheRead: 4}, InputKnown: true, Final: true, Ended: true}},
	{"no finish", filter.Gemini, true, events(`{"usageMetadata":{"promptTokenCount":9}}`),
		Reading{Usage: prices.Usage{Input: 9}}},
}

func read(api filter.API, stream bool, body string, size func() int) Reading {
	m := New(api, stream, false)
	for body != "" {
		n := min(size(), len(body))
		_, _ = m.Write([]byte(body[:n]))
		body = body[n:]
	}
	return m.Finish()
}

func TestUsageIsReadHoweverTheReplyIsSplit(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for _, r := range replies {
		for i := range 30 {
			body := strings.ReplaceAll(r.body, "\n", []string{"\n", "\r\n", "\r"}[i%3])
			if got := read(r.api, r.stream, body, func() int { return 1 + random.IntN(1+i*i) }); got != r.want {
				t.Fatalf("%s: got %+v, want %+v", r.name, got, r.want)
			}
		}
	}
}

func TestACutReplyIsNeverFinalWithOtherFigures(t *testing.T) {
	for _, r := range replies[1:] {
		for n := range r.body {
			got := read(r.api, r.stream, r.body[:n], func() int { return n })
			if got.Final && got.Usage != r.want.Usage {
				t.Fatalf("%s, cut at %d: %+v", r.name, n, got)
			}
		}
	}
}

func TestMemoryIsBounded(t *testing.T) {
	const usage = `,"usage":{"input_tokens":1,"output_tokens":1}}`
	for body, final := range map[string]bool{
		`{"text":"` + strings.Repeat("x", 4*maxEvent) + `"` + usage: true,
		`{"list":[` + strings.Repeat("0,", maxEvent) + `0]` + usage: false,
	} {
		m := New(filter.Messages, false, false)
		_, _ = m.Write([]byte(body))
		if held := len(m.event); held > maxEvent+1 || m.Finish().Final != final {
			t.Errorf("%.10s: held %d bytes, reading %+v", body, held, m.Finish())
		}
	}
}

func FuzzMeter(f *testing.F) {
	for _, r := range replies {
		f.Add(uint8(r.api-1), r.stream, r.body, uint8(6))
	}
	f.Fuzz(func(t *testing.T, n uint8, stream bool, body string, size uint8) {
		api := filter.API(n%4 + 1)
		whole := read(api, stream, body, func() int { return len(body) })
		u := whole.Usage
		split := read(api, stream, body, func() int { return int(size) + 1 })
		if split != whole ||
			min(u.Input, u.Output, u.CacheRead, u.CacheWrite, u.CacheWriteLong, u.Searches) < 0 ||
			(whole.Final && !whole.InputKnown) {
			t.Fatalf("whole %+v, split %+v", whole, split)
		}
	})
}

func TestLimitsAreReadFromStatusAndHeaders(t *testing.T) {
	now := time.Unix(1_800_000_000, 0)
	for _, c := range []struct {
		status        int
		headers, body string
		kind          Kind
		seconds       int
	}{
		{200, "~Status=allowed;~5h-Utilization=0.99;~Overage-Status=allowed", "", Fine, 0},
		{200, "~5h-Utilization=1;~Overage-Status=rejected", "", Fine, 0},
		{200, "~5h-Utilization=1.0;~5h-Reset=1800000600;~Overage-Status=allowed", "", Overage, 600},
		{200, "~Status=rejected;~Reset=1800000060", "", Overage, 60},
		{200, "~Overage-In-Use=true", "", Overage, 0},
		{429, "~Status=rejected;~Reset=1800003600", "", UsageWindow, 3600},
		{429, "", `{"error":{"type":"usage_limit_reached","resets_in_seconds":90}}`, UsageWindow, 90},
		{429, "X-Codex-Secondary-Used-Percent=100;X-Codex-Secondary-Reset-At=1800000090", "", UsageWindow, 90},
		{429, "Retry-After=7", "", RateLimit, 7},
		{429, "Retry-After=" + now.Add(time.Minute).UTC().Format(http.TimeFormat), "", RateLimit, 60},
		{429, "Retry-After=NaN", "", RateLimit, 0},
		{429, "Retry-After=1e99", "", RateLimit, 32 * 86400},
		{429, "X-Ratelimit-Remaining-Tokens=0;X-Ratelimit-Reset-Tokens=6m0s;X-Ratelimit-Reset-Requests=1h", "",
			RateLimit, 360},
		{429, "Anthropic-Ratelimit-Requests-Remaining=0;Anthropic-Ratelimit-Requests-Reset=" +
			now.Add(time.Minute).Format(time.RFC3339), "", RateLimit, 60},
		{429, "", `{"error":{"code":429,"details":[{"retryDelay":"34s"}]}}`, RateLimit, 34},
		{429, "", `{"error":{"code":429,"details":[{"violations":[{"quotaId":"RequestsPerDay"}]}]}}`, UsageWindow, 0},
		{429, "", `{"error":{"code":"insufficient_quota"}}`, NoCredit, 0},
		{400, "", `{"error":{"code":400,"details":[{"reason":"API_KEY_INVALID"}]}}`, BadCredential, 0},
		{400, "", `{"error":{"message":"rate limit; usage limit reached"}}`, Fine, 0},
		{429, "", `{"error":{"code":"credit_balance_exhausted"}}`, NoCredit, 0},
		{429, "", `{"error":{"code":"project_spend_limit_exceeded"}}`, NoCredit, 0},
		{429, "", `{"error":{"type":"rate_limit_error","details":{"error_code":"enforced_spend_limit_reached"}}}`,
			NoCredit, 0},
		{429, "", `{"error":{"code":"1113"}}`, NoCredit, 0},
		{429, "", `{"error":{"code":1113}}`, NoCredit, 0},
		{400, "", `{"error":{"message":"You have reached your specified workspace API usage limits."}}`, NoCredit, 0},
		{400, "", `{"error":{"message":"no tool named You have reached your specified API usage limits"}}`, Fine, 0},
		{429, "", `{"error":{"message":"Please try again in 1m30s."}}`, RateLimit, 90},
		{401, "", "", BadCredential, 0},
		{403, "", `{"error":{"type":"permission_error","message":"no access to this model"}}`, Denied, 0},
		{529, "", "<html>", Outage, 0},
	} {
		h := http.Header{}
		for pair := range strings.SplitSeq(strings.ReplaceAll(c.headers, "~", unified), ";") {
			name, value, _ := strings.Cut(pair, "=")
			h.Set(name, value)
		}
		var until time.Time
		if c.seconds > 0 {
			until = now.Add(time.Duration(c.seconds) * time.Second)
		}
		if got := Classify(c.status, h, []byte(c.body), now); got.Kind != c.kind || !got.Until.Equal(until) {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}

func TestAnErrorInsideAStreamMeansWhatItWouldOutside(t *testing.T) {
	now := time.Unix(1_800_000_000, 0)
	long := strings.Repeat("words ", 50)
	for failure, want := range map[string]Signal{
		`{"code":"rate_limit_exceeded","message":"` + long + `try again in 11s."}`: {
			Kind: RateLimit, Until: now.Add(11 * time.Second), Words: long + "try again in 11s.",
		},
		`{"code":"organization_spend_limit_exceeded","message":"` + long + `"}`: {Kind: NoCredit, Words: long},
		`{"code":"context_length_exceeded"}`:                                    {},
		`{"code":502}`:                                                          {Kind: Outage},
		`{"type":"overloaded_error"}`:                                           {Kind: Outage},
	} {
		body := events(`{"type":"response.failed","response":{"error":` + failure + `}}`)
		if got := read(filter.Responses, true, body, func() int { return 7 }).Signal(nil, now); got != want {
			t.Errorf("%s: got %+v", failure, got)
		}
	}
}
