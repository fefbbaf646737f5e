package loop

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"

	"github.com/ralph-box/ralph-box/internal/atomicfile"
	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/plan"
	"github.com/ralph-box/ralph-box/internal/record"
)

// reopen takes the record of a run that no process is working on.
func (r *run) reopen() error {
	run := r.store.Run(r.id)
	if _, err := run.Status(); err != nil {
		return hint.Errorf("`ralph-box list` shows your runs", "%w", err)
	}
	rec, err := run.Hold()
	if err != nil {
		return err
	}
	status, err := run.Status()
	if err == nil {
		r.state, err = run.State()
	}
	if err == nil {
		r.journal, err = run.Journal()
	}
	if err != nil {
		rec.Close()
		return err
	}
	r.rec = rec
	r.status.attach(rec, status)
	return nil
}

// checkResumed picks the work up as the record has it. The branch must be
// where the run left it, or part-way through a landing.
func (r *run) checkResumed(ctx context.Context) bool {
	s := &r.state
	tip, err := r.checkout.Tip(ctx, s.Branch)
	at := func(commit git.ID) bool { return tip == commit }
	if err == nil && !at(s.Landed.Commit) && (s.Landing == nil || !at(s.Landing.From)) && (s.Approved || !at(s.Tip)) {
		err = hint.Errorf("start a new run, which continues from the branch as it is; `ralph-box diff` shows this one's unverified work",
			"%s has moved, or is gone, since run %s left it at %s", s.Branch, r.id, s.Landed.Commit.Short())
	}
	if err == nil {
		err = r.lockBranch()
	}
	if !r.table.check("branch", fmt.Sprintf("%s, after pass %d", s.Branch, s.Iteration), err) {
		return false
	}
	r.checkStanding(ctx)
	if err := r.reloadPlan(ctx); err != nil {
		return r.table.check("plan", "", err)
	}
	return true
}

func (r *run) reloadPlan(ctx context.Context) error {
	name := r.state.Files.Plan
	if name == "" {
		return nil
	}
	// Until its first landing, the private repository may not have been made.
	open := r.checkout.Tree
	if r.state.Landed.Commit != r.state.Baseline {
		private, err := git.OpenPrivate(ctx, r.rec.Path(record.PrivateRepo), r.env)
		if err != nil {
			return err
		}
		open = private.Tree
	}
	tree, err := open(ctx, r.state.Landed.Commit)
	if err != nil {
		return err
	}
	defer tree.Close()
	data, err := readIn(tree, r.state.Landed, &r.state.Files, name)
	if err == nil {
		r.plan, err = plan.Parse(name, data)
	}
	return err
}

// finishSetAside lands the note of an item that an earlier sitting set aside
// just before it ended. Without it, later runs would try the item again.
func (r *run) finishSetAside(ctx context.Context) error {
	if r.plan == nil || r.state.Cycle.Start != "" || r.unverified() {
		return nil
	}
	for _, item := range r.state.Items {
		if item.State != plan.SetAside || item.Pass != r.state.Iteration {
			continue
		}
		if landed, ok := r.plan.Item(item.Key); ok && landed.State.Workable() {
			return r.noteSetAside(ctx, item.Key, item.Title, item.Reason)
		}
	}
	return nil
}

// removeHalfWritten removes the drafts that a crash during writeBack left in the
// checkout, where they would make the tree dirty. It knows them by name and content.
func removeHalfWritten(checkout string, files map[string][]byte) {
	root, err := os.OpenRoot(checkout)
	if err != nil {
		return
	}
	defer root.Close()
	for name, data := range files {
		entries, _ := fs.ReadDir(root.FS(), path.Dir(name)) // a folder that is gone holds none
		for _, e := range entries {
			if !atomicfile.IsDraft(e.Name()) || !e.Type().IsRegular() {
				continue
			}
			draft := path.Join(path.Dir(name), e.Name())
			if half, err := root.ReadFile(draft); err == nil && bytes.HasPrefix(data, half) {
				_ = root.Remove(draft) // it is only in the way
			}
		}
	}
}
