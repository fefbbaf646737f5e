package meter

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/ralph-box/ralph-box/egress/internal/filter"
	"github.com/ralph-box/ralph-box/egress/prices"
)

// figure is a count that may be missing. It never goes down: some servers restate it as 0.
type figure struct {
	n      int64
	latest int64
	set    bool
}

func (f *figure) UnmarshalJSON(b []byte) error {
	if string(b) == "null" {
		return nil
	}
	n, err := strconv.ParseFloat(string(b), 64)
	if err != nil || n < 0 || n > 1e9 {
		return errors.New("not a count of tokens")
	}
	*f = figure{n: max(f.n, int64(n)), latest: int64(n), set: true}
	return nil
}

// payload holds what matters in a reply or an event, in any of the APIs.
type payload struct {
	Type                 string
	ServiceTier          string `json:"service_tier"`
	Model, ModelVersion  string
	Usage, UsageMetadata json.RawMessage
	Message, Response    *payload
	Error                json.RawMessage
	Output               []struct{ Type string }
	Choices              []struct {
		FinishReason string `json:"finish_reason"`
		Delta        struct {
			ToolCalls []struct{} `json:"tool_calls"`
		}
	}
	Candidates []struct {
		FinishReason      string
		Content           struct{ Parts []struct{} }
		GroundingMetadata struct{ WebSearchQueries []string }
	}
	PromptFeedback struct{ BlockReason string }
}

func (m *Meter) read(text []byte) {
	r := &m.reading
	if string(text) == "[DONE]" {
		if m.api == filter.Chat {
			r.Ended = true
		}
		return
	}
	var p payload
	// A field of another type is skipped. The figures are read apart, strictly.
	if _, broken := errors.AsType[*json.SyntaxError](json.Unmarshal(text, &p)); broken {
		return
	}
	if p.Type == "error" && !isSet(p.Error) {
		p.Error = text
	}
	// The other events of Responses repeat the deltas, or the request.
	if m.api != filter.Responses || !m.stream || strings.HasSuffix(p.Type, ".delta") {
		r.Streamed += m.output
	}
	for _, part := range []*payload{&p, p.Message, p.Response} {
		if part != nil {
			r.Model = cmp.Or(part.Model, part.ModelVersion, r.Model)
			r.Tier = tierOf(part.ServiceTier, r.Tier)
			m.failed(part.Error)
		}
	}
	r.Ended = r.Ended || !m.stream
	switch m.api {
	case filter.Messages:
		m.messages(p)
	case filter.Responses:
		m.responses(p)
	case filter.Chat:
		for _, c := range p.Choices {
			r.Ended = r.Ended || c.FinishReason != ""
			r.Began = r.Began || len(c.Delta.ToolCalls) > 0
		}
		m.openAI(p.Usage)
	case filter.Gemini:
		m.gemini(p)
	}
}

func isSet(raw json.RawMessage) bool { return len(raw) > 0 && string(raw) != "null" }

func (m *Meter) failed(raw json.RawMessage) {
	if !isSet(raw) {
		return
	}
	var e apiError
	_ = json.Unmarshal(raw, &e) // what cannot be read stays empty
	m.reading.Failure = e.name()
	m.reading.failure = string(raw)
}

// tierOf reads OpenAI's service_tier. Early events repeat the request's "auto".
func tierOf(name string, otherwise prices.Tier) prices.Tier {
	switch name {
	case "priority", "fast", "ultrafast":
		return prices.Priority
	case "flex":
		return prices.Flex
	case "default":
		return prices.Standard
	}
	return otherwise
}

// reported is OpenRouter's account of a request, in dollars. Other servers may use these names otherwise.
type reported struct {
	Cost    float64
	OwnKey  bool `json:"is_byok"`
	Details struct {
		Upstream float64 `json:"upstream_inference_cost"`
	} `json:"cost_details"`
}

func (m *Meter) readCost(usage json.RawMessage) {
	var r reported
	if json.Unmarshal(usage, &r) != nil {
		return
	}
	if r.OwnKey { // the model's maker bills its part separately
		r.Cost += r.Details.Upstream
	}
	m.reading.Cost = max(m.reading.Cost, prices.FromDollars(max(r.Cost, 0)))
}

// decode reads a usage object over what into already holds.
func decode[T any](m *Meter, raw json.RawMessage, into *T) bool {
	if !isSet(raw) {
		return false
	}
	m.readCost(raw)
	if json.Unmarshal(raw, into) != nil {
		m.spoiled = true
	}
	return !m.spoiled
}

type anthropicUsage struct {
	Type     string
	Region   string `json:"inference_geo"`
	Input    figure `json:"input_tokens"`
	Output   figure `json:"output_tokens"`
	Read     figure `json:"cache_read_input_tokens"`
	Write    figure `json:"cache_creation_input_tokens"`
	Lifetime struct {
		Short figure `json:"ephemeral_5m_input_tokens"`
		Long  figure `json:"ephemeral_1h_input_tokens"`
	} `json:"cache_creation"`
	Tools struct {
		Searches figure `json:"web_search_requests"`
	} `json:"server_tool_use"`
	Iterations []anthropicUsage
}

func (m *Meter) messages(p payload) {
	r := &m.reading
	a := &m.anthropic
	r.Ended = r.Ended || p.Type == "message_stop"
	r.Began = r.Began || strings.HasPrefix(p.Type, "content_block_")
	raw := p.Usage
	if p.Type == "message_start" && p.Message != nil {
		raw = p.Message.Usage
	}
	// Later events restate running totals, and leave out what has not changed.
	a.Output.set = false
	if !decode(m, raw, a) {
		return
	}
	// The totals leave out a compaction, and the attempts that came before a fallback.
	isFallback := func(part anthropicUsage) bool { return part.Type == "fallback_message" }
	r.FellBack = slices.ContainsFunc(a.Iterations, isFallback)
	r.Usage = prices.Usage{Searches: a.Tools.Searches.n}
	for i, part := range append([]anthropicUsage{*a}, a.Iterations...) {
		isEarlierAttempt := r.FellBack && part.Type == "message"
		if i == 0 || part.Type == "compaction" || isEarlierAttempt {
			r.Usage.Input += part.Input.n
			r.Usage.Output += part.Output.n
			r.Usage.CacheRead += part.Read.n
			m.addWrites(part.Write.n, part.Lifetime.Short.n, part.Lifetime.Long.n)
		}
	}
	if !slices.Contains([]string{"", "global", "not_available"}, a.Region) {
		r.Tier = prices.Regional
	}
	m.noOutputCounted = a.Output.latest == 0 && len(a.Iterations) == 0
	r.InputKnown = r.Usage.Prompt() > 0 // a server that does not count sends zeros
	r.Final = r.InputKnown && a.Output.set && (!m.stream || p.Type == "message_delta")
}

func (m *Meter) addWrites(total, short, long int64) {
	rest := max(total-short-long, 0)
	if m.longCache {
		long += rest
	} else {
		short += rest
	}
	m.reading.Usage.CacheWrite += short
	m.reading.Usage.CacheWriteLong += long
}

func (m *Meter) responses(p payload) {
	if m.stream {
		m.reading.Began = m.reading.Began || p.Type == "response.output_item.added"
		endings := []string{"response.completed", "response.incomplete", "response.failed"}
		if p.Response == nil || !slices.Contains(endings, p.Type) {
			return
		}
		p = *p.Response
		m.reading.Ended = true
	}
	m.openAI(p.Usage)
	for _, item := range p.Output {
		if item.Type == "web_search_call" {
			m.reading.Usage.Searches++
		}
	}
}

type openAIDetails struct {
	Read     figure `json:"cached_tokens"`
	Write    figure `json:"cache_write_tokens"`
	Lifetime struct {
		Short figure `json:"ttl_30m_tokens"`
		Long  figure `json:"ttl_12h_tokens"`
	} `json:"cache_write_tokens_details"`
}

type openAIUsage struct {
	Input         figure        `json:"input_tokens"`
	Output        figure        `json:"output_tokens"`
	Details       openAIDetails `json:"input_tokens_details"`
	Prompt        figure        `json:"prompt_tokens"`
	Completion    figure        `json:"completion_tokens"`
	PromptDetails openAIDetails `json:"prompt_tokens_details"`
	Total         figure        `json:"total_tokens"`
}

func (m *Meter) openAI(raw json.RawMessage) {
	u := &m.openAIUsage
	if !decode(m, raw, u) {
		return
	}
	in := u.Input
	out := u.Output
	d := u.Details
	if m.api == filter.Chat {
		in = u.Prompt
		out = u.Completion
		d = u.PromptDetails
	}
	r := &m.reading
	// Some compatible servers count reasoning only in the total.
	r.Usage = prices.Usage{Output: max(out.n, u.Total.n-in.n), CacheRead: min(d.Read.n, in.n)}
	m.addWrites(d.Write.n, d.Lifetime.Short.n, d.Lifetime.Long.n)
	r.Usage.Input = max(in.n-r.Usage.CacheRead-r.Usage.CacheWrite-r.Usage.CacheWriteLong, 0)
	m.noOutputCounted = r.Usage.Output == 0
	r.InputKnown = in.n > 0 // a server that does not count sends zeros
	r.Final = r.InputKnown && out.set && r.Ended
}

type geminiUsage struct {
	PromptTokenCount, CachedContentTokenCount, ToolUsePromptTokenCount figure
	CandidatesTokenCount, ThoughtsTokenCount, TotalTokenCount          figure
}

func (m *Meter) gemini(p payload) {
	r := &m.reading
	r.Ended = r.Ended || p.PromptFeedback.BlockReason != ""
	for _, c := range p.Candidates {
		r.Ended = r.Ended || c.FinishReason != ""
		r.Began = r.Began || len(c.Content.Parts) > 0
		r.Usage.Searches = max(r.Usage.Searches, int64(len(c.GroundingMetadata.WebSearchQueries)))
	}
	u := &m.geminiUsage
	if !decode(m, p.UsageMetadata, u) || u.PromptTokenCount.n == 0 {
		return
	}
	in := u.PromptTokenCount.n + u.ToolUsePromptTokenCount.n
	r.Usage.CacheRead = min(u.CachedContentTokenCount.n, in)
	r.Usage.Input = in - r.Usage.CacheRead
	r.Usage.Output = max(u.CandidatesTokenCount.n+u.ThoughtsTokenCount.n, u.TotalTokenCount.n-in)
	m.noOutputCounted = r.Usage.Output == 0
	// The prompt's count can still change until the last chunk.
	r.InputKnown, r.Final = r.Ended, r.Ended
}
