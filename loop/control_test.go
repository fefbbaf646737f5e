package loop

import (
	"context"
	"errors"
	"io"
	"testing"
	"time"

	"github.com/ralph-box/ralph-box/internal/awake"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/testkit/recordtest"
)

func TestAStalledTerminalDoesNotKeepAStopFromBeingHeard(t *testing.T) {
	terminal, output := io.Pipe()
	interrupt, rec := make(chan struct{}), record.Run{Dir: t.TempDir()}
	r := newRun(Options{Output: output, Stop: interrupt})
	r.control.working.Store(true)
	r.control.record.Store(&rec)
	r.control.start(t.Context(), r)
	defer r.release()
	defer terminal.Close()

	close(interrupt)
	// The terminal takes one byte of the answer, and no more.
	if _, err := terminal.Read(make([]byte, 1)); errors.Join(err, rec.RequestStop(true)) != nil {
		t.Fatal("cannot stall the terminal, or ask for the stop")
	}
	select {
	case <-r.control.halt:
	case <-time.After(time.Minute):
		t.Error("stop --force was not heard")
	}
}

func TestOnlyAStopThatCancelsExplainsAnError(t *testing.T) {
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	for _, c := range []struct {
		name               string
		parent             context.Context
		working, stop, now bool
		want               Reason
	}{
		{"a stop after the pass", t.Context(), true, true, false, Error},
		{"a stop at once", t.Context(), true, true, true, Stopped},
		{"a stop in pre-flight", t.Context(), false, true, false, Stopped},
		{"a cancellation that is not yet heard", cancelled, true, false, false, Stopped},
	} {
		control := newControl()
		control.cancel = func() {}
		if control.working.Store(c.working); c.stop {
			control.request(end(Stopped, "", "asked"), c.now)
		}
		if got := reasonOf(control.explain(c.parent, errors.New("git failed"))); got != c.want {
			t.Errorf("%s: the run ends as %s, want %s", c.name, got, c.want)
		}
	}
}

func TestASittingTakesOverOnlyTheHoursThatWereWorked(t *testing.T) {
	run := recordtest.Bare(t)
	s := &status{since: awake.Now() - 9*time.Hour} // and it was never approved
	s.attach(run.Writer, record.Status{Status: record.Crashed, ElapsedSeconds: 60, WaitingUntil: time.Now(), WaitingFor: "a rate limit"})
	s.phase(record.Preparing)
	got, err := run.Run.Status()
	if err != nil || got.ElapsedSeconds != 60 || got.WaitingFor != "" || !got.WaitingUntil.IsZero() {
		t.Errorf("%+v, %v", got, err)
	}
}
