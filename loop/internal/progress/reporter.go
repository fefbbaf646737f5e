// Package progress tells people what a run is doing: at the terminal, in the
// logs and status.json, by notices, and in the system log.
//
// Callers hand it text as a box wrote it. It is cleaned here, on its way out.
// Nothing here decides anything, and but for a log that cannot be opened, no
// failure here ends a run.
package progress

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/ui/term"
	"github.com/ralph-box/ralph-box/loop/ending"
	"github.com/ralph-box/ralph-box/loop/internal/inert"
	"github.com/ralph-box/ralph-box/loop/internal/stop"
)

const (
	maxWarnings = 50
	maxNotices  = 20 // of the gateway's, so that a box, by naming models, cannot crowd out other warnings

	refreshEvery = 250 * time.Millisecond
	heartbeat    = 30 * time.Second // of silence, before saying that the run lives
)

// Reporter is one process's voice. Hide, Attach and Announce may run beside
// Narrate, which reads nothing that they set, and beside no other method.
type Reporter struct {
	// Out is the terminal, for pre-flight's tables and the last lines. It cleans what it prints.
	Out    *term.Printer
	Status *Status

	verbose bool
	filter  inert.Filter
	stop    *stop.Control
	record  *record.Writer // nil until there is one
	runLog  *record.Log
	notices notifier
	pass    int // that it speaks for, beside others; 0 is the run

	*remarks
}

// remarks are what a run keeps for its report.
type remarks struct {
	mu       sync.Mutex
	warnings []string
	warnedOf []string // by this process, with WarnOnce
	blocked  []record.Blocked
}

// New returns a Reporter that writes to a terminal, and has no record yet.
func New(out *term.Printer, verbose bool, control *stop.Control) *Reporter {
	status := &Status{clock: control.Clock}
	return &Reporter{Out: out, Status: status, verbose: verbose, stop: control, remarks: &remarks{}}
}

// Hide keeps the secrets out of all later text.
func (r *Reporter) Hide(secrets []string) { r.filter = inert.Hiding(r.Out, secrets) }

// Filter cleans text as the Reporter does.
func (r *Reporter) Filter() inert.Filter { return r.filter }

// Attach has the Reporter go on from a record, and write to it.
func (r *Reporter) Attach(w *record.Writer, status record.Status, state *record.State) {
	r.record = w
	r.Status.attach(w, status)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.warnings = append(slices.Clone(state.Warnings), r.warnings...)
	r.blocked = slices.Clone(state.Blocked)
}

// AddRemarks puts the warnings and the blocked requests so far in a state that is about to be saved.
func (r *Reporter) AddRemarks(state *record.State) {
	r.mu.Lock()
	defer r.mu.Unlock()
	state.Warnings = slices.Clone(r.warnings)
	state.Blocked = slices.Clone(r.blocked)
}

// Say prints a line.
func (r *Reporter) Say(format string, args ...any) { r.Out.Printf(term.Plain, format, args...) }

// Detail prints a line for --verbose.
func (r *Reporter) Detail(format string, args ...any) {
	if r.verbose {
		r.Out.Printf(term.Dim, "  "+format, args...)
	}
}

// Warn tells the operator now, and the report's reader later.
func (r *Reporter) Warn(format string, args ...any) {
	text := r.filter.Warning(fmt.Sprintf(format, args...))
	r.Out.Printf(term.Warn, "  warning: %s", text)
	r.keepWarning(text, maxWarnings)
}

// WarnOnce is Warn, for what is found again and again until the operator mends it.
func (r *Reporter) WarnOnce(format string, args ...any) {
	text := r.filter.Warning(fmt.Sprintf(format, args...))
	r.mu.Lock()
	again := slices.Contains(r.warnedOf, text)
	if !again {
		r.warnedOf = append(r.warnedOf, text)
	}
	r.mu.Unlock()
	if !again {
		r.Warn("%s", text)
	}
}

// GatewayNotice is Warn, for what the gateway has learnt.
func (r *Reporter) GatewayNotice(text string) {
	r.Out.Printf(term.Warn, "  gateway: %s", text)
	r.keepWarning(r.filter.Warning(text), maxNotices)
}

func (r *Reporter) keepWarning(text string, most int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.warnings) < most && !slices.Contains(r.warnings, text) {
		r.warnings = append(r.warnings, text)
	}
}

// Narrate keeps the status current and shows that the run lives, until release is called.
func (r *Reporter) Narrate() (release func()) {
	done := make(chan struct{})
	var narrating sync.WaitGroup
	narrating.Go(func() {
		interrupted := r.stop.Interrupted()
		tick := time.NewTicker(refreshEvery)
		defer tick.Stop()
		for {
			select {
			case <-done:
				return
			case <-interrupted:
				interrupted = nil
				r.Out.Printf(term.Warn, "Stopping after this pass. Press Ctrl-C again to stop now.")
			case <-tick.C:
				r.Status.refresh()
				r.beat()
			}
		}
	})
	return func() {
		close(done)
		narrating.Wait()
	}
}

func (r *Reporter) beat() {
	s, clock := r.Status.Get(), r.stop.Clock
	if r.Out.Quiet() > heartbeat && s.Status != record.Waiting && !clock.Paused() {
		r.Out.Printf(term.Dim, "  still working: %s so far, %s", term.Span(clock.Elapsed()), term.Dollars(s.CostUSD))
	}
}

// ShowEnding prints how the run ended.
func (r *Reporter) ShowEnding(e ending.Ending) {
	if e.Succeeded() {
		r.Out.Printf(term.Good, "ralph-box: %s: %s", e.Reason, e.Detail)
		return
	}
	r.Out.Error(hint.Errorf(e.Fix, "%s: %s", e.Reason, e.Detail))
}
