package filter

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"
)

// A case's fields are put in a request that names a model.
type example struct {
	api    API
	fields string
}

func (e example) body() []byte { return []byte(`{"model":"m",` + e.fields + `}`) }

func (e example) check(search bool) (*Request, *Refusal) {
	return Check(e.body(), Options{API: e.api, Model: "m", HostedSearch: search})
}

func block(b string) example {
	return example{Messages, `"messages":[{"role":"user","content":[` + b + `]}]`}
}
func item(i string) example { return example{Responses, `"input":[` + i + `]`} }
func chatPart(p string) example {
	return example{Chat, `"messages":[{"role":"user","content":[` + p + `]}]`}
}
func part(p string) example { return example{Gemini, `"contents":[{"parts":[` + p + `]}]`} }

const (
	urlImage  = `{"type":"image","source":{"type":"url","url":"https://x.example/a"}}`
	lookalike = `{"type":"web_search","url":"https://x.example","Source":{"type":"url"},"tools":[{"type":"mcp"}],` +
		`"fileData":{"fileUri":"x"},"store":true}`
)

var ordinary = []example{
	block(`{"type":"tool_use","id":"1","name":"Fetch","input":` + lookalike + `}`),
	block(`{"type":"tool_result","content":[{"type":"text","text":"{\"mcp_servers\":[]}"},` +
		`{"type":"tool_reference","tool_name":"WebSearch"}]}`),
	block(`{"type":"image","source":{"type":"base64","media_type":"image/png","data":"AAAA"}}`),
	block(`{"type":"thinking","thinking":"x","signature":"y"},` +
		`{"type":"search_result","source":"https://x.example","content":[{"type":"text","text":"x"}]}`),
	block(`{"type":"tool_addition","tool":{"type":"tool_definition","definition":{"name":"a","input_schema":` +
		lookalike + `}}}`),
	{Messages,
		`"max_tokens":9000,"thinking":{"type":"enabled","budget_tokens":8000},"tools":[{"name":"web_search",` +
			`"input_schema":` + lookalike + `},{"type":"bash_20250124"}]`},
	{Messages, `"container":null,"output_config":{"format":{"type":"json_schema","schema":` + lookalike + `}}`},
	item(`{"type":"tool_search_call","arguments":` + lookalike +
		`},{"type":"reasoning","id":"r","summary":[],"encrypted_content":"x"},{"type":"compaction_trigger"}`),
	item(`{"type":"function_call_output","output":[{"type":"input_image","image_url":"data:image/png;base64,AA"}]}`),
	{Responses, `"input":"hi","store":null,"tools":[{"type":"tool_search","execution":"client","parameters":` +
		lookalike + `}],"tool_choice":{"type":"function","name":"a"}`},
	{Responses, `"text":{"format":{"type":"json_schema","schema":` + lookalike + `}},"service_tier":"flex"`},
	chatPart(`{"type":"image_url","image_url":{"url":"data:image/png;base64,AA"}}`),
	{Chat, `"stream":true,"n":1,"tools":[{"type":"function","function":{"name":"a","parameters":` + lookalike + `}}]`},
	{Chat, `"stream":true,"stream_options":{},"max_tokens":9000,"max_completion_tokens":9001`},
	part(`{"functionCall":{"name":"a","args":` + lookalike + `}},{"functionResponse":{"name":"a","response":` +
		lookalike + `}}`),
	{Gemini, `"generation_config":{"max_output_tokens":9000},"tools":[{"function_declarations":[` + lookalike + `]}]`},
	{Gemini, `"generationConfig":{}`},
	{Responses, `"reasoning":{"effort":"low","summary":"auto","context":"all_turns","mode":"standard"}`},
	item(`{"type":"configuration_update","reasoning":{"effort":"high"},` +
		`"text":{"format":{"type":"json_schema","schema":` + lookalike + `}}}`),
	{Messages,
		`"max_tokens":9000,"fallbacks":[{"model":"n","max_tokens":9500},{"model":"o"}],"fallback_credit_token":"t"`},
	{Messages, `"fallbacks":"default","compaction":{"type":"summarize"}`},
	{Messages,
		`"context_management":{"edits":[{"type":"compact_20260112"}]},` +
			`"tools":[{"type":"tool_search_tool_bm25_20251119"}]`},
	block(`{"type":"server_tool_use","name":"tool_search_tool_regex","input":{}},` +
		`{"type":"fallback","from":{"model":"m"}},` +
		`{"type":"tool_search_tool_result","content":{"tool_references":[{"type":"tool_reference","tool_name":"a"}]}}`),
	{Responses, `"context_management":[{"type":"compaction"}],"prompt_cache_retention":"24h"`},
	{Responses, `"tools":[{"type":"shell","environment":{"type":"local"}}]`},
	item(`{"type":"shell_call","action":{"commands":["ls"]}},{"type":"shell_call_output","output":[{"stdout":"x"}]}`),
}

var searching = []example{
	{Messages, `"tools":[{"type":"web_search_20250305","name":"web_search"}]`},
	{Messages, `"t\u006fols":[{"t\u0079pe":"web\u005fsearch_20250305"}]`},
	{Messages, `"tools":{"type":"web_search_20250305"}`},
	block(`{"type":"tool_addition","tool":{"type":"tool_definition","definition":{"type":"web_search_20250305"}}}`),
	item(`{"type":"additional_tools","tools":[{"type":"namespace","tools":[{"type":"web_search"}]}]}`),
	item(`{"type":"tool_search_output","tools":[{"type":"web_search_preview"}]}`),
	{Responses, `"tool_choice":{"type":"web_search_preview"}`},
	{Chat, `"web_search_options":{}`},
	{Gemini, `"tools":[{"functionDeclarations":[],"google_search":{}}]`},
}

var forbidden = map[string][]example{
	"hosted tools": {
		{Messages, `"tools":[{"type":"web_fetch_20250910"}]`},
		{Messages, `"tools":[{"type":"code_execution_20250825"}]`},
		{Messages, `"mcp_servers":[]`}, {Messages, `"container":"c"`}, block(`{"type":"container_upload"}`),
		block(`{"type":"tool_addition","tool":{"type":"mcp_toolset_reference"}}`),
		{Responses, `"tools":[{"type":"mcp"}]`}, {Responses, `"tools":[{"type":"tool_search"}]`},
		{Responses, `"tools":["code_interpreter"]`},
		{Responses, `"tool_choice":{"type":"allowed_tools","tools":[{"type":"image_generation"}]}`},
		item(`{"role":"user","content":"x","tools":[{"type":"mcp"}]}`),
		{Responses, `"tools":[{"type":"shell","environment":{"type":"container_auto"}}]`},
		item(`{"type":"shell_call","environment":{"type":"container_reference"}}`),
		block(`{"type":"server_tool_use","name":"code_execution"}`),
		{Chat, `"plugins":[{"id":"web"}]`}, {Gemini, `"tools":[{"urlContext":{}}]`},
		{Gemini, `"tools":{"code_execution":{}}`},
	},
	"remote sources": {
		block(urlImage), block(`{"type":"tool_result","content":[` + urlImage + `]}`), block(`[` + urlImage + `]`),
		block(`{"type":"document","source":{"type":"content","content":[` + urlImage + `]}}`),
		block(`{"type":"document","source":{"type":"file"}}`),
		block(`{"type":"text","text":"x","extra":[{"url":"https://x.example"}]}`),
		{Messages, `"system":[` + urlImage + `]`},
		item(`{"role":"user","content":[{"type":"input_image","image_url":"https://x.example"}]}`),
		item(`{"type":"function_call_output","output":[{"type":"input_file","file_data":"data:,",` +
			`"file_url":"https://x.example"}]}`),
		chatPart(`{"type":"image_url","image_url":{"url":"https://x.example"}}`),
		chatPart(`{"type":"file","file":{"file_data":"https://x.example"}}`),
		part(`{"file_data":{"file_uri":"x"}}`), part(`{"functionResponse":{"parts":[{"fileData":{}}]}}`),
		{Gemini, `"systemInstruction":{"parts":{"fileData":{}}}`},
	},
	"storage": {
		{Responses, `"store":true`}, {Responses, `"store":"true"`}, {Responses, `"background":true`},
		{Responses, `"previous_response_id":"r"`},
		{Responses, `"conversation":"c"`}, {Responses, `"prompt":{"id":"p"}`},
		{Responses, `"prompt_cache_retention":"1y"`},
		item(`{"type":"item_reference","id":"x"}`), item(`{"id":"x"}`), {Chat, `"store":true`},
		{Gemini, `"cachedContent":"c"`}, {Gemini, `"store":true`},
	},
	"unbounded cost": {
		{Messages, `"speed":"fast"`}, {Messages, `"fallbacks":[{"model":"n","speed":"fast"}]`},
		{Messages, `"fallbacks":[{"model":"n","tools":[]}]`},
		{Messages, `"fallbacks":[{"model":"n@preset/x"}]`}, {Messages, `"fallbacks":[{}]`},
		{Messages, `"fallbacks":"other"`},
		{Messages, `"context_management":{"edits":[{"type":"other_20260112"}]}`},
		{Messages, `"compaction":{"type":"other"}`},
		{Messages, `"max_tokens":-1`}, {Messages, `"max_tokens":"9"`}, {Messages, `"max_tokens":1e9`},
		{Responses, `"service_tier":"priority"`},
		{Responses, `"reasoning":{"mode":"pro"}`}, {Chat, `"reasoning":{"mode":"pro"}`},
		{Responses, `"reasoning":{"persistent":true}`},
		item(`{"type":"configuration_update","reasoning":{"mode":"pro"}}`),
		{Chat, `"n":2`}, {Chat, `"max_tokens":0`}, {Chat, `"modalities":["audio"]`}, {Chat, `"prediction":{}`},
		{Gemini, `"generationConfig":{"candidateCount":2}`}, {Gemini, `"model":"models/other"`},
	},
	"two readings": {
		{Messages, `"model":"n"`}, {Messages, `"Tools":[]`},
		{Messages, `"tools":[{"name":"a","Type":"web_fetch_20250910"}]`},
		block(`{"type":"text","ſource":{"type":"url"}}`), {Messages, `"tools":[{"type":["web_fetch_20250910"]}]`},
		{Gemini, `"generationConfig":{"maxOutputTokens":1,"max_output_tokens":9}`},
		{Gemini, `"generationConfig":{"maxOutput_tokens":1}`},
	},
}

func TestOrdinaryWorkAndLookalikesPass(t *testing.T) {
	for _, e := range ordinary {
		if _, refusal := e.check(false); refusal != nil {
			t.Errorf("%s: %v", e.fields, refusal)
		}
	}
}

func TestOnlyInferencePasses(t *testing.T) {
	for kind, examples := range forbidden {
		for _, e := range examples {
			if _, refusal := e.check(true); refusal == nil {
				t.Errorf("%s: %s passed", kind, e.fields)
			}
		}
	}
}

func TestHostedSearchNeedsTheSetting(t *testing.T) {
	for _, e := range searching {
		if _, refusal := e.check(false); refusal == nil || !refusal.Search {
			t.Errorf("%s: refusal = %+v", e.fields, refusal)
		}
		if r, refusal := e.check(true); refusal != nil || r.MaxSearches != defaultSearches {
			t.Errorf("%s, when allowed: %+v, %v", e.fields, r, refusal)
		}
	}
	for _, model := range []string{"gpt-4o-search-preview", "o3-deep-research", "vendor/model:online"} {
		if _, refusal := Check([]byte(`{"model":"`+model+`"}`), Options{API: Chat}); refusal == nil {
			t.Errorf("%s passed", model)
		}
	}
}

func TestOnlyTheStatedFieldsAreRewritten(t *testing.T) {
	for _, c := range []struct {
		example
		outputCap int64
		want      string
	}{
		{example{Messages, ` "max_tokens" : 9000,"system":"\u00e9"`}, 0,
			`{"model":"m", "max_tokens" : 9000,"system":"\u00e9"}`},
		{example{Messages, `"max_tokens":9000,"thinking":{"budget_tokens":8000}`}, 4000,
			`{"model":"m","max_tokens":4000,"thinking":{"budget_tokens":2000}}`},
		{example{Responses, `"input":"x"`}, 5, `{"store":false,"max_output_tokens":5,"model":"m","input":"x"}`},
		{example{Responses, `"store":false,"tools":[{"type":"web_search"}]`}, 0,
			`{"max_tool_calls":8,"model":"m","store":false,"tools":[{"type":"web_search"}]}`},
		{example{Chat, `"stream":true,"stream_options":{"include_usage":false}`}, 5,
			`{"max_tokens":5,"model":"m","stream":true,"stream_options":{"include_usage":true}}`},
		{example{Gemini, `"generation_config":{"max_output_tokens":9}`}, 5,
			`{"model":"m","generation_config":{"max_output_tokens":5}}`},
		{example{Gemini, `"contents":[]`}, 5, `{"generationConfig":{"maxOutputTokens":5},"model":"m","contents":[]}`},
	} {
		r, refusal := c.check(true)
		if refusal != nil {
			t.Fatal(refusal)
		}
		if got := string(bytes.Join(r.Body(c.outputCap), nil)); got != c.want {
			t.Errorf("got  %s\nwant %s", got, c.want)
		}
	}
}

func TestInputBoundFollowsWhatIsBilledNotTheBytes(t *testing.T) {
	media := func(kind string, size int) int64 {
		r, _ := block(`{"type":"` + kind + `","source":{"type":"base64","data":"` + strings.Repeat("A", size) +
			`"}}`).check(false)
		return r.MaxPrompt
	}
	if small, large := media("image", 4), media("image", 1<<20); small != large || small < imageTokens {
		t.Errorf("images are bounded by %d and %d tokens", small, large)
	}
	if got := media("document", 4); got < contextTokens {
		t.Errorf("a small PDF is bounded by %d tokens", got)
	}
}

func TestEachReferenceToAToolCountsItsDefinition(t *testing.T) {
	for _, reference := range []string{
		`{"type":"tool_reference","tool_name":"a"}`,
		`{"type":"tool_addition","tool":{"type":"tool_reference","name":"a"}}`,
	} {
		e := block(strings.Repeat(reference+",", 49) + reference)
		e.fields += `,"tools":[{"name":"a","defer_loading":true,"description":"` + strings.Repeat("x", 10_000) + `"}]`
		if r, refusal := e.check(false); refusal != nil {
			t.Errorf("%s: %v", reference, refusal)
		} else if r.MaxPrompt < 500_000 || r.MaxPrompt > 520_000 {
			t.Errorf("50 of %s are bounded by %d tokens", reference, r.MaxPrompt)
		}
	}
}

func TestModelsThatReplyInMediaAreRefused(t *testing.T) {
	for model, want := range map[string]bool{
		"gemini-3-pro-image-preview": true, "gemini-2.5-flash-preview-tts": true, "gemini-3.8-flash": false,
	} {
		if _, refusal := Check([]byte(`{}`), Options{API: Gemini, Model: model}); (refusal != nil) != want {
			t.Errorf("%s: refusal = %v", model, refusal)
		}
	}
}

// holds checks that what would be sent is JSON that passes again, with the cap that was set.
func holds(t *testing.T, api uint8, search bool, body []byte) {
	o := Options{API: API(api%4 + 1), Model: "m", HostedSearch: search}
	r, refusal := Check(body, o)
	if refusal != nil {
		if strings.ContainsFunc(refusal.Reason, func(c rune) bool { return c < ' ' || c > '~' }) {
			t.Fatalf("the reason %q is not printable", refusal.Reason)
		}
		return
	}
	sent := bytes.Join(r.Body(3000), nil)
	again, refusal := Check(sent, o)
	if !json.Valid(sent) || refusal != nil || again.MaxOutput != 3000 || again.Model != r.Model ||
		again.MaxSearches != r.MaxSearches ||
		r.MaxPrompt < preambleTokens || (!search && r.MaxSearches > 0) {
		t.Fatalf("%s\nbecame %s: %+v, %v", body, sent, again, refusal)
	}
}

func examples() []example {
	all := append(append([]example{}, ordinary...), searching...)
	for _, kind := range []string{"hosted tools", "remote sources", "storage", "unbounded cost", "two readings"} {
		all = append(all, forbidden[kind]...)
	}
	return all
}

func TestWhatIsSentPassesAgain(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	all := examples()
	for range 10000 {
		e := all[random.IntN(len(all))]
		if random.IntN(2) == 0 {
			e.fields += "," + all[random.IntN(len(all))].fields
		}
		holds(t, uint8(e.api-1), random.IntN(2) == 0, e.body())
	}
}

func FuzzCheck(f *testing.F) {
	for i, e := range examples() {
		f.Add(uint8(e.api-1), i%2 == 0, e.body())
	}
	f.Fuzz(holds)
}
