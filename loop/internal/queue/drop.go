package queue

import (
	"context"
	"slices"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/loop/internal/check"
	"github.com/ralph-box/ralph-box/loop/internal/gate"
	"github.com/ralph-box/ralph-box/loop/internal/phrase"
	"github.com/ralph-box/ralph-box/loop/internal/schedule"
)

const (
	unverifiedSubject = "Unverified work"
	dropByHand        = "drop the later items that build on it first, or add an item that asks for it to be taken out"
)

// Drop lands a commit that reverts an item's, and marks the item skipped. The branch still only moves forward.
func (q *Queue) Drop(ctx context.Context, d schedule.Drop, judge gate.Judge) error {
	s, subject := q.State, "Drop: "+d.Title
	tree, err := q.revert(ctx, d)
	if err != nil {
		return err
	}
	changes, err := q.Private.Changes(ctx, s.Base().Commit, tree)
	if err != nil {
		return err
	}
	if len(changes) == 0 {
		return q.Note(ctx, d.Note)
	}
	refusal, err := judge.JudgeAgain(ctx, s.Base().Commit, tree)
	if err != nil {
		return err
	}
	if refusal != nil {
		return Refusal{hint.Errorf("revert it yourself, once the branch is merged", "%s", phrase.Refusal(*refusal))}
	}
	dropped := s.Base()
	dropped.Commit, err = q.commit(ctx, tree, s.Landed.Commit, subject)
	if err != nil {
		return err
	}
	dropped, edited, err := q.withNote(ctx, dropped, d.Note, subject)
	if err != nil {
		return err
	}
	dropped.Commit, err = q.markDropped(ctx, dropped.Commit, d.Task, subject)
	if err != nil {
		return err
	}
	if err := q.keepsProofs(ctx, d.Proofs, dropped.Commit); err != nil {
		return err
	}
	work := s.Work // which the board saves with its item
	if !d.InHand {
		work, err = q.carry(ctx, s.Base().Commit, s.Work, dropped)
		if err != nil {
			return err
		}
	}
	err = q.Land(ctx, Proposal{Work: dropped, Accepted: func() {
		s.Work = work
		s.Rewrites = slices.DeleteFunc(slices.Clone(s.Rewrites), func(r record.Rewrite) bool {
			return slices.Contains(d.Commits, r.Commit)
		})
		d.Note.Accepted(edited)
	}})
	if IsRefusal(err) {
		return hint.Errorf(dropByHand, "without it, %w", err)
	}
	return err
}

// markDropped has a commit's trailers name the item that it reverts, so that a report leaves out that item's doubts.
func (q *Queue) markDropped(ctx context.Context, commit git.ID, item record.Task, subject string) (git.ID, error) {
	tree, err := q.Private.Edit(ctx, commit)
	if err != nil {
		return "", err
	}
	facts := q.facts(tree)
	facts.Dropped = &item
	message := q.Report.Filter().Subject(subject) + "\n\n" + facts.String()
	return q.Private.Commit(ctx, tree, q.State.Landed.Commit, message, q.Brief.Who)
}

// keepsProofs refuses a commit on which a done item's verify command fails, if that passes on the head.
func (q *Queue) keepsProofs(ctx context.Context, proofs []record.Proof, commit git.ID) error {
	caller := q.caller()
	defer caller.Log.Close()
	asked := check.Proofs{Of: proofs, Commit: commit, Before: q.State.Landed.Commit}
	standing, err := q.Checker.Hold(ctx, caller, asked)
	if err == nil && standing.Broken != nil {
		return Refusal{hint.Errorf(dropByHand, "without it, the verify command of %q fails", standing.Broken.Title)}
	}
	return err
}

// revert returns the head's files without the item's commits. The loop files stay as they are.
func (q *Queue) revert(ctx context.Context, d schedule.Drop) (git.ID, error) {
	tree := q.State.Base().Commit
	for _, commit := range slices.Backward(d.Commits) {
		parent, err := q.Private.Parent(ctx, commit)
		if err != nil {
			return "", err
		}
		if parent == "" {
			return "", Refusal{hint.Errorf("add an item that asks for it to be taken out",
				"its commit %s is further back than the history that this run was given", commit.Short())}
		}
		var conflicts []string
		tree, conflicts, err = q.Private.Merge(ctx, commit, tree, parent, q.loopFiles())
		if err != nil {
			return "", err
		}
		if len(conflicts) > 0 {
			paths := phrase.Some(conflicts)
			return "", Refusal{hint.Errorf(dropByHand, "later work changed the same lines of %s", paths)}
		}
	}
	return tree, nil
}

func (q *Queue) loopFiles() []string { return append(q.Brief.Files.Writable(), q.State.PlanFile()) }

// carry moves unverified work from the commit that it was made on to a new head.
func (q *Queue) carry(ctx context.Context, on git.ID, work, head record.Snapshot) (record.Snapshot, error) {
	if work.Commit == on {
		return head, nil
	}
	tree, conflicts, err := q.Private.Merge(ctx, on, head.Commit, work.Commit, q.loopFiles())
	if err != nil {
		return work, err
	}
	if len(conflicts) > 0 {
		return work, Refusal{hint.Errorf("try again once the item in hand has landed, or drop that one first",
			"unverified work changes the same lines of %s", phrase.Some(conflicts))}
	}
	commit, err := q.commit(ctx, tree, head.Commit, unverifiedSubject)
	return record.Snapshot{Commit: commit, Untracked: head.Untracked, Messages: work.Messages}, err
}

// Restore returns an item's saved work as a commit on the head of the branch, or "" if it conflicts there.
func (q *Queue) Restore(ctx context.Context, item record.Item) (git.ID, error) {
	tree, conflicts, err := q.Private.Merge(ctx, item.SavedOn, q.State.Base().Commit, item.Saved, q.loopFiles())
	if err != nil || len(conflicts) > 0 {
		return "", err
	}
	return q.commit(ctx, tree, q.State.Landed.Commit, unverifiedSubject)
}
