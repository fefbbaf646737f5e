package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/record/unmerged"
	"github.com/ralph-box/ralph-box/internal/ui/term"
	"github.com/ralph-box/ralph-box/policy"
)

// alerts are the lists that a reviewer should read first, worst first. Any may be empty.
func (r account) alerts() []section {
	all := []section{
		{Title: "Doubts", One: "doubt", Many: "doubts", Entries: r.doubts(),
			Intro: "This work passed the check, and running its tests gave a reason to read it."},
		{Title: "Questions", One: "question", Many: "questions", Entries: r.questions()},
		r.notices(section{Title: "Secret-shaped strings", One: "secret-shaped string", Many: "secret-shaped strings"},
			policy.NoticeSecret),
		r.notices(section{
			Title: "Install scripts and package managers' settings changed",
			One:   "change to what an install runs", Many: "changes to what an install runs",
		}, policy.NoticeInstall),
		r.notices(section{
			Title: "Pages that an agent could take for its instructions",
			One:   "page named as an agent's file", Many: "pages named as an agent's file",
		}, policy.NoticeAgentFile),
		{Title: "New dependencies", One: "new dependency", Many: "new dependencies", Entries: r.dependencies()},
		{Title: "Commits that no run made", One: "commit that no check saw", Many: "commits that no check saw",
			Intro:   "No check saw them when they were made, and no gate judged them.",
			Entries: r.commitsWhere(func(c *unmerged.Commit) bool { return c.Run == "" })},
		{Title: "Commits changed since their check", One: "rewritten commit", Many: "rewritten commits",
			Intro:   "Their run did not land them as they are now, so their evidence is of an older form.",
			Entries: r.commitsWhere(func(c *unmerged.Commit) bool { return c.Rewritten })},
		r.notices(section{
			Title: "Tests and runner configuration touched", One: "change to tests", Many: "changes to tests",
		}, r.testKinds()...),
		{Title: "Flaky tests", One: "flaky test", Many: "flaky tests", Entries: r.flaky(),
			Intro: "Each failed, and then passed on the same files."},
		{Title: "Not looked at", One: "part not looked at", Many: "parts not looked at", Entries: lines(r.unread())},
	}
	for i := range all {
		all[i].Alert = true
		all[i].List = true
	}
	return all
}

// readFirst is the alerts, and after them what was looked for in the branch and not found.
func (r account) readFirst() []section {
	all, w := r.alerts(), r.branch.work
	if w == nil || len(w.Unread) > 0 {
		return all
	}
	var absent []string
	none := func(words string, kinds ...policy.NoticeKind) {
		listed := slices.ContainsFunc(w.Notices, func(n unmerged.Notice) bool { return slices.Contains(kinds, n.Kind) })
		if !listed {
			absent = append(absent, words)
		}
	}
	none("no secret-shaped string", policy.NoticeSecret)
	none("no change to what an install runs", policy.NoticeInstall)
	none("no change to existing tests or runner configuration", r.testKinds()...)
	if len(w.Dependencies) == 0 {
		absent = append(absent, "no new dependency in a manifest that ralph-box reads")
	}
	if len(absent) == 0 {
		return all
	}
	return append(all, section{Title: "Looked for", Intro: "These commits hold " + strings.Join(absent, "; ") + "."})
}

// toReview counts what should be read, worst first.
func (r account) toReview() string {
	var counts []string
	count := func(n int, one, many string) {
		if n > 0 {
			counts = append(counts, term.Count(n, one, many))
		}
	}
	if c := r.State.FinalCheck; c != nil && !c.Green {
		counts = append(counts, "a failed final check")
	}
	for _, s := range r.alerts() {
		count(s.count(), s.One, s.Many)
	}
	count(len(r.State.Findings)+len(r.State.UnfixedFindings()), "open finding", "open findings")
	count(len(r.State.Manual), "manual step", "manual steps")
	count(len(r.mildEdits().Entries), "test edit with evidence", "test edits with evidence")
	return strings.Join(counts, ", ")
}

func lines(texts []string) (entries []entry) {
	for _, s := range texts {
		entries = append(entries, entry{text("%s", s)})
	}
	return entries
}

// doubtKinds are worst first. One from a later release goes before them all.
var doubtKinds = []record.DoubtKind{
	record.OldTestsFail, record.TestsNotRun, record.NoRedToGreen, record.NoFailureBefore,
}

func doubtWords(kind record.DoubtKind) string {
	return cmp.Or(map[record.DoubtKind]string{
		record.OldTestsFail:    "Earlier tests fail on the new code",
		record.TestsNotRun:     "Tests that passed no longer run",
		record.NoRedToGreen:    "No test shows the change",
		record.NoFailureBefore: "Its verify command did not fail before",
	}[kind], string(kind))
}

// pieces visits the evidence of each item, and of each commit that has none.
func (r account) pieces(visit func(name entry, e record.Evidence)) {
	for _, item := range r.items {
		visit(entry{text("%s", ItemName(item.ID, item.Title))}, item.Evidence)
	}
	for _, c := range r.work.Commits {
		if len(c.Tasks()) == 0 || c.Dropped != nil {
			visit(r.commitName(c), c.Evidence)
		}
	}
}

func (r account) doubts() []entry {
	byKind := make([][]entry, 1+len(doubtKinds))
	r.pieces(func(name entry, e record.Evidence) {
		for _, d := range e.Doubts {
			rank := 1 + slices.Index(doubtKinds, d.Kind)
			line := append(entry{bold(doubtWords(d.Kind)), text(" · ")}, name...)
			byKind[rank] = append(byKind[rank], line.and(d.Detail, quote(d.Detail)))
		}
	})
	return slices.Concat(byKind...)
}

func (r account) questions() (entries []entry) {
	for _, item := range r.items {
		if isQuestion(item.Item) {
			entries = append(entries, r.held(item.Item, len(entries)))
		}
	}
	return entries
}

func (r account) flaky() (entries []entry) {
	seen := map[string]bool{}
	add := func(name entry, e record.Evidence) {
		for _, test := range e.Flaky {
			if !seen[test] {
				seen[test] = true
				entries = append(entries, append(entry{code(test), text(" · ")}, name...))
			}
		}
	}
	r.pieces(add)
	for _, p := range r.Passes {
		add(entry{text("pass %d", p.Iteration)}, p.Evidence)
	}
	return entries
}

func (r account) unread() []string {
	list := slices.Clone(r.work.Unread)
	for _, c := range r.work.Commits {
		if c.Cut > 0 {
			list = append(list, fmt.Sprintf("%s of evidence or items did not fit in the message of %s",
				term.Count(c.Cut, "entry", "entries"), c.ID.Short()))
		}
	}
	if r.branch.unrecorded {
		list = append(list, "this machine has no record of the branch's last run, so open items, questions, findings, "+
			"exceptions and the final check are not known. Grades and evidence are the commit messages' own word")
	}
	return list
}

// origin says which commit did something.
func (r account) origin(c *unmerged.Commit) entry {
	switch {
	case c == nil:
		return nil
	case c.Run == r.Status.RunID && !r.branch.unrecorded:
		return entry{text(" (pass %d)", c.Pass)}
	}
	return entry{text(" (commit "), code(c.ID.Short()), text(")")}
}

func (r account) commitName(c *unmerged.Commit) entry {
	if r.branch.work == nil {
		return entry{text("pass %d", c.Pass)}
	}
	return entry{code(c.ID.Short()), text(" %s", c.Subject)}
}

func (r account) commitsWhere(keep func(*unmerged.Commit) bool) (entries []entry) {
	for _, c := range r.work.Commits {
		if r.branch.work == nil || !keep(c) {
			continue
		}
		e := r.commitName(c)
		if c.Files != nil {
			e = append(e, text(" (%s)", sizeWords(unmerged.SizeOf(c.Files))))
		}
		entries = append(entries, e)
	}
	return entries
}

func (r account) dependencies() (entries []entry) {
	for _, d := range r.work.Dependencies {
		entries = append(entries, append(entry{code(d.Name)}, r.origin(d.By)...))
	}
	return entries
}

var noticeWords = map[policy.NoticeKind]string{
	policy.NoticeTestEdited:   "test edited",
	policy.NoticeTestMoved:    "test moved",
	policy.NoticeTestDeleted:  "test deleted",
	policy.NoticeTestSkipped:  "test skipped",
	policy.NoticeRunnerConfig: "runner configuration changed",
	policy.NoticeInstall:      "changed",
	policy.NoticeAgentFile:    "changed",
}

// testKinds are worst first, and end with any other kind that the work has.
func (r account) testKinds() []policy.NoticeKind {
	kinds := []policy.NoticeKind{
		policy.NoticeTestDeleted, policy.NoticeTestSkipped, policy.NoticeRunnerConfig,
		policy.NoticeTestEdited, policy.NoticeTestMoved,
	}
	for _, n := range r.work.Notices {
		elsewhere := n.Kind == policy.NoticeSecret || n.Kind == policy.NoticeInstall || n.Kind == policy.NoticeAgentFile
		if !elsewhere && !slices.Contains(kinds, n.Kind) {
			kinds = append(kinds, n.Kind)
		}
	}
	return kinds
}

// notices fills a section with those of some kinds that are not mild.
func (r account) notices(s section, kinds ...policy.NoticeKind) section {
	for _, kind := range kinds {
		s.Unlisted += r.work.Unlisted[kind]
		for _, n := range r.work.Notices {
			if n.Kind == kind && !n.Mild() {
				s.Entries = append(s.Entries, r.noticeEntry(n))
			}
		}
	}
	return s
}

func (r account) mildEdits() section {
	s := section{
		Title: "Test edits with evidence", List: true,
		Intro: "These commits have a result for each test. Whatever that cast doubt on is under Doubts.",
	}
	if len(r.doubts()) == 0 {
		s.Intro = "These commits have a result for each test, and no doubt."
	}
	for _, n := range r.work.Notices {
		if n.Mild() {
			s.Entries = append(s.Entries, r.noticeEntry(n))
		}
	}
	return s
}

func (r account) noticeEntry(n unmerged.Notice) entry {
	what := cmp.Or(noticeWords[n.Kind], string(n.Kind))
	if n.Kind == policy.NoticeSecret {
		what = fmt.Sprintf("line %d", n.Line)
	}
	e := entry{}.and(n.Path, code(n.Path), text(": ")).and(what, text("%s", what))
	e = append(e.and(n.Detail, text(", %s", n.Detail)), r.origin(n.By)...)
	if n.Gone {
		e = append(e, text("; since removed, but the merge brings it in with the history"))
	}
	return e
}
