// Package queue is the only writer of a run's branch.
//
// Every commit, a pass's or the host's own, lands by [Queue.Land], and only
// with a green verdict of each required check on its very files. The intent is
// saved before the branch moves, and each write after it can be made twice, so
// [Queue.Begin] finishes a landing from wherever a crash cut it.
package queue

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/ui/term"
	"github.com/ralph-box/ralph-box/loop/internal/boxes"
	"github.com/ralph-box/ralph-box/loop/internal/brief"
	"github.com/ralph-box/ralph-box/loop/internal/check"
	"github.com/ralph-box/ralph-box/loop/internal/crashpoint"
	"github.com/ralph-box/ralph-box/loop/internal/gateway"
	"github.com/ralph-box/ralph-box/loop/internal/phrase"
	"github.com/ralph-box/ralph-box/loop/internal/progress"
	"github.com/ralph-box/ralph-box/loop/internal/repo"
	"github.com/ralph-box/ralph-box/loop/internal/stop"
)

// Record is the part of a run's record that the queue writes, as [record.Writer] has it.
type Record interface {
	SaveState(record.State) error
	Append(record.Pass) error
	Save(name string, data []byte) error
}

// Queue lands work. It is for the goroutine that owns the state.
type Queue struct {
	Brief    brief.Brief
	State    *record.State
	Record   Record
	Private  repo.Private
	Checkout repo.Checkout
	Writer   repo.Writer
	Checker  check.Checker
	Gateway  gateway.Gateway
	Report   *progress.Reporter
	Stop     *stop.Control
	// SpentBefore is what earlier processes spent on the passes that a crash cut short, by their numbers.
	SpentBefore map[int]float64

	unbooked  float64          // spent before a crash, by passes that the journal lacks
	unwritten map[string]error // the untracked files that the checkout lacks the last of, and why
}

// Proposal is work to land.
type Proposal struct {
	Work record.Snapshot // the landed commit, or a child of it
	Pass *record.Pass    // for the journal; nil for the host's own
	// NotesOnly says that Work changes only loop files. It is held, to ride on the next commit that lands.
	NotesOnly bool
	// Accepted is called once Work is the state's Landed snapshot, so that the rest of the state is saved with it.
	Accepted func()
}

// Save makes the state durable. A run that cannot do so must not go on.
func (q *Queue) Save() error {
	q.Report.AddRemarks(q.State)
	if err := q.Record.SaveState(*q.State); err != nil {
		return stop.WriteFailed("save the run's state", err)
	}
	return nil
}

// Begin does what approval allows: it makes the branch, or brings it to the
// baseline, or finishes the landing that a crash cut short.
func (q *Queue) Begin(ctx context.Context) error {
	s := q.State
	s.Config = q.Brief.Config
	q.unbooked = q.Gateway.Total() - s.Booked
	if !s.Approved {
		from, err := q.openBranch(ctx)
		if errors.Is(err, git.ErrBranchMoved) {
			return stop.Unrelated(hint.Errorf("run again", "%w", err))
		}
		if err != nil {
			return err
		}
		s.Approved = true
		s.Landing = &record.Landing{From: from}
	}
	if err := q.Save(); err != nil {
		return err
	}
	if q.Brief.Resumed {
		q.Writer.RemoveDrafts(s.Landed.Untracked)
	}
	if s.Landing != nil {
		return q.finish()
	}
	q.writeBack() // the disk may have been full last time
	return nil
}

// openBranch returns where the branch stands, and makes it if it does not exist.
func (q *Queue) openBranch(ctx context.Context) (git.ID, error) {
	s := q.State
	if s.Tip == "" {
		return s.Baseline, q.Writer.CreateBranch(ctx, s.Branch, s.Baseline)
	}
	return s.Tip, q.Writer.Fetch(ctx, s.Tip)
}

// Land brings the branch, the checkout's loop files and the journal up to a proposal.
func (q *Queue) Land(ctx context.Context, p Proposal) error {
	if err := q.verify(ctx, p.Work.Commit); err != nil {
		return err
	}
	s, from := q.State, q.State.Landed.Commit
	if p.NotesOnly {
		q.hold(p.Work)
	} else {
		s.Landed = p.Work
		s.Noted = ""
	}
	s.Work = p.Work
	p.Accepted()
	return q.intend(from, p.Pass)
}

// Journal records a pass that has nothing to land.
func (q *Queue) Journal(p *record.Pass) error {
	if q.State.Landing == nil {
		return q.intend(q.State.Landed.Commit, p)
	}
	// Another pass's landing has failed, and its intent must stay for a resume to finish.
	q.book(p)
	if err := q.Record.Append(*p); err != nil {
		return stop.WriteFailed("write the journal", err)
	}
	return q.Save()
}

// verify returns nil only if a new commit is green in every required check. A red one is a [Refusal].
func (q *Queue) verify(ctx context.Context, commit git.ID) error {
	if commit == q.State.Landed.Commit {
		return nil
	}
	for _, job := range q.Checker.Required(commit) {
		verdict, err := q.runCheck(ctx, job)
		if err != nil {
			return err
		}
		if !verdict.Clears(job) {
			why := cmp.Or(phrase.Failures(verdict.Check, 5), verdict.Result)
			return Refusal{fmt.Errorf("the check fails: %s", why)}
		}
	}
	return nil
}

// runCheck runs nothing for a commit that a pass has had checked.
func (q *Queue) runCheck(ctx context.Context, job check.Job) (check.Verdict, error) {
	job.Quiet = true
	caller := q.caller()
	defer caller.Log.Close()
	return q.Checker.Run(ctx, caller, job)
}

func (q *Queue) caller() boxes.Caller {
	return boxes.Caller{Pass: q.State.Iteration + 1, Log: q.Report.LazyLog(record.PassLog(q.State.Iteration))}
}

// intend saves what is about to be written, and then writes it.
func (q *Queue) intend(from git.ID, p *record.Pass) error {
	if p != nil {
		q.book(p)
	}
	q.State.Landing = &record.Landing{From: from, Pass: p}
	if err := q.Save(); err != nil {
		markUnlanded(p)
		return err
	}
	return q.finish()
}

func markUnlanded(p *record.Pass) {
	if p != nil && p.ExitReason == record.Landed {
		p.ExitReason = record.Unlanded
	}
}

// book charges a pass with what was spent before a crash, which only the ledger remembers,
// so that the journal adds up to the run's spend. While other such passes are still open, it gets only its own.
func (q *Queue) book(p *record.Pass) {
	earlier := q.unbooked
	for pass, spent := range q.SpentBefore {
		stillOpen := slices.ContainsFunc(q.State.InHand, func(h *record.InHand) bool { return h.Pass == pass })
		if stillOpen && pass != p.Iteration {
			earlier -= spent
		}
	}
	if earlier > 1e-7 {
		q.unbooked -= earlier
		p.CostUSD += earlier
		note := "its cost includes " + term.Dollars(earlier) + " that was spent, or reserved, before a crash"
		p.Notes = append(p.Notes, note)
	}
	q.State.Booked += p.CostUSD
}

// Hold keeps a commit that waits in the queue under a ref of the private repository.
func (q *Queue) Hold(ctx context.Context, pass int, commit git.ID) error {
	return q.Private.Hold(ctx, fmt.Sprint("pass-", pass), commit)
}

// finish makes the writes of the state's Landing. A stop must not come between a verdict and the branch.
func (q *Queue) finish() error {
	ctx, s := q.Stop.Steady, q.State
	defer q.Report.Status.Follow(s)
	pass := s.Landing.Pass
	crashpoint.At("intent")
	if err := q.moveBranch(ctx, s.Landing.From, s.Landed.Commit); err != nil {
		markUnlanded(pass)
		if pass != nil && errors.Is(err, git.ErrBranchMoved) {
			err = errors.Join(err, q.Record.Append(*pass))
		}
		return stop.Unrelated(err)
	}
	q.writeBack()
	crashpoint.At("files")
	if pass != nil {
		if pass.ExitReason == record.Unlanded { // by an earlier process
			pass.ExitReason = record.Landed
		}
		if err := q.Record.Append(*pass); err != nil {
			return stop.WriteFailed("write the journal", err)
		}
	}
	crashpoint.At("journal")
	s.Landing = nil
	s.Kept = ""
	if err := q.Save(); err != nil {
		return err
	}
	if err := q.Private.Compact(ctx); err != nil {
		q.Report.Detail("the run's repository was not packed: %v", err) // it is only slower for that
	}
	return nil
}

// moveBranch is a compare-and-swap. If the branch has moved, the verified commits are kept under a ref.
func (q *Queue) moveBranch(ctx context.Context, from, to git.ID) error {
	if from == to {
		return nil
	}
	s := q.State
	err := q.Writer.Land(ctx, s.Branch, from, to)
	if err == nil {
		return nil
	}
	if !errors.Is(err, git.ErrBranchMoved) {
		return hint.Errorf(cmp.Or(hint.Fix(err), "mend that, and `ralph-box resume` lands it"),
			"the verified commit %s could not be put on %s, and is kept in %s: %w",
			to.Short(), s.Branch, q.Private.Dir(), err)
	}
	if keepErr := q.Writer.Keep(ctx, q.Brief.RunID, to); keepErr != nil {
		return hint.Errorf("the verified commit "+to.Short()+" is in "+q.Private.Dir(), "%w", errors.Join(err, keepErr))
	}
	s.Kept = git.KeepPrefix + q.Brief.RunID
	return hint.Errorf("the verified work is kept: `git merge "+s.Kept+"` takes it", "%w", err)
}
