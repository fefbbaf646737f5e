// Package worker works one pass: the prompt, the agent, the gate and the check.
//
// A [Worker] owns one worktree. It sees no board and cannot move the branch: it
// takes a task, and gives back a result, with the verdicts that let the queue
// land its work. Nothing that a box says decides anything here. Waits and
// limits come from the gateway, and green from a box that the agent never touched.
package worker

import (
	"context"

	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/loop/internal/boxes"
	"github.com/ralph-box/ralph-box/loop/internal/brief"
	"github.com/ralph-box/ralph-box/loop/internal/check"
	"github.com/ralph-box/ralph-box/loop/internal/gate"
	"github.com/ralph-box/ralph-box/loop/internal/gateway"
	"github.com/ralph-box/ralph-box/loop/internal/progress"
	"github.com/ralph-box/ralph-box/loop/internal/prompt"
	"github.com/ralph-box/ralph-box/loop/internal/repo"
	"github.com/ralph-box/ralph-box/loop/internal/schedule"
	"github.com/ralph-box/ralph-box/loop/internal/stop"
	"github.com/ralph-box/ralph-box/policy"
)

// Files keeps what a pass leaves for the report.
type Files interface {
	Save(name string, data []byte) error
}

// Worker works passes, one at a time.
type Worker struct {
	Brief   brief.Brief
	Private repo.Private
	Judge   gate.Judge
	Checker check.Checker
	Boxes   *boxes.Pool
	Gateway gateway.Gateway
	Files   Files
	Report  *progress.Reporter
	Stop    *stop.Control
	Screen  Screen // for an interactive run
	Pause   *Pause // which all of a run's workers share

	session session // that goes on from pass to pass, with --same-session
}

// Order is a Task, with what the coordinator lends the Worker for it.
type Order struct {
	Task     schedule.Task
	Operator prompt.Text
	View     progress.PassView
	Concern  prompt.Concern // of a review
	// SaveWork makes unverified work durable, as the start of the next pass. It is called before the check.
	SaveWork func(record.Snapshot) error
	Wait     Wait // before the agent starts
}

// Lane returns a Worker like w, with a worktree of its own. Lanes count from 0.
func (w *Worker) Lane(n int) *Worker {
	own := *w
	own.Boxes = w.Boxes.Lane(n)
	own.Checker.Boxes = own.Boxes
	own.session = session{}
	return &own
}

// Prepare gives a lane's Worker the voice and the gate of its next pass.
func (w *Worker) Prepare(report *progress.Reporter, judge gate.Judge) {
	w.Report, w.Checker.Report, w.Boxes.Report = report, report, report
	w.Judge = judge
}

// Outcome is a Result, with what the queue needs of a pass whose exit reason is [record.Landed].
type Outcome struct {
	schedule.Result
	Work      record.Snapshot
	Message   repo.Message // of its commit
	Caller    boxes.Caller
	NotesOnly bool // Work changes only loop files
}

// Do works one pass. With an error, the pass was interrupted, and the Outcome still says what it cost.
func (w *Worker) Do(ctx context.Context, o Order) (Outcome, error) {
	p := newPass(w, o)
	err := p.wait(ctx, o.Wait)
	switch {
	case err != nil:
	case o.Task.Step.Kind == policy.KindReview:
		err = p.review(ctx)
	default:
		err = p.workAndVerify(ctx)
	}
	if err != nil {
		p.record.ExitReason = record.Interrupted
	}
	return p.outcome(), err
}

// Rollback forgets all that agents have left, but for the run's own snapshots.
func (w *Worker) Rollback() {
	w.Boxes.Rollback()
	w.session = session{}
}
