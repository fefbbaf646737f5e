package loop

import (
	"context"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/project/manifest"
	"github.com/ralph-box/ralph-box/policy"
)

const maxListed = 100 // of a pass's notices, and of its new dependencies

// judge asks the gate about everything since the last landed commit.
func (r *run) judge(ctx context.Context, p *pass, c *candidate) ([]policy.Refusal, error) {
	p.Notices, p.Dependencies = nil, nil
	if len(c.changes) == 0 {
		return nil, nil
	}
	mayWrite := p.step.Write
	if len(mayWrite) == 0 {
		mayWrite = nil // no limit
	}
	verdict, added, err := r.judgeDiff(ctx, r.state.Landed.Commit, c.tree, c.changes, mayWrite)
	for _, n := range verdict.Flags[:min(len(verdict.Flags), maxListed)] {
		n.Path, n.Detail = r.cleaner.Line(n.Path, 200), r.cleaner.Line(n.Detail, 300)
		p.Notices = append(p.Notices, n)
	}
	p.Dependencies = added
	if !verdict.Accepted && len(verdict.Refusals) == 0 {
		verdict.Refusals = []policy.Refusal{{Rule: policy.RuleNoGate, Reason: "the gate did not accept it"}}
	}
	return verdict.Refusals, err
}

// judgeDiff returns the gate's verdict on the changes between two trees, and the dependencies that they add.
func (r *run) judgeDiff(ctx context.Context, from, to git.ID, changes []git.Change, mayWrite []string) (verdict policy.Verdict, added []string, err error) {
	before, err := r.private.Tree(ctx, from)
	if err != nil {
		return verdict, nil, err
	}
	defer before.Close()
	after, err := r.private.Tree(ctx, to)
	if err != nil {
		return verdict, nil, err
	}
	defer after.Close()
	diff := policy.Diff{Changes: changes, Old: before, New: after}
	var written []string
	for _, c := range changes {
		if c.New.Mode != 0 {
			written = append(written, c.Path)
		}
	}
	if diff.Overwrites, err = r.checkout.WouldReplace(ctx, written); err != nil {
		return verdict, nil, err
	}
	if verdict, err = r.gate.Judge(diff, mayWrite); err != nil || !verdict.Accepted {
		return verdict, nil, err
	}
	for _, c := range changes {
		if c.New.Mode != 0 && manifest.IsManifest(c.Path) && len(added) < maxListed {
			added = append(added, r.newDependencies(before, after, c.Path)...)
		}
	}
	return verdict, added, nil
}

func (r *run) newDependencies(before, after *git.Tree, name string) (added []string) {
	old, _ := before.ReadFile(name, manifest.MaxSize) // then everything is new
	now, err := after.ReadFile(name, manifest.MaxSize)
	var dependencies []manifest.Dependency
	if err == nil {
		dependencies, err = manifest.Added(name, old, now)
	}
	if err != nil {
		return []string{r.cleaner.Line(name+" changed, and cannot be read", 200)}
	}
	for _, d := range dependencies[:min(len(dependencies), maxListed)] {
		added = append(added, r.cleaner.Line(d.String()+" ("+name+")", 200))
	}
	return added
}
