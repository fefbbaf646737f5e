package preflight

import (
	"context"
	"fmt"
	"slices"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/plan"
	"github.com/ralph-box/ralph-box/internal/project/authorship"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/ui/term"
	"github.com/ralph-box/ralph-box/loop/internal/loopfile"
	"github.com/ralph-box/ralph-box/loop/internal/phrase"
)

// readOwnPlan returns the plan that the operator's checkout has, or nil, and settles which verify commands are theirs.
func (w *work) readOwnPlan(ctx context.Context) (*plan.Plan, error) {
	name, checkout := w.state.Files.Plan, w.project.checkout
	if name == "" {
		return nil, nil
	}
	data, err := loopfile.ReadOwn(checkout, name, plan.MaxSize)
	if err != nil || data == nil {
		return nil, err
	}
	own, err := plan.Parse(name, data)
	if err != nil {
		return nil, err
	}
	verifies, err := authorship.OfVerifies(ctx, checkout, w.project.head, name)
	if err != nil {
		return nil, fmt.Errorf("reading the history of %s: %w", name, err)
	}
	if n := len(verifies.Unknown); n > 0 {
		w.table.warn("verify", "use a full clone; in GitHub Actions, fetch-depth: 0",
			"this clone lacks the history that says who wrote %s, taken here as yours",
			term.Count(n, "verify command", "verify commands"))
	}
	w.state.AgentVerifies = verifies.Agents
	w.trustVerifies(own)
	return own, nil
}

// trustVerifies takes the verify commands of the operator's plan, less those
// that an agent wrote in an earlier run and that were written back into it.
func (w *work) trustVerifies(own *plan.Plan) {
	s := w.state
	s.Trusted = map[string]string{}
	if !slices.ContainsFunc(own.Items, func(i plan.Item) bool { return i.Verify != "" }) {
		return
	}
	for _, earlier := range w.project.earlierStates() {
		s.AgentVerifies = append(s.AgentVerifies, earlier.AgentVerifies...)
	}
	slices.Sort(s.AgentVerifies)
	s.AgentVerifies = slices.Compact(s.AgentVerifies)
	for _, item := range own.Items {
		if _, byAgent := slices.BinarySearch(s.AgentVerifies, item.Verify); item.Verify != "" && !byAgent {
			s.Trusted[item.Key] = item.Verify
		}
	}
}

// loadFiles makes the first snapshot: the baseline, and the files that travel beside it.
func (w *work) loadFiles(ctx context.Context, own *plan.Plan) error {
	s, checkout := w.state, w.project.checkout
	baseline, err := checkout.Tree(ctx, s.Baseline)
	if err != nil {
		return err
	}
	defer baseline.Close()
	start := record.Snapshot{Commit: s.Baseline, Untracked: map[string][]byte{}}
	for _, name := range w.files().Writable() {
		data, err := loopfile.ReadOwn(checkout, name, plan.MaxSize)
		if err != nil {
			return err
		}
		branchOwns, err := w.branchOwns(ctx, name)
		if err != nil {
			return err
		}
		switch inBaseline := holds(baseline, name); {
		case inBaseline && (data == nil || branchOwns):
			delete(s.Files.Untracked, name)
		case data != nil && (!inBaseline || w.files().IsUntracked(name)):
			start.Untracked[name] = data
			s.Files.Untracked[name] = record.Digest(data)
		}
	}
	s.Landed = start
	s.Work = start
	w.predecessors = w.findPredecessors()
	earlier, sameHistory := w.predecessors, false
	if len(earlier) > 0 {
		sameHistory, _ = checkout.IsAncestor(ctx, earlier[0].state.Landed.Commit, s.Baseline) // it may be gone
		w.inheritFiles(earlier[0].state, own, sameHistory)
	}
	if err := w.rememberSeen(ctx); err != nil {
		return err
	}
	if s.Files.Plan == "" {
		return nil
	}
	data, err := w.files().Read(baseline, start, s.Files.Plan)
	if w.owedNotes != "" {
		data, err = w.readOwed(ctx, earlier[0].Run, s.Files.Plan)
	}
	if err != nil {
		return err
	}
	if data == nil && !w.opensWithPlanner() {
		const fix = "write one (`ralph-box init` makes a start), name one with --plan, " +
			"have an agent write one with --planner-only, or give --prompt TEXT"
		return hint.Errorf(plan.FixMissing(checkout.Root(), "--plan", fix), "there is no plan at %s", s.Files.Plan)
	}
	w.plan, err = plan.Parse(s.Files.Plan, data)
	if err != nil {
		return err
	}
	w.basePlan = w.plan
	w.board().Backlog.Sync()
	if len(earlier) > 0 {
		w.inherit(earlier[0], sameHistory)
	}
	w.inheritAgentAdded(own)
	return w.foreseeEdit(own)
}

// holds reports whether a tree has a path.
func holds(tree *git.Tree, name string) bool {
	_, err := tree.Stat(name)
	return err == nil
}

// inheritAgentAdded keeps an item that a builder added to this branch in an earlier run from being worked,
// until the operator has put it in their own plan. In an untracked plan, it is the run that put it there.
func (w *work) inheritAgentAdded(own *plan.Plan) {
	s := w.state
	if s.Tip == "" || own == nil {
		return
	}
	added := map[string]bool{}
	earlier := w.project.earlierStates()
	if i := slices.IndexFunc(earlier, func(was record.State) bool { return was.Branch == s.Branch }); i >= 0 {
		for _, item := range earlier[i].Items {
			added[item.Key] = item.AgentAdded
		}
	}
	for i, item := range s.Items {
		_, inOwn := own.Item(item.Key)
		adopted := inOwn && !w.files().IsUntracked(s.Files.Plan)
		s.Items[i].AgentAdded = (item.AgentAdded || added[item.Key]) && !adopted
	}
}

// reloadPlan reads the landed plan of a run that is resumed.
func (w *work) reloadPlan(ctx context.Context) error {
	s := w.state
	if s.Files.Plan == "" {
		return nil
	}
	// Until its first landing, the private repository may not have been made.
	open := w.project.checkout.Tree
	base := s.Base()
	if base.Commit != s.Baseline {
		private, err := git.OpenPrivate(ctx, w.store.Run(w.label).Path(record.PrivateRepo), w.Env)
		if err != nil {
			return err
		}
		open = private.Tree
	}
	tree, err := open(ctx, base.Commit)
	if err != nil {
		return err
	}
	defer tree.Close()
	data, err := w.files().Read(tree, base, s.PlanFile())
	if err != nil {
		return err
	}
	w.plan, err = plan.Parse(s.Files.Plan, data)
	return err
}

func (w *work) checkPlan() {
	if w.plan == nil {
		ends := "the agent says that it is done and the check agrees"
		if w.Config.Work.Prompt == "" {
			ends = "the check passes"
		}
		if w.state.Interactive {
			ends = "you leave the agent"
		}
		w.table.skip("plan", "none: the run ends when "+ends)
		return
	}
	name := w.state.Files.Plan
	untracked := w.files().IsUntracked(name)
	detail := fmt.Sprintf("%s: %d of %s open", name, w.plan.Remaining(), term.Count(len(w.plan.Items), "item", "items"))
	if untracked {
		detail += "; it is not committed, so it travels beside the commits and is written back"
	}
	err := w.board().Backlog.RequireVerifies()
	if len(w.plan.Items) == 0 && !w.opensWithPlanner() && !w.state.Interactive {
		const fix = `write a checklist of "- [ ] item" lines, or have an agent write one with --planner-only`
		err = hint.Errorf(fix, "%s has no items", name)
	}
	w.table.check("plan", detail, err)
	if lines := w.plan.Unread; len(lines) > 0 {
		w.table.warn("plan", plan.FixUnread,
			"what looks like an open box is not read as one, so the run will end blocked: %s", phrase.SomeLines(lines))
	}
	if lines := w.plan.UnreadVerify; len(lines) > 0 && !w.resumed {
		w.table.fail("plan", hint.Errorf(plan.FixUnreadVerify,
			"%s has a verify command that is not read as its item's: %s", name, phrase.SomeLines(lines)))
	}
}
