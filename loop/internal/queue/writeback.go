package queue

import (
	"errors"
	"maps"
	"path"
	"slices"

	"github.com/ralph-box/ralph-box/internal/plan"
	"github.com/ralph-box/ralph-box/loop/internal/loopfile"
)

// writeBack updates the operator's untracked loop files. One that cannot be updated is saved in the record.
func (q *Queue) writeBack() {
	s := q.State
	for _, name := range slices.Sorted(maps.Keys(s.Landed.Untracked)) {
		data, known := s.Landed.Untracked[name], s.Files.Untracked[name]
		if loopfile.Digest(data) == known {
			continue
		}
		if err := q.replace(name, known, data); err != nil {
			copyName := "files/" + path.Base(name)
			err = errors.Join(err, q.Record.Save(copyName, data))
			q.Report.Warn("%s is left as it is, since %v; the verified one is %s in the run's folder",
				name, err, copyName)
			continue
		}
		s.Files.Untracked[name] = loopfile.Digest(data)
	}
}

// replace writes a file of the checkout, but never over an edit of the operator's. known is its last digest.
func (q *Queue) replace(name, known string, data []byte) error {
	current, err := loopfile.ReadOwn(q.Checkout, name, plan.MaxSize)
	if err != nil {
		return err
	}
	real, _ := q.Checkout.Resolve(name) // a name that does not resolve is not this file any more
	switch now := loopfile.Digest(current); {
	case real == name && now == loopfile.Digest(data): // it was written just before a crash
		return nil
	case real == name && now == known:
		return q.Writer.WriteFile(name, data)
	}
	return errors.New("it was edited during the run")
}
