package egress

import (
	"context"
	"sync"
	"time"

	"github.com/ralph-box/ralph-box/egress/internal/filter"
	"github.com/ralph-box/ralph-box/egress/prices"
)

const (
	maxPrompts = 1024
	// longestPause is in units of pace.afterCut.
	longestPause = 24
)

// history is what a route's replies have shown.
type history struct {
	mu sync.Mutex

	tier     prices.Tier             // the highest tier that has served a reply
	tierSeen map[string]bool         // models that have replied in the account's default tier
	floors   map[string]prices.Price // the least price of each model that has cost more than its listed one

	prompts      map[filter.Digest]countedPrompt
	order        []filter.Digest // of prompts, oldest first
	noCounter    map[string]bool // by model, since a name that does not exist gets the same answer
	counterIsLow bool            // a reply was billed for more than was counted

	pause     time.Duration // after the last of the cuts in a row
	notBefore time.Time

	longestSilence time.Duration // the longest wait for the provider that was given up
}

// countedPrompt is a prompt whose tokens the provider has told.
type countedPrompt struct{ tokens, weight int64 }

func (h *history) init() {
	h.tierSeen = map[string]bool{}
	h.noCounter = map[string]bool{}
	h.floors = map[string]prices.Price{}
	h.prompts = map[filter.Digest]countedPrompt{}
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

// noteCut lengthens the pause before the next request. Each cut is paid for,
// and an agent would use up its retries, and the cap, in a few seconds.
func (h *history) noteCut(first time.Duration) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.pause = min(max(3*h.pause, first), longestPause*first)
	h.notBefore = time.Now().Add(h.pause)
}

// noteWhole ends a row of cut replies.
func (h *history) noteWhole() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.pause = 0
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

// awaitTurn waits out the pause that follows a cut reply, and reports false if ctx ends first.
func (h *history) awaitTurn(ctx context.Context) bool {
	h.mu.Lock()
	left := time.Until(h.notBefore)
	h.mu.Unlock()
	select {
	case <-time.After(left):
		return true
	case <-ctx.Done():
		return false
	}
}
