package schedule

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/plan"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/loop/ending"
	"github.com/ralph-box/ralph-box/loop/internal/loopfile"
	"github.com/ralph-box/ralph-box/policy"
)

// Task is one pass to be worked. It holds all that a worker needs to know of the Board.
type Task struct {
	Pass     int
	Lane     int         // from 1; 0 in a run with one
	Step     policy.Step // with all that it may write
	StepPass int         // which of the step's passes on this item it is
	Item     *plan.Item  // nil for a pass with no item
	Key      string      // of the cycle's item, if it has one

	Landed record.Snapshot
	Base   record.Snapshot // Landed, with the notes that wait to land
	Work   record.Snapshot // where the pass starts: Base, or unverified work on it
	Start  git.ID          // the landed commit when work on the item began
	Fork   git.ID          // the operator's last commit
	// BaselineFailing says that Landed fails the check, so even a pass that changes nothing is checked.
	BaselineFailing bool

	// These are nil in a run with no plan.
	LandedPlan   *plan.Plan
	ApprovedPlan *plan.Plan // as the operator or a planner left it
	// UnverifiedPlan is the plan of Work. It is set only for a builder while the baseline
	// fails: nothing can land then, so ticks add up there.
	UnverifiedPlan *plan.Plan

	HadResults bool // the check gave a result for each test on Landed
	Rewrites   []record.Rewrite
	Proofs     []record.Proof // of the items that are done
	Doubts     []record.Doubt // of the item's commits so far; for a final reviewer, of all items
	Uncredited float64        // what the item has cost since its last commit

	Trusted   map[string]string // the operator's verify commands, by item
	Uncounted int               // passes so far that the limit leaves out
	Remaining int               // items that stand between the run and a complete plan
	Feedback  string            // the last failure
	Findings  []string          // for a fix step
	Told      []string          // by the operator
	Question  string            // that an earlier pass asked of the item
	Answer    string            // the operator's
	Asked     string            // for a reviewer: what the work was to do

	OrderQuestion string // for the order step, and else ""
}

// hear takes the item's doubts, its question and its answer.
func (t *Task) hear(item *record.Item) {
	if item == nil {
		return
	}
	t.Doubts = item.Doubts
	t.Answer = item.Answer
	if item.Asked {
		t.Question = item.Said
	}
}

// Plan is the revision that the pass starts from, and that the plan's rules judge it against.
func (t Task) Plan() *plan.Plan { return cmp.Or(t.UnverifiedPlan, t.LandedPlan) }

// BuildsItem reports a builder's pass on an item.
func (t Task) BuildsItem() bool { return t.Item != nil && t.Step.Kind == policy.KindBuild }

// VerifyFor returns an item's command, and whether it is the operator's.
func (t Task) VerifyFor(item plan.Item) (command string, trusted bool) {
	return verifyFor(t.Trusted, item)
}

// FinishedIn lists the items that the pass completes, in going from one revision of the plan to another.
func (t Task) FinishedIn(before, after *plan.Plan) (items []plan.Item) {
	if after == nil || t.Step.Kind != policy.KindBuild {
		return nil
	}
	for _, item := range before.Items {
		if now, ok := after.Item(item.Key); ok && now.State == plan.Done && item.State != plan.Done {
			items = append(items, item)
		}
	}
	return items
}

// Result is what came of a Task. Its text has been cleaned.
type Result struct {
	Task Task
	Pass record.Pass // for the journal

	Changed    bool // any file at all
	Salvaged   bool // it was refused, and the rest of its work was kept
	Ticked     bool // a box of its item was ticked, and that counts as progress
	Promised   bool // the agent said that the work is done
	Failed     bool // the agent failed, in a way that counts against it
	TurnedAway bool // the provider refused the credential, the account or the model
	Starved    bool // it failed for want of memory or processes

	Obstacle string // what stood in the agent's way, if anything is known to have
	Failure  string // why nothing landed, in words for the next prompt
	Answer   string // the order step's, as it came
	Feedback string // all that the next prompt is told

	Checked   git.ID     // the last commit that a check box saw, if any
	Plan      *plan.Plan // of work that landed
	Finished  []Finished // by work that landed
	Runners   []string   // that gave its check a result for each test
	Rewrote   bool       // it changed tests that later passes are still held to
	PlanMoved string     // where that work put the plan, if it moved it

	Ending *ending.Ending // the pass did something that ends the run
	Spent  *ending.Ending // it ran into a limit that the next pass would meet too
}

// Unfinish takes back all that a Result says of a landing, for verified work that did not land.
func (r *Result) Unfinish() {
	r.Finished = nil
	r.Pass.ItemsCheckedOff = 0
	r.Pass.Grade = ""
	r.Pass.Evidence = record.Evidence{Flaky: r.Pass.Flaky}
}

// Finished is an item that a pass completed.
type Finished struct {
	Key   string
	Grade record.Grade
}

// NeedsUnverifiedPlan reports whether Begin needs the plan of State.Work for a step.
func (b *Board) NeedsUnverifiedPlan(step policy.Step) bool {
	return b.HasPlan() && b.State.BaselineFailing && step.Kind == policy.KindBuild
}

// Begin makes the Task for a step that Next returned. unverified is nil unless NeedsUnverifiedPlan.
func (b *Board) Begin(step policy.Step, unverified *plan.Plan) Task {
	c := &b.State.Cycle
	if unverified != nil {
		item, _ := b.Backlog.next(unverified) // with none left, the pass only has to make the check pass
		c.Key = item.Key
	}
	t := b.task(step)
	t.UnverifiedPlan = unverified
	if b.HasPlan() && step.Kind != policy.KindPlan {
		if item, ok := t.Plan().Item(c.Key); ok {
			t.Item = &item
			t.hear(b.Backlog.item(c.Key))
		}
	}
	switch step.Kind {
	case policy.KindFix:
		t.StepPass = c.Fixes + 1
		t.Findings = c.Findings
	case policy.KindReview:
		t.Asked = b.asked(t.Item)
	}
	return t
}

func (b *Board) task(step policy.Step) Task {
	s := b.State
	return Task{
		Pass: s.Iteration + 1, Step: b.scoped(step), StepPass: s.Cycle.Passes + 1, Key: s.Cycle.Key,
		Landed: s.Landed, Base: s.Base(), Work: s.Work, Start: s.Cycle.Start, BaselineFailing: s.BaselineFailing,
		LandedPlan: b.Backlog.plan, ApprovedPlan: b.Backlog.approved,
		Trusted: maps.Clone(s.Trusted), Remaining: s.Remaining(), Feedback: s.Feedback, Told: slices.Clone(s.Told),
		Fork: s.Fork, HadResults: len(s.Runners) > 0, Rewrites: s.Rewrites, Proofs: b.Backlog.Proofs(""),
		Doubts: slices.Clone(s.Doubts), Uncounted: s.Uncounted, Uncredited: s.Cycle.Cost - s.Cycle.Credited,
	}
}

// Preview is the first Task as approval shows it. It changes nothing, and reports false if that pass has no prompt.
func (b *Board) Preview() (Task, bool) {
	s, steps := b.State, b.config.Steps()
	t := b.task(steps[min(s.Planned+s.Cycle.Step, len(steps)-1)])
	switch {
	case t.Step.Kind == policy.KindReview:
		return t, false
	case t.Step.Kind == policy.KindFix:
		t.Findings = s.Cycle.Findings
	case t.Step.Kind == policy.KindBuild && b.HasPlan():
		item, ok := b.Backlog.next(b.Backlog.plan)
		if !ok {
			return t, s.BaselineFailing
		}
		t.Item = &item
		t.hear(b.Backlog.item(item.Key))
	}
	return t, true
}

// FinalReview is the Task of a reviewer who reads all of the branch's own commits.
func (b *Board) FinalReview(step policy.Step) Task {
	t := b.task(step)
	t.Start = b.State.Fork
	t.Asked = b.asked(nil)
	for _, item := range b.State.Items {
		t.Doubts = append(t.Doubts, item.Doubts...)
	}
	return t
}

// asked is what a reviewer is told that the work was to do: the item, or all that the branch has finished.
func (b *Board) asked(item *plan.Item) string {
	switch {
	case item != nil:
		return item.Text + b.Backlog.criteria()
	case !b.HasPlan():
		return b.config.Work.Prompt
	}
	known, continued := b.Backlog.byKey(), b.State.Fork != b.State.Baseline
	var asked strings.Builder
	for _, item := range b.Backlog.plan.Items {
		doneEarlier := continued && item.State == plan.Done
		if known[item.Key].Grade != "" || doneEarlier {
			asked.WriteString(strings.TrimRight(item.Text, "\r\n") + "\n")
		}
	}
	return asked.String() + b.Backlog.criteria()
}

var globEscaper = strings.NewReplacer(
	`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "]", `\]`, "{", `\{`, "}", `\}`, "!", `\!`)

// scoped completes the list of what a step may write. However narrow that is,
// the step must be able to tick its item and leave notes.
func (b *Board) scoped(step policy.Step) policy.Step {
	step.Write = slices.Clone(step.Write)
	if len(step.Write) == 0 && step.Kind == policy.KindPlan {
		for _, dir := range loopfile.SpecDirs() {
			step.Write = append(step.Write, dir+"/**")
		}
	}
	if len(step.Write) > 0 {
		for _, name := range loopfile.Of(b.State.Files).Writable() {
			step.Write = append(step.Write, globEscaper.Replace(name))
		}
	}
	return step
}
