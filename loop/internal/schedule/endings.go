package schedule

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/ui/term"
	"github.com/ralph-box/ralph-box/loop/ending"
	"github.com/ralph-box/ralph-box/loop/internal/phrase"
	"github.com/ralph-box/ralph-box/policy"
)

// Limit returns the ending of a run that may start no further pass, for its spend or its count of passes.
func (b *Board) Limit() *ending.Ending {
	if b.spent != nil || b.State.Iteration-b.State.Uncounted < b.config.Limits.MaxIterations {
		return b.spent
	}
	return OutOfPasses(b.config.Limits)
}

// OutOfPasses is the ending of a run that has had all its passes.
func OutOfPasses(limits policy.Limits) *ending.Ending {
	return ending.New(ending.MaxIterations, "reached the limit of %s", phrase.Passes(limits.MaxIterations)).
		WithFix("run again, or `ralph-box resume --max-iterations N`")
}

// endOfPlanning returns the run's ending if nothing may follow its opening planners.
func (b *Board) endOfPlanning() *ending.Ending {
	name := b.State.Files.Plan
	onlyPlans := len(b.cycle) == 0
	switch {
	case len(b.opening) == 0 || b.Backlog.workedOn:
		return nil
	case len(b.Backlog.plan.Items) == 0:
		return ending.New(ending.NoProgress, "the planner wrote no item").
			WithFix("say what to plan in specs/ or with --prompt TEXT")
	case onlyPlans && !slices.ContainsFunc(b.history, succeeded):
		return ending.New(ending.NoProgress, "none of the planner's passes landed, so %s is as it was", name).
			WithFix(lookFix)
	case onlyPlans:
		open := phrase.OpenItems(b.State.Remaining())
		return ending.New(ending.Complete, "the planner is done: %s has %s", name, open)
	}
	if err := b.Backlog.RequireVerifies(); err != nil {
		return ending.From(ending.Refused, err)
	}
	return nil
}

// succeeded reports a pass that landed, or that saw nothing to change.
func succeeded(p pastPass) bool { return p.outcome == record.Landed || p.outcome == record.NoChange }

// endOfSteps is the ending of a run whose steps go round once.
func (b *Board) endOfSteps() (end *ending.Ending) {
	defer func() {
		if n := len(b.State.Doubts); n > 0 && end.Succeeded() {
			end.Detail += ", with " + term.Count(n, "doubt", "doubts") + " to read"
		}
	}()
	switch {
	case b.HasPlan():
		return ending.New(ending.Complete, "every step has run")
	case b.config.Work.Prompt == "" && !b.State.BaselineFailing:
		return ending.New(ending.Complete, "the check passes")
	case b.State.Cycle.Promised:
		return ending.New(ending.Complete, "the agent says that it is done, and the check passes")
	case !slices.ContainsFunc(b.cycle, isBuild):
		return ending.New(ending.Complete, "every step has run")
	}
	return ending.New(ending.NoProgress, "the build step used up its budget").WithFix("raise the step's budget")
}

// endOfPlan is the ending of a run that has no item left to work.
func endOfPlan(items []record.Item) *ending.Ending {
	var left []string
	done, claimed, doubts := 0, 0, 0
	for _, item := range items {
		if item.Remains() {
			left = append(left, fmt.Sprintf("%q", item.Title))
		}
		doubts += len(item.Doubts)
		if item.Grade != "" {
			done++
		}
		if item.Grade == record.Claimed {
			claimed++
		}
	}
	switch {
	case len(left) > 0:
		count := term.Count(len(left), "item is", "items are")
		return ending.New(ending.Blocked, "%s blocked or set aside: %s", count, phrase.Some(left)).
			WithFix("`ralph-box status` says why; `ralph-box retry ITEM` has one tried again")
	case done > 0 && claimed == done:
		count := term.Count(done, "item was", "items were")
		return ending.New(ending.OnlyClaims, "%s ticked, and no file was changed", count).
			WithFix("see whether the work was already done")
	case doubts > 0:
		return ending.New(ending.Complete, "every item is done, with %s to read", term.Count(doubts, "doubt", "doubts"))
	}
	return ending.New(ending.Complete, "every item is done and verified")
}

// EndSinglePass is the ending of --single-pass. anyway is how the run would
// have ended after that pass, and requested is a stop. Either may be nil.
func (b *Board) EndSinglePass(p record.Pass, anyway, requested *ending.Ending) *ending.Ending {
	left := b.State.Remaining()
	switch {
	case anyway != nil && anyway.Succeeded():
		return anyway
	case p.ExitReason != record.Landed:
		outcome := strings.ReplaceAll(string(p.ExitReason), "_", " ")
		failed := ending.New(ending.MaxIterations, "the single pass did not land: %s", outcome).
			WithFix("`ralph-box logs` and `ralph-box diff` show what it did")
		return cmp.Or(requested, b.spent, failed)
	case anyway != nil && anyway.Reason == ending.Blocked:
		return ending.New(ending.SinglePass, "the pass landed; %s", anyway.Detail)
	case anyway != nil:
		return anyway
	case left > 0:
		cost := term.Dollars(p.CostUSD * float64(left))
		took := term.Span(p.EndedAt.Sub(p.StartedAt) * time.Duration(left))
		return ending.New(ending.SinglePass, "the pass landed. At this rate the %s left would take about %s and %s",
			term.Count(left, "item", "items"), cost, took)
	}
	return ending.New(ending.SinglePass, "the pass landed")
}

// EndIdleSession is the ending of a session in which nothing was changed.
func (b *Board) EndIdleSession(p record.Pass) *ending.Ending {
	if p.ExitReason == record.AgentFailed {
		return cmp.Or(b.spent, ending.New(ending.AgentFailed, "%s", p.AgentError))
	}
	return cmp.Or(b.spent, ending.New(ending.SinglePass, "nothing was changed"))
}

// TakeFinalCheck records the final check, and returns the run's ending if it is red.
func (b *Board) TakeFinalCheck(check record.Check) *ending.Ending {
	s := b.State
	s.FinalCheck = &check
	if check.Green {
		return nil
	}
	s.Checked = s.Landed.Commit
	what := "the final check"
	if check.Name == record.EarlierVerify {
		what = "a done item's verify command, `" + check.Command + "`,"
	}
	return ending.New(ending.FinalCheck, "%s %s on %s", what, check.Result, s.Checked.Short()).
		WithFix("`ralph-box shell --check` opens a box like the check's")
}

// TakeFinalReview records what a final reviewer found. It decides nothing.
func (b *Board) TakeFinalReview(concern string, r Result) {
	b.TakeSpent(r)
	for _, text := range r.Pass.Findings {
		b.State.Findings = append(b.State.Findings, record.Finding{Source: concern, Text: text})
	}
}
