package worker

import (
	"context"
	"slices"

	"github.com/ralph-box/ralph-box/internal/agents"
	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/loop/internal/loopfile"
	"github.com/ralph-box/ralph-box/loop/internal/phrase"
)

// undoByProducts returns the edits that take back what is not the agent's work: the absence of a file that
// was hidden from it, a key that its CLI added, paths that never land, and new files that are left out.
func (c *candidate) undoByProducts(ctx context.Context, own []git.Change) (edits []git.Edit, err error) {
	p := c.pass
	hidden := p.Brief.Setups[p.agent].Hide
	var added []string
	for _, change := range own {
		incidental := change.New.Mode == 0 && slices.Contains(hidden, change.Path)
		if agents.MayGainSchema(change.Path) && change.Old.Mode == change.New.Mode {
			incidental, err = c.onlyGainedSchema(ctx, change.Path)
			if err != nil {
				return nil, err
			}
		}
		if incidental {
			edits = append(edits, git.Restore(change.Path, c.start.Commit))
		}
		spokenFor := p.Brief.Files.Has(change.Path) || loopfile.UnderAny(change.Path, p.Brief.NeverLands)
		if change.Old.Mode == 0 && !spokenFor {
			added = append(added, change.Path)
		}
	}
	for _, top := range p.Brief.NeverLands {
		if slices.ContainsFunc(own, func(change git.Change) bool { return loopfile.Under(change.Path, top) }) {
			edits = append(edits, git.Restore(top, p.Task.Landed.Commit))
		}
	}
	leftOut, err := p.leaveOut(ctx, added)
	for _, name := range leftOut {
		edits = append(edits, git.Restore(name, c.start.Commit))
	}
	return edits, err
}

// leaveOut picks, from a pass's new files, those that the user's own rules ignore and those that would
// steer later agents. Tools write both kinds unasked, so they cost the pass nothing.
func (p *pass) leaveOut(ctx context.Context, added []string) ([]string, error) {
	if len(added) == 0 {
		return nil, nil
	}
	ignored, err := p.Judge.Checkout.IgnoredByUser(ctx, added)
	if err != nil {
		return nil, err
	}
	if len(ignored) > 0 {
		p.note("left out, as your own ignore rules ask: %s", phrase.Some(ignored))
	}
	forAgents := slices.DeleteFunc(added, func(name string) bool { return !p.Judge.Gate.IsAgentFile(name) })
	if len(forAgents) > 0 {
		p.Report.Warn("pass %d wrote new instructions or settings for agents, and they were left out: %s",
			p.Task.Pass, phrase.Some(forAgents))
	}
	p.leftOut = slices.Concat(ignored, forAgents)
	return p.leftOut, nil
}

func (c *candidate) onlyGainedSchema(ctx context.Context, name string) (bool, error) {
	var texts [2][]byte
	for i, id := range []git.ID{c.start.Commit, c.tree} {
		tree, err := c.pass.Private.Tree(ctx, id)
		if err != nil {
			return false, err
		}
		texts[i], _ = tree.ReadFile(name, maxNotesFile) // one that cannot be read is for the gate to judge
		tree.Close()
	}
	return agents.OnlyGainedSchema(texts[0], texts[1]), nil
}
