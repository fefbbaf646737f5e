// Package fakebox is an engine for tests. Its boxes are Go functions, which
// read and write the run's own private repository.
package fakebox

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/ralph-box/ralph-box/internal/agents/supply"
	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/project/boximage"
	"github.com/ralph-box/ralph-box/internal/record/rescue"
	"github.com/ralph-box/ralph-box/loop/internal/boxes"
	"github.com/ralph-box/ralph-box/loop/internal/repo"
	"github.com/ralph-box/ralph-box/sandbox"
)

// Engine is a [boxes.Engine]. A nil script does nothing, and exits 0.
type Engine struct {
	Agent func(*Box) // also a reviewer, or a shell
	Check func(*Box)
	Setup func(*Box)

	Image boximage.Choice // with no Ref, one that exists
	Lacks []string        // programs that the image does not have
	Snap  bool

	Rollbacks int // how often a worktree was thrown away
	Probes    int // how often a container was started to look inside an image
	Closed    atomic.Bool

	mu       sync.Mutex // for Rollbacks and stranded
	private  repo.Private
	stranded map[string]sandbox.Work // by volume: the work of boxes that were lost
}

// Connect is a [boxes.Connect].
func (e *Engine) Connect(context.Context, boxes.Config) (boxes.Engine, error) { return e, nil }

// BaseOn returns a base whose boxes work on a repository, with no need to prepare it.
func (e *Engine) BaseOn(private repo.Private) boxes.Base {
	e.private = private
	return &base{engine: e}
}

// Info describes an engine that can enforce every limit.
func (e *Engine) Info() sandbox.Info {
	return sandbox.Info{
		Version: "fake", CPUs: 2, Memory: 64 << 30, MemoryLimit: true, PidsLimit: true, CPULimit: true, Seccomp: true,
		Snap: e.Snap,
	}
}

// Address says where the engine is.
func (e *Engine) Address() string { return "nowhere" }

// Ping always has an answer.
func (e *Engine) Ping(context.Context) error { return nil }

// ActiveRuns knows of one other run.
func (e *Engine) ActiveRuns(context.Context) (int, error) { return 1, nil }

// Sweep has nothing to remove.
func (e *Engine) Sweep(context.Context, string) {}

// Spare has nothing to spare.
func (e *Engine) Spare() {}

// Close notes that it was called.
func (e *Engine) Close() error {
	e.Closed.Store(true)
	return nil
}

// ChooseImage returns Image.
func (e *Engine) ChooseImage(context.Context, boximage.Request) (*boximage.Choice, error) {
	choice := e.Image
	choice.Ref = cmp.Or(choice.Ref, "fake:latest")
	choice.Source = cmp.Or(choice.Source, "the test's")
	return &choice, nil
}

// FetchImage has nothing to fetch.
func (e *Engine) FetchImage(context.Context, *boximage.Choice) error { return nil }

// Probe finds every program but those that the image Lacks.
func (e *Engine) Probe(_ context.Context, _ string, programs, _ []string) (sandbox.Probed, error) {
	e.Probes++
	has := func(program string) bool { return !slices.Contains(e.Lacks, program) }
	return sandbox.Probed{Missing: slices.DeleteFunc(slices.Clone(programs), has)}, nil
}

// Supply says that it fetches each agent.
func (e *Engine) Supply(_ context.Context, request boxes.SupplyRequest) (*supply.Plan, error) {
	for _, want := range request.Wants {
		if request.Fetch {
			request.Progress("fetching " + want.Program)
		}
	}
	return &supply.Plan{}, nil
}

// Prepare runs the scripts for setup and the check.
func (e *Engine) Prepare(ctx context.Context, spec sandbox.Spec) (boxes.Base, sandbox.Result, error) {
	root := e.BaseOn(repo.PrivateOf(spec.Source.(rescue.Source).Private))
	if err := e.setup(ctx, cmp.Or(spec.SetupAt, spec.Commit), spec.Setup); err != nil {
		return nil, sandbox.Result{}, err
	}
	if spec.Check == nil || spec.Cached {
		return root, sandbox.Result{Ending: sandbox.Exited}, nil
	}
	result, err := root.Check(ctx, sandbox.Job{Commit: spec.Commit, Command: *spec.Check})
	if !result.Green && (!spec.KeepRed || result.Ending != sandbox.Exited) {
		return nil, result, err
	}
	return root, result, err
}

func (e *Engine) setup(ctx context.Context, commit git.ID, commands []sandbox.Command) error {
	for _, command := range commands {
		box, err := e.run(ctx, e.Setup, sandbox.Job{Commit: commit, Command: command})
		if err != nil {
			return err
		}
		if box.Result.Status != 0 {
			return &sandbox.SetupError{Result: box.Result, Argv: command.Argv}
		}
	}
	return nil
}

// Rescue returns what the agent of a lost box had done.
func (e *Engine) Rescue(_ context.Context, w sandbox.Worktree, _ sandbox.Source) (sandbox.Work, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.stranded[w.Volume], nil
}

func (e *Engine) strand(volume string, work sandbox.Work) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.stranded == nil {
		e.stranded = map[string]sandbox.Work{}
	}
	e.stranded[volume] = work
}

// RemoveWithin removes a lost box's worktree.
func (e *Engine) RemoveWithin(_ context.Context, r sandbox.Resource) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	delete(e.stranded, r.ID)
	return nil
}

type base struct{ engine *Engine }

func (b *base) Lane() boxes.Base { return &base{b.engine} }

func (b *base) Agent(ctx context.Context, job sandbox.Job) (sandbox.Result, sandbox.Work, error) {
	volume := fmt.Sprintf("worktree-%p", b)
	if job.Began != nil {
		if err := job.Began(sandbox.Worktree{Volume: volume}); err != nil {
			return sandbox.Result{}, sandbox.Work{}, err
		}
	}
	box, err := b.engine.run(ctx, b.engine.Agent, job)
	if err != nil {
		return sandbox.Result{}, sandbox.Work{}, err
	}
	work, err := box.export(ctx, b.engine.private)
	if box.Lost {
		b.engine.strand(volume, work)
		return sandbox.Result{}, sandbox.Work{}, sandbox.ErrLost
	}
	return box.Result, work, err
}

func (b *base) Check(ctx context.Context, job sandbox.Job) (sandbox.Result, error) {
	job.Route = nil
	box, err := b.engine.run(ctx, b.engine.Check, job)
	if err != nil {
		return sandbox.Result{}, err
	}
	if box.Lost {
		return sandbox.Result{}, sandbox.ErrLost
	}
	box.Result.Green = box.Result.Ending == sandbox.Exited && box.Result.Status == 0
	return box.Result, nil
}

func (b *base) Visit(ctx context.Context, job sandbox.Job) (sandbox.Result, sandbox.Work, error) {
	box, err := b.engine.run(ctx, b.engine.Agent, job)
	if err != nil {
		return sandbox.Result{}, sandbox.Work{}, err
	}
	return box.Result, sandbox.Work{}, nil
}

func (b *base) Derive(
	ctx context.Context, commit git.ID, _ []sandbox.File, setup []sandbox.Command,
) (boxes.Base, error) {
	if err := b.engine.setup(ctx, commit, setup); err != nil {
		return nil, err
	}
	return &base{engine: b.engine}, nil
}

func (b *base) Rollback() {
	b.engine.mu.Lock()
	defer b.engine.mu.Unlock()
	b.engine.Rollbacks++
}

func (b *base) Advance(context.Context, git.ID) error { return nil }
func (b *base) Supersede(context.Context, string)     {}
func (b *base) Holds(git.ID)                          {}
func (b *base) Release()                              {}
func (b *base) ID() string                            { return "fake-base" }
func (b *base) Has(string) bool                       { return false }
func (b *base) Unchangeable() []string                { return nil }
