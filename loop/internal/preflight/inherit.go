package preflight

import (
	"context"
	"errors"
	"regexp"
	"slices"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/loop/internal/repo"
)

var successorNumber = regexp.MustCompile(`-\d+$`)

// inbox is the records in which commands may wait for a run: its predecessors', oldest first, and its own.
type inbox []record.Run

// Commands returns all that wait, oldest first.
func (in inbox) Commands() (all []record.Command, err error) {
	for _, run := range in {
		commands, readErr := run.Commands()
		all = append(all, commands...)
		err = errors.Join(err, readErr)
	}
	return all, err
}

// predecessor is an earlier run of the same plan, on the same branch or on one that was merged before this was made.
type predecessor struct {
	record.Run
	state record.State
}

// predecessors returns them newest first.
func (w *work) predecessors() (found []predecessor) {
	s := w.state
	stem := func(branch string) string { return successorNumber.ReplaceAllString(branch, "") }
	for _, status := range w.project.earlier {
		related := status.Branch == s.Branch || (s.Tip == "" && stem(status.Branch) == stem(s.Branch))
		run := w.store.Run(status.RunID)
		if !related || len(found) == remembered || run.Alive() {
			continue
		}
		if state, err := run.State(); err == nil && state.Approved && state.Files.Plan == s.Files.Plan {
			found = append(found, predecessor{run, state})
		}
	}
	return found
}

func (w *work) inbox() (in inbox) {
	for _, p := range slices.Backward(w.predecessors()) {
		in = append(in, p.Run)
	}
	return append(in, w.store.Run(w.label))
}

// inherit takes over what the last run knew of the items: their questions, answers and commits.
func (w *work) inherit(ctx context.Context, last predecessor) {
	if journal, err := last.Journal(); err == nil {
		last.state.RecoverCommits(journal)
	}
	s := w.state
	// If the branch was reset or deleted since, its commits are no longer there to drop.
	sameHistory, _ := w.project.checkout.IsAncestor(ctx, last.state.Landed.Commit, s.Baseline)
	known := map[string]record.Item{}
	for _, item := range last.state.Items {
		known[item.Key] = item
	}
	for i := range s.Items {
		item, was := &s.Items[i], known[s.Items[i].Key]
		item.Asked = was.Asked
		item.Said = was.Said
		item.Answer = was.Answer
		if sameHistory {
			item.Commits = was.Commits
		}
	}
}

// inheritSavedWork copies, from the last run's repository, the work that was saved with unfinished items.
// Work that cannot be copied stays where it is, and its item starts afresh.
func (w *work) inheritSavedWork(ctx context.Context, private *git.Private) {
	earlier := w.predecessors()
	if len(earlier) == 0 {
		return
	}
	for _, was := range earlier[0].state.Items {
		if was.SavedOn == "" || was.State.Finished() {
			continue
		}
		parent, err := w.copyCommit(ctx, earlier[0].Run, private, was.Saved)
		if err != nil {
			w.Report.Detail("the work saved with %q stays in run %s: %v", was.Title, earlier[0].ID, err)
			continue
		}
		for _, items := range [][]record.Item{w.state.Items, w.baseItems} {
			if i := slices.IndexFunc(items, func(item record.Item) bool { return item.Key == was.Key }); i >= 0 {
				items[i].Saved = was.Saved
				items[i].SavedOn = parent
			}
		}
	}
}

func (w *work) copyCommit(ctx context.Context, from record.Run, to *git.Private, commit git.ID) (git.ID, error) {
	theirs, err := git.OpenPrivate(ctx, from.Path(record.PrivateRepo), w.Env)
	if err != nil {
		return "", err
	}
	parent, err := repo.PrivateOf(theirs).Parent(ctx, commit)
	if err != nil {
		return "", err
	}
	if onBranch, err := to.IsAncestor(ctx, parent, w.state.Baseline); !onBranch {
		return "", errors.Join(errors.New("it was not made on this branch"), err)
	}
	return parent, to.Copy(ctx, theirs, commit, parent)
}
