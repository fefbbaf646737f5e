package report

import (
	"context"
	"fmt"
	"slices"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/record"
)

// Change is a stretch of a run's work, in its private repository.
type Change struct {
	Title    string
	From, To git.ID
}

// hasUnverified reports whether a worktree holds a commit that has not landed.
func hasUnverified(s record.State) bool {
	return slices.ContainsFunc(s.Hands(), (*record.InHand).IsUnverified)
}

// laneItem names the item that a lane has in hand. It is "" in a run with one lane.
func laneItem(s record.State, h *record.InHand) string {
	item, err := s.Find(h.Cycle.Key)
	if err != nil || len(s.InHand) == 0 {
		return ""
	}
	return ItemName(item.ID, item.Title)
}

// Unverified lists the work that never passed: each worktree's, then that of each item set aside.
func Unverified(ctx context.Context, repo *git.Private, s record.State) ([]Change, error) {
	var changes []Change
	for _, h := range s.Hands() {
		title := "unverified work"
		if name := laneItem(s, h); name != "" {
			title += " on " + name
		}
		if h.IsUnverified() {
			changes = append(changes, Change{title, h.Base().Commit, h.Work.Commit})
		}
	}
	for _, item := range s.Items {
		if item.Saved == "" {
			continue
		}
		title := "set aside: " + ItemName(item.ID, item.Title)
		if item.SavedOn != "" {
			changes = append(changes, Change{title, item.SavedOn, item.Saved})
			continue
		}
		parent, err := repo.Parent(ctx, item.Saved)
		if err != nil {
			return nil, err
		}
		if parent == "" {
			return nil, fmt.Errorf("the saved work of item %s has no parent commit", item.ID)
		}
		changes = append(changes, Change{title, parent, item.Saved})
	}
	return changes, nil
}
