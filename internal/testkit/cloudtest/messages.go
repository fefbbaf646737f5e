package cloudtest

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
)

// fields is the top of a request's body.
type fields map[string]json.RawMessage

// fields is empty for a body that is no JSON object.
func (r call) fields() fields {
	var f fields
	if json.Unmarshal(r.body, &f) != nil || f == nil {
		return fields{}
	}
	return f
}

func (f fields) text(key string) (s string) {
	_ = json.Unmarshal(f[key], &s) // anything else is as good as missing
	return s
}

func (f fields) encode() []byte {
	b, _ := json.Marshal(f) // its values were read as JSON
	return b
}

func quoted(s string) json.RawMessage {
	b, _ := json.Marshal(s)
	return b
}

func (r call) bearer() string {
	if token, ok := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer "); ok {
		return token
	}
	return ""
}

func (r call) betas() []string {
	return strings.Fields(strings.ReplaceAll(strings.Join(r.Header.Values("Anthropic-Beta"), ","), ",", " "))
}

// The betas that each cloud takes: those that Claude Code sends in its own mode for that cloud, and two
// that the clouds document. Users report that Bedrock and Vertex refuse others, such as structured-outputs.
const everyCloudsBetas = `claude-code-20250219 interleaved-thinking-2025-05-14 effort-2025-11-24
	per-turn-control-2026-07-01 thinking-token-count-2026-05-13 context-1m-2025-08-07
	fine-grained-tool-streaming-2025-05-14 `

var (
	bedrockBetas = strings.Fields(everyCloudsBetas + "tool-search-tool-2025-10-19")
	mantleBetas  = strings.Fields(everyCloudsBetas + "tool-search-tool-2025-10-19 context-management-2025-06-27")
	vertexBetas  = strings.Fields(everyCloudsBetas + "tool-search-tool-2025-10-19 web-search-2025-03-05")
	foundryBetas = strings.Fields(everyCloudsBetas + `context-management-2025-06-27 web-search-2025-03-05
		mid-conversation-tool-changes-2026-07-01 advanced-tool-use-2025-11-20`)

	messagesFields = strings.Fields(`messages system tools tool_choice metadata max_tokens thinking output_config
		temperature top_k top_p stop_sequences`)
)

// unknownBeta returns the first of betas that is not among known, or "".
func unknownBeta(betas, known []string) string {
	for _, beta := range betas {
		if !slices.Contains(known, beta) {
			return beta
		}
	}
	return ""
}

// extraInput complains of a field that neither Messages, nor one of the betas, nor the cloud defines.
func extraInput(body fields, betas []string, cloudsOwn ...string) string {
	known := slices.Concat(messagesFields, cloudsOwn)
	if slices.Contains(betas, "context-management-2025-06-27") {
		known = append(known, "context_management")
	}
	for _, key := range slices.Sorted(maps.Keys(body)) {
		if !slices.Contains(known, key) {
			return key + ": Extra inputs are not permitted"
		}
	}
	if slices.Contains(betas, "tool-search-tool-2025-10-19") || slices.Contains(betas, "advanced-tool-use-2025-11-20") {
		return ""
	}
	var tools []fields
	_ = json.Unmarshal(body["tools"], &tools) // there may be none
	for i, tool := range tools {
		if tool["defer_loading"] != nil {
			return fmt.Sprintf("tools.%d.custom.defer_loading: Extra inputs are not permitted", i)
		}
	}
	return ""
}

func anthropicError(status int, kind, message string) *reply {
	return jsonReply(status, fmt.Sprintf(`{"type":"error","error":{"type":%q,"message":%s}}`, kind, quoted(message)))
}

func invalidRequest(message string) *reply {
	return anthropicError(http.StatusBadRequest, "invalid_request_error", message)
}

// refuseMessages judges a request whose betas are in its header, and returns nil if it is in order.
func refuseMessages(r call, knownBetas []string, cloudsOwn ...string) *reply {
	if beta := unknownBeta(r.betas(), knownBetas); beta != "" {
		return invalidRequest("Unexpected value(s) `" + beta + "` for the `anthropic-beta` header. " +
			"Please consult our documentation at docs.anthropic.com or try again without the header.")
	}
	if complaint := extraInput(r.fields(), r.betas(), cloudsOwn...); complaint != "" {
		return invalidRequest(complaint)
	}
	return nil
}

// refusePlainMessages is refuseMessages for a cloud that takes the request as Anthropic does.
func refusePlainMessages(r call, knownBetas []string) *reply {
	if r.Header.Get("Anthropic-Version") != "2023-06-01" {
		return invalidRequest("anthropic-version: header is required")
	}
	return refuseMessages(r, knownBetas, "model", "stream")
}

func isMessagesPath(path string) bool {
	return path == "/anthropic/v1/messages" || path == "/anthropic/v1/messages/count_tokens"
}
