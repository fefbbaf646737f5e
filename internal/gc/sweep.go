package gc

import (
	"context"
	"time"

	"github.com/ralph-box/ralph-box/internal/environ"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/record/rescue"
	"github.com/ralph-box/ralph-box/sandbox"
)

// Sweep removes the containers, volumes and private bases that no process stands
// behind, and those of the run own, which the caller has just taken up. A worktree
// that holds an agent's work is exported first. It leaves what it cannot do to Collect.
func Sweep(ctx context.Context, store record.Store, engine Engine, env environ.List, own string) {
	resources, err := engine.Owned(ctx)
	if err != nil {
		return
	}
	w := world{now: time.Now(), running: running(resources)}
	unsaved := map[string]bool{} // by run
	for _, r := range resources {
		if r.Shared || (unsaved[r.Run] && r.Kind == sandbox.BaseImage) {
			continue
		}
		w.runs, err = liveness(store)
		if err != nil || (r.Run != own && w.live(r.Run)) {
			continue
		}
		if export(ctx, store, engine, env, r) != nil {
			unsaved[r.Run] = true
			continue
		}
		_ = engine.RemoveWithin(ctx, r) // another run may be sweeping too
	}
}

// export saves the work that a resource holds, if any.
func export(ctx context.Context, store record.Store, engine Engine, env environ.List, r sandbox.Resource) error {
	if !holdsWork(store, r) {
		return nil
	}
	return rescue.Export(ctx, store.Run(r.Run), r.ID, engine, env)
}

func holdsWork(store record.Store, r sandbox.Resource) bool {
	return rescue.Needs(store.Run(r.Run), r.ID) != ""
}

// Supersede removes the bases that the run own has replaced with base, unless another run needs them.
func Supersede(ctx context.Context, store record.Store, engine Engine, own string, base *sandbox.Base) {
	superseded, err := base.Superseded(ctx)
	if err != nil {
		return
	}
	for _, r := range superseded {
		w := world{now: time.Now()}
		w.runs, err = liveness(store)
		if err != nil {
			return
		}
		w.runs[own] = run{}
		if w.decideResource(r).remove && !awaited(store, r.ID) {
			_ = engine.RemoveWithin(ctx, r) // the next new base supersedes it again
		}
	}
}

// awaited reports whether an export that is still to come needs a base.
func awaited(store record.Store, base string) bool {
	runs, err := store.Runs()
	for _, r := range runs {
		if rescue.Awaits(r, base) {
			return true
		}
	}
	return err != nil
}
