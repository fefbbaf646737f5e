package egress

import (
	"context"
	"sync"
	"time"
)

// longestPause is in units of pace.afterCut.
const longestPause = 24

// backoff is the pause before the request that follows a cut reply. Each cut is paid
// for, and an agent would use up its retries, and the cap, in a few seconds.
type backoff struct {
	mu        sync.Mutex
	pause     time.Duration // after the last of the cuts in a row
	lastCut   time.Time
	notBefore time.Time
}

// noteCut lengthens the pause. Replies that were in flight together count as one cut.
func (b *backoff) noteCut(sent time.Time, first time.Duration) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !sent.Before(b.lastCut) {
		b.pause *= 3
	}
	b.pause = min(max(b.pause, first), longestPause*first)
	b.lastCut = time.Now()
	b.notBefore = b.lastCut.Add(b.pause)
}

// noteWhole ends a row of cut replies.
func (b *backoff) noteWhole() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.pause = 0
}

// await waits out the pause, and reports false if ctx ends first.
func (b *backoff) await(ctx context.Context) bool {
	b.mu.Lock()
	left := time.Until(b.notBefore)
	b.mu.Unlock()
	select {
	case <-time.After(left):
		return true
	case <-ctx.Done():
		return false
	}
}
