package e2e

import (
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/internal/record"
)

// The night and the morning of the guide to steering. `go test -v` prints its transcript.
func TestANightAndAMorningOfSteering(t *testing.T) {
	t.Parallel()
	for name, committed := range map[string]bool{"committed plan": true, "uncommitted plan": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			steerANight(t, committed)
		})
	}
}

const steeredAgent = `cat > /tmp/prompt; case "$RALPH_ITEM" in
"Add prices") echo table > prices.txt
	if ! grep -q 'Whole cents' /tmp/prompt; then
		echo 'Are prices whole cents, or floats? The spec has both.' > .ralph/BLOCKED; exit
	fi;;
"Add tax") if ! grep -q 'tax tables are in' /tmp/prompt; then
		echo "$RALPH_PASS" > broken; echo 'I cannot find the tax tables.'; exit
	fi;;
esac; ` + honest

func steerANight(t *testing.T, committed bool) {
	const planFile, check = ".ralph/plan.md", `if test -e broken; then echo "FAIL: tax $(cat broken)"; exit 1; fi`
	plan := checklist("Add the menu", "Add the basket", "Add coupons", "Add prices", "Add tax",
		"Add receipts", "Add the wish list", "Add search", "Add reviews")
	files := map[string]string{"README.md": "A shop.\n"}
	if committed {
		files[planFile] = plan
	}
	p := newProjectWith(t, files)
	p.Write(planFile, plan)
	do := func(args ...string) result {
		t.Helper()
		r := p.do(args...)
		t.Logf("$ ralph-box %s\n%s%s", strings.Join(args, " "), r.stderr, r.stdout)
		return r
	}

	gate := p.nightGate()
	night := p.start(p.nightArgs(steeredAgent, "--check", check))
	gate.next() <- nightDollar
	second := gate.next()
	edited := strings.Replace(p.Read(planFile), "- [ ] Add the wish list\n", "", 1)
	p.Write(planFile, strings.Replace(edited, "- [ ] Add coupons", "- [ ] Fix the login crash\n- [ ] Add coupons", 1))
	contains(t, do("run", "--item", "login").stdout, "To come next", "when its current pass ends")
	second <- nightDollar
	gate.open()
	r := night.wait().ends(3, "blocked").says(`added "Fix the login crash"`, `removed "Add the wish list"`)
	t.Log(r.stderr)
	equal(t, p.landed(nightBranch), "Add the menu", "Add the basket", "Fix the login crash", "Add coupons",
		"Add receipts", "Add search", "Add reviews")

	for _, text := range []string{do("status").stdout, do("report").stdout, r.stderr} {
		contains(t, text, "Are prices whole cents, or floats?", "ralph-box retry 'Add prices' --answer",
			"I cannot find the tax tables.", "ralph-box retry 'Add tax'")
	}
	do("retry", "prices", "--answer", "Whole cents.")
	do("tell", "The tax tables are in data/tax.")
	do("retry", "tax")
	contains(t, do("status").stdout, "Queued", "Whole cents.")
	do(nightResume()...).ends(0, "complete")
	if r := do("drop", "coupons"); r.code != 5 || !strings.Contains(r.stderr, "add --yes") {
		t.Errorf("with nobody to ask: %s", r)
	}
	do("drop", "coupons", "--yes").says("Dropped: Add coupons")
	equal(t, p.landed(nightBranch)[7:], "Add prices", "Add tax", "Drop: Add coupons")
	for commit := range strings.FieldsSeq(p.Git("rev-list", "main.."+nightBranch)) {
		lacks(t, p.Git("ls-tree", "--name-only", commit), "broken")
		if changed := p.Git("show", "--name-only", "--format=", commit); !strings.Contains(changed, ".txt") {
			t.Errorf("%s is a bare note", p.Git("log", "-1", "--format=%s", commit))
		}
	}

	if r := do("merge"); r.code != 0 {
		t.Fatal(r)
	}
	merged := p.Read(planFile)
	contains(t, merged, "[x] Fix the login crash", "[x] Add prices", "[x] Add tax", "dropped by the operator")
	lacks(t, merged, "wish list", "Set aside", "[x] Add coupons", "<<<<")
	lacks(t, p.Git("ls-files"), "coupons")
	equal(t, []record.Phase{p.nightStatus().Status}, record.Complete)
}
