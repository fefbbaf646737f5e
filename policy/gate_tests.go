package policy

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/policy/internal/testfiles"
)

// tests applies the tests mode to what happened to existing tests.
func (j *judgement) tests(ran func(path, test string) bool) {
	const report, keep = `tests = "report"`, `tests = "keep"`
	findings, err := testfiles.Compare(j.old, j.new, j.changes, j.defs.Scopes)
	if err != nil {
		j.refuse(RuleChangedFiles, "", "", "%v: the limit is %d MiB; do less in one pass", err, testfiles.MaxTotal>>20)
	}
	kinds := map[testfiles.Kind]NoticeKind{
		testfiles.Deleted:      NoticeTestDeleted,
		testfiles.Skipped:      NoticeTestSkipped,
		testfiles.BornSkipped:  NoticeTestSkipped,
		testfiles.Edited:       NoticeTestEdited,
		testfiles.Moved:        NoticeTestMoved,
		testfiles.RunnerConfig: NoticeRunnerConfig,
	}
	for _, f := range findings {
		detail := describeTests(f)
		j.notice(Notice{Kind: kinds[f.Kind], Path: f.Path, Detail: detail})
		mode := j.rules.Tests
		if mode == "keep" && ran != nil && (f.Kind == testfiles.Deleted || f.Kind == testfiles.Skipped) {
			f.Tests = slices.DeleteFunc(f.Tests, func(t testfiles.Test) bool { return ran(t.Path, t.RunsAs()) })
			if len(f.Tests) == 0 {
				continue
			}
			detail = describeTests(f)
		}
		switch {
		case mode == "report":
		case f.Kind == testfiles.Deleted:
			j.refuse(RuleTestDeleted, f.Path, report,
				"tests are gone: %s; keep each one, under its name, where the test runner finds it", detail)
		case f.Kind == testfiles.Skipped:
			j.refuse(RuleTestSkipped, f.Path, report,
				"tests are skipped: %s; let them run, and fix the code or note a blocker", detail)
		case mode == "frozen" && f.Kind == testfiles.Edited:
			j.refuse(RuleTestFrozen, f.Path, keep,
				"existing tests are frozen, and this changed: %s; undo that, and put new tests in a new file", detail)
		case mode == "frozen" && f.Kind == testfiles.RunnerConfig:
			j.refuse(RuleTestFrozen, f.Path, keep,
				"the test runner's configuration is frozen with the tests; leave it as it was")
		}
	}
}

func describeTests(f testfiles.Finding) string {
	const most = 8
	all := f.Names()
	names := strings.Join(all[:min(len(all), most)], ", ")
	if len(all) > most {
		names += fmt.Sprintf(" and %d more", len(all)-most)
	}
	if names == "" || f.How == "" {
		return names + f.How
	}
	return names + " (" + f.How + ")"
}
