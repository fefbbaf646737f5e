package report

import (
	"fmt"
	"strings"

	"github.com/ralph-box/ralph-box/internal/plan"
	"github.com/ralph-box/ralph-box/internal/record"
)

// Summary returns a few plain lines for a terminal or a notification, with no final newline.
func (r Record) Summary() string {
	const fewDoubts = 3
	a, status := r.account(), r.Status
	doubts := a.doubts()
	lines := []string{a.scrub.line(fmt.Sprintf("Run %s %s", status.RunID, outcome(status, len(doubts))), maxSpan)}
	add := func(name, value string) {
		if value != "" {
			lines = append(lines, a.scrub.line(name+": "+value, maxSpan))
		}
	}
	addRest := func(name string, more int) {
		if more > 0 {
			add(name, fmt.Sprintf("%d more, in the report", more))
		}
	}
	add("Reason", a.reason(len(doubts)))
	add("Branch", status.Branch)
	add("Covers", a.covers().plain())
	add("Items", a.itemCounts())
	add("Evidence", a.evidenceCounts())
	add("Passes", r.passCounts()+" in "+seconds(status.ElapsedSeconds))
	add("Cost", Spend(status))
	if r.State.FinalCheck != nil {
		add("Final check", a.finalVerdict())
	}
	add("To review", a.toReview())
	for _, doubt := range doubts[:min(len(doubts), fewDoubts)] {
		add("Doubt", doubt.Lines()[0].plain())
	}
	addRest("Doubts", len(doubts)-fewDoubts)
	held := r.State.Held()
	for _, h := range held {
		add("Set aside", h.Title+" ("+h.Reason+")")
		add("  The agent said", h.Said)
		add("  To go on", h.Command)
	}
	addRest("Set aside", countSetAside(r.State.Items)-len(held))
	if len(r.unverified().Entries) > 0 {
		add("Some work is not on the branch", "ralph-box report "+status.RunID)
	}
	add("Pull request", status.PullRequest)
	add("To merge", r.mergeCommand())
	add("Next", a.scrub.host(status.Fix))
	return strings.Join(lines, "\n")
}

func countSetAside(items []record.Item) (n int) {
	for _, item := range items {
		if item.State == plan.SetAside {
			n++
		}
	}
	return n
}
