// Package evidence asks, of a commit that passes the check, what that is worth.
//
// Each question is answered by running the operator's own commands in check
// boxes, on the commit or on a mix of its files and earlier ones:
//
//	Do earlier items still hold?    proofs.go     red if not
//	Can the check still fail?       probe.go      red if not
//	Did the operator's test pass?   claim.go      red if not
//	Do the old tests still pass?    oldtests.go   a doubt if not
//	Do they all still run?          oldtests.go   a doubt if not
//	Does a test show the change?    change.go     a doubt if not, and the item has a verify command
//
// Results come from the agent's own code. They can withhold trust or turn a pass
// red, and can never make a red command green.
package evidence

import (
	"context"
	"slices"
	"sync"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/project/runner"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/loop/internal/boxes"
	"github.com/ralph-box/ralph-box/loop/internal/check"
	"github.com/ralph-box/ralph-box/loop/internal/repo"
)

// sideBySide is how many boxes one pass's questions may have at once.
const sideBySide = 3

// Case is the work in question.
type Case struct {
	Commit git.ID // Landed, or a child of it
	Landed git.ID
	Start  git.ID   // where work on the item began
	Fork   git.ID   // the operator's last commit
	Code   []string // the paths that Commit changes, loop files aside

	LoopFiles       []string
	HadResults      bool           // the check gave a result for each test on Landed
	Ran             runner.Results // those results
	Rewrites        []record.Rewrite
	Proofs          []record.Proof // of the items that are done
	BaselineFailing bool           // Landed fails the check
}

// Claim is an item that the work says is done.
type Claim struct {
	Verify  check.Verdict // green; zero if the item has no command
	Command string
	Trusted bool // the operator wrote Command
	Changed bool // the item's work changed more than loop files
}

// Findings are the answers. Their text is not yet cleaned, but for Red's check.
type Findings struct {
	record.Evidence
	Red     *Red
	Proved  []bool   // for each claim: the operator's command failed before, and passes now. A doubt withholds that
	Notes   []string // for the operator
	Rewrote bool     // the work changed tests that later passes must still be held to
}

// Red is an answer that keeps the work from landing.
type Red struct {
	Check  record.Check
	Advice string // for the agent: what was found, and what to do
}

// Inquiry is the questions about one Case.
type Inquiry struct {
	Case
	checker check.Checker
	caller  boxes.Caller
	mixer   *mixer
	room    chan struct{} // for boxes

	checked check.Verdict // the project's check on Commit

	mu       sync.Mutex
	findings Findings
}

// Open starts an Inquiry. It runs nothing yet.
func Open(c Case, checker check.Checker, private repo.Private, caller boxes.Caller) *Inquiry {
	return &Inquiry{
		Case: c, checker: checker, caller: caller, room: make(chan struct{}, sideBySide),
		mixer: &mixer{private: private, parent: c.Landed},
	}
}

// Ahead runs the earlier tests while the check itself runs, until cancel is called.
func (q *Inquiry) Ahead(ctx context.Context) (cancel func()) {
	ctx, stop := context.WithCancel(ctx)
	var running sync.WaitGroup
	if len(q.Code) > 0 {
		running.Go(func() { _, _ = q.runEarlier(ctx) }) // Ask meets the same failure
	}
	return func() {
		stop()
		running.Wait()
	}
}

// Ask puts the questions that can matter. checked is the green verdict of the project's check.
func (q *Inquiry) Ask(ctx context.Context, checked check.Verdict, claims []Claim) (Findings, error) {
	q.checked = checked
	q.findings.Proved = make([]bool, len(claims))
	var questions []func(context.Context) error
	if len(q.Code) > 0 {
		if checked.Tests > 0 {
			q.see(record.TestsRan)
		}
		questions = append(questions, q.askProofs, q.askCanCheckFail, q.askOldTests)
	}
	questions = append(questions, func(ctx context.Context) error { return q.askClaims(ctx, claims) })
	err := sideBySideAll(ctx, questions...)
	return q.settled(), err
}

// settled puts the findings in an order that does not depend on which box ended first.
func (q *Inquiry) settled() Findings {
	f := q.findings
	f.Evidence = record.Evidence{}.Then(f.Evidence)
	slices.Sort(f.Signs)
	slices.Sort(f.Gaps)
	slices.SortStableFunc(f.Doubts, record.Doubt.Compare)
	return f
}

// sideBySideAll returns the first failure, which ends the others.
func sideBySideAll(ctx context.Context, work ...func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	var running sync.WaitGroup
	var first error
	var once sync.Once
	for _, do := range work {
		running.Go(func() {
			if err := do(ctx); err != nil {
				once.Do(func() { first = err })
				cancel(err)
			}
		})
	}
	running.Wait()
	return first
}

// run gives the verdict on a job whose red is an answer like any other.
func (q *Inquiry) run(ctx context.Context, job check.Job) (check.Verdict, error) {
	job.Once = true
	return q.insist(ctx, job)
}

// insist is run, with one more try of a job that is red.
func (q *Inquiry) insist(ctx context.Context, job check.Job) (check.Verdict, error) {
	select {
	case q.room <- struct{}{}:
	case <-ctx.Done():
		return check.Verdict{}, ctx.Err()
	}
	defer func() { <-q.room }()
	job.Aside = true
	var err error
	job.Commit, err = q.mixer.narrow(ctx, job, q.Ran)
	if err != nil {
		return check.Verdict{}, err
	}
	return q.checker.Run(ctx, q.caller, job)
}

func (q *Inquiry) checkOn(name string, commit git.ID) check.Job {
	return check.Job{Name: name, Command: q.checker.Config.Work.Check, Commit: commit}
}

// Landed returns the results of the project's check on a landed commit, which it has usually had already.
// With red, a failure gets no second try.
func Landed(ctx context.Context, c check.Checker, by boxes.Caller, commit git.ID, red bool) (runner.Results, error) {
	job := check.Job{
		Name: "check, before the work", Command: c.Config.Work.Check, Commit: commit, Aside: true, Once: red,
	}
	verdict, err := c.Run(ctx, by, job)
	return verdict.Results, err
}

func (q *Inquiry) landed(ctx context.Context) (runner.Results, error) {
	if q.checked.Tests == 0 && !q.HadResults {
		return runner.Results{}, nil
	}
	return Landed(ctx, q.checker, q.caller, q.Landed, q.BaselineFailing)
}

func (q *Inquiry) note(change func(*Findings)) {
	q.mu.Lock()
	defer q.mu.Unlock()
	change(&q.findings)
}

func (q *Inquiry) see(sign record.Sign) {
	q.note(func(f *Findings) { f.Signs = append(f.Signs, sign) })
}

func (q *Inquiry) doubt(kind record.DoubtKind, detail string) {
	q.note(func(f *Findings) { f.Doubts = append(f.Doubts, record.Doubt{Kind: kind, Detail: detail}) })
}

func (q *Inquiry) gap(why string) {
	q.note(func(f *Findings) { f.Gaps = append(f.Gaps, why) })
}

// refuse keeps the first red answer, by the name of its check.
func (q *Inquiry) refuse(c record.Check, advice string) {
	c.Green = false
	q.note(func(f *Findings) {
		if f.Red == nil || c.Name > f.Red.Check.Name {
			f.Red = &Red{c, advice}
		}
	})
}
