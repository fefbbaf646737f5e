package git

import (
	"fmt"
	"testing"
)

func TestLogListsWhatOneCommitHasAndAnotherLacks(t *testing.T) {
	f := setup(t)
	head := func() ID { return ID(f.Git("rev-parse", "HEAD")) }
	treeOf := func(commit ID) ID { return ID(f.Git("rev-parse", string(commit)+"^{tree}")) }
	f.Git("config", "log.showSignature", "true")
	f.Git("switch", "--quiet", "-c", "side")
	f.Commit("Add é\n\ncommit x\n\nRalph-Run: r", files{"c.txt": "c\n"})
	side := head()
	f.Git("switch", "--quiet", "main")
	f.Git("merge", "--quiet", "--no-ff", "-m", "Merge", "side")

	want := []Logged{
		{side, treeOf(side), f.base, nil, "Add é\n\ncommit x\n\nRalph-Run: r\n"},
		{head(), treeOf(head()), f.base, []ID{side}, "Merge\n"},
	}
	equal(t, fmt.Sprint(must(f.c.Log(t.Context(), f.base, head()))), fmt.Sprint(want))
	equal(t, len(must(f.c.Log(t.Context(), head(), side))), 0)
	equal(t, must(f.c.Log(t.Context(), "", side))[0].Parent, "")
	says(t, errOf(f.c.Log(t.Context(), "--all", side)), "not a git object id")
}
