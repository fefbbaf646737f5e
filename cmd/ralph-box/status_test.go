package main

import (
	"encoding/json"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ralph-box/ralph-box/egress/egresstest"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/testkit/recordtest"
)

// transcript is the output of a command that may still be running.
type transcript struct {
	mu   sync.Mutex
	text strings.Builder
}

func (o *transcript) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *transcript) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// observer is a command given beside a recorded run.
type observer struct {
	t              *testing.T
	stdout, stderr transcript
	code           chan int
}

func startObserver(t *testing.T, run *recordtest.Run, args ...string) *observer {
	o := &observer{t: t, code: make(chan int, 1)}
	h := newHost(strings.NewReader(""), &o.stdout, &o.stderr, run.Env)
	go func() { o.code <- h.execute(t.Context(), args) }()
	return o
}

// exits waits for the command, and returns its stdout.
func (o *observer) exits(want int) string {
	o.t.Helper()
	select {
	case code := <-o.code:
		if code != want {
			o.t.Fatalf("exit %d, want %d\n%s%s", code, want, &o.stdout, &o.stderr)
		}
	case <-time.After(3 * time.Minute):
		o.t.Fatalf("it did not end\n%s%s", &o.stdout, &o.stderr)
	}
	return o.stdout.String()
}

func observe(t *testing.T, run *recordtest.Run, args ...string) string {
	t.Helper()
	return startObserver(t, run, args...).exits(0)
}

func observeFailure(t *testing.T, run *recordtest.Run, code int, message string, args ...string) {
	t.Helper()
	o := startObserver(t, run, args...)
	o.exits(code)
	showsInOrder(t, o.stderr.String(), message, "fix:")
}

func awaitText(t *testing.T, read func() string, want string) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !strings.Contains(read(), want); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("%q never came:\n%s", want, read())
		}
	}
}

func showsInOrder(t *testing.T, text string, parts ...string) {
	t.Helper()
	rest := text
	for _, part := range parts {
		var found bool
		_, rest, found = strings.Cut(rest, part)
		if !found {
			t.Fatalf("%q is missing or out of order in:\n%s", part, text)
		}
	}
}

func showsNone(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q is in:\n%s", part, text)
		}
	}
}

func shownJSON[T any](t *testing.T, text string) (document T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &document); err != nil {
		t.Fatalf("%v in:\n%s", err, text)
	}
	return document
}

func TestStatusShowsThisRepositorysLatestRun(t *testing.T) {
	run := recordtest.Busy(t)
	run.Another(time.Hour).End(record.Stopped, "max_cost")
	run.Log(record.PassLog(6), "\x1b]0;title\x07the last line\n")
	t.Chdir(run.Repo.Dir)
	out := observe(t, run, "status")
	showsInOrder(t, out,
		"running  ralph/orders-api  "+run.ID, "6 of 50, step build (2 of its 3 passes)",
		"[############------------] 4 of 8 items", "$5.12 of $20.00", "of 8h, about 3", "[x] 1: Page", "(proved)",
		"[!] 2", "[>] 5", "[-] 6: Rotate the production keys  (skipped: needs a person)", "stopped (max_cost)",
		"| the last line")
	showsNone(t, out, "\x1b")
	observeFailure(t, run, exitError, "0 runs match", "status", "nothing")
	observeFailure(t, run, exitRefused, "do not go together", "status", "--watch", "--json")
}

func TestStatusOfACrashedRunTakesItsCostFromTheLedger(t *testing.T) {
	run := recordtest.Bare(t)
	egresstest.LeaveReserved(t, run.Store.Dir, run.ID, 3)
	run.Close()
	s := shownJSON[record.Status](t, observe(t, run, "status", run.ID, "--json"))
	if s.Status != record.Crashed || s.CostUSD != 3 {
		t.Errorf("%+v", s)
	}
	showsInOrder(t, observe(t, run, "status", run.ID), "crashed", "ralph-box resume "+run.ID, "$3.00")
}

func TestStatusShowsWhatItCanOfADamagedRecord(t *testing.T) {
	run := recordtest.Bare(t)
	if err := os.WriteFile(run.Path(record.StateFile), []byte("{"), 0o600); err != nil {
		t.Fatal(err)
	}
	showsInOrder(t, observe(t, run, "status", run.ID), "preparing", "state.json is damaged", "$0.00")
}

func TestStatusWatchPrintsPlainLinesUntilTheRunEnds(t *testing.T) {
	run := recordtest.Bare(t)
	o := startObserver(t, run, "status", "--watch", run.ID)
	awaitText(t, o.stdout.String, "preparing")
	run.Status.Status = record.Waiting
	run.Status.WaitingUntil = time.Now()
	run.Status.WaitingFor = "a rate limit"
	run.Write()
	awaitText(t, o.stdout.String, "a rate limit")
	run.End(record.Complete, "complete")
	out := o.exits(0)
	showsInOrder(t, out, "waiting until", "complete: done and verified")
	showsNone(t, out, "\x1b")
}

func TestStatusShowsLanesOnlyWhileTheRunIsLive(t *testing.T) {
	run := onLanes(t)
	showsInOrder(t, observe(t, run, "status"), "Lane 1   working   5: Export orders as CSV  (pass 6, build)",
		"Lane 2   idle", "Lane 3   queued", "Queue    1 to land: 7", "[>] 5", "[>] 7", "| output of the run")
	s := shownJSON[record.Status](t, observe(t, run, "status", "--json"))
	if len(s.Tasks) != 2 || s.CurrentTask == nil {
		t.Errorf("%+v", s)
	}
	run.Close()
	showsNone(t, observe(t, run, "status"), "Lane", "Queue")
	showsInOrder(t, observe(t, run, "status", "--json"), `"tasks": []`)
	showsInOrder(t, observe(t, run, "list", "--json"), `"tasks": []`)
	bare := recordtest.Bare(t)
	showsInOrder(t, observe(t, bare, "status", bare.ID, "--json"), `"tasks": []`)
}
