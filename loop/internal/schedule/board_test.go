package schedule

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ralph-box/ralph-box/egress/prices"
	"github.com/ralph-box/ralph-box/internal/plan"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/loop/ending"
	"github.com/ralph-box/ralph-box/loop/internal/inert"
	"github.com/ralph-box/ralph-box/policy"
)

const oneWithVerify = "- [ ] one\n  verify: `make one`\n"

func planOf(t *testing.T, text string) *plan.Plan {
	t.Helper()
	p, err := plan.Parse("plan.md", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// boardOn is a run that is about to start on the operator's plan.
func boardOn(t *testing.T, cfg policy.Config, text string) *Board {
	t.Helper()
	own := planOf(t, text)
	state := &record.State{Trusted: map[string]string{}}
	for _, item := range own.Items {
		if item.Verify != "" {
			state.Trusted[item.Key] = item.Verify
		}
	}
	b := New(cfg, state, own, nil, inert.Filter{})
	b.Backlog.Sync()
	return b
}

func TestABuildersVerifyIsRememberedAsTheAgentsOwn(t *testing.T) {
	b := boardOn(t, policy.Config{}, oneWithVerify)
	now := oneWithVerify + "- [ ] two\n  verify: `make two`\n- [ ] three\n  verify: `make one`\n"
	b.Backlog.take(planOf(t, now), false)
	if !slices.Equal(b.State.AgentVerifies, []string{"make two"}) || b.State.Remaining() != 1 {
		t.Errorf("the agent's own: %q; %d remain", b.State.AgentVerifies, b.State.Remaining())
	}
}

func TestAnItemThatIsTidiedAwayKeepsItsGrade(t *testing.T) {
	b := boardOn(t, policy.Config{}, "- [x] old\n- [x] one\n- [ ] two\n")
	b.State.Items[1].Grade = record.Checked
	b.Backlog.take(planOf(t, "- [x] two\n"), false)
	items := b.State.Items
	items[0].Grade = record.Claimed
	if len(items) != 2 || items[1].Title != "one" || endOfPlan(items).Reason != ending.Complete {
		t.Errorf("got %+v", items)
	}
}

func TestWhatAPlannerDropsIsReported(t *testing.T) {
	b := boardOn(t, policy.Config{}, "- [ ] kept\n- [ ] hard\n- [ ] dull\n")
	got := strings.Join(b.Backlog.take(planOf(t, "- [ ] kept\n- [ ] dull\n  skip: true\n- [ ] new\n"), true), "")
	if !strings.Contains(got, `"hard"`) || !strings.Contains(got, `"dull"`) || strings.Contains(got, "kept") {
		t.Errorf("got %q", got)
	}
}

func TestAPlannerWhoseEveryPassFailedIsNotDone(t *testing.T) {
	b := boardOn(t, policy.Config{Mode: policy.Mode{PlannerOnly: true}}, "- [ ] one\n")
	b.history = []pastPass{{outcome: record.Refused}, {outcome: record.CheckFailed}}
	if got := b.endOfPlanning().Reason; got != ending.NoProgress {
		t.Errorf("got %s", got)
	}
	b.history[0].outcome = record.Landed
	if got := b.endOfPlanning().Reason; got != ending.Complete {
		t.Errorf("after one landed: got %s", got)
	}
}

func TestRequireVerifyHoldsAfterPlanning(t *testing.T) {
	cfg := policy.Config{Mode: policy.Mode{PlannerThenBuilder: true}, Work: policy.Work{RequireVerify: true}}
	b := boardOn(t, cfg, oneWithVerify)
	if end := b.endOfPlanning(); end != nil {
		t.Fatal(end)
	}
	b.Backlog.take(planOf(t, oneWithVerify+"- [ ] two\n  verify: `true`\n"), true)
	if end := b.endOfPlanning(); end == nil || end.Reason != ending.Refused || !strings.Contains(end.Detail, "line 3") {
		t.Errorf("got %v", end)
	}
}

func TestEndOfPlan(t *testing.T) {
	done := func(grade record.Grade) record.Item { return record.Item{State: plan.Done, Grade: grade} }
	added := record.Item{State: plan.Open, AgentAdded: true}
	for name, c := range map[string]struct {
		items []record.Item
		want  ending.Reason
	}{
		"one real change is enough":   {[]record.Item{done(record.Claimed), done(record.Checked)}, ending.Complete},
		"earlier work is no excuse":   {[]record.Item{done(""), done(record.Claimed)}, ending.OnlyClaims},
		"nothing was open":            {[]record.Item{done(""), {State: plan.Skipped}}, ending.Complete},
		"an agent's item is not due":  {[]record.Item{done(record.Proved), added}, ending.Complete},
		"a deferred item":             {[]record.Item{done(record.Proved), {State: plan.Deferred}}, ending.Blocked},
		"an item that waits for ever": {[]record.Item{{State: plan.Skipped}, {State: plan.Open}}, ending.Blocked},
	} {
		if got := endOfPlan(c.items).Reason; got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestAClockChangeNeverMakesTheTokenWaitLongerThanAnHour(t *testing.T) {
	now := time.Now()
	board := func() *Board {
		return New(policy.Config{Limits: policy.Limits{MaxTokensPerHour: 100}}, &record.State{}, nil, []record.Pass{
			{EndedAt: now.Add(-50 * time.Minute), Tokens: prices.Tokens{Input: 60}},
			{EndedAt: now, Tokens: prices.Tokens{Output: 60, CacheRead: 1000}},
		}, inert.Filter{})
	}
	const day = 24 * time.Hour
	for change, want := range map[time.Duration]time.Duration{0: 10 * time.Minute, day: 0, -day: time.Hour} {
		if got := board().TokenWait(now.Add(change)); got != want {
			t.Errorf("with the clock moved by %v: %v, want %v", change, got, want)
		}
	}
	b, setBack := board(), now.Add(-day)
	if again := b.TokenWait(setBack.Add(b.TokenWait(setBack))); again != 0 {
		t.Errorf("with the clock set back, the same tokens are waited for again, for %v", again)
	}
}
