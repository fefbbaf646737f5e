package loop

import (
	"context"
	"fmt"
	"slices"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/plan"
	"github.com/ralph-box/ralph-box/internal/text/shellword"
	"github.com/ralph-box/ralph-box/internal/ui/term"
	"github.com/ralph-box/ralph-box/policy"
)

// checkWork fills in what is to be done, and on which branch. It reports
// whether it found enough to go on checking.
func (r *run) checkWork(ctx context.Context) bool {
	headTree, err := r.checkout.Tree(ctx, r.head)
	if err != nil {
		return r.table.check("repository", "", err)
	}
	defer headTree.Close()
	if err := r.gatherGifts(headTree); err != nil {
		r.table.check("passed in", "", err)
	}
	var ok bool
	if r.resumed() {
		ok = r.checkResumed(ctx)
	} else {
		ok = r.checkNew(ctx, headTree)
	}
	r.checkCommand()
	if !ok {
		return false
	}
	tree, err := r.checkout.Tree(ctx, r.state.Baseline)
	if err != nil {
		return r.table.check("branch", "", err)
	}
	defer tree.Close()
	r.checkPrompt(ctx, tree)
	if !r.resumed() {
		if err := r.loadReferences(headTree); err != nil {
			r.table.check("specs", "", err)
		}
	}
	r.checkPlan(ctx, tree)
	r.checkGate(ctx, tree)
	r.checkSecrets(tree)
	return true
}

func (r *run) checkNew(ctx context.Context, headTree *git.Tree) bool {
	changed, err := r.checkout.Status(ctx)
	if err != nil {
		return r.table.check("clean tree", "", err)
	}
	r.uncommitted = slices.Concat(changed.Dirty, changed.Untracked)
	own, planErr := r.locateFiles(ctx, headTree, changed)
	r.checkCleanTree(changed)
	haveTarget := r.checkTarget(ctx, own)
	if planErr == nil && haveTarget {
		planErr = r.loadFiles(ctx, own)
	}
	if planErr != nil {
		return r.table.check("loop files", "", planErr)
	}
	return haveTarget
}

func (r *run) checkCommand() {
	if r.cfg.Work.Check != "" {
		r.table.check("check", r.cfg.Work.Check+r.cfg.Source(policy.KeyCheck), nil)
		return
	}
	fix := "give --check CMD, or run `ralph-box init` to detect one"
	if r.plan != nil && r.plan.Check != "" {
		fix = fmt.Sprintf("the plan names one; to use it, add --check %s", shellword.Quote(r.plan.Check))
	}
	r.table.check("check", "", hint.Errorf(fix, "there is no check command, so nothing could be verified"))
}

func (r *run) checkPlan(ctx context.Context, baseline *git.Tree) {
	if r.plan == nil {
		ends := "the agent says that it is done and the check agrees"
		if r.cfg.Work.Prompt == "" {
			ends = "the check passes"
		}
		r.table.skip("plan", "none: the run ends when "+ends)
		return
	}
	name := r.state.Files.Plan
	err := r.requireVerifies()
	if opening, _ := r.steps(); len(r.plan.Items) == 0 && len(opening) == 0 {
		err = hint.Errorf("write a checklist of \"- [ ] item\" lines, or have an agent write one with --planner-only", "%s has no items", name)
	}
	detail := fmt.Sprintf("%s: %d of %s open", name, r.plan.Remaining(), term.Count(len(r.plan.Items), "item", "items"))
	if r.beside(name) {
		detail += "; it is not committed, so it travels beside the commits and is written back"
	}
	if err == nil && r.beside(name) && !r.resumed() {
		err = r.checkLostTicks(ctx, baseline, name)
	}
	r.table.check("plan", detail, err)
	if lines := r.plan.Unread; len(lines) > 0 {
		r.table.warn("plan", plan.FixUnread, "what looks like an open box is not read as one, so the run will end blocked: %s", someLines(lines))
	}
	if lines := r.plan.UnreadVerify; len(lines) > 0 && !r.resumed() {
		r.table.check("plan", "", hint.Errorf(plan.FixUnreadVerify, "%s has a verify command that is not read as its item's: %s", name, someLines(lines)))
	}
}

func someLines(numbers []int) string {
	var lines []string
	for _, n := range numbers {
		lines = append(lines, fmt.Sprintf("line %d", n))
	}
	return some(lines)
}

// unreadBoxes is the ending of a plan that is finished but for lines that may be items.
func (r *run) unreadBoxes() error {
	if len(r.plan.Unread) == 0 {
		return nil
	}
	return end(Blocked, plan.FixUnread, "%s has what looks like an open box and was not read as one: %s", r.state.Files.Plan, someLines(r.plan.Unread))
}

// checkLostTicks refuses an uncommitted plan in which items are open that the branch's own commits finished.
func (r *run) checkLostTicks(ctx context.Context, baseline *git.Tree, name string) error {
	now, _ := baseline.ReadFile(name, plan.MaxSize) // a plan that is absent or broken has no ticks
	was, _ := r.checkout.ReadBlob(ctx, r.state.Fork, name, plan.MaxSize)
	finished, before := doneItems(name, now), doneItems(name, was)
	var titles []string
	for _, item := range r.plan.Items {
		if item.State.Workable() && finished[item.Key] && !before[item.Key] {
			titles = append(titles, fmt.Sprintf("%q", item.Title))
		}
	}
	if len(titles) == 0 {
		return nil
	}
	return hint.Errorf("commit your edit, and run with --update",
		"your uncommitted %s lacks ticks that it has on %s, so these would be worked again: %s", name, r.state.Branch, some(titles))
}

func doneItems(name string, data []byte) map[string]bool {
	done := map[string]bool{}
	if parsed, err := plan.Parse(name, data); err == nil {
		for _, item := range parsed.Items {
			done[item.Key] = item.State == plan.Done
		}
	}
	return done
}

// requireVerifies applies --require-verify to the landed plan.
func (r *run) requireVerifies() error {
	if !r.cfg.Work.RequireVerify {
		return nil
	}
	var lines []string
	known := r.itemsByKey()
	for _, item := range r.plan.Items {
		if _, trusted := r.verifyFor(item); item.State.Workable() && !trusted && !known[item.Key].AgentAdded {
			lines = append(lines, fmt.Sprintf("line %d", item.Line))
		}
	}
	if len(lines) == 0 {
		return nil
	}
	return hint.Errorf("put a line such as verify: `go test ./api` under each", "--require-verify: %s has items with no verify command of yours, at %s", r.state.Files.Plan, some(lines))
}
