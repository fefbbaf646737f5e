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

// learnt is what a route's replies have shown.
type learnt struct {
	mu sync.Mutex

	tier     prices.Tier             // the dearest that has served
	tierSeen map[string]bool         // models that have replied in the account's default tier
	floors   map[string]prices.Price // of models that have cost more than their price

	prompts      map[filter.Digest]countedPrompt
	order        []filter.Digest // of prompts, oldest first
	noCounter    map[string]bool // by model, since a name that does not exist gets the same answer
	counterIsLow bool            // a reply was billed for more than was counted

	pause     time.Duration // after the last of the cuts in a row
	notBefore time.Time

	longestSilence time.Duration // that was given up on
}

// countedPrompt is a prompt whose tokens the provider has told.
type countedPrompt struct{ tokens, weight int64 }

func (l *learnt) init() {
	l.tierSeen = map[string]bool{}
	l.noCounter = map[string]bool{}
	l.floors = map[string]prices.Price{}
	l.prompts = map[filter.Digest]countedPrompt{}
}

func (l *learnt) remember(req *filter.Request, tokens int64) {
	if len(req.Prefixes) == 0 {
		return
	}
	whole := req.Prefixes[len(req.Prefixes)-1]
	l.mu.Lock()
	defer l.mu.Unlock()
	old, known := l.prompts[whole]
	l.prompts[whole] = countedPrompt{max(tokens, old.tokens), req.Weight}
	if !known {
		l.order = append(l.order, whole)
	}
	if len(l.order) > maxPrompts {
		delete(l.prompts, l.order[0])
		l.order = l.order[1:]
	}
}

// prefixBound bounds a prompt by the longest part of it that has been billed before.
func (l *learnt) prefixBound(req *filter.Request) (tokens int64, ok bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, prefix := range req.Prefixes {
		if earlier, known := l.prompts[prefix]; known {
			tokens, ok = req.FromPrefix(earlier.tokens, earlier.weight), true
		}
	}
	return tokens, ok
}

// noteCut lengthens the pause before the next request. Each cut is paid for,
// and an agent would use up its retries, and the cap, in a few seconds.
func (l *learnt) noteCut(first time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.pause = min(max(3*l.pause, first), longestPause*first)
	l.notBefore = time.Now().Add(l.pause)
}

func (l *learnt) noteWhole() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.pause = 0
}

// patience is how long the provider may send nothing. It doubles each time that it
// runs out, so that a model which is only slow is not paid for again and again.
func (l *learnt) patience(first time.Duration) time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	return max(first, 2*l.longestSilence)
}

func (l *learnt) noteSilence(length time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.longestSilence = max(l.longestSilence, length)
}

// awaitTurn waits out that pause, and reports false if ctx ends first.
func (l *learnt) awaitTurn(ctx context.Context) bool {
	l.mu.Lock()
	left := time.Until(l.notBefore)
	l.mu.Unlock()
	select {
	case <-time.After(left):
		return true
	case <-ctx.Done():
		return false
	}
}
