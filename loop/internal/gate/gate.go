// Package gate puts the changes between two trees before the policy's gate.
package gate

import (
	"context"
	"fmt"
	"slices"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/project/manifest"
	"github.com/ralph-box/ralph-box/internal/project/runner"
	"github.com/ralph-box/ralph-box/loop/internal/repo"
	"github.com/ralph-box/ralph-box/policy"
)

const maxListed = 100 // of a pass's new dependencies

// Judge reads trees for the gate.
type Judge struct {
	Gate     *policy.Gate
	Private  repo.Private
	Checkout repo.Checkout
}

// Diff is the work to judge.
type Diff struct {
	From, To git.ID
	Changes  []git.Change
	MayWrite []string // globs; none is no limit
	// Ran is what the check reported on From. Running those tests will judge a change to them, so the gate need not.
	Ran runner.Results
}

// Verdict is the gate's answer. The work may land only if there is no refusal. Its text is not yet cleaned.
type Verdict struct {
	Refusals     []policy.Refusal
	Notices      []policy.Notice
	Dependencies []string // newly added
}

// Judge returns the verdict on a diff.
func (j Judge) Judge(ctx context.Context, d Diff) (Verdict, error) {
	before, err := j.Private.Tree(ctx, d.From)
	if err != nil {
		return Verdict{}, err
	}
	defer before.Close()
	after, err := j.Private.Tree(ctx, d.To)
	if err != nil {
		return Verdict{}, err
	}
	defer after.Close()

	var written []string
	for _, c := range d.Changes {
		if c.New.Mode != 0 {
			written = append(written, c.Path)
		}
	}
	overwrites, err := j.Checkout.WouldReplace(ctx, written)
	if err != nil {
		return Verdict{}, err
	}
	if len(d.MayWrite) == 0 {
		d.MayWrite = nil // the gate takes an empty list to allow nothing
	}
	whole := policy.Diff{Old: before, New: after, Changes: d.Changes, Overwrites: overwrites}
	if len(d.Ran.Tests) > 0 {
		whole.Ran = func(path, test string) bool {
			outcome := d.Ran.Find(path, test)
			return outcome == runner.Passed || outcome == runner.Skipped
		}
	}
	answer, err := j.Gate.Judge(whole, d.MayWrite)
	if err != nil {
		return Verdict{}, err
	}

	verdict := Verdict{Refusals: answer.Refusals, Notices: answer.Flags}
	if !answer.Accepted {
		if len(verdict.Refusals) == 0 {
			verdict.Refusals = []policy.Refusal{{Rule: policy.RuleNoGate, Reason: "the gate did not accept it"}}
		}
		return verdict, nil
	}
	for _, name := range written {
		if manifest.IsManifest(name) {
			verdict.Dependencies = append(verdict.Dependencies, newDependencies(before, after, name)...)
		}
	}
	if more := len(verdict.Dependencies) - maxListed; more > 0 {
		verdict.Dependencies = append(verdict.Dependencies[:maxListed], fmt.Sprintf("and %d more", more))
	}
	return verdict, nil
}

func newDependencies(before, after repo.Tree, name string) (added []string) {
	old, _ := before.ReadFile(name, manifest.MaxSize) // if there was none, every dependency is new
	now, err := after.ReadFile(name, manifest.MaxSize)
	var dependencies []manifest.Dependency
	if err == nil {
		dependencies, err = manifest.Added(name, old, now)
	}
	if err != nil {
		return []string{name + " changed, and cannot be read"}
	}
	for _, d := range dependencies {
		added = append(added, d.String()+" ("+name+")")
	}
	return added
}

// JudgeAgain returns the first refusal of a commit that the host has made of work already judged, or nil.
// The rules for tests are left out: a merge changes none by itself, and a revert takes its item's along.
func (j Judge) JudgeAgain(ctx context.Context, from, to git.ID) (*policy.Refusal, error) {
	changes, err := j.Private.Changes(ctx, from, to)
	if err != nil || len(changes) == 0 {
		return nil, err
	}
	verdict, err := j.Judge(ctx, Diff{From: from, To: to, Changes: changes})
	ofTests := []policy.GateRule{policy.RuleTestDeleted, policy.RuleTestSkipped, policy.RuleTestFrozen}
	for _, refusal := range verdict.Refusals {
		if !slices.Contains(ofTests, refusal.Rule) {
			return &refusal, nil
		}
	}
	return nil, err
}
