package record

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/plan"
	"github.com/ralph-box/ralph-box/internal/text/shellword"
)

// Find returns the item that the operator means: by its id, or by a part of a title that only one item has.
// Items with the same title and no id are told apart by their keys.
func (s *State) Find(query string) (*Item, error) {
	wanted := strings.ToLower(strings.TrimSpace(query))
	tests := []func(Item) bool{
		func(i Item) bool { return i.Key == query },
		func(i Item) bool { return strings.ToLower(i.ID) == wanted },
		func(i Item) bool { return strings.ToLower(i.Title) == wanted },
		func(i Item) bool { return strings.Contains(strings.ToLower(i.Title), wanted) },
	}
	for _, test := range tests {
		var found []*Item
		for i := range s.Items {
			if wanted != "" && test(s.Items[i]) {
				found = append(found, &s.Items[i])
			}
		}
		switch {
		case len(found) == 1:
			return found[0], nil
		case len(found) > 1:
			return nil, ambiguous(query, found)
		}
	}
	return nil, hint.Errorf("give an id, or a part of a title; `ralph-box status` lists the items",
		"no item of the plan is called %q", query)
}

func ambiguous(query string, found []*Item) error {
	var names []string
	for _, item := range found[:min(len(found), 5)] {
		name := fmt.Sprintf("%q", item.Title)
		if slices.ContainsFunc(found, func(other *Item) bool { return other != item && other.Title == item.Title }) {
			name += " (" + shellword.Word(item.Key) + ")"
		}
		names = append(names, name)
	}
	return hint.Errorf("give more of the title, the id, or the key in brackets",
		"%q fits %d items, such as %s", query, len(found), strings.Join(names, ", "))
}

// Handle returns a short word for a shell, by which [State.Find] finds the item.
func (s *State) Handle(item Item) string {
	words := strings.Fields(item.Title)
	start := strings.Join(words[:min(len(words), 4)], " ")
	for _, name := range []string{item.ID, start, item.Title} {
		if found, err := s.Find(name); err == nil && found.Key == item.Key && name[0] != '-' {
			return shellword.Word(name)
		}
	}
	return shellword.Word(item.Key)
}

// Held is an item that was set aside, and waits for the operator.
type Held struct {
	Task
	Reason  string `json:"reason"`
	Said    string `json:"said,omitempty"` // the agent's own words
	Command string `json:"command"`        // that answers them
}

// maxHeld bounds the list in status.json, and the time that it takes to make.
const maxHeld = 20

// Held lists the first of the items that are set aside.
func (s *State) Held() (held []Held) {
	for _, item := range s.Items {
		if item.State == plan.SetAside && len(held) < maxHeld {
			held = append(held, s.HeldOf(item))
		}
	}
	return held
}

// HeldOf describes an item that is set aside.
func (s *State) HeldOf(item Item) Held {
	h := Held{Task{item.ID, item.Title}, item.Reason, item.Said, "ralph-box retry " + s.Handle(item)}
	if item.Asked {
		h.Reason = AgentIsBlocked // an earlier run's note repeats the words
		h.Command += " --answer '…'"
	}
	return h
}

// AgentIsBlocked is the reason of an item whose agent has asked a question.
const AgentIsBlocked = "the agent is blocked"

// RecoverCommits fills in the items' commits from the journal, for a record that does not list them.
func (s *State) RecoverCommits(journal []Pass) {
	for i, item := range s.Items {
		if len(item.Commits) > 0 || item.Commit == "" {
			continue
		}
		for _, p := range journal {
			if p.ExitReason == Landed && p.Commit != "" && p.Task != nil && *p.Task == (Task{item.ID, item.Title}) {
				s.Items[i].Commits = append(s.Items[i].Commits, p.Commit)
			}
		}
	}
}

// Lift takes back this run's set-aside of the item.
func (i *Item) Lift() {
	i.State = plan.Open
	i.Reason = ""
	i.Pass = 0
}

// MayRetry returns an error if there is nothing of the item to try again.
func (i *Item) MayRetry() error {
	if i.State == plan.Done {
		return hint.Errorf("`ralph-box drop` takes its work back, and it can then be retried", "%q is done", i.Title)
	}
	return nil
}

// MayDrop returns an error if an item must stay.
func (s *State) MayDrop(item Item) error {
	for _, other := range s.Items {
		shares := slices.ContainsFunc(other.Commits, func(c git.ID) bool { return slices.Contains(item.Commits, c) })
		depends := item.ID != "" && slices.Contains(other.DependsOn, item.ID)
		switch {
		case other.Key == item.Key:
		case depends && other.State == plan.Done:
			return hint.Errorf("drop that one first: ralph-box drop "+s.Handle(other),
				"%q is done, and depends on %q", other.Title, item.Title)
		case shares:
			return hint.Errorf("add an item that asks for it to be taken out",
				"%q landed in one commit with %q", item.Title, other.Title)
		}
	}
	if item.State == plan.Done && len(item.Commits) == 0 && item.Grade == "" {
		return hint.Errorf("add an item that asks for it to be taken out",
			"no run on this machine landed %q, so its commits are not known", item.Title)
	}
	return nil
}

// Finish forgets what stood in the way of an item that is now done.
func (i *Item) Finish() {
	i.Asked = false
	i.Said = ""
	i.Saved = ""
	i.SavedOn = ""
}
