package report

import (
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/internal/plan"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/ui/term"
	"github.com/ralph-box/ralph-box/policy"
)

func (r Record) overview(scrub scrubber) section {
	s := r.Status
	var list []entry
	add := func(name, value string, more ...span) {
		if value != "" {
			list = append(list, append(entry{bold(name + ":"), text(" %s", value)}, more...))
		}
	}
	add("Outcome", Outcome(s))
	add("Reason", scrub.host(s.Detail))
	add("Next", scrub.host(s.Fix))
	if len(r.State.Items) > 0 {
		add("Items", r.itemCounts())
	}
	add("Passes", r.passCounts(), text(" in %s", seconds(s.ElapsedSeconds)))
	if s.Branch != "" {
		from, to := r.State.Baseline.Short(), s.Head.Short()
		e := entry{bold("Branch:"), text(" "), code(s.Branch)}
		e = e.and(from, text(" from "), code(from))
		e = e.and(to, text(", now at "), code(to))
		list = append(list, e)
	}
	if check := r.State.Config.Work.Check; check != "" {
		list = append(list, entry{bold("Check:"), text(" "), code(check)})
	}
	add("Agent", scrub.host(r.State.Agent))
	add("Models that served", strings.Join(r.models(), ", "))
	return section{Entries: list}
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

func (r Record) exceptions(scrub scrubber) section {
	s := section{Title: "Exceptions in force", Alert: true}
	for _, e := range r.exceptionList() {
		named := entry{code(e.Spelling())}.and(e.Detail, text(" "), code(scrub.host(e.Detail)))
		s.Entries = append(s.Entries, named.and(e.Risk, text(": %s", e.Risk)))
	}
	if len(s.Entries) == 0 {
		s.Intro = "None."
		s.Alert = false
	}
	return s
}

func (r Record) items() section {
	s := section{Title: "Items"}
	var rest []entry // items that this run did not finish go last, so that a long plan cannot crowd out the others
	for _, item := range r.State.Items {
		if item.AgentAdded {
			continue
		}
		e := entry{bold(Standing(item)), text(" · %s", ItemName(item.ID, item.Title))}
		if item.Grade != "" {
			e = append(e, text(" (pass %d", item.Pass)).and(string(item.Commit), text(", "), code(item.Commit.Short()))
			e = append(e, text(")"))
		}
		if item.State == plan.Skipped {
			e = e.and(item.Reason, text(" (%s)", item.Reason))
		}
		if item.OwnVerify {
			e = e.and(item.Verify, text("; the agent's own verify, which proves nothing: "), code(item.Verify))
		} else {
			e = e.and(item.Verify, text("; verify: "), code(item.Verify))
		}
		words := r.closingWords(item)
		e = e.and(words, span{Text: words, Quote: true})
		if item.Grade == "" {
			rest = append(rest, e)
			continue
		}
		s.Entries = append(s.Entries, e)
		s.Intro = "Proved: the operator's command failed before and passes now. " +
			"Checked: a change, and the check passed. Claimed: ticked with no change."
	}
	s.Entries = append(s.Entries, rest...)
	return s
}

// closingWords is what the builder said last of an item.
func (r Record) closingWords(item record.Item) string {
	for _, p := range slices.Backward(r.Passes) {
		onItem := item.Grade == "" && p.Task != nil && *p.Task == record.Task{ID: item.ID, Title: item.Title}
		if p.ExitReason != record.Reviewed && (p.Iteration == item.Pass || onItem) {
			return strings.TrimSpace(p.Summary)
		}
	}
	return ""
}

func (r Record) finalCheck() section {
	s := section{Title: "Final check"}
	if r.State.FinalCheck == nil {
		s.Intro = "Not run."
		return s
	}
	c := public(*r.State.FinalCheck)
	e := entry{text("%s", c.Name)}
	if c.Command != "" {
		e = entry{code(c.Command)}
	}
	s.Entries = []entry{append(e, text(" %s", verdict(c)))}
	if !c.Green {
		s.Block = c.Output
		s.Alert = true
	}
	return s
}

// maxAnswerable is how many of the blockers get their command, each of which takes a search of the plan.
const maxAnswerable = 100

func (r Record) leftOver(scrub scrubber) []section {
	findings := section{Title: "Open findings"}
	blockers := section{Title: "Blockers"}
	debt := section{Title: "Debt"}
	manual := section{Title: "Manual steps"}
	warnings := section{Title: "Warnings"}
	for _, f := range r.State.Findings {
		e := entry{text("%s", f.Source)}.and(f.Item, text(", on %s", f.Item))
		findings.Entries = append(findings.Entries, e.and(f.Text, text(": %s", f.Text)))
	}
	for _, open := range r.State.Cycle.Findings {
		findings.Entries = append(findings.Entries, entry{text("review, with its fixes unfinished: %s", open)})
	}
	for _, item := range r.State.Items {
		name := text("%s", ItemName(item.ID, item.Title))
		heldUp := !item.State.Workable() || item.Reason != ""
		switch {
		case item.AgentAdded:
			debt.Intro = "The agent added these items, so they were not worked."
			debt.Entries = append(debt.Entries, entry{name})
		case item.State == plan.SetAside && len(blockers.Entries) < maxAnswerable:
			held := r.State.HeldOf(item)
			e := entry{bold(Standing(item)), text(" · "), name}.and(held.Reason, text(" (%s)", held.Reason))
			e = e.and(held.Said, text(". The agent said: “%s”", held.Said))
			blockers.Entries = append(blockers.Entries, append(e, text(" To go on: "), code(held.Command)))
		case !item.State.Finished() && heldUp:
			e := entry{bold(Standing(item)), text(" · "), name}
			blockers.Entries = append(blockers.Entries, e.and(item.Reason, text(" (%s)", item.Reason)))
		}
	}
	for _, step := range r.State.Manual {
		manual.Entries = append(manual.Entries, entry{text("%s", step)})
	}
	for _, w := range r.State.Warnings {
		warnings.Entries = append(warnings.Entries, entry{text("%s", scrub.host(w))})
	}
	return []section{findings, blockers, debt, manual, warnings}
}

func (r Record) unverified() section {
	s := section{Title: "Work that is not on the branch"}
	show := code("ralph-box diff " + r.Status.RunID)
	if hasUnverified(r.State) {
		s.Entries = append(s.Entries, entry{text("Unverified work, left in the worktree: "), show})
	}
	for _, item := range r.State.Items {
		if item.Saved != "" {
			name := ItemName(item.ID, item.Title)
			s.Entries = append(s.Entries, entry{text("Unverified work on %s", name), text(", set aside: "), show})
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
