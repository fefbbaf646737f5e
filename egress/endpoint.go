package egress

import (
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/egress/internal/filter"
)

// endpoint is a call that the model route carries.
type endpoint struct {
	filter.Options
	target  string // the path and query to add to the maker's base
	counter string // the same for the call that counts this one's prompt
}

var geminiPath = regexp.MustCompile(
	`^/v1(?:beta)?/models/(\w[\w.-]{0,127}):(generateContent|streamGenerateContent|countTokens)$`)

// Clients disagree on whether a base URL includes the version.
func withoutVersion(u *url.URL) string { return strings.TrimPrefix(u.Path, "/v1") }

func messagesEndpoint(u *url.URL) (e endpoint, ok bool) {
	e = endpoint{target: withoutVersion(u), counter: "/messages/count_tokens"}
	e.API = filter.Messages
	e.Counting = e.target == e.counter
	ok = e.Counting || e.target == "/messages"
	if u.Query().Get("beta") == "true" {
		e.counter += "?beta=true"
		e.target += "?beta=true"
	}
	return e, ok
}

func openAIEndpoint(u *url.URL) (e endpoint, ok bool) {
	e.target = withoutVersion(u)
	if e.target == "/chat/completions" {
		e.API = filter.Chat
		return e, true
	}
	e.API = filter.Responses
	e.counter = "/responses/input_tokens"
	e.Counting = e.target == e.counter
	return e, e.Counting || e.target == "/responses"
}

func geminiEndpoint(u *url.URL) (e endpoint, ok bool) {
	e.target = u.Path
	if strings.HasPrefix(e.target, "/models/") {
		e.target = "/v1beta" + e.target
	}
	m := geminiPath.FindStringSubmatch(e.target)
	if m == nil {
		return e, false
	}
	e.API = filter.Gemini
	e.Model = m[1]
	e.Counting = m[2] == "countTokens"
	e.counter = strings.TrimSuffix(e.target, m[2]) + "countTokens"
	if m[2] == "streamGenerateContent" {
		e.target += "?alt=sse"
		e.GeminiStream = true
		return e, u.Query().Get("alt") == "sse"
	}
	return e, true
}

// The headers that pass, in lower case; a final * matches any text. Those that
// pick an account or a project are not here, nor codex's x-codex-exclude, which
// can take the usage out of a reply.
var (
	requestHeaders = strings.Fields(`accept user-agent x-stainless-*
		anthropic-version anthropic-beta anthropic-dangerous-direct-browser-access
		x-app x-claude-code-session-id x-claude-code-agent-id
		originator session-id thread-id x-client-request-id x-codex-window-id x-codex-turn-metadata x-codex-turn-state
		x-codex-beta-features x-openai-internal-codex-responses-lite
		x-goog-api-client x-opencode-session-id x-session-affinity x-session-id`)
	replyHeaders = strings.Fields(`content-type request-id x-request-id retry-after retry-after-ms x-should-retry
		anthropic-ratelimit-* x-ratelimit-* x-codex-* openai-model`)
)

func keepHeaders(from http.Header, allowed []string) http.Header {
	kept := http.Header{}
	for name, values := range from {
		lower := strings.ToLower(name)
		if slices.ContainsFunc(allowed, func(pattern string) bool { return matches(pattern, lower) }) {
			kept[name] = slices.Clone(values)
		}
	}
	return kept
}

// matches reports whether s fits pattern, in which * is any text.
func matches(pattern, s string) bool {
	head, rest, wild := strings.Cut(pattern, "*")
	if !wild {
		return pattern == s
	}
	s, ok := strings.CutPrefix(s, head)
	for i := 0; ok && i <= len(s); i++ {
		if matches(rest, s[i:]) {
			return true
		}
	}
	return false
}
