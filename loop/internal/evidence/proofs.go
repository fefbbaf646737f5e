package evidence

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/project/runner"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/loop/internal/check"
	"github.com/ralph-box/ralph-box/loop/internal/phrase"
	"github.com/ralph-box/ralph-box/policy"
)

// askProofs asks whether earlier items still hold.
func (q *Inquiry) askProofs(ctx context.Context) error {
	proofs := check.Proofs{Of: q.Proofs, Commit: q.Commit, Checked: q.checked.Results, Before: q.Landed}
	standing, err := q.checker.Hold(ctx, q.caller, proofs)
	q.note(func(f *Findings) { f.Flaky = append(f.Flaky, standing.Flaky...) })
	doubted := false
	if err == nil && standing.Broken == nil && standing.Ran > 0 {
		doubted, err = q.askProofsAsTheyWere(ctx, proofs)
	}
	switch {
	case err != nil:
		return err
	case standing.Broken != nil:
		q.refuse(standing.Verdict.Check, BrokenProof(standing))
	case len(standing.Stale) > 0:
		q.gap("whether these done items still hold, as their verify commands failed before this work too: " +
			phrase.Some(standing.Stale))
	case len(q.Proofs) > 0 && !doubted:
		q.see(record.EarlierItemsHold)
	}
	return nil
}

// askProofsAsTheyWere guards the tests that a done item's command runs, and the check does not.
func (q *Inquiry) askProofsAsTheyWere(ctx context.Context, p check.Proofs) (doubted bool, err error) {
	sources := []git.ID{q.Landed, q.Fork}
	for _, r := range q.Rewrites {
		sources = append(sources, r.Parent)
	}
	for _, tests := range sources {
		changes, err := q.mixer.testChanges(ctx, tests, q.Commit)
		edited := edits(changes)
		if err != nil {
			return false, err
		}
		if len(edited) == 0 {
			continue
		}
		p.Tentative = true
		p.Commit, err = q.mixer.mix(ctx, tests, q.Commit, edited)
		if err == nil {
			p.Before, err = q.mixer.mix(ctx, tests, q.Landed, edited)
		}
		if err != nil {
			return false, err
		}
		standing, err := q.checker.Hold(ctx, q.caller, p)
		if err != nil {
			return false, err
		}
		if broken := standing.Broken; broken != nil {
			what := cmp.Or(phrase.Some(standing.Verdict.Failing), "`"+standing.Verdict.Command+"`")
			q.doubt(record.OldTestsFail, fmt.Sprintf("the done item %q holds only with edits of its tests; "+
				"as they were, these fail on the new code: %s", broken.Title, what))
			return true, nil
		}
		if tests == q.Landed && len(unrun(edited, q.checked.Results)) > 0 {
			q.note(func(f *Findings) { f.Rewrote = true })
		}
	}
	return false, nil
}

// unrun lists the files of which tests were edited, and none of those has a result.
func unrun(changes []policy.TestChange, results ...runner.Results) (files []string) {
	for _, c := range changes {
		ran := func(name string) bool {
			has := func(r runner.Results) bool { return r.Find(c.Path, name) != runner.Absent }
			return slices.ContainsFunc(results, has)
		}
		titled := !slices.Contains([]string{".go", ".py", ".rs"}, path.Ext(c.Path)) // and a title may be computed
		if len(c.Touched) > 0 && !slices.ContainsFunc(c.Touched, ran) && (!titled || !ran("")) {
			files = append(files, c.Path)
		}
	}
	return files
}

// BrokenProof tells an agent which done item its work breaks.
func BrokenProof(s check.Standing) string {
	return fmt.Sprintf("The work breaks an item that is done, %q: its command `%s` passed before, and now %s. "+
		"Make it pass again.", s.Broken.Title, s.Verdict.Command, s.Verdict.Result)
}
