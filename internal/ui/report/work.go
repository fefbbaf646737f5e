package report

import (
	"context"
	"fmt"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/record"
)

// Change is a stretch of a run's work, in its private repository.
type Change struct {
	Title    string
	From, To git.ID
}

// hasUnverified reports whether the worktree holds a commit that has not landed.
func hasUnverified(s record.State) bool {
	return s.Work.Commit != "" && s.Work.Commit != s.Base().Commit
}

// laneWork lists the commits that lanes hold, and that have not landed.
func laneWork(s record.State) (changes []Change) {
	for _, h := range s.InHand {
		if h.Work.Commit == "" || h.Work.Commit == h.Base().Commit {
			continue
		}
		name := "an item that has left the plan"
		for _, item := range s.Items {
			if item.Key == h.Cycle.Key {
				name = ItemName(item.ID, item.Title)
			}
		}
		changes = append(changes, Change{name, h.Base().Commit, h.Work.Commit})
	}
	return changes
}

// Unverified lists the work that never passed: the worktree's, each lane's, then that of each item set aside.
func Unverified(ctx context.Context, repo *git.Private, s record.State) ([]Change, error) {
	var changes []Change
	if hasUnverified(s) {
		changes = append(changes, Change{"unverified work", s.Base().Commit, s.Work.Commit})
	}
	for _, c := range laneWork(s) {
		changes = append(changes, Change{"unverified work on " + c.Title, c.From, c.To})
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
