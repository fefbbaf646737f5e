package schedule

import (
	"strings"

	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/text/clean"
	"github.com/ralph-box/ralph-box/internal/ui/term"
	"github.com/ralph-box/ralph-box/loop/ending"
	"github.com/ralph-box/ralph-box/loop/internal/phrase"
	"github.com/ralph-box/ralph-box/policy"
)

const (
	maxWrecks     = 2
	maxSameErrors = 5

	lookFix   = "`ralph-box logs` and `ralph-box diff` show what it tried"
	answerFix = "`ralph-box status` has the agent's words, and the command that answers them"
)

// streaks count what has happened in a row. A resume starts them again.
type streaks struct {
	wrecks, failures, noChange, noProgress, sameErrors, setAside, blocked int

	lastError string
	excused   bool // an item was blamed for a streak, and none has been finished since
}

// extend adds to a streak, or ends it.
func extend(streak *int, happened bool) {
	if happened {
		*streak++
	} else {
		*streak = 0
	}
}

// count takes a pass into each streak that it says something about. done says that it did its step's job.
func (s *streaks) count(r Result, done bool, c record.Cycle, baselineFailing bool) {
	kind := r.Task.Step.Kind
	extend(&s.wrecks, r.Pass.ExitReason == record.Wrecked)
	if kind == policy.KindReview || kind == policy.KindFix {
		return // their budgets bound them, and never fail the run
	}
	extend(&s.failures, r.Failed && !r.Ticked && !done)
	hadNoChance := r.Pass.ExitReason == record.AgentFailed || (r.Starved && !r.Ticked)
	if kind == policy.KindPlan || hadNoChance {
		return
	}
	extend(&s.noChange, !r.Changed && !c.Promised)
	s.countError(r)
	switch {
	case r.Pass.ItemsCheckedOff > 0:
		s.noProgress = 0
		s.setAside = 0
		s.blocked = 0
		s.excused = false
	case r.Task.Item != nil && !baselineFailing:
		extend(&s.noProgress, !r.Ticked)
	}
}

// countError counts passes that ended alike, times and paths aside. A check
// that prints nothing says too little to be the same error on another item.
func (s *streaks) countError(r Result) {
	mark := ""
	if r.Failure != "" && !r.Ticked {
		mark = clean.Fingerprint(r.Failure)
		checks := r.Pass.Checks
		silent := len(checks) > 0 && strings.TrimSpace(checks[len(checks)-1].Output) == ""
		if silent && r.Task.Item != nil {
			mark += r.Task.Item.Key
		}
	}
	if mark != s.lastError {
		s.sameErrors = 0
		s.lastError = mark
	}
	extend(&s.sameErrors, mark != "")
}

// ending returns the reason to stop that the streaks amount to, or nil.
func (s *streaks) ending(r Result, limits policy.Limits) *ending.Ending {
	switch {
	case s.wrecks >= maxWrecks:
		return ending.New(ending.Corruption, "%d passes in a row wrecked the worktree or its history", maxWrecks).
			WithFix("read their logs before you run again")
	case s.failures >= limits.MaxAgentFailures:
		times := term.Count(s.failures, "time", "times")
		return ending.New(ending.AgentFailed, "the agent failed %s in a row: %s", times, r.Pass.AgentError).
			WithFix("`ralph-box logs` shows its output")
	case s.noChange >= limits.MaxNoChange:
		return ending.New(ending.NoChange, "%s in a row changed no file%s", phrase.Passes(s.noChange), because(r)).
			WithFix("`ralph-box logs` shows what the agent said")
	case s.sameErrors >= maxSameErrors:
		return ending.New(ending.StuckError, "%d passes in a row ended in the same error", maxSameErrors).
			WithFix(lookFix)
	}
	return nil
}

// because is what stood in a pass's way, as the end of a sentence; "" if nothing is known.
func because(r Result) string {
	if r.Obstacle == "" {
		return ""
	}
	return "; " + r.Obstacle
}

// stuck says why the pass's item should be set aside; "" if it should not.
func (s *streaks) stuck(r Result, c record.Cycle, limits policy.Limits) string {
	switch budget := r.Task.Step.Budget; {
	case !r.Task.BuildsItem() || r.Pass.ItemsCheckedOff > 0:
		return ""
	case s.noProgress >= limits.MaxNoProgress:
		return "no verified progress in " + phrase.Passes(s.noProgress) + because(r)
	case budget > 0 && c.Passes >= budget:
		return "not done in the step's budget of " + phrase.Passes(budget)
	}
	return ""
}
