package loop

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/loop/ending"
	"github.com/ralph-box/ralph-box/loop/internal/progress"
	"github.com/ralph-box/ralph-box/loop/internal/queue"
	"github.com/ralph-box/ralph-box/loop/internal/schedule"
	"github.com/ralph-box/ralph-box/loop/internal/worker"
)

// listenEvery is how often a run looks for the operator's edits and commands.
const listenEvery = 2 * time.Second

// lanes works several items at once. Each pass has a goroutine, and so has each check of the queue's.
// The state, the board and the branch are touched only by the coordinator's own.
type lanes struct {
	*coordinator
	hands *schedule.Lanes
	stack *queue.Stack

	workers map[int]*worker.Worker     // by lane, made as they are needed
	flights map[*record.InHand]*flight // the passes that are not yet in the journal
	calls   chan func()                // from their goroutines
	working sync.WaitGroup

	// Once either is set no pass begins, and those under way go on to their ends.
	end *ending.Ending
	err error
	// abort ends those too. It is for a run that can land nothing more.
	abort context.CancelFunc
}

// flight is a pass under way.
type flight struct {
	hand   *record.InHand
	lane   int
	report *progress.Reporter // whose lines say that they are the pass's
	view   progress.PassView

	outcome   worker.Outcome   // once its worker is done
	candidate *queue.Candidate // once that is in the queue, and its lane is free
}

// inLanes works until no item is in hand and none can be taken. It returns neither an ending nor an error then.
func (c *coordinator) inLanes(ctx context.Context) (*ending.Ending, error) {
	ctx, abort := context.WithCancel(ctx)
	defer abort()
	l := &lanes{
		coordinator: c, hands: schedule.NewLanes(c.board), stack: queue.NewStack(c.queue), abort: abort,
		workers: map[int]*worker.Worker{}, flights: map[*record.InHand]*flight{}, calls: make(chan func()),
	}
	c.boxes.Release()
	defer l.release()
	l.fail(l.order(ctx))
	listen := time.NewTicker(listenEvery)
	defer listen.Stop()
	for {
		l.hear(ctx)
		l.drain(ctx)
		l.fail(l.dispatch(ctx))
		if len(l.flights) == 0 {
			return l.end, l.err
		}
		l.drain(ctx) // a note may have moved the head
		if len(l.flights) == 0 {
			continue
		}
		select {
		case call := <-l.calls:
			call()
		case <-l.stack.Changed():
		case <-listen.C:
		}
	}
}

// hear takes up the operator's edits and commands before anything lands or begins.
func (l *lanes) hear(ctx context.Context) {
	switch {
	case !l.mayWrapUp(ctx, l.err):
	case l.isEnding():
		l.fail(l.steer(ctx, record.Drop))
	default:
		l.fail(l.steer(ctx))
	}
}

func (l *lanes) release() {
	l.stack.Close()
	l.working.Wait()
	for _, w := range l.workers {
		w.Boxes.Release()
	}
}

// fail keeps the run's first failure. One that has left a landing half done ends every pass.
func (l *lanes) fail(err error) {
	l.err = cmp.Or(l.err, err)
	if err != nil && l.board.State.Landing != nil {
		l.abort()
	}
}

func (l *lanes) isEnding() bool { return l.end != nil || l.err != nil }

// call has the coordinator's goroutine do something for a pass's, and waits for that.
func (l *lanes) call(do func()) {
	done := make(chan struct{})
	l.calls <- func() {
		defer close(done)
		do()
	}
	<-done
}

// returned takes a pass whose worker is done.
func (l *lanes) returned(ctx context.Context, f *flight, outcome worker.Outcome, err error) {
	f.outcome = outcome
	l.fail(err)
	if outcome.Pass.ExitReason != record.Landed {
		l.journal(ctx, f)
		return
	}
	// The commit that would land has trailers which the one that was saved before the check lacks.
	if err := l.queue.Hold(ctx, outcome.Pass.Iteration, outcome.Work.Commit); err != nil {
		l.fail(err)
		l.interrupt(ctx, f)
		return
	}
	f.candidate = &queue.Candidate{
		Task: outcome.Task, Work: outcome.Work, Plan: outcome.Plan, Message: outcome.Message,
		NotesOnly: outcome.NotesOnly, Caller: outcome.Caller,
	}
	l.stack.Push(f.candidate)
}

// interrupt records a pass whose work was verified, and cannot land now. A resume goes on from that work.
func (l *lanes) interrupt(ctx context.Context, f *flight) {
	f.outcome.Pass.ExitReason = record.Interrupted
	f.outcome.Unfinish()
	l.journal(ctx, f)
}

// journal records a pass that has nothing to land.
func (l *lanes) journal(ctx context.Context, f *flight) {
	l.apply(f)
	l.fail(l.queue.Journal(&f.outcome.Pass))
	l.conclude(ctx, f)
}

func (l *lanes) apply(f *flight) {
	effects := l.hands.Apply(f.hand, f.outcome.Result)
	for _, warning := range effects.Warnings {
		f.report.Warn("%s", warning)
	}
	if effects.Rollback {
		l.rollback(f)
	}
}

// rollback throws away a pass's worktree, unless its lane has gone on to another.
func (l *lanes) rollback(f *flight) {
	if f.candidate == nil {
		l.workers[f.lane].Rollback()
	}
}

// conclude shows how a pass ended, and acts on what that means for the run.
func (l *lanes) conclude(ctx context.Context, f *flight) {
	delete(l.flights, f.hand)
	result := f.outcome.Result
	f.report.EndPass(ctx, result, l.board.State, l.spend())
	f.view.Log.Close()
	if result.Ending != nil || result.Pass.ExitReason == record.Interrupted || l.board.State.Landing != nil {
		l.end = cmp.Or(l.end, result.Ending)
		return
	}
	judgement := l.hands.Judge(f.hand, result, !l.stop.Clock.RanOut())
	if aside := judgement.SetAside; aside != nil {
		l.rollback(f)
		l.fail(l.setAside(ctx, f.report, *aside))
	}
	l.end = cmp.Or(l.end, judgement.Ending)
	if l.brief.Config.Invocation.SinglePass {
		l.end = cmp.Or(l.end, l.board.EndSinglePass(result.Pass, nil, l.stop.Requested()))
	}
}
