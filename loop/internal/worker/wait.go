package worker

import (
	"context"
	"errors"
	"time"

	"github.com/ralph-box/ralph-box/egress"
	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/loop/internal/stop"
)

const (
	firstBackoff   = 2 * time.Second
	longestBackoff = 5 * time.Minute
	// An upstream that has never answered is more likely mistyped than down.
	maxOutagesUnanswered = 5
)

// ErrNeverAnswered marks a provider that a run has never reached, and waits for no longer.
var ErrNeverAnswered = errors.New("the provider has never answered")

// waitForProvider waits as the gateway heard the provider ask, or backs off.
func (p *pass) waitForProvider(ctx context.Context, w egress.Wait) error {
	p.waits++
	neverReached := w.Unreachable && p.Task.Pass == 1 && p.Gateway.Total() == 0
	if neverReached && p.waits >= maxOutagesUnanswered {
		const fix = "check the upstream and the network, then `ralph-box resume`"
		return stop.Unrelated(hint.Errorf(fix, "%w: %s", ErrNeverAnswered, w.Detail))
	}
	start := time.Now()
	waited := time.Duration(p.record.WaitSeconds * float64(time.Second))
	err := p.Report.Wait(ctx, waited, providerPause(p.waits, w.Until, start), w.Detail)
	p.record.WaitSeconds += time.Since(start).Seconds()
	return err
}

// providerPause is how long a pass's nth wait lasts. A provider that keeps
// naming a near reset, and then refuses again, is backed off from all the same.
func providerPause(n int, reset, now time.Time) time.Duration {
	backoff := min(longestBackoff, firstBackoff<<min(n-1, 10))
	named := reset.Sub(now)
	believed := n <= 3 || named > backoff
	if reset.IsZero() || !believed {
		return backoff
	}
	return max(named, 0) + 100*time.Millisecond
}
