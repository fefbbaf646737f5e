package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/internal/plan"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/record/unmerged"
	"github.com/ralph-box/ralph-box/internal/ui/term"
)

// hasLanded reports an item that a reviewer has something to judge of.
func hasLanded(item *unmerged.Item) bool { return item.Grade != "" || len(item.Work) > 0 }

func (r account) itemList() section {
	s := section{Title: "Items", Rows: true}
	words := r.closingWords()
	var rest []entry // items with no work here go last, so that a long plan cannot crowd out the others
	for _, item := range r.items {
		e := r.itemEntry(item)
		said := words(item)
		if said == item.Said { // it stands among the questions or the blockers
			said = ""
		}
		e = e.and(said, quote(said))
		switch {
		case hasLanded(item):
			s.Entries = append(s.Entries, e)
			s.Intro = "Proved: the operator's command failed before and passes now, with no doubt. " +
				"Checked: a change, and the check passed. Claimed: ticked with no change."
		case !item.AgentAdded:
			rest = append(rest, e)
		}
	}
	s.Entries = append(s.Entries, rest...)
	return s
}

var gradeTones = map[record.Grade]string{record.Proved: "good", record.Checked: "plain", record.Claimed: "warn"}

func (r account) itemEntry(item *unmerged.Item) entry {
	grade := span{Text: standing(item), Bold: true, Class: "grade " + cmp.Or(gradeTones[item.Grade], "quiet")}
	e := entry{grade, {Text: " · ", Class: "gap"}, text("%s", ItemName(item.ID, item.Title))}
	if item.Grade != "" {
		when := text(" (pass %d", item.Pass)
		if item.Run != r.Status.RunID {
			when = text(" (run %s", item.Run)
		}
		e = append(e, when).and(string(item.Commit), text(", "), code(item.Commit.Short()))
		e = append(e, text(")"))
	}
	if item.State == plan.Skipped && !item.Dropped {
		e = e.and(item.Reason, text(" (%s)", item.Reason))
	}
	if item.OwnVerify {
		e = e.and(item.Verify, text("; the agent's own verify, which proves nothing: "), code(item.Verify))
	} else {
		e = e.and(item.Verify, text("; verify: "), code(item.Verify))
	}
	var measures []string
	if size, known := item.Size(); known {
		measures = append(measures, sizeWords(size))
	}
	if item.Shared {
		measures = append(measures, "in a commit with other items")
	}
	if item.CostUSD > 0 {
		measures = append(measures, term.Dollars(item.CostUSD))
	}
	if !hasLanded(item) {
		return e.and(strings.Join(measures, ""), text(" (%s spent)", term.Dollars(item.CostUSD)))
	}
	return withEvidence(e, measures, item.Evidence, item.Work)
}

// otherCommits lists the work that runs did on no item. A commit of the loop's own files is no work.
func (r account) otherCommits() section {
	s := section{Title: "Other commits", Rows: true}
	for _, c := range r.work.Commits {
		isBookkeeping := c.Merge || c.ID == "" || (c.Files != nil && len(c.Files) == 0)
		if c.Run == "" || isBookkeeping || (len(c.Tasks()) > 0 && c.Dropped == nil) {
			continue
		}
		var measures []string
		if c.Files != nil {
			measures = append(measures, sizeWords(unmerged.SizeOf(c.Files)))
		}
		if c.CostUSD > 0 {
			measures = append(measures, term.Dollars(c.CostUSD))
		}
		e := r.commitName(c)
		if c.Dropped != nil {
			reverts := "reverts " + ItemName(c.Dropped.ID, c.Dropped.Title)
			s.Entries = append(s.Entries, e.under(text("%s", strings.Join(append(measures, reverts), " · "))))
			continue
		}
		s.Entries = append(s.Entries, withEvidence(e, measures, c.Evidence, []*unmerged.Commit{c}))
	}
	return s
}

// withEvidence adds the lines that say how large some work is, what was seen of it, and what was not.
func withEvidence(e entry, measures []string, seen record.Evidence, commits []*unmerged.Commit) entry {
	var line entry
	add := func(s span) {
		if len(line) > 0 {
			line = append(line, text(" · "))
		}
		line = append(line, s)
	}
	warn := func(words string) { add(span{Text: words, Bold: true, Class: "warn"}) }
	for _, measure := range measures {
		add(text("%s", measure))
	}
	if n := len(seen.Doubts); n > 0 {
		add(span{Text: term.Count(n, "doubt", "doubts"), Bold: true, Class: "bad"})
	}
	switch {
	case !slices.ContainsFunc(commits, func(c *unmerged.Commit) bool { return !c.OnRecord }):
	case len(commits) == 1:
		warn("no evidence on record")
		return e.under(line...)
	default:
		warn("a commit with no evidence on record")
	}
	if !slices.Contains(seen.Signs, record.TestsRan) {
		warn("no test evidence")
	}
	if !slices.Contains(seen.Signs, record.RedToGreen) {
		warn("no test shows its change")
	}
	if slices.ContainsFunc(commits, func(c *unmerged.Commit) bool { return c.Rewritten }) {
		warn("changed since its check")
	}
	e = e.under(line...)
	if len(seen.Signs) > 0 {
		e = e.under(text("Seen: %s.", seenWords(seen)))
	}
	for _, gap := range seen.Gaps {
		e = e.under(span{Text: "Not seen:", Bold: true, Class: "warn"}, text(" %s", gap))
	}
	return e
}

// signWords are strongest first.
var signWords = []struct {
	sign  record.Sign
	words string
}{
	{record.RedToGreen, "a test failed before and passes now"},
	{record.VerifyPassed, "its verify command passes"},
	{record.OldTestsPass, "it breaks no earlier test"},
	{record.TestsStillRun, "they all still run"},
	{record.EarlierItemsHold, "earlier items still hold"},
	{record.CheckCanFail, "the check can still fail"},
	{record.TestsRan, "each test gave a result"},
}

func seenWords(e record.Evidence) string {
	var words []string
	for _, w := range signWords {
		switch {
		case !slices.Contains(e.Signs, w.sign):
		case w.sign == record.RedToGreen && slices.Contains(e.Signs, record.OnlyByBuild):
			words = append(words, "its tests need the change to build, though none was seen to fail")
		case w.sign == record.RedToGreen && !slices.Contains(e.Signs, record.TestsRan):
			words = append(words, "its verify command failed before")
		case w.sign == record.TestsStillRun && !slices.Contains(e.Signs, record.OldTestsPass):
			words = append(words, "the earlier tests all still run")
		default:
			words = append(words, w.words)
		}
	}
	return strings.Join(words, "; ")
}

// evidenceCounts says of how many finished items a test shows the change.
func (r account) evidenceCounts() string {
	var finished, shown, untested, gaps int
	for _, item := range r.items {
		if item.Grade == "" {
			continue
		}
		finished++
		if slices.Contains(item.Signs, record.RedToGreen) && !slices.Contains(item.Signs, record.OnlyByBuild) {
			shown++
		}
		if !slices.Contains(item.Signs, record.TestsRan) {
			untested++
		}
	}
	r.pieces(func(_ entry, e record.Evidence) { gaps += len(e.Gaps) })
	var parts []string
	if finished > 0 {
		parts = append(parts, fmt.Sprintf("a test shows the change in %d of %s",
			shown, term.Count(finished, "finished item", "finished items")))
	}
	if untested > 0 {
		parts = append(parts, term.Count(untested, "has", "have")+" no test evidence")
	}
	if gaps > 0 {
		parts = append(parts, term.Count(gaps, "thing was", "things were")+" not seen")
	}
	return strings.Join(parts, "; ")
}

// closingWords returns a function that gives what the builder said last of an item, in this run.
func (r account) closingWords() func(*unmerged.Item) string {
	byPass := map[int]string{}
	byTask := map[record.Task]string{}
	for _, p := range r.Passes {
		if p.ExitReason == record.Reviewed {
			continue
		}
		byPass[p.Iteration] = strings.TrimSpace(p.Summary)
		if p.Task != nil {
			byTask[*p.Task] = byPass[p.Iteration]
		}
	}
	return func(item *unmerged.Item) string {
		switch {
		case item.Dropped:
			return ""
		case item.Grade == "":
			return byTask[record.Task{ID: item.ID, Title: item.Title}]
		case item.Run == r.Status.RunID:
			return byPass[item.Pass]
		}
		return ""
	}
}
