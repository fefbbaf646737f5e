package rescue

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/testkit/gittest"
	"github.com/ralph-box/ralph-box/sandbox"
)

// losing is a base whose box is lost once the agent has begun, and an engine
// that finds in each volume a tree of the same name.
type losing struct {
	volume string
	draft  *sandbox.Work
}

func (l *losing) Agent(_ context.Context, job sandbox.Job) (sandbox.Result, sandbox.Work, error) {
	l.draft = job.Draft
	err := job.Began(sandbox.Worktree{Volume: l.volume, Base: "base of " + l.volume})
	return sandbox.Result{}, sandbox.Work{}, errors.Join(err, sandbox.ErrLost)
}

func (*losing) Rescue(_ context.Context, w sandbox.Worktree, _ sandbox.Source) (sandbox.Work, error) {
	return sandbox.Work{Tree: git.ID(w.Volume)}, nil
}

func (*losing) RemoveWithin(context.Context, sandbox.Resource) error { return nil }

func TestEachLaneTakesUpItsOwnWork(t *testing.T) {
	run := record.Run{Dir: t.TempDir()}
	repo := gittest.New(t)
	repo.Git("init", "--bare", run.Path(record.PrivateRepo))
	try := func(lane int, commit git.ID) *sandbox.Work {
		box := &losing{volume: fmt.Sprint("volume ", lane)}
		a := Attempt{Run: run, Engine: box, Environ: repo.Env, Lane: lane, Task: "task", Say: func(string) {}}
		if _, _, err := a.Agent(t.Context(), box, sandbox.Job{Commit: commit}); !errors.Is(err, sandbox.ErrLost) {
			t.Fatal(err)
		}
		return box.draft
	}
	for _, lane := range []int{0, 2, 10} {
		if draft := try(lane, "start"); draft != nil {
			t.Errorf("lane %d began with %+v", lane, draft)
		}
	}
	if Needs(run, "volume 10") != "base of volume 10" || !Awaits(run, "base of volume 2") || Needs(run, "other") != "" {
		t.Error("a lane's volume or base is not known to be needed")
	}
	for _, lane := range []int{0, 2, 10} {
		if draft := try(lane, "start"); draft == nil || string(draft.Tree) != fmt.Sprint("volume ", lane) {
			t.Errorf("lane %d went on from %+v", lane, draft)
		}
	}
	if err := Forget(run); err != nil {
		t.Fatal(err)
	}
	want := []Draft{{2, "volume 2", "start"}, {10, "volume 10", "start"}}
	if got := Exported(run); !slices.Equal(got, want) {
		t.Errorf("exported %v", got)
	}
	if err := ForgetLane(run, 2); err != nil || Awaits(run, "base of volume 2") {
		t.Errorf("lane 2 is not forgotten: %v", err)
	}
	if draft := try(10, "another"); draft != nil {
		t.Errorf("another commit went on from %+v", draft)
	}
}
