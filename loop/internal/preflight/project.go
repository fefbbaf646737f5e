package preflight

import (
	"context"
	"path"
	"path/filepath"
	"slices"
	"sync"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/record"
)

// remembered is how many earlier runs are read for what their agents added.
const remembered = 20

// project is the operator's repository.
type project struct {
	checkout *git.Checkout
	head     git.ID
	branch   string // that the checkout is on; "" if it is detached
	who      git.Identity
	store    record.Store
	earlier  []record.Status // this repository's other runs, newest first
	// earlierStates returns those of the latest runs that were approved. It reads them once.
	earlierStates func() []record.State
}

// openProject opens the repository that holds dir. ownRun is left out of its earlier runs.
func (in *inspection) openProject(ctx context.Context, dir, ownRun string) (*project, error) {
	checkout, err := git.Open(ctx, dir, in.Env)
	if err != nil {
		return nil, err
	}
	p := &project{checkout: checkout, store: in.store}
	p.head, p.branch, err = checkout.Head(ctx)
	if err != nil {
		return nil, err
	}
	p.who, err = checkout.Identity(ctx)
	if err != nil {
		return nil, err
	}
	runs, err := in.store.Of(checkout.CommonDir())
	if err != nil {
		return nil, err
	}
	p.earlier = slices.DeleteFunc(runs, func(s record.Status) bool { return s.RunID == ownRun })
	p.earlierStates = sync.OnceValue(p.readEarlierStates)
	return p, nil
}

// unfinishedOperation is an error if git is in the middle of something.
func (p *project) unfinishedOperation() error {
	op := p.checkout.Operation()
	name, abort := op, op+" --abort"
	switch op {
	case "":
		return nil
	case "bisect":
		abort = "bisect reset"
	case "am":
		name = "`git am`"
	}
	return hint.Errorf("finish it, or give it up with `git "+abort+"`", "a %s is under way", name)
}

// hasHadAPass reports whether any earlier run here got as far as a pass.
func (p *project) hasHadAPass() bool {
	return slices.ContainsFunc(p.earlier, func(s record.Status) bool { return s.Iteration > 0 })
}

func (p *project) readEarlierStates() (states []record.State) {
	for _, s := range p.earlier {
		if state, err := p.store.Run(s.RunID).State(); err == nil && state.Approved {
			states = append(states, state)
		}
		if len(states) == remembered {
			break
		}
	}
	return states
}

// relPath returns the repository path of an absolute one. It follows the
// links that lead to the repository, and none within it.
func (p *project) relPath(abs string) (rel string, inside bool) {
	for i, c := range abs + "/" {
		if c != '/' {
			continue
		}
		dir, err := filepath.EvalSymlinks(abs[:i] + "/")
		if err != nil {
			break
		}
		if rel, err := filepath.Rel(p.checkout.Root(), dir); err == nil && filepath.IsLocal(rel) {
			return path.Join(filepath.ToSlash(rel), abs[i:]), true
		}
	}
	return "", false
}
