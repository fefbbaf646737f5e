package egress

import (
	"encoding/json"
	"io"
	"net/http"
	"time"

	"github.com/ralph-box/ralph-box/internal/awake"
)

const counterTimeout = 15 * time.Second

// askCounter tightens the bound on the prompt with the provider's own count,
// which is free. Without an answer the bound stays as it is.
func (x *exchange) askCounter(r *http.Request) {
	h := &x.route.history
	h.mu.Lock()
	useless := h.noCounter[x.request.Model] || h.counterIsLow || x.route.row.noCounter
	h.mu.Unlock()
	if useless || x.counted > 0 || x.request.CountBody == nil {
		return
	}
	ctx, cancel := awake.WithTimeout(r.Context(), counterTimeout)
	defer cancel()
	resp, _, err := x.sendCount(ctx, r, x.request.CountBody)
	if err != nil {
		return
	}
	defer resp.Body.Close()
	x.log(entry{Method: http.MethodPost, Path: printable(x.endpoint.counter), Decision: allowed,
		Status: resp.StatusCode, Reason: "the gateway asked how long a prompt is", Model: x.request.Model})
	// Only a server in between, or a cloud, can lack a counter.
	// The maker's own 404 is about something that the box named.
	isMakers := x.route.direct && x.route.row.isMaker()
	if resp.StatusCode == http.StatusNotFound && !isMakers {
		h.mu.Lock()
		h.noCounter[x.request.Model] = true
		h.mu.Unlock()
	}
	var count struct {
		InputTokens uint32 `json:"input_tokens"`
		TotalTokens uint32 `json:"totalTokens"`
	}
	err = json.NewDecoder(io.LimitReader(resp.Body, maxErrorBody)).Decode(&count)
	if err != nil || resp.StatusCode != http.StatusOK {
		return
	}
	if tokens := int64(max(count.InputTokens, count.TotalTokens)); tokens > 0 {
		x.counted = x.request.FromCount(tokens)
		x.prompt = min(x.prompt, x.counted)
	}
}

// learnPrompt keeps the reply's count for the requests that continue this one.
func (x *exchange) learnPrompt() {
	if !x.reading.Final || !x.request.Simple() {
		return
	}
	h := &x.route.history
	billed := x.reading.Usage.Prompt()
	h.remember(x.request, billed)
	if x.counted > 0 && billed > x.counted {
		h.mu.Lock()
		h.counterIsLow = true
		h.mu.Unlock()
	}
}
