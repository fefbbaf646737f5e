package loop

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/plan"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/ui/term"
	"github.com/ralph-box/ralph-box/policy"
)

// checkPushed judges a branch that came from the remote, where anyone who may
// push could have changed it. It runs before setup or the check sees the branch.
func (r *run) checkPushed(ctx context.Context, own *plan.Plan) bool {
	s := &r.state
	fork, tip := s.Fork, s.Baseline
	name := r.cfg.Publish.Remote + "/" + s.Branch
	fix := "undo that on the branch, or merge the branch if you have reviewed it, or delete it to start again"
	if fork == tip {
		return r.table.check("pushed", "", hint.Errorf(anotherBranch, "%s shares no history with HEAD", name))
	}
	faults, changed, err := r.gatePushed(ctx, fork, tip)
	if err == nil {
		var more []string
		more, err = r.reviewPushed(ctx, own, fork, tip)
		faults = append(faults, more...)
	}
	if err == nil && len(faults) > 0 {
		err = hint.Errorf(fix, "%s holds what no pass may land: %s", name, r.cleaner.Line(some(faults), 2000))
	}
	return r.table.check("pushed", fmt.Sprintf("the gate accepts %s: %s since %s", name, term.Count(changed, "changed file", "changed files"), fork.Short()), err)
}

// gatePushed puts the branch's whole diff through a gate that is built from the
// merge base, since the branch must not choose what is protected.
func (r *run) gatePushed(ctx context.Context, fork, tip git.ID) (faults []string, changed int, err error) {
	scratch, err := os.MkdirTemp("", "ralph-box-")
	if err != nil {
		return nil, 0, err
	}
	defer os.RemoveAll(scratch)
	// The run has neither of its own yet.
	defer func() { r.private, r.gate = nil, nil }()
	if r.private, err = git.CreatePrivate(ctx, filepath.Join(scratch, record.PrivateRepo), r.checkout); err != nil {
		return nil, 0, err
	}
	if err := errors.Join(r.private.Fetch(ctx, r.checkout, fork), r.private.Fetch(ctx, r.checkout, tip)); err != nil {
		return nil, 0, err
	}
	before, err := r.private.Tree(ctx, fork)
	if err != nil {
		return nil, 0, err
	}
	defer before.Close()
	r.checkGate(ctx, before)
	changes, err := r.private.Changes(ctx, fork, tip)
	if err != nil {
		return nil, 0, err
	}
	verdict, _, err := r.judgeDiff(ctx, fork, tip, changes, nil)
	for _, refusal := range verdict.Refusals {
		faults = append(faults, strings.TrimPrefix(refusal.Path+": "+refusal.Reason, ": "))
	}
	if !verdict.Accepted && len(faults) == 0 {
		faults = []string{"the gate did not accept it"}
	}
	return faults, len(changes), err
}

// reviewPushed holds the branch's loop files to the operator's, as they were
// when the branch left them. What the operator has changed since is no fault of the branch's.
func (r *run) reviewPushed(ctx context.Context, own *plan.Plan, fork, tip git.ID) (faults []string, err error) {
	both := func(name string) (data [2][]byte, err error) {
		for i, commit := range []git.ID{fork, tip} {
			if data[i], err = r.checkout.ReadBlob(ctx, commit, name, plan.MaxSize); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return data, fmt.Errorf("%s at %s: %w", name, commit.Short(), err)
			}
		}
		return data, nil
	}
	files := r.state.Files
	if files.Guardrails != "" {
		data, err := both(files.Guardrails)
		if err != nil {
			return nil, err
		}
		if err := plan.OnlyAppended(data[0], data[1]); err != nil {
			faults = append(faults, files.Guardrails+": "+err.Error())
		}
	}
	if files.Plan == "" {
		return faults, nil
	}
	data, err := both(files.Plan)
	if err != nil || data[0] == nil && (data[1] == nil || own == nil) { // only a planner's work, if any, is there
		return faults, err
	}
	before := own
	if data[0] != nil {
		if before, err = plan.Parse(files.Plan, data[0]); err != nil {
			return nil, err
		}
	}
	after, err := plan.Parse(files.Plan, data[1])
	if err != nil {
		return nil, err
	}
	planner := slices.ContainsFunc(r.cfg.Steps(), func(s policy.Step) bool { return s.Kind == policy.KindPlan })
	violations, added := plan.ReviewBranch(before, after, planner)
	for _, violation := range violations {
		faults = append(faults, files.Plan+": "+violation)
	}
	if !planner && own != nil {
		r.oweAdded(own, added)
	}
	return faults, nil
}

// oweAdded keeps items that only the branch has from being worked. No record
// here says who wrote them, so they count as a builder's.
func (r *run) oweAdded(own *plan.Plan, added []plan.Item) {
	for _, item := range added {
		if _, adopted := own.Item(item.Key); !adopted && !item.State.Finished() {
			r.state.Items = append(r.state.Items, record.Item{Key: item.Key, AgentAdded: true})
		}
	}
}
