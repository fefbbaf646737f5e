package loop

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/policy"
	"github.com/ralph-box/ralph-box/sandbox"
)

const maxMessages = 10

func (r *run) trailers(pass int) string {
	return fmt.Sprintf("Ralph-Run: %s\nRalph-Pass: %d\n", r.id, pass)
}

// messages are the agent's own, cleaned, over all the passes that one commit will hold.
func (r *run) messages(start record.Snapshot, w sandbox.Work) []string {
	all := slices.Clone(start.Messages)
	for _, m := range w.Messages {
		m = strings.TrimSpace(r.cleaner.Message(strings.ToValidUTF8(m[:min(len(m), 2<<10)], "")))
		if m != "" && len(all) < maxMessages && !slices.Contains(all, m) {
			all = append(all, m)
		}
	}
	return all
}

// commit makes the pass's one commit, on the landed one: an attempt that
// failed is never in the branch's history.
func (r *run) commit(ctx context.Context, p *pass, c *candidate, mayLand bool) error {
	subject := map[policy.StepKind]string{policy.KindPlan: "Plan the work", policy.KindFix: "Address review findings"}[p.step.Kind]
	if p.item != nil && p.step.Kind == policy.KindBuild {
		subject = p.item.Title
	} else if subject == "" {
		subject, _, _ = strings.Cut(strings.TrimSpace(r.cfg.Work.Prompt), "\n")
	}
	subject = strings.TrimSpace(r.cleaner.Message(r.cleaner.Line(subject, 100)))
	// Cleaned again as a whole, since two harmless messages can meet to make a closing keyword.
	message := cmp.Or(r.cleaner.Message(strings.Join(c.Messages, "\n\n")), subject, "Make the check pass") + "\n\n"
	for _, f := range r.finishedBy(p, c) { // several, with --until-green
		if issue := f.before.GitHubIssue; issue > 0 {
			message += fmt.Sprintf("Fixes #%d\n\n", issue)
		}
	}
	who := r.who
	who.Sign = who.Sign && mayLand
	id, err := r.private.Commit(ctx, c.tree, r.state.Landed.Commit, message+r.trailers(p.Iteration), who)
	c.Commit, p.Parent, p.Commit = id, r.state.Landed.Commit, id
	return err
}
