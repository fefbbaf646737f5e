package queue

import (
	"errors"
	"maps"
	"path"
	"slices"

	"github.com/ralph-box/ralph-box/internal/plan"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/loop/internal/loopfile"
)

// writeBack updates the operator's untracked loop files. One that they have edited waits until that has been merged.
func (q *Queue) writeBack() {
	s := q.State
	q.unwritten = map[string]error{}
	for _, name := range slices.Sorted(maps.Keys(s.Landed.Untracked)) {
		data, known := s.Landed.Untracked[name], s.Files.Untracked[name]
		if record.Digest(data) == known {
			continue
		}
		if err := q.replace(name, known, data); err != nil {
			q.unwritten[name] = err
			continue
		}
		s.Files.See(name, data)
	}
}

// SaveUnwritten puts in the record each loop file that the checkout did not get, and says so. It is for a run's end.
func (q *Queue) SaveUnwritten() {
	for _, name := range slices.Sorted(maps.Keys(q.unwritten)) {
		copyName := "files/" + path.Base(name)
		err := errors.Join(q.unwritten[name], q.Record.Save(copyName, q.State.Landed.Untracked[name]))
		q.Report.Warn("%s is left as it is, since %v; the verified one is %s in the run's folder", name, err, copyName)
	}
}

// replace writes a file of the checkout, but never over an edit of the operator's. known is its last digest.
func (q *Queue) replace(name, known string, data []byte) error {
	if q.Brief.SharesPlan {
		return errors.New("another run was writing to it")
	}
	current, err := loopfile.ReadOwn(q.Checkout, name, plan.MaxSize)
	if err != nil {
		return err
	}
	real, _ := q.Checkout.Resolve(name) // a name that does not resolve is not this file any more
	switch now := record.Digest(current); {
	case real == name && now == record.Digest(data): // it was written just before a crash
		return nil
	case real == name && now == known:
		return q.Writer.WriteFile(name, data)
	}
	return errors.New("it was edited during the run")
}
