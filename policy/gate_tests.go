package policy

import (
	"fmt"
	"strings"

	"github.com/ralph-box/ralph-box/policy/internal/testfiles"
)

// tests applies the tests mode to what happened to existing tests.
func (j *judgement) tests() {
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
		switch mode := j.rules.Tests; {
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
	names := strings.Join(f.Tests[:min(len(f.Tests), most)], ", ")
	if len(f.Tests) > most {
		names += fmt.Sprintf(" and %d more", len(f.Tests)-most)
	}
	if names == "" || f.How == "" {
		return names + f.How
	}
	return names + " (" + f.How + ")"
}
