package schedule

import (
	"slices"
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/policy"
)

func stepsOf(kinds string) (steps []policy.Step) {
	for kind := range strings.FieldsSeq(kinds) {
		steps = append(steps, policy.Step{Kind: policy.StepKind(kind)})
	}
	return steps
}

func TestChooseMove(t *testing.T) {
	const build, planner, review, fix = policy.KindBuild, policy.KindPlan, policy.KindReview, policy.KindFix
	for name, c := range map[string]struct {
		kind                  policy.StepKind
		budget, passes, fixes int
		done, hasPlan         bool
		want                  move
	}{
		"a finished item":               {kind: build, passes: 1, done: true, hasPlan: true, want: onward},
		"a builder with no budget":      {kind: build, passes: 99, want: stay},
		"an item over budget":           {kind: build, budget: 2, passes: 2, hasPlan: true, want: stay},
		"a prompt over budget":          {kind: build, budget: 2, passes: 2, want: giveUp},
		"done in the last pass":         {kind: build, budget: 2, passes: 2, done: true, want: onward},
		"a planner short of its target": {kind: planner, budget: 3, passes: 2, hasPlan: true, want: stay},
		"a planner over budget":         {kind: planner, budget: 3, passes: 3, hasPlan: true, want: giveUp},
		"a review":                      {kind: review, budget: 1, passes: 1, done: true, want: onward},
		"a review that failed":          {kind: review, budget: 1, passes: 1, want: giveUp},
		"a fix that landed":             {kind: fix, budget: 3, passes: 1, fixes: 1, done: true, want: reviewAgain},
		"the last fix is reviewed too":  {kind: fix, budget: 3, passes: 1, fixes: 3, done: true, want: reviewAgain},
		"a red fix":                     {kind: fix, budget: 3, passes: 2, fixes: 2, want: stay},
		"fixes count across reviews":    {kind: fix, budget: 3, passes: 1, fixes: 3, want: giveUp},
	} {
		step, cycle := policy.Step{Kind: c.kind, Budget: c.budget}, record.Cycle{Passes: c.passes, Fixes: c.fixes}
		if got := chooseMove(step, cycle, c.done, c.hasPlan); got != c.want {
			t.Errorf("%s: got move %d, want %d", name, got, c.want)
		}
	}
}

func TestAFixGoesBackToTheFirstOfItsReviewers(t *testing.T) {
	for kinds, want := range map[string]int{
		"build review fix": 1, "build review review fix": 1, "review fix build review fix": 3, "build fix": 1,
	} {
		steps := stepsOf(kinds)
		if got := firstReviewer(steps, len(steps)-1); got != want {
			t.Errorf("%s: got step %d, want %d", kinds, got, want)
		}
	}
}

func TestASecondReviewerKeepsTheFirstOnesFindings(t *testing.T) {
	steps := stepsOf("build review review fix")
	var c record.Cycle
	for _, turn := range []struct {
		step, fixes int
		found, want string
	}{{1, 0, "a", "a"}, {2, 0, "a b", "a b"}, {1, 1, "", ""}, {2, 1, "b", "b"}} {
		c.Step = turn.step
		c.Fixes = turn.fixes
		takeFindings(&c, steps, strings.Fields(turn.found))
		if !slices.Equal(c.Findings, strings.Fields(turn.want)) {
			t.Fatalf("%+v: got %q", turn, c.Findings)
		}
	}
}
