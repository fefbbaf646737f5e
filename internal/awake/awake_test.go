package awake

import (
	"context"
	"errors"
	"testing"
	"time"
)

func TestSleepIsLeftOut(t *testing.T) {
	at := time.Now()
	c := &clock{last: at}
	for _, step := range []struct{ passes, reads time.Duration }{
		{time.Second, time.Second},
		{time.Hour, time.Second + tick},
		{2 * time.Second, 3*time.Second + tick},
	} {
		at = at.Add(step.passes)
		if got := c.read(func() time.Time { return at }); got != step.reads {
			t.Errorf("after %v more it reads %v, want %v", step.passes, got, step.reads)
		}
	}
}

func TestATimeoutHasItsCauseAndLingeringEnds(t *testing.T) {
	ctx, cancel := WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	lingering, stop := Linger(ctx, time.Millisecond)
	defer stop()
	patient, stop := Linger(ctx, time.Hour)
	defer stop()
	<-lingering.Done()
	if cause := context.Cause(ctx); !errors.Is(cause, context.DeadlineExceeded) || patient.Err() != nil {
		t.Errorf("the cause is %v, and what lingers an hour has %v", cause, patient.Err())
	}
}
