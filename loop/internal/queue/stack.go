package queue

import (
	"context"
	"slices"
	"sync"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/plan"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/loop/internal/gate"
)

// checksAtOnce is how many candidates are checked side by side.
const checksAtOnce = 8

// Stack holds the work that lanes have verified. Each candidate is built on those ahead of it, as if they had
// landed, and is checked so. One that fails is passed over, and those behind it are built again.
// It is for the goroutine that owns the state.
type Stack struct {
	queue   *Queue
	waiting []*Candidate

	changed chan struct{}
	running sync.WaitGroup
}

// NewStack returns an empty Stack. The caller must close it.
func NewStack(q *Queue) *Stack { return &Stack{queue: q, changed: make(chan struct{}, 1)} }

// head is the branch as it is, or as it will be.
type head struct {
	landed git.ID
	base   record.Snapshot // landed, or notes on it
	plan   *plan.Plan
}

func (h head) same(other head) bool { return h.landed == other.landed && h.base.Same(other.base) }

// Push adds a candidate at the back.
func (s *Stack) Push(c *Candidate) { s.waiting = append(s.waiting, c) }

// Waiting lists the candidates, front first.
func (s *Stack) Waiting() []*Candidate { return s.waiting }

// Changed has a value when a check has ended, and [Stack.Advance] is due.
func (s *Stack) Changed() <-chan struct{} { return s.changed }

// Advance builds and starts what it can. If the candidate at the front is decided, it takes that out and returns it.
// landed is the plan of the state's Base.
func (s *Stack) Advance(ctx context.Context, landed *plan.Plan, judge gate.Judge) (*Candidate, error) {
	state := s.queue.State
	on, checking := head{state.Landed.Commit, state.Base(), landed}, 0
	for i, c := range s.waiting {
		if c.build == nil || !c.build.on.same(on) {
			c.abandon()
			if checking == checksAtOnce {
				break
			}
			if err := s.start(ctx, c, on, judge); err != nil {
				return nil, err
			}
		}
		decided := c.build.isDecided()
		if decided && i == 0 {
			s.waiting = slices.Delete(s.waiting, 0, 1)
			return c, nil
		}
		if !decided {
			checking++
		}
		if !decided || c.build.mayLand() {
			on = c.build.after
		}
	}
	return nil, nil
}

func (s *Stack) start(ctx context.Context, c *Candidate, on head, judge gate.Judge) error {
	b, err := s.queue.build(ctx, c, on)
	if err != nil {
		return err
	}
	c.build = b
	if b.isDecided() {
		return nil
	}
	ctx, b.cancel = context.WithCancel(ctx)
	examiner := examiner{s.queue.Checker, judge, c.Caller}
	s.running.Go(func() {
		defer b.cancel()
		b.Err = examiner.examine(ctx, b)
		close(b.decided)
		select {
		case s.changed <- struct{}{}:
		default:
		}
	})
	return nil
}

// Close ends the checks, and returns the candidates that were left.
func (s *Stack) Close() []*Candidate {
	for _, c := range s.waiting {
		c.abandon()
	}
	s.running.Wait()
	left := s.waiting
	s.waiting = nil
	return left
}
