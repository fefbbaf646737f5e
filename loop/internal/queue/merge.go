package queue

import (
	"bytes"
	"context"
	"maps"
	"slices"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/plan"
	"github.com/ralph-box/ralph-box/internal/record"
)

// merge returns onto with what work changed since from, as a snapshot of a tree. It always merges from the
// work's own start: to take the work's whole tree would undo all that has landed since.
// A file in conflict has markers, or is as onto has it.
func (q *Queue) merge(ctx context.Context, from, onto, work record.Snapshot) (record.Snapshot, []string, error) {
	tree, conflicts, err := q.Private.MergeMarked(ctx, from.Commit, onto.Commit, work.Commit, q.loopFiles())
	if err != nil {
		return record.Snapshot{}, nil, err
	}
	merged := record.Snapshot{Untracked: maps.Clone(onto.Untracked), Messages: work.Messages}
	var edits []git.Edit
	for _, name := range q.Brief.Files.Writable() {
		var sides [3][]byte
		for i, side := range []record.Snapshot{from, onto, work} {
			sides[i], err = q.Brief.Files.ReadFrom(ctx, q.Private, side, name)
			if err != nil {
				return merged, nil, err
			}
		}
		data, fits := q.mergeLoopFile(name, sides[0], sides[1], sides[2])
		switch {
		case !fits:
			conflicts = append(conflicts, name)
		case bytes.Equal(data, sides[1]):
		case q.Brief.Files.IsUntracked(name):
			merged.Untracked = with(merged.Untracked, name, data)
		default:
			edits = append(edits, git.Set(name, data))
		}
	}
	merged.Commit, err = q.Private.Edit(ctx, tree, edits...)
	return merged, conflicts, err
}

func with(files map[string][]byte, name string, data []byte) map[string][]byte {
	edited := map[string][]byte{}
	maps.Copy(edited, files)
	edited[name] = data
	return edited
}

// mergeLoopFile merges by meaning, since ticks on neighbouring lines would conflict as text, and so would two appends.
func (q *Queue) mergeLoopFile(name string, base, landed, own []byte) (data []byte, fits bool) {
	switch {
	case bytes.Equal(base, own):
		return landed, true
	case name != q.Brief.Files.Plan:
		return plan.MergeLaneNotes(base, landed, own), true
	}
	var plans [3]*plan.Plan
	for i, side := range [][]byte{base, landed, own} {
		parsed, err := plan.Parse(name, side)
		if err != nil || side == nil {
			return nil, false
		}
		plans[i] = parsed
	}
	merged, err := plan.MergeLane(plans[0], plans[1], plans[2])
	return merged.Data, err == nil
}

// Rebase brings an item's unverified work level with the branch. It returns the files that are then in conflict.
func (q *Queue) Rebase(ctx context.Context, h *record.InHand) (conflicts []string, err error) {
	s := q.State
	work := s.Base()
	if h.Base().Same(work) && h.Landed.Commit == s.Landed.Commit {
		return nil, nil
	}
	if !h.Work.Same(h.Base()) {
		work, conflicts, err = q.merge(ctx, h.Base(), s.Base(), h.Work)
		if err == nil && len(conflicts) > 0 {
			work, err = q.untick(ctx, work)
		}
		if err == nil {
			work.Commit, err = q.commit(ctx, work.Commit, s.Landed.Commit, unverifiedSubject)
		}
		if err != nil {
			return nil, err
		}
	}
	if err := q.MoveStart(ctx, h); err != nil {
		return nil, err
	}
	h.Landed, h.Noted, h.Work = s.Landed, s.Noted, work
	return conflicts, nil
}

// untick takes back the marks of work that is in conflict: they spoke for a change of which a part may now be gone.
func (q *Queue) untick(ctx context.Context, work record.Snapshot) (record.Snapshot, error) {
	files := q.Brief.Files
	landed, err := files.PlanFrom(ctx, q.Private, q.State.Base())
	if err != nil {
		return work, err
	}
	own, err := files.ReadFrom(ctx, q.Private, work, files.Plan)
	if err != nil {
		return work, err
	}
	data := landed.Bytes()
	reviewed, unreadable := plan.Review(landed, own, plan.Rules{Name: files.Plan})
	if unreadable == nil && len(reviewed.Violations) == 0 {
		data = reviewed.Data
	}
	if files.IsUntracked(files.Plan) {
		work.Untracked = with(work.Untracked, files.Plan, data)
		return work, nil
	}
	work.Commit, err = q.Private.Edit(ctx, work.Commit, git.Set(files.Plan, data))
	return work, err
}

// MoveStart gives the start of an item's cycle all that others have landed since the item last saw the branch.
// So what lies between that start and the branch stays the item's own, for its reviewers and its evidence.
func (q *Queue) MoveStart(ctx context.Context, h *record.InHand) error {
	seen, now := h.Landed.Commit, q.State.Landed.Commit
	switch {
	case h.Cycle.Start == seen:
		h.Cycle.Start = now
	case seen != now:
		tree, conflicts, err := q.Private.Merge(ctx, seen, now, h.Cycle.Start, q.loopFiles())
		if err != nil || len(conflicts) > 0 {
			return err
		}
		start, err := q.commit(ctx, tree, now, "The branch without one item's work")
		if err != nil {
			return err
		}
		h.Cycle.Start = start
	}
	return nil
}

// Meanwhile returns the start of the diff of what has landed since a commit: of some paths, or of all but loop files.
func (q *Queue) Meanwhile(ctx context.Context, since git.ID, paths []string) (string, error) {
	now := q.State.Landed.Commit
	changes, err := q.Private.Changes(ctx, since, now)
	if err != nil {
		return "", err
	}
	var edits []git.Edit
	for _, c := range changes {
		wanted := len(paths) == 0 || slices.Contains(paths, c.Path)
		if wanted && !slices.Contains(q.loopFiles(), c.Path) && len(edits) < filesShown {
			edits = append(edits, git.Restore(c.Path, now))
		}
	}
	tree, err := q.Private.Edit(ctx, since, edits...)
	if err != nil {
		return "", err
	}
	var diff firstBytes
	err = q.Private.Diff(ctx, &diff, since, tree)
	return diff.String(), err
}

// Bounds on the diff that an agent is shown.
const (
	filesShown = 50
	bytesShown = 16 << 10
)

// firstBytes keeps the whole lines at the start of what is written to it.
type firstBytes struct {
	data []byte
	cut  bool
}

func (f *firstBytes) Write(p []byte) (int, error) {
	room := min(len(p), bytesShown-len(f.data))
	f.data = append(f.data, p[:room]...)
	f.cut = f.cut || room < len(p)
	return len(p), nil
}

func (f *firstBytes) String() string {
	if !f.cut {
		return string(f.data)
	}
	return string(f.data[:bytes.LastIndexByte(f.data, '\n')+1]) + "[cut: `git log -p` has the rest]\n"
}
