package report

import (
	"cmp"
	"fmt"

	"github.com/ralph-box/ralph-box/policy"
)

var noticeWords = map[policy.NoticeKind]string{
	policy.NoticeTestEdited:   "test edited",
	policy.NoticeTestMoved:    "test moved",
	policy.NoticeTestDeleted:  "test deleted",
	policy.NoticeTestSkipped:  "test skipped",
	policy.NoticeRunnerConfig: "runner configuration changed",
}

// reviewLists are the changes that landed and that a person should look at.
type reviewLists struct {
	installs, dependencies, tests, secrets []entry
}

// toReview lists each such change once, with the first pass that made it.
func (r Record) toReview() (lists reviewLists) {
	seenDependencies := map[string]bool{}
	seenNotices := map[policy.Notice]bool{}
	for _, p := range r.verifiedPasses() {
		when := text(" (pass %d)", p.Iteration)
		for _, d := range p.Dependencies {
			if !seenDependencies[d] {
				seenDependencies[d] = true
				lists.dependencies = append(lists.dependencies, entry{code(d), when})
			}
		}
		for _, n := range p.Notices {
			if seenNotices[n] {
				continue
			}
			seenNotices[n] = true
			switch n.Kind {
			case policy.NoticeSecret:
				lists.secrets = append(lists.secrets, noticeEntry(n, fmt.Sprintf("line %d", n.Line), when))
			case policy.NoticeInstall:
				lists.installs = append(lists.installs, noticeEntry(n, "changed", when))
			default:
				lists.tests = append(lists.tests, noticeEntry(n, cmp.Or(noticeWords[n.Kind], string(n.Kind)), when))
			}
		}
	}
	return lists
}

func noticeEntry(n policy.Notice, what string, when span) entry {
	e := entry{}.and(n.Path, code(n.Path), text(": %s", what))
	if n.Path != "" && n.Detail != "" {
		e = append(e, text(", "))
	}
	return append(e.and(n.Detail, text("%s", n.Detail)), when)
}

// reviewFirst gives a section to each of toReview's lists, or says that all are empty.
func (r Record) reviewFirst() []section {
	lists := r.toReview()
	found := len(lists.installs) + len(lists.dependencies) + len(lists.tests) + len(lists.secrets)
	if found == 0 && r.landedAny() {
		const nothing = "In what landed, the gate found no new dependency, " +
			"no change to existing tests or runner configuration, no secret-shaped string."
		return []section{{Title: "Review first", Intro: nothing}}
	}
	return []section{
		{Title: "Install scripts and package managers' settings changed", Entries: lists.installs, Alert: true},
		{Title: "New dependencies", Entries: lists.dependencies, Alert: true},
		{Title: "Tests and runner configuration touched", Entries: lists.tests, Alert: true},
		{Title: "Secret-shaped strings", Entries: lists.secrets, Alert: true},
	}
}
