package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/egress/prices"
	"github.com/ralph-box/ralph-box/internal/plan"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/ui/term"
	"github.com/ralph-box/ralph-box/policy"
)

// A section is a part of the account, in no particular format and not yet cleaned.
type section struct {
	Title   string
	Intro   string
	Entries []entry
	More    int    // entries left out
	Block   string // output or commands
	Alert   bool   // a reviewer should read it first
}

type entry []span

type span struct {
	Text       string
	Code, Bold bool
	Quote      bool // someone's words, on a line of their own; only last in an entry
}

func text(format string, args ...any) span { return span{Text: fmt.Sprintf(format, args...)} }
func code(s string) span                   { return span{Text: s, Code: true} }
func bold(s string) span                   { return span{Text: s, Bold: true} }

// and adds spans if there is a value to show.
func (e entry) and(value string, more ...span) entry {
	if value == "" {
		return e
	}
	return append(e, more...)
}

const (
	maxSpan  = 400  // characters
	maxQuote = 1100 // characters; a record keeps a kilobyte of an agent's last message
	maxBlock = 3000 // bytes
)

// sections returns the account, cleaned, with at most most entries in each list after the first.
func (r Record) sections(most int) []section {
	scrub := newScrubber(r)
	all := slices.Concat([]section{r.overview(scrub)}, r.reviewFirst(), []section{r.exceptions(scrub), r.items(), r.finalCheck()},
		r.leftOver(scrub), []section{r.unverified(), r.cost(), r.blocked()}, r.commands())
	all = slices.DeleteFunc(all, func(s section) bool { return s.Intro == "" && len(s.Entries) == 0 })
	for i := range all {
		s := &all[i]
		if i > 0 && len(s.Entries) > most {
			s.Entries, s.More = s.Entries[:most], len(s.Entries)-most
		}
		for _, e := range s.Entries {
			for j, part := range e {
				if part.Quote {
					e[j].Text = scrub.line(part.Text, maxQuote)
					continue
				}
				e[j].Text = scrub.line(part.Text, maxSpan)
				if strings.HasPrefix(part.Text, " ") {
					e[j].Text = " " + e[j].Text
				}
				if strings.HasSuffix(part.Text, " ") && part.Text != " " {
					e[j].Text += " "
				}
			}
		}
		s.Block = lastLines(scrub.text(s.Block), maxBlock)
	}
	return all
}

// lastLines returns the end of cleaned text.
func lastLines(s string, limit int) string {
	if s = strings.TrimRight(s, "\n"); len(s) <= limit {
		return s
	}
	s = s[len(s)-limit:]
	if _, whole, found := strings.Cut(s, "\n"); found {
		return "…\n" + whole
	}
	return "…" + strings.ToValidUTF8(s, "")
}

func (r Record) overview(scrub scrubber) section {
	s, list := r.Status, []entry(nil)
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
		list = append(list, entry{bold("Branch:"), text(" "), code(s.Branch)}.and(from, text(" from "), code(from)).and(to, text(", now at "), code(to)))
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

var noticeWords = map[policy.NoticeKind]string{
	policy.NoticeTestEdited: "test edited", policy.NoticeTestMoved: "test moved", policy.NoticeTestDeleted: "test deleted",
	policy.NoticeTestSkipped: "test skipped", policy.NoticeRunnerConfig: "runner configuration changed",
}

// reviewFirst lists what landed and deserves a person's eye: installs, dependencies, tests and secrets.
func (r Record) reviewFirst() []section {
	installs := section{Title: "Install scripts and package managers' settings changed", Alert: true}
	deps := section{Title: "New dependencies", Alert: true}
	tests := section{Title: "Tests and runner configuration touched", Alert: true}
	secrets := section{Title: "Secret-shaped strings", Alert: true}
	seenDeps, seen := map[string]bool{}, map[policy.Notice]bool{}
	for _, p := range r.verifiedPasses() {
		when := text(" (pass %d)", p.Iteration)
		for _, d := range p.Dependencies {
			if !seenDeps[d] {
				seenDeps[d], deps.Entries = true, append(deps.Entries, entry{code(d), when})
			}
		}
		for _, n := range p.Notices {
			if seen[n] {
				continue
			}
			seen[n] = true
			list, what := &tests, noticeWords[n.Kind]
			switch {
			case n.Kind == policy.NoticeSecret:
				list, what = &secrets, fmt.Sprintf("line %d", n.Line)
			case n.Kind == policy.NoticeInstall:
				list, what = &installs, "changed"
			case what == "":
				what = string(n.Kind)
			}
			e := entry{}.and(n.Path, code(n.Path), text(": %s", what))
			if n.Path != "" && n.Detail != "" {
				e = append(e, text(", "))
			}
			list.Entries = append(list.Entries, append(e.and(n.Detail, text("%s", n.Detail)), when))
		}
	}
	found := []section{deps, tests, secrets}
	var absent []string
	for i, words := range []string{"new dependency", "change to existing tests or runner configuration", "secret-shaped string"} {
		if len(found[i].Entries) == 0 {
			absent = append(absent, "no "+words)
		}
	}
	if len(absent) == len(found) && len(installs.Entries) == 0 && r.landedAny() {
		found[0] = section{Title: "Review first", Intro: "In what landed, the gate found " + strings.Join(absent, ", ") + "."}
	}
	return append([]section{installs}, found...)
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
		s.Entries = append(s.Entries, entry{code(e.Spelling())}.and(e.Detail, text(" "), code(scrub.host(e.Detail))).and(e.Risk, text(": %s", e.Risk)))
	}
	if len(s.Entries) == 0 {
		s.Intro, s.Alert = "None.", false
	}
	return s
}

func (r Record) items() section {
	s := section{Title: "Items"}
	var rest []entry // after this run's own, so that a long plan cannot crowd those out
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
		s.Intro = "Proved: the operator's command failed before and passes now. Checked: a change, and the check passed. Claimed: ticked with no change."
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
		s.Block, s.Alert = c.Output, true
	}
	return s
}

func (r Record) leftOver(scrub scrubber) []section {
	findings, blockers, debt := section{Title: "Open findings"}, section{Title: "Blockers"}, section{Title: "Debt"}
	manual, warnings := section{Title: "Manual steps"}, section{Title: "Warnings"}
	for _, f := range r.State.Findings {
		findings.Entries = append(findings.Entries, entry{text("%s", f.Source)}.and(f.Item, text(", on %s", f.Item)).and(f.Text, text(": %s", f.Text)))
	}
	for _, open := range r.State.Cycle.Findings {
		findings.Entries = append(findings.Entries, entry{text("review, with its fixes unfinished: %s", open)})
	}
	for _, item := range r.State.Items {
		name := text("%s", ItemName(item.ID, item.Title))
		switch {
		case item.AgentAdded:
			debt.Intro, debt.Entries = "The agent added these items, so they were not worked.", append(debt.Entries, entry{name})
		case !item.State.Finished() && (!item.State.Workable() || item.Reason != ""):
			blockers.Entries = append(blockers.Entries, entry{bold(Standing(item)), text(" · "), name}.and(item.Reason, text(" (%s)", item.Reason)))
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
	s, show := section{Title: "Work that is not on the branch"}, code("ralph-box diff "+r.Status.RunID)
	if HasUnverified(r.State) {
		s.Entries = append(s.Entries, entry{text("Unverified work, left in the worktree: "), show})
	}
	for _, item := range r.State.Items {
		if item.Saved != "" {
			s.Entries = append(s.Entries, entry{text("Unverified work on %s", ItemName(item.ID, item.Title)), text(", set aside: "), show})
		}
	}
	if r.State.Kept != "" {
		s.Entries = append(s.Entries, entry{text("Verified commits that could not land: "), code(r.State.Kept)})
	} else if r.State.Landing != nil && !r.Status.Status.Live() {
		s.Entries = append(s.Entries, entry{text("A verified commit whose landing was cut short: "), code("ralph-box resume " + r.Status.RunID)})
	}
	return s
}

func (r Record) cost() section {
	var t prices.Tokens
	var own float64
	var reported int
	for _, p := range r.Passes {
		t = t.Plus(p.Tokens)
		if p.AgentCostUSD != nil {
			own, reported = own+*p.AgentCostUSD, reported+1
		}
	}
	figure := "none given"
	if reported > 0 {
		figure = term.Dollars(own)
		if reported < len(r.Passes) {
			figure += fmt.Sprintf(", for %d of %d passes", reported, len(r.Passes))
		}
	}
	spend := entry{text("Metered: %s", Spend(r.Status))}
	if r.Status.EstimatedUSD > 0 {
		const why = "That part is an upper bound, for replies that were cut or had no usage or price, so the bill may be lower"
		spend = entry{text("Charged: %s. %s", Spend(r.Status), why)}
	}
	return section{Title: "Cost", Entries: []entry{
		spend,
		{text("The agent's own figure: %s", figure)},
		{text("Tokens: %s in, %s out, %s cache read, %s cache write", grouped(t.Input), grouped(t.Output), grouped(t.CacheRead), grouped(t.CacheWrite))},
	}}
}

// grouped writes 1234567 as 1,234,567.
func grouped(n int64) string {
	if n < 1000 {
		return fmt.Sprint(n)
	}
	return fmt.Sprintf("%s,%03d", grouped(n/1000), n%1000)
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
