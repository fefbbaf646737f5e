package queue

import (
	"context"
	"fmt"
	"slices"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/plan"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/record/trailer"
	"github.com/ralph-box/ralph-box/loop/internal/boxes"
	"github.com/ralph-box/ralph-box/loop/internal/check"
	"github.com/ralph-box/ralph-box/loop/internal/evidence"
	"github.com/ralph-box/ralph-box/loop/internal/gate"
	"github.com/ralph-box/ralph-box/loop/internal/phrase"
	"github.com/ralph-box/ralph-box/loop/internal/repo"
	"github.com/ralph-box/ralph-box/loop/internal/schedule"
)

// Candidate is a pass's work, verified on the branch as its lane saw that.
type Candidate struct {
	Task      schedule.Task
	Work      record.Snapshot
	Plan      *plan.Plan   // of Work
	Message   repo.Message // of its commit
	NotesOnly bool
	Caller    boxes.Caller

	build *build // nil until it has been put on a head
}

// Decision is what became of a Candidate on the head of the branch.
type Decision struct {
	Work     record.Snapshot // to land, unless there is an Obstacle or an Err
	Plan     *plan.Plan      // of Work
	Finished []plan.Item     // by Work
	Checks   []record.Check  // that the queue ran
	Flaky    []string

	Obstacle string // why it goes back to a lane, in a few words
	Feedback string // for its agent, unless that is a conflict
	Err      error
}

// Decision is for a Candidate that [Stack.Advance] has returned.
func (c *Candidate) Decision() Decision { return c.build.Decision }

func (c *Candidate) abandon() {
	if c.build != nil && c.build.cancel != nil {
		c.build.cancel()
	}
	c.build = nil
}

// build is a Candidate on one head.
type build struct {
	Decision
	on, after head
	verifies  []string // the commands of the items that it finishes
	proofs    []record.Proof

	decided chan struct{} // Decision is not to be read until it is closed
	cancel  context.CancelFunc
}

func (b *build) isDecided() bool {
	select {
	case <-b.decided:
		return true
	default:
		return false
	}
}

func (b *build) mayLand() bool { return b.Obstacle == "" && b.Err == nil }

func (b *build) decide(obstacle, feedback string) *build {
	b.Obstacle, b.Feedback = obstacle, feedback
	close(b.decided)
	return b
}

const (
	itemChanged = "the operator has changed its item"
	readAgain   = "The operator changed this item while the last pass worked on it. That pass's work is in the " +
		"worktree, and has not landed. Read the item again, and do what it now asks."
)

// build puts a candidate on a head. Where that is the one its lane saw, the lane's own commit is ready to land.
func (q *Queue) build(ctx context.Context, c *Candidate, on head) (*build, error) {
	t := c.Task
	b := &build{on: on, decided: make(chan struct{})}
	if !sameAsk(t, on.plan, q.State.Trusted) {
		return b.decide(itemChanged, readAgain), nil
	}
	b.Work, b.Plan = c.Work, c.Plan
	unmoved := on.same(head{landed: t.Landed.Commit, base: t.Base})
	if !unmoved {
		conflicts, err := q.mergeOnto(ctx, c, b)
		if err != nil {
			return nil, err
		}
		if len(conflicts) > 0 {
			return b.decide("it conflicts with what has landed meanwhile, in "+phrase.Some(conflicts), ""), nil
		}
	}
	b.after = head{b.Work.Commit, record.Snapshot{Commit: b.Work.Commit, Untracked: b.Work.Untracked}, b.Plan}
	if c.NotesOnly {
		b.after.landed = on.landed
	}
	b.Finished = t.FinishedIn(on.plan, b.Plan)
	if unmoved {
		return b.decide("", ""), nil
	}
	for _, item := range t.FinishedIn(t.LandedPlan, c.Plan) {
		if now, _ := b.Plan.Item(item.Key); now.State != plan.Done { // it has gained a part
			return b.decide(itemChanged, readAgain), nil
		}
	}
	for _, item := range b.Finished {
		if command, _ := t.VerifyFor(item); command != "" {
			b.verifies = append(b.verifies, command)
		}
	}
	b.proofs = schedule.ProofsOf(on.plan.Items, q.State.Trusted, q.Report.Filter())
	return b, nil
}

// sameAsk reports whether a plan still asks of a task's item what it asked when the pass began.
func sameAsk(t schedule.Task, now *plan.Plan, trusted map[string]string) bool {
	if t.Item == nil {
		return true
	}
	item, there := now.Item(t.Item.Key)
	same := item.Title == t.Item.Title && item.Verify == t.Item.Verify && trusted[item.Key] == t.Trusted[item.Key]
	return there && same && item.State == t.Item.State
}

// mergeOnto makes the build's commit and plan, unless there are conflicts.
func (q *Queue) mergeOnto(ctx context.Context, c *Candidate, b *build) (conflicts []string, err error) {
	b.Work, conflicts, err = q.merge(ctx, c.Task.Base, b.on.base, c.Work)
	if err != nil || len(conflicts) > 0 {
		return conflicts, err
	}
	b.Work.Messages = nil
	b.Plan, err = q.Brief.Files.PlanFrom(ctx, q.Private, b.Work)
	if err != nil {
		return nil, err
	}
	message := c.Message
	// The merge may finish more, such as a parent whose other parts have landed meanwhile.
	for _, item := range c.Task.FinishedIn(b.on.plan, b.Plan) {
		name := *q.Report.Filter().Task(item.ID, item.Title)
		if !slices.ContainsFunc(message.Facts.Finished, func(f trailer.Finished) bool { return f.Task == name }) {
			done := trailer.Finished{Task: name, Grade: record.Checked}
			message.Facts.Finished = append(slices.Clone(message.Facts.Finished), done)
		}
	}
	b.Work.Commit, err = q.commitIfNew(ctx, b.Work.Commit, b.on.landed, message)
	return nil, err
}

func (q *Queue) commitIfNew(ctx context.Context, tree, parent git.ID, message repo.Message) (git.ID, error) {
	landed, err := q.Private.Edit(ctx, parent)
	if err != nil || (landed == tree && len(message.Facts.Evidence.Doubts) == 0) {
		return parent, err
	}
	message.Facts.Tree = tree
	return q.Private.Commit(ctx, tree, parent, message.String(), q.Brief.Who)
}

// examiner puts a merged commit through the gate and the checks. It reads nothing of the state.
type examiner struct {
	checker check.Checker
	judge   gate.Judge
	caller  boxes.Caller
}

const (
	afterMerging = ", after merging"
	keptMerged   = "Its work is in the worktree, merged with that, and has not landed."
)

func (e examiner) examine(ctx context.Context, b *build) error {
	commit := b.Work.Commit
	refusal, err := e.judge.JudgeAgain(ctx, b.on.landed, commit)
	if err != nil {
		return err
	}
	if refusal != nil {
		b.Obstacle = "the gate refuses it together with what has landed meanwhile"
		b.Feedback = fmt.Sprintf("The last pass passed by itself, but is refused together with what has landed "+
			"meanwhile: %s. %s", e.checker.Report.Filter().Text(phrase.Refusal(*refusal)), keptMerged)
		return nil
	}
	proofs := check.Proofs{Of: b.proofs, Commit: commit, Before: b.on.landed, Tentative: true}
	jobs := e.checker.Required(commit)
	for _, command := range b.verifies {
		jobs = append(jobs, check.Job{Name: "verify", Command: command, Commit: commit})
	}
	for i, job := range jobs {
		job.Name += afterMerging
		job.Aside = true
		verdict, err := e.checker.Run(ctx, e.caller, job)
		if err != nil || !b.take(verdict) {
			return err
		}
		if i == 0 {
			proofs.Checked = verdict.Results
		}
	}
	standing, err := e.checker.Hold(ctx, e.caller, proofs)
	b.Flaky = append(b.Flaky, standing.Flaky...)
	if err == nil && standing.Broken != nil {
		standing.Verdict.Name += afterMerging
		b.take(standing.Verdict)
		b.Feedback = e.checker.Report.Filter().Text(evidence.BrokenProof(standing)) + "\n\n" + b.Feedback
	}
	return err
}

// take records a verdict, and reports whether it is green.
func (b *build) take(v check.Verdict) bool {
	b.Checks = append(b.Checks, v.Check)
	b.Flaky = append(b.Flaky, v.Flaky...)
	if v.Green {
		return true
	}
	b.Obstacle = "it is red together with what has landed meanwhile"
	if len(v.Failing) > 0 {
		b.Obstacle += ": " + phrase.Some(v.Failing)
	}
	b.Feedback = "The last pass passed by itself, but together with what has landed meanwhile "
	if v.Hidden() {
		b.Feedback += "it fails tests that you cannot see. " + keptMerged
	} else {
		b.Feedback += fmt.Sprintf("`%s` %s. %s %s", v.Command, v.Result, keptMerged, phrase.Output(v.Check))
	}
	return false
}
