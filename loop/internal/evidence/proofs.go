package evidence

import (
	"context"
	"fmt"

	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/loop/internal/check"
	"github.com/ralph-box/ralph-box/loop/internal/phrase"
)

// askProofs asks whether earlier items still hold.
func (q *Inquiry) askProofs(ctx context.Context) error {
	proofs := check.Proofs{Of: q.Proofs, Commit: q.Commit, Checked: q.checked.Results, Before: q.Landed}
	standing, err := q.checker.Hold(ctx, q.caller, proofs)
	switch {
	case err != nil:
		return err
	case standing.Broken != nil:
		q.refuse(standing.Verdict.Check, BrokenProof(standing))
	case len(standing.Stale) > 0:
		q.gap("whether these done items still hold, as their verify commands failed before this work too: " +
			phrase.Some(standing.Stale))
	case len(q.Proofs) > 0:
		q.see(record.EarlierItemsHold)
	}
	return nil
}

// BrokenProof tells an agent which done item its work breaks.
func BrokenProof(s check.Standing) string {
	return fmt.Sprintf("The work breaks an item that is done, %q: its command `%s` passed before, and now %s. "+
		"Make it pass again.", s.Broken.Title, s.Verdict.Command, s.Verdict.Result)
}
