package sandbox

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/guest/link"
)

// Agent runs a job in a fresh box on the worktree, then hands the worktree's
// tree to the Source, however the command ended. An error of the Source's is
// returned as it is. Whenever no tree came out, the next job gets a new worktree.
func (b *Base) Agent(ctx context.Context, job Job) (r Result, work Work, err error) {
	defer b.engine.crowd.join()()
	b.setWorking(true)
	defer b.setWorking(false)
	began := false
	defer func() {
		switch {
		case began && err != nil:
			b.abandon()
		case work.Tree == "" || len(work.Strays) > 0:
			b.Rollback()
		}
	}()
	reused := b.worktree != nil
	box, err := b.agentBox(ctx, job)
	if reused && boxFailed(err) {
		b.Rollback() // an earlier agent left it in a state that git cannot reset
		box, err = b.agentBox(ctx, job)
	}
	if job.Draft != nil && boxFailed(err) {
		return r, Work{Failure: fmt.Sprint("the work of an earlier attempt cannot be checked out: ", err)}, nil
	}
	if err != nil {
		return r, work, fmt.Errorf("setting up the agent's box: %w", err)
	}
	defer box.discard()
	b.startNextCheck()
	if b.engine.startsSlowly {
		b.startSuccessor()
	}
	// A failed init is for the agent to see, and perhaps to mend.
	if _, err := box.initServices(ctx, job.Command); err != nil {
		return r, work, err
	}
	if job.Began != nil {
		if err := job.Began(b.describeWorktree(box, job)); err != nil {
			return r, work, err
		}
		began = true
	}
	r, err = box.attend(ctx, job)
	if err != nil {
		return r, work, err
	}
	if r.Ending == DiskFull {
		return r, Work{Failure: "the agent " + r.String()}, nil
	}
	if box.link.Err() != nil {
		work, err = b.exportDead(ctx, box, job, r)
	} else {
		err = box.boundedGit(ctx, func(ctx context.Context) (err error) {
			work, err = box.export(ctx, b.spec.Source, job)
			return err
		})
	}
	if boxFailed(err) {
		return r, Work{Failure: fmt.Sprint("the worktree cannot be read: ", err)}, nil
	}
	if job.Draft != nil && err == nil {
		work.Messages = slices.Concat(job.Draft.Messages, work.Messages)
		work.Strays = slices.Concat(job.Draft.Strays, work.Strays)
		work.NestedGit = slices.Concat(job.Draft.NestedGit, work.NestedGit)
	}
	return r, work, err
}

// exportDead has another box export the worktree of one that died, and then throws that worktree away.
func (b *Base) exportDead(ctx context.Context, box *box, job Job, r Result) (Work, error) {
	if err := box.lostLink(ctx); err != nil {
		return Work{}, err
	}
	box.discard()
	work, err := b.engine.Rescue(ctx, b.describeWorktree(box, job), b.spec.Source)
	if err != nil {
		return Work{}, err
	}
	b.Rollback()
	if work.Tree == "" {
		work.Failure = "the agent " + r.String() + ", and its work is lost: " + work.Failure
	}
	return work, nil
}

// lostLink explains a link that has ended. It returns nil if the box is to blame, and not the engine.
// A command's end can arrive ahead of the link's, as when this process was suspended.
func (b *box) lostLink(ctx context.Context) error {
	cause := b.link.Err()
	if errors.Is(cause, link.ErrClosed) { // the host cut it, since a kill had no answer
		if err := b.engine.Ping(ctx); err != nil {
			return failed(ctx, "ending a command", err)
		}
		return nil
	}
	if err := b.explain(ctx, cause); !boxFailed(err) {
		return err
	}
	return nil
}

// boxFailed tells an error that a box's files can cause from the host's or the engine's.
func boxFailed(err error) bool {
	_, refused := errors.AsType[refusal](err)
	return refused || errors.Is(err, errDied)
}

func (b *Base) agentBox(ctx context.Context, job Job) (*box, error) {
	base := b.current() // once: a new worktree holds the files of the image that first mounts it
	if b.worktree == nil {
		if err := b.newWorktree(ctx, base); err != nil {
			return nil, err
		}
	}
	w := b.worktree
	box, err := b.engine.take(ctx, b.takeNextAgent(), b.agentSpec(base))
	if err != nil {
		return nil, err
	}
	if w.used != nil {
		if err := await(ctx, w.used.gone); err != nil { // nothing of the last pass may still be writing
			box.discard()
			return nil, err
		}
	}
	from := w.holds
	w.used = box
	w.holds = ""
	if from != job.Commit && from != box.base.commit {
		from = "" // the box's store may not have it
	}
	checkout := link.Checkout{Commit: string(job.Commit), From: string(from), Exclude: job.Exclude, Track: true}
	err = b.move(ctx, box, checkout)
	if err == nil && job.Draft != nil {
		job.Files = slices.Concat(job.Files, job.Draft.Files)
		err = b.overlayDraft(ctx, box, job)
	}
	if err == nil {
		err = box.hide(ctx, job.Hide)
	}
	if err == nil {
		err = box.put(ctx, job.Files)
	}
	if err != nil {
		box.discard()
		return nil, err
	}
	return box, nil
}

func (b *box) export(ctx context.Context, source Source, job Job) (Work, error) {
	reply, err := b.ask(ctx, link.Request{Export: &link.Export{Landed: string(job.Landed)}})
	if err != nil {
		return Work{}, err
	}
	out := reply.Exported
	if out == nil {
		return Work{}, refusal("the guest sent no tree")
	}
	files, err := b.collect(ctx, job.collects())
	if err != nil {
		return Work{}, err
	}
	call, done, err := b.open(ctx, link.Request{SendPack: true})
	if err != nil {
		return Work{}, err
	}
	defer done()
	if err := source.Receive(ctx, call.Reader(), out.PackSize, git.ID(out.Tree), job.Commit); err != nil {
		return Work{}, b.blame(ctx, err)
	}
	return Work{
		Tree: git.ID(out.Tree), Wrecked: out.Wrecked, Messages: out.Messages, Strays: straysOf(out.Strays),
		Ignored: out.Ignored, NestedGit: out.NestedGit, Files: files.files, Dropped: files.dropped,
	}, nil
}
