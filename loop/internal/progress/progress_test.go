package progress

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/testkit/recordtest"
	"github.com/ralph-box/ralph-box/internal/ui/term"
	"github.com/ralph-box/ralph-box/loop/internal/stop"
	"github.com/ralph-box/ralph-box/policy"
)

func reporterOn(terminal io.Writer, now func() time.Duration) *Reporter {
	return New(term.New(terminal, func(string) string { return "" }), false, stop.New(stop.NewClock(0, now)))
}

func noTime() time.Duration { return 0 }

func TestAStalledTerminalDoesNotKeepAStopFromBeingHeard(t *testing.T) {
	terminal, output := io.Pipe()
	interrupt, run := make(chan struct{}), record.Run{Dir: t.TempDir()}
	r := reporterOn(output, noTime)
	r.stop.SetWorking(true)
	r.stop.Follow(stop.Switches{Record: run, Checkout: t.TempDir(), Getenv: func(string) string { return "" }})
	_, unwatch := r.stop.Watch(t.Context(), interrupt, nil)
	defer unwatch()
	defer r.Narrate()()
	defer terminal.Close()

	close(interrupt)
	// The terminal takes one byte of the answer, and no more.
	if _, err := terminal.Read(make([]byte, 1)); err != nil {
		t.Fatal(err)
	}
	if err := run.RequestStop(true); err != nil {
		t.Fatal(err)
	}
	select {
	case <-r.stop.Halting():
	case <-time.After(time.Minute):
		t.Error("stop --force was not heard")
	}
}

func TestAProcessTakesOverOnlyTheHoursThatWereWorked(t *testing.T) {
	run := recordtest.Bare(t)
	var now time.Duration
	r := reporterOn(io.Discard, func() time.Duration { return now })
	now = 9 * time.Hour // and it was never approved
	crashed := record.Status{Status: record.Crashed, ElapsedSeconds: 60, WaitingUntil: time.Now(), WaitingFor: "it"}
	r.Attach(run.Writer, crashed, &record.State{})
	r.Enter(record.Preparing)
	got, err := run.Run.Status()
	if err != nil || got.ElapsedSeconds != 60 || got.WaitingFor != "" || !got.WaitingUntil.IsZero() {
		t.Errorf("%+v, %v", got, err)
	}
}

func TestShortWaitsThatAddUpAreToldOfOnce(t *testing.T) {
	told := filepath.Join(t.TempDir(), "told")
	n := notifier{out: reporterOn(io.Discard, noTime).Out}
	n.Config.Notify = policy.Notify{Wait: 15 * time.Minute, Command: `echo "$RALPH_EVENT" >> ` + told}
	for waited := time.Duration(0); waited < time.Hour; waited += 4 * time.Minute {
		n.ofWait(t.Context(), waited, 4*time.Minute, "an outage")
	}
	if got, _ := os.ReadFile(told); strings.TrimSpace(string(got)) != "wait" {
		t.Errorf("told of %q", got)
	}
}
