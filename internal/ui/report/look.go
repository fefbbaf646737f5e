package report

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/ralph-box/ralph-box/internal/awake"
	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/record/unmerged"
	"github.com/ralph-box/ralph-box/internal/ui/term"
)

const lookLimit = 2 * time.Minute

// branch is what a look at the repository found.
type branch struct {
	work *unmerged.Work // nil if only the run's record is known
	into string         // the branch, or the commit, that lacks it
	why  string         // there is no work

	lostRun    bool // the run's last commit is not on the branch
	unrecorded bool // there is no run
}

// A Base is what a branch is to be merged into.
type Base struct {
	Name string
	Tip  git.ID
}

// Look has the report cover all that its merge command would merge. If that cannot be read, or there
// is no checkout, the report covers the run's own record and says why.
func (r *Record) Look(ctx context.Context, checkout *git.Checkout, store record.Store) {
	r.LookFrom(ctx, checkout, store, Base{})
}

// LookFrom is Look for a pull request, whose base may lack more than the checkout's branch does.
// The repository must hold base.Tip. If that is "", the merge command's base is taken.
func (r *Record) LookFrom(ctx context.Context, checkout *git.Checkout, store record.Store, base Base) {
	r.branch = branch{why: "the repository is gone, or cannot be read"}
	if checkout == nil {
		return
	}
	ctx, cancel := awake.WithTimeoutCause(ctx, lookLimit, errors.New("it took too long"))
	defer cancel()
	found, err := r.look(ctx, checkout, store, base)
	if ctx.Err() != nil && err != nil {
		err = context.Cause(ctx)
	}
	if err != nil {
		found = branch{why: "the branch could not be read: " + err.Error()}
	}
	r.branch = found
}

func (r Record) look(ctx context.Context, checkout *git.Checkout, store record.Store, base Base) (branch, error) {
	s := r.State
	if s.Branch == "" {
		return branch{why: "the run has no branch"}, nil
	}
	tip, err := checkout.Tip(ctx, s.Branch)
	if s.Kept != "" {
		tip = s.Landed.Commit
	}
	if err != nil || tip == "" {
		return branch{why: s.Branch + " no longer exists"}, err
	}
	if base.Tip == "" {
		base, err = r.base(ctx, checkout)
		if err != nil {
			return branch{}, err
		}
	}
	merged, err := checkout.Merged(ctx, tip, base.Tip)
	if err != nil || merged {
		return branch{why: base.Name + " already has all that is on " + s.Branch}, err
	}
	question := unmerged.Question{Into: base.Tip, Tip: tip, State: s, Runs: r.runsIn(store)}
	work, err := unmerged.Read(ctx, checkout, question)
	if err != nil {
		return branch{}, err
	}
	found := branch{work: work, into: base.Name}
	if r.landedAny() && s.Landing == nil {
		holds, _ := checkout.IsAncestor(ctx, s.Landed.Commit, tip) // it fails if the commit is gone
		found.lostRun = !holds
	}
	return found, nil
}

// base is the branch that the run began on. A run that stood on its own branch has none, so the default branch
// stands in. Failing those, it is the commit where the run took the branch's own commits to begin.
func (r Record) base(ctx context.Context, checkout *git.Checkout) (Base, error) {
	s := r.State
	var base Base
	var err error
	switch s.Origin {
	case "":
	case s.Branch:
		base, err = defaultBase(ctx, checkout)
	default:
		base.Name = s.Origin
		base.Tip, err = checkout.Tip(ctx, s.Origin)
	}
	if base.Tip == "" {
		base = Base{s.Fork.Short(), s.Fork}
	}
	return base, err
}

// defaultBase is the zero Base if there is no default branch.
func defaultBase(ctx context.Context, checkout *git.Checkout) (Base, error) {
	name, err := checkout.DefaultBranch(ctx, "origin")
	if err != nil {
		return Base{}, err
	}
	for _, name := range []string{name, "main", "master"} {
		tips, err := checkout.BranchesWithPrefix(ctx, name, "origin")
		if err != nil || tips[name] != "" {
			return Base{name, tips[name]}, err
		}
	}
	return Base{}, nil
}

func (r Record) run() unmerged.Run {
	live := r.Status.Status != "" && r.Status.Status.Live()
	return unmerged.Run{ID: r.Status.RunID, Live: live, State: r.State, Passes: r.Passes}
}

// runsIn finds the records of the runs that commits name.
func (r Record) runsIn(store record.Store) func(string) (unmerged.Run, bool) {
	return func(id string) (unmerged.Run, bool) {
		if id == r.Status.RunID {
			return r.run(), true
		}
		if id != filepath.Base(id) || !filepath.IsLocal(id) { // a commit's words
			return unmerged.Run{}, false
		}
		run := store.Run(id)
		live := run.Alive()
		state, stateErr := run.State()
		passes, journalErr := run.Journal()
		return unmerged.Run{ID: id, Live: live, State: state, Passes: passes}, stateErr == nil && journalErr == nil
	}
}

func (r Record) title() string {
	if r.branch.unrecorded {
		return "ralph-box branch " + plain.Line(r.State.Branch, 100)
	}
	return "ralph-box run " + plain.Line(r.Status.RunID, 100)
}

// covers says what the report is of. It is nil if the run landed nothing and no other work is known.
func (r account) covers() entry {
	w := r.branch.work
	switch {
	case w == nil && !r.landedAny() && len(r.work.Commits) == 0 && r.State.Tip == "":
		return nil
	case w == nil && r.branch.why == "":
		return entry{text("only this run's own record; the branch was not looked at")}
	case w == nil:
		return entry{text("only this run's own record, since %s", r.scrub.host(r.branch.why))}
	}
	var runs []string
	for _, c := range w.Commits {
		if c.Run != "" && !slices.Contains(runs, c.Run) {
			runs = append(runs, c.Run)
		}
	}
	e := entry{text("%s that ", term.Count(len(w.Commits), "commit", "commits")), code(r.branch.into), text(" lacks")}
	if len(runs) > 0 {
		e = append(e, text(", from %s", term.Count(len(runs), "run", "runs")))
	}
	e = append(e, text(": %s", sizeWords(w.Size)))
	if r.branch.lostRun {
		last := r.State.Landed.Commit.Short()
		e = append(e, text(". The branch no longer holds this run's last commit, "), code(last))
	}
	return e
}

func sizeWords(s unmerged.Size) string {
	if s.Files == 0 {
		return "no file but the loop's own"
	}
	return fmt.Sprintf("%s, +%d −%d lines", term.Count(s.Files, "file", "files"), s.Added, s.Removed)
}
