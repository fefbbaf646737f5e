package unmerged

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/plan"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/record/trailer"
)

// recall adds what this machine's records know of the commits.
func (w *Work) recall(find func(string) (Run, bool)) {
	byRun := map[string][]*Commit{}
	byID := map[git.ID]*Commit{}
	for _, c := range w.Commits {
		byRun[c.Run] = append(byRun[c.Run], c)
		byID[c.ID] = c
	}
	delete(byRun, "")
	for id, commits := range byRun {
		run, found := find(id)
		if !found {
			continue
		}
		recorded := map[git.ID]*Commit{}
		landed := []git.ID{run.State.Landed.Commit, run.State.Baseline}
		if run.State.Landing != nil {
			landed = append(landed, run.State.Landing.From)
		}
		for _, c := range Recorded(run).Commits {
			recorded[c.ID] = c
			landed = append(landed, c.ID)
		}
		genuine := withAncestors(landed, byID)
		for _, c := range commits {
			c.Rewritten = c.Rewritten || (!genuine[c.ID] && !run.Live)
			if known := recorded[c.ID]; known != nil && !c.OnRecord {
				c.Facts = known.Facts
				c.OnRecord = true
			}
		}
	}
}

func withAncestors(ids []git.ID, commits map[git.ID]*Commit) map[git.ID]bool {
	found := map[git.ID]bool{}
	for len(ids) > 0 {
		c := commits[ids[0]]
		ids = ids[1:]
		if c != nil && !found[c.ID] {
			found[c.ID] = true
			ids = append(ids, c.parents...)
		}
	}
	return found
}

// Recorded is a run's own work as its record has it, for when the commits cannot be read. It has no sizes.
// A pass that landed with no commit is among its Commits, with no ID.
func Recorded(run Run) *Work {
	w := &Work{Fork: run.State.Baseline, Tip: run.State.Landed.Commit}
	finished := map[int][]trailer.Finished{}
	items := map[record.Task]record.Item{}
	held := map[git.ID]bool{"": true}
	for _, item := range run.State.Items {
		for _, commit := range item.Commits {
			held[commit] = true
		}
		task := record.Task{ID: item.ID, Title: item.Title}
		items[task] = item
		if item.Grade != "" {
			finished[item.Pass] = append(finished[item.Pass], trailer.Finished{Task: task, Grade: item.Grade})
		}
	}
	passes := slices.Clone(run.Passes)
	landing := -1
	if l := run.State.Landing; l != nil && l.Pass != nil { // on the branch, perhaps, and not yet in the journal
		landing = l.Pass.Iteration
		passes = slices.DeleteFunc(passes, func(p record.Pass) bool { return p.Iteration == landing })
		passes = append(passes, *l.Pass)
	}
	owed := map[record.Task]float64{} // the cost of passes that have landed nothing yet
	for _, p := range passes {
		var task record.Task
		if p.Task != nil {
			task = *p.Task
		}
		owed[task] += p.CostUSD
		pending := p.Iteration == landing || (run.State.Kept != "" && p.Commit == run.State.Landed.Commit)
		if p.ExitReason != record.Landed && !pending {
			continue
		}
		c := &Commit{ID: p.Commit, Subject: p.Step, OnRecord: true, Facts: trailer.Facts{
			Run: run.ID, Pass: p.Iteration, Item: p.Task, Finished: finished[p.Iteration],
			CostUSD: owed[task], Evidence: p.Evidence,
		}}
		c.Reverted = p.Task != nil && !pending && !held[p.Commit] && listsCommits(items[task])
		owed[task] = 0
		w.Commits = append(w.Commits, c)
		w.addRecorded(p, c)
	}
	w.Dependencies = firstOfEach(w.Dependencies, func(d Dependency) string { return d.Name })
	w.Notices = distinct(w.Notices)
	return w
}

// listsCommits reports whether an item's Commits are all that no drop has taken. An older record lists none.
func listsCommits(item record.Item) bool {
	return len(item.Commits) > 0 || (item.State == plan.Skipped && strings.Contains(item.Reason, "dropped"))
}

// addRecorded keeps what a reverted commit did, since nothing has seen it go.
func (w *Work) addRecorded(p record.Pass, by *Commit) {
	const most = 100 // that a pass's record may have been cut to
	if len(p.Notices) == most || len(p.Dependencies) >= most {
		w.Unread = append(w.Unread, fmt.Sprintf("the record of pass %d may lack notices or dependencies", p.Iteration))
	}
	for _, name := range p.Dependencies {
		w.Dependencies = append(w.Dependencies, Dependency{name, by})
	}
	listed, more := splitNotices(p.Notices)
	for _, n := range listed {
		w.Notices = append(w.Notices, Notice{Notice: n, By: by})
	}
	w.countUnlisted(more)
}

func firstOfEach[T any, K comparable](list []T, key func(T) K) []T {
	seen := map[K]bool{}
	return slices.DeleteFunc(list, func(v T) bool {
		again := seen[key(v)]
		seen[key(v)] = true
		return again
	})
}
