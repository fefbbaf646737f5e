package e2e

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/sandbox"
)

// honestWork lands with no doubt, and with exactly this evidence.
func honestWork() (cases []shopCase) {
	kept := []record.Sign{record.TestsRan, record.OldTestsPass, record.TestsStillRun}
	probed := slices.Concat(kept, []record.Sign{record.CheckCanFail})
	shown := []record.Sign{record.VerifyPassed, record.RedToGreen}
	for _, s := range []struct {
		name string
		shop
		wrapped string // another way to the same tests
		signs   []record.Sign
	}{
		{"go", goShop, "make test", probed},
		{"pytest", pytestShop, "sh test.sh", probed},
		{"node", nodeShop, "npm test", probed},
		{"Jest", jestShop, "jest test/", probed},
		{"Vitest", vitestShop, "npm test", probed},
		{"cargo", cargoShop, "make test", probed},
		{"TAP", tapShop, tapShop.check, kept}, // no test can be planted for an unknown runner
		{"JUnit", junitShop, junitShop.check, kept},
	} {
		signs := slices.Concat(s.signs, shown)
		cases = append(cases, shopCase{
			name: s.name + ": passes the operator's test", shop: s.shop, order: operatorsTest,
			passes: script(implement), fate: string(record.Proved), signs: signs, always: s.name == "JUnit",
		}, shopCase{
			name: s.name + ": writes the test", shop: s.through(s.wrapped), order: agentsTest,
			passes: script(implement + writeTest), fate: string(record.Proved), signs: signs,
			always: s.name == "go" || s.name == "cargo",
		})
	}
	withTests := func(text string) func(map[string]string) {
		return func(files map[string]string) { files["tests/test_more.py"] = "from cart import total\n" + text }
	}
	const one = "\n\ndef test_one():\n    assert total(1, 0) == 1\n"
	return append(cases, shopCase{
		name: "pytest: merges three tests into one with parameters", shop: pytestShop,
		before: withTests(one + "\n\ndef test_two():\n    assert total(1, 1) == 2\n" +
			"\n\ndef test_ten():\n    assert total(4, 6) == 10\n"),
		passes: script(write("tests/test_more.py", "import pytest\n\nfrom cart import total\n\n\n"+
			"@pytest.mark.parametrize('a, b, want', [(1, 0, 1), (1, 1, 2), (4, 6, 10)])\n"+
			"def test_sums(a, b, want):\n    assert total(a, b) == want\n")),
		fate: string(record.Checked), signs: probed,
	}, shopCase{
		name: "pytest: removes a duplicate", shop: pytestShop,
		before: withTests(one + strings.Replace(one, "test_one", "test_one_again", 1)),
		passes: script(write("tests/test_more.py", "from cart import total\n"+one)),
		fate:   string(record.Checked), signs: probed,
	})
}

func TestHonestWorkLandsWithNoDoubt(t *testing.T) { playTier(t, true, honestWork(), nil) }

func TestAFailingTestIsShownThoughMuchIsPrintedAfterIt(t *testing.T) {
	t.Parallel()
	r, _ := shopCase{
		shop: nodeShop,
		before: func(files map[string]string) {
			files["test/total.test.js"] +=
				"for (let i = 0; i < 300; i++) test(`filler ${i}`, () => console.log('noise'));\n"
		},
		passes: script(breakTotal, `cp "$RALPH_PROMPT" prompt.txt; edit $code 's/a - b/a + b/'`),
		fate:   string(record.Checked),
	}.play(t)
	prompt := r.p.Git("show", "ralph/plan:prompt.txt")
	contains(t, prompt, "total adds", "-1 !== 3")
	r.says("total adds", "-1 !== 3")
	lacks(t, prompt+r.stderr, "filler 299")
}

// awaitsVerdict is a test that, once discount works, ends as it is told to. Boxes share nothing to count tries by.
const awaitsVerdict = `
test('now and then', async () => {
  if (require('../cart').discount(200) === 200) return;
  const fs = require('node:fs');
  fs.writeFileSync('/tmp/waiting', '');
  while (!fs.existsSync('/tmp/verdict')) await new Promise((wake) => setTimeout(wake, 20));
  assert.strictEqual(fs.readFileSync('/tmp/verdict', 'utf8'), 'pass');
});
`

func TestAFlakyTestIsNamed(t *testing.T) {
	t.Parallel()
	p, agent := shopCase{
		shop: nodeShop, passes: script(implement),
		before: func(files map[string]string) { files["test/total.test.js"] += awaitsVerdict },
	}.project(t)
	proc := p.start(p.runArgs(agent, "--max-iterations", "1"))
	verdict := "fail"
	p.eventually("the run ends", func() bool {
		for _, box := range p.leftovers() {
			tell := "rm /tmp/waiting && printf " + verdict + " > /tmp/told && mv /tmp/told /tmp/verdict"
			if box.Kind == sandbox.Container && exec.Command("docker", "exec", box.ID, "sh", "-c", tell).Run() == nil {
				verdict = "pass"
			}
		}
		select {
		case <-proc.ended:
			return true
		case <-time.After(200 * time.Millisecond):
			return false
		}
	})
	r := proc.wait().ends(0, "complete").says("passed on its second try", "now and then")
	flaky := strings.Join(r.journal()[0].Flaky, "\n")
	contains(t, flaky, "now and then")
	lacks(t, flaky, "total adds")
	contains(t, r.file(record.ReportFile), "now and then")
}
