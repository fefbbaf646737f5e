package schedule

import (
	"slices"
	"time"

	"github.com/ralph-box/ralph-box/internal/plan"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/policy"
)

// maxReturns is how often the queue sends an item back before that is worked alone.
const maxReturns = 2

// Lanes is the Board's view of several items at once.
//
// Each item in hand has its own cycle, work and view of the branch. To decide
// anything about one, Lanes lends those to the Board, so the rules are the same as for one lane.
type Lanes struct {
	board   *Board
	streaks map[*record.InHand]streaks

	overlap   plan.Overlap
	overlapOf *plan.Plan
}

// NewLanes takes over the item that the Board has in hand, if it has one.
func NewLanes(b *Board) *Lanes {
	s := b.State
	if s.Cycle.Key != "" {
		s.InHand = append(s.InHand, &record.InHand{
			Cycle: s.Cycle, Landed: s.Landed, Noted: s.Noted, Work: s.Work, Feedback: s.Feedback, InPlace: true,
		})
	}
	s.Cycle, s.Work, s.Feedback = record.Cycle{}, s.Base(), ""
	s.OutOfOrder = true
	return &Lanes{board: b, streaks: map[*record.InHand]streaks{}}
}

// WhyOneLane says why a run's items can never overlap. It is "" if they may.
func WhyOneLane(b *Board) string {
	switch {
	case b.Itemless():
		return "the run does not work a plan item by item"
	case b.config.Invocation.SinglePass || b.State.Only != "" || b.State.Interactive:
		return "the run works one item"
	case slices.ContainsFunc(b.cycle, func(s policy.Step) bool { return s.Kind == policy.KindPlan }):
		return "a planner runs for each item, and a planner takes all lanes"
	}
	return ""
}

// UsesLanes reports whether the run's next passes are for [Lanes].
func UsesLanes(b *Board) bool {
	s := b.State
	if len(s.InHand) > 0 { // whatever a resume has asked for
		return true
	}
	exclusive := s.Planned < len(b.opening) || s.BaselineFailing || s.PlanMoved != "" || b.endOfPlanning() != nil
	if b.config.Limits.Parallel < 2 || WhyOneLane(b) != "" || exclusive {
		return false
	}
	_, more := b.Backlog.next(b.Backlog.plan)
	return more
}

// Within calls do with the Board on one item. The state must not be saved meanwhile.
func (l *Lanes) Within(h *record.InHand, do func()) {
	b, s := l.board, l.board.State
	landed, noted := s.Landed, s.Noted
	s.Landed, s.Noted, s.Work, s.Cycle, s.Feedback = h.Landed, h.Noted, h.Work, h.Cycle, h.Feedback
	b.streaks = l.streaks[h].inRun(b.streaks)
	do()
	l.streaks[h] = b.streaks
	h.Work, h.Cycle, h.Feedback = s.Work, s.Cycle, s.Feedback
	s.Landed, s.Noted, s.Cycle, s.Feedback = landed, noted, record.Cycle{}, ""
	s.Work = s.Base()
	if h.Cycle.Start == "" { // it is finished, or set aside
		s.InHand = slices.DeleteFunc(s.InHand, func(other *record.InHand) bool { return other == h })
		delete(l.streaks, h)
	}
}

// inRun returns an item's streaks, with those that count items.
func (s streaks) inRun(run streaks) streaks {
	s.setAside, s.blocked, s.excused = run.setAside, run.blocked, run.excused
	return s
}

// Take puts in hand the next item that may overlap with all that are. It returns nil if there is none.
func (l *Lanes) Take() *record.InHand {
	b, s := l.board.Backlog, l.board.State
	if s.PlanMoved != "" {
		return nil
	}
	var busy []string
	for _, h := range s.InHand {
		busy = append(busy, h.Cycle.Key)
	}
	overlap, open := l.overlapping(), b.stillToWork()
	// The plan's criteria are given to its last pass, which must find the rest done.
	if len(b.plan.Criteria) > 0 && len(busy) > 0 && l.unstarted(busy, open) == 1 {
		return nil
	}
	item, ok := b.nextOf(b.plan, func(key string) bool {
		return !slices.Contains(busy, key) && (len(busy) == 0 || overlap.MayStart(key, busy, open))
	})
	if !ok {
		return nil
	}
	h := &record.InHand{
		Cycle: record.Cycle{Key: item.Key, Start: s.Landed.Commit}, Landed: s.Landed, Noted: s.Noted, Work: s.Base(),
	}
	s.InHand = append(s.InHand, h)
	return h
}

func (l *Lanes) overlapping() plan.Overlap {
	if now := l.board.Backlog.plan; now != l.overlapOf {
		l.overlapOf = now
		l.overlap = now.Overlap(l.board.State.Needs)
	}
	return l.overlap
}

func (l *Lanes) unstarted(busy []string, open func(string) bool) (n int) {
	for _, item := range l.board.Backlog.plan.Items {
		if open(item.Key) && !item.Follows && !slices.Contains(busy, item.Key) {
			n++
		}
	}
	return n
}

// stillToWork tells the items that this run may yet work from those that are finished, set aside, or waiting on such.
func (b *Backlog) stillToWork() func(key string) bool {
	open := map[string]bool{}
	for _, item := range b.state.Items {
		open[item.Key] = item.State.Workable() && !item.AgentAdded
	}
	for _, item := range b.state.Items {
		if !open[item.Key] && !item.State.Finished() {
			for _, waiting := range b.plan.Dependants(item.Key) {
				open[waiting.Key] = false
			}
		}
	}
	return func(key string) bool { return open[key] }
}

// Waves groups the open items as they would be worked on so many lanes, if each took one pass.
func (b *Backlog) Waves(lanes int) [][]plan.Item {
	return b.plan.Overlap(b.state.Needs).Waves(lanes, b.stillToWork())
}

// NeedsOrder reports whether the agent must first be asked which items are independent.
func (b *Backlog) NeedsOrder() bool {
	return !b.state.Ordered && !b.plan.Marked() && b.state.Remaining() > 1
}

// OrderTask is the read-only pass that asks it.
func (l *Lanes) OrderTask() Task {
	b := l.board
	builder := b.cycle[slices.IndexFunc(b.cycle, isBuild)]
	t := b.task(policy.Step{Name: OrderStep, Kind: policy.KindReview, Agent: builder.Agent, Model: builder.Model})
	t.Pass = l.nextNumber()
	t.Start = t.Landed.Commit
	t.OrderQuestion = b.Backlog.plan.OrderQuestion()
	return t
}

// OrderStep is the name of that pass's step.
const OrderStep = "order"

// TakeOrder takes in that pass. With an error, the answer is of no use, and the plan's own order stands.
func (l *Lanes) TakeOrder(r Result) (err error) {
	b, s := l.board, l.board.State
	s.Iteration = max(s.Iteration, r.Pass.Iteration)
	s.Uncounted++
	b.TakeSpent(r)
	b.remember(r.Pass)
	if r.Pass.ExitReason == record.Interrupted || r.Spent != nil {
		return nil // a resume asks again
	}
	s.Ordered = true
	s.Needs, err = b.Backlog.plan.ReadOrder(r.Answer)
	l.overlapOf = nil
	return err
}

// Left reports an item on which the operator has ended the work, by removing, ticking, skipping or dropping it.
func (l *Lanes) Left(h *record.InHand) bool { return l.board.Backlog.isGone(h.Cycle.Key) }

// Leave saves the work of such an item, and lets go of it.
func (l *Lanes) Leave(h *record.InHand) { l.Within(h, l.board.Backlog.shelve) }

// Next says what is due for an item that is level with the branch. It is zero once the item is no longer in hand.
func (l *Lanes) Next(h *record.InHand) (next Next) {
	l.Within(h, func() {
		if l.board.State.PlanMoved != "" { // no step can work without it
			l.board.Backlog.shelve()
			return
		}
		next = l.board.nextInCycle()
	})
	return next
}

// Alone reports an item that the queue has sent back so often that nothing may overlap with it.
func Alone(h *record.InHand) bool { return h.Returns >= maxReturns }

func (l *Lanes) nextNumber() int {
	highest := l.board.State.Iteration
	for _, h := range l.board.State.InHand {
		highest = max(highest, h.Pass)
	}
	return highest + 1
}

// HasPassLeft reports whether the run's limit has room for an item's next pass. h is nil for one not yet in hand.
func (l *Lanes) HasPassLeft(h *record.InHand) bool {
	begun := h != nil && h.Pass != 0
	return begun || l.nextNumber()-l.board.State.Uncounted <= l.board.config.Limits.MaxIterations
}

// Begin makes the Task for a step that Next returned. seen is the plan of the item's Base.
func (l *Lanes) Begin(h *record.InHand, lane int, step policy.Step, seen *plan.Plan) (t Task) {
	if h.Pass == 0 {
		h.Pass = l.nextNumber()
	}
	for _, other := range l.board.State.InHand { // the lane's worktree holds no other item's work from now on
		other.InPlace = other.InPlace && other.Lane != lane
	}
	h.Lane = lane
	h.InPlace = true
	backlog := l.board.Backlog
	now := backlog.plan
	backlog.plan = seen
	l.Within(h, func() { t = l.board.Begin(step, nil) })
	backlog.plan = now
	t.Pass = h.Pass
	t.Lane = lane + 1
	return t
}

// Plan is the plan of the state's Base.
func (l *Lanes) Plan() *plan.Plan { return l.board.Backlog.plan }

// Apply is [Board.Apply] for one item. If the pass has landed, the item is level with the branch.
func (l *Lanes) Apply(h *record.InHand, r Result) (effects Effects) {
	s := l.board.State
	h.Pass = 0
	h.InPlace = h.InPlace && r.Pass.ExitReason == record.Interrupted
	switch r.Pass.ExitReason {
	case record.Landed:
		h.Landed, h.Noted, h.Work = s.Landed, s.Noted, s.Base()
		h.Returns = 0
	case record.SentBack:
		h.Returns++
		s.Uncounted++
	}
	l.Within(h, func() { effects = l.board.Apply(r) })
	return effects
}

// Judge is [Board.Judge] for one item.
func (l *Lanes) Judge(h *record.InHand, r Result, fair bool) (j Judgement) {
	if r.Pass.ExitReason != record.SentBack && !l.Left(h) {
		l.Within(h, func() { j = l.board.Judge(r, fair) })
	}
	return j
}

// TokenWait is [Board.TokenWait] for the passes of one lane.
// queued are the passes that have ended, and that the Board has not yet taken in.
func (l *Lanes) TokenWait(lane int, queued []record.Pass, now time.Time) time.Duration {
	history := slices.Clone(l.board.history)
	for _, p := range queued {
		history = append(history, pastOf(p))
	}
	slices.SortStableFunc(history, func(a, b pastPass) int { return a.endedAt.Compare(b.endedAt) })
	return tokenWait(history, lane+1, l.board.config.Limits.MaxTokensPerHour, now)
}
