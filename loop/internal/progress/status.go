package progress

import (
	"sync"
	"time"

	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/loop/ending"
	"github.com/ralph-box/ralph-box/loop/internal/stop"
)

const statusEvery = 5 * time.Second

// Status keeps status.json current. It is safe for concurrent use. A failed
// write is not fatal: state.json and the ledger are what a resume relies on.
type Status struct {
	clock *stop.Clock

	mu        sync.Mutex
	now       record.Status
	record    *record.Writer // nil until there is one
	savedCost float64
	found     record.Status // as the record had it
	written   bool          // by this process
}

func (s *Status) attach(w *record.Writer, old record.Status) {
	s.clock.Carry(time.Duration(old.ElapsedSeconds * float64(time.Second)))
	s.mu.Lock()
	defer s.mu.Unlock()
	s.record = w
	s.found = old
	s.now = idle(old) // a crash leaves what the run was doing
	s.savedCost = -1
}

// idle clears what holds only while a pass or a wait is under way.
func idle(s record.Status) record.Status {
	s.CurrentTask = nil
	s.Tasks = []record.LaneTask{}
	s.Step = ""
	s.StepPass = 0
	s.StepBudget = 0
	s.WaitingUntil = time.Time{}
	s.WaitingFor = ""
	return s
}

// Get returns the status as it stands.
func (s *Status) Get() record.Status {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.now
}

// Note changes the status, which is written within a few seconds.
func (s *Status) Note(change func(*record.Status)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&s.now)
}

// Set changes the status, and writes it.
func (s *Status) Set(change func(*record.Status)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&s.now)
	s.written = true
	return s.write()
}

// Waiting says that the Reporter's pass, or the run, waits until resume is called. until is zero if nobody knows.
func (r *Reporter) Waiting(what string, until time.Time) (resume func()) {
	set := func(phase record.Phase, what string, until time.Time) {
		_ = r.Status.Set(func(now *record.Status) {
			enter(now, r.pass, phase, what)
			if what == "" || now.Status == record.Waiting {
				now.WaitingFor = what
				now.WaitingUntil = until
			}
		})
	}
	before := r.Status.Get().Status
	if r.pass != 0 || before == record.Waiting {
		before = record.Running
	}
	set(record.Waiting, what, until)
	return func() { set(before, "", time.Time{}) }
}

// Follow takes the branch's head and the count of items from the state.
func (s *Status) Follow(state *record.State) {
	head := state.Landed.Commit
	switch {
	case state.Landing != nil:
		head = state.Landing.From
	case !state.Approved && state.Tip != "":
		head = state.Tip
	}
	held := state.Held()
	s.Note(func(now *record.Status) {
		now.SetAside = held
		now.Head = head
		now.RemainingTasks = state.Remaining()
		now.TotalTasks = len(state.Items)
	})
}

// Final is the status as it will stand once the run has ended so.
func (s *Status) Final(state *record.State, e ending.Ending) record.Status {
	s.Follow(state)
	final := idle(s.Get())
	final.Status = record.Stopped
	if e.Succeeded() {
		final.Status = record.Complete
	}
	final.ExitReason = string(e.Reason)
	final.Detail = e.Detail
	final.Fix = e.Fix
	final.Iteration = state.Iteration
	final.UpdatedAt = time.Now().UTC()
	final.ElapsedSeconds = s.clock.Used().Seconds()
	return final
}

// Restore puts back the status that the record had before this process.
func (s *Status) Restore() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.record != nil && s.written {
		_ = s.record.SaveStatus(s.found)
	}
}

func (s *Status) refresh() {
	s.mu.Lock()
	defer s.mu.Unlock()
	stale := s.now.CostUSD != s.savedCost || time.Since(s.now.UpdatedAt).Abs() > statusEvery
	if s.written && stale {
		_ = s.write()
	}
}

func (s *Status) write() error {
	if s.record == nil {
		return nil
	}
	s.now.UpdatedAt = time.Now().UTC()
	s.now.ElapsedSeconds = s.clock.Used().Seconds()
	if s.now.CostUSD != s.savedCost {
		if err := s.record.SaveCost(s.now.CostUSD); err == nil {
			s.savedCost = s.now.CostUSD
		}
	}
	return s.record.SaveStatus(s.now)
}
