package gc

import (
	"context"
	"errors"
	"os"
	"testing"
	"time"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/testkit/recordtest"
	"github.com/ralph-box/ralph-box/sandbox"
)

type fakeEngine struct {
	resources []sandbox.Resource
	removed   func(sandbox.Resource)
}

func (f fakeEngine) Owned(context.Context) ([]sandbox.Resource, error) { return f.resources, nil }
func (f fakeEngine) Measure(context.Context, []sandbox.Resource) error { return nil }

func (f fakeEngine) RemoveWithin(_ context.Context, r sandbox.Resource) error {
	f.removed(r)
	return nil
}

func (f fakeEngine) Rescue(context.Context, sandbox.Worktree, sandbox.Source) (sandbox.Work, error) {
	return sandbox.Work{}, errors.New("the box died")
}

func TestARunThatResumesDuringGCKeepsItsThings(t *testing.T) {
	run := recordtest.Bare(t)
	run.State.BaseImage = "its earlier base"
	run.End(record.Stopped, "stopped")
	engine := fakeEngine{
		resources: []sandbox.Resource{
			{Kind: sandbox.Container, Run: "gone"},
			{Kind: sandbox.Volume, Run: run.ID},
			{Kind: sandbox.BaseImage, ID: "another", Run: "gone"},
		},
		removed: func(r sandbox.Resource) {
			w, err := run.Hold()
			if err != nil || r.Kind != sandbox.Container {
				t.Fatalf("removed a %s: %v", r.Kind, err)
			}
			t.Cleanup(func() { w.Close() })
		},
	}
	result, err := Collect(t.Context(), Options{Store: run.Store, Engine: engine})
	if err != nil || len(result.Removed) != 1 || len(result.Kept) != 2 {
		t.Errorf("%+v, %v", result, err)
	}
}

func TestOldWorkStaysUntilItIsSavedElsewhere(t *testing.T) {
	run := recordtest.Busy(t)
	run.Status.UpdatedAt = time.Now().Add(-MaxAge - time.Hour)
	run.End(record.Stopped, "blocked")
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	want := func(stays bool, why string) {
		t.Helper()
		run.Write()
		result, err := Collect(t.Context(), Options{Store: run.Store, Env: run.Repo.Env, DryRun: !stays})
		_, gone := os.Stat(run.Dir)
		if err != nil || gone != nil || stays != (len(result.Kept) == 1) || stays == (len(result.Removed) == 1) {
			t.Fatalf("%s: %+v, %v, %v", why, result, err, gone)
		}
	}
	s, work, aside := &run.State, run.State.Work, run.State.Items[1].Saved
	s.Items[1].Saved = ""
	want(true, "unverified work")
	s.Work, s.Items[1].Saved = s.Landed, aside
	want(true, "an item set aside")
	s.Items[1].Saved, s.Work.Untracked = "", map[string][]byte{"plan.md": []byte("notes")}
	want(true, "unverified loop files")
	s.Work, s.Landing = s.Landed, &record.Landing{}
	want(true, "a landing cut short")

	checkout, err := git.Open(t.Context(), run.Repo.Dir, run.Repo.Env)
	must(err)
	private, err := git.OpenPrivate(t.Context(), run.Path(record.PrivateRepo), run.Env)
	must(err)
	must(checkout.Keep(t.Context(), private, "kept", work.Commit))
	s.Kept = git.KeepPrefix + "kept"
	want(false, "a landing kept under a ref")
	s.Work = work
	want(true, "unverified work on no branch")
	run.Repo.Git("branch", s.Branch, string(work.Commit))
	want(false, "unverified work that the operator put on the branch")
}

type unmeasurable struct{ fakeEngine }

func (unmeasurable) Measure(context.Context, []sandbox.Resource) error {
	return errors.New("a disk usage operation is already running")
}

func TestAnEngineThatWillNotMeasureIsStillCleaned(t *testing.T) {
	resources := []sandbox.Resource{{Kind: sandbox.Volume, Run: "gone"}}
	engine := unmeasurable{fakeEngine{resources, func(sandbox.Resource) {}}}
	result, err := Collect(t.Context(), Options{Store: recordtest.Bare(t).Store, Engine: engine})
	if err != nil || len(result.Removed) != 1 || result.Unmeasured == "" {
		t.Errorf("%+v, %v", result, err)
	}
}
