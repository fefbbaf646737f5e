package filter

import (
	"bytes"
	"slices"
	"strings"
	"testing"
)

func mustPass(t *testing.T, e example) *Request {
	t.Helper()
	r, refusal := e.check(false)
	if refusal != nil {
		t.Fatalf("%s: %v", e.fields, refusal)
	}
	return r
}

func TestOnlyAnUnchangedPromptIsAPrefix(t *testing.T) {
	const (
		first  = `{"role":"user","content":"one"}`
		second = `{"role":"user","content":"two"}`
	)
	padding := strings.Repeat(" ", 5000)
	earlier := mustPass(t, example{
		Responses, `"instructions":"a","metadata":{"a":"` + padding + `"},"input":[` + padding + first + `]`,
	})
	whole := earlier.Prefixes[len(earlier.Prefixes)-1]
	for fields, want := range map[string]bool{
		`"instructions":"a","max_output_tokens":5,"input":[` + first + `,` + second + `]`:           true,
		`"instructions":"b","input":[` + first + `,` + second + `]`:                                 false,
		`"instructions":"a","tools":[],"input":[` + first + `,` + second + `]`:                      false,
		`"instructions":"a","input":[` + second + `,` + first + `]`:                                 false,
		`"instructions":"a","input":[` + first + `,{"type":"configuration_update"},` + second + `]`: false,
	} {
		later := mustPass(t, example{Responses, fields})
		if slices.Contains(later.Prefixes, whole) != want {
			t.Errorf("%s: want a prefix: %v", fields, want)
		}
		if added := later.Weight - earlier.Weight; want && added != int64(len(second)) {
			t.Errorf("%s weighs %d more", fields, added)
		}
	}
	file := mustPass(t, item(first+`,{"role":"user","content":[{"type":"input_file","file_data":"data:,"}]}`))
	if added := file.Weight - mustPass(t, item(first)).Weight; added < contextTokens {
		t.Errorf("an added file weighs %d", added)
	}
}

func TestTheCounterIsAskedOnlyWhatItTakes(t *testing.T) {
	for e, want := range map[example]string{
		{Messages,
			`"max_tokens":9,"stream":true,"system":"s","messages":[]`}: `{"model":"m","system":"s","messages":[]}`,
		{Responses, `"store":false,"input":"i","tools":[]`}: `{"model":"m","input":"i","tools":[]}`,
		{Gemini, `"system_instruction":{},"contents":[]`}: `{"generateContentRequest":{"model":"models/m",` +
			`"systemInstruction":{},"contents":[]}}`,
		{Chat, `"messages":[]`}:                                   "",
		{Messages, `"tools":[{"type":"tool_search_tool_regex"}]`}: "",
	} {
		if got := string(bytes.Join(mustPass(t, e).CountBody, nil)); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestTheProvidersOwnRoundsAreBounded(t *testing.T) {
	for e, want := range map[example][2]int64{
		{Messages, `"system":"s"`}:                                  {100, 10},
		{Messages, `"fallbacks":[{"model":"n"},{"model":"o"}]`}:     {300, 30},
		{Messages, `"compaction":{"type":"summarize"}`}:             {200, 10 + summaryTokens},
		{Responses, `"context_management":[{"type":"compaction"}]`}: {200, 10 + summaryTokens},
		{Messages, `"tools":[{"type":"tool_search_tool_regex"}]`}:   {1100, 10},
	} {
		r := mustPass(t, e)
		if got := [2]int64{r.BilledInput(100), r.BilledOutput(10)}; got != want {
			t.Errorf("%s: input and output are bounded by %d, want %d", e.fields, got, want)
		}
	}
}

func TestANewFieldPassesOnlyOnceItIsNamed(t *testing.T) {
	for _, api := range []API{Messages, Responses, Chat, Gemini} {
		body := example{api, `"novel":{"Setting":1}`}.body()
		if _, refusal := Check(body, Options{API: api, Model: "m"}); refusal == nil || refusal.Field != "novel" {
			t.Errorf("API %d: refusal %+v", api, refusal)
		}
		if _, refusal := Check(body, Options{API: api, Model: "m", Named: []string{"novel"}}); refusal != nil {
			t.Errorf("API %d, when named: %v", api, refusal)
		}
	}
	for _, e := range []example{{Messages, `"mcp_servers":[]`}, {Responses, `"previous_response_id":"r"`}} {
		_, refusal := Check(e.body(), Options{API: e.api, Named: []string{"novel"}})
		if refusal == nil || refusal.Field != "" {
			t.Errorf("%s: refusal %+v", e.fields, refusal)
		}
	}
}

func TestPresetsAreRefused(t *testing.T) {
	for _, model := range []string{"@preset/mine", "openai/gpt-5@preset/mine", "@Preset/mine"} {
		if _, refusal := Check([]byte(`{"model":"`+model+`"}`), Options{API: Chat}); refusal == nil {
			t.Errorf("%s passed", model)
		}
	}
}

func TestAMovedCacheMarkLeavesAPrefixAndWeighsNothing(t *testing.T) {
	const keepsAll = `{"type":"clear_thinking_20251015","keep":"all"}`
	conversation := func(edit, items string) *Request {
		return mustPass(t, example{
			Messages, `"context_management":{"edits":[` + edit + `]},"messages":[` + items + `]`,
		})
	}
	marked := `{"role":"user","content":[{"type":"text","text":"one","cache_control":{"pad":"` +
		strings.Repeat("x", 5000) + `"}}]}`
	added := `,{"role":"user","content":"` + strings.Repeat("y", 1000) + `"}`
	for _, c := range []struct {
		edit, first string
		prefix      bool
	}{
		{keepsAll, `{"role":"user","content":"one"}`, true},
		{keepsAll, `{"role":"user","content":[{"type":"text","text":"one"}]}`, true},
		{keepsAll, `{"role":"user","content":"two"}`, false},
		{keepsAll, `{"role":"system","content":"one"}`, false},
		{keepsAll, `{"role":"user","content":["more",{"type":"text","text":"one"}]}`, false},
		{`{"type":"clear_thinking_20251015"}`, marked, false},
		{`{"type":"clear_tool_uses_20250919","keep":"all"}`, marked, false},
	} {
		earlier, later := conversation(c.edit, marked), conversation(c.edit, c.first+added)
		if slices.Contains(later.Prefixes, earlier.Prefixes[0]) != c.prefix {
			t.Errorf("%s, %.80s: want a prefix: %v", c.edit, c.first, c.prefix)
		}
		if more := later.Weight - earlier.Weight; c.prefix && (more < int64(len(added)) || more > 1100) {
			t.Errorf("after %s, 1000 bytes weigh %d", c.first, more)
		}
	}
}
