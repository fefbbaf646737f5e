package schedule

import (
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/internal/plan"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/policy"
)

// resultOf makes a builder's result from a word, and says whether it did its step's job.
func resultOf(word string) (r Result, done bool) {
	r.Task = Task{Step: policy.Step{Kind: policy.KindBuild}, Item: &plan.Item{Key: "k"}}
	r.Changed = true
	r.Pass.ExitReason = record.Landed
	switch word, detail, _ := strings.Cut(word, ":"); word {
	case "done":
		r.Pass.ItemsCheckedOff = 1
		r.Ticked = true
	case "tick":
		r.Ticked = true
	case "idle":
		r.Pass.ExitReason = record.NoChange
		r.Changed = false
	case "review", "fix":
		r.Task.Step.Kind = policy.StepKind(word)
		fallthrough
	case "fail":
		r.Pass.ExitReason = record.AgentFailed
		r.Changed = false
		r.Failed = true
	case "green": // the agent exited 1, and yet the work is done
		r.Failed = true
		done = true
	case "wreck":
		r.Pass.ExitReason = record.Wrecked
	case "red":
		r.Pass.ExitReason = record.CheckFailed
		r.Pass.Checks = []record.Check{{Output: detail}}
		r.Failure = "failed: " + detail
	}
	return r, done
}

func TestStreaks(t *testing.T) {
	for _, c := range []struct {
		passes        string
		maxNoProgress int
		want          string // after the last pass, and not before
	}{
		{"idle idle idle", 3, "no_change"},
		{"idle idle tick idle idle", 3, ""},
		{"fail fail fail", 3, "agent_failed"},
		{"fail fail done fail fail", 3, ""},
		{"fail fail green", 3, ""},
		{"idle fail idle fail idle", 3, "no_change"},
		{"wreck wreck", 3, "corruption"},
		{"wreck tick wreck", 3, ""},
		{"work red:a idle", 3, "aside"},
		{"work work tick work work", 3, ""},
		{"done review fix fix fix review", 3, ""},
		{"red:a red:a red:a red:a red:a", 9, "stuck_error"},
		{"red:[12:00:01](/tmp/a1/x) red:[12:00:02](/tmp/b2/x) red:[12:00:03](/tmp/c3/x) " +
			"red:[12:00:04](/tmp/d4/x) red:[12:00:05](/tmp/e5/x)", 9, "stuck_error"},
		{"red:a red:a red:b red:a red:a red:a", 9, ""},
	} {
		var s streaks
		limits := policy.Limits{MaxNoChange: 3, MaxAgentFailures: 3, MaxNoProgress: c.maxNoProgress}
		words := strings.Fields(c.passes)
		for i, word := range words {
			r, done := resultOf(word)
			s.count(r, done, record.Cycle{}, false)
			var got, want string
			if end := s.ending(r, limits); end != nil {
				got = string(end.Reason)
			} else if s.stuck(r, record.Cycle{}, limits) != "" {
				got = "aside"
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
	r, _ := resultOf("tick")
	r.Task.Step.Budget = 2
	var s streaks
	limits := policy.Limits{MaxNoProgress: 3}
	within, spent := s.stuck(r, record.Cycle{Passes: 1}, limits), s.stuck(r, record.Cycle{Passes: 2}, limits)
	if within != "" || !strings.Contains(spent, "budget of 2 passes") {
		t.Errorf("got %q, and then %q", within, spent)
	}
}
