// Package ledger keeps a user's spend, by run and by UTC day, across
// processes. Money is reserved on disk before it can be spent, and what a dead
// run left reserved counts as spent. The work for a request depends on the
// number of runs that day, not on the number of requests.
package ledger

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/ralph-box/ralph-box/egress/prices"
	"github.com/ralph-box/ralph-box/internal/hint"
)

// Config opens a Ledger.
type Config struct {
	StateDir, Run string
	RunCap        prices.Money     // 0 allows only what is free
	DailyCap      prices.Money     // 0 is no cap
	Spent         prices.Money     // the least that the run has spent, whatever the files say
	Now           func() time.Time // nil is time.Now
}

// Ledger is one run's handle. It is safe for concurrent use.
type Ledger struct {
	cfg   Config
	store store
	alive *flock.Flock

	mu      sync.Mutex
	run     account
	days    map[string]account // this run's lines
	waiting []*Ask             // for room under the run's cap or the daily one, oldest first
	changed chan struct{}      // closed and replaced at each settlement, and when waiting gets shorter
	broken  error
}

// Pass is a cap on part of a run. The Ledger guards it.
type Pass struct {
	Cap prices.Money // 0 is no cap
	account
}

// Cap names a cap.
type Cap int

// The caps, in the order in which they are reported.
const (
	RunCap Cap = iota
	DailyCap
	PassCap
)

func (c Cap) String() string { return []string{"the run's cap", "the daily cap", "the pass's cap"}[c] }

// CapError says that even the least useful amount does not fit.
type CapError struct {
	Cap               Cap
	Limit, Left, Need prices.Money
}

func (e *CapError) Error() string {
	return fmt.Sprintf("%s of $%.2f has $%.4f left, and the next request could cost $%.4f",
		e.Cap, e.Limit.Dollars(), e.Left.Dollars(), e.Need.Dollars())
}

var runID = regexp.MustCompile(`^\w[\w.:-]{0,74}$`)

// Open starts or resumes a run. One process at a time can hold a run.
func Open(cfg Config) (*Ledger, error) {
	if cfg.StateDir == "" || !runID.MatchString(cfg.Run) {
		return nil, fmt.Errorf(
			"the spend ledger needs a state folder and a run id of up to 75 plain characters, not %q", cfg.Run)
	}
	if cfg.Now == nil {
		cfg.Now = time.Now
	}
	s := storeIn(cfg.StateDir)
	l := &Ledger{
		cfg: cfg, store: s, alive: s.runLock(cfg.Run), days: map[string]account{}, changed: make(chan struct{}),
	}
	if err := os.MkdirAll(string(s), 0o700); err != nil {
		return nil, hint.Errorf("make the state folder writable, or set XDG_STATE_HOME",
			"open the spend ledger: %w", err)
	}
	if err := s.locked(l.resume); err != nil {
		return nil, errors.Join(err, l.alive.Close())
	}
	return l, nil
}

// resume takes the run's lock, and charges what it left reserved.
func (l *Ledger) resume() error {
	locked, err := l.alive.TryLock()
	if err != nil {
		return err
	}
	if !locked {
		return hint.Errorf("stop it first", "run %s is already spending in another process", l.cfg.Run)
	}
	err = l.store.eachDay(func(day string, lines []line) error {
		for _, old := range lines {
			if old.run != l.cfg.Run {
				continue
			}
			l.days[day] = account{settled: old.total()}
			l.run.settled += old.total()
			if old.reserved > 0 {
				done, err := l.store.write(day, lines, line{old.run, l.days[day]})
				if err != nil {
					return err
				}
				return done(false)
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return l.restore(l.cfg.Spent - l.run.settled)
}

// restore books, on today's line, spend that the files have lost.
func (l *Ledger) restore(lost prices.Money) error {
	if lost <= 0 {
		return nil
	}
	day := dayOf(l.cfg.Now())
	lines, err := l.store.read(day)
	if err != nil {
		return err
	}
	l.run.settled += lost
	l.days[day] = account{settled: l.days[day].settled + lost}
	done, err := l.store.write(day, lines, line{l.cfg.Run, l.days[day]})
	if err != nil {
		return err
	}
	return done(true)
}

// Close lets go of the run. What is still reserved stays charged.
func (l *Ledger) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.broken = errors.New("the spend ledger is closed")
	return l.alive.Close()
}

// Spent is the run's total, without its requests in flight.
func (l *Ledger) Spent() prices.Money {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.run.settled
}

// Ask is what one request needs.
type Ask struct {
	Want, Least prices.Money

	// Among, if over 1, is how many spend side by side. The request then takes no more than
	// its share of half of what the run's cap and the daily one leave, unless that is less than
	// Enough. Half, since a crash is charged all that is reserved.
	Among  int
	Enough prices.Money
}

// Hold is money set aside for one request.
type Hold struct {
	Amount prices.Money
	Short  bool // a cap, and not sharing alone, made Amount less than was wanted
	Under  Cap  // that cap
	ledger *Ledger
	pass   *Pass
	day    string
}

// Reserve durably sets aside what is wanted. If that does not fit under every cap, it waits
// for the requests in flight, and then takes what is left, provided that is at least the least.
// No later request gets ahead of one that waits for the run's cap or the daily one.
// The error is a *CapError, ctx's, or a failure to record.
func (l *Ledger) Reserve(ctx context.Context, pass *Pass, ask Ask) (*Hold, error) {
	defer func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.setWaiting(&ask, false)
	}()
	for ctx.Err() == nil {
		hold, changed, err := l.try(pass, &ask)
		if hold != nil || err != nil {
			return hold, err
		}
		select {
		case <-changed:
		case <-time.After(100 * time.Millisecond): // other processes do not signal
		case <-ctx.Done():
		}
	}
	return nil, ctx.Err()
}

// setWaiting gives a request a place in the queue, or takes it away. The caller holds mu.
func (l *Ledger) setWaiting(ask *Ask, waits bool) {
	switch at := slices.Index(l.waiting, ask); {
	case waits && at < 0:
		l.waiting = append(l.waiting, ask)
	case !waits && at >= 0:
		l.waiting = slices.Delete(l.waiting, at, at+1)
		l.signal()
	}
}

func (l *Ledger) signal() {
	close(l.changed)
	l.changed = make(chan struct{})
}

// try returns no hold and no error when the caller should wait.
func (l *Ledger) try(pass *Pass, ask *Ask) (hold *Hold, changed <-chan struct{}, err error) {
	var done func(bool) error
	var refusal *CapError
	l.mu.Lock()
	changed = l.changed
	err = l.broken
	if len(l.waiting) > 0 && l.waiting[0] != ask && ask.Want > 0 {
		l.setWaiting(ask, true)
	} else if err == nil {
		err = l.store.locked(func() error {
			day := dayOf(l.cfg.Now())
			lines, err := l.store.read(day)
			if err != nil {
				return err
			}
			offer := Hold{ledger: l, pass: pass, day: day}
			var waitFor []Cap
			waitFor, refusal = offer.fit(ask, l.limits(pass, day, lines))
			l.setWaiting(ask, len(waitFor) > 0 && waitFor[0] != PassCap)
			if len(waitFor) == 0 && refusal == nil {
				hold = &offer
				hold.move(hold.Amount, 0)
				done, err = l.store.write(day, lines, line{l.cfg.Run, l.days[day]})
			}
			return err
		})
	}
	l.mu.Unlock()
	if done != nil {
		err = errors.Join(err, done(true))
	}
	switch {
	case err != nil:
		if hold != nil {
			_ = hold.Settle(0) // nothing was sent, and err already tells of the disk
		}
		return nil, nil, err
	case refusal != nil:
		return nil, nil, refusal
	}
	return hold, changed, nil
}

// limit is a cap, and what counts against it.
type limit struct {
	which  Cap
	amount prices.Money
	account
}

// limits lists the caps that apply, in their order.
func (l *Ledger) limits(pass *Pass, day string, lines []line) []limit {
	limits := []limit{{RunCap, l.cfg.RunCap, l.run}}
	if l.cfg.DailyCap > 0 {
		today := l.days[day]
		for _, other := range lines {
			switch {
			case other.run == l.cfg.Run:
			case other.reserved > 0 && l.store.live(other.run):
				today.settled += other.settled
				today.reserved += other.reserved
			default:
				today.settled += other.total()
			}
		}
		limits = append(limits, limit{DailyCap, l.cfg.DailyCap, today})
	}
	if pass.Cap > 0 {
		limits = append(limits, limit{PassCap, pass.Cap, pass.account})
	}
	return limits
}

// share is what is wanted, less what is left to the others.
func (a *Ask) share(limits []limit) prices.Money {
	want := a.Want
	for _, c := range limits {
		if a.Among > 1 && c.which != PassCap {
			want = min(want, max(a.Enough, a.Least, (c.amount-c.settled)/prices.Money(2*a.Among)))
		}
	}
	return want
}

// fit sets a hold to what can be had now. It returns the caps under which waiting may bring more.
func (h *Hold) fit(ask *Ask, limits []limit) (waitFor []Cap, refusal *CapError) {
	want := ask.share(limits)
	h.Amount = want
	for _, c := range limits {
		left := max(c.amount-c.total(), 0)
		if left < h.Amount {
			h.Amount = left
			h.Short = true
			h.Under = c.which
		}
		switch {
		case left >= want:
		case c.reserved > 0:
			waitFor = append(waitFor, c.which)
		case left < ask.Least && refusal == nil:
			refusal = &CapError{c.which, c.amount, left, ask.Least}
		}
	}
	return waitFor, refusal
}

// move changes every account that the hold belongs to.
func (h *Hold) move(reserved, settled prices.Money) {
	l := h.ledger
	day := l.days[h.day]
	for _, a := range []*account{&l.run, &day, &h.pass.account} {
		a.reserved += reserved
		a.settled += settled
	}
	l.days[h.day] = day
}

// Settle replaces the hold by what the request cost, on the day it began. Call
// it once. After an error the ledger refuses every reservation.
func (h *Hold) Settle(cost prices.Money) error {
	l := h.ledger
	l.mu.Lock()
	defer l.mu.Unlock()
	h.move(-h.Amount, cost)
	l.signal()
	if l.broken != nil {
		return l.broken
	}
	l.broken = l.store.locked(func() error {
		lines, err := l.store.read(h.day)
		if err != nil {
			return err
		}
		done, err := l.store.write(h.day, lines, line{l.cfg.Run, l.days[h.day]})
		if err != nil {
			return err
		}
		return done(cost > h.Amount) // otherwise losing this write only overcharges
	})
	return l.broken
}
