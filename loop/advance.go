package loop

import (
	"slices"

	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/ui/term"
	"github.com/ralph-box/ralph-box/policy"
)

// move is where a cycle goes after a pass.
type move int

const (
	stay        move = iota // the step goes again, if it is still due
	onward                  // the step did its job
	giveUp                  // it used up its budget: drop its unverified work, and go on
	reviewAgain             // only a reviewer can say that a finding is fixed
)

// chooseMove decides on a cycle that already counts the pass. done says that
// the pass did its step's job.
func chooseMove(step policy.Step, c record.Cycle, done, hasPlan bool) move {
	used := c.Passes
	if step.Kind == policy.KindFix {
		used = c.Fixes // which outlasts the reviews between
	}
	switch {
	case done && step.Kind == policy.KindFix:
		return reviewAgain
	case done:
		return onward
	case step.Budget == 0 || used < step.Budget:
		return stay
	case step.Kind == policy.KindBuild && hasPlan:
		return stay // for judgeStreaks to set the item aside
	}
	return giveUp
}

// didItsJob reports whether a pass did what its step is for.
func (r *run) didItsJob(p *pass, opening bool) bool {
	landed := p.ExitReason == record.Landed
	green := landed || p.ExitReason == record.NoChange && !r.unverified() && !r.state.BaselineFailing
	switch {
	case p.step.Kind == policy.KindReview:
		return p.ExitReason == record.Reviewed
	case p.step.Kind == policy.KindFix:
		return landed
	case p.step.Kind == policy.KindPlan:
		return green && (!opening || r.remaining() >= max(1, r.cfg.Mode.TargetItems))
	case r.plan == nil:
		return green && (p.promised || r.cfg.Work.Prompt == "")
	case p.item == nil: // every item is ticked, and the check was red
		return green
	}
	return p.ItemsCheckedOff > 0
}

// advance moves the cycle on by what a pass achieved.
func (r *run) advance(p *pass) {
	c := &r.state.Cycle
	planners, steps := r.steps()
	opening := r.state.Planned < len(planners)
	p.done = r.didItsJob(p, opening)
	c.Passes++
	switch {
	case p.step.Kind == policy.KindBuild:
		c.Promised = p.done && r.plan == nil
	case p.step.Kind == policy.KindFix:
		c.Fixes++
	case p.step.Kind == policy.KindReview && p.done:
		takeFindings(c, steps, p.Findings)
	}
	next := chooseMove(p.step, *c, p.done, r.plan != nil)
	if next == giveUp {
		r.abandonStep(p)
	}
	switch {
	case next == stay:
	case opening:
		r.state.Planned, *c = r.state.Planned+1, record.Cycle{}
	case next == reviewAgain:
		goTo(c, firstReviewer(steps, c.Step))
	case p.step.Kind != policy.KindFix: // skipStep leaves a fix step, and notes what is open
		goTo(c, c.Step+1)
	}
}

func goTo(c *record.Cycle, step int) { c.Step, c.Passes = step, 0 }

func (r *run) abandonStep(p *pass) {
	switch p.step.Kind {
	case policy.KindBuild:
		return // `ralph-box diff` shows its work
	case policy.KindReview:
		r.warn("a review did not finish: %s", p.AgentError)
	case policy.KindPlan:
		r.warn("the planner used its %s; the plan has %s", term.Count(p.step.Budget, "pass", "passes"), term.Count(r.remaining(), "open item", "open items"))
	}
	r.dropUnverified()
}

// firstReviewer returns the first of the nearest review steps in a row at or
// before a step, or that step if there is none.
func firstReviewer(steps []policy.Step, at int) int {
	i := at
	for i >= 0 && steps[i].Kind != policy.KindReview {
		i--
	}
	if i < 0 {
		return at
	}
	for i > 0 && steps[i-1].Kind == policy.KindReview {
		i--
	}
	return i
}

// takeFindings adds a reviewer's findings to those of the reviewers before it.
// After a fix, the first reviewer starts the list again.
func takeFindings(c *record.Cycle, steps []policy.Step, found []string) {
	if c.Fixes > 0 && c.Step == firstReviewer(steps, c.Step) {
		c.Findings = nil
	}
	for _, text := range found {
		if !slices.Contains(c.Findings, text) {
			c.Findings = append(c.Findings, text)
		}
	}
}
