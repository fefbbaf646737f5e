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
	changed chan struct{}      // closed and replaced at each settlement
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

// Hold is money set aside for one request.
type Hold struct {
	Amount prices.Money
	Under  Cap // the cap that made Amount less than was wanted, if one did
	ledger *Ledger
	pass   *Pass
	day    string
}

// Reserve durably sets aside want. If that does not fit under every cap, it
// waits for the requests in flight, and then takes what is left, provided that
// is at least least. The error is a *CapError, ctx's, or a failure to record.
func (l *Ledger) Reserve(ctx context.Context, pass *Pass, want, least prices.Money) (*Hold, error) {
	for ctx.Err() == nil {
		hold, changed, err := l.try(pass, want, least)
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

// try returns no hold and no error when the caller should wait.
func (l *Ledger) try(pass *Pass, want, least prices.Money) (hold *Hold, changed <-chan struct{}, err error) {
	var done func(bool) error
	var refusal *CapError
	l.mu.Lock()
	changed = l.changed
	err = l.broken
	if err == nil {
		err = l.store.locked(func() error {
			day := dayOf(l.cfg.Now())
			lines, err := l.store.read(day)
			if err != nil {
				return err
			}
			offer := Hold{Amount: want, ledger: l, pass: pass, day: day}
			var wait bool
			wait, refusal = l.fit(&offer, lines, least)
			if !wait && refusal == nil {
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

// fit lowers a hold to what can be had now.
func (l *Ledger) fit(h *Hold, lines []line, least prices.Money) (wait bool, refusal *CapError) {
	want := h.Amount
	under := func(which Cap, limit prices.Money, a account) {
		left := max(limit-a.total(), 0)
		if left < h.Amount {
			h.Amount = left
			h.Under = which
		}
		switch {
		case left >= want:
		case a.reserved > 0:
			wait = true
		case left < least && refusal == nil:
			refusal = &CapError{which, limit, left, least}
		}
	}
	under(RunCap, l.cfg.RunCap, l.run)
	if l.cfg.DailyCap > 0 {
		today := l.days[h.day]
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
		under(DailyCap, l.cfg.DailyCap, today)
	}
	if h.pass.Cap > 0 {
		under(PassCap, h.pass.Cap, h.pass.account)
	}
	return wait, refusal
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
	close(l.changed)
	l.changed = make(chan struct{})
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
