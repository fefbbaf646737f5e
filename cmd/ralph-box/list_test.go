package main

import (
	"os"
	"testing"
	"time"

	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/testkit/recordtest"
)

func TestListShowsEveryRunEvenOneThatDoesNotOpen(t *testing.T) {
	live := recordtest.Bare(t)
	crashed, broken := live.Another(time.Hour), live.Another(2*time.Hour)
	crashed.Close()
	if err := broken.Save(record.StatusFile, []byte(`{"version":99}`)); err != nil {
		t.Fatal(err)
	}
	showsInOrder(t, observe(t, live, "list"),
		live.ID, "preparing", crashed.ID, "crashed", broken.ID, "unreadable", "format version 99")
	list := shownJSON[[]record.Status](t, observe(t, live, "list", "--json"))
	if len(list) != 3 || list[2].Status != unreadablePhase {
		t.Errorf("%+v", list)
	}
	if err := os.RemoveAll(live.Store.Dir); err != nil {
		t.Fatal(err)
	}
	showsInOrder(t, observe(t, live, "list", "--json"), "[]")
}
