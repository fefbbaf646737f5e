package git

import (
	"fmt"
	"testing"
)

func TestChangedLinesOfSeveralSpans(t *testing.T) {
	f := setup(t)
	one := ID(f.Commit("one", files{"a.txt": "x\ny\n", "tab\tin name": "z\n", "bin": "\x00"}))
	f.Git("mv", "dir/b.txt", "moved.txt")
	two := ID(f.Commit("two", nil))
	got := must(f.c.ChangedLines(t.Context(), []Span{{f.base, one}, {one, one}, {one, two}, {f.base, two}}))
	equal(t, fmt.Sprint(got[:3]), "[[{a.txt 2 1} {bin 0 0} {tab\tin name 1 0}] [] [{moved.txt 0 0}]]")
	equal(t, len(got[3]), 4)
}
