package schedule

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/plan"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/loop/ending"
	"github.com/ralph-box/ralph-box/loop/internal/inert"
	"github.com/ralph-box/ralph-box/loop/internal/phrase"
)

const verifyFix = "put a line such as verify: `go test ./api` under each"

// Backlog is the plan as it has landed, and what the run knows of each item.
type Backlog struct {
	state         *record.State
	filter        inert.Filter
	requireVerify bool

	plan *plan.Plan // nil in a run with no plan
	// approved is the plan as the operator or a planner left it. Only its boxes are progress.
	approved *plan.Plan
	reworded map[string]string // the new keys of items, by their old ones
	workedOn bool              // the plan has changed since then
}

// verifyFor returns an item's command, and whether it is the operator's.
func verifyFor(trusted map[string]string, item plan.Item) (string, bool) {
	if command, ok := trusted[item.Key]; ok {
		return command, true
	}
	return item.Verify, false
}

// take makes the revision that a pass wrote the landed plan.
func (b *Backlog) take(now *plan.Plan, byPlanner bool) (warnings []string) {
	s, before, known := b.state, b.plan, b.byKey()
	b.plan = now
	b.workedOn = !byPlanner
	if byPlanner {
		b.approved = now
		followVerifies(s.Trusted, now)
		warnings = droppedItems(before, now)
	}
	b.Sync()

	// An agent that copies the operator's command does not make it its own.
	seen := map[string]bool{}
	for _, command := range slices.AppendSeq(slices.Clone(s.AgentVerifies), maps.Values(s.Trusted)) {
		seen[command] = true
	}
	for i := range s.Items {
		item := &s.Items[i]
		inPlan, ok := now.Item(item.Key)
		if !ok {
			continue
		}
		was, existed := known[item.Key]
		newlyOpen := !item.State.Finished() && (!existed || was.State.Finished())
		if newlyOpen && !byPlanner {
			item.AgentAdded = true
		}
		old, _ := before.Item(item.Key)
		written := byPlanner || old.Verify != inPlan.Verify
		if item.OwnVerify && written && !seen[inPlan.Verify] {
			seen[inPlan.Verify] = true
			s.AgentVerifies = append(s.AgentVerifies, inPlan.Verify)
		}
	}
	return warnings
}

// followVerifies keeps the operator's command trusted on an item that a planner
// reworded. If several items now carry it, it is nobody's.
func followVerifies(trusted map[string]string, now *plan.Plan) {
	carriers := map[string][]string{}
	for _, item := range now.Items {
		if _, ok := trusted[item.Key]; !ok {
			carriers[item.Verify] = append(carriers[item.Verify], item.Key)
		}
	}
	for key, command := range maps.Clone(trusted) {
		if _, there := now.Item(key); !there && len(carriers[command]) == 1 {
			delete(trusted, key)
			trusted[carriers[command][0]] = command
		}
	}
}

// droppedItems warns of the unfinished items that a planner took out of the
// work, since the run can then end as complete without them.
func droppedItems(before, after *plan.Plan) (warnings []string) {
	var titles []string
	for _, item := range before.Items {
		now, there := after.Item(item.Key)
		if !item.State.Finished() && (!there || now.State.Finished()) {
			titles = append(titles, fmt.Sprintf("%q", item.Title))
		}
	}
	if len(titles) == 0 {
		return nil
	}
	count := phrase.OpenItems(len(titles))
	return []string{"the planner removed, skipped or reworded " + count + ": " + phrase.Some(titles)}
}

// Sync brings the state's items into line with the landed plan, and keeps
// what the run knows of each. After the plan's own come those that it no
// longer has, if they have work.
func (b *Backlog) Sync() {
	s, known := b.state, b.byKey()
	items := make([]record.Item, 0, len(b.plan.Items))
	for _, from := range b.plan.Items {
		item := known[from.Key]
		// The note of an item that this run set aside may not have landed.
		if item.State == plan.SetAside && from.State.Finished() { // by the operator's hand
			item.Lift()
		}
		if item.State != plan.SetAside || item.Pass == 0 {
			item.State = from.State
			item.Reason = from.Reason
		}
		command, trusted := verifyFor(s.Trusted, from)
		item.Key = from.Key
		item.ID = from.ID
		item.Title = from.Title
		item.Verify = command
		item.DependsOn = from.DependsOn
		item.OwnVerify = command != "" && !trusted
		cleaned := b.filter.Item(item)
		if item.State == plan.SetAside && item.Pass != 0 {
			cleaned.Reason = item.Reason // the host's own words, of parts that are clean
		}
		items = append(items, cleaned)
	}
	for _, item := range s.Items {
		_, there := b.plan.Item(item.Key)
		inHand := slices.ContainsFunc(s.InHand, func(h *record.InHand) bool { return h.Cycle.Key == item.Key })
		if kept, stays := keepRemoved(item); !there && (stays || inHand) {
			items = append(items, kept)
		}
	}
	s.Items = items
	s.Manual = nil
	for _, step := range b.plan.Manual {
		s.Manual = append(s.Manual, b.filter.Note(step))
	}
}

func (b *Backlog) byKey() map[string]record.Item {
	items := make(map[string]record.Item, len(b.state.Items))
	for _, item := range b.state.Items {
		items[item.Key] = item
	}
	return items
}

// item returns the state's item with this key, or nil.
func (b *Backlog) item(key string) *record.Item {
	items := b.state.Items
	if i := slices.IndexFunc(items, func(item record.Item) bool { return item.Key == key }); i >= 0 {
		return &items[i]
	}
	return nil
}

// RequireVerifies applies --require-verify to the landed plan.
func (b *Backlog) RequireVerifies() error {
	if !b.requireVerify {
		return nil
	}
	var lines []int
	known := b.byKey()
	for _, item := range b.plan.Items {
		_, trusted := b.state.Trusted[item.Key]
		if item.State.Workable() && !trusted && !known[item.Key].AgentAdded {
			lines = append(lines, item.Line)
		}
	}
	if len(lines) == 0 {
		return nil
	}
	return hint.Errorf(verifyFix,
		"--require-verify: %s has items with no verify command of yours, at %s",
		b.state.Files.Plan, phrase.SomeLines(lines))
}

// next picks from a revision of the plan, among the items that may be worked.
func (b *Backlog) next(from *plan.Plan) (plan.Item, bool) {
	return b.nextOf(from, func(string) bool { return true })
}

// nextOf is next, among the items that are wanted.
func (b *Backlog) nextOf(from *plan.Plan, wanted func(key string) bool) (plan.Item, bool) {
	s, known := b.state, b.byKey()
	eligible := func(item plan.Item) bool {
		landed, ok := known[item.Key]
		asked := s.Only == "" || s.Only == item.Key
		return ok && asked && !landed.AgentAdded && landed.State.Workable() && wanted(item.Key)
	}
	if s.First != "" {
		if item, ok := from.Next(func(item plan.Item) bool { return item.Key == s.First && eligible(item) }); ok {
			return item, true
		}
	}
	return from.Next(eligible)
}

// UnreadBoxes is the ending of a plan that is finished but for lines that may be items. It is nil if it has none.
func (b *Backlog) UnreadBoxes() *ending.Ending {
	if len(b.plan.Unread) == 0 {
		return nil
	}
	return ending.New(ending.Blocked, "%s has what looks like an open box and was not read as one: %s",
		b.state.Files.Plan, phrase.SomeLines(b.plan.Unread)).WithFix(plan.FixUnread)
}

// Ending is how a run ends if no item is left to work. It is nil while there is one.
func (b *Backlog) Ending() *ending.Ending {
	if _, more := b.next(b.plan); more {
		return nil
	}
	end := endOfPlan(b.state.Items)
	if end.Reason == ending.Complete {
		return cmp.Or(b.UnreadBoxes(), end)
	}
	switch only := b.item(b.state.Only); {
	case only == nil:
		return end
	case only.State.Finished():
		return ending.New(ending.ItemDone, "%q is %s", only.Title, only.State)
	default:
		return ending.New(ending.Blocked, "%q is blocked or set aside", only.Title).WithFix(answerFix)
	}
}

// criteria are those of the whole plan, for a reviewer. They are "" while any item remains.
func (b *Backlog) criteria() string {
	if len(b.plan.Criteria) == 0 || b.state.Remaining() > 0 {
		return ""
	}
	return "\nThe plan as a whole is done when:\n- " + strings.Join(b.plan.Criteria, "\n- ") + "\n"
}
