package report

import (
	"fmt"
	"strings"

	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/ui/term"
)

// Summary returns a few plain lines for a terminal or a notification, with no final newline.
func Summary(status record.Status, state record.State, passes []record.Pass) string {
	r := Record{status, state, passes}
	scrub := newScrubber(r)
	lines := []string{scrub.line(fmt.Sprintf("Run %s %s", status.RunID, Outcome(status)), maxSpan)}
	add := func(name, value string) {
		if value != "" {
			lines = append(lines, scrub.line(name+": "+value, maxSpan))
		}
	}
	add("Reason", scrub.host(status.Detail))
	add("Branch", status.Branch)
	if len(state.Items) > 0 {
		add("Items", r.itemCounts())
	}
	add("Passes", r.passCounts()+" in "+seconds(status.ElapsedSeconds))
	add("Cost", Spend(status))
	if state.FinalCheck != nil {
		add("Final check", verdict(*state.FinalCheck))
	}
	var flags []string
	flag := func(n int, one, many string) {
		if n > 0 {
			flags = append(flags, term.Count(n, one, many))
		}
	}
	review := r.toReview()
	flag(len(review.installs), "change to what an install runs", "changes to what an install runs")
	flag(len(review.dependencies), "new dependency", "new dependencies")
	flag(len(review.tests), "change to tests", "changes to tests")
	flag(len(review.secrets), "secret-shaped string", "secret-shaped strings")
	flag(len(state.Findings)+len(state.Cycle.Findings), "open finding", "open findings")
	flag(len(state.Manual), "manual step", "manual steps")
	add("To review", strings.Join(flags, ", "))
	for _, held := range state.Held() {
		add("Set aside", held.Title+" ("+held.Reason+")")
		add("  The agent said", held.Said)
		add("  To go on", held.Command)
	}
	if len(r.unverified().Entries) > 0 {
		add("Some work is not on the branch", "ralph-box report "+status.RunID)
	}
	add("Pull request", status.PullRequest)
	add("To merge", r.mergeCommand())
	add("Next", scrub.host(status.Fix))
	return strings.Join(lines, "\n")
}
