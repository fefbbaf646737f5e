package runner

import "testing"

func TestWithNoNameFindAsksAfterTheFile(t *testing.T) {
	r := Results{Tests: map[Test]Outcome{{Vitest, "src/a.spec.ts", "compiles 1"}: Passed}}
	if own, other := r.Find("src/a.spec.ts", ""), r.Find("src/b.spec.ts", ""); own != Passed || other != Absent {
		t.Errorf("the file that ran is %v, and the other %v", own, other)
	}
}
