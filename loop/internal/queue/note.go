package queue

import (
	"context"
	"errors"
	"maps"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/loop/internal/crashpoint"
	"github.com/ralph-box/ralph-box/loop/internal/repo"
	"github.com/ralph-box/ralph-box/loop/internal/schedule"
)

// LandNote proposes the host's own edit of a loop file. One that cannot be made, or is red, is only warned of.
func (q *Queue) LandNote(ctx context.Context, n *schedule.Note) error {
	files := q.Brief.Files
	landed, err := files.ReadFrom(ctx, q.Private, q.State.Landed, n.File)
	if err != nil {
		return err
	}
	data, err := n.Edit(landed)
	if err != nil {
		q.Report.Warn("%s could not be added to %s: %v", n.What, n.File, err)
		return q.Save()
	}
	if n.File == files.Plan { // the checks may take long, and after a crash the board knows that this note is owed
		if err := q.Save(); err != nil {
			return err
		}
		crashpoint.At("note")
	}
	work, err := q.withNote(ctx, n, data)
	if err != nil {
		return err
	}
	err = q.Land(ctx, Proposal{Work: work, Accepted: n.Accepted})
	if errors.Is(err, ErrRed) {
		q.Report.Warn("a note could not be added to %s: %v", n.File, err)
		return q.Save()
	}
	return err
}

// withNote is the landed snapshot, with the note's file replaced by data.
func (q *Queue) withNote(ctx context.Context, n *schedule.Note, data []byte) (record.Snapshot, error) {
	landed := q.State.Landed
	work := record.Snapshot{Commit: landed.Commit, Untracked: map[string][]byte{}}
	maps.Copy(work.Untracked, landed.Untracked)
	if q.Brief.Files.IsUntracked(n.File) {
		work.Untracked[n.File] = data
		return work, nil
	}
	tree, err := q.Private.Edit(ctx, landed.Commit, git.Set(n.File, data))
	if err != nil {
		return work, err
	}
	message := q.Report.Filter().Subject(n.Subject) + "\n\n" + repo.Trailers(q.Brief.RunID, q.State.Iteration)
	work.Commit, err = q.Private.Commit(ctx, tree, landed.Commit, message, q.Brief.Who)
	return work, err
}
