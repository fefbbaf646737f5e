package schedule

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/plan"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/loop/internal/inert"
	"github.com/ralph-box/ralph-box/loop/internal/phrase"
)

// Tell adds a line of the operator's to all later prompts.
func (b *Board) Tell(text string) {
	if !slices.Contains(b.State.Told, text) {
		b.State.Told = append(b.State.Told, text)
	}
}

// Find is [record.State.Find]. It also knows an item by the key that it had until the operator reworded it.
func (b *Backlog) Find(query string) (*record.Item, error) {
	if b.item(query) == nil {
		query = cmp.Or(b.reworded[query], query)
	}
	return b.state.Find(query)
}

// Retry has an item worked again, with the operator's answer if there is one.
// The Note, which takes the plan's mark off it, is nil if it has none.
func (b *Backlog) Retry(key, answer string) (*Note, error) {
	item := b.item(key)
	if err := item.MayRetry(); err != nil {
		return nil, err
	}
	inPlan, there := b.plan.Item(key)
	if !there {
		return nil, hint.Errorf("put it back in "+b.state.Files.Plan, "%q is no longer in the plan", item.Title)
	}
	lift := func() {
		item := b.item(key)
		item.Lift()
		item.AgentAdded = false // the operator has asked for it
		if answer != "" {
			item.Answer = answer
		}
	}
	if !inPlan.State.Workable() {
		return b.planNote("the retry", func(p *plan.Plan) ([]byte, error) { return p.Lift(key) }, lift), nil
	}
	lift()
	b.Sync()
	return nil, nil
}

// WaitsFor returns an error if an item depends on any that is not done.
func (b *Backlog) WaitsFor(key string) error {
	var titles []string
	for _, other := range b.plan.Prerequisites(key) {
		if _, isItem := b.plan.Item(other.Key); isItem && other.State != plan.Done {
			titles = append(titles, fmt.Sprintf("%q", other.Title))
		}
	}
	if len(titles) == 0 {
		return nil
	}
	return hint.Errorf("have those done first, or take the dependency out of the plan",
		"%q waits for %s", b.item(key).Title, phrase.Some(titles))
}

// Drop is how to take an item out of the work.
type Drop struct {
	record.Task
	Commits []git.ID       // to revert, oldest first
	Note    *Note          // which marks it skipped
	InHand  bool           // the unverified work is its own
	Proofs  []record.Proof // that must still hold without it
}

// Proofs lists the verify commands of the items that are done, but for one item's.
func (b *Backlog) Proofs(but string) []record.Proof {
	if b.plan == nil {
		return nil
	}
	items := slices.DeleteFunc(slices.Clone(b.plan.Items), func(item plan.Item) bool { return item.Key == but })
	proofs := ProofsOf(items, b.state.Trusted, b.filter)
	seen := map[string]bool{}
	for _, item := range b.state.Items {
		seen[item.Title] = seen[item.Title] || slices.Contains(item.Signs, record.VerifyPassed)
	}
	for i, proof := range proofs {
		proofs[i].Seen = seen[proof.Title]
	}
	return proofs
}

// ProofsOf lists the verify commands of those items that are done, each once.
func ProofsOf(items []plan.Item, trusted map[string]string, f inert.Filter) (proofs []record.Proof) {
	seen := map[string]bool{"": true}
	for _, item := range items {
		command, _ := verifyFor(trusted, item)
		if item.State == plan.Done && !seen[command] {
			seen[command] = true
			proofs = append(proofs, record.Proof{Title: f.Task("", item.Title).Title, Command: command})
		}
	}
	return proofs
}

// Drop returns an error if the item must stay.
func (b *Backlog) Drop(key string) (Drop, error) {
	item := b.item(key)
	if err := b.state.MayDrop(*item); err != nil {
		return Drop{}, err
	}
	skip := func(p *plan.Plan) ([]byte, error) {
		if _, there := p.Item(key); !there {
			return p.Bytes(), nil
		}
		return p.Skip(key, "dropped by the operator")
	}
	forget := func() {
		if b.state.Cycle.Key == key {
			b.shelve()
		}
		item := b.item(key)
		*item = record.Item{Key: key, ID: item.ID, Title: item.Title, Saved: item.Saved}
	}
	return Drop{
		Task: record.Task{ID: item.ID, Title: item.Title}, Commits: item.Commits,
		Note:   b.planNote("the drop", skip, forget),
		InHand: b.state.Cycle.Key == key, Proofs: b.Proofs(key),
	}, nil
}

// SavedWork returns the cycle's item if its next pass should go on from the work that was saved with it.
func (b *Backlog) SavedWork() (item record.Item, ok bool) {
	s := b.state
	found := b.item(s.Cycle.Key)
	if found == nil || found.SavedOn == "" || !s.Work.Same(s.Base()) {
		return record.Item{}, false
	}
	// Work that was stuck is better begun again, unless a person is there to mend it.
	return *found, found.Asked || found.ByHand || s.Interactive
}

// Restored takes the item's saved work, moved to the head of the branch. It is "" if it no longer fits there.
func (b *Backlog) Restored(work git.ID) {
	item := b.item(b.state.Cycle.Key)
	item.SavedOn = ""
	if work != "" {
		item.Saved = ""
		b.state.Work.Commit = work
	}
}
