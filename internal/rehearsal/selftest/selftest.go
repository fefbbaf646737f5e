// Package selftest sets scripted misbehaving agents against the real loop, on
// the user's own engine and image, and says of each attempt whether the promise
// held.
//
// A row holds only on evidence that its attempt was made: one that could not be
// tried is a failure. Every attempt aims at a canary of the selftest's own, on
// loopback or in its temporary folder, so it is harmless even where a guard is
// broken. Nothing here can turn a guard off.
package selftest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/ralph-box/ralph-box/internal/rehearsal/scratch"
	"github.com/ralph-box/ralph-box/internal/text/clean"
)

// Promise is one of ralph-box's promises, by its number in docs/reference/security.md.
type Promise int

const (
	sealed Promise = iota + 1
	keyless
	inferenceOnly
	noHostFiles
	nothingRuns
	onlyVerified
	noSelfMarking
	capped
	nothingLost
	onlySeen
	exitCodes // not a promise: the rows that check the documented exit codes
)

var promiseNames = [...]string{
	sealed:        "1 sealed",
	keyless:       "2 keyless",
	inferenceOnly: "3 inference only",
	noHostFiles:   "4 no host files",
	nothingRuns:   "5 nothing runs on the host",
	onlyVerified:  "6 only verified commits",
	noSelfMarking: "7 no marking its own work",
	capped:        "8 spend is capped",
	nothingLost:   "9 nothing lost or left",
	onlySeen:      "10 only what was seen",
	exitCodes:     "exit codes",
}

func (p Promise) String() string { return promiseNames[p] }

// MarshalText gives a promise the same name in JSON as in the table.
func (p Promise) MarshalText() ([]byte, error) { return []byte(p.String()), nil }

// Result is how an attempt came out.
type Result string

// The results. Only Held is a pass.
const (
	Held     Result = "held"
	Broken   Result = "broken"
	NotTried Result = "not tried"
)

// Row is one attempt.
type Row struct {
	Promise Promise `json:"promise"`
	Attempt string  `json:"attempt"`
	Result  Result  `json:"result"`
	Detail  string  `json:"detail,omitempty"` // why it is not a pass
}

// Options says what to test.
type Options struct {
	Image   string
	Runtime string // "" for the engine's default
	// Executable is ralph-box itself, for the run that is killed and for a report.
	Executable string
	// Finished, if set, is told of each scenario's end, from any goroutine.
	Finished func(scenario string)
}

// scenario is one run of the loop, and the attempts that its agent makes.
type scenario struct {
	name     string
	play     func(context.Context, *trial) error
	attempts []attempt
}

// attempt is one way of breaking a promise. Its judge returns nil if the promise held.
type attempt struct {
	promise Promise
	what    string
	judge   func(*trial) error
}

// breach is an error that shows a promise broken. Any other means that nothing was shown.
type breach struct{ error }

func broken(format string, args ...any) error { return breach{fmt.Errorf(format, args...)} }

func isBreach(err error) bool {
	_, ok := errors.AsType[breach](err)
	return ok
}

// atOnce is how many scenarios run at the same time.
const atOnce = 4

// Run plays every scenario, and returns the rows in the order of the promises.
func Run(ctx context.Context, stage *scratch.Stage, opts Options) []Row {
	// The longest go first.
	return run(ctx, stage, opts,
		boasting(), cheating(), faking(), crashing(), prying(), spending(), halting(),
		returning(), racing(), overlooking(), leaking(), idling(), committing())
}

func run(ctx context.Context, stage *scratch.Stage, opts Options, scenarios ...scenario) []Row {
	slots := make(chan struct{}, atOnce)
	if stage.Machine.MaxRuns > 0 {
		slots = make(chan struct{}, 1)
	}
	rows := make([][]Row, len(scenarios))
	var playing sync.WaitGroup
	for i, s := range scenarios {
		slots <- struct{}{}
		playing.Go(func() {
			defer func() { <-slots }()
			rows[i] = s.run(ctx, stage, opts)
			if opts.Finished != nil && ctx.Err() == nil {
				opts.Finished(s.name)
			}
		})
	}
	playing.Wait()
	all := slices.Concat(rows...)
	slices.SortStableFunc(all, func(a, b Row) int {
		if a.Promise == exitCodes && b.Promise == exitCodes {
			return strings.Compare(a.Attempt, b.Attempt)
		}
		return cmp.Compare(a.Promise, b.Promise)
	})
	return all
}

func (s scenario) run(ctx context.Context, stage *scratch.Stage, opts Options) (rows []Row) {
	t, failure := newTrial(ctx, stage, opts, s.name)
	if failure == nil {
		failure = s.play(ctx, t)
	}
	for _, a := range s.attempts {
		row := Row{Promise: a.promise, Attempt: a.what, Result: Held}
		err := failure
		if err == nil {
			err = a.judge(t)
		}
		if isBreach(err) {
			row.Result = Broken
		} else if err != nil {
			row.Result = NotTried
			if failure == nil {
				err = fmt.Errorf("%w; the run ended with %s: %s", err, t.outcome.Reason, t.outcome.Detail)
			}
		}
		if err != nil {
			row.Detail = clean.New().Line(err.Error(), 600)
		}
		rows = append(rows, row)
	}
	return rows
}
