package loop

import (
	"slices"
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/internal/plan"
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
	for _, c := range []struct {
		name                  string
		kind                  policy.StepKind
		budget, passes, fixes int
		done, hasPlan         bool
		want                  move
	}{
		{name: "a finished item", kind: policy.KindBuild, passes: 1, done: true, hasPlan: true, want: onward},
		{name: "a builder with no budget", kind: policy.KindBuild, passes: 99, want: stay},
		{name: "an item over budget is left to be set aside", kind: policy.KindBuild, budget: 2, passes: 2, hasPlan: true, want: stay},
		{name: "a prompt over budget", kind: policy.KindBuild, budget: 2, passes: 2, want: giveUp},
		{name: "done in the last pass of the budget", kind: policy.KindBuild, budget: 2, passes: 2, done: true, want: onward},
		{name: "a planner short of its target", kind: policy.KindPlan, budget: 3, passes: 2, hasPlan: true, want: stay},
		{name: "a planner over budget", kind: policy.KindPlan, budget: 3, passes: 3, hasPlan: true, want: giveUp},
		{name: "a review", kind: policy.KindReview, budget: 1, passes: 1, done: true, want: onward},
		{name: "a review that failed", kind: policy.KindReview, budget: 1, passes: 1, want: giveUp},
		{name: "a fix that landed", kind: policy.KindFix, budget: 3, passes: 1, fixes: 1, done: true, want: reviewAgain},
		{name: "the last fix is reviewed too", kind: policy.KindFix, budget: 3, passes: 1, fixes: 3, done: true, want: reviewAgain},
		{name: "a red fix", kind: policy.KindFix, budget: 3, passes: 2, fixes: 2, want: stay},
		{name: "fixes count across reviews", kind: policy.KindFix, budget: 3, passes: 1, fixes: 3, want: giveUp},
	} {
		if got := chooseMove(policy.Step{Kind: c.kind, Budget: c.budget}, record.Cycle{Passes: c.passes, Fixes: c.fixes}, c.done, c.hasPlan); got != c.want {
			t.Errorf("%s: got move %d, want %d", c.name, got, c.want)
		}
	}
}

func TestAFixGoesBackToTheFirstOfItsReviewers(t *testing.T) {
	for kinds, want := range map[string]int{"build review fix": 1, "build review review fix": 1, "review fix build review fix": 3, "build fix": 1} {
		if steps := stepsOf(kinds); firstReviewer(steps, len(steps)-1) != want {
			t.Errorf("%s: got step %d, want %d", kinds, firstReviewer(steps, len(steps)-1), want)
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
		c.Step, c.Fixes = turn.step, turn.fixes
		if takeFindings(&c, steps, strings.Fields(turn.found)); !slices.Equal(c.Findings, strings.Fields(turn.want)) {
			t.Fatalf("%+v: got %q", turn, c.Findings)
		}
	}
}

func TestEndOfPlan(t *testing.T) {
	done := func(grade record.Grade) record.Item { return record.Item{State: plan.Done, Grade: grade} }
	for name, c := range map[string]struct {
		items []record.Item
		want  Reason
	}{
		"one real change is enough":   {[]record.Item{done(record.Claimed), done(record.Checked)}, Complete},
		"earlier work is no excuse":   {[]record.Item{done(""), done(record.Claimed)}, OnlyClaims},
		"nothing was open":            {[]record.Item{done(""), {State: plan.Skipped}}, Complete},
		"debt is not waited for":      {[]record.Item{done(record.Proved), {State: plan.Open, AgentAdded: true}}, Complete},
		"a deferred item":             {[]record.Item{done(record.Proved), {State: plan.Deferred}}, Blocked},
		"an item that waits for ever": {[]record.Item{{State: plan.Skipped}, {State: plan.Open}}, Blocked},
	} {
		if got := reasonOf(endOfPlan(c.items)); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

// streakPass makes a pass from a word.
func streakPass(word string) *pass {
	p := &pass{step: policy.Step{Kind: policy.KindBuild}, item: &plan.Item{Key: "k"}, changed: true}
	word, detail, _ := strings.Cut(word, ":")
	switch p.ExitReason = record.Landed; word {
	case "done":
		p.ItemsCheckedOff, p.ticked = 1, true
	case "tick":
		p.ticked = true
	case "idle":
		p.ExitReason, p.changed = record.NoChange, false
	case "fail":
		p.ExitReason, p.changed, p.failed = record.AgentFailed, false, true
	case "green": // the agent exited 1, and yet the work is done
		p.failed, p.done = true, true
	case "wreck":
		p.ExitReason = record.Wrecked
	case "red":
		p.ExitReason, p.failure, p.Checks = record.CheckFailed, "failed: "+detail, []record.Check{{Output: detail}}
	case "review", "fix":
		p.step.Kind, p.ExitReason, p.changed, p.failed = policy.StepKind(word), record.AgentFailed, false, true
	}
	return p
}

func TestStreaks(t *testing.T) {
	const aside = "aside"
	for _, c := range []struct {
		passes        string
		maxNoProgress int
		want          string // after the last pass, and not before
	}{
		{"idle idle idle", 3, string(NoChange)},
		{"idle idle tick idle idle", 3, ""},
		{"fail fail fail", 3, string(AgentFailed)},
		{"fail fail done fail fail", 3, ""},
		{"fail fail green", 3, ""},
		{"idle fail idle fail idle", 3, string(NoChange)},
		{"wreck wreck", 3, string(Corruption)},
		{"wreck tick wreck", 3, ""},
		{"work red:a idle", 3, aside},
		{"work work tick work work", 3, ""},
		{"done review fix fix fix review", 3, ""},
		{"red:a red:a red:a red:a red:a", 9, string(StuckError)},
		{"red:[12:00:01](/tmp/a1/x) red:[12:00:02](/tmp/b2/x) red:[12:00:03](/tmp/c3/x) red:[12:00:04](/tmp/d4/x) red:[12:00:05](/tmp/e5/x)", 9, string(StuckError)},
		{"red:a red:a red:b red:a red:a red:a", 9, ""},
	} {
		var s streaks
		limits := policy.Limits{MaxNoChange: 3, MaxAgentFailures: 3, MaxNoProgress: c.maxNoProgress}
		words := strings.Fields(c.passes)
		for i, word := range words {
			p, got, want := streakPass(word), "", ""
			s.count(p, record.Cycle{}, false)
			if err := s.ending(p, limits); err != nil {
				got = string(reasonOf(err))
			} else if s.stuck(p, record.Cycle{}, limits) != "" {
				got = aside
			}
			if i == len(words)-1 {
				want = c.want
			}
			if got != want {
				t.Errorf("%s: after pass %d got %q, want %q", c.passes, i+1, got, want)
			}
		}
	}
}

func TestAnItemIsSetAsideAtItsStepsBudgetHoweverItProgresses(t *testing.T) {
	p := streakPass("tick")
	p.step.Budget = 2
	var s streaks
	limits := policy.Limits{MaxNoProgress: 3}
	if s.stuck(p, record.Cycle{Passes: 1}, limits) != "" || !strings.Contains(s.stuck(p, record.Cycle{Passes: 2}, limits), "budget of 2 passes") {
		t.Error("the budget did not hold")
	}
}

func TestAskedEdits(t *testing.T) {
	for prompt, want := range map[string]bool{
		"When you learn something, update @AGENTS.md using a subagent.": true,
		"Keep AGENTS.md up to date":                                     true,
		"Add patterns to AGENTS.md, and do not ramble":                  true,
		"Study AGENTS.md. Write the code.":                              false,
		"Read AGENTS.md and then update the plan":                       false,
		"Never edit AGENTS.md":                                          false,
		"DO NOT add status reports to AGENTS.md":                        false,
	} {
		if got := strings.Contains(askedEdits(prompt), "AGENTS.md"); got != want {
			t.Errorf("%q: got %v", prompt, got)
		}
	}
}

func TestFindingsOfAReviewer(t *testing.T) {
	for message, want := range map[string][]string{
		"Looks right.\nNO FINDINGS":                       nil,
		"**No findings.**":                                nil,
		"1. **FINDING:** a.go:1: x\r\n- finding: b.go: y": {"a.go:1: x", "b.go: y"},
		"FINDING: a.go: x\nNO FINDINGS":                   {"a.go: x"},
		"The lock is never released.":                     {"The lock is never released."},
	} {
		if got := findings(message); !slices.Equal(got, want) {
			t.Errorf("%q: got %q, want %q", message, got, want)
		}
	}
}
