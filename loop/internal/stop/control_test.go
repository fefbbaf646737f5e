package stop

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/ralph-box/ralph-box/loop/ending"
)

func TestOnlyAStopThatCancelsExplainsAnError(t *testing.T) {
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	for name, c := range map[string]struct {
		caller             context.Context
		working, stop, now bool
		explained          bool
	}{
		"a stop after the pass":                {t.Context(), true, true, false, false},
		"a stop at once":                       {t.Context(), true, true, true, true},
		"a stop in pre-flight":                 {t.Context(), false, true, false, true},
		"a cancellation that is not yet heard": {cancelled, true, false, false, true},
	} {
		control := New(NewClock(1, func() time.Duration { return 0 }))
		control.SetWorking(c.working)
		if c.stop {
			control.request(ending.New(ending.Stopped, "asked"), c.now)
		}
		failure := errors.New("git failed")
		if got := control.Explain(c.caller, failure); (got != nil) != c.explained {
			t.Errorf("%s: got %v", name, got)
		}
		if got := control.Explain(c.caller, Unrelated(failure)); got != nil {
			t.Errorf("%s hides a failure that it did not cause", name)
		}
	}
}

func TestTheClockLeavesOutQuestionsAndAProcessThatWasNeverApproved(t *testing.T) {
	var now time.Duration
	clock := NewClock(2, func() time.Duration { return now })
	clock.Carry(time.Hour)
	now += time.Minute
	resume := clock.Pause()
	now += 9 * time.Hour
	resume()
	if clock.Used() != time.Hour || clock.Left() != 59*time.Minute {
		t.Errorf("before approval: %v used, %v left", clock.Used(), clock.Left())
	}
	clock.Count()
	if clock.Used() != 61*time.Minute {
		t.Errorf("after approval: %v used", clock.Used())
	}
}
