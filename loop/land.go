package loop

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/plan"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/ui/term"
	"github.com/ralph-box/ralph-box/loop/internal/crashpoint"
)

// land brings the branch, the checkout's loop files and the journal up to the
// state. The intent is saved first, and each write can be made twice, so a
// resume finishes a landing from wherever it was cut.
func (r *run) land(ctx context.Context, from git.ID, p *record.Pass) error {
	if p != nil {
		r.book(p)
	}
	r.state.Landing = &record.Landing{From: from, Pass: p}
	if err := r.save(); err != nil {
		markUnlanded(p)
		return err
	}
	return r.finishLanding(ctx)
}

func markUnlanded(p *record.Pass) {
	if p != nil && p.ExitReason == record.Landed {
		p.ExitReason = record.Unlanded
	}
}

// book charges a pass with what its attempts spent before a crash, which only
// the ledger remembers, so that the journal adds up to the run's spend.
func (r *run) book(p *record.Pass) {
	total := r.gateway.Total()
	if earlier := total - r.state.Booked - p.CostUSD; earlier > 1e-7 {
		p.CostUSD += earlier
		p.Notes = append(p.Notes, "its cost includes "+term.Dollars(earlier)+" that was spent, or reserved, before a crash")
	}
	r.state.Booked = total
}

func (r *run) finishLanding(ctx context.Context) error {
	defer r.publishProgress()
	landing := r.state.Landing
	crashpoint.At("intent")
	if err := r.moveBranch(ctx, landing.From, r.state.Landed.Commit); err != nil {
		markUnlanded(landing.Pass)
		if landing.Pass != nil && errors.Is(err, git.ErrBranchMoved) {
			err = errors.Join(err, r.rec.Append(*landing.Pass))
		}
		return err
	}
	r.writeBack()
	crashpoint.At("files")
	if landing.Pass != nil {
		if landing.Pass.ExitReason == record.Unlanded { // in an earlier sitting
			landing.Pass.ExitReason = record.Landed
		}
		if err := r.rec.Append(*landing.Pass); err != nil {
			return end(Error, "free some space, then `ralph-box resume`", "cannot write the journal: %w", err)
		}
	}
	crashpoint.At("journal")
	r.state.Landing, r.state.Kept = nil, ""
	if err := r.save(); err != nil {
		return err
	}
	if err := r.private.Compact(ctx); err != nil {
		r.verbose("the run's repository was not packed: %v", err) // it is only slower for that
	}
	return nil
}

// moveBranch is a compare-and-swap. If it fails, the verified commits are kept under a ref.
func (r *run) moveBranch(ctx context.Context, from, to git.ID) error {
	if from == to {
		return nil
	}
	r.checkout.AfterWrite = func(step string) error { crashpoint.At(step); return nil }
	err := r.checkout.Land(ctx, r.private, r.state.Branch, from, to)
	if err == nil {
		return nil
	}
	if !errors.Is(err, git.ErrBranchMoved) {
		return end(Error, cmp.Or(hint.Fix(err), "mend that, and `ralph-box resume` lands it"),
			"the verified commit %s could not be put on %s, and is kept in %s: %w", to.Short(), r.state.Branch, r.private.Dir(), err)
	}
	if keepErr := r.checkout.Keep(ctx, r.private, r.id, to); keepErr != nil {
		return end(BranchMoved, "the verified commit "+to.Short()+" is in "+r.private.Dir(), "%w", errors.Join(err, keepErr))
	}
	r.state.Kept = git.KeepPrefix + r.id
	return end(BranchMoved, "the verified work is kept: `git merge "+r.state.Kept+"` takes it", "%w", err)
}

// writeBack updates the operator's uncommitted loop files, but never over an edit of theirs.
func (r *run) writeBack() {
	for _, name := range slices.Sorted(maps.Keys(r.state.Landed.Untracked)) {
		data, known := r.state.Landed.Untracked[name], r.state.Files.Untracked[name]
		if digest(data) == known {
			continue
		}
		current, err := r.readOwn(name, plan.MaxSize)
		if real, _ := r.checkout.Resolve(name); err == nil && (real != name || digest(current) != known && digest(current) != digest(data)) {
			err = errors.New("it was edited during the run")
		}
		if err == nil {
			err = r.checkout.WriteFile(name, data)
		}
		if err == nil {
			r.state.Files.Untracked[name] = digest(data)
			continue
		}
		copyName := "files/" + path.Base(name)
		r.warn("%s is left as it is, since %v; the verified one is %s in the run's folder", name, errors.Join(err, r.rec.Save(copyName, data)), copyName)
	}
}

// readLoopFile reads a loop file as it is in a snapshot; nil if it does not exist.
func (r *run) readLoopFile(ctx context.Context, s record.Snapshot, name string) ([]byte, error) {
	tree, err := r.private.Tree(ctx, s.Commit)
	if err != nil {
		return nil, err
	}
	defer tree.Close()
	return readIn(tree, s, &r.state.Files, name)
}

// landNote lands the host's own edit of a loop file, through the checks like
// any commit. accepted, if set, runs just before the state is saved.
func (r *run) landNote(ctx context.Context, name string, data []byte, subject string, accepted func()) error {
	if name == r.state.Files.Plan { // the checks may take long, and finishSetAside can go on from here
		if err := r.save(); err != nil {
			return err
		}
		crashpoint.At("note")
	}
	from := r.state.Landed
	to := record.Snapshot{Commit: from.Commit, Untracked: map[string][]byte{}}
	maps.Copy(to.Untracked, from.Untracked)
	if r.beside(name) {
		to.Untracked[name] = data
	} else {
		commit, green, err := r.commitNote(ctx, name, data, subject)
		if err != nil {
			return err
		}
		if !green {
			r.warn("a note could not be added to %s: the check failed on it", name)
			return r.save()
		}
		to.Commit = commit
	}
	if r.state.Landed, r.state.Work = to, to; accepted != nil {
		accepted()
	}
	return r.land(r.control.steady, from.Commit, nil)
}

func (r *run) commitNote(ctx context.Context, name string, data []byte, subject string) (commit git.ID, green bool, err error) {
	parent := r.state.Landed.Commit
	tree, err := r.private.Edit(ctx, parent, git.Set(name, data))
	if err != nil {
		return "", false, err
	}
	message := fmt.Sprintf("%s\n\n%s", r.cleaner.Message(r.cleaner.Line(subject, 100)), r.trailers(r.state.Iteration))
	id, err := r.private.Commit(ctx, tree, parent, message, r.who)
	if err != nil {
		return "", false, err
	}
	log, err := r.openLog(record.PassLog(r.state.Iteration))
	if err != nil {
		return "", false, err
	}
	defer log.Close()
	for _, job := range r.checksFor(id) {
		job.quiet = true
		if check, err := r.check(ctx, log, job); err != nil || !check.Green {
			return "", false, err
		}
	}
	return id, true, nil
}
