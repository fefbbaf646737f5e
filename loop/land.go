package loop

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/loop/internal/progress"
	"github.com/ralph-box/ralph-box/loop/internal/prompt"
	"github.com/ralph-box/ralph-box/loop/internal/queue"
	"github.com/ralph-box/ralph-box/loop/internal/schedule"
)

// drain lands, or sends back, each candidate that is decided at the front of the queue.
func (l *lanes) drain(ctx context.Context) {
	for len(l.stack.Waiting()) > 0 {
		if l.board.State.Landing != nil || ctx.Err() != nil {
			l.giveUpQueue(ctx, ctx.Err())
			break
		}
		candidate, err := l.stack.Advance(ctx, l.hands.Plan(), l.worker.Judge)
		if err != nil {
			l.giveUpQueue(ctx, err)
		}
		if candidate == nil {
			break
		}
		l.settle(ctx, l.flightOf(candidate), candidate.Decision())
	}
	var passes []int
	for _, candidate := range l.stack.Waiting() {
		passes = append(passes, candidate.Task.Pass)
	}
	l.report.Status.Queued(passes)
}

func (l *lanes) giveUpQueue(ctx context.Context, err error) {
	l.fail(err)
	for _, candidate := range l.stack.Close() {
		l.interrupt(ctx, l.flightOf(candidate))
	}
}

func (l *lanes) flightOf(candidate *queue.Candidate) *flight {
	for _, f := range l.flights {
		if f.candidate == candidate {
			return f
		}
	}
	panic("a candidate has no pass") // each is pushed by its flight, which stays until it is taken out
}

func (l *lanes) settle(ctx context.Context, f *flight, d queue.Decision) {
	pass := &f.outcome.Pass
	pass.EndedAt = time.Now().UTC()
	pass.Checks = append(pass.Checks, d.Checks...)
	pass.Evidence = pass.Then(record.Evidence{Flaky: d.Flaky})
	for _, c := range d.Checks {
		f.report.Checked(progress.NoLog{}, c, c.Output == "", nil)
	}
	if len(d.Checks) > 0 {
		f.outcome.Checked = d.Work.Commit
	}
	switch {
	case d.Err != nil:
		l.fail(d.Err)
		l.interrupt(ctx, f)
	case d.Obstacle != "":
		l.sendBack(ctx, f, d)
	default:
		l.land(ctx, f, d)
	}
}

// sendBack has an item worked again, on the merged tree. That is no failure of its agent's.
func (l *lanes) sendBack(ctx context.Context, f *flight, d queue.Decision) {
	o, filter := &f.outcome, l.report.Filter()
	o.Unfinish()
	o.Pass.ExitReason = record.SentBack
	o.Obstacle = filter.Note(d.Obstacle)
	o.Pass.Notes = append(o.Pass.Notes, o.Obstacle)
	fmt.Fprintf(f.view.Log, "\nralph-box: sent back: %s\n", o.Obstacle)
	o.Feedback = d.Feedback
	if len(d.Checks) > 0 {
		diff, err := l.queue.Meanwhile(ctx, o.Task.Landed.Commit, nil)
		l.fail(err)
		o.Feedback += "\n\n" + prompt.Meanwhile(filter.Text(diff))
	}
	l.journal(ctx, f)
}

func (l *lanes) land(ctx context.Context, f *flight, d queue.Decision) {
	o, parent := &f.outcome, l.board.State.Landed.Commit
	o.Plan = d.Plan
	o.Pass.Parent, o.Pass.Commit = parent, d.Work.Commit
	if o.NotesOnly || d.Work.Commit == parent {
		o.Pass.Parent, o.Pass.Commit = "", ""
		o.Rewrote = false
	}
	for _, item := range d.Finished { // such as a parent whose other parts have landed meanwhile
		if !slices.ContainsFunc(o.Finished, func(f schedule.Finished) bool { return f.Key == item.Key }) {
			o.Finished = append(o.Finished, schedule.Finished{Key: item.Key, Grade: record.Checked})
			o.Pass.ItemsCheckedOff++
		}
	}
	accepted, start := false, *f.hand
	err := l.queue.MoveStart(ctx, &start)
	if err == nil {
		err = l.queue.Land(ctx, queue.Proposal{Work: d.Work, NotesOnly: o.NotesOnly, Pass: &o.Pass, Accepted: func() {
			accepted = true
			f.hand.Cycle.Start = start.Cycle.Start
			l.apply(f)
		}})
	}
	l.fail(err)
	if accepted {
		l.conclude(ctx, f)
	} else {
		l.interrupt(ctx, f)
	}
}
