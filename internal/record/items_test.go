package record

import (
	"slices"
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/internal/git"
)

func TestAnItemIsFoundByItsIdOrByAPartOfItsTitleAndAlwaysByItsHandle(t *testing.T) {
	s := State{Items: []Item{
		{Key: "k1", ID: "T1", Title: "Add tax"}, {Key: "k2", ID: "T10", Title: "Add tax tables for T1"},
		{Key: "k3", Title: "Write tests"}, {Key: "k4", Title: "Write tests"}, {Key: "k5", Title: "--help is Wrong"},
	}}
	for query, want := range map[string]string{
		"t1": "k1", "ADD TAX": "k1", " tables ": "k2", "k4": "k4", "wrong": "k5",
		"tax": "fits 2 items", "Write tests": "(k4)", "nothing": "no item", "": "no item",
	} {
		item, err := s.Find(query)
		if (err == nil && item.Key != want) || (err != nil && !strings.Contains(err.Error(), want)) {
			t.Errorf("%q: got %v, %v; want %s", query, item, err, want)
		}
	}
	for i, want := range []string{"T1", "T10", "k3", "k4", "k5"} {
		if got := s.Handle(s.Items[i]); got != want {
			t.Errorf("the handle of %+v is %s", s.Items[i], got)
		}
	}
}

func TestAnItemsCommitsAreRecoveredFromTheJournalOfARecordThatListsNone(t *testing.T) {
	s := State{Items: []Item{{Title: "one", Commit: "c"}, {Title: "dropped"}}}
	one, dropped := &Task{Title: "one"}, &Task{Title: "dropped"}
	s.RecoverCommits([]Pass{
		{Task: one, Commit: "a", ExitReason: Landed}, {Task: one, Commit: "b", ExitReason: CheckFailed},
		{Task: one, Commit: "c", ExitReason: Landed}, {Task: dropped, Commit: "d", ExitReason: Landed},
	})
	if !slices.Equal(s.Items[0].Commits, []git.ID{"a", "c"}) || s.Items[1].Commits != nil {
		t.Errorf("got %+v", s.Items)
	}
}
