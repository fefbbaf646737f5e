package preflight

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/plan"
)

// rememberSeen settles, for each loop file that the state has none of, the
// copy of the operator's that the run's own descends from. Their edits are told by it.
func (w *work) rememberSeen(ctx context.Context, earlier []predecessor) error {
	s := w.state
	for _, name := range w.files().Writable() {
		if _, known := s.Files.Seen[name]; known {
			continue
		}
		if w.files().IsUntracked(name) {
			s.Files.Remember(name, s.Landed.Untracked[name])
			continue
		}
		data, err := w.project.checkout.ReadBlob(ctx, s.Fork, name, plan.MaxSize)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if len(earlier) > 0 {
			last := earlier[0].state
			_, wasUntracked := last.Files.Untracked[name]
			goesOn := last.Fork == s.Fork && last.Landed.Commit == s.Baseline && last.Noted == "" && !wasUntracked
			if seen, ok := last.Files.Seen[name]; ok && goesOn {
				data = seen
			}
		}
		s.Files.Remember(name, data)
	}
	if name := s.Files.Plan; s.Files.Authored == nil && w.files().IsUntracked(name) {
		s.Files.Authored = s.Files.Seen[name]
	}
	return nil
}

// foreseeEdit has pre-flight look at the plan as it will be, once the run has taken up the operator's edits.
// An edit that cannot be merged is left for the run to name.
func (w *work) foreseeEdit(own *plan.Plan) {
	name := w.state.Files.Plan
	seen, err := plan.Parse(name, w.state.Files.Seen[name])
	if own == nil || err != nil || bytes.Equal(own.Bytes(), seen.Bytes()) {
		return
	}
	if merged, err := plan.Merge(seen, own, w.plan); err == nil {
		w.baseItems = slices.Clone(w.state.Items)
		w.plan = merged.Plan
		w.board().Backlog.Sync()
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
