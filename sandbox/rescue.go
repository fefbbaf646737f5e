package sandbox

import (
	"context"
	"errors"
	"io"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/guest/link"
)

// Worktree is all that [Engine.Rescue] needs to know of a worktree in which an
// agent has begun. It can be stored as JSON, for another process.
type Worktree struct {
	Volume     string   `json:"volume"`
	Base       string   `json:"base"`
	BaseCommit git.ID   `json:"base_commit"`
	Runtime    string   `json:"runtime,omitempty"`
	Format     string   `json:"format"`
	Commit     git.ID   `json:"commit"`
	Landed     git.ID   `json:"landed"`
	Exclude    []string `json:"exclude,omitempty"`
	Collect    []string `json:"collect,omitempty"`
}

func (b *Base) describeWorktree(box *box, job Job) Worktree {
	return Worktree{
		Volume: b.worktree.volume, Base: box.base.id, BaseCommit: box.base.commit, Runtime: b.engine.cfg.Runtime,
		Format: b.spec.Format, Commit: job.Commit, Landed: job.Landed, Exclude: job.Exclude, Collect: job.Collect,
	}
}

// abandon gives up the worktree, and leaves its volume for Rescue.
func (b *Base) abandon() {
	w := b.swapWorktree(nil)
	e := b.engine
	w.next.discard(e)
	e.mu.Lock()
	defer e.mu.Unlock()
	e.abandoned[w.volume] = true
}

// Spare has Close leave each worktree that awaits Rescue, and the bases that Rescue needs.
func (e *Engine) Spare() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.sparing = true
}

func (e *Engine) spares(r Resource) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	neededBase := r.Kind == BaseImage && len(e.abandoned) > 0
	return e.sparing && (e.abandoned[r.ID] || neededBase)
}

// Rescue hands the tree of a worktree whose box was lost to the Source. It ends
// whatever box still has the volume. If there is no tree, and Work.Failure says
// why, there never will be. After an error it can be tried again.
func (e *Engine) Rescue(ctx context.Context, w Worktree, source Source) (work Work, err error) {
	err = e.backend.vacate(ctx, w.Volume)
	if errors.Is(err, errNoVolume) {
		return Work{Failure: "its volume has been removed from the engine"}, nil
	} else if err != nil {
		return work, err
	}
	spec := boxSpec{role: rolePrepare, volume: w.Volume, unseeded: true, runtime: w.Runtime}
	box, _, err := e.startBare(ctx, w.Base, spec)
	if errors.Is(err, ErrNoImage) {
		return Work{Failure: "its base image has been removed from the engine"}, nil
	} else if err != nil {
		return work, err
	}
	err = box.boundedGit(ctx, func(ctx context.Context) error {
		if w.Commit != w.BaseCommit {
			pack := func(to io.Writer) error { return source.Pack(ctx, to, w.Commit, w.BaseCommit) }
			if err := box.importPack(ctx, w.Format, pack); err != nil {
				return err
			}
		}
		asLeft := link.Checkout{Format: w.Format, Commit: string(w.Commit), Exclude: w.Exclude, Rescue: true}
		if _, err := box.ask(ctx, link.Request{Checkout: &asLeft}); err != nil {
			return err
		}
		work, err = box.export(ctx, source, Job{Commit: w.Commit, Landed: w.Landed, Collect: w.Collect})
		return err
	})
	box.discard()
	if r, refused := errors.AsType[refusal](err); refused {
		work = Work{Failure: "the worktree cannot be read: " + r.Error()}
		err = nil
	}
	if work.Wrecked != "" {
		work = Work{Failure: work.Wrecked}
	}
	if err == nil {
		_ = await(ctx, box.gone) // so that the volume can be removed
	}
	return work, err
}

// overlayDraft lays an earlier attempt's files over the commit that the box has checked out.
func (b *Base) overlayDraft(ctx context.Context, box *box, job Job) error {
	return box.boundedGit(ctx, func(ctx context.Context) error {
		pack := func(w io.Writer) error { return b.spec.Source.Pack(ctx, w, job.Draft.Tree, job.Commit) }
		if err := box.importPack(ctx, b.spec.Format, pack); err != nil {
			return err
		}
		_, err := box.ask(ctx, link.Request{Overlay: string(job.Draft.Tree)})
		return err
	})
}
