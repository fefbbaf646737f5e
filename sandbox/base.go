package sandbox

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/guest/link"
)

// Base is an image that holds the project and its dependencies, and the
// worktree that its agent boxes share.
type Base struct {
	engine   *Engine
	spec     Spec
	snapshot snapshot
	user     user
	shallow  []git.ID
	missing  []string

	builtOn    string // the image or base
	supersedes bool   // it is new, and for later runs

	first     *Base     // as Prepare made it; set by Advance
	worktree  *worktree // nil until an agent needs one
	nextCheck *pending
}

// ID is the image's.
func (b *Base) ID() string { return b.snapshot.id }

// Has reports whether the image has a program that Spec.Want named.
func (b *Base) Has(program string) bool { return !slices.Contains(b.missing, program) }

// Release removes the worktree and the boxes started ahead. The Base can still be used.
func (b *Base) Release() {
	b.Rollback()
	b.nextCheck.discard(b.engine)
	b.nextCheck = nil
}

// Advance moves the Base to a later commit, so that boxes are sent only what
// follows it. Git checks the commit out, and nothing of the commit's is run.
// The worktree stays, and no other run will use the result. A base of many
// files is left as it is: saving it would take longer than it spares.
func (b *Base) Advance(ctx context.Context, commit git.ID) error {
	if b.snapshot.files >= manyFiles {
		return nil
	}
	if b.first == nil {
		b.first = new(*b) // each advance starts from here, so layers do not pile up
		b.first.spec.Progress = nil
	}
	moved, err := b.first.Derive(ctx, commit, nil, nil)
	if err != nil {
		return err
	}
	b.snapshot = moved.snapshot
	b.nextCheck.discard(b.engine)
	b.nextCheck = nil
	if b.worktree != nil {
		err = await(ctx, b.worktree.next.discard(b.engine))
		b.worktree.next = nil
	}
	return err
}

// Check runs a job in a box that holds the base and the job's commit, and that
// nothing else has used. The box has no route, whatever the job says.
func (b *Base) Check(ctx context.Context, job Job) (Result, error) {
	box, err := b.engine.take(ctx, &b.nextCheck, b.checkSpec())
	if err != nil {
		return Result{}, err
	}
	defer box.discard()
	if w := b.worktree; w != nil && w.next == nil && !job.Last {
		w.next = b.engine.launch(b.agentSpec())
	}
	err = b.load(ctx, box, job)
	if r, refused := errors.AsType[refusal](err); refused && job.Stderr != nil {
		// The commit is the agent's, so one that cannot be checked out is red.
		_, _ = io.WriteString(job.Stderr, "ralph-box: the commit cannot be checked out: "+r.Error()+"\n")
		return Result{Ending: Exited, Status: 128}, nil
	}
	if err != nil {
		return settleDeath(Result{}, err)
	}
	r, err := box.runCheck(ctx, job.Command)
	if err != nil {
		return r, err
	}
	return box.verdict(ctx, r)
}

// Visit runs a job, with its route, in a box that holds the base and the job's
// commit. Nothing that it does is kept, but for the files that the job collects.
func (b *Base) Visit(ctx context.Context, job Job) (Result, Work, error) {
	box, err := b.engine.startBox(ctx, boxSpec{role: roleAgent, image: b.snapshot.id, user: b.user})
	if err != nil {
		return Result{}, Work{}, err
	}
	defer box.discard()
	err = b.load(ctx, box, job)
	if err == nil {
		_, err = box.initServices(ctx, job.Command)
	}
	if err != nil {
		r, err := settleDeath(Result{}, err)
		return r, Work{}, err
	}
	r, err := box.attend(ctx, job)
	if err != nil {
		return r, Work{}, err
	}
	var work Work
	if paths := job.collects(); len(paths) > 0 {
		files, err := box.collect(ctx, paths)
		work = Work{Files: files.files, Dropped: files.dropped || err != nil}
	}
	return r, work, nil
}

// load moves a box that is fresh from the base to the job's commit and files.
func (b *Base) load(ctx context.Context, box *box, job Job) error {
	checkout := link.Checkout{Commit: string(job.Commit), From: string(b.snapshot.commit), Exclude: job.Exclude}
	if err := b.move(ctx, box, checkout); err != nil {
		return err
	}
	if err := box.hide(ctx, job.Hide); err != nil {
		return err
	}
	return box.put(ctx, job.Files)
}

func (b *box) runCheck(ctx context.Context, c Command) (Result, error) {
	c.Route = nil
	r, err := b.initServices(ctx, c)
	if err != nil || (!r.succeeded() && c.Terminal == nil) { // a person at a terminal may look into the failure
		return r, err
	}
	return b.run(ctx, c, true)
}

func (b *Base) checkSpec() boxSpec {
	return boxSpec{role: roleCheck, image: b.snapshot.id, user: b.user}
}

// move checks out, in a box made from the base, what may be an agent's commit.
func (b *Base) move(ctx context.Context, box *box, c link.Checkout) error {
	return box.boundedGit(ctx, func(ctx context.Context) error { return b.checkout(ctx, box, b.snapshot.commit, c) })
}

// checkout sends the objects that a box lacks, given that it holds the commit have, and checks c out.
func (b *Base) checkout(ctx context.Context, box *box, have git.ID, c link.Checkout) error {
	if want := git.ID(c.Commit); want != have {
		pack := func(w io.Writer) error { return b.spec.Source.Pack(ctx, w, want, have) }
		if err := box.importPack(ctx, b.spec.Format, pack); err != nil {
			return err
		}
	}
	c.Format = b.spec.Format
	c.Branch = b.spec.Branch
	for _, id := range b.shallow {
		c.Shallow = append(c.Shallow, string(id))
	}
	_, err := box.ask(ctx, link.Request{Checkout: &c})
	return err
}
