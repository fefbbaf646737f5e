package preflight

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/plan"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/loop/internal/loopfile"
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

// findPredecessors returns them newest first. The branch and the plan must be settled.
func (w *work) findPredecessors() (found []predecessor) {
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
	for _, p := range slices.Backward(w.predecessors) {
		in = append(in, p.Run)
	}
	return append(in, w.store.Run(w.label))
}

// inherit takes over what the last run knew of the items: their questions, answers and commits.
// Without sameHistory the branch was reset or deleted since, and its commits are no longer there to drop.
func (w *work) inherit(last predecessor, sameHistory bool) {
	if journal, err := last.Journal(); err == nil {
		last.state.RecoverCommits(journal)
	}
	s := w.state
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
		delete(known, item.Key)
	}
	for _, was := range last.state.Items { // one that was removed from the plan can still be dropped
		if _, removed := known[was.Key]; removed && sameHistory && s.Tip != "" && len(was.Commits) > 0 {
			s.Items = append(s.Items, record.Item{
				Key: was.Key, ID: was.ID, Title: was.Title, State: plan.Skipped, Commits: was.Commits,
			})
		}
	}
}

// inheritFiles has the run go on from the last one's loop files, if it goes on from its
// commit. What the operator has changed in them since is then an edit like any other.
func (w *work) inheritFiles(last record.State, own *plan.Plan, sameHistory bool) {
	s := w.state
	sameHead := last.Fork == s.Fork && last.Landed.Commit == s.Baseline
	if sameHead && !last.BaselineFailing && maps.Equal(untrackedOf(last.Files), untrackedOf(s.Files)) {
		w.owedNotes = last.Noted
	}
	for _, name := range w.files().Writable() {
		seen, known := last.Files.Seen[name]
		_, wasUntracked := last.Files.Untracked[name]
		theirs := last.Landed.Untracked[name]
		switch untracked := w.files().IsUntracked(name); {
		case !known || untracked != wasUntracked:
		case !untracked && sameHead && last.Noted == w.owedNotes:
			s.Files.Remember(name, seen)
		case !untracked || !sameHistory || theirs == nil || s.Landed.Untracked[name] == nil:
		case name != s.Files.Plan || goesOnFrom(name, seen, theirs, own):
			s.Landed.Untracked[name] = theirs
			s.Files.SeeAuthored(name, last.Files.Authored[name])
			s.Files.See(name, seen)
		}
	}
}

func untrackedOf(files record.Files) map[string]bool {
	untracked := map[string]bool{}
	for _, name := range loopfile.Of(files).Writable() {
		_, untracked[name] = files.Untracked[name]
	}
	return untracked
}

// goesOnFrom reports whether the operator's untracked plan should be merged with the last run's. If that
// was written to the checkout whole, a plan that unticks an item or will not merge is taken as it is.
func goesOnFrom(name string, seenData, lastData []byte, own *plan.Plan) bool {
	seen, seenErr := plan.Parse(name, seenData)
	last, lastErr := plan.Parse(name, lastData)
	switch {
	case own == nil || seenErr != nil || lastErr != nil:
		return false
	case !bytes.Equal(seenData, lastData):
		return true
	}
	unticks := slices.ContainsFunc(seen.Items, func(was plan.Item) bool {
		now, there := own.Item(was.Key)
		return there && now.Ticked < was.Ticked
	})
	_, err := plan.MergeEdit(seen, own, last)
	return !unticks && err == nil
}

// readOwed reads a loop file with the notes that the last run did not get to land.
func (w *work) readOwed(ctx context.Context, last record.Run, name string) ([]byte, error) {
	theirs, err := git.OpenPrivate(ctx, last.Path(record.PrivateRepo), w.Env)
	if err != nil {
		return nil, err
	}
	owed := record.Snapshot{Commit: w.owedNotes, Untracked: w.state.Landed.Untracked}
	return w.files().ReadFrom(ctx, repo.PrivateOf(theirs), owed, name)
}

// inheritCommits copies from the last run's repository the notes that it owes, and the work that was saved
// with unfinished items. Work that cannot be copied stays where it is, and its item starts afresh.
func (w *work) inheritCommits(ctx context.Context, private *git.Private) error {
	if len(w.predecessors) == 0 {
		return nil
	}
	last := w.predecessors[0]
	if w.owedNotes != "" {
		if _, err := w.copyCommit(ctx, last.Run, private, w.owedNotes); err != nil {
			return fmt.Errorf("copying the notes of run %s: %w", last.ID, err)
		}
		w.state.Noted = w.owedNotes
		w.state.Work.Commit = w.owedNotes
	}
	for _, was := range last.state.Items {
		saved, byHand := savedWith(last.state, was)
		if saved == "" {
			continue
		}
		parent, err := w.copyCommit(ctx, last.Run, private, saved)
		if err != nil {
			w.Report.Detail("the work saved with %q stays in run %s: %v", was.Title, last.ID, err)
			continue
		}
		for _, items := range [][]record.Item{w.state.Items, w.baseItems} {
			if i := slices.IndexFunc(items, func(item record.Item) bool { return item.Key == was.Key }); i >= 0 {
				items[i].Saved = saved
				items[i].SavedOn = parent
				items[i].ByHand = byHand
			}
		}
	}
	return nil
}

// savedWith returns the work of an earlier run that an item may go on from, or "".
func savedWith(last record.State, item record.Item) (work git.ID, byHand bool) {
	for _, h := range last.Hands() {
		inHand := h.Cycle.Key == item.Key && h.IsUnverified()
		if inHand && (last.Interactive || item.Asked || item.ByHand) {
			return h.Work.Commit, last.Interactive || item.ByHand
		}
	}
	if item.SavedOn == "" || item.State.Finished() {
		return "", false
	}
	return item.Saved, item.ByHand
}

func (w *work) copyCommit(ctx context.Context, from record.Run, to *git.Private, commit git.ID) (git.ID, error) {
	theirs, err := git.OpenPrivate(ctx, from.Path(record.PrivateRepo), w.Env)
	if err != nil {
		return "", err
	}
	parent, err := theirs.Parent(ctx, commit)
	if err != nil {
		return "", err
	}
	if onBranch, err := to.IsAncestor(ctx, parent, w.state.Baseline); !onBranch {
		return "", errors.Join(errors.New("it was not made on this branch"), err)
	}
	return parent, to.Copy(ctx, theirs, commit, parent)
}
