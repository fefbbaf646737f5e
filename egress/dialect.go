package egress

import (
	"net/http"
	"net/url"
)

// Provider names a family of APIs, which is what an agent speaks. A [Service] serves it.
type Provider string

// The providers.
const (
	None      Provider = "none"
	Anthropic Provider = "anthropic"
	OpenAI    Provider = "openai"
	Gemini    Provider = "gemini"
)

// DummyKey is what a box gets in place of a key.
const DummyKey = "ralph-box-dummy-key"

// A dialect is the box's side of a route, which is the same whoever serves it.
type dialect struct {
	provider Provider
	// endpoint builds the maker's own target from known parts. No query of the box's passes.
	endpoint func(*url.URL) (endpoint, bool)

	question question

	urlVariable, urlPath string
	dummies              map[Kind][]string // the variables that hold the dummy; a kind with none has APIKey's

	finalStatus   int  // the one at which its CLIs stop at once
	googleErrors  bool // an error has a code and a status, and no type
	stopsWithCall bool // the model stops when a streamed call is given up
}

var (
	anthropicAPI = &dialect{
		provider: Anthropic, endpoint: messagesEndpoint, urlVariable: "ANTHROPIC_BASE_URL",
		dummies: map[Kind][]string{
			APIKey:       {"ANTHROPIC_API_KEY"},
			BearerToken:  {"ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY"}, // opencode reads only the last
			Subscription: {"CLAUDE_CODE_OAUTH_TOKEN"},
		},
		finalStatus: http.StatusPaymentRequired, stopsWithCall: true,
		question: question{
			path: "/v1/messages", version: "2023-06-01",
			body: `{"model":MODEL,"max_tokens":16,"messages":[{"role":"user","content":"Say OK."}]}`,
		},
	}
	openAIAPI = &dialect{
		provider: OpenAI, endpoint: openAIEndpoint, urlVariable: "OPENAI_BASE_URL", urlPath: "/v1",
		dummies:     map[Kind][]string{APIKey: {"OPENAI_API_KEY"}},
		finalStatus: http.StatusBadRequest, stopsWithCall: true, // codex retries a 402
		question: question{path: "/v1/responses", body: `{"model":MODEL,"max_output_tokens":16,"input":"Say OK."}`},
	}
	geminiAPI = &dialect{
		provider: Gemini, endpoint: geminiEndpoint, urlVariable: "GOOGLE_GEMINI_BASE_URL",
		dummies:     map[Kind][]string{APIKey: {"GEMINI_API_KEY"}},
		finalStatus: http.StatusPaymentRequired, googleErrors: true,
		question: question{
			path: "/v1beta/models/MODEL:generateContent",
			body: `{"contents":[{"role":"user","parts":[{"text":"Say OK."}]}],` +
				`"generationConfig":{"maxOutputTokens":16}}`,
		},
	}
)

// env points a box's clients at origin, with a dummy for a credential of this kind.
func (d *dialect) env(origin string, kind Kind) []string {
	names, ok := d.dummies[kind]
	if !ok {
		names = d.dummies[APIKey]
	}
	env := []string{d.urlVariable + "=" + origin + d.urlPath}
	for _, name := range names {
		env = append(env, name+"="+DummyKey)
	}
	return env
}
