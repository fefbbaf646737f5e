package preflight

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/plan"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/ui/term"
	"github.com/ralph-box/ralph-box/loop/internal/gate"
	"github.com/ralph-box/ralph-box/loop/internal/phrase"
	"github.com/ralph-box/ralph-box/loop/internal/repo"
	"github.com/ralph-box/ralph-box/policy"
)

// pushedBranch is a target whose baseline came from the remote, where anyone who may push could have changed it.
type pushedBranch struct{ target }

// check judges the branch as if it were one pass. It runs before setup or the check sees the branch.
func (b pushedBranch) check(ctx context.Context, own *plan.Plan) bool {
	s := b.state
	name := b.Config.Publish.Remote + "/" + s.Branch
	if s.Fork == s.Baseline {
		b.table.fail("pushed", hint.Errorf(anotherBranch, "%s shares no history with HEAD", name))
		return false
	}
	faults, changed, err := b.gateFaults(ctx)
	if err == nil {
		var more []string
		more, err = b.loopFileFaults(ctx, own)
		faults = append(faults, more...)
	}
	if err == nil && len(faults) > 0 {
		const fix = "undo that on the branch, or merge the branch if you have reviewed it, or delete it to start again"
		err = hint.Errorf(fix, "%s holds what no pass may land: %s", name, b.line(phrase.Some(faults), 2000))
	}
	files := term.Count(changed, "changed file", "changed files")
	return b.table.check("pushed", fmt.Sprintf("the gate accepts %s: %s since %s", name, files, s.Fork.Short()), err)
}

// gateFaults puts the branch's whole diff through a gate that is built from the
// merge base, since the branch must not choose what is protected.
func (b pushedBranch) gateFaults(ctx context.Context) (faults []string, changed int, err error) {
	fork, tip, checkout := b.state.Fork, b.state.Baseline, b.project.checkout
	scratch, err := os.MkdirTemp("", "ralph-box-") // the run has no repository of its own yet
	if err != nil {
		return nil, 0, err
	}
	defer os.RemoveAll(scratch)
	private, err := git.CreatePrivate(ctx, filepath.Join(scratch, record.PrivateRepo), checkout)
	if err != nil {
		return nil, 0, err
	}
	if err := errors.Join(private.Fetch(ctx, checkout, fork), private.Fetch(ctx, checkout, tip)); err != nil {
		return nil, 0, err
	}
	before, err := private.Tree(ctx, fork)
	if err != nil {
		return nil, 0, err
	}
	defer before.Close()
	rules, err := newGate(ctx, b.Config, b.project, b.state, before)
	if err != nil {
		return nil, 0, err
	}
	changes, err := private.Changes(ctx, fork, tip)
	if err != nil {
		return nil, 0, err
	}
	judge := gate.Judge{Gate: rules, Private: repo.PrivateOf(private), Checkout: checkout}
	verdict, err := judge.Judge(ctx, gate.Diff{From: fork, To: tip, Changes: changes})
	for _, refusal := range verdict.Refusals {
		faults = append(faults, phrase.Refusal(refusal))
	}
	return faults, len(changes), err
}

// loopFileFaults holds the branch's loop files to the operator's, as they were when
// the branch left them. What the operator has changed since is no fault of the branch's.
func (b pushedBranch) loopFileFaults(ctx context.Context, own *plan.Plan) (faults []string, err error) {
	files := b.state.Files
	if files.Guardrails != "" {
		before, after, err := b.versions(ctx, files.Guardrails)
		if err != nil {
			return nil, err
		}
		if err := plan.OnlyAppended(before, after); err != nil {
			faults = append(faults, files.Guardrails+": "+err.Error())
		}
	}
	if files.Plan == "" {
		return faults, nil
	}
	violations, err := b.planViolations(ctx, own)
	for _, violation := range violations {
		faults = append(faults, files.Plan+": "+violation)
	}
	return faults, err
}

func (b pushedBranch) planViolations(ctx context.Context, own *plan.Plan) ([]string, error) {
	name := b.state.Files.Plan
	atFork, atTip, err := b.versions(ctx, name)
	nothingToCompare := atFork == nil && (atTip == nil || own == nil) // only a planner's work, if any, is there
	if err != nil || nothingToCompare {
		return nil, err
	}
	before := own
	if atFork != nil {
		before, err = plan.Parse(name, atFork)
		if err != nil {
			return nil, err
		}
	}
	after, err := plan.Parse(name, atTip)
	if err != nil {
		return nil, err
	}
	planner := slices.ContainsFunc(b.Config.Steps(), func(s policy.Step) bool { return s.Kind == policy.KindPlan })
	violations, added := plan.ReviewBranch(before, after, planner)
	if !planner && own != nil {
		b.markAgentAdded(own, added)
	}
	return violations, nil
}

// versions reads a file as it was where the branch began, and as it is now. One that is absent is nil.
func (b pushedBranch) versions(ctx context.Context, name string) (before, after []byte, err error) {
	read := func(commit git.ID) ([]byte, error) {
		data, err := b.project.checkout.ReadBlob(ctx, commit, name, plan.MaxSize)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("%s at %s: %w", name, commit.Short(), err)
		}
		return data, nil
	}
	before, err = read(b.state.Fork)
	if err == nil {
		after, err = read(b.state.Baseline)
	}
	return before, after, err
}

// markAgentAdded keeps items that only the branch has from being worked. No
// record here says who wrote them, so they count as a builder's.
func (b pushedBranch) markAgentAdded(own *plan.Plan, added []plan.Item) {
	for _, item := range added {
		if _, adopted := own.Item(item.Key); !adopted && !item.State.Finished() {
			b.state.Items = append(b.state.Items, record.Item{Key: item.Key, AgentAdded: true})
		}
	}
}
