package runner

import (
	"strings"
	"testing"
)

func TestWithNoNameFindAsksAfterTheFile(t *testing.T) {
	r := Results{Tests: map[Test]Outcome{{Vitest, "src/a.spec.ts", "compiles 1"}: Passed}}
	if own, other := r.Find("src/a.spec.ts", ""), r.Find("src/b.spec.ts", ""); own != Passed || other != Absent {
		t.Errorf("the file that ran is %v, and the other %v", own, other)
	}
}

func TestAProbeUsesTheFilesOwnCallAndNotOneInAString(t *testing.T) {
	const file = "const path = '/:test([a-z]+)';\ndescribe('a', () => {\n  it('works', () => {});\n});\n"
	planted, _ := Probe{Test: Test{Vitest, "a.spec.ts", "works too"}}.Plant([]byte(file))
	if !strings.Contains(string(planted), "\nit('works too'") {
		t.Errorf("got:\n%s", planted)
	}
}
