package gc

import (
	"os"
	"slices"
	"testing"

	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/testkit/recordtest"
	"github.com/ralph-box/ralph-box/sandbox"
)

func TestAWorktreeThatCannotBeExportedStaysWithItsBase(t *testing.T) {
	run := recordtest.Busy(t)
	run.End(record.Stopped, "stopped")
	const note = `{"worktree": {"volume": "work", "base": "base"}}`
	if err := os.WriteFile(run.Path("attempt.json"), []byte(note), 0o600); err != nil {
		t.Fatal(err)
	}
	var removed []string
	engine := fakeEngine{
		resources: []sandbox.Resource{
			{Kind: sandbox.Volume, ID: "other", Run: run.ID},
			{Kind: sandbox.Volume, ID: "work", Run: run.ID},
			{Kind: sandbox.BaseImage, ID: "base", Run: run.ID},
		},
		removed: func(r sandbox.Resource) { removed = append(removed, r.ID) },
	}
	Sweep(t.Context(), run.Store, engine, run.Repo.Env, "")
	for _, force := range []bool{false, true} {
		options := Options{Store: run.Store, Engine: engine, Env: run.Repo.Env, Force: force}
		if _, err := Collect(t.Context(), options); err != nil {
			t.Fatal(err)
		}
	}
	if want := []string{"other", "other", "other", "work", "base"}; !slices.Equal(removed, want) {
		t.Errorf("a sweep, gc and gc --force removed %q, want %q", removed, want)
	}
}
