// Package schedule decides what a run does next, what each result means, and when the run ends.
//
// It is pure: it reads no file and no clock, and starts nothing. The coordinator
// asks the [Board] for the [Next] thing to do, does it, and hands back the [Result].
//
// A run's steps are its opening planners, which run once, and then a cycle that
// runs once for each item. A cycle moves like this:
//
//	build ──done──▶ review ──no findings──▶ the next item
//	  │               │  ▲
//	  │        findings  landed
//	  │               ▼  │
//	  │               fix ──out of budget──▶ the findings are noted; the next item
//	  └─ blocked, idle, costly, no progress, or out of budget ──▶ the item is set aside
//
// A run with no plan, or no build step, goes round the cycle once.
package schedule

import (
	"slices"
	"time"

	"github.com/ralph-box/ralph-box/internal/plan"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/loop/ending"
	"github.com/ralph-box/ralph-box/loop/internal/inert"
	"github.com/ralph-box/ralph-box/policy"
)

// Board is the state of a run's work. It is for one goroutine.
type Board struct {
	// State is what state.json holds. The queue moves its Landed commit; the Board changes the rest.
	State   *record.State
	Backlog *Backlog

	config  policy.Config
	opening []policy.Step // planners that run once, before any item
	cycle   []policy.Step // the steps of each item

	history     []pastPass
	streaks     streaks
	lastWasDone bool           // the latest pass did what its step is for
	spent       *ending.Ending // a limit that the last pass ran into
}

// pastPass is what the Board remembers of a line of the journal.
type pastPass struct {
	endedAt time.Time
	tokens  int64
	outcome record.Outcome
	lane    int // from 1
}

// New returns the Board of a state. landed is the plan of its Base snapshot, and journal its passes so far.
func New(cfg policy.Config, state *record.State, landed *plan.Plan, journal []record.Pass, f inert.Filter) *Board {
	b := &Board{State: state, config: cfg}
	b.Backlog = &Backlog{
		state: state, filter: f, requireVerify: cfg.Work.RequireVerify, plan: landed, approved: landed,
		reworded: map[string]string{},
	}
	b.opening, b.cycle = Steps(cfg)
	for _, p := range journal {
		b.remember(p)
	}
	return b
}

func (b *Board) remember(p record.Pass) { b.history = append(b.history, pastOf(p)) }

func pastOf(p record.Pass) pastPass {
	return pastPass{p.EndedAt, p.Tokens.Input + p.Tokens.Output, p.ExitReason, max(1, p.Lane)}
}

// Steps splits a run's steps into the planners at the front, and those that run for each item.
func Steps(cfg policy.Config) (opening, cycle []policy.Step) {
	all := cfg.Steps()
	n := slices.IndexFunc(all, func(s policy.Step) bool { return s.Kind != policy.KindPlan })
	if n < 0 {
		n = len(all)
	}
	return all[:n], all[n:]
}

// Itemless reports a run whose steps go round once, for the work as a whole.
func (b *Board) Itemless() bool { return !b.HasPlan() || !slices.ContainsFunc(b.cycle, isBuild) }

func isBuild(s policy.Step) bool { return s.Kind == policy.KindBuild }

// Spent returns the limit on spend that the run has run into, or nil.
func (b *Board) Spent() *ending.Ending { return b.spent }

func (b *Board) unverified() bool { return !b.State.Work.Same(b.State.Base()) }

// dropUnverified reports whether there was any work to drop.
func (b *Board) dropUnverified() bool {
	if !b.unverified() {
		return false
	}
	b.State.Work = b.State.Base()
	b.State.Feedback = ""
	return true
}

// TokenWait is how long until the last hour's passes have used fewer tokens than the run's limit.
func (b *Board) TokenWait(now time.Time) time.Duration {
	return tokenWait(b.history, 1, b.config.Limits.MaxTokensPerHour, now)
}

func tokenWait(history []pastPass, lane, limit int, now time.Time) time.Duration {
	for i := range history {
		// A pass that a change of the clock has put in the future is dated now, so that it grows old.
		if history[i].endedAt.After(now) {
			history[i].endedAt = now
		}
	}
	var used int64
	for _, p := range slices.Backward(history) {
		age := now.Sub(p.endedAt)
		if p.lane != lane {
			continue
		}
		if limit == 0 || age >= time.Hour {
			break
		}
		used += p.tokens
		if used >= int64(limit) {
			return time.Hour - age
		}
	}
	return 0
}

// HasPlan reports whether the run has a plan.
func (b *Board) HasPlan() bool { return b.Backlog.plan != nil }
