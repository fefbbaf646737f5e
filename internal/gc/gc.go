package gc

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	cerrdefs "github.com/containerd/errdefs"

	"github.com/ralph-box/ralph-box/egress"
	"github.com/ralph-box/ralph-box/internal/agents/supply"
	"github.com/ralph-box/ralph-box/internal/environ"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/record/rescue"
	"github.com/ralph-box/ralph-box/sandbox"
)

// Engine is the part of [sandbox.Engine] that gc uses.
type Engine interface {
	Owned(context.Context) ([]sandbox.Resource, error)
	Measure(context.Context, []sandbox.Resource) error
	rescue.Engine
}

// Options says what to collect.
type Options struct {
	Store  record.Store
	Engine Engine            // nil leaves the engine alone
	Kits   supply.Volumes    // the same engine; nil leaves supplied agents' volumes alone
	Others []*sandbox.Engine // more engines, each with its kits
	Env    environ.List
	DryRun bool
	Force  bool // remove old records, and worktrees that cannot be exported, whatever they hold
}

// Result is what gc did or, in a dry run, would do.
type Result struct {
	DryRun  bool    `json:"dry_run"`
	Removed []Entry `json:"removed"`
	Kept    []Entry `json:"kept"`
	Bytes   int64   `json:"bytes"` // of Removed

	Unmeasured string `json:"unmeasured,omitempty"` // why what is on the engine has no size
}

type collector struct {
	Options
	now    time.Time
	result Result
	noted  map[Entry]bool
}

// Collect removes what it can. An error says what it could not, and the Result still holds.
func Collect(ctx context.Context, o Options) (Result, error) {
	c := &collector{Options: o, now: time.Now(), noted: map[Entry]bool{}}
	c.result = Result{DryRun: o.DryRun, Removed: []Entry{}, Kept: []Entry{}}
	var problems []error
	if o.Engine != nil {
		err := c.collectEngine(ctx)
		problems = append(problems, err)
		if err == nil && !o.DryRun {
			o.Store.ForgetVisits()
		}
	}
	problems = append(problems, c.collectAgents(ctx), c.collectDownloads())
	for _, other := range o.Others {
		c.Engine = other
		c.Kits = other
		problems = append(problems, c.collectEngine(ctx), c.collectAgents(ctx))
	}
	all, err := o.Store.Folders()
	problems = append(problems, err)
	for _, r := range all {
		if err := c.collectRecord(ctx, r); err != nil {
			problems = append(problems, fmt.Errorf("removing the record of %s: %w", r.ID, err))
		}
	}
	if !o.DryRun {
		problems = append(problems, egress.PruneSpend(o.Store.Dir, func(id string) bool {
			_, err := os.Stat(o.Store.Run(id).Dir)
			return !errors.Is(err, fs.ErrNotExist)
		}))
	}
	return c.result, errors.Join(problems...)
}

func running(resources []sandbox.Resource) map[string]bool {
	runs := map[string]bool{}
	for _, r := range resources {
		if r.Running {
			runs[r.Run] = true
		}
	}
	return runs
}

func (c *collector) note(e Entry, removed bool) {
	if c.noted[e] { // an agent's download is met with each engine
		return
	}
	c.noted[e] = true
	if !removed {
		c.result.Kept = append(c.result.Kept, e)
		return
	}
	c.result.Removed = append(c.result.Removed, e)
	c.result.Bytes += e.Size
}

func (c *collector) collectEngine(ctx context.Context) error {
	resources, err := c.Engine.Owned(ctx)
	if err != nil || len(resources) == 0 {
		return err
	}
	// A size that is missing is no reason to fail.
	if err := c.Engine.Measure(ctx, resources); err != nil {
		c.result.Unmeasured = err.Error()
	}
	var problems []error
	// Measuring is slow, and a box that was only created may be running by now.
	later, err := c.Engine.Owned(ctx)
	if err != nil {
		return err
	}
	w := world{now: c.now, running: running(slices.Concat(resources, later))}
	needed := map[string]bool{}
	for _, r := range resources {
		w.runs, err = liveness(c.Store)
		if err != nil {
			return err
		}
		v := w.decideResource(r)
		if v.remove && !c.DryRun {
			v = c.saveWork(ctx, r, v, needed)
		}
		if v.remove && !c.DryRun {
			err := c.Engine.RemoveWithin(ctx, r)
			switch {
			case r.Kind == sandbox.BaseImage && cerrdefs.IsConflict(err):
				v = verdict{false, "a container or another base depends on it"}
			case errors.Is(err, sandbox.ErrLost):
				return errors.Join(append(problems, err)...)
			case err != nil:
				v = verdict{false, "the engine would not remove it"}
				problems = append(problems, err)
			}
		}
		c.note(Entry{Kind: Kind(r.Kind), ID: r.ID, Run: r.Run, Size: r.Size, Reason: v.reason}, v.remove)
	}
	return errors.Join(problems...)
}

// saveWork exports a worktree that is to be removed. If that fails, the worktree stays,
// and its base is added to needed, so that it stays too.
func (c *collector) saveWork(ctx context.Context, r sandbox.Resource, v verdict, needed map[string]bool) verdict {
	if needed[r.ID] {
		return verdict{false, "the export of a worktree needs it"}
	}
	if !holdsWork(c.Store, r) {
		return v
	}
	err := export(ctx, c.Store, c.Engine, c.Env, r)
	switch {
	case err == nil:
		return verdict{true, "its run is over, and its work is now in the run's record"}
	case c.Force:
		return verdict{true, "forced, although its work could not be exported"}
	}
	needed[rescue.Needs(c.Store.Run(r.Run), r.ID)] = true
	return verdict{false, fmt.Sprintf("its work could not be exported (%v); --force removes it", err)}
}
