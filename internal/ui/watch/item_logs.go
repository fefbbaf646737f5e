package watch

import (
	"slices"

	"github.com/ralph-box/ralph-box/internal/record"
)

// Item picks the passes of one item.
type Item struct {
	task record.Task
	byID bool // no other item has its id, so its passes may have had another title
}

// ItemOf finds an item as [record.State.Find] does.
func ItemOf(state record.State, query string) (*Item, error) {
	item, err := state.Find(query)
	if err != nil {
		return nil, err
	}
	shared := slices.ContainsFunc(state.Items, func(i record.Item) bool {
		return i.ID == item.ID && i.Title != item.Title
	})
	return &Item{record.Task{ID: item.ID, Title: item.Title}, item.ID != "" && !shared}, nil
}

func (i *Item) is(t record.Task) bool { return t == i.task || (i.byID && t.ID == i.task.ID) }

// logs names the logs of the item's passes, ended or under way, in order.
func (i *Item) logs(run record.Run) (names []string, err error) {
	status, err := run.Status() // first: a pass that ends moves from here to the journal
	if err != nil {
		return nil, err
	}
	journal, err := run.Journal()
	var passes []int
	for _, t := range status.Tasks {
		if i.is(t.Task) {
			passes = append(passes, t.Pass)
		}
	}
	for _, p := range journal {
		if p.Task != nil && i.is(*p.Task) {
			passes = append(passes, p.Iteration)
		}
	}
	slices.Sort(passes)
	for _, n := range slices.Compact(passes) {
		names = append(names, record.PassLog(n))
	}
	return names, err
}
