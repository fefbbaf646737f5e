package schedule

import (
	"cmp"

	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/loop/ending"
	"github.com/ralph-box/ralph-box/policy"
)

// Next is the one thing that a run should do now. Exactly one field is set.
type Next struct {
	Step   *policy.Step // work a pass of it
	Note   *Note        // make it, and ask again
	Ending *ending.Ending
}

// Next moves the cycle past the steps that have nothing to do, and says what is due.
func (b *Board) Next() Next {
	if b.State.Planned < len(b.opening) {
		return Next{Step: &b.opening[b.State.Planned]}
	}
	if end := b.endOfPlanning(); end != nil {
		return Next{Ending: end}
	}
	c := &b.State.Cycle
	if b.State.PlanMoved != "" { // no step can work without it
		*c = record.Cycle{}
		return Next{Ending: cmp.Or(b.Backlog.Ending(), endOfPlan(b.State.Items))}
	}
	for {
		if c.Start == "" {
			if end := b.startCycle(); end != nil {
				return Next{Ending: end}
			}
		}
		if next := b.nextInCycle(); next != (Next{}) {
			return next
		}
	}
}

// nextInCycle returns the zero Next once it has ended the item's cycle.
func (b *Board) nextInCycle() Next {
	c := &b.State.Cycle
	for {
		switch {
		case c.Step >= len(b.cycle) && len(c.Findings) > 0:
			return Next{Note: b.giveUpFindings()}
		case c.Step >= len(b.cycle) && b.Itemless():
			return Next{Ending: b.endOfSteps()}
		case c.Step >= len(b.cycle):
			*c = record.Cycle{}
			return Next{}
		case b.due(b.cycle[c.Step]):
			return Next{Step: &b.cycle[c.Step]}
		default:
			if note := b.skipStep(); note != nil {
				return Next{Note: note}
			}
		}
	}
}

// due reports whether the cycle's current step has anything to do.
func (b *Board) due(step policy.Step) bool {
	c := b.State.Cycle
	switch {
	case step.Kind == policy.KindReview:
		return c.Start != b.State.Landed.Commit
	case step.Kind == policy.KindFix:
		return len(c.Findings) > 0 && c.Fixes < step.Budget
	case step.Kind == policy.KindPlan || b.State.BaselineFailing:
		return true
	case !b.HasPlan():
		return b.config.Work.Prompt != ""
	}
	item, ok := b.Backlog.plan.Item(c.Key)
	return ok && item.State.Workable()
}

// skipStep moves past a step that has nothing more to do. Findings that a fix step leaves open become a Note.
func (b *Board) skipStep() *Note {
	c := &b.State.Cycle
	wasFix := b.cycle[c.Step].Kind == policy.KindFix
	goTo(c, c.Step+1)
	if !wasFix {
		return nil
	}
	c.Fixes = 0
	if len(c.Findings) == 0 {
		return nil
	}
	return b.giveUpFindings()
}

func goTo(c *record.Cycle, step int) {
	c.Step = step
	c.Passes = 0
}

// startCycle takes the next item. It returns an ending if there is none.
func (b *Board) startCycle() *ending.Ending {
	s := b.State
	switch {
	case !b.HasPlan():
		s.Cycle = record.Cycle{Start: s.Landed.Commit}
		return nil
	case b.Itemless(): // steps with no builder work on what the branch already has
		s.Cycle = record.Cycle{Start: s.Fork}
		return nil
	}
	item, ok := b.Backlog.next(b.Backlog.plan)
	if ok || s.BaselineFailing {
		s.Cycle = record.Cycle{Key: item.Key, Start: s.Landed.Commit}
		return nil
	}
	s.Cycle = record.Cycle{}
	end := b.Backlog.Ending()
	s.Only = "" // a resume goes on with the rest
	return end
}

// BeginSession returns the step in which a person works with the agent: on the one item, if they named it.
func (b *Board) BeginSession() policy.Step {
	s := b.State
	if s.Cycle.Start == "" {
		s.Cycle = record.Cycle{Key: s.Only, Start: s.Landed.Commit}
	}
	return policy.Step{Name: "shell", Kind: policy.KindBuild}
}
