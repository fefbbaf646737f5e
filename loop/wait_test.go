package loop

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ralph-box/ralph-box/egress/prices"
	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/policy"
)

func TestAWaitLastsUntilTheResetOrBacksOff(t *testing.T) {
	now, margin := time.Now(), 100*time.Millisecond
	for _, c := range []struct {
		nth   int
		reset time.Time
		want  time.Duration
	}{
		{1, time.Time{}, 2 * time.Second},
		{3, time.Time{}, 8 * time.Second},
		{500, time.Time{}, 5 * time.Minute},
		{1, now.Add(time.Second), time.Second + margin},
		{1, now.Add(-time.Hour), margin},
		{4, now.Add(time.Second), 16 * time.Second},
		{9, now.Add(time.Hour), time.Hour + margin},
	} {
		if got := providerPause(c.nth, c.reset, now); got != c.want {
			t.Errorf("wait %d, reset at %v: %v, want %v", c.nth, c.reset, got, c.want)
		}
	}
}

func TestAClockChangeNeverMakesTheTokenWaitLongerThanAnHour(t *testing.T) {
	now := time.Now()
	journal := []record.Pass{{EndedAt: now.Add(-50 * time.Minute), Tokens: prices.Tokens{Input: 60}}, {EndedAt: now, Tokens: prices.Tokens{Output: 60, CacheRead: 1000}}}
	for change, want := range map[time.Duration]time.Duration{0: 10 * time.Minute, 24 * time.Hour: 0, -24 * time.Hour: time.Hour} {
		if got := tokenWait(slices.Clone(journal), 100, now.Add(change)); got != want {
			t.Errorf("with the clock moved by %v: %v, want %v", change, got, want)
		}
	}
	setBack := now.Add(-24 * time.Hour)
	if again := tokenWait(journal, 100, setBack.Add(tokenWait(journal, 100, setBack))); again != 0 {
		t.Errorf("with the clock set back, the same tokens are waited for again, for %v", again)
	}
}

func TestShortWaitsThatAddUpAreToldOfOnce(t *testing.T) {
	told := filepath.Join(t.TempDir(), "told")
	r := newRun(Options{Config: policy.Config{Notify: policy.Notify{Wait: 15 * time.Minute, Command: `echo "$RALPH_EVENT" >> ` + told}}})
	r.checkout = &git.Checkout{}
	for waited := time.Duration(0); waited < time.Hour; waited += 4 * time.Minute {
		r.tellOfWait(t.Context(), waited, 4*time.Minute, "an outage")
	}
	if got, _ := os.ReadFile(told); strings.TrimSpace(string(got)) != "wait" {
		t.Errorf("told of %q", got)
	}
}
