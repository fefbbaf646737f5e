package loop

import (
	"sync"
	"time"

	"github.com/ralph-box/ralph-box/internal/awake"
	"github.com/ralph-box/ralph-box/internal/record"
)

const statusEvery = 5 * time.Second

// status keeps status.json current. It is safe for concurrent use. A failed
// write is not fatal: state.json and the ledger are what a resume relies on.
type status struct {
	mu        sync.Mutex
	now       record.Status
	rec       *record.Writer // nil until there is a record
	since     time.Duration  // this sitting's start by the awake clock, moved on by each pause
	pausedAt  *time.Duration
	before    time.Duration // of earlier sittings
	counting  bool          // the run is approved, so this sitting uses up its hours
	savedCost float64
	found     record.Status // as the record had it
	begun     bool          // this sitting has set it
}

// elapsed leaves out sleep and the operator's thinking time, and heeds no change of the clock.
func (s *status) elapsed() time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.before + s.sitting()
}

// used is the time that the record has: elapsed, less a sitting that is not yet approved.
func (s *status) used() time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.counted()
}

func (s *status) counted() time.Duration {
	if !s.counting {
		return s.before
	}
	return s.before + s.sitting()
}

func (s *status) sitting() time.Duration {
	if s.pausedAt != nil {
		return *s.pausedAt - s.since
	}
	return awake.Since(s.since)
}

// pause stops the clock until resume is called.
func (s *status) pause() (resume func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	at := awake.Now()
	s.pausedAt = &at
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.since, s.pausedAt = s.since+awake.Since(at), nil
	}
}

func (s *status) get() record.Status {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.now
}

// note changes the status, and leaves the writing to the next set or refresh.
func (s *status) note(change func(*record.Status)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&s.now)
}

func (s *status) set(change func(*record.Status)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&s.now)
	s.begun = true
	return s.write()
}

func (s *status) phase(p record.Phase) {
	_ = s.set(func(now *record.Status) { now.Status = p })
}

// attach starts writing to a record, whose last status was old.
func (s *status) attach(rec *record.Writer, old record.Status) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.rec, s.now, s.found, s.savedCost = rec, old, old, -1
	idle(&s.now) // a crash leaves what the run was doing
	s.before = time.Duration(old.ElapsedSeconds * float64(time.Second))
}

// idle clears what holds only while a pass or a wait is under way.
func idle(s *record.Status) {
	s.CurrentTask, s.Step, s.StepPass, s.StepBudget = nil, "", 0, 0
	s.WaitingUntil, s.WaitingFor = time.Time{}, ""
}

// restore puts back the status that attach found.
func (s *status) restore() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.rec != nil && s.begun {
		_ = s.rec.SaveStatus(s.found)
	}
}

// startClock has the record count this sitting, and the time that it took to prepare.
func (s *status) startClock() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.counting = true
}

func (s *status) refresh() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.begun && (s.now.CostUSD != s.savedCost || time.Since(s.now.UpdatedAt).Abs() > statusEvery) {
		_ = s.write()
	}
}

func (s *status) write() error {
	if s.rec == nil {
		return nil
	}
	s.now.UpdatedAt, s.now.ElapsedSeconds = time.Now().UTC(), s.counted().Seconds()
	if s.now.CostUSD != s.savedCost && s.rec.SaveCost(s.now.CostUSD) == nil {
		s.savedCost = s.now.CostUSD
	}
	return s.rec.SaveStatus(s.now)
}
