package egress

import (
	"sync"
	"time"

	"github.com/ralph-box/ralph-box/egress/internal/filter"
	"github.com/ralph-box/ralph-box/egress/prices"
)

// maxPrompts lets each of 64 lanes make a hundred requests while another runs a tool.
const maxPrompts = 8192

// history is what a route's replies have shown.
type history struct {
	mu sync.Mutex

	tier     prices.Tier             // the highest tier that has served a reply
	tierSeen map[string]bool         // models that have replied in the account's default tier
	floors   map[string]prices.Price // the least price of each model that has cost more than its listed one

	served map[string]bool // models that have given a whole reply

	prompts      map[filter.Digest]countedPrompt
	order        []filter.Digest // of prompts, oldest first
	noCounter    map[string]bool // by model, since a name that does not exist gets the same answer
	counterIsLow bool            // a reply was billed for more than was counted

	cuts backoff // for all sessions; each also has its own, which the replies of others do not end

	longestSilence time.Duration // the longest wait for the provider that was given up
}

// countedPrompt is a prompt whose tokens the provider has told.
type countedPrompt struct{ tokens, weight int64 }

func (h *history) init() {
	h.tierSeen = map[string]bool{}
	h.served = map[string]bool{}
	h.noCounter = map[string]bool{}
	h.floors = map[string]prices.Price{}
	h.prompts = map[filter.Digest]countedPrompt{}
}

func (h *history) noteServed(model string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.served[model] = true
}

// hasServed reports whether this model has given a whole reply, and whether any has.
func (h *history) hasServed(model string) (this, some bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.served[model], len(h.served) > 0
}

func (h *history) remember(req *filter.Request, tokens int64) {
	if len(req.Prefixes) == 0 {
		return
	}
	whole := req.Prefixes[len(req.Prefixes)-1]
	h.mu.Lock()
	defer h.mu.Unlock()
	old, known := h.prompts[whole]
	h.prompts[whole] = countedPrompt{max(tokens, old.tokens), req.Weight}
	if !known {
		h.order = append(h.order, whole)
	}
	if len(h.order) > maxPrompts {
		delete(h.prompts, h.order[0])
		h.order = h.order[1:]
	}
}

// prefixBound bounds a prompt by the longest part of it that has been billed before.
func (h *history) prefixBound(req *filter.Request) (tokens int64, ok bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, prefix := range req.Prefixes {
		if earlier, known := h.prompts[prefix]; known {
			tokens = req.FromPrefix(earlier.tokens, earlier.weight)
			ok = true
		}
	}
	return tokens, ok
}

// patience is how long the provider may send nothing. It doubles each time that it
// runs out, so that a model which is only slow is not paid for again and again.
func (h *history) patience(first time.Duration) time.Duration {
	h.mu.Lock()
	defer h.mu.Unlock()
	return max(first, 2*h.longestSilence)
}

func (h *history) noteSilence(length time.Duration) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.longestSilence = max(h.longestSilence, length)
}
