package unmerged

import (
	"slices"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/plan"
	"github.com/ralph-box/ralph-box/internal/record"
)

// Item is an item as it stands on the branch: its Grade and Evidence are those of all its commits.
type Item struct {
	record.Item
	Run     string    // that finished it; "" if that is not known
	Work    []*Commit // oldest first, and none that was reverted
	CostUSD float64   // of its passes in the one run, and of its commits from others
	Dropped bool
	Shared  bool // one of its commits is another item's too
}

// Size is that of all its commits. known is false if they were not read.
func (i *Item) Size() (s Size, known bool) {
	var files []git.Lines
	for _, c := range i.Work {
		files = append(files, c.Files...)
		known = known || c.Files != nil
	}
	return SizeOf(files), known
}

// ledger finds the items that commits speak of.
type ledger struct {
	items  []*Item
	byName map[name][]*Item
	closed map[*Item]bool // a commit has finished it
}

// Items returns a run's items, and after them those that only the commits name.
func (w *Work) Items(run Run) []*Item {
	l := ledger{byName: map[name][]*Item{}, closed: map[*Item]bool{}}
	for _, planned := range run.State.Items {
		item := l.add(planned)
		if item.Grade != "" {
			item.Run = run.ID
		}
	}
	// What the run has recorded of an item's state is newer than the commits up to its last.
	last := slices.IndexFunc(w.Commits, func(c *Commit) bool { return c.ID == run.State.Landed.Commit })
	for i, c := range w.Commits {
		if c.Run == run.ID {
			last = max(last, i)
		}
	}
	for i, c := range w.Commits {
		l.take(c, len(run.State.Items), i > last && c.Run != run.ID)
	}
	for _, p := range run.Passes {
		if p.Task != nil && len(l.byName[nameOf(*p.Task)]) > 0 {
			l.ofPass(p).CostUSD += p.CostUSD
		}
	}
	for _, item := range l.items {
		item.sum(run.ID)
	}
	return l.items
}

func (l *ledger) add(from record.Item) *Item {
	item := &Item{Item: from}
	key := nameOf(record.Task{ID: from.ID, Title: from.Title})
	l.items = append(l.items, item)
	l.byName[key] = append(l.byName[key], item)
	return item
}

// find tells items of one name apart by their commits, and otherwise takes them in order.
func (l *ledger) find(task record.Task, commit git.ID) *Item {
	named := l.byName[nameOf(task)]
	if len(named) == 0 {
		return l.add(record.Item{ID: task.ID, Title: task.Title, State: plan.Open})
	}
	i := slices.IndexFunc(named, func(item *Item) bool {
		return commit != "" && (item.Commit == commit || slices.Contains(item.Commits, commit))
	})
	if i < 0 {
		i = slices.IndexFunc(named, func(item *Item) bool { return !l.closed[item] })
	}
	if i < 0 {
		i = len(named) - 1
	}
	return named[i]
}

func (l *ledger) ofPass(p record.Pass) *Item {
	named := l.byName[nameOf(*p.Task)]
	i := slices.IndexFunc(named, func(item *Item) bool { return item.Pass >= p.Iteration })
	if i < 0 {
		i = len(named) - 1
	}
	return named[i]
}

// take gives a commit to its items. The first planned of them are the run's, whose state only a later commit changes.
func (l *ledger) take(c *Commit, planned int, later bool) {
	decides := func(item *Item) bool { return later || slices.Index(l.items, item) >= planned }
	if c.Dropped != nil {
		item := l.find(*c.Dropped, "")
		if decides(item) {
			item.Item = record.Item{Key: item.Key, ID: item.ID, Title: item.Title, State: plan.Skipped}
		}
		item.Dropped = true
		return
	}
	tasks := c.Tasks()
	for _, task := range tasks {
		item := l.find(task, c.ID)
		item.Dropped = c.Reverted
		if c.Reverted {
			continue
		}
		item.Work = append(item.Work, c)
		item.Shared = item.Shared || len(tasks) > 1
		for _, done := range c.Finished {
			if done.Task == task {
				l.closed[item] = true
				item.finish(c, done.Grade, decides(item))
			}
		}
	}
}

func (i *Item) finish(by *Commit, grade record.Grade, decides bool) {
	recorded := i.Grade != "" && !slices.ContainsFunc(i.Work, func(c *Commit) bool { return c.ID == i.Commit })
	if !decides && (i.State != plan.Done || recorded) {
		return
	}
	i.Finish()
	i.State = plan.Done
	i.Reason = ""
	i.Grade = grade
	i.Run = by.Run
	i.Pass = by.Pass
	i.Commit = by.ID
}

// denies gives the sign that a kind of doubt takes away.
var denies = map[record.DoubtKind]record.Sign{
	record.OldTestsFail: record.OldTestsPass,
	record.TestsNotRun:  record.TestsStillRun,
}

// sum joins what the commits say of the item to what the run has recorded.
func (i *Item) sum(runID string) {
	var all record.Evidence
	add := func(e record.Evidence) {
		all.Signs = append(all.Signs, e.Signs...)
		all.Doubts = append(all.Doubts, e.Doubts...)
		all.Gaps = append(all.Gaps, e.Gaps...)
		all.Flaky = append(all.Flaky, e.Flaky...)
	}
	if !i.Dropped {
		add(i.Evidence)
	}
	for _, c := range i.Work {
		add(c.Evidence)
		if c.Run != runID {
			i.CostUSD += c.CostUSD
		}
	}
	i.Evidence = record.Evidence{
		Signs: unique(all.Signs), Doubts: unique(all.Doubts), Gaps: unique(all.Gaps), Flaky: unique(all.Flaky),
	}
	for _, d := range i.Doubts {
		i.Signs = slices.DeleteFunc(i.Signs, func(s record.Sign) bool { return s == denies[d.Kind] })
	}
	if i.Grade == record.Proved && len(i.Doubts) > 0 {
		i.Grade = record.Checked
	}
}

func unique[T comparable](list []T) []T { return firstOfEach(list, func(v T) T { return v }) }
