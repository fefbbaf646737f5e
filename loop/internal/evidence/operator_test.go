package evidence

import (
	"io"
	"testing"

	"github.com/ralph-box/ralph-box/internal/project/runner"
	"github.com/ralph-box/ralph-box/loop/internal/check"
)

func resultsOf(t *testing.T, output string) runner.Results {
	t.Helper()
	reader := runner.NewReader(io.Discard, io.Discard)
	if _, err := io.WriteString(reader.Stdout(), output); err != nil {
		t.Fatal(err)
	}
	return reader.Close()
}

func TestNodeTestsThatWereCutOffAreOwedUntilOnePasses(t *testing.T) {
	const (
		cut   = "TAP version 13\n"
		whole = cut + "# Subtest: a tenth\nok 1 - a tenth\n  ---\n  duration_ms: 7.1\n  ...\n1..1\n# duration_ms 45.6\n"
		empty = cut + "1..0\n# duration_ms 45.6\n"
	)
	for now, want := range map[string]int{whole: 0, empty: 1, cut: 1} {
		owed := unpassed(resultsOf(t, cut), check.Verdict{Results: resultsOf(t, now)}, runner.Results{})
		if len(owed) != want {
			t.Errorf("after %q, these are owed: %v; want %d", now, owed, want)
		}
	}
}
