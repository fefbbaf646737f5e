package gc

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/record/rescue"
)

// liveness reads what a decision about the engine needs of every record.
func liveness(store record.Store) (map[string]run, error) {
	all, err := store.Folders()
	runs := map[string]run{}
	for id, alive := range store.Visits() {
		runs[id] = run{alive: alive}
	}
	for _, r := range all {
		found := run{alive: r.Alive()}
		if found.alive {
			found.base = settledBase(r)
		}
		if found.alive || !runs[r.ID].alive {
			runs[r.ID] = found
		}
	}
	return runs, err
}

// settledBase is "" while a run prepares, as a resume does again: State then names
// the base from before the resume.
func settledBase(r record.Run) string {
	status, err := r.Status()
	if err != nil || !status.Status.Live() || status.Status == record.Preparing {
		return ""
	}
	state, _ := r.State()
	return state.BaseImage
}

// inspect reads the age and the work of a record that no process is working on.
func (c *collector) inspect(ctx context.Context, r record.Run) run {
	found := run{draft: r.Draft(), touched: c.now}
	if info, err := os.Stat(r.Dir); err == nil {
		found.touched = info.ModTime()
	}
	if found.draft {
		return found
	}
	status, err := r.Status()
	if err == nil && !status.UpdatedAt.IsZero() {
		found.touched = status.UpdatedAt
	}
	if c.now.Sub(found.touched) <= MaxAge {
		return found
	}
	if state, stateErr := r.State(); err != nil || stateErr != nil {
		found.holds = "does not open, and may hold work"
	} else if len(rescue.Exported(r)) > 0 {
		found.holds = "holds the work of a pass that was cut short"
	} else {
		found.holds = c.unsaved(ctx, status, state)
	}
	return found
}

// unsaved describes work that the operator's repository does not have.
func (c *collector) unsaved(ctx context.Context, status record.Status, s record.State) string {
	var checkout *git.Checkout
	if filepath.IsAbs(status.Repository) {
		checkout, _ = git.Open(ctx, status.Repository, c.Env) // a repository that is gone has saved nothing
	}
	within := func(commit, tip git.ID) bool {
		if checkout == nil {
			return false
		}
		holds, err := checkout.IsAncestor(ctx, commit, tip)
		return err == nil && holds
	}
	saved := func(commit git.ID) bool {
		if checkout == nil {
			return false
		}
		tip, _ := checkout.Tip(ctx, s.Branch)
		head, _, _ := checkout.Head(ctx)
		return within(commit, tip) || within(commit, head)
	}
	for _, h := range s.Hands() {
		if h.Work.Commit == "" {
			continue
		}
		unsavedCommit := h.Work.Commit != h.Landed.Commit && !saved(h.Work.Commit)
		if unsavedCommit || !reflect.DeepEqual(h.Work.Untracked, h.Landed.Untracked) {
			return "holds unverified work"
		}
	}
	for _, item := range s.Items {
		if item.Saved != "" && !saved(item.Saved) {
			return "holds the work of an item that was set aside"
		}
	}
	kept := s.Kept != "" && within(s.Landed.Commit, s.Landed.Commit) // the checkout has the commit
	if (s.Landing != nil || s.Kept != "") && !kept && !saved(s.Landed.Commit) {
		return "holds verified work that did not land"
	}
	return ""
}

func (c *collector) collectRecord(ctx context.Context, r record.Run) error {
	if r.Alive() {
		return nil
	}
	w := world{now: c.now, force: c.Force}
	found := c.inspect(ctx, r)
	v := w.decideRecord(found)
	if v.remove && !c.DryRun && !found.draft {
		unpin, err := r.Pin()
		if unpin == nil {
			return err
		}
		defer func() { _ = unpin() }() // it was only read
		v = w.decideRecord(c.inspect(ctx, r))
	}
	if v.reason == "" {
		return nil
	}
	entry := Entry{Kind: Record, ID: r.ID, Run: r.ID, Size: folderSize(r.Dir), Reason: v.reason}
	if found.draft {
		entry.Kind = Draft
	}
	if v.remove && !c.DryRun {
		if err := r.Remove(); err != nil {
			return err
		}
	}
	c.note(entry, v.remove)
	return nil
}

func folderSize(dir string) (size int64) {
	_ = filepath.WalkDir(dir, func(_ string, e fs.DirEntry, err error) error {
		if err == nil && e.Type().IsRegular() {
			if info, err := e.Info(); err == nil {
				size += info.Size()
			}
		}
		return nil
	})
	return size
}
