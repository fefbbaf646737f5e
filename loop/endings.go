package loop

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/ui/term"
)

// endOfPlanning returns the run's ending if nothing may follow its opening planners.
func (r *run) endOfPlanning(moreSteps bool) error {
	switch {
	case r.streaks.asked != r.plan: // a builder has been since, and what it adds is not worked
		return nil
	case len(r.plan.Items) == 0:
		return end(NoProgress, "say what to plan in specs/ or with --prompt TEXT", "the planner wrote no item")
	case !moreSteps && !slices.ContainsFunc(r.journal, stood):
		return end(NoProgress, lookFix, "none of the planner's passes landed, so %s is as it was", r.state.Files.Plan)
	case !moreSteps:
		return succeed(Complete, "the planner is done: %s has %s", r.state.Files.Plan, term.Count(r.remaining(), "open item", "open items"))
	}
	if err := r.requireVerifies(); err != nil {
		return &ending{Refused, err}
	}
	return nil
}

// stood reports a pass that landed, or that saw nothing to change.
func stood(p record.Pass) bool {
	return p.ExitReason == record.Landed || p.ExitReason == record.NoChange
}

// endOfSteps is the ending of a run whose steps go round once.
func (r *run) endOfSteps() error {
	switch {
	case r.plan != nil:
		return succeed(Complete, "every step has run")
	case r.cfg.Work.Prompt == "" && !r.state.BaselineFailing:
		return succeed(Complete, "the check passes")
	case r.state.Cycle.Promised:
		return succeed(Complete, "the agent says that it is done, and the check passes")
	case !slices.ContainsFunc(r.cfg.Steps(), isBuild):
		return succeed(Complete, "every step has run")
	}
	return end(NoProgress, "raise the step's budget", "the build step used up its budget")
}

// endOfPlan is the ending of a run that has no item left to work.
func endOfPlan(items []record.Item) error {
	var left []string
	done, claimed := 0, 0
	for _, item := range items {
		if !item.State.Finished() && !item.AgentAdded {
			left = append(left, fmt.Sprintf("%q", item.Title))
		}
		if item.Grade != "" {
			done++
		}
		if item.Grade == record.Claimed {
			claimed++
		}
	}
	switch {
	case len(left) > 0:
		return end(Blocked, "the report says why; lift an item's note or mark in the plan to have it tried again",
			"%s blocked or set aside: %s", term.Count(len(left), "item is", "items are"), some(left))
	case done > 0 && claimed == done:
		return end(OnlyClaims, "see whether the work was already done", "%s ticked, and no file was changed", term.Count(done, "item was", "items were"))
	}
	return succeed(Complete, "every item is done and verified")
}

func (r *run) endSinglePass(ctx context.Context, p *pass) error {
	_, err := r.nextStep(ctx)
	switch reason := reasonOf(err); {
	case err == nil:
	case p.ExitReason == record.Landed && reason == Blocked:
		return succeed(SinglePass, "the pass landed; %v", err)
	case p.ExitReason == record.Landed || reason == Complete:
		return err
	}
	if p.ExitReason != record.Landed {
		if stopped := r.control.requested(); stopped != nil || r.spent != nil {
			return cmp.Or(stopped, r.spent)
		}
		return end(MaxIterations, "`ralph-box logs` and `ralph-box diff` show what it did", "the single pass did not land: %s", strings.ReplaceAll(string(p.ExitReason), "_", " "))
	}
	if n := r.remaining(); n > 0 {
		return succeed(SinglePass, "the pass landed. At this rate the %s left would take about %s and %s", term.Count(n, "item", "items"),
			term.Dollars(p.CostUSD*float64(n)), term.Span(p.EndedAt.Sub(p.StartedAt)*time.Duration(n)))
	}
	return succeed(SinglePass, "the pass landed")
}
