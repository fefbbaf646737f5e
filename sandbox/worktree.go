package sandbox

import (
	"context"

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

func (b *Base) agentSpec(base snapshot) boxSpec {
	s := b.boxOf(roleAgent, base)
	s.volume = b.worktree.volume
	return s
}

func (b *Base) swapWorktree(next *worktree) (was *worktree) {
	b.mu.Lock()
	defer b.mu.Unlock()
	was, b.worktree = b.worktree, next
	return was
}

// Rollback throws the worktree away. The next agent gets one seeded from the base.
func (b *Base) Rollback() {
	w := b.swapWorktree(nil)
	e := b.engine
	if w == nil {
		return
	}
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
// On a cluster, that box fills it from the base's pack.
func (b *Base) newWorktree(ctx context.Context, base snapshot) error {
	if err := b.newVolume(ctx, base); err != nil || base.files < manyFiles || b.engine.cfg.Cluster != nil {
		return err
	}
	spec := b.agentSpec(base)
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
		return b.newVolume(ctx, base)
	}
	return err
}

func (b *Base) newVolume(ctx context.Context, base snapshot) error {
	e := b.engine
	name := e.uniqueName("worktree")
	if err := e.backend.createVolume(ctx, name, b.boxOf(roleAgent, base)); err != nil {
		return err
	}
	b.swapWorktree(&worktree{volume: name, holds: base.commit})
	return nil
}
