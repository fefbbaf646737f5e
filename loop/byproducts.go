package loop

import (
	"context"
	"slices"

	"github.com/ralph-box/ralph-box/internal/agents"
	"github.com/ralph-box/ralph-box/internal/git"
)

// byProducts lists what agent CLIs write by themselves and the gate would
// refuse. A project that lets passes change such a path gets it as it is.
func (r *run) byProducts() []string {
	if r.gate == nil {
		return nil
	}
	return slices.DeleteFunc(agents.ByProducts(), func(name string) bool { return !r.gate.Guards(name) || !r.gate.Guards(name+"/x") })
}

// undoIncidental returns the edits that take back what was not the agent's
// doing: the absence of a file that was hidden from it, and a key that its CLI added.
func (r *run) undoIncidental(ctx context.Context, p *pass, from, to git.ID, changes []git.Change) (edits []git.Edit, err error) {
	hidden := r.agentFiles[r.crew.For(p.step)].hide
	for _, c := range changes {
		incidental := c.New.Mode == 0 && slices.Contains(hidden, c.Path)
		if agents.MayGainSchema(c.Path) && c.Old.Mode == c.New.Mode {
			if incidental, err = r.onlyGainedSchema(ctx, c.Path, from, to); err != nil {
				return nil, err
			}
		}
		if incidental {
			edits = append(edits, git.Restore(c.Path, from))
		}
	}
	return edits, nil
}

func (r *run) onlyGainedSchema(ctx context.Context, name string, from, to git.ID) (bool, error) {
	var texts [2][]byte
	for i, id := range []git.ID{from, to} {
		tree, err := r.private.Tree(ctx, id)
		if err != nil {
			return false, err
		}
		texts[i], _ = tree.ReadFile(name, maxNotes) // one that cannot be read is for the gate to judge
		tree.Close()
	}
	return agents.OnlyGainedSchema(texts[0], texts[1]), nil
}

// nameIgnored tells the operator of files that the agent meant to commit and the project's ignore rules keep out.
func (r *run) nameIgnored(p *pass, paths []string) {
	never := r.neverLands()
	paths = slices.DeleteFunc(slices.Clone(paths), func(name string) bool {
		return slices.ContainsFunc(never, func(top string) bool { return under(name, top) })
	})
	if len(paths) > 0 {
		r.warn("pass %d added files that git ignores, and they were left out: %s", p.Iteration, some(paths))
	}
}
