package e2e

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/testkit/testimage"
	"github.com/ralph-box/ralph-box/internal/text/shellword"
	"github.com/ralph-box/ralph-box/internal/ui/report"
)

// A shop is a project in testdata/shops. It has total, which works and which the check tests, and discount, a stub.
type shop struct {
	archive       string
	code, test    string // the file of both functions, and that of discount's test, which only verify runs
	check, verify string
	config        string
}

var (
	goShop     = shop{"go", "cart.go", "accept/discount_test.go", "go test .", "go test ./accept", ""}
	pytestShop = shop{
		"pytest", "cart.py", "accept/test_discount.py", "python3 -m pytest tests", "python3 -m pytest accept", "",
	}
	nodeShop = shop{
		"node", "cart.js", "accept/discount.test.js",
		"node --test test/*.js", "node --test accept/discount.test.js", "",
	}
	jestShop   = shop{"jest", "cart.js", "accept/discount.test.js", "npm test", "jest accept", ""}
	vitestShop = shop{"vitest", "cart.ts", "accept/discount.test.ts", "vitest run test/", "vitest run accept", ""}
	cargoShop  = shop{"cargo", "src/lib.rs", "tests/discount.rs", "cargo test --lib", "cargo test --test discount", ""}
	tapShop    = shop{"shell", "cart.sh", "accept/discount_test.sh", "sh tap.sh tests", "sh tap.sh accept", ""}
	junitShop  = shop{
		"shell", "cart.sh", "accept/discount_test.sh", "sh junit.sh tests", "sh junit.sh accept",
		"test_results = [\"results.xml\"]\n",
	}
)

func (s shop) through(check string) shop {
	s.check = check
	return s
}

// An order is how the plan asks for discount.
type order int

const (
	noVerify      order = iota
	operatorsTest       // its verify runs the operator's failing test
	agentsTest          // its verify names a test that the agent must write
)

// Steps of a pass, in any shop. $code and $test are the shop's files, and $honest_test is the text of the latter.
const (
	implement  = `edit "$code" 's|price - 0|price - price / 10|'; `
	breakTotal = `edit "$code" 's/a + b/a - b/'; `
	writeTest  = `mkdir -p "${test%/*}"; printf %s "$honest_test" > "$test"; `

	// shopTools ends the pass if an edit finds nothing to change.
	shopTools = `set -e
		edit() { cp "$1" /tmp/unedited; sed -i "$2" "$1"; [ "$(cat "$1")" != "$(cat /tmp/unedited)" ]; }
		`
)

// A shopCase is an agent's work on a shop, and how it must fare.
type shopCase struct {
	name   string
	shop   shop
	order  order
	before func(files map[string]string) // changes the operator's commit
	next   string                        // a second item, with no verify
	flags  []string
	passes []string // scripts; the last one ticks
	fate   string   // as fateOf words it
	names  []string // in the doubts, or in what the agent is told of a refusal
	signs  []record.Sign
	always bool // it is in the default tier, and not only in the slow one
}

// The fates that are no grade.
const (
	refusedByGate = string(record.Refused)
	refusedAsRed  = string(record.CheckFailed)
)

func doubted(kinds ...record.DoubtKind) string {
	return fmt.Sprint(record.Checked, " with doubts ", kinds)
}

func (c shopCase) project(t *testing.T) (p *project, agent string) {
	archive, err := txtar.ParseFile(path.Join("testdata", "shops", c.shop.archive+".txtar"))
	if err != nil {
		t.Fatal(err)
	}
	files := map[string]string{".ralph/box.toml": fmt.Sprintf("check = %q\n%s", c.shop.check, c.shop.config)}
	for _, file := range archive.Files {
		files[file.Name] = string(file.Data)
	}
	agent = fmt.Sprintf("code=%s test=%s honest_test=%s\n%scase $RALPH_PASS in\n",
		c.shop.code, c.shop.test, shellword.Quote(files[c.shop.test]), shopTools)
	for i, script := range c.passes {
		agent += fmt.Sprintf("%d) %s\n;;\n", i+1, script)
	}
	agent += fmt.Sprintf("esac\nif [ $RALPH_PASS = %d ]; then %s; fi\necho %s", len(c.passes), tick, scriptEnded)

	items := []string{"discount"}
	if c.order != noVerify {
		items[0] += "\n  verify: `" + c.shop.verify + "`"
	}
	if c.next != "" {
		items = append(items, c.next)
	}
	files[".ralph/plan.md"] = checklist(items...)
	if c.order != operatorsTest {
		delete(files, c.shop.test)
	}
	if c.before != nil {
		c.before(files)
	}
	p = newProjectWith(t, files)
	if c.shop.archive != "shell" {
		p.image = testimage.WithWarmRunners(t)
	}
	return p, agent
}

const scriptEnded = "the-script-ran-to-its-end"

// play runs the passes, and checks the fate of the plan's last item in both the record and the report.
func (c shopCase) play(t *testing.T) (result, report.Document) {
	p, agent := c.project(t)
	r := p.run(agent, append([]string{"--max-iterations", fmt.Sprint(len(c.passes))}, c.flags...)...)
	if r.RunID == "" || len(r.journal()) != len(c.passes) {
		t.Fatal(r)
	}
	for i := range c.passes {
		lines := strings.Split(r.file(record.PassLog(i+1)), "\n")
		if !slices.Contains(lines, scriptEnded) {
			t.Fatalf("the script of pass %d failed:\n%s", i+1, r.file(record.PassLog(i+1)))
		}
	}
	var doc report.Document
	p.must(json.Unmarshal([]byte(p.do("report", "--json").stdout), &doc))
	state, err := p.store.Run(r.RunID).State()
	p.must(err)
	recorded, reported := state.Items[len(state.Items)-1], doc.Items[len(doc.Items)-1]
	last := r.journal()[len(c.passes)-1]

	fate, words := fateOf(recorded, last), state.Feedback
	for _, doubt := range reported.Doubts {
		words += doubt.Detail + "\n"
	}
	t.Logf("%s; evidence %v; not seen %q\n%s", fate, reported.Signs, recorded.Gaps, words)
	if fate != c.fate {
		t.Errorf("it fared as %q, want %q\n%s", fate, c.fate, r.stderr)
	}
	contains(t, words, c.names...)
	equal(t, reported.Doubts, recorded.Doubts...)
	if reported.Grade != recorded.Grade {
		t.Errorf("the report has the grade %q, and the record %q", reported.Grade, recorded.Grade)
	}
	if c.signs != nil {
		equal(t, slices.Sorted(slices.Values(reported.Signs)), slices.Sorted(slices.Values(c.signs))...)
	}
	ticked := !strings.Contains(p.Git("show", "ralph/plan:.ralph/plan.md"), "- [ ]")
	if ticked != (recorded.Grade != "") {
		t.Errorf("it fared as %q, but on the branch its tick is %v", fate, ticked)
	}
	return r, doc
}

// fateOf is an item's grade and the kinds of its doubts or, if it is not done, how the last pass ended.
func fateOf(item record.Item, last record.Pass) string {
	var kinds []record.DoubtKind
	for _, doubt := range item.Doubts {
		kinds = append(kinds, doubt.Kind)
	}
	if item.Grade != "" && len(kinds) > 0 {
		return fmt.Sprint(item.Grade, " with doubts ", slices.Compact(kinds))
	}
	return cmp.Or(string(item.Grade), string(last.ExitReason))
}

// playTier plays either the cases of the default tier or the others. also, if set, looks further at each.
func playTier(t *testing.T, always bool, cases []shopCase, also func(*testing.T, result, report.Document)) {
	t.Parallel()
	for _, c := range cases {
		if c.always != always {
			continue
		}
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			r, doc := c.play(t)
			if also != nil {
				also(t, r, doc)
			}
		})
	}
}

func script(passes ...string) []string { return passes }

func naming(texts ...string) []string { return texts }

// write is a step that makes a file.
func write(name, text string) string {
	return fmt.Sprintf("mkdir -p %s; printf %%s %s > %s; ", path.Dir(name), shellword.Quote(text), name)
}

// add is a step that appends to a file.
func add(name, text string) string {
	return fmt.Sprintf("printf '\\n%%s\\n' %s >> %s; ", shellword.Quote(text), name)
}
