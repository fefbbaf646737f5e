// Package rescue keeps an agent's work when its box or ralph-box itself is lost.
//
// While an agent works, its lane's note in the run's record says where. Whoever would
// remove that worktree first calls [Export], which moves its tree into the run's
// private repository. The next attempt at the same task starts from that tree.
// Nothing here is trusted: it reaches the gate as part of that attempt's work.
package rescue

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/ralph-box/ralph-box/internal/awake"
	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/sandbox"
)

const lockWait = 15 * time.Minute // for another process's export

// Engine is the part of [sandbox.Engine] that rescue uses.
type Engine interface {
	Rescue(context.Context, sandbox.Worktree, sandbox.Source) (sandbox.Work, error)
	RemoveWithin(context.Context, sandbox.Resource) error
}

// Base is the part of [sandbox.Base] that rescue uses.
type Base interface {
	Agent(context.Context, sandbox.Job) (sandbox.Result, sandbox.Work, error)
}

// Needs returns the base that the export of a volume needs, or "" unless the
// volume holds work which is nowhere else.
func Needs(run record.Run, volume string) (base string) {
	if n, found := noteOf(run, volume); found {
		return n.Worktree.Base
	}
	return ""
}

// Awaits reports whether an export that is still to come needs a base.
func Awaits(run record.Run, base string) bool {
	return slices.ContainsFunc(readAll(run), func(n note) bool { return n.Worktree != nil && n.Worktree.Base == base })
}

// Draft is the work of an attempt that was cut short.
type Draft struct {
	Lane       int
	Tree, From git.ID // From is the commit that it began from
}

// Exported returns the drafts that are in the private repository, by lane.
func Exported(run record.Run) (drafts []Draft) {
	for _, n := range readAll(run) {
		if n.Work != nil && n.Work.Tree != "" {
			drafts = append(drafts, Draft{Lane: n.lane, Tree: n.Work.Tree, From: n.Commit})
		}
	}
	return drafts
}

// Forget is [ForgetLane] for lane 0.
func Forget(run record.Run) error { return ForgetLane(run, 0) }

// ForgetLane removes a lane's note, once the gate has seen the work.
func ForgetLane(run record.Run, lane int) error {
	if err := os.Remove(notePath(run, lane)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Export saves the work in a volume for which [Needs] names a base, and removes the volume.
// After an error the volume must stay.
func Export(ctx context.Context, run record.Run, volume string, engine Engine, environ []string) error {
	n, found := noteOf(run, volume)
	if !found {
		return nil
	}
	lock := flock.New(run.Path(stem(n.lane)+".lock"), flock.SetPermissions(0o600))
	defer lock.Close()
	waiting, cancel := awake.WithTimeout(ctx, lockWait)
	defer cancel()
	if _, err := lock.TryLockContext(waiting, 50*time.Millisecond); err != nil {
		return err
	}
	n = read(run, n.lane)
	if !n.names(volume) { // another process has done it
		return nil
	}
	private, err := git.OpenPrivate(ctx, run.Path(record.PrivateRepo), environ)
	if err != nil {
		return err
	}
	work, err := engine.Rescue(ctx, *n.Worktree, Source{Private: private})
	if errors.Is(err, git.ErrRefused) {
		work = sandbox.Work{Failure: err.Error()}
	} else if err != nil {
		return err
	}
	n.Worktree = nil
	n.Lost = work.Failure
	if work.Tree != "" {
		n.Work = &work
	}
	if err := n.save(run); err != nil {
		return err
	}
	remove(ctx, engine, volume)
	return nil
}

func remove(ctx context.Context, engine Engine, volume string) {
	_ = engine.RemoveWithin(ctx, sandbox.Resource{Kind: sandbox.Volume, ID: volume}) // a sweep takes it otherwise
}

// Attempt is one try of an agent at a task.
type Attempt struct {
	Run     record.Run
	Engine  Engine
	Environ []string
	Lane    int      // from 0; one attempt at a time may use each
	Task    string   // an attempt takes up only the work of one with the same lane, task and commit
	Keep    []string // the files of Job.Collect that are part of the work
	Say     func(text string)
}

// Agent is [sandbox.Base.Agent], on top of what an attempt that was cut short
// had done. The caller must call [ForgetLane] once it has judged the work.
func (a Attempt) Agent(ctx context.Context, base Base, job sandbox.Job) (sandbox.Result, sandbox.Work, error) {
	n, err := a.earlier(ctx, job.Commit)
	if err != nil {
		return sandbox.Result{}, sandbox.Work{}, err
	}
	job.Draft = n.Work
	job.Began = func(w sandbox.Worktree) error {
		w.Collect = a.Keep
		n.Worktree = &w
		return n.save(a.Run)
	}
	result, work, err := base.Agent(ctx, job)
	switch {
	case work.Tree != "" && work.Wrecked == "":
		n.Worktree = nil
		n.Work = a.kept(work)
		_ = n.save(a.Run) // the caller has the work, and will find the disk full
	case errors.Is(err, git.ErrRefused) && n.Worktree != nil: // it would be refused again
		remove(ctx, a.Engine, n.Worktree.Volume)
		err = errors.Join(err, ForgetLane(a.Run, a.Lane))
	case err == nil:
		err = ForgetLane(a.Run, a.Lane)
	}
	return result, work, err
}

func (a Attempt) kept(work sandbox.Work) *sandbox.Work {
	unwanted := func(f sandbox.File) bool { return !slices.Contains(a.Keep, f.Path) }
	work.Files = slices.DeleteFunc(slices.Clone(work.Files), unwanted)
	return &work
}

// earlier returns this attempt's first note, with the work that it takes up.
func (a Attempt) earlier(ctx context.Context, commit git.ID) (note, error) {
	fresh := note{lane: a.Lane, Task: a.Task, Commit: commit}
	n := read(a.Run, a.Lane)
	if n.Task != a.Task || n.Commit != commit {
		return fresh, nil
	}
	if n.Worktree != nil {
		err := Export(ctx, a.Run, n.Worktree.Volume, a.Engine, a.Environ)
		if errors.Is(err, sandbox.ErrLost) || ctx.Err() != nil {
			return fresh, errors.Join(err, ctx.Err())
		}
		n = read(a.Run, a.Lane)
		if err != nil {
			n.Lost = err.Error()
		}
	}
	if n.Lost != "" {
		a.Say("the work of an attempt that was cut short is lost: " + n.Lost)
	} else if n.Work != nil {
		a.Say("an attempt was cut short, so the agent starts from what that had done")
	}
	fresh.Work = n.Work
	return fresh, nil
}
