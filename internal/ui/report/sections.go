package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/internal/plan"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/record/unmerged"
	"github.com/ralph-box/ralph-box/internal/ui/term"
	"github.com/ralph-box/ralph-box/policy"
)

// facts is a list of named values, which leaves out those that are empty.
type facts []entry

func (f *facts) add(name, value string, more ...span) {
	if value != "" {
		*f = append(*f, append(entry{bold(name + ":"), text(" %s", value)}, more...))
	}
}

func (r account) overview() section {
	var list facts
	doubts := len(r.doubts())
	list.add("Outcome", outcome(r.Status, doubts))
	list.add("Reason", r.reason(doubts))
	list.add("Next", r.scrub.host(r.Status.Fix))
	list.add("To review", r.toReview())
	list.add("Items", r.itemCounts())
	list.add("Evidence", r.evidenceCounts())
	if covers := r.covers(); covers != nil {
		list = append(list, append(entry{bold("Covers:"), text(" ")}, covers...))
	}
	return section{Entries: list}
}

func (r account) reason(doubts int) string { return withDoubts(r.scrub.host(r.Status.Detail), doubts) }

func (r account) theRun() section {
	s := r.Status
	if r.branch.unrecorded {
		return section{}
	}
	var list facts
	list.add("Passes", r.passCounts(), text(" in %s", seconds(s.ElapsedSeconds)))
	if s.Branch != "" {
		from, to := r.State.Baseline.Short(), s.Head.Short()
		e := entry{bold("Branch:"), text(" "), code(s.Branch)}
		e = e.and(from, text(" from "), code(from))
		e = e.and(to, text(" to "), code(to))
		list = append(list, e)
	}
	if check := r.State.Config.Work.Check; check != "" {
		list = append(list, entry{bold("Check:"), text(" "), code(check)})
	}
	list.add("Agent", r.scrub.host(r.State.Agent))
	list.add("Models that served", strings.Join(r.models(), ", "))
	return section{Title: "This run", Entries: list}
}

func (r Record) models() (models []string) {
	for _, p := range r.Passes {
		for _, model := range p.Models {
			if !slices.Contains(models, model) {
				models = append(models, model)
			}
		}
	}
	return models
}

// exceptionList has the operator's exceptions, and then what the project lifted.
func (r Record) exceptionList() []policy.Exception {
	list := listed(r.State.Exceptions)
	for _, lift := range r.State.Config.ProjectLifts() {
		risk := "the project set this, so " + lift.Lift
		list = append(list, policy.Exception{Name: lift.Key, Detail: lift.Value, Risk: risk, Origin: lift.Origin})
	}
	return list
}

func (r account) exceptions() section {
	s := section{Title: "Exceptions in force", Alert: true}
	for _, e := range r.exceptionList() {
		named := entry{code(e.Spelling())}.and(e.Detail, text(" "), code(r.scrub.host(e.Detail)))
		s.Entries = append(s.Entries, named.and(e.Risk, text(": %s", e.Risk)))
	}
	s.Alert = len(s.Entries) > 0
	otherRuns := slices.ContainsFunc(r.work.Commits, func(c *unmerged.Commit) bool {
		return c.Run != "" && c.Run != r.Status.RunID
	})
	switch {
	case r.branch.unrecorded:
	case otherRuns && s.Alert:
		s.Intro = "In this run. Those of the branch's other runs are in their own reports."
	case otherRuns:
		s.Intro = "None in this run. Those of the branch's other runs are in their own reports."
	case !s.Alert:
		s.Intro = "None."
	}
	return s
}

func (r account) finalCheck() section {
	s := section{Title: "Final check"}
	if r.branch.unrecorded {
		return s
	}
	if r.State.FinalCheck == nil {
		s.Intro = "Not run."
		return s
	}
	c := public(*r.State.FinalCheck)
	e := entry{text("%s", c.Name)}
	if c.Command != "" {
		e = entry{code(c.Command)}
	}
	s.Entries = []entry{append(e, text(" %s", r.finalVerdict()))}
	if !c.Green {
		s.Block = c.Output
		s.Alert = true
	}
	return s
}

func (r account) finalVerdict() string {
	words := verdict(*r.State.FinalCheck)
	if r.branch.work != nil && r.work.Tip != r.State.Landed.Commit {
		return words + " on " + r.State.Landed.Commit.Short() + ", which is no longer the tip of the branch"
	}
	return words
}

// maxAnswerable is how many of the blockers get their command, each of which takes a search of the plan.
const maxAnswerable = 100

// held describes an item that is set aside, as the nth of its list.
func (r account) held(item record.Item, nth int) entry {
	e := entry{text("%s", ItemName(item.ID, item.Title))}
	if !item.Asked {
		e = append(entry{bold(Standing(item)), text(" · ")}, e...).and(item.Reason, text(" (%s)", item.Reason))
	}
	if nth < maxAnswerable {
		e = append(e, text(". To go on: "), code(r.State.HeldOf(item).Command))
	}
	return e.and(item.Said, quote("The agent said: “"+item.Said+"”"))
}

func isQuestion(item record.Item) bool { return item.State == plan.SetAside && item.Asked }

func (r account) leftOver() []section {
	findings := section{Title: "Open findings"}
	blockers := section{Title: "Blockers"}
	debt := section{Title: "Debt"}
	manual := section{Title: "Manual steps"}
	warnings := section{Title: "Warnings"}
	for _, f := range r.State.Findings {
		e := entry{text("%s", f.Source)}.and(f.Item, text(", on %s", f.Item))
		findings.Entries = append(findings.Entries, e.and(f.Text, text(": %s", f.Text)))
	}
	for _, open := range r.State.UnfixedFindings() {
		findings.Entries = append(findings.Entries, entry{text("review, with its fixes unfinished: %s", open)})
	}
	for _, item := range r.items {
		name := text("%s", ItemName(item.ID, item.Title))
		heldUp := !item.State.Workable() || item.Reason != ""
		switch {
		case item.AgentAdded:
			debt.Intro = "The agent added these items, so they were not worked."
			debt.Entries = append(debt.Entries, entry{name})
		case isQuestion(item.Item):
		case item.State == plan.SetAside:
			blockers.Entries = append(blockers.Entries, r.held(item.Item, len(blockers.Entries)))
		case !item.State.Finished() && heldUp:
			e := entry{bold(standing(item)), text(" · "), name}
			blockers.Entries = append(blockers.Entries, e.and(item.Reason, text(" (%s)", item.Reason)))
		}
	}
	for _, step := range r.State.Manual {
		manual.Entries = append(manual.Entries, entry{text("%s", step)})
	}
	for _, w := range r.State.Warnings {
		warnings.Entries = append(warnings.Entries, entry{text("%s", r.scrub.host(w))})
	}
	return []section{findings, blockers, debt, manual, warnings}
}

func (r Record) unverified() section {
	s := section{Title: "Work that is not on the branch"}
	show := func() span { return code(fmt.Sprintf("ralph-box diff %s --part %d", r.Status.RunID, len(s.Entries)+1)) }
	for _, h := range r.State.Hands() {
		switch name := laneItem(r.State, h); {
		case !h.IsUnverified():
		case name == "":
			s.Entries = append(s.Entries, entry{text("Unverified work, left in the worktree: "), show()})
		default:
			what := text("Unverified work on %s", name)
			s.Entries = append(s.Entries, entry{what, text(", left in a lane: "), show()})
		}
	}
	for _, item := range r.State.Items {
		if item.Saved != "" {
			name := ItemName(item.ID, item.Title)
			s.Entries = append(s.Entries, entry{text("Unverified work on %s", name), text(", set aside: "), show()})
		}
	}
	if r.State.Kept != "" {
		s.Entries = append(s.Entries, entry{text("Verified commits that could not land: "), code(r.State.Kept)})
	} else if r.State.Landing != nil && !r.Status.Status.Live() {
		resume := code("ralph-box resume " + r.Status.RunID)
		s.Entries = append(s.Entries, entry{text("A verified commit whose landing was cut short: "), resume})
	}
	return s
}

func (r Record) blocked() section {
	s := section{Title: "Blocked requests"}
	for _, b := range r.State.Blocked {
		e := entry{code(b.What), text(", %s", term.Count(b.Count, "time", "times"))}
		if b.Allow == "" {
			e = append(e, text("; no flag allows it"))
		}
		s.Entries = append(s.Entries, e.and(b.Allow, text("; to allow it: "), code(b.Allow)))
	}
	return s
}
