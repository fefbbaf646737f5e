package main

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/ralph-box/ralph-box/internal/testkit/recordtest"
)

func TestPlanShowSaysWhatMayOverlap(t *testing.T) {
	run := recordtest.Bare(t)
	file := filepath.Join(t.TempDir(), "plan.md")
	if err := os.WriteFile(file, []byte("- [ ] T1 a\n- [ ] T2 [P] b\n- [ ] [P] c\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	showsInOrder(t, observe(t, run, "plan", "show", file), "in 2 rounds:\n    1  T1\n    2  T2, line 3\n")
	d := shownJSON[struct {
		Order  []string
		Waves  [][]string
		Marked bool
	}](t, observe(t, run, "plan", "show", file, "--json"))
	if !d.Marked || len(d.Waves) != 2 || !slices.Equal(d.Waves[1], d.Order[1:]) {
		t.Errorf("%+v", d)
	}
}
