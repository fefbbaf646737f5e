package worker

import (
	"slices"
	"testing"
	"time"
)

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
