package plan

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/internal/text/textfile"
)

const sampleSpecKit = `# Tasks: Shop

## Format: [ID] [P?] Description
- **[P]**: may run side by side

## Phase 1: Setup
- [X] T001 Make the module
- [ ] T002 [P] Add a linter

## Phase 2: Shared parts
- [ ] T003 Call set_level(critical)

## Phase 3: User Story 1 - Café menu (Priority: P1)
### Tests for User Story 1 (OPTIONAL - only if tests requested)
- [ ] T004 [P] [US1] Test the menu
### Implementation for User Story 1
- [ ] T005 [US1] Serve the menu (depends on T003, T006)
- [ ] T006 [US1] Store drinks

## Phase N: Polish
- [ ] T007 Write the guide
- [ ] T008 [P] Manual testing on a phone

## Dependencies
### User Story 1 (P1)
- T002 blocks T007

## Notes
- [P] means that tasks may run side by side
`

const sampleKiro = `# Implementation Plan

- [x] 1. Set up
  - _Requirements: 1.1_

- [ ] 2. Basket
- [ ] 2.1 Table
  - _Requirements: 2.1_
- [ ]* 2.2 Extra tests
- [ ] 2.3 Totals

- [ ] 3. Café menu
  - [ ] 3.1 Drinks
  - [ ]\* 3.2 Property tests
    - [ ] for prices

- [ ] 4. Receipts
  - Print them
- [ ] 4.1 Mail them
`

const sampleSuperpowers = `# Shop Implementation Plan

### Task 1: Set up ✅

### Task 2: Café menu

**Step 1: Write the guide**

~~~markdown
## Menu
~~~sh
make menu
~~~
- [ ] an example
~~~

Verify: run ` + "`make menu`" + `

### Task 3: Basket

- [ ] **Step 1: Write the failing test**
- [ ] **Step 2: Commit**

### Task 4: Receipts

**Depends on:** Tasks 2–3

### Task 5: Manual smoke test

1. Order a coffee

## Success criteria

- [ ] A coffee can be bought
- [x] It builds
`

const sampleTaskMaster = `{
  "spike": {"tasks": [
    {"id": 1, "title": "Try cards", "status": "pending", "priority": "high", "dependencies": [2]},
    {"id": 2, "title": "Read up", "status": "pending", "dependencies": []}
  ]},
  "master": {
    "tasks": [
      {"id": 1, "title": "Café menu", "status": "pending", "priority": "low", "dependencies": [],
        "subtasks": [{"id": 1, "title": "Drinks", "status": "pending", "dependencies": []}]},
      {"id": 2, "title": "Basket", "status": "pending", "priority": "high", "dependencies": ["1.1"]},
      {"id": 3, "title": "Set up", "status": "done"},
      {"id": 4, "title": "Receipts", "status": "review"},
      {"id": 5, "title": "Refunds", "status": "pending", "dependencies": [9]}
    ],
    "metadata": {"description": "Tasks for master"}
  }
}
`

const sampleBeads = `{"id":"s-0","title":"Set up","status":"closed","priority":2}
{"id":"s-a","title":"Shop","status":"open","priority":0,"issue_type":"epic",` +
	`"dependencies":[{"issue_id":"s-a","depends_on_id":"s-b","type":"blocks"}]}
{"id":"s-a.1","title":"Basket","status":"open","priority":1,"created_at":"2026-01-02T00:00:00Z",` +
	`"dependencies":[{"issue_id":"s-a.1","depends_on_id":"s-a","type":"parent-child"}]}
{"id":"s-a.2","title":"Café menu","status":"open","priority":1,"created_at":"2026-01-01T00:00:00Z",` +
	`"dependencies":[{"depends_on_id":"s-a","type":"parent-child"},{"depends_on_id":"s-a.1","type":"related"}]}

{"id":"s-b","title":"Schema","status":"open","priority":3,"dependencies":[{"depends_on_id":"s-c","type":"blocks"}]}
{"id":"s-c","title":"Deleted","status":"tombstone"}
{"id":"s-d","title":"Cards","status":"open","dependencies":[{"depends_on_id":"external:bank:api","type":"blocks"}]}
{"id":"s-e","title":"Approve","status":"open","issue_type":"gate"}
{"id":"s-f","title":"Merge","status":"open","issue_type":"merge-request"}
{"_type":"memory","key":"style","value":"plain"}
`

var toolSamples = map[string]string{
	"spec-kit.md": sampleSpecKit, "kiro.md": sampleKiro, "superpowers.md": sampleSuperpowers,
	"tasks.json": sampleTaskMaster, "issues.jsonl": sampleBeads,
}

func idsOf(items []Item) string {
	var ids []string
	for _, it := range items {
		ids = append(ids, it.ID)
	}
	return strings.Join(ids, ",")
}

func itemWithID(t *testing.T, p *Plan, id string) Item {
	t.Helper()
	i := slices.IndexFunc(p.Items, func(it Item) bool { return it.ID == id })
	if i < 0 {
		t.Fatalf("no item %s in %s", id, summary(p))
	}
	return p.Items[i]
}

// workThrough ticks item after item as a run would, checks that Order foretold it, and returns the last revision.
func workThrough(t *testing.T, p *Plan) *Plan {
	t.Helper()
	for _, want := range p.Order() {
		if want.Follows {
			if now, _ := p.Item(want.Key); now.State != Done || now.Ticked != now.Boxes {
				t.Fatalf("%q did not follow from its parts:\n%s", want.Title, p.text)
			}
			continue
		}
		if next, _ := p.Next(nil); next.Key != want.Key {
			t.Fatalf("next is %q, and the order has %q:\n%s", next.Title, want.Title, p.text)
		}
		data, err := p.Tick(want.Key)
		if err != nil {
			t.Fatal(err)
		}
		r, _ := Review(p, data, Rules{Key: want.Key})
		if !r.Done || !bytes.Equal(r.Data, data) || len(r.Undone) > 0 {
			t.Fatalf("tick of %q: %q, undone %q\n%s", want.Title, r.Violations, r.Undone, data)
		}
		p = r.Plan
	}
	if next, ok := p.Next(nil); ok {
		t.Fatalf("the order lacks %q", next.Title)
	}
	return p
}

func TestEachToolsPlan(t *testing.T) {
	for name, want := range map[string]struct {
		items, left   int
		order, manual string
	}{
		"spec-kit.md": {7, 0, "T002,T003,T004,T006,T005,T007", "T008 [P] Manual testing on a phone"},
		"kiro.md": {7, 0, "2.1,2.3,2,3,4.1,4",
			"2.2 Extra tests (optional); 3.2 Property tests (optional); for prices (optional)"},
		"superpowers.md": {4, 0, "Task 2,Task 3,Task 4",
			"Task 5: Manual smoke test; A coffee can be bought (a criterion of the whole plan)"},
		"tasks.json":   {7, 2, "1,2,spike/2,spike/1", ""},
		"issues.jsonl": {6, 1, "s-b,s-a.2,s-a.1,s-a", "Approve"},
	} {
		t.Run(name, func(t *testing.T) {
			p := parse(t, name, toolSamples[name])
			order, manual := idsOf(p.Order()), strings.Join(p.Manual, "; ")
			if len(p.Items) != want.items || order != want.order || manual != want.manual {
				t.Errorf("%s\norder %s\nfor a person: %s", summary(p), order, manual)
			}
			if len(p.Unread)+len(p.UnreadVerify) > 0 {
				t.Errorf("unread: %v, %v", p.Unread, p.UnreadVerify)
			}
			last := workThrough(t, p)
			if last.Remaining() != want.left {
				t.Errorf("left: %s", summary(last))
			}
			checkEdits(t, p, true)
			checkEdits(t, last, true)
		})
	}
}

func TestEachToolsPlanSavedAnyWayReadsTheSame(t *testing.T) {
	_, utf16, _ := textfile.Decode([]byte("\xff\xfe"))
	for name, text := range toolSamples {
		want := parse(t, name, text)
		crlf := strings.ReplaceAll(text, "\n", "\r\n")
		for i, saved := range []string{
			crlf, strings.ReplaceAll(text, "\n", "\r"), "\uFEFF" + text, string(utf16.Encode(crlf)),
			strings.TrimSpace(text),
		} {
			p := parse(t, name, saved)
			if !reflect.DeepEqual(p.Order(), want.Order()) || !slices.Equal(p.Manual, want.Manual) {
				t.Errorf("%s, form %d:\n%+v\nwant\n%+v", name, i, p.Order(), want.Order())
			}
			checkEdits(t, p, true)
		}
	}
	if got := summary(parse(t, "issues.json", sampleBeads)); got != summary(parse(t, "issues.jsonl", sampleBeads)) {
		t.Errorf("JSON lines under another name: %s", got)
	}
}

func TestATickChangesOnlyItsMarks(t *testing.T) {
	for _, c := range [][]string{
		{"superpowers.md", "Task 2", "Café menu\n", "Café menu [x]\n"},
		{"kiro.md", "3", "[ ] 3. ", "[x] 3. ", "[ ] 3.1", "[x] 3.1"},
		{"tasks.json", "spike/2", `"Read up", "status": "pending"`, `"Read up", "status": "done"`},
		{"issues.jsonl", "s-b", `"Schema","status":"open"`, `"Schema","status":"closed"`},
	} {
		p := parse(t, c[0], toolSamples[c[0]])
		data, err := p.Tick(itemWithID(t, p, c[1]).Key)
		if err != nil || string(data) != change(t, toolSamples[c[0]], c[2:]...) {
			t.Errorf("%s: %v\n%s", c[0], err, data)
		}
	}
}

// pass reviews what a builder did to a plan while working the item with this id.
func pass(t *testing.T, name, text, id string, finished bool, pairs ...string) Reviewed {
	t.Helper()
	p := parse(t, name, text)
	r, err := Review(p, []byte(change(t, text, pairs...)), Rules{Key: itemWithID(t, p, id).Key, Finished: finished})
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestAHeadingWithNoBoxIsMarkedOnlyForItsOwnPass(t *testing.T) {
	const text = "### Task 1: a\nDo it.\n### Task 2: b\n"
	for _, c := range []struct {
		finished, done bool
		from, to, want string
	}{
		{true, true, "", "", "### Task 1: a [x]\nDo it.\n### Task 2: b\n"},
		{false, false, "", "", text},
		{true, false, "it.\n", "it.\nNo key.\n", "### Task 1: a\nDo it.\nNo key.\n### Task 2: b\n"},
		{false, true, "1: a", "1: [x] a", "### Task 1: [x] a\nDo it.\n### Task 2: b\n"},
		{false, true, "1: a", "1: a ✅", "### Task 1: a [x]\nDo it.\n### Task 2: b\n"},
		{false, true, "1: a", "1: a (DONE)", "### Task 1: a [x]\n\nNote: (DONE)\n\nDo it.\n### Task 2: b\n"},
		{false, true, "Do", "Status: done\nDo", "### Task 1: a [x]\nStatus: done\nDo it.\n### Task 2: b\n"},
		{false, true, "it.\n", "it.\n- [x] c\n", "### Task 1: a [x]\nDo it.\n- [x] c\n### Task 2: b\n"},
		{true, false, "it.\n", "it.\n- [ ] c\n", "### Task 1: a [ ]\nDo it.\n- [ ] c\n### Task 2: b\n"},
		{false, false, "1: a", "1: a [!]", text},
		{false, false, "2: b", "2: b ✅", text},
		{false, false, "Task 2", "[x] Task 2", text},
		{false, false, "b\n", "b\nStatus: done\n", "### Task 1: a\nDo it.\n### Task 2: b [ ]\nStatus: done\n"},
		{false, false, "b\n", "b\n- [x] c\n", "### Task 1: a\nDo it.\n### Task 2: b [ ]\n- [ ] c\n"},
		{false, false, "b\n", "b\n### Task 3: c ✅\n", text + "### Task 3: c ✅ [ ]\n"},
	} {
		r := pass(t, "p.md", text, "Task 1", c.finished, c.from, c.to)
		if string(r.Data) != c.want || r.Done != c.done || (r.Ticked == 1) != c.done {
			t.Errorf("%q: done %v, ticked %d, violations %q\n%s", c.to, r.Done, r.Ticked, r.Violations, r.Data)
		}
	}
	if r := pass(t, "p.md", "### Task 1: a\n- [ ] b\n", "Task 1", true); r.Done {
		t.Error("the host ticked a box")
	}
	refused(t, pass(t, "p.md", text, "Task 1", true, "### Task 2: b\n", ""), "deleted")
	refused(t, pass(t, "p.md", text, "Task 1", true, "Do it.\n", ""), "asks for")
}

func TestAParentFollowsFromItsPartsAndFromNothingElse(t *testing.T) {
	const text = "- [ ] 1. a\n- [ ] 1.1 b\n- [ ] 1.2 c\n- [ ] 2. d\n- [x] e\n"
	if r := pass(t, "p.md", text, "1.1", false, "[ ] 1. ", "[x] 1. ", "[ ] 1.1", "[x] 1.1"); r.Plan.Remaining() != 3 {
		t.Errorf("a parent was ticked early:\n%s", r.Data)
	}
	half := change(t, text, "[ ] 1.1", "[x] 1.1")
	if r := pass(t, "p.md", half, "1.2", false, "[ ] 1.2", "[x] 1.2"); !bytes.HasPrefix(r.Data, []byte("- [x] 1. a")) {
		t.Errorf("the parent was not ticked: %q\n%s", r.Violations, r.Data)
	}
	refused(t, pass(t, "p.md", text, "1.1", false, "[x] e", "[x] 2.1 e"), "look done")
	refused(t, pass(t, "p.md", text, "1.1", false, "[ ] 1.1", "[x] 1.1", "c\n", "c\n  id: X9\n"), "look done")
	refused(t, pass(t, "p.md", text, "1.1", false, "c\n", "c\n  id: X9\n"), "is a part of")
	refused(t, pass(t, "p.md", text, "1.1", false, "c\n", "c\n- [ ] 1.3 more\n"), "added a part")
	asFeature := change(t, sampleBeads, `"epic"`, `"feature"`)
	refused(t, pass(t, "p.jsonl", asFeature, "s-b", false, `"feature"`, `"epic"`), "changed the parts")
}

func TestAPassCannotTurnWorkIntoSomethingElse(t *testing.T) {
	for _, c := range [][]string{
		{"kiro.md", "3", "optional", "[ ] 3.1", "[ ]* 3.1"},
		{"kiro.md", "3", "whether it is work", "[ ] 4.1", "[ ]* 4.1"},
		{"spec-kit.md", "T002", "whether it is work", "N: Polish", "N: Polish (optional)"},
		{"spec-kit.md", "T002", "dependencies", "T002 blocks", "T003 blocks"},
		{"superpowers.md", "Task 2", "deleted", "- [ ] A coffee can be bought\n", ""},
		{"tasks.json", "1", "asks for", `"Drinks"`, `"Nothing"`},
		{"tasks.json", "1", "dependencies", `["1.1"]`, `["1.1", 77]`},
		{"issues.jsonl", "s-b", "deleted", `"Basket","status":"open"`, `"Basket","status":"tombstone"`},
		{"issues.jsonl", "s-b", "dependencies", `"type":"related"`, `"type":"blocks"`},
	} {
		refused(t, pass(t, c[0], toolSamples[c[0]], c[1], false, c[3:]...), c[2])
	}
}

func TestABeadIsClosedInTheWordThatBeadsKnows(t *testing.T) {
	r := pass(t, "p.jsonl", sampleBeads, "s-b", false, `"Schema","status":"open"`, `"Schema","status":"done"`,
		`"Basket","status":"open"`, `"Basket","status":"closed","closed_at":"2026-01-03T00:00:00Z"`)
	if !r.Done || string(r.Data) != change(t, sampleBeads, `"Schema","status":"open"`, `"Schema","status":"closed"`) {
		t.Errorf("%q\n%s", r.Violations, r.Data)
	}
	data, _, err := r.Plan.Append([]Draft{{Title: "a", Criteria: []string{"b", "c"}, Priority: "high", GitHubIssue: 7}})
	const want = `{"id":"s-gh7","title":"a","acceptance_criteria":"b\nc","github_issue":7,"status":"open","priority":1}`
	if err != nil || string(data) != string(r.Data)+want+"\n" {
		t.Errorf("%v\n%s", err, data)
	}
}

func TestABuildersNoteDoesNotBecomeAField(t *testing.T) {
	const text = "- [ ] T1 a\n- [ ] T2 b\n  Verification: `make b`\n"
	r := pass(t, "p.md", text, "T1", false, "a\n", "a\n  - **Verification:** `make a` passes\n  Blocked by: T2\n")
	want := change(t, text, "a\n", "a\n  - Note: **Verification:** `make a` passes\n  Note: Blocked by: T2\n")
	if string(r.Data) != want {
		t.Errorf("%q\n%s", r.Violations, r.Data)
	}
	refused(t, pass(t, "p.md", text, "T1", false, "make b", "true"), "verify")
}

func TestAnImportedTitleIsOnlyATitle(t *testing.T) {
	var drafts []Draft
	for _, title := range []string{
		"1. a", "1.1 b", "2.1* c", "Manual testing", "d (depends on T9)", "e (verify: `evil`)",
	} {
		drafts = append(drafts, Draft{Title: title})
	}
	data, _, err := parse(t, "p.md", sampleSuperpowers).Append(drafts)
	if err != nil {
		t.Fatal(err)
	}
	p := parse(t, "p.md", string(data))
	for _, it := range p.Items[4:] {
		if it.Follows || it.Verify != "" || it.DependsOn != nil || len(p.Criteria) != 2 {
			t.Errorf("%+v; criteria %q", it, p.Criteria)
		}
	}
}

func TestHowToMarkFitsTheForm(t *testing.T) {
	for name, want := range map[string]string{
		"superpowers.md": "end of its heading", "kiro.md": "boxes", "tasks.json": `"done"`, "issues.jsonl": `"closed"`,
	} {
		p := parse(t, name, toolSamples[name])
		if got := p.HowToMark(p.Order()[0]); !strings.Contains(got, want) || !strings.Contains(got, name) {
			t.Errorf("%s: %s", name, got)
		}
	}
}

func TestOffersAreUnfinishedPlansInsideTheProject(t *testing.T) {
	base := t.TempDir()
	for name, text := range map[string]string{
		"specs/001-a/tasks.md": "- [ ] a", "specs/002-b/tasks.md": "- [ ] b", "specs/003-done/tasks.md": "- [x] c",
		".beads/issues.jsonl": "broken", "docs/plans/design.md": "Words.", "docs/plans/shop.md": sampleSuperpowers,
		"docs/plans/a\x1b.md": "- [ ] a", "../outside/specs/a/tasks.md": "- [ ] secret",
	} {
		name = filepath.Join(base, "project", name)
		err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, []byte(text), 0o600))
		if err != nil {
			t.Fatal(err)
		}
	}
	dir := filepath.Join(base, "project")
	if err := os.Symlink("../outside", filepath.Join(dir, ".kiro")); err != nil {
		t.Fatal(err)
	}
	want := []string{"specs/002-b/tasks.md", "specs/001-a/tasks.md", ".beads/issues.jsonl", "docs/plans/shop.md"}
	if got := Offers(dir); !slices.Equal(got, want) || Find(os.DirFS(dir)) != nil {
		t.Errorf("got %q", got)
	}
	fix := FixMissing(dir, "--plan", "write one")
	if !strings.Contains(fix, "`--plan docs/plans/shop.md`; or write one") {
		t.Errorf("got %q", fix)
	}
}
