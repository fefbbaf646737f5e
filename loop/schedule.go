package loop

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ralph-box/ralph-box/internal/plan"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/ui/term"
	"github.com/ralph-box/ralph-box/policy"
)

// steps splits the run's steps: planner steps at the front run once, and the
// rest run in order for each item.
func (r *run) steps() (opening, cycle []policy.Step) {
	all := r.cfg.Steps()
	n := slices.IndexFunc(all, func(s policy.Step) bool { return s.Kind != policy.KindPlan })
	if n < 0 {
		n = len(all)
	}
	return all[:n], all[n:]
}

var globEscaper = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "]", `\]`, "{", `\{`, "}", `\}`, "!", `\!`)

// scoped completes the list of what a step may write. However narrow that is,
// the step must be able to tick its item and leave notes.
func (r *run) scoped(step policy.Step) policy.Step {
	step.Write = slices.Clone(step.Write)
	if len(step.Write) == 0 && step.Kind == policy.KindPlan {
		for _, dir := range specDirs {
			step.Write = append(step.Write, dir+"/**")
		}
	}
	if len(step.Write) > 0 {
		for _, name := range r.writableLoopFiles() {
			step.Write = append(step.Write, globEscaper.Replace(name))
		}
	}
	return step
}

// itemless reports a run whose steps go round once, for the work as a whole.
func (r *run) itemless() bool {
	_, cycle := r.steps()
	return r.plan == nil || !slices.ContainsFunc(cycle, isBuild)
}

func isBuild(s policy.Step) bool { return s.Kind == policy.KindBuild }

// passes runs passes until there is a reason to end, which it returns.
func (r *run) passes(ctx context.Context) error {
	r.streaks.asked = r.plan
	for {
		step, err := r.nextStep(ctx)
		if err != nil {
			return err
		}
		if err := r.mayStart(ctx); err != nil {
			return err
		}
		r.advanceBase(ctx)
		p, err := r.pass(ctx, step)
		if err == nil {
			err = r.judgeStreaks(ctx, p)
		}
		if err != nil {
			return err
		}
		if r.cfg.Invocation.SinglePass {
			return r.endSinglePass(ctx, p)
		}
	}
}

// mayStart applies the limits that stand between two passes.
func (r *run) mayStart(ctx context.Context) error {
	limits := r.cfg.Limits
	if r.control.poll(r); r.control.requested() != nil {
		return r.control.requested()
	}
	switch {
	case r.spent != nil:
		return r.spent
	case r.state.Iteration >= limits.MaxIterations:
		return end(MaxIterations, "run again, or `ralph-box resume --max-iterations N`", "reached the limit of %s", term.Count(limits.MaxIterations, "pass", "passes"))
	case r.timeLeft() <= 0:
		return r.outOfHours("reached the limit of %g hours", limits.MaxHours)
	}
	if d := tokenWait(r.journal, limits.MaxTokensPerHour, time.Now()); d > 0 {
		if err := r.wait(ctx, d, fmt.Sprintf("the last hour used the %d tokens of --max-tokens-per-hour", limits.MaxTokensPerHour)); err != nil {
			return err
		}
	}
	r.refreshPrompt(ctx)
	return nil
}

// nextStep moves the cycle to the step that is due, or returns the run's ending.
func (r *run) nextStep(ctx context.Context) (policy.Step, error) {
	opening, steps := r.steps()
	if r.state.Planned < len(opening) {
		return opening[r.state.Planned], nil
	}
	if len(opening) > 0 {
		if err := r.endOfPlanning(len(steps) > 0); err != nil {
			return policy.Step{}, err
		}
	}
	for c := &r.state.Cycle; ; {
		var err error
		switch {
		case c.Start == "":
			err = r.startCycle(ctx)
		case c.Step >= len(steps):
			err = r.closeCycle(ctx)
		case r.due(steps[c.Step]):
			return steps[c.Step], nil
		default:
			err = r.skipStep(ctx, steps[c.Step])
		}
		if err != nil {
			return policy.Step{}, err
		}
	}
}

// due reports whether the cycle's current step has anything to do.
func (r *run) due(step policy.Step) bool {
	c := r.state.Cycle
	switch {
	case step.Kind == policy.KindReview:
		return c.Start != r.state.Landed.Commit
	case step.Kind == policy.KindFix:
		return len(c.Findings) > 0 && c.Fixes < step.Budget
	case step.Kind == policy.KindPlan || r.state.BaselineFailing:
		return true
	case r.plan == nil:
		return r.cfg.Work.Prompt != ""
	}
	item, ok := r.plan.Item(c.Key)
	return ok && item.State.Workable()
}

// skipStep moves past a step that has nothing, or nothing more, to do.
func (r *run) skipStep(ctx context.Context, step policy.Step) error {
	c := &r.state.Cycle
	goTo(c, c.Step+1)
	if step.Kind != policy.KindFix {
		return nil
	}
	c.Fixes = 0
	return r.giveUpFindings(ctx)
}

func (r *run) startCycle(ctx context.Context) error {
	r.state.Cycle = record.Cycle{Start: r.state.Landed.Commit}
	if r.itemless() {
		if r.plan != nil { // steps with no builder work on what the branch already has
			r.state.Cycle.Start = r.branchStart(ctx)
		}
		return nil
	}
	item, ok := r.nextItem(r.plan)
	if !ok && !r.state.BaselineFailing {
		r.state.Cycle = record.Cycle{}
		ending := endOfPlan(r.state.Items)
		if reasonOf(ending) == Complete {
			return cmp.Or(r.unreadBoxes(), ending)
		}
		return ending
	}
	r.state.Cycle.Key = item.Key
	return nil
}

// nextItem picks from a revision of the plan, among the items that may be worked.
func (r *run) nextItem(from *plan.Plan) (plan.Item, bool) {
	known := r.itemsByKey()
	return from.Next(func(item plan.Item) bool {
		landed, ok := known[item.Key]
		return ok && !landed.AgentAdded && landed.State.Workable()
	})
}

func (r *run) closeCycle(ctx context.Context) error {
	if err := r.giveUpFindings(ctx); err != nil {
		return err
	}
	if r.itemless() {
		return r.endOfSteps()
	}
	r.state.Cycle = record.Cycle{}
	return nil
}

// giveUpFindings puts what reviewers found, and nothing fixed, into the report and the notes.
func (r *run) giveUpFindings(ctx context.Context) error {
	open, title := r.state.Cycle.Findings, r.itemsByKey()[r.state.Cycle.Key].Title
	if len(open) == 0 {
		return nil
	}
	for _, text := range open {
		r.state.Findings = append(r.state.Findings, record.Finding{Source: "review", Item: title, Text: text})
	}
	r.state.Cycle.Findings = nil
	return r.noteFindings(ctx, title, open)
}
