package loop

import (
	"fmt"
	"maps"
	"slices"

	"github.com/ralph-box/ralph-box/internal/plan"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/ui/term"
)

// remembered is how many earlier runs are read for what their agents added.
const remembered = 20

func (r *run) earlierStates() (states []record.State) {
	for _, s := range r.earlier {
		if state, err := r.store.Run(s.RunID).State(); err == nil && state.Approved {
			if states = append(states, state); len(states) == remembered {
				break
			}
		}
	}
	return states
}

// trustVerifies takes the verify commands of the operator's plan, less those
// that an agent wrote in an earlier run and that were written back into it.
func (r *run) trustVerifies(own *plan.Plan) {
	r.state.Trusted = map[string]string{}
	if !slices.ContainsFunc(own.Items, func(i plan.Item) bool { return i.Verify != "" }) {
		return
	}
	for _, state := range r.earlierStates() {
		r.state.AgentVerifies = append(r.state.AgentVerifies, state.AgentVerifies...)
	}
	slices.Sort(r.state.AgentVerifies)
	r.state.AgentVerifies = slices.Compact(r.state.AgentVerifies)
	for _, item := range own.Items {
		if _, agents := slices.BinarySearch(r.state.AgentVerifies, item.Verify); item.Verify != "" && !agents {
			r.state.Trusted[item.Key] = item.Verify
		}
	}
}

// followVerifies keeps the operator's command trusted on an item that a planner
// reworded. If several items now carry it, it is nobody's.
func (r *run) followVerifies() {
	carriers := map[string][]string{}
	for _, item := range r.plan.Items {
		if _, trusted := r.state.Trusted[item.Key]; !trusted {
			carriers[item.Verify] = append(carriers[item.Verify], item.Key)
		}
	}
	for key, command := range maps.Clone(r.state.Trusted) {
		if _, there := r.plan.Item(key); !there && len(carriers[command]) == 1 {
			delete(r.state.Trusted, key)
			r.state.Trusted[carriers[command][0]] = command
		}
	}
}

// verifyFor returns an item's command, and whether it is the operator's.
func (r *run) verifyFor(item plan.Item) (command string, trusted bool) {
	if command, ok := r.state.Trusted[item.Key]; ok {
		return command, true
	}
	return item.Verify, false
}

// inheritDebt keeps an item that a builder added to this branch in an earlier
// run from being worked, until the operator's own plan has it.
func (r *run) inheritDebt(own *plan.Plan) {
	if r.state.Tip == "" || own == nil {
		return
	}
	debt := map[string]bool{}
	for _, state := range r.earlierStates() {
		for _, item := range state.Items {
			debt[item.Key] = debt[item.Key] || item.AgentAdded && state.Branch == r.state.Branch
		}
	}
	for i, item := range r.state.Items {
		_, adopted := own.Item(item.Key)
		r.state.Items[i].AgentAdded = (item.AgentAdded || debt[item.Key]) && !adopted
	}
}

// takePlan makes the revision that a pass wrote the landed plan.
func (r *run) takePlan(now *plan.Plan, byPlanner bool) {
	before, known := r.plan, r.itemsByKey()
	if r.plan = now; byPlanner {
		r.streaks.asked = now
		r.followVerifies()
		r.warnOfDropped(before)
	}
	r.syncItems()
	seen := map[string]bool{} // an agent that copies the operator's command does not make it its own
	for _, command := range slices.Concat(slices.Collect(maps.Values(r.state.Trusted)), r.state.AgentVerifies) {
		seen[command] = true
	}
	for i, from := range now.Items {
		item := &r.state.Items[i]
		if was, existed := known[item.Key]; !byPlanner && !item.State.Finished() && (!existed || was.State.Finished()) {
			item.AgentAdded = true
		}
		if old, _ := before.Item(item.Key); item.OwnVerify && !seen[from.Verify] && (byPlanner || old.Verify != from.Verify) {
			seen[from.Verify], r.state.AgentVerifies = true, append(r.state.AgentVerifies, from.Verify)
		}
	}
}

// warnOfDropped names the unfinished items that a planner took out of the work,
// since the run can then end as complete without them.
func (r *run) warnOfDropped(before *plan.Plan) {
	var titles []string
	for _, item := range before.Items {
		if now, ok := r.plan.Item(item.Key); !item.State.Finished() && (!ok || now.State.Finished()) {
			titles = append(titles, fmt.Sprintf("%q", item.Title))
		}
	}
	if len(titles) > 0 {
		r.warn("the planner removed, skipped or reworded %s: %s", term.Count(len(titles), "open item", "open items"), some(titles))
	}
}

// syncItems brings the state's items into line with the landed plan, and keeps
// what the run knows of each. After the plan's own come those that this run
// finished and a later pass tidied away.
func (r *run) syncItems() {
	if r.plan == nil {
		return
	}
	known := r.itemsByKey()
	items := make([]record.Item, len(r.plan.Items))
	for i, from := range r.plan.Items {
		item := known[from.Key]
		if item.State != plan.SetAside || item.Pass == 0 { // else its note may not have landed
			item.State, item.Reason = from.State, r.cleaner.Line(from.Reason, 300)
		}
		command, trusted := r.verifyFor(from)
		item.Key, item.ID, item.Title = from.Key, r.cleaner.Line(from.ID, 80), r.cleaner.Line(from.Title, 200)
		item.Verify, item.OwnVerify = r.cleaner.Line(command, 300), command != "" && !trusted
		items[i] = item
	}
	for _, item := range r.state.Items {
		if _, there := r.plan.Item(item.Key); !there && item.Grade != "" {
			items = append(items, item)
		}
	}
	r.state.Items, r.state.Manual = items, nil
	for _, step := range r.plan.Manual {
		r.state.Manual = append(r.state.Manual, r.cleaner.Line(step, 300))
	}
}

func (r *run) itemsByKey() map[string]record.Item {
	byKey := make(map[string]record.Item, len(r.state.Items))
	for _, item := range r.state.Items {
		byKey[item.Key] = item
	}
	return byKey
}

// changeItem applies change to the state's item with this key, if there is one.
func (r *run) changeItem(key string, change func(*record.Item)) {
	if i := slices.IndexFunc(r.state.Items, func(item record.Item) bool { return item.Key == key }); i >= 0 {
		change(&r.state.Items[i])
	}
}

// remaining counts the items that stand between the run and a complete plan.
func (r *run) remaining() (n int) {
	for _, item := range r.state.Items {
		if !item.State.Finished() && !item.AgentAdded {
			n++
		}
	}
	return n
}

// publishProgress brings the status into line with the state.
func (r *run) publishProgress() {
	head := r.state.Landed.Commit
	if r.state.Landing != nil {
		head = r.state.Landing.From
	} else if !r.state.Approved && r.state.Tip != "" {
		head = r.state.Tip
	}
	remaining, total := r.remaining(), len(r.state.Items)
	r.status.note(func(s *record.Status) { s.Head, s.RemainingTasks, s.TotalTasks = head, remaining, total })
}
