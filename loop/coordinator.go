package loop

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/loop/ending"
	"github.com/ralph-box/ralph-box/loop/internal/boxes"
	"github.com/ralph-box/ralph-box/loop/internal/brief"
	"github.com/ralph-box/ralph-box/loop/internal/check"
	"github.com/ralph-box/ralph-box/loop/internal/crashpoint"
	"github.com/ralph-box/ralph-box/loop/internal/gate"
	"github.com/ralph-box/ralph-box/loop/internal/gateway"
	"github.com/ralph-box/ralph-box/loop/internal/live"
	"github.com/ralph-box/ralph-box/loop/internal/preflight"
	"github.com/ralph-box/ralph-box/loop/internal/progress"
	"github.com/ralph-box/ralph-box/loop/internal/prompt"
	"github.com/ralph-box/ralph-box/loop/internal/queue"
	"github.com/ralph-box/ralph-box/loop/internal/repo"
	"github.com/ralph-box/ralph-box/loop/internal/schedule"
	"github.com/ralph-box/ralph-box/loop/internal/stop"
	"github.com/ralph-box/ralph-box/loop/internal/worker"
	"github.com/ralph-box/ralph-box/policy"
)

// coordinator works an approved run. It owns the board: it asks what is next,
// has the worker do that, and has the queue land it. It is for one goroutine.
type coordinator struct {
	brief   brief.Brief
	board   *schedule.Board
	worker  *worker.Worker
	queue   *queue.Queue
	checker check.Checker

	private repo.Private
	boxes   *boxes.Pool
	gateway gateway.Gateway
	report  *progress.Reporter
	stop    *stop.Control

	live         live.Reader
	missedEdit   error // why the operator's plan, as it now stands, was not taken up
	inbox        preflight.Commands
	newGate      func(ctx context.Context, at git.ID) (*policy.Gate, error)
	ask          func(ctx context.Context, question string) (string, error) // for an interactive run
	promptSource prompt.Source
	operator     prompt.Text // the operator's prompt, as last taken up
}

func newCoordinator(r preflight.Ready, report *progress.Reporter, control *stop.Control) *coordinator {
	checker := check.Checker{
		Config: r.Brief.Config, Inputs: r.Brief.Inputs, Offline: r.Gateway.Offline(),
		Plain: r.Board.State.PlainCheck, Memory: r.Verdicts, Boxes: r.Boxes, Report: report, Stop: control,
	}
	state := r.Board.State
	return &coordinator{
		live: live.Reader{
			Checkout: r.Checkout, Origin: state.Origin, Fork: state.Fork, Filter: report.Filter(),
			Committed: slices.DeleteFunc(r.Brief.Files.Writable(), r.Brief.Files.IsUntracked),
		},
		inbox: r.Inbox, newGate: r.NewGate,
		brief: r.Brief, board: r.Board, checker: checker,
		private: r.Private, boxes: r.Boxes, gateway: r.Gateway, report: report, stop: control,
		promptSource: prompt.SourceOf(r.Checkout, r.Brief.Config, state), operator: r.Operator,
		worker: &worker.Worker{
			Brief: r.Brief, Private: r.Private, Checker: checker, Boxes: r.Boxes, Gateway: r.Gateway,
			Judge: gate.Judge{Gate: r.Brief.Gate, Private: r.Private, Checkout: r.Checkout},
			Files: r.Record, Report: report, Stop: control, Pause: &worker.Pause{},
		},
		queue: &queue.Queue{
			Brief: r.Brief, State: state, Record: r.Record, Checker: checker, Gateway: r.Gateway,
			Private: r.Private, Checkout: r.Checkout, Writer: r.Writer, Report: report, Stop: control,
			SpentBefore: r.SpentBefore,
		},
	}
}

// run works until there is a reason to end. ctx ends with caller, and soon after a halt. started may be nil.
func (c *coordinator) run(caller, ctx context.Context, started func(runID string)) *ending.Ending {
	defer c.queue.SaveUnwritten()
	c.board.State.FinalCheck = nil
	if err := c.begin(ctx, started); err != nil {
		return endingOf(caller, c.stop, err)
	}
	end, err := c.work(ctx)
	// The final checks run however the passes ended, unless they cannot or must not.
	cutShort := !c.mayWrapUp(ctx, err)
	if err != nil {
		end = endingOf(caller, c.stop, err)
	}
	if cutShort {
		return end
	}
	end, err = finale{c}.run(ctx, end)
	if err != nil {
		return endingOf(caller, c.stop, err)
	}
	return end
}

// mayWrapUp reports whether a run whose work ended with err, which may be nil, can still start boxes and land.
func (c *coordinator) mayWrapUp(ctx context.Context, err error) bool {
	cutShort := c.stop.Halted() || ctx.Err() != nil || errors.Is(err, boxes.ErrEngineGone)
	return !cutShort && c.board.State.Landing == nil
}

// work does the passes or the session, and wraps up. If that brings an item to a plan that was complete, it goes on.
func (c *coordinator) work(ctx context.Context) (*ending.Ending, error) {
	do := c.passes
	if c.brief.Interactive {
		do = c.session
	}
	if err := c.openOnlyItem(ctx); err != nil {
		return nil, err
	}
	for {
		end, err := do(ctx)
		if c.mayWrapUp(ctx, err) {
			err = cmp.Or(err, c.wrapUp(ctx))
		}
		switch {
		case err != nil:
			return nil, err
		case end.Reason != ending.Complete || c.board.Itemless() || c.board.Backlog.Ending() != nil:
			return c.unlessEditMissed(end), nil
		case c.brief.Config.Invocation.SinglePass || c.board.State.PlanMoved != "":
			return ending.New(ending.SinglePass, "the pass landed"), nil
		}
	}
}

// wrapUp takes up the operator's last edits and drops, and lands the notes that no pass has carried.
func (c *coordinator) wrapUp(ctx context.Context) error {
	if err := c.steer(ctx, record.Drop); err != nil {
		return err
	}
	return c.orWarn(c.queue.LandNotes(ctx))
}

// begin makes the branch, and finishes what an earlier process left half done.
func (c *coordinator) begin(ctx context.Context, started func(runID string)) error {
	if err := c.queue.Begin(ctx); err != nil {
		return err
	}
	c.report.Enter(record.Running)
	if started != nil {
		started(c.brief.RunID)
	}
	if note := c.board.Backlog.OwedNote(); note != nil {
		if err := c.noteOrWarn(ctx, note); err != nil {
			return err
		}
	}
	return c.extendGate(ctx)
}

// passes returns the run's ending, or the failure that ends it.
func (c *coordinator) passes(ctx context.Context) (*ending.Ending, error) {
	for {
		if schedule.UsesLanes(c.board) && (len(c.board.State.InHand) > 0 || c.limit() == nil) {
			if end, err := c.inLanes(ctx); end != nil || err != nil {
				return end, err
			}
		}
		next, err := c.next(ctx)
		if err != nil || next.Ending != nil {
			return next.Ending, err
		}
		if end := c.limit(); end != nil {
			return end, nil
		}
		if schedule.UsesLanes(c.board) { // for an item that the operator has just added
			continue
		}
		if err := c.getReady(ctx); err != nil {
			return nil, err
		}
		result, err := c.pass(ctx, *next.Step)
		if err != nil {
			return nil, err
		}
		if end, err := c.judge(ctx, result); end != nil || err != nil {
			return end, err
		}
		if c.brief.Config.Invocation.SinglePass {
			return c.endSinglePass(ctx, result.Pass)
		}
	}
}

// next hears the operator, makes the notes that are due, and returns the step or the ending that follows.
func (c *coordinator) next(ctx context.Context) (schedule.Next, error) {
	if err := c.steer(ctx); err != nil {
		return schedule.Next{}, err
	}
	for {
		next := c.board.Next()
		if next.Note == nil {
			return next, nil
		}
		if err := c.noteOrWarn(ctx, next.Note); err != nil {
			return schedule.Next{}, err
		}
	}
}

// limit returns the ending of a run that may start no further pass, or nil.
func (c *coordinator) limit() *ending.Ending {
	stopped := c.stopped()
	return cmp.Or(c.stop.Requested(), c.board.Limit(), stopped)
}

// stopped returns the ending of a run that was asked to stop, or has used its hours. It is nil for any other.
func (c *coordinator) stopped() *ending.Ending {
	c.stop.Poll()
	if end := c.stop.Requested(); end != nil {
		return end
	}
	if clock := c.stop.Clock; clock.RanOut() {
		return ending.New(ending.MaxHours, "reached %s", clock.Limit()).WithFix(stop.MoreHours)
	}
	return nil
}

// passLimit is the highest number that a pass may have.
func (c *coordinator) passLimit() int {
	return c.brief.Config.Limits.MaxIterations + c.board.State.Uncounted
}

func (c *coordinator) spend() progress.Spend {
	return progress.Spend{Total: c.gateway.Total(), Notional: c.gateway.Notional()}
}

// getReady does what stands between two passes.
func (c *coordinator) getReady(ctx context.Context) error {
	if wait := c.tokenWait(c.board.TokenWait(time.Now())); wait.For > 0 {
		if err := c.report.Wait(ctx, 0, wait.For, wait.Why); err != nil {
			return err
		}
	}
	c.refreshPrompt(ctx)
	state := c.board.State
	c.boxes.Advance(ctx, state.Iteration, state.Landed.Commit)
	return c.restoreSavedWork(ctx)
}

// tokenWait words a wait for --max-tokens-per-hour.
func (c *coordinator) tokenWait(d time.Duration) worker.Wait {
	limit := c.brief.Config.Limits.MaxTokensPerHour
	return worker.Wait{For: d, Why: fmt.Sprintf("the last hour used the %d tokens of --max-tokens-per-hour", limit)}
}

// pass works one step once, and records it whatever happens.
func (c *coordinator) pass(ctx context.Context, step policy.Step) (schedule.Result, error) {
	task, err := c.task(ctx, step)
	if err != nil {
		return schedule.Result{}, err
	}
	view, err := c.report.BeginPass(task, c.passLimit())
	if err != nil {
		return schedule.Result{}, err
	}
	defer view.Log.Close()
	order := worker.Order{Task: task, Operator: c.operator, View: view, Concern: prompt.General, SaveWork: c.keep}
	outcome, workErr := c.worker.Do(ctx, order)
	recordErr := c.record(ctx, &outcome)
	c.report.EndPass(ctx, outcome.Result, c.board.State, c.spend())
	return outcome.Result, cmp.Or(recordErr, workErr)
}

func (c *coordinator) task(ctx context.Context, step policy.Step) (schedule.Task, error) {
	if !c.board.NeedsUnverifiedPlan(step) {
		return c.board.Begin(step, nil), nil
	}
	unverified, err := c.brief.Files.PlanFrom(ctx, c.private, c.board.State.Work)
	if err != nil {
		return schedule.Task{}, err
	}
	return c.board.Begin(step, unverified), nil
}

func (c *coordinator) keep(work record.Snapshot) error {
	c.board.State.Work = work
	return c.queue.Save()
}

// record has the board take in a pass, and the queue land its work, if it has any, and its line of the journal.
func (c *coordinator) record(ctx context.Context, o *worker.Outcome) error {
	apply := func() {
		effects := c.board.Apply(o.Result)
		for _, warning := range effects.Warnings {
			c.report.Warn("%s", warning)
		}
		if effects.Rollback {
			c.worker.Rollback()
		}
	}
	if o.Pass.ExitReason == record.Landed {
		return c.queue.Land(ctx, queue.Proposal{
			Work: o.Work, NotesOnly: o.NotesOnly, Pass: &o.Pass, Accepted: apply,
		})
	}
	apply()
	return c.queue.Journal(&o.Pass)
}

// judge acts on what a pass means for the run. It returns neither an ending nor an error if the run goes on.
func (c *coordinator) judge(ctx context.Context, result schedule.Result) (*ending.Ending, error) {
	if result.Ending != nil {
		return result.Ending, nil
	}
	judgement := c.board.Judge(result, !c.stop.Clock.RanOut())
	if aside := judgement.SetAside; aside != nil {
		c.worker.Rollback()
		if err := c.setAside(ctx, c.report, *aside); err != nil {
			return nil, err
		}
	}
	return judgement.Ending, nil
}

func (c *coordinator) setAside(ctx context.Context, report *progress.Reporter, aside schedule.SetAside) error {
	if err := c.queue.Save(); err != nil { // first, since a notice or the note's check may take long
		return err
	}
	crashpoint.At("note")
	report.Status.Follow(c.board.State)
	report.SetAside(ctx, aside)
	return c.noteOrWarn(ctx, aside.Note)
}

func (c *coordinator) endSinglePass(ctx context.Context, p record.Pass) (*ending.Ending, error) {
	next, err := c.next(ctx)
	if err != nil {
		return nil, err
	}
	return c.board.EndSinglePass(p, next.Ending, c.stop.Requested()), nil
}
