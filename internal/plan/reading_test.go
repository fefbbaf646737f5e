package plan

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func titlesOf(items []Item) string {
	var titles []string
	for _, it := range items {
		titles = append(titles, it.Title)
	}
	return strings.Join(titles, "; ")
}

func TestWhatIsWorkAndInWhatOrder(t *testing.T) {
	for _, c := range []struct{ text, work, left string }{
		{"## Phase 1\n- [ ] a\n- [ ] b [P0]\n## Phase 2 (P0)\n- [~] c\n## Docs\n- [ ] d", "b [P0]; a; c; d", ""},
		{"## Low priority\n- [ ] a\n## Phase 1\n- [ ] b\n## Hotfix\n- [ ] c [P0]", "c [P0]; b; a", ""},
		{"- [ ] a\n- [ ] f(high)\n- [ ] `x (high)`\n- [ ] [high](u)\n- [ ] `[P0]` e",
			"`[P0]` e; a; f(high); `x (high)`; [high](u)", ""},
		{"- [✓] a\n- [✔️] b\n- [☑] c\n- [P] d\n## Notes\n- [P] side by side", "d", ""},
		{"- [P] tasks = other files\n- [ ] a", "a", ""},
		{"- [ ] 1. a\n  - _Requirements: 1_\n- [-] 2. b", "2. b; 1. a", ""},
		{"- [ ] a\n## Optional\n- [ ] b\n- prose\n## Out of scope\n- [ ] c", "a", "b (optional); c (out of scope)"},
		{"# Optional\n## Optional parameters\n- [ ] a\n- [ ] Add a phone (optional)", "a; Add a phone (optional)", ""},
		{"**Optional:**\n- [ ] a\n\nThen these.\n- [ ] b\n- [ ] (Optional) c", "b",
			"a (optional); (Optional) c (optional)"},
		{"## Task 1: a\n- [x] b\n### Optional\n- [ ] c\n## Task 2: d (optional)", "",
			"c (optional); Task 2: d (optional) (optional)"},
		{"- [ ]* 2. a\n- [ ] 2.1 b\n- [ ] 3.1* c", "", "2. a (optional); 2.1 b (optional); 3.1* c (optional)"},
		{"- [ ] Task 4: Manual smoke test\n- [ ] Manual test runner", "Manual test runner",
			"Task 4: Manual smoke test"},
		{"- [ ] Manual QA\n  verify: `./qa`", "Manual QA", ""},
		{"- [ ] T1 Manual QA\n- [ ] T2 b\n  depends on: T1", "", "T1 Manual QA"},
		{"- [ ] a\n## Definition of done\n- [ ] b", "a", "b (a criterion of the whole plan)"},
		{"## Success criteria\n- [ ] a\n## Task 1: b", "Task 1: b", "a (a criterion of the whole plan)"},
		{"- [ ] T1 a\n## Final checks\n- [ ] T2 b\n- [ ] c", "T1 a; T2 b", "c (a criterion of the whole plan)"},
		{"## Success criteria\n- [ ] a", "a", ""},
		{"## A\n- [ ] a\n### Done when\n- [ ] b\n## C\n### Done when\n- [ ] c", "a; b; c", ""},
		{"## Phase 1\n- [ ] a\n### Success criteria\n- [ ] b", "a; b", ""},
		{"## Task 1: a\n## Task 2: b (DONE)\n## Task 3: c\n**Status:** Complete\n## Task 1 results", "Task 1: a", ""},
		{"## Task 1: a\n### Task 1.1: b\n## RISK-1: c", "Task 1.1: b", ""},
		{"## US-1: a\n## US-2: b\n## RISK-1: c", "US-1: a; US-2: b", ""},
		{"## Task 1: a\n## Later\n- [ ] 1. b", "Task 1: a; 1. b", ""},
		{"- [ ] Task 1: a\n## Task 1: a, in detail\n## Story 2: prose", "Task 1: a", ""},
		{"- [ ] 1. a\n- [x] 1.1 b\n- [ ] 2. c\n- [x] 2.5 d\n- [ ] T3 e\n- [x] T3.1 f", "2. c; T3 e", ""},
		{"- [ ] 1. a\n  - Build it\n- [ ] 1.1 Write unit tests", "1. a; 1.1 Write unit tests", ""},
		{"- [ ] T1: [P] Manually test it\n## Task 2: a (optional cleanup)\n## Task 3: b (optional fields)",
			"Task 3: b (optional fields)", "T1: [P] Manually test it; Task 2: a (optional cleanup) (optional)"},
		{"## Phase 1\n- [ ] T1 a\n\n**Exit criteria**:\n- [ ] b\n\nThen:\n- [ ] c", "T1 a; c",
			"b (a criterion of the whole plan)"},
		{"- [ ] 1. a\n- [ ]* 1.1 b", "1. a", "1.1 b (optional)"},
		{"- [ ] 1. a\n  deps: 2\n- [ ] 1.1 b\n  deps: 1\n- [ ] 2. c", "2. c; 1.1 b; 1. a", ""},
	} {
		p := parse(t, "p.md", c.text)
		work, left := titlesOf(p.Order()), strings.Join(p.Manual, "; ")
		if work != c.work || left != c.left || p.Unread != nil {
			t.Errorf("%q\nwork: %s\nleft: %s\nunread: %v", c.text, work, left, p.Unread)
		}
		workThrough(t, p)
	}
}

var verifyForms = []string{
	"  verify: `%s`", "  - Verify:\n    - `%s`", "  **Verify:**\n  `%s`", "  verify: run `%s`", "\nVerify: `%s`",
	"\n**Verify:**\n\n```sh\n%s\n```", "\nVerify:\n- Run `%s`\n- it loads", "  Verify: run this:\n  ```\n  %s\n  ```",
	"  Verify:\n\n  `%s` passes", "  Verify:\n  1. `Basket` shows\n  2. run `npm run dev`\n  3. %s",
	"  Verification: `%s`", "  Verify by running: `%s`", "  Verify:\n```\n%s\n```",
}

func TestAVerifyIsReadWhereverItsCommandStands(t *testing.T) {
	for _, form := range verifyForms {
		p := parse(t, "p.md", "- [ ] z\n- [ ] a\n"+fmt.Sprintf(form, "make x")+"\n- [ ] b\n")
		got := []string{p.Items[0].Verify, p.Items[1].Verify, p.Items[2].Verify}
		if !slices.Equal(got, []string{"", "make x", ""}) || p.UnreadVerify != nil ||
			!strings.Contains(p.Items[1].Text, "make x") {
			t.Errorf("%q: %q, unread %v, text %q", form, got, p.UnreadVerify, p.Items[1].Text)
		}
		checkEdits(t, p, true)
	}
	got := parse(t, "p.md", "- [ ] a\n  Verify:\n  - `make a`\n  - `make b`").Items[0].Verify
	if got != "make a && make b" {
		t.Errorf("two commands: %q", got)
	}
}

func TestDependenciesAsPeopleWriteThem(t *testing.T) {
	const before = "## Phase 1\n- [ ] T1 Schema\n- [ ] T2 b\n  - [ ] T2.1 inner\n## Phase 2\n- [ ] T3 c\n- [ ] T4 d"
	for text, want := range map[string]string{
		"\n  Depends on: T1 & T2":                     "T1,T2",
		"\n  Depends on: T1/T2":                       "T1,T2",
		"\n  Depends on: `T1` + **T3**.":              "T1,T3",
		"\n  Depends on: T1 T3":                       "T1,T3",
		"\n  Depends on: T1 to T3":                    "T1,T2,T3",
		"\n  Depends on: T1–T3":                       "T1,T2,T3",
		"\n  Depends on: T1-T3":                       "T1,T2,T3",
		"\n  Depends on: T1..3":                       "T1,T2,T3",
		"\n  Depends on:\n  - T1: the schema\n  - T3": "T1,T3",
		"\n  Depends on:\n  T1, T5":                   "T1,T5",
		"\n\n**Depends on:** T2":                      "T2",
		"\n  Depends on: the schema from T1 (2 days)": "T1",
		"\n  Depends on: T1 (blocks T3), T2":          "T1,T2",
		"\n  Depends on: none, parallel with T3":      "",
		"\n  Depends on: Schema":                      "T1",
		"\n  Depends on: Phase 1":                     "T1,T2",
		"\n  Depends on: T2.1":                        "T2",
		"\n  Dependencies: S3, OAuth2, react 18.2":    "",
		"\n  Blocked by: T3, T9":                      "T3",
		"\n  _Requirements: T1_":                      "",
		" (depends on T1, T3 and the API)":            "T1,T3",
		". Depends on: T1-T2.":                        "T1,T2",
		" (depends on US1)":                           "",
		"\n## Order\n- T3-T4 depend on T1":            "T1",
	} {
		p := parse(t, "p.md", before+text+"\n- [ ] T5 e\n")
		if got := strings.Join(itemWithID(t, p, "T4").DependsOn, ","); got != want {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
	for _, text := range []string{"\n  deps: T1 & T9", "\n  deps: T1-T9", "\n  deps: Task 9", " (depends on T9)"} {
		if _, err := Parse("p.md", []byte(before+text)); err == nil || !strings.Contains(err.Error(), "no item has") {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func TestRangesCannotMultiplyWithoutLimit(t *testing.T) {
	var b strings.Builder
	for i := range 1500 {
		fmt.Fprintf(&b, "- [ ] T%d a\n  deps: T0 to T%d\n", i, i)
	}
	if _, err := Parse("p.md", []byte(b.String())); err == nil || !strings.Contains(err.Error(), "dependencies") {
		t.Errorf("got %v", err)
	}
}

// task is what a generated plan is meant to say of one item.
type task struct {
	done  bool
	needs []int // of earlier tasks, from 1
}

func randomTasks(rng *rand.Rand) []task {
	tasks := make([]task, 2+rng.IntN(5))
	for i := range tasks {
		tasks[i].done = rng.IntN(4) == 0
		for d := 1 + rng.IntN(i+1); d <= i && rng.IntN(3) > 0; d++ {
			tasks[i].needs = append(tasks[i].needs, d)
		}
	}
	return tasks
}

// written is a plan of these tasks in one tool's form, with the ways to write each field chosen at random.
func written(rng *rand.Rand, name string, tasks []task) string {
	pick := func(options ...string) string { return options[rng.IntN(len(options))] }
	var entries []string
	for i, task := range tasks {
		n := i + 1
		ifDone := func(yes, no string) string { return map[bool]string{true: yes, false: no}[task.done] }
		ids := func(format string) (out []string) {
			for _, d := range task.needs {
				out = append(out, fmt.Sprintf(format, d))
			}
			return out
		}
		fields := func(format string) string {
			all := ids(format)
			value := strings.Join(all, pick(", ", " & ", "/", " and ", "\n  - "))
			if len(all) > 1 && rng.IntN(2) == 0 {
				value = all[0] + pick(" to ", "–", " through ") + all[len(all)-1]
			}
			if strings.Contains(value, "\n") {
				value = "\n  - " + value
			}
			return "  Depends on: " + cmp.Or(value, "none") + "\n\n" +
				fmt.Sprintf(pick(verifyForms...), fmt.Sprint("make t", n))
		}
		var entry string
		switch name {
		case "boxes.md":
			entry = fmt.Sprintf("%s- [%s] T%d work\n%s\n", pick("", fmt.Sprintf("## Phase %d (P%d)\n", n, 9-n)),
				ifDone(pick("x", "✓"), " "), n, fields("T%d"))
		case "headings.md":
			entry = fmt.Sprintf("### Task %d: work%s\n%s\n", n, ifDone(pick(" ✅", " [x]"), ""), fields("Task %d"))
		case "tasks.json":
			entry = fmt.Sprintf(`{"id": %d, "status": %q, "verify": "make t%[1]d", "dependencies": [%[3]s], `+
				`"subtasks": [{"id": 1}]}`, n, ifDone("done", "pending"), strings.Join(ids(pick("%d", `"%d.1"`)), ","))
		default:
			entry = fmt.Sprintf(`{"id":"b-%d","status":%q,"verify":"make t%[1]d","dependencies":[%[3]s]}`, n,
				ifDone("closed", "open"), strings.Join(ids(`{"depends_on_id":"b-%d","type":"blocks"}`), ","))
		}
		entries = append(entries, entry)
	}
	if name == "tasks.json" {
		return `{"` + pick("master", "next") + `": {"tasks": [` + strings.Join(entries, ",\n") + "]}}"
	}
	return strings.Join(entries, "\n")
}

func TestAPlanSaysWhatWasMeantInEveryForm(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for range 25 {
		tasks := randomTasks(rng)
		for _, name := range []string{"boxes.md", "headings.md", "tasks.json", "issues.jsonl"} {
			text := written(rng, name, tasks)
			p := parse(t, name, text)
			if len(p.Items) != len(tasks) || p.Unread != nil || p.UnreadVerify != nil {
				t.Fatalf("%s, unread %v %v\n%s", summary(p), p.Unread, p.UnreadVerify, text)
			}
			for i, u := range p.units {
				var needs []int
				for _, d := range u.needs {
					needs = append(needs, d.index+1)
				}
				want := tasks[i]
				if (u.State == Done) != want.done || u.Verify != fmt.Sprint("make t", i+1) ||
					(!want.done && !slices.Equal(needs, want.needs)) {
					t.Fatalf("item %d is %+v, want %+v\n%s", i+1, u.Item, want, text)
				}
			}
			inFileOrder := slices.IsSortedFunc(p.Order(), func(a, b Item) int { return a.Line - b.Line })
			if !inFileOrder || !workThrough(t, p).Complete() {
				t.Fatalf("order %s\n%s", idsOf(p.Order()), text)
			}
			checkEdits(t, p, true)
		}
	}
}
