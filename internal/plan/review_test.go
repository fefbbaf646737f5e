package plan

import (
	"encoding/json"
	"path"
	"slices"
	"strings"
	"testing"
)

// build reviews a builder's pass over a sample's second item.
func build(t *testing.T, name string, pairs ...string) Reviewed {
	t.Helper()
	p := parse(t, name, samples[name])
	r, err := Review(p, []byte(change(t, samples[name], pairs...)), Rules{Key: p.Items[1].Key})
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func refused(t *testing.T, r Reviewed, want string) {
	t.Helper()
	if got := strings.Join(r.Violations, "; "); !strings.Contains(got, want) || r.Data != nil || r.Done {
		t.Errorf("violations %q, want %q", got, want)
	}
}

func TestTickedOfCountsOnlyBoxesThatTheItemWasGiven(t *testing.T) {
	given := parse(t, "plan.md", "- [ ] one\n  - [ ] a\n  - [ ] b\n")
	now := parse(t, "plan.md", "- [ ] one\n  - [x] added\n  - [x] a\n  - [ ] b\n  - [x] a\n- [x] new\n")
	own, added := now.TickedOf(given, now.Items[0].Key), now.TickedOf(given, now.Items[1].Key)
	if own != 1 || added != 0 {
		t.Errorf("got %d and %d, want 1 and 0", own, added)
	}
}

func TestBuilderViolations(t *testing.T) {
	const receipts = "- [ ] Receipts\n"
	for name, c := range map[string][]string{
		"delete.md":          {"deleted", receipts, ""},
		"reword.md":          {"reworded", "Receipts", "No receipts"},
		"fence.md":           {"hid", receipts, "```\n" + receipts + "```\n"},
		"comment.md":         {"hid", receipts, "<!--\n" + receipts + "-->\n"},
		"nest.md":            {"deleted", receipts, "  " + receipts},
		"manual heading.md":  {"manual section", receipts, "## Manual steps\n" + receipts},
		"drop manual.md":     {"deleted", "- [ ] Order a coffee", ""},
		"reorder.md":         {"reordered", receipts, "", "- [ ] T3", receipts + "- [ ] T3"},
		"delete box.md":      {"a box", "  - [ ] list cakes\n", ""},
		"reorder boxes.md":   {"a box", "drinks\n  - [ ] list cakes", "cakes\n  - [ ] list drinks"},
		"description.md":     {"asks for", "are in euros", "are optional"},
		"skip.md":            {"skipped", receipts, receipts + "  skip: true\n"},
		"change verify.md":   {"verify", "go test ./menu", "true"},
		"add verify.md":      {"verify", receipts, receipts + "  verify: `true`\n"},
		"issue.md":           {"github_issue", "issue: 7", "issue: 8"},
		"new issue.md":       {"github_issue", receipts, receipts + "- [ ] New\n  github_issue: 1\n"},
		"priority.md":        {"priority", receipts, receipts + "  priority: high\n"},
		"heading.md":         {"priority", receipts, "## Low priority\n" + receipts},
		"dependencies.md":    {"dependencies", "  depends on: T2\n", ""},
		"stolen id.md":       {"dependencies", "- [x] T1", "- [ ] T2: other\n- [x] T1"},
		"branch.md":          {"branchName", "ralph/shop", "main"},
		"test command.md":    {"test command", "go test ./...", "true"},
		"forge set-aside.md": {"set-aside", receipts, receipts + "  Set aside by ralph-box: hard\n"},
		"break.json":         {"broke the plan: p.json: line 5", `true}`, `true`},
		"skip.json":          {"skipped", `"todo"`, `"skipped"`},
		"retitle.json":       {"asks for", "Basket", "Nothing"},
		"criteria.json":      {"asks for", `, "cakes"`, ""},
		"forge.json":         {"set-aside", `"notes": ""`, `"ralphBoxSetAside": "x"`},
		"verify.yaml":        {"verify", "go test ./menu", "ls"},
	} {
		t.Run(name, func(t *testing.T) {
			refused(t, build(t, "p"+path.Ext(name), c[1:]...), c[0])
		})
	}
}

func TestRemovingASetAsideNoteIsRefused(t *testing.T) {
	for name, text := range samples {
		p := parse(t, name, text)
		data, _ := p.SetAside(p.Items[3].Key, "stuck")
		for _, rules := range []Rules{{}, {Planner: true}} {
			r, _ := Review(parse(t, name, string(data)), []byte(text), rules)
			refused(t, r, "set-aside")
		}
	}
}

func TestOtherMarksAreUndone(t *testing.T) {
	for name, pairs := range map[string][]string{
		"other item.md":   {"[ ] Receipts", "[x] Receipts"},
		"untick.md":       {"[x] T1", "[ ] T1"},
		"own blocked.md":  {"[ ] T2", "[!] T2"},
		"manual.md":       {"[ ] Order", "[✅] Order"},
		"status.json":     {`"todo"`, `"done"`},
		"new field.json":  {`"Receipts"`, `"Receipts", "passes": true`},
		"override.json":   {`"todo"`, `"todo", "completed": true`},
		"untick.json":     {"true", "false"},
		"blocked.yaml":    {"'todo'", "blocked"},
		"new status.yaml": {"Receipts\n", "Receipts\n    status: done\n"},
	} {
		file := "p" + path.Ext(name)
		if r := build(t, file, pairs...); string(r.Data) != samples[file] || len(r.Undone) != 1 || r.Ticked != 0 {
			t.Errorf("%s: violations %q, undone %q\n%s", name, r.Violations, r.Undone, r.Data)
		}
	}
}

func TestAddedItemsAreNotDone(t *testing.T) {
	r := build(t, "p.md", "- [ ] Receipts\n", "- [x] Receipts by mail\n- [ ] Receipts\n", "Set up\n",
		"Set up\n  - [ ] again\n", "cakes\n", "cakes\n  - [x] padding\n")
	if r.Plan == nil || r.Plan.Remaining() != 5 || r.Ticked != 0 {
		t.Errorf("violations %q, ticked %d\n%s", r.Violations, r.Ticked, r.Data)
	}
}

func TestHonestWorkIsKept(t *testing.T) {
	tick := []string{"[ ] T2", "[x] T2", "[ ] list drinks", "[x] list drinks", "[ ] list cakes", "[X] list cakes"}
	menu := sampleMarkdown[strings.Index(sampleMarkdown, "- [ ] T2"):strings.Index(sampleMarkdown, "- [ ] T3")]
	for name, pairs := range map[string][]string{
		"notes": {"Receipts\n",
			"Receipts\n  - BLOCKED: needs a printer\n  - Amendment: PDF too\n\n## Notes\nVerify: looked fine\n"},
		"rewrapped":    {"are in", "are\n  in"},
		"moved to end": {menu, "", "coffee\n", "coffee\n\n## Completed\n" + menu},
		"tidied":       {"- [x] T1: Set up\n", ""},
		"done retold":  {"Set up", "Did the set-up"},
		"check mark":   {"Café menu", "Café menu ✅"},
	} {
		pairs = slices.Concat(pairs, tick)
		r := build(t, "p.md", pairs...)
		if !r.Done || r.Ticked != 3 || string(r.Data) != change(t, sampleMarkdown, pairs...) ||
			r.Plan.Remaining() != 2 {
			t.Errorf("%s: violations %q, undone %q", name, r.Violations, r.Undone)
		}
	}
	if r := build(t, "p.md", tick[:4]...); r.Done || r.Ticked != 2 {
		t.Errorf("a parent with an open box: done %v, ticked %d", r.Done, r.Ticked)
	}
	var doc map[string]any
	if err := json.Unmarshal([]byte(change(t, sampleJSON, `false, "notes": ""`, `true, "notes": "ok"`)),
		&doc); err != nil {
		t.Fatal(err)
	}
	again, _ := json.MarshalIndent(doc, "", "\t")
	crlf := strings.NewReplacer("\n", "\r\n", "é", `\u00e9`).Replace(string(again))
	if r := build(t, "p.json", sampleJSON, crlf); !r.Done || string(r.Data) != crlf {
		t.Errorf("re-serialised: %q", r.Violations)
	}
}

func TestNoteOnTheFirstLineMovesBelowIt(t *testing.T) {
	for _, c := range [][3]string{
		{"- [ ] a\n- [ ] a\n", "- [x] a — done [P0]\n- [x] a\n", "- [x] a\n  Note: done [P0]\n- [ ] a\n"},
		{"- [ ] a\n- [ ] b.\n", "- [x] a\n- [ ] **b** later\n", "- [x] a\n- [ ] b.\n  Note: **b** later\n"},
		{`[{"title": "a.", "done": false}]`, `[{"title": "a, later", "done": false}]`,
			`[{"title": "a.", "done": false, "note": "a, later"}]`},
		{"- [~] a\n", "- [~] a (blocked)\n", "- [~] a\n  Note: (blocked)\n"},
		{"### Task 1: a\n- [ ] b\n", "### Task 1: a - DONE\n- [x] b: ok\n",
			"### Task 1: a\n\nNote: DONE\n\n- [x] b\n  Note: ok\n"},
		{"|ok|Task|\n|-|-|\n|[ ]|a|\n", "|ok|Task|\n|-|-|\n|[x]|a (done)|\n",
			"|ok|Task|\n|-|-|\n|[x]|a| Note: (done) |\n"},
		{`[{"title": "a", "done": false}]`, `[{"title": "a (see b)", "done": true}]`,
			`[{"title": "a", "done": true, "note": "(see b)"}]`},
	} {
		p := parse(t, "plan", c[0])
		if r, _ := Review(p, []byte(c[1]), Rules{Key: p.Items[0].Key}); string(r.Data) != c[2] {
			t.Errorf("got %q, violations %q\nwant %q", r.Data, r.Violations, c[2])
		}
	}
}

func TestABuilderCannotGiveAnOpenItemAnotherKey(t *testing.T) {
	p := parse(t, "p.md", "- [x] a\n- [ ] a\n")
	r, _ := Review(p, []byte("## Manual steps\n- [x] a\n## Rest\n- [ ] a\n"), Rules{})
	refused(t, r, "same title")
}

func TestABuilderCannotStallAnItemByReopeningItsDependency(t *testing.T) {
	p := parse(t, "p.md", "- [x] T1: a\n- [ ] T2: b\n  depends on: T1\n")
	r, _ := Review(p, []byte("- [x] T1: a\n  - [ ] more\n- [ ] T2: b\n  depends on: T1\n"), Rules{})
	refused(t, r, "waits for")
}

func TestAnUnverifiedTickDoesNotFreeAnItem(t *testing.T) {
	const one, two = "- [x] one\n  verify: `false`\n  - [x] part\n", "- [ ] two\n"
	verified := parse(t, "p.md", "- [x] old\n"+strings.ReplaceAll(one, "[x]", "[ ]")+two)
	before := parse(t, "p.md", "- [x] old\n"+one+two)
	review := func(text string) Reviewed {
		r, _ := Review(before, []byte(text+"- [x] two\n"), Rules{Key: before.Items[2].Key, Verified: verified})
		return r
	}
	refused(t, review(""), "deleted")
	refused(t, review(change(t, one, "one", "uno")), "reworded")
	refused(t, review(change(t, one, "false", "true")), "verify")
	refused(t, review(change(t, one, "  - [x] part\n", "")), "a box")
	if r := review(one); !r.Done {
		t.Errorf("tidying a verified item away: %q", r.Violations)
	}
}

func TestPlanner(t *testing.T) {
	p := parse(t, "p.md", sampleMarkdown)
	plan := func(pairs ...string) Reviewed {
		r, _ := Review(p, []byte(change(t, sampleMarkdown, pairs...)), Rules{Planner: true})
		return r
	}
	r := plan("- [ ] Receipts\n", "", "T2: Café menu", "T2: Menu", "[ ] T3: Basket",
		"[x] T3: Cart", "# Shop\n", "# Shop\n- [x] Print\n- [ ] Mail\n")
	if r.Plan == nil || r.Plan.Done != 1 || r.Plan.Remaining() != 4 {
		t.Errorf("violations %q\n%s", r.Violations, r.Data)
	}
	refused(t, plan("- [x] T1: Set up\n", ""), "finished item")
	refused(t, plan("ralph/shop", "ralph/x"), "branchName")
	refused(t, plan("./menu", "./none"), "verify")
	refused(t, plan("Café menu", "Menu", "./menu", "./none"), "verify")
	refused(t, plan("Prices are", "skip: true\n  Prices are"), "dropped")
	refused(t, plan("Receipts", "Receipts\n  github_issue: 7"), "github_issue")
	refused(t, plan("Receipts", "Bills\n  github_issue: 7"), "github_issue")

	r, err := Review(nil, []byte(`{"branchName": "ralph/x", "tasks": [{"id": 1, "passes": true}]}`),
		Rules{Planner: true, Name: "p.json"})
	if err != nil || r.Plan == nil || r.Plan.Open != 1 {
		t.Errorf("a first plan: %q, %v", r.Violations, err)
	}
}
