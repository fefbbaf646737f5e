package loop

import (
	"context"
	"strings"

	"github.com/ralph-box/ralph-box/internal/plan"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/text/clean"
	"github.com/ralph-box/ralph-box/internal/ui/term"
	"github.com/ralph-box/ralph-box/policy"
)

const (
	maxWrecks     = 2
	maxSameErrors = 5
	maxSetAside   = 3

	lookFix = "`ralph-box logs` and `ralph-box diff` show what it tried"
)

// streaks count what has happened in a row. A resume starts them again.
type streaks struct {
	wrecks, failures, noChange, noProgress, sameErrors, setAside int

	lastError string
	asked     *plan.Plan // as the operator or a planner left it: only its boxes are progress
}

// extend adds to a streak, or ends it.
func extend(streak *int, happened bool) {
	if *streak++; !happened {
		*streak = 0
	}
}

// count takes a pass into each streak that it says something about.
func (s *streaks) count(p *pass, c record.Cycle, red bool) {
	extend(&s.wrecks, p.ExitReason == record.Wrecked)
	if p.step.Kind == policy.KindReview || p.step.Kind == policy.KindFix {
		return // their budgets bound them, and never fail the run
	}
	extend(&s.failures, p.failed && !p.ticked && !p.done)
	if p.step.Kind == policy.KindPlan || p.ExitReason == record.AgentFailed || p.starved && !p.ticked {
		return
	}
	extend(&s.noChange, !p.changed && !c.Promised)
	s.countError(p)
	switch {
	case p.ItemsCheckedOff > 0:
		s.noProgress, s.setAside = 0, 0
	case p.item != nil && !red:
		extend(&s.noProgress, !p.ticked)
	}
}

// countError counts passes that ended alike, times and paths aside. A check
// that prints nothing says too little to be the same error on another item.
func (s *streaks) countError(p *pass) {
	mark := ""
	if p.failure != "" && !p.ticked {
		mark = clean.Fingerprint(p.failure)
		if n := len(p.Checks); n > 0 && p.item != nil && strings.TrimSpace(p.Checks[n-1].Output) == "" {
			mark += p.item.Key
		}
	}
	if mark != s.lastError {
		s.sameErrors, s.lastError = 0, mark
	}
	extend(&s.sameErrors, mark != "")
}

// ending returns the reason to stop that the streaks amount to, or nil.
func (s *streaks) ending(p *pass, limits policy.Limits) error {
	switch {
	case s.wrecks >= maxWrecks:
		return end(Corruption, "read their logs before you run again", "%d passes in a row wrecked the worktree or its history", maxWrecks)
	case s.failures >= limits.MaxAgentFailures:
		return end(AgentFailed, "`ralph-box logs` shows its output", "the agent failed %s in a row: %s", term.Count(s.failures, "time", "times"), p.AgentError)
	case s.noChange >= limits.MaxNoChange:
		return end(NoChange, "`ralph-box logs` shows what the agent said", "%s in a row changed no file%s", term.Count(s.noChange, "pass", "passes"), p.because())
	case s.sameErrors >= maxSameErrors:
		return end(StuckError, lookFix, "%d passes in a row ended in the same error", maxSameErrors)
	}
	return nil
}

// because is what stood in a pass's way, as the end of a sentence; "" if nothing is known.
func (p *pass) because() string {
	if p.starved || p.capped {
		return "; " + p.AgentError
	}
	return strings.TrimSuffix("; "+p.denied, "; ")
}

// stuck says why the pass's item should be set aside; "" if it should not.
func (s *streaks) stuck(p *pass, c record.Cycle, limits policy.Limits) string {
	switch {
	case p.step.Kind != policy.KindBuild || p.item == nil || p.ItemsCheckedOff > 0:
		return ""
	case s.noProgress >= limits.MaxNoProgress:
		return "no verified progress in " + term.Count(s.noProgress, "pass", "passes") + p.because()
	case p.step.Budget > 0 && c.Passes >= p.step.Budget:
		return "not done in the step's budget of " + term.Count(p.step.Budget, "pass", "passes")
	}
	return ""
}

// judgeStreaks ends the run, or sets the item aside, when passes keep going nowhere.
func (r *run) judgeStreaks(ctx context.Context, p *pass) error {
	if r.spent != nil || r.timeLeft() <= 0 {
		return nil //nolint:nilerr // the pass had no fair chance, and mayStart ends the run
	}
	r.streaks.count(p, r.state.Cycle, r.state.BaselineFailing)
	if err := r.streaks.ending(p, r.cfg.Limits); err != nil {
		return err
	}
	if reason := r.streaks.stuck(p, r.state.Cycle, r.cfg.Limits); reason != "" && !r.state.BaselineFailing {
		return r.setAside(ctx, p, reason)
	}
	return nil
}

// progressed reports a new tick on a box that the pass's item was given. One
// that a builder added would let it keep an item alive for ever.
func (r *run) progressed(p *pass, c *candidate) bool {
	if c.reviewed.Ticked == 0 {
		return false
	}
	return c.reviewed.Done || c.reviewed.Plan.TickedOf(r.streaks.asked, p.item.Key) > p.plan.TickedOf(r.streaks.asked, p.item.Key)
}
