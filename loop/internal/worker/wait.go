package worker

import (
	"context"
	"errors"
	"sync"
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
	neverReached := w.Unreachable && (p.Task.Pass == 1 || p.Task.Lane > 0) && p.Gateway.Total() == 0
	if neverReached && p.waits >= maxOutagesUnanswered {
		const fix = "check the upstream and the network, then `ralph-box resume`"
		return stop.Unrelated(hint.Errorf(fix, "%w: %s", ErrNeverAnswered, w.Detail))
	}
	pause := Wait{For: providerPause(p.waits, w.Until, time.Now()), Why: w.Detail}
	if p.Task.Lane > 0 {
		p.Pause.extend(pause)
	}
	return p.wait(ctx, pause)
}

// Wait is a while in which a pass starts no agent. The zero Wait is none.
type Wait struct {
	For time.Duration
	Why string
}

func (p *pass) wait(ctx context.Context, w Wait) error {
	if w.For <= 0 {
		return nil
	}
	start := time.Now()
	waited := time.Duration(p.record.WaitSeconds * float64(time.Second))
	err := p.Report.Wait(ctx, waited, w.For, w.Why)
	p.record.WaitSeconds += time.Since(start).Seconds()
	return err
}

// Pause is the wait that the provider last asked of any lane, which holds for all. The zero Pause is none.
type Pause struct {
	mu    sync.Mutex
	until time.Time
	why   string
}

func (p *Pause) extend(w Wait) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if until := time.Now().Add(w.For); until.After(p.until) {
		p.until, p.why = until, w.Why
	}
}

func (p *Pause) left() Wait {
	p.mu.Lock()
	defer p.mu.Unlock()
	// The wall's clock runs on while a laptop sleeps.
	return Wait{For: min(time.Until(p.until), time.Until(p.until.Round(0))), Why: p.why}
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
