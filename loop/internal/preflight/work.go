package preflight

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/plan"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/text/shellword"
	"github.com/ralph-box/ralph-box/loop/internal/brief"
	"github.com/ralph-box/ralph-box/loop/internal/loopfile"
	"github.com/ralph-box/ralph-box/loop/internal/phrase"
	"github.com/ralph-box/ralph-box/loop/internal/prompt"
	"github.com/ralph-box/ralph-box/loop/internal/schedule"
	"github.com/ralph-box/ralph-box/policy"
)

// work finds what is to be done, and on which branch. It writes that to the run's state.
type work struct {
	*inspection
	project *project
	state   *record.State
	resumed bool

	predecessors []predecessor // newest first

	inputs      brief.HostInputs
	uncommitted []string      // the files that git lists as changed or untracked
	basePlan    *plan.Plan    // as the state has it; nil in a run with no plan
	editedPlan  []byte        // the operator's, if it has edits that basePlan lacks
	baseItems   []record.Item // of basePlan, if that is not plan
	plan        *plan.Plan    // with the operator's edits, which the run will take up first
	sharesPlan  bool          // with another run
	owedNotes   git.ID        // the last run's, which it did not get to land
	prompt      prompt.Text
	gate        *policy.Gate
	specs       []string    // the folders that hold any
	texts       []namedText // that go into every box
}

func (w *work) files() loopfile.Set { return loopfile.Of(w.state.Files) }

func (w *work) board() *schedule.Board {
	return schedule.New(w.Config, w.state, w.plan, nil, w.Report.Filter())
}

func (w *work) opensWithPlanner() bool {
	opening, _ := schedule.Steps(w.Config)
	return len(opening) > 0
}

// nothingToDo reports a finished plan that no step or flag would add to.
func (w *work) nothingToDo() bool {
	finished := w.plan != nil && w.plan.Complete()
	mayAdd := w.opensWithPlanner() || w.board().Itemless() || w.Config.Mode.UntilGreen || w.Config.Invocation.Update
	if !finished || mayAdd || w.resumed || w.Interactive || w.state.Only != "" {
		return false
	}
	commands, _ := w.inbox().Commands() // the run names one that cannot be read
	return len(commands) == 0
}

// check reports whether it found enough to go on checking.
func (w *work) check(ctx context.Context) bool {
	checkout := w.project.checkout
	head, err := checkout.Tree(ctx, w.project.head)
	if err != nil {
		w.table.fail("repository", err)
		return false
	}
	defer head.Close()
	w.inputs, err = w.gatherInputs(w.project, head)
	if err != nil {
		w.table.fail("passed in", err)
	}
	var ok bool
	if w.resumed {
		ok = w.checkResumed(ctx)
	} else {
		ok = w.checkNew(ctx, head)
	}
	w.checkCommand()
	if !ok {
		return false
	}
	baseline, err := checkout.Tree(ctx, w.state.Baseline)
	if err != nil {
		w.table.fail("branch", err)
		return false
	}
	defer baseline.Close()
	w.checkPrompt(ctx, baseline)
	if !w.resumed {
		if err := w.loadReferences(head); err != nil {
			w.table.fail("specs", err)
		}
	}
	w.checkPlan()
	w.claimPlan()
	w.checkItem()
	w.checkGate(ctx, baseline)
	w.checkTexts(baseline)
	w.findSpecs(baseline)
	return true
}

func (w *work) checkNew(ctx context.Context, head *git.Tree) bool {
	changed, err := w.project.checkout.Status(ctx)
	if err != nil {
		w.table.fail("clean tree", err)
		return false
	}
	w.uncommitted = slices.Concat(changed.Dirty, changed.Untracked)
	var own *plan.Plan
	var filesErr error
	w.state.Files, filesErr = locator{w.inspection, w.project, head, changed}.locate(ctx)
	if filesErr == nil {
		own, filesErr = w.readOwnPlan(ctx)
	}
	w.checkCleanTree()
	haveTarget := w.checkTarget(ctx, own)
	if filesErr == nil && haveTarget {
		filesErr = w.loadFiles(ctx, own)
	}
	if filesErr != nil {
		w.table.fail("loop files", filesErr)
		return false
	}
	return haveTarget
}

func (w *work) target() target { return target{w.inspection, w.project, w.state} }

// checkTarget settles the branch and the baseline, and changes no ref.
func (w *work) checkTarget(ctx context.Context, own *plan.Plan) bool {
	t := w.target()
	if !t.choose(ctx, own) {
		return false
	}
	if t.isFromRemote() {
		acceptable := pushedBranch{t}.check(ctx, own)
		if !acceptable {
			return false
		}
	}
	return t.checkBehind(ctx)
}

// checkResumed picks the work up as the record has it.
func (w *work) checkResumed(ctx context.Context) bool {
	if !w.target().checkUnmoved(ctx) {
		return false
	}
	if err := errors.Join(w.reloadPlan(ctx), w.rememberSeen(ctx)); err != nil {
		w.table.fail("plan", err)
		return false
	}
	w.predecessors = w.findPredecessors()
	w.basePlan = w.plan
	if w.plan != nil {
		w.board().Backlog.Sync() // another release may have read the same file as other items
	}
	return true
}

// checkCleanTree refuses uncommitted work, which boxes would not see.
func (w *work) checkCleanTree() {
	files := w.files()
	dirty := slices.DeleteFunc(slices.Clone(w.uncommitted), func(name string) bool {
		isLoopFile := files.Has(name) || files.IsUntracked(name) || strings.HasPrefix(name, loopfile.Dir+"/")
		return isLoopFile || w.inputs.Holds(name)
	})
	switch {
	case len(dirty) == 0:
		w.table.pass("clean tree", "nothing uncommitted, loop files aside")
	case w.Config.Invocation.AllowDirty:
		w.table.warn("clean tree", "", "uncommitted work is left out of the run: %s", phrase.Some(dirty))
	default:
		const fix = "commit or stash it, or add --allow-dirty to leave it out of the run"
		err := hint.Errorf(fix, "the tree is dirty, with uncommitted work in %s", phrase.Some(dirty))
		w.table.fail("clean tree", err)
	}
}

func (w *work) checkCommand() {
	if command := w.Config.Work.Check; command != "" {
		w.table.pass("check", command+w.Config.Source(policy.KeyCheck))
		return
	}
	fix := "give --check CMD, or run `ralph-box init` to detect one"
	if w.plan != nil && w.plan.Check != "" {
		fix = "the plan names one; to use it, add --check " + shellword.Quote(w.plan.Check)
	}
	w.table.fail("check", hint.Errorf(fix, "there is no check command, so nothing could be verified"))
}
