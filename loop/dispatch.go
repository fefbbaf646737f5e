package loop

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/loop/internal/phrase"
	"github.com/ralph-box/ralph-box/loop/internal/prompt"
	"github.com/ralph-box/ralph-box/loop/internal/schedule"
	"github.com/ralph-box/ralph-box/loop/internal/worker"
	"github.com/ralph-box/ralph-box/policy"
)

// order has the agent say which items are independent, if the plan does not.
func (l *lanes) order(ctx context.Context) error {
	oneLane := l.brief.Config.Limits.Parallel < 2 || schedule.WhyOneLane(l.board) != ""
	if oneLane || !l.board.Backlog.NeedsOrder() || l.limit() != nil {
		return nil
	}
	task := l.hands.OrderTask()
	view, err := l.report.BeginPass(task, l.passLimit()+1)
	if err != nil {
		return err
	}
	defer view.Log.Close()
	outcome, workErr := l.worker.Do(ctx, worker.Order{Task: task, Operator: l.operator, View: view})
	useless := l.hands.TakeOrder(outcome.Result)
	journalErr := l.queue.Journal(&outcome.Pass)
	l.report.EndPass(ctx, outcome.Result, l.board.State, l.spend())
	switch {
	case useless != nil:
		l.report.Warn("the items are worked one by one, in the plan's order, since the order step failed: %v", useless)
	case l.board.State.Ordered:
		l.report.ShowWaves(l.board.Backlog.Waves(l.brief.Config.Limits.Parallel))
	}
	return cmp.Or(journalErr, workErr)
}

// dispatch starts a pass in each free lane, for as long as an item can have one.
func (l *lanes) dispatch(ctx context.Context) error {
	if l.isEnding() || !l.hasRoom() {
		return nil
	}
	l.refreshPrompt(ctx)
	for l.hasRoom() && !l.isEnding() {
		hand, step, err := l.pick(ctx)
		if err != nil || hand == nil {
			return err
		}
		if err := l.launch(ctx, hand, step); err != nil {
			return err
		}
	}
	return nil
}

// hasRoom reports a free lane. A queue as long as the lanes are many holds them back, as does an item that runs alone.
func (l *lanes) hasRoom() bool {
	for hand := range l.flights {
		if schedule.Alone(hand) || l.brief.Config.Invocation.SinglePass {
			return false
		}
	}
	most, queued := max(1, l.brief.Config.Limits.Parallel), len(l.stack.Waiting())
	return len(l.flights)-queued < most && queued <= most
}

// pick returns an item and its next step: one that is in hand, or else a new one. It returns nil if none can start.
func (l *lanes) pick(ctx context.Context) (*record.InHand, policy.Step, error) {
	for {
		hand, wait := l.idleHand()
		if wait {
			return nil, policy.Step{}, nil
		}
		if hand == nil && l.mayBegin(nil) && !l.brief.Config.Invocation.SinglePass {
			hand = l.hands.Take()
		}
		if hand == nil {
			return nil, policy.Step{}, nil
		}
		next, err := l.stepOf(ctx, hand)
		switch {
		case err != nil:
			return nil, policy.Step{}, err
		case next.Step == nil:
		case l.mayBegin(hand):
			return hand, *next.Step, nil
		default:
			return nil, policy.Step{}, nil
		}
	}
}

// idleHand returns an item in hand that no pass is working on. wait says that it must not start yet, nor any other.
func (l *lanes) idleHand() (hand *record.InHand, wait bool) {
	idle := slices.DeleteFunc(slices.Clone(l.board.State.InHand), func(h *record.InHand) bool {
		return l.flights[h] != nil
	})
	if len(idle) == 0 {
		return nil, false
	}
	// Those that were cut short come first, while the lanes that hold their work are free.
	hand = idle[max(0, slices.IndexFunc(idle, func(h *record.InHand) bool { return h.InPlace }))]
	return hand, schedule.Alone(hand) && len(l.flights) > 0
}

// mayBegin reports whether the run's limits allow a pass. If not, and they never will, the run is ending.
// With no item in hand, that is left for the coordinator to find, since the plan may be complete.
func (l *lanes) mayBegin(hand *record.InHand) bool {
	end := cmp.Or(l.stopped(), l.board.Spent())
	switch {
	case end == nil && l.hands.HasPassLeft(hand):
		return true
	case hand == nil:
	case end != nil:
		l.end = end
	case len(l.flights) == 0: // else one may yet be sent back, which counts as no pass
		l.end = schedule.OutOfPasses(l.brief.Config.Limits)
	}
	return false
}

// stepOf brings an item level with the branch, and makes the notes that are due. Next has no step if the item is over.
func (l *lanes) stepOf(ctx context.Context, hand *record.InHand) (schedule.Next, error) {
	if l.hands.Left(hand) {
		l.hands.Leave(hand)
		return schedule.Next{}, l.queue.Save()
	}
	for {
		if err := l.level(ctx, hand); err != nil {
			return schedule.Next{}, err
		}
		next := l.hands.Next(hand)
		if next.Note == nil {
			return next, nil
		}
		if err := l.noteOrWarn(ctx, next.Note); err != nil {
			return next, err
		}
	}
}

// level moves an item's unverified work to the head of the branch, and has its agent told of any conflict there.
func (l *lanes) level(ctx context.Context, hand *record.InHand) error {
	if hand.InPlace && !l.laneIsBusy(hand.Lane) {
		seen, err := l.brief.Files.PlanFrom(ctx, l.private, hand.Base())
		if err != nil {
			return err
		}
		if _, same := seen.Item(hand.Cycle.Key); same {
			return nil
		}
	}
	hand.InPlace = false
	since := hand.Landed.Commit
	conflicts, err := l.queue.Rebase(ctx, hand)
	if err != nil || len(conflicts) == 0 {
		return err
	}
	diff, err := l.queue.Meanwhile(ctx, since, conflicts)
	filter := l.report.Filter()
	hand.Feedback = prompt.Conflict(filter.Text(phrase.Some(conflicts)), filter.Text(diff), hand.Feedback)
	return err
}

func (l *lanes) laneIsBusy(lane int) bool {
	for _, f := range l.flights {
		if f.lane == lane && f.candidate == nil {
			return true
		}
	}
	return false
}

// laneFor prefers the lane that had the item last, whose worktree has its build output, unless that must wait.
func (l *lanes) laneFor(hand *record.InHand) int {
	if hand.InPlace {
		return hand.Lane
	}
	var free []int
	for lane := 0; lane < l.brief.Config.Limits.Parallel || len(free) == 0; lane++ {
		if !l.laneIsBusy(lane) {
			free = append(free, lane)
		}
	}
	if slices.Contains(free, hand.Lane) {
		free = slices.Insert(free, 0, hand.Lane)
	}
	return slices.MinFunc(free, func(a, b int) int { return cmp.Compare(l.laneWait(a), l.laneWait(b)) })
}

// laneWait is how long --max-tokens-per-hour holds a lane back.
func (l *lanes) laneWait(lane int) time.Duration {
	var queued []record.Pass
	for _, f := range l.flights {
		if f.candidate != nil {
			queued = append(queued, f.outcome.Pass)
		}
	}
	return l.hands.TokenWait(lane, queued, time.Now())
}

// launch saves that a pass has begun, and starts it.
func (l *lanes) launch(ctx context.Context, hand *record.InHand, step policy.Step) (err error) {
	seen := l.hands.Plan()
	if hand.InPlace {
		seen, err = l.brief.Files.PlanFrom(ctx, l.private, hand.Base())
	}
	if err == nil && hand.Base().Same(l.board.State.Base()) {
		l.hands.Within(hand, func() { err = l.restoreSavedWork(ctx) })
	}
	if err != nil {
		return err
	}
	f := &flight{hand: hand, lane: l.laneFor(hand)}
	task := l.hands.Begin(hand, f.lane, step, seen)
	if err := l.queue.Save(); err != nil {
		return err
	}
	f.report = l.report.For(task)
	f.view, err = f.report.BeginPass(task, l.passLimit())
	if err != nil {
		return err
	}
	if l.workers[f.lane] == nil {
		l.workers[f.lane] = l.worker.Lane(f.lane)
	}
	w := l.workers[f.lane]
	w.Prepare(f.report, l.worker.Judge)
	order := worker.Order{
		Task: task, Operator: l.operator, View: f.view, Concern: prompt.General,
		SaveWork: func(work record.Snapshot) (err error) {
			l.call(func() { err = l.keepFor(hand, work) })
			return err
		},
		Wait: l.tokenWait(l.laneWait(f.lane)),
	}
	l.flights[hand] = f
	l.working.Go(func() {
		w.Boxes.Advance(ctx, task.Pass-1, task.Landed.Commit)
		outcome, err := w.Do(ctx, order)
		l.call(func() { l.returned(ctx, f, outcome, err) })
	})
	return nil
}

func (l *lanes) keepFor(hand *record.InHand, work record.Snapshot) error {
	hand.Work = work
	return l.queue.Save()
}
