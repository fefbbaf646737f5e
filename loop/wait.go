package loop

import (
	"context"
	"errors"
	"time"

	"github.com/ralph-box/ralph-box/egress"
	"github.com/ralph-box/ralph-box/internal/awake"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/ui/term"
	"github.com/ralph-box/ralph-box/loop/internal/crashpoint"
	"github.com/ralph-box/ralph-box/sandbox"
)

const (
	firstBackoff   = 2 * time.Second
	longestBackoff = 5 * time.Minute
	// An upstream that has never answered is more likely mistyped than down.
	maxOutagesUnanswered = 5
	maxEngineLosses      = 5 // during one box's work
)

var (
	enginePatience = 10 * time.Minute
	errEngineGone  = errors.New("gave up on the engine")
)

func (r *run) timeLeft() time.Duration {
	return time.Duration(r.cfg.Limits.MaxHours*float64(time.Hour)) - r.status.elapsed()
}

func (r *run) outOfHours(format string, args ...any) error {
	return end(MaxHours, "`ralph-box resume --max-hours H` goes on with more", format, args...)
}

func (r *run) wait(ctx context.Context, d time.Duration, why string) error {
	return r.waitOn(ctx, 0, d, why)
}

// waitOn sleeps for d more, by whichever clock gets there first: the wall's runs
// on while a laptop sleeps, and the monotonic one cannot be set back.
func (r *run) waitOn(ctx context.Context, waited, d time.Duration, why string) error {
	wake := time.Now().Add(d)
	if d > r.timeLeft() {
		return r.outOfHours("%s until %s, which is past the limit of %g hours", why, wake.Format(time.DateTime), r.cfg.Limits.MaxHours)
	}
	r.out.Printf(term.Warn, "  waiting %s, until %s: %s", term.Span(d), wake.Format("15:04:05 MST"), why)
	before := r.status.get().Status
	_ = r.status.set(func(s *record.Status) { s.Status, s.WaitingUntil, s.WaitingFor = record.Waiting, wake.UTC(), why })
	defer func() {
		_ = r.status.set(func(s *record.Status) { s.Status, s.WaitingUntil, s.WaitingFor = before, time.Time{}, "" })
	}()
	r.tellOfWait(ctx, waited, d, why)
	for time.Until(wake) > 0 && time.Until(wake.Round(0)) > 0 {
		select {
		case <-r.control.stop:
			return r.control.requested()
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(min(time.Second, time.Until(wake))):
		}
	}
	return nil
}

// waitForProvider waits as the gateway heard the provider ask, or backs off.
func (r *run) waitForProvider(ctx context.Context, p *pass, w egress.Wait) error {
	p.waits++
	if w.Unreachable && r.gateway.Total() == 0 && r.state.Iteration == 0 && p.waits >= maxOutagesUnanswered {
		return end(AgentFailed, "check the upstream and the network, then `ralph-box resume`", "the provider has never answered: %s", w.Detail)
	}
	start := time.Now()
	defer func() { p.WaitSeconds += time.Since(start).Seconds() }()
	return r.waitOn(ctx, time.Duration(p.WaitSeconds*float64(time.Second)), providerPause(p.waits, w.Until, start), r.cleaner.Line(w.Detail, 300))
}

// providerPause is how long a pass's nth wait lasts. A provider that keeps
// naming a near reset, and then refuses again, is backed off from all the same.
func providerPause(n int, reset, now time.Time) time.Duration {
	backoff := min(longestBackoff, firstBackoff<<min(n-1, 10))
	if named := reset.Sub(now); !reset.IsZero() && (n <= 3 || named > backoff) {
		return max(named, 0) + 100*time.Millisecond
	}
	return backoff
}

// tokenWait is how long until the last hour's passes have used fewer tokens than the limit.
// A pass that a clock change has put in the future is dated now, so that it grows old.
func tokenWait(journal []record.Pass, limit int, now time.Time) time.Duration {
	for i := range journal {
		if journal[i].EndedAt.After(now) {
			journal[i].EndedAt = now
		}
	}
	var used int64
	for i := len(journal) - 1; limit > 0 && i >= 0; i-- {
		age := now.Sub(journal[i].EndedAt)
		if age >= time.Hour {
			break
		}
		if used += journal[i].Tokens.Input + journal[i].Tokens.Output; used >= int64(limit) {
			return time.Hour - age
		}
	}
	return 0
}

// persist runs work, again if the engine is lost under it and comes back.
func (r *run) persist(ctx context.Context, work func() error) error {
	for losses := 1; ; losses++ {
		err := work()
		if !errors.Is(err, sandbox.ErrLost) || ctx.Err() != nil {
			return err
		}
		lost := end(Error, "when the engine is back, `ralph-box resume`", "%w: %w", errEngineGone, err)
		if losses == maxEngineLosses {
			return lost
		}
		late := r.outOfHours("reached the limit of %g hours, and %w: %w", r.cfg.Limits.MaxHours, errEngineGone, err)
		if r.timeLeft() <= 0 {
			return late
		}
		r.out.Printf(term.Warn, "  %v; trying again when it answers", err)
		before := r.status.get().Status
		_ = r.status.set(func(s *record.Status) { s.Status, s.WaitingFor = record.Waiting, "the engine" })
		for since := awake.Now(); r.engine.Ping(ctx) != nil; {
			if r.timeLeft() <= 0 {
				return late
			}
			if awake.Since(since) > crashpoint.Patience(enginePatience) {
				return lost
			}
			select {
			case <-r.control.stop:
				return r.control.requested()
			case <-time.After(time.Second):
			}
		}
		_ = r.status.set(func(s *record.Status) { s.Status, s.WaitingFor = before, "" })
		r.boxes.release()
	}
}
