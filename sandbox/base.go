package sandbox

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/guest/link"
)

// Base is an image that holds the project and its dependencies, and the
// worktree that its agent boxes share.
//
// Agent, Holds, Rollback and Release use the worktree, and are for one goroutine
// at a time. The other methods may be called from any number, beside that one.
type Base struct {
	*lineage
	home *home // nil but for a lane

	mu        sync.Mutex // for what follows; the goroutine that uses the worktree reads that field without it
	worktree  *worktree  // nil until an agent needs one
	working   bool       // in Agent
	nextCheck *pending
}

// lineage is what a Base shares with its lanes.
type lineage struct {
	engine  *Engine
	spec    Spec
	first   snapshot // as Prepare or Derive made it
	user    user
	shallow []git.ID
	missing []string

	builtOn    string // the image or base
	supersedes bool   // it is new, and for later runs

	advancing slots
	advanced  atomic.Pointer[snapshot] // nil until Advance
}

// current is the image that a box starts from now.
func (l *lineage) current() snapshot { return *cmp.Or(l.advanced.Load(), &l.first) }

// Lane returns a Base on the same image, with a worktree and boxes started ahead of its own.
func (b *Base) Lane() *Base { return &Base{lineage: b.lineage, home: &home{}} }

// ID is the image's.
func (b *Base) ID() string { return b.current().id }

// Has reports whether the image has a program that Spec.Want named.
func (b *Base) Has(program string) bool { return !slices.Contains(b.missing, program) }

// Release removes the worktree and the boxes started ahead. The Base can still be used.
func (b *Base) Release() {
	b.Rollback()
	b.takeNextCheck().discard(b.engine)
}

// Advance moves the Base and all its lanes to a later commit, so that boxes are
// sent only what follows it. Git checks the commit out, and nothing of the commit's
// is run. The worktrees stay, and no other run will use the result. A base of many
// files is left as it is: saving it would take longer than it spares.
func (b *Base) Advance(ctx context.Context, commit git.ID) error {
	if !b.engine.info.Has(AdvancesBases) {
		return nil
	}
	if err := b.advancing.take(ctx); err != nil {
		return err
	}
	defer b.advancing.free()
	if now := b.current(); now.files >= manyFiles || now.commit == commit {
		return nil
	}
	spec := b.derivedSpec(commit, nil, nil)
	spec.Progress = nil
	moved, err := b.derive(ctx, b.first, spec) // from the first, so that layers do not pile up
	if err != nil {
		return err
	}
	b.advanced.Store(&moved.first)
	b.takeNextCheck().discard(b.engine)
	return await(ctx, b.takeNextAgent().discard(b.engine))
}

// Check runs a job in a box that holds the base and the job's commit, and that
// nothing else has used. The box has no route, whatever the job says.
func (b *Base) Check(ctx context.Context, job Job) (Result, error) {
	defer b.engine.crowd.join()()
	box, err := b.engine.take(ctx, b.takeNextCheck(), b.boxOf(roleCheck, b.current()))
	if err != nil {
		return Result{}, err
	}
	defer box.discard()
	if !job.Last {
		b.startNextAgent()
	}
	if !job.Last && b.engine.startsSlowly { // another check may follow at once
		b.startNextCheck()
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
	defer b.engine.crowd.join()()
	box, err := b.engine.take(ctx, nil, b.boxOf(roleAgent, b.current()))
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
	checkout := link.Checkout{Commit: string(job.Commit), From: string(box.base.commit), Exclude: job.Exclude}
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

func (b *Base) boxOf(r role, base snapshot) boxSpec {
	return boxSpec{role: r, image: base.id, base: base, user: b.user, home: b.home}
}

// move checks out, in a box made from the base, what may be an agent's commit.
func (b *Base) move(ctx context.Context, box *box, c link.Checkout) error {
	return box.boundedGit(ctx, func(ctx context.Context) error { return b.checkout(ctx, box, box.base.commit, c) })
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
