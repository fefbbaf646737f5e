package worker

import (
	"context"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/loop/internal/phrase"
)

const maxMarkedFile = 64 << 20

// failOnMarkers turns a candidate red that still has the markers of a conflict, which no check need notice.
func (v verifier) failOnMarkers(ctx context.Context) (red bool, err error) {
	if v.c.start.Commit == v.Task.Base.Commit { // only unverified work can have been given any
		return false, nil
	}
	tree, err := v.Private.Tree(ctx, v.c.tree)
	if err != nil {
		return false, err
	}
	defer tree.Close()
	var marked []string
	for _, change := range v.c.changes {
		data, _ := tree.ReadFile(change.Path, maxMarkedFile) // git marks nothing else
		if git.HasMarkers(data) {
			marked = append(marked, change.Path)
		}
	}
	if len(marked) == 0 {
		return false, nil
	}
	v.advice = "It still has the markers of a conflict in " + phrase.Some(marked) + ". Keep what both sides meant, " +
		"and take the markers out."
	v.record.Checks = append(v.record.Checks, record.Check{Name: "the look for conflicts", Result: "found markers"})
	v.View.Found(v.advice)
	v.failCheck()
	return true, nil
}
