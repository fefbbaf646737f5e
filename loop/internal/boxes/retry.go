package boxes

import (
	"context"
	"errors"
	"time"

	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/ui/term"
	"github.com/ralph-box/ralph-box/loop/internal/crashpoint"
	"github.com/ralph-box/ralph-box/loop/internal/stop"
	"github.com/ralph-box/ralph-box/sandbox"
)

const (
	maxEngineLosses = 5 // during one box's work
	enginePatience  = 10 * time.Minute
)

// ErrEngineGone marks an engine that was lost, and that the run waits for no longer.
var ErrEngineGone = errors.New("gave up on the engine")

// RetryOnEngineLoss runs work, and again if the engine is lost under it and comes back.
func (p *Pool) RetryOnEngineLoss(ctx context.Context, work func() error) error {
	for losses := 1; ; losses++ {
		err := work()
		if !errors.Is(err, sandbox.ErrLost) || ctx.Err() != nil {
			return err
		}
		if losses == maxEngineLosses {
			return gone(err)
		}
		if err := p.awaitEngine(ctx, err); err != nil {
			return err
		}
		base := p.current()
		p.mu.Lock()
		base.Release()
		p.mu.Unlock()
	}
}

// awaitEngine returns nil once the engine answers. loss is how it was lost.
func (p *Pool) awaitEngine(ctx context.Context, loss error) error {
	clock := p.Stop.Clock
	late := stop.TimeUp("reached %s, and %w: %w", clock.Limit(), ErrEngineGone, loss)
	if clock.RanOut() {
		return late
	}
	p.Report.Out.Printf(term.Warn, "  %v; trying again when it answers", loss)
	resume := p.Report.Waiting("the engine", time.Time{})
	defer resume()
	giveUpAt := clock.Elapsed() + crashpoint.Patience(enginePatience)
	for p.Ping(ctx) != nil {
		switch {
		case clock.RanOut():
			return late
		case clock.Elapsed() > giveUpAt:
			return gone(loss)
		}
		select {
		case <-p.Stop.Stopping():
			return stop.ErrRequested
		case <-time.After(time.Second):
		}
	}
	return nil
}

func gone(loss error) error {
	return stop.Unrelated(hint.Errorf("when the engine is back, `ralph-box resume`", "%w: %w", ErrEngineGone, loss))
}
