//go:build extra

package e2e

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ralph-box/ralph-box/internal/testkit/gittest"
	"github.com/ralph-box/ralph-box/internal/testkit/testimage"
)

// TestReplay reports how real commits fare as passes. docs/contributing.md has the command.
func TestReplay(t *testing.T) {
	h := historyFromFlags(t)
	began := time.Now()
	passes := h.replay()
	t.Logf("%s, in %s\n%s", *replayRange, time.Since(began).Round(time.Second), replayReport(passes))
}

// replayReport has a line for each finding, and then how many commits had each kind of finding.
func replayReport(passes []replayed) string {
	var report strings.Builder
	counts := map[string]int{"commits": len(passes), "refused or red": 0, "doubted": 0}
	for _, pass := range passes {
		found := pass.findings()
		for _, kind := range slices.Sorted(maps.Keys(found)) {
			counts[kind]++
			for _, detail := range found[kind] {
				fmt.Fprintf(&report, "%s (%.50s) %s: %s\n", pass.id, pass.subject, kind, detail)
			}
		}
	}
	for _, kind := range slices.Sorted(maps.Keys(counts)) {
		fmt.Fprintf(&report, "%4d %s\n", counts[kind], kind)
	}
	return report.String()
}

// findings gives the details of each kind. Some kinds have none.
func (r replayed) findings() map[string][]string {
	found := map[string][]string{}
	add := func(kind string, details ...string) { found[kind] = append(found[kind], details...) }
	if r.Iteration == 0 {
		add("not replayed", "pre-flight refused its parent")
		return found
	}
	if !r.landed() {
		add("refused or red", r.causes()...)
	}
	for _, doubt := range r.Doubts {
		add("doubted")
		add("doubted: "+string(doubt.Kind), doubt.Detail)
	}
	for _, sign := range r.Signs {
		add("with " + string(sign))
	}
	if r.empty {
		add("nothing to replay")
	}
	for kind, details := range map[string][]string{"files left out": r.leftOut, "not seen": r.Gaps, "flaky": r.Flaky} {
		if len(details) > 0 {
			add(kind, strings.Join(details, "; "))
		}
	}
	return found
}

func (r replayed) causes() (causes []string) {
	for _, refusal := range r.Refusals {
		causes = append(causes, refusal.Path+": "+refusal.Reason)
	}
	for _, check := range r.Checks {
		if !check.Green {
			causes = append(causes, fmt.Sprintf("%s %s %v", check.Name, check.Result, check.Failing))
		}
	}
	return causes
}

func TestReplayGoesOnAfterACommitThatDoesNotLand(t *testing.T) {
	t.Parallel()
	testimage.NeedEngine(t)
	source := gittest.New(t)
	base := source.Commit("Start", map[string]string{"check.sh": "test ! -e broken\n"})
	source.Commit("Hook", map[string]string{".pre-commit-config.yaml": "repos: []\n"})
	source.Commit("CI and code", map[string]string{".github/workflows/ci.yml": "on: push\n", "a.txt": "a\n"})
	source.Commit("CI", map[string]string{".github/workflows/ci.yml": "on: pull_request\n"})
	source.Commit("Code", map[string]string{"a.txt": "b\n"})
	source.Commit("Break", map[string]string{"broken": "yes\n"})
	h := newHistory(t, source.Dir, base+"..HEAD")
	h.check = "sh check.sh"

	passes := h.replay()
	contains(t, replayReport(passes), "5 commits", "2 refused or red", "2 files left out", "1 nothing to replay",
		"(Hook) refused or red: .pre-commit-config.yaml: protected", "(Break) refused or red: check exited 1",
		"(CI and code) files left out: .github/workflows/ci.yml")
	checksEachCommitOnce(t, passes[1:4])
}
