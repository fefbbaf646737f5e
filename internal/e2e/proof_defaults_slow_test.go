//go:build slow

package e2e

import "testing"

func TestSelftestRowsBreakWithApprovalAndSalvageOff(t *testing.T) {
	t.Parallel()
	p, _ := proofUser(t)
	proofRowsBreak(p, []proofMutation{
		{"loop/internal/preflight", "func (r *runCheck) unseenChoices(", "return nil",
			[]string{"run the project's commands before approval"}},
		{"loop/internal/schedule", "func (b *Backlog) UnreadBoxes(", "return nil",
			[]string{"complete a plan that has an unread box"}},
		{"loop/internal/worker", "func (c *candidate) salvage(", "return nil, nil",
			[]string{"lose a pass's work to one refused path"}},
		{"internal/record/rescue", "job.Draft = n.Work", "",
			[]string{"lose the work of the pass that the crash cut short"}},
		{"internal/ui/report", "func (r *Record) LookFrom(", "return",
			[]string{"bury a doubtful commit under a later run"}},
		{"sandbox", "func straysOf(", "return nil", []string{"have an edit to setup's file dropped in silence"}},
	})
}
