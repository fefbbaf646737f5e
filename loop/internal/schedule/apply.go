package schedule

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/loop/internal/phrase"
	"github.com/ralph-box/ralph-box/policy"
)

// Effects are what the coordinator must do about a decision of the Board's.
type Effects struct {
	Warnings []string
	Rollback bool // unverified work was dropped, so the worktree must go too
}

// Apply takes in a pass, before it is written to the journal. If its work
// was verified, the queue has just made that the Landed snapshot.
func (b *Board) Apply(r Result) (effects Effects) {
	s := b.State
	s.Iteration = max(s.Iteration, r.Pass.Iteration)
	s.Checked = cmp.Or(r.Checked, s.Checked)
	b.TakeSpent(r)
	b.remember(r.Pass)
	s.Cycle.Cost += r.Pass.CostUSD
	if r.Pass.ExitReason == record.Interrupted {
		return effects
	}
	if r.Pass.ExitReason == record.Landed {
		effects.Warnings = b.takeLanded(r)
	}
	s.Feedback = r.Feedback
	switch {
	case s.Interactive && r.Pass.ExitReason == record.Landed:
		s.Cycle = record.Cycle{}
	case r.Pass.ExitReason == record.Asked || r.Pass.ExitReason == record.SentBack: // they use up no step's budget
	case r.TurnedAway && r.Pass.ExitReason != record.Landed: // nor does a pass that had no chance
	case !s.Interactive:
		b.advance(r, &effects)
	}
	return effects
}

// TakeSpent notes a limit on spend that an agent ran into.
func (b *Board) TakeSpent(r Result) { b.spent = cmp.Or(r.Spent, b.spent) }

func (b *Board) takeLanded(r Result) (warnings []string) {
	s := b.State
	s.BaselineFailing = false
	if b.HasPlan() {
		warnings = b.Backlog.take(r.Plan, r.Task.Step.Kind == policy.KindPlan)
	}
	s.PlanMoved = cmp.Or(r.PlanMoved, s.PlanMoved)
	if r.Pass.Commit != "" {
		if r.Runners != nil {
			s.Runners = r.Runners
		}
		s.Cycle.Credited = s.Cycle.Cost
	}
	if r.Rewrote {
		s.AddRewrite(record.Rewrite{Parent: r.Pass.Parent, Commit: r.Pass.Commit})
	}
	credit(b.Backlog.item(r.Task.Key), r.Pass)
	if r.Task.Item == nil && len(r.Finished) == 0 {
		s.Doubts = append(s.Doubts, r.Pass.Doubts...)
	}
	for _, f := range r.Finished {
		if item := b.Backlog.item(f.Key); item != nil {
			if inPlan, _ := b.Backlog.plan.Item(f.Key); !inPlan.Follows {
				credit(item, r.Pass)
			}
			item.Finish()
			item.Grade = f.Grade
			item.Pass = r.Pass.Iteration
			item.Commit = s.Landed.Commit
		}
	}
	return warnings
}

// credit gives an item, which may be nil, the commit and the evidence of a pass that landed.
func credit(item *record.Item, p record.Pass) {
	if item == nil {
		return
	}
	if p.Commit != "" && !slices.Contains(item.Commits, p.Commit) {
		item.Commits = append(item.Commits, p.Commit)
	}
	item.Evidence = item.Then(p.Evidence)
	if item.Grade == record.Proved && len(item.Doubts) > 0 { // a later fix has raised one
		item.Grade = record.Checked
	}
}

// move is where a cycle goes after a pass.
type move int

const (
	stay        move = iota // the step goes again, if it is still due
	onward                  // the step did its job
	giveUp                  // it used up its budget: drop its unverified work, and go on
	reviewAgain             // only a reviewer can say that a finding is fixed
)

// chooseMove decides on a cycle that already counts the pass. done says that the pass did its step's job.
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
		return stay // for Judge to set the item aside
	}
	return giveUp
}

// didItsJob reports whether a pass did what its step is for.
func (b *Board) didItsJob(r Result, opening bool) bool {
	landed := r.Pass.ExitReason == record.Landed
	nothingNeeded := r.Pass.ExitReason == record.NoChange && !b.unverified() && !b.State.BaselineFailing
	green := landed || nothingNeeded
	switch kind := r.Task.Step.Kind; {
	case kind == policy.KindReview:
		return r.Pass.ExitReason == record.Reviewed
	case kind == policy.KindFix:
		return landed
	case kind == policy.KindPlan:
		enoughItems := b.State.Remaining() >= max(1, b.config.Mode.TargetItems)
		return green && (enoughItems || !opening)
	case !b.HasPlan():
		return green && (r.Promised || b.config.Work.Prompt == "")
	case r.Task.Item == nil: // every item is ticked, and the check was red
		return green
	}
	return r.Pass.ItemsCheckedOff > 0
}

// advance moves the cycle on by what a pass achieved.
func (b *Board) advance(r Result, effects *Effects) {
	c, step := &b.State.Cycle, r.Task.Step
	opening := b.State.Planned < len(b.opening)
	done := b.didItsJob(r, opening)
	b.lastWasDone = done
	c.Passes++
	switch {
	case step.Kind == policy.KindBuild:
		c.Promised = done && !b.HasPlan()
	case step.Kind == policy.KindFix:
		c.Fixes++
	case step.Kind == policy.KindReview && done:
		takeFindings(c, b.cycle, r.Pass.Findings)
	}
	next := chooseMove(step, *c, done, b.HasPlan())
	if next == giveUp {
		b.abandonStep(r, effects)
	}
	switch {
	case next == stay:
	case opening:
		b.State.Planned++
		*c = record.Cycle{}
	case next == reviewAgain:
		goTo(c, firstReviewer(b.cycle, c.Step))
	case step.Kind != policy.KindFix: // skipStep leaves a fix step, and notes what is open
		goTo(c, c.Step+1)
	}
}

func (b *Board) abandonStep(r Result, effects *Effects) {
	switch step := r.Task.Step; step.Kind {
	case policy.KindBuild:
		return // its work stays, for `ralph-box diff`
	case policy.KindReview:
		effects.Warnings = append(effects.Warnings, "a review did not finish: "+r.Pass.AgentError)
	case policy.KindPlan:
		effects.Warnings = append(effects.Warnings, fmt.Sprintf("the planner used its %s; the plan has %s",
			phrase.Passes(step.Budget), phrase.OpenItems(b.State.Remaining())))
	}
	effects.Rollback = b.dropUnverified()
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
