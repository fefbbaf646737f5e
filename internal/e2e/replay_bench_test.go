//go:build extra

package e2e

import (
	"os"
	"regexp"
	"testing"
	"time"
)

// BenchmarkEvidence replays real commits twice. The second time the check's output is thrown away, so that go test
// gives no results and no question is asked: that is the check alone, in a box with nothing beside it.
func BenchmarkEvidence(b *testing.B) {
	h := historyFromFlags(b)
	passes := h.replay()
	h.check = "(" + h.check + ") > /dev/null 2>&1"
	alone := h.replay()

	var added, checks []float64
	for i, pass := range passes {
		if !pass.landed() || !alone[i].landed() {
			b.Fatalf("the run must be green:\n%s%s", replayReport(passes), replayReport(alone))
		}
		if pass.empty {
			continue
		}
		if pass.Checks[0].Tests == 0 || alone[i].Checks[0].Tests > 0 {
			b.Fatal("the check must give a result for each test, and give it by its output, as go test does")
		}
		agentEnded := time.UnixMicro(int64(1e6 * benchNumbers(b, pass.log(), "ended")[0]))
		toLand, check := pass.EndedAt.Sub(agentEnded).Seconds(), alone[i].Checks[0].Seconds
		b.Logf("%s: %.1f s to land, %.1f s for the check alone", pass.id, toLand, check)
		added, checks = append(added, toLand-check), append(checks, check)
	}
	if len(checks) == 0 {
		b.Fatal("no commit changed a file")
	}
	checksEachCommitOnce(b, passes)
	benchReport(b, benchMedian(added), benchMedian(checks))
}

// checkHeading begins the log of a run of the check on a commit as it is. The questions have other names.
var checkHeading = regexp.MustCompile(`(?m)^== (check|check, before the work|final check): `)

// checksEachCommitOnce reads the logs of a green run.
func checksEachCommitOnce(tb testing.TB, passes []replayed) {
	tb.Helper()
	for _, pass := range passes {
		want := 1
		if pass.empty {
			want = 0
		}
		if got := len(checkHeading.FindAllString(pass.log(), -1)); got != want {
			tb.Errorf("the pass of %s ran the check %d times, want %d:\n%s", pass.id, got, want, pass.log())
		}
	}
	run := passes[0].run
	final, err := os.ReadFile(run.p.store.Run(run.RunID).Path("log/final.txt"))
	if err != nil && !os.IsNotExist(err) {
		tb.Fatal(err)
	}
	if checkHeading.Match(final) {
		tb.Errorf("the final check ran on a commit that was checked:\n%s", final)
	}
}
