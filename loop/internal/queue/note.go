package queue

import (
	"context"
	"errors"
	"fmt"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/record/trailer"
	"github.com/ralph-box/ralph-box/loop/internal/repo"
	"github.com/ralph-box/ralph-box/loop/internal/schedule"
)

// Refusal is the error of a change of the host's own that cannot be made. The state is as it was.
type Refusal struct{ error }

func (r Refusal) Unwrap() error { return r.error }

// IsRefusal reports whether an error is, or wraps, a [Refusal].
func IsRefusal(err error) bool {
	_, is := errors.AsType[Refusal](err)
	return is
}

// Refuse makes a [Refusal] of an error that is not nil.
func Refuse(err error) error {
	if err == nil {
		return nil
	}
	return Refusal{err}
}

// Note makes the host's own edit of a loop file. If that is a committed file, the edit rides on the next
// commit that lands. It is checked first, or a note that a linter dislikes would turn every later pass red.
func (q *Queue) Note(ctx context.Context, n *schedule.Note) error {
	s := q.State
	base, edited, err := q.withNote(ctx, s.Base(), n, repo.NotesSubject)
	if err != nil {
		return err
	}
	work := base
	if !s.Work.Same(s.Base()) {
		work, _, err = q.withNote(ctx, s.Work, n, repo.NotesSubject)
		if err != nil {
			return err
		}
	}
	if base.Commit != s.Base().Commit && !s.BaselineFailing {
		if err := q.verify(ctx, base.Commit); err != nil {
			return err
		}
	}
	q.hold(base)
	s.Work = work
	if n.Accepted != nil {
		n.Accepted(edited)
	}
	return q.intend(s.Landed.Commit, nil)
}

// hold makes a snapshot that differs only in its loop files the start of later passes, and leaves the branch alone.
func (q *Queue) hold(base record.Snapshot) {
	s := q.State
	s.Landed.Untracked = base.Untracked
	s.Noted = base.Commit
	if s.Noted == s.Landed.Commit {
		s.Noted = ""
	}
}

// withNote returns a snapshot with the note made, and the edited file. A new commit is a child of the landed one.
func (q *Queue) withNote(
	ctx context.Context, from record.Snapshot, n *schedule.Note, subject string,
) (record.Snapshot, []byte, error) {
	before, err := q.Brief.Files.ReadFrom(ctx, q.Private, from, n.File)
	if err != nil {
		return from, nil, err
	}
	edited, err := n.Edit(before)
	switch {
	case err != nil:
		return from, nil, Refusal{err}
	case string(edited) == string(before):
		return from, edited, nil
	case q.Brief.Files.IsUntracked(n.File):
		from.Untracked = with(from.Untracked, n.File, edited)
		return from, edited, nil
	}
	from.Commit, err = q.commit(ctx, from.Commit, q.State.Landed.Commit, subject, git.Set(n.File, edited))
	return from, edited, err
}

// commit makes a commit of the host's own, of the files of a commit or a tree.
func (q *Queue) commit(ctx context.Context, files, parent git.ID, subject string, edits ...git.Edit) (git.ID, error) {
	tree, err := q.Private.Edit(ctx, files, edits...)
	if err != nil {
		return "", err
	}
	message := q.Report.Filter().Subject(subject) + "\n\n" + q.facts(tree).String()
	return q.Private.Commit(ctx, tree, parent, message, q.Brief.Who)
}

func (q *Queue) facts(tree git.ID) trailer.Facts {
	return trailer.Facts{Run: q.Brief.RunID, Pass: q.State.Iteration, Tree: tree}
}

// LandNotes gives a commit of their own to the notes that no landing has carried. It is for the end of a run.
func (q *Queue) LandNotes(ctx context.Context) error {
	s := q.State
	if s.Noted == "" || s.BaselineFailing {
		return nil
	}
	notes, work := s.Base(), s.Work
	if work.Commit != notes.Commit {
		var err error
		work.Commit, err = q.commit(ctx, work.Commit, notes.Commit, unverifiedSubject)
		if err != nil {
			return err
		}
	}
	err := q.Land(ctx, Proposal{Work: notes, Accepted: func() { s.Work = work }})
	if IsRefusal(err) {
		return fmt.Errorf("the last notes did not land: %w", err)
	}
	return err
}
