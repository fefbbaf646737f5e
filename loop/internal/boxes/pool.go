package boxes

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/project/manifest"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/loop/internal/progress"
	"github.com/ralph-box/ralph-box/loop/internal/repo"
	"github.com/ralph-box/ralph-box/loop/internal/stop"
	"github.com/ralph-box/ralph-box/sandbox"
)

// advanceEvery is how many passes' work may pile up on the base. Each box is
// sent all of it, so passes would otherwise get slower as the run goes on.
const advanceEvery = 25

// Caller says whose a box is, for the logs.
type Caller struct {
	Pass int
	Log  progress.Log
}

// Pool starts one lane's boxes, each from the right base. BaseFor and
// RetryOnEngineLoss may be called side by side, and the rest from one goroutine.
type Pool struct {
	Root     Base   // made by pre-flight
	Baseline git.ID // the commit of Root
	Derived  *Derived
	Setup    Setup
	Drafts   Drafts
	Private  repo.Private
	Ping     func(context.Context) error
	Report   *progress.Reporter
	Stop     *stop.Control

	mu     sync.Mutex
	inUse  Base          // which has the worktree; nil is Root
	own    map[Base]Base // a lane's view of each base; nil in the run's first Pool
	broken git.ID        // the last commit on which setup failed
}

// Lane returns a Pool on the same bases, with a worktree of its own. Lanes count from 0.
func (p *Pool) Lane(n int) *Pool {
	root := p.Root.Lane()
	return &Pool{
		Root: root, Baseline: p.Baseline, Derived: p.Derived, Setup: p.Setup, Drafts: p.Drafts.Lane(n),
		Private: p.Private, Ping: p.Ping, Report: p.Report, Stop: p.Stop, own: map[Base]Base{},
	}
}

func (p *Pool) viewOf(base Base) Base {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.own == nil {
		return base
	}
	if p.own[base] == nil {
		p.own[base] = base.Lane()
	}
	return p.own[base]
}

// Release removes the worktree and the boxes started ahead. The Pool can still be used.
func (p *Pool) Release() { p.current().Release() }

// Derived holds the bases in which setup has seen an agent's manifests. The zero value has none.
type Derived struct {
	mu    sync.Mutex
	bases map[string]Base // by the manifests that differ from the baseline's

	advancedAt atomic.Int64 // the pass after which the base last moved to the landed commit
}

func (p *Pool) current() Base {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.inUse == nil {
		return p.Root
	}
	return p.inUse
}

// Agent has an agent work in the worktree. Work whose pack the host refused comes back as a Failure.
func (p *Pool) Agent(ctx context.Context, c Caller, a Attempt, job sandbox.Job) (sandbox.Result, sandbox.Work, error) {
	manifests := job.Commit
	if p.hasConflictingManifest(ctx, job) { // on which setup could only fail
		manifests = job.Landed
	}
	base, err := p.agentBase(ctx, c, manifests)
	if err != nil {
		return sandbox.Result{}, sandbox.Work{}, err
	}
	result, work, err := p.Drafts.Agent(ctx, base, a, job)
	if errors.Is(err, git.ErrRefused) {
		return result, sandbox.Work{Failure: err.Error()}, nil
	}
	return result, work, err
}

// Holds says that a commit has exactly the tree that Agent last returned.
func (p *Pool) Holds(commit git.ID) { p.current().Holds(commit) }

// Rollback throws the worktree away.
func (p *Pool) Rollback() { p.current().Rollback() }

// Advance moves the base to the landed commit, if that is due after so many passes.
// It only saves time, so a failure leaves the base as it was.
func (p *Pool) Advance(ctx context.Context, passes int, landed git.ID) {
	last := p.Derived.advancedAt.Load()
	if int64(passes)-last < advanceEvery || landed == p.Baseline {
		return
	}
	if first := p.Derived.advancedAt.CompareAndSwap(last, int64(passes)); !first { // another lane does it
		return
	}
	if err := p.current().Advance(ctx, landed); err != nil {
		p.Report.Detail("the base stays at its commit: %v", err)
	}
}

// BaseFor returns the base for a commit. If the agent may add dependencies, that is
// one in which setup has seen the commit's manifests, or the error is a [SetupFailure].
func (p *Pool) BaseFor(ctx context.Context, c Caller, commit git.ID) (Base, error) {
	if !p.Setup.Config.Network.AllowRegistries || p.Setup.IsEmpty() {
		return p.Root, nil
	}
	manifests, err := p.changedManifests(ctx, commit)
	if err != nil || manifests == "" {
		return p.Root, err
	}
	d := p.Derived
	d.mu.Lock()
	defer d.mu.Unlock()
	if base := d.bases[manifests]; base != nil {
		return p.viewOf(base), nil
	}
	base, err := p.derive(ctx, c, commit)
	if err != nil {
		return nil, err
	}
	if d.bases == nil {
		d.bases = map[string]Base{}
	}
	d.bases[manifests] = base
	return p.viewOf(base), nil
}

func (p *Pool) hasConflictingManifest(ctx context.Context, job sandbox.Job) bool {
	if !p.Setup.Config.Network.AllowRegistries || job.Commit == job.Landed {
		return false
	}
	changes, _ := p.Private.Changes(ctx, job.Landed, job.Commit) // BaseFor meets the same failure
	tree, err := p.Private.Tree(ctx, job.Commit)
	if err != nil {
		return false
	}
	defer tree.Close()
	return slices.ContainsFunc(changes, func(c git.Change) bool {
		if !manifest.IsManifest(c.Path) {
			return false
		}
		data, _ := tree.ReadFile(c.Path, manifest.MaxSize) // setup will say what is wrong with it
		return git.HasMarkers(data)
	})
}

// changedManifests names each manifest that differs from the baseline's, with its content.
func (p *Pool) changedManifests(ctx context.Context, commit git.ID) (string, error) {
	changes, err := p.Private.Changes(ctx, p.Baseline, commit)
	var manifests strings.Builder
	for _, c := range changes {
		if manifest.IsManifest(c.Path) {
			fmt.Fprintf(&manifests, "%q %s\n", c.Path, c.New.ID)
		}
	}
	return manifests.String(), err
}

// agentBase moves the worktree to a commit's base. Where setup fails it stays, for the agent to mend its manifests.
func (p *Pool) agentBase(ctx context.Context, c Caller, commit git.ID) (Base, error) {
	was := p.current()
	if commit == p.broken {
		return was, nil
	}
	base, err := p.BaseFor(ctx, c, commit)
	if _, failed := errors.AsType[*SetupFailure](err); failed {
		return was, nil
	}
	if err != nil || base == was {
		return base, err
	}
	was.Release()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.inUse = base
	return base, nil
}

func (p *Pool) derive(ctx context.Context, c Caller, commit git.ID) (Base, error) {
	p.Report.Say("  dependencies changed, so setup runs again")
	out := p.Report.NewOutput(c.Log, true)
	files, commands, route := p.Setup.Open(out, c.Pass)
	defer route.Close()
	for i := range commands {
		commands[i].Timeout = p.Setup.Config.Limits.CheckTimeout // the agent wrote what it now runs
	}
	base, err := p.Root.Derive(ctx, commit, files, commands)
	out.Close()
	if failed, ok := errors.AsType[*sandbox.SetupError](err); ok {
		p.broken = commit
		return nil, &SetupFailure{record.Check{
			Name: "setup", Command: p.Setup.Config.Work.Setup, Result: failed.Result.String(), Output: out.End(),
		}}
	}
	return base, err
}
