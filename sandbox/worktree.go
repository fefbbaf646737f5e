package sandbox

import (
	"context"

	"github.com/docker/docker/api/types/volume"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/guest/link"
)

// manyFiles is how many tracked files make it worth a box to seed a worktree.
const manyFiles = 2000

// worktree is a volume that outlasts the agent boxes that mount it, so that
// ignored files such as build output last from pass to pass. Its tracked files
// are set from the host's commit each time.
type worktree struct {
	volume string
	holds  git.ID // the commit whose files it is known to hold, or ""
	used   *box   // the last box that ran an agent on it
	next   *pending
}

func (b *Base) agentSpec() boxSpec {
	return boxSpec{role: roleAgent, image: b.snapshot.id, user: b.user, volume: b.worktree.volume}
}

// Rollback throws the worktree away. The next agent gets one seeded from the base.
func (b *Base) Rollback() {
	w := b.worktree
	e := b.engine
	if w == nil {
		return
	}
	b.worktree = nil
	nextGone := w.next.discard(e)
	e.background.Go(func() {
		<-nextGone
		if w.used != nil {
			<-w.used.gone
		}
		_ = e.Remove(Resource{Kind: Volume, ID: w.volume}) // Close sweeps again, and reports
	})
}

// Holds tells the Base that commit has exactly the tree that Agent last
// returned, which saves the next box from comparing every file.
func (b *Base) Holds(commit git.ID) {
	if b.worktree != nil {
		b.worktree.holds = commit
	}
}

// newWorktree makes the volume. The engine fills an empty one from the base
// when a box first mounts it, file by file; the guest is quicker with many.
func (b *Base) newWorktree(ctx context.Context) error {
	if err := b.newVolume(ctx); err != nil || b.snapshot.files < manyFiles {
		return err
	}
	spec := b.agentSpec()
	spec.role = rolePrepare
	spec.seeds = true
	spec.alone = true
	box, err := b.engine.startBox(ctx, spec)
	if err != nil {
		return err
	}
	err = box.boundedGit(ctx, func(ctx context.Context) error {
		_, err := box.ask(ctx, link.Request{Seed: true})
		return err
	})
	box.discard()
	b.worktree.used = box
	if boxFailed(err) { // as on a file that its owner may not read
		b.Rollback()
		return b.newVolume(ctx)
	}
	return err
}

func (b *Base) newVolume(ctx context.Context) error {
	e := b.engine
	made, err := e.createVolume(ctx, e.uniqueName("worktree"), e.labels(roleAgent))
	if err != nil {
		return failed(ctx, "creating the worktree", err)
	}
	b.worktree = &worktree{volume: made.Name, holds: b.snapshot.commit}
	return nil
}

func (e *Engine) createVolume(ctx context.Context, name string, labels map[string]string) (volume.Volume, error) {
	return callToCompletion(ctx, e, requestTimeout, func(ctx context.Context) (volume.Volume, error) {
		return e.docker.VolumeCreate(ctx, volume.CreateOptions{Name: name, Labels: labels})
	})
}
