package preflight

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/plan"
)

// rememberSeen settles, for each loop file that the state has none of, the
// copy of the operator's that the run's own descends from. Their edits are told by it.
func (w *work) rememberSeen(ctx context.Context) error {
	s, checkout := w.state, w.project.checkout
	// If they have merged the branch since the run began, their copy descends from a later one.
	common := s.Fork
	if w.resumed && s.Landing == nil && s.Approved {
		base, err := checkout.MergeBase(ctx, w.project.head, s.Landed.Commit)
		if err != nil {
			return err
		}
		common = cmp.Or(base, common)
	}
	for _, name := range w.files().Writable() {
		_, known := s.Files.Seen[name]
		switch untracked := w.files().IsUntracked(name); {
		case known && (untracked || common == s.Fork):
		case untracked:
			digest := s.Files.Untracked[name] // which tells whether the checkout has had this copy
			s.Files.SeeAuthored(name, s.Landed.Untracked[name])
			s.Files.Untracked[name] = digest
		default:
			data, err := checkout.ReadBlob(ctx, common, name, plan.MaxSize)
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
			s.Files.Remember(name, data)
		}
	}
	return nil
}

// foreseeEdit has pre-flight look at the plan as it will be, once the run has taken up the operator's edits.
func (w *work) foreseeEdit(own *plan.Plan) error {
	name := w.state.Files.Plan
	seen, err := plan.Parse(name, w.state.Files.Seen[name])
	if own == nil || err != nil || bytes.Equal(own.Bytes(), seen.Bytes()) {
		return nil //nolint:nilerr // if the copy that was seen is no plan, the run names that
	}
	merged, err := plan.MergeEdit(seen, own, w.plan)
	if err != nil {
		return hint.Errorf("merge "+w.state.Branch+" first, or "+anotherBranch,
			"your %s cannot be merged with the branch's: %w", name, err)
	}
	w.baseItems = slices.Clone(w.state.Items)
	w.plan = merged.Plan
	w.editedPlan = own.Bytes()
	w.board().Backlog.Sync()
	return nil
}

// claimPlan notes whether another run has the untracked plan. Two that both wrote
// to it would each take the other's ticks, and its agent's words, for the operator's.
func (w *work) claimPlan() {
	name := w.state.Files.Plan
	if !w.files().IsUntracked(name) || w.Config.Invocation.DryRun {
		return
	}
	got, err := w.target().tryLock(filepath.Join(w.project.checkout.Root(), name))
	w.sharesPlan = !got
	if w.sharesPlan {
		w.table.warn("plan", "commit it, or give each run a plan of its own",
			"another run has %s, so this one will not write to it or take up your edits", name)
	}
	if err != nil {
		w.table.fail("plan", err)
	}
}

// branchOwns reports whether the branch's own commits have changed a loop file. The run then goes
// on from the branch's copy, and an uncommitted one in the checkout is an edit like any other.
func (w *work) branchOwns(ctx context.Context, name string) (owns bool, err error) {
	s, checkout := w.state, w.project.checkout
	if s.Baseline == s.Fork {
		return false, nil
	}
	atFork, forkErr := checkout.ReadBlob(ctx, s.Fork, name, plan.MaxSize)
	now, nowErr := checkout.ReadBlob(ctx, s.Baseline, name, plan.MaxSize)
	if name == s.Files.Plan && forkErr == nil && errors.Is(nowErr, fs.ErrNotExist) {
		return false, hint.Errorf("merge it (`ralph-box report` has the command), or "+anotherBranch,
			"%s has finished %s, and moved it away", s.Branch, name)
	}
	return nowErr == nil && !bytes.Equal(atFork, now), nil
}

// checkItem settles the one item that --item names.
func (w *work) checkItem() {
	query, s := w.Config.Invocation.Item, w.state
	if query == "" {
		return
	}
	if w.board().Itemless() {
		const fix = "drop --item, or name a plan with --plan FILE"
		w.table.fail("item", hint.Errorf(fix, "this run works no items, so it cannot work %q", query))
		return
	}
	item, err := s.Find(query)
	if err == nil {
		err = errors.Join(item.MayRetry(), w.board().Backlog.WaitsFor(item.Key))
	}
	if err != nil {
		w.table.fail("item", err)
		return
	}
	s.Only = item.Key
	w.table.pass("item", "only "+item.Title)
}
