package plan

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/text/textfile"
)

func TestItems(t *testing.T) {
	for _, c := range []struct{ name, text, want string }{
		{"bullets.md", "- [ ] a\n\n* [x] b\n\n+ [X] c\n\n1. [✅] d\n2) [ ] e",
			"a=open 0/1; b=done 1/1; c=done 1/1; d=done 1/1; e=open 0/1"},
		{"marks.md", "- [~] a\n- [-] b\n- [!] c\n- [?] d\n- [~] e **deferred**",
			"a=in_progress 0/1; b=deferred 0/1; c=blocked 0/1; d=in_progress 0/1; e deferred=deferred 0/1"},
		{"ticked parent.md", "- [x] a\n\t- [ ] b\n\t\t- [x] c", "a=open 2/3"},
		{"plain parent.md", "- group\n  - [ ] a\n  - [ ] b", "a=open 0/1; b=open 0/1"},
		{"headings.md",
			"### Task 3: a\n- [x] b\n#### More\n- [ ] c\n### US-003 d\n- [ ] e\n### Task 4: empty\n## Rest\n- [ ] f",
			"Task 3: a=open 1/2; US-003 d=open 0/1; Task 4: empty=open 0/1; f=open 0/1"},
		{"heading boxes.md", "## [ ] a\n- [x] b\n## Task 2: [x] c\n## d [ ]",
			"a=open 1/2; Task 2: c=done 1/1; d=open 0/1"},
		{"manual step.md", "## Task 1: a\n\n**Step 1: Manual testing**\n- [ ] b\n\n**Step 2: Commit**\n\nText.",
			"Task 1: a=open 0/1"},
		{"table.md", "| Done | ID | Task |\n|--|--|--|\n| [ ] | A-1 | a |\n| [x] | A-2 | b |",
			"a=open 0/1; b=done 1/1"},
		{"hidden.md",
			"```\n- [ ] a\n```\n<!--\n- [ ] b\n-->\n\n    - [ ] c\n\n- `[ ]` d\n- [x](url)\n- [ ]: text\n- [1] e", ""},
		{"sloppy.md", "Do:\n4. [ ] a\n-[ ] b\n[x] c\n\n- [] d\n- [ x] e\n-\u00a0[\u00a0]\u00a0f",
			"a=open 0/1; b=open 0/1; c=done 1/1; d=open 0/1; e=done 1/1; f=open 0/1"},
		{"as typed.md", "- [ ] **Fix** `__init__` in a/**/b and c/**/d",
			"Fix `__init__` in a/**/b and c/**/d=open 0/1"},
		{"not manual.md", "# Manual testing tool\n## Manual entry form\n- [ ] a", "a=open 0/1"},
		{"latin1.md", "- [ ] caf\xe9", "café=open 0/1"},
		{"loose.json",
			"// c\n[{\"name\": \"a\", \"status\": \"In Progress\",}, /* c */ {\"name\": \"b\", \"skip\": true},]",
			"a=in_progress 0/1; b=skipped 0/1"},
		{"two lists.json", `{"features": ["fast"], "tasks": [{"id": 1, "status": "blocked"}]}`, "1=blocked 0/1"},
		{"bare.yml", "- title: a\n  passes: yes\n- title: b\n  passes: no\n", "a=done 1/1; b=open 0/1"},
		{"no-break space.yaml", "tasks:\n  - title:\u00a0a\n    done: false\n", "a=open 0/1"},
		{"no-break space.json", "[{\"title\":\u00a0\"a\"}]", "a=open 0/1"},
		{"comments.json", "// caf\xe9\r[{\"id\": 1}] // last", "1=open 0/1"},
		{"brackets.json", `[{"id": 1, "note": "\"` + strings.Repeat("[", 20000) + `"}]`, "1=open 0/1"},
		{"points.json", `[{"id": 1.0, "done": 1.0}, {"id": 2, "deps": [1]}]`, "1=done 1/1; 2=open 0/1"},
		{"table under.md", "- [ ] a\n  x | y\n  --|--\n  1 | 2", "a=open 0/1"},
		{"quoted.md", "> - [ ] a\n> - [ ] b", "a=open 0/1; b=open 0/1"},
		{"empty.json", "", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			p := parse(t, c.name, c.text)
			if got := summary(p); got != c.want {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
			checkEdits(t, p, true)
		})
	}
}

func TestLinesThatOnlyLookLikeOpenBoxesAreNamed(t *testing.T) {
	for text, want := range map[string][]int{
		"# P\n\n    - [ ] too far in\n":                                             {3},
		"<details>\r\n- [ ] a\r\n</details>\r\n- [ ] b\r\n":                         {2, 4},
		"- [x] a\n```\n- [ ] never closed\n":                                        {3},
		"# FORMAT:\n#   - [ ] id: a legend\n- [x] a\n":                              nil,
		"<!--\n- [ ] never closed\n":                                                {2},
		"- [ ](a)\n- **[ ] b**\n- \\[ \\] c\n1. ☐ d\n":                              {1, 2, 3, 4},
		"```\n- [ ] a\n```\n<!--\n- [ ] b\n-->\n- `[ ]` c\n":                        nil,
		"☐ a\n\na. [ ] b\n\n1.1 [ ] c\n\n\\- [ ] d\n\n-[] e\n":                      {1, 3, 5, 7, 9},
		"- [x] a\n\n## 2) [ ] b\n":                                                  {3},
		"- ⬜ a\n- []b\n- Task 2: [ ] c\n- T3 [ ] d\n- e [ ]\n":                      {1, 2, 3, 4, 5},
		"- **Docs** - ☐ a\n- ( ) b\n- ［ ］ c\n\nTask 4: [ ] d\n":                     {1, 2, 3, 5},
		"|Task|State|\n|-|-|\n|a|⬜ to do|\n|b|✅|\n":                                 {3},
		"- ⬜ = to do\n- Change each [ ] to [x]\n- Write `[ ]`\n":                    nil,
		"- [ ] T1 [P] a\n## Groups\n- [P] T1 a\n- [P] T2 b\n":                       {4},
		"```md\n```sh\nx\n```\n```\n- [ ] a\n```go\nx\n```\n- [ ] b\n":              {6},
		"```md\n- [ ] x\n```sh\n```\n```\n### Task 2\n```\nx\n```\n- [ ] a\n```\nx": {6, 10},
		"```go\nx\n- [ ] a\n```go\nx\n```\n- [ ] b\n":                               {3},
		"````md\n```sh\n```\n````\n```\n- [ ] x\n```\nend\n":                        nil,
		"## Task 1\n```md\n```sh\n```\n## Task 2\n```\n- [ ] a\n```\nend\n":         {7},
		"{\"tasks\": [],\n\"later\": [{\"title\": \"a\", \"passes\": false}]}":      {2},
		"- [x] a\n  - []byte is returned\n\n## ☑ and [ ]x\n":                        nil,
		sampleMarkdown: nil,
	} {
		if got := parse(t, "plan", text).Unread; !slices.Equal(got, want) {
			t.Errorf("%q: got lines %v, want %v", text, got, want)
		}
	}
}

func TestFields(t *testing.T) {
	for name, text := range samples {
		p := parse(t, name, text)
		menu, basket := p.Items[1], p.Items[2]
		if p.BranchName != "ralph/shop" || menu.ID != "T2" || menu.Verify != "go test ./menu" ||
			!slices.Equal(basket.DependsOn, []string{"T2"}) || p.Remaining() != 3 {
			t.Errorf("%s: %+v", name, p.Items)
		}
		if !strings.Contains(menu.Text, "go test ./menu") || strings.Contains(menu.Text, "T3") ||
			!strings.Contains(strings.Split(text, "\n")[menu.Line-1], "T2") {
			t.Errorf("%s: line %d, text %q", name, menu.Line, menu.Text)
		}
		checkEdits(t, p, true)
	}
}

func TestVerifyLines(t *testing.T) {
	for line, want := range map[string]string{
		"- **Verify**: `a` passes":                "a",
		"**VERIFY:** ``a `b` ``":                  "a `b`",
		"Verify: `GET /menu` lists drinks":        "",
		"Verify: `docs/api.md` exists":            "",
		"Verify: `total()` returns 0":             "",
		"Verify: `curl -f localhost` returns 200": "curl -f localhost",
		"verify: go test ./x":                     "go test ./x",
		"verify: `a`\n  verify: `b; c`":           "a && (\nb; c\n)",
		"verify: `a` and `b`":                     "a && b",
		"verify:\n  ```sh\n  make\n  ```":         "make",
		"Verify: make sure that it loads":         "",
		"Verify: the page shows `rm -rf x`":       "",
		"```\n  verify: `a`\n  ```":               "",
	} {
		if got := parse(t, "p.md", "- [ ] a\n  "+line).Items[0].Verify; got != want {
			t.Errorf("%q: got %q, want %q", line, got, want)
		}
	}
}

func TestSuggestedCheck(t *testing.T) {
	for text, want := range map[string]string{
		sampleMarkdown:                                 "go test ./...",
		"**Test command:** `npm test`":                 "npm test",
		"## Validation Commands\n- `a`\n- Lint: `b`\n": "a && b",
		`{"verifyCommand": "make", "tasks": []}`:       "make",
	} {
		if got := parse(t, "plan", text).Check; got != want {
			t.Errorf("%q: got %q", text, got)
		}
	}
}

func TestManualStepsLeaveThePlanComplete(t *testing.T) {
	for _, heading := range []string{
		"## Manual Validation", "### 4. Manual testing (after merge)", "**Manual verification:**",
	} {
		p := parse(t, "p.md", "## Task 1: a\n- [x] a\n\n"+heading+"\n- [ ] look\n- listen\n- [x] seen\n")
		if !p.Complete() || !slices.Equal(p.Manual, []string{"look", "listen"}) || p.Open != 0 || p.Skipped != 1 {
			t.Errorf("%s: %s, manual %q", heading, summary(p), p.Manual)
		}
	}
	for _, text := range []string{"prose", "- [x] a\n- [!] b", "- [~] a"} {
		if parse(t, "p.md", text).Complete() {
			t.Errorf("%q is complete", text)
		}
	}
}

func TestOrder(t *testing.T) {
	for text, want := range map[string]string{
		"- [ ] a [low]\n- [ ] b\n- [ ] c (P0)\n- [~] d\n- [!] e":                              "c (P0),d,b,a [low]",
		"## Low Priority\n- [ ] a\n## High Priority\n- [ ] b":                                 "b,a",
		"- [ ] z\n### US-1: a\n**Priority:** 10\n- [ ] x\n### US-2: b\nPriority: 9\n- [ ] x":  "US-2: b,US-1: a,z",
		`[{"id":1,"priority":1,"dependsOn":[2]},{"id":2,"priority":3},{"id":3,"priority":2}]`: "3,2,1",
	} {
		var order []string
		for p := parse(t, "plan", text); ; {
			it, ok := p.Next(nil)
			if !ok {
				break
			}
			data, err := p.Tick(it.Key)
			if err != nil {
				t.Fatal(err)
			}
			order, p = append(order, it.Title), parse(t, "plan", string(data))
		}
		if got := strings.Join(order, ","); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	p := parse(t, "p.md", sampleMarkdown+"## More\n- [ ] Pay\n  depends on: T3")
	if it, _ := p.Next(func(it Item) bool { return it.ID != "T2" }); it.Title != "Receipts" {
		t.Errorf("next is %q", it.Title)
	}
	if d := p.Dependants(p.Items[1].Key); len(d) != 2 || d[1].Title != "Pay" {
		t.Errorf("dependants: %v", d)
	}
}

func TestBrokenPlansGetLineCauseAndFix(t *testing.T) {
	for _, c := range []struct{ name, text, want string }{
		{"p.json", "[\n{\"id\": 1}\n{\"id\": 2}]", "line 3: invalid JSON"},
		{"p.json", "[\n{\"id\": 1, \"passes\": \"maybe\"}]", `line 2: "passes" is neither`},
		{"p.json", "[{\"id\": 1, \"passes\": false,\n\"Passes\": true}]", `line 2: the field "passes" is given twice`},
		{"p.json", `{"name": "x"}`, "no list of entries"},
		{"p.json", `["a"]`, "no title"},
		{"p.json", strings.Repeat("[", 20000), "depth"},
		{"p.json", strings.Repeat(`["\/\"]",/*]*/`, 20000), "depth"},
		{"p.json", "[\r\n{\"id\": \"a\tb\"}]", `line 2: invalid JSON: invalid character '\t' in string`},
		{"p.json", "[\r{\"id\": 1},\r", "line 2: invalid JSON"},
		{"p.yaml", "\t- id: 1", "line 1: a tab indents"},
		{"p.yaml", "tasks:\n\t- title: a\n\t\tdone: false\n", "line 2: a tab indents"},
		{"p.yaml", "- id: 1\r\n  title: a\r\n\tdone: false\r\n", "line 3: a tab indents"},
		{"p.yaml", "- id: 1\n  title: a: b\n  text: |\n    x\n    \ty\n", "line 2: mapping values"},
		{"p.md", "- [✅] a\n- [ ] caf\xe9", "line 2 is not UTF-8"},
		{"p.json", strings.Repeat("1,", maxParts+1), "limit"},
		{"p.yaml", "tasks:\n  - id: 1\n    title: a: b", "line 3: mapping values"},
		{"p.json", "```json\n[]\n```", "code fence"},
		{"p.md", strings.Repeat("[ ]\n", maxItems+1), "limit of 200000 items"},
		{"p.yaml", "- id: 1\n- id: \x01", "line 2: control characters"},
		{"p.yaml", "- &a {id: 1}\n- *a", "line 2: an entry uses a YAML alias"},
		{"p.yaml", "- id: 1\n---\n- id: 2", "line 3: a second"},
		{"p.md", "\n- [ ] a\n  depends on: T9", `line 2: "a" depends on "T9"`},
		{"p.md", "- [ ] z\n  deps: T1\n- [ ] T1 a\n  deps: T2\n- [ ] T2 b\n  deps: T1",
			"line 3: dependencies form a cycle: T1 -> T2 -> T1"},
		{"p.md", strings.Repeat("> ", 500) + "x", "nested"},
		{"p.md", strings.Repeat("x", MaxSize+1), "limit of 8 MiB"},
	} {
		if _, err := Parse(c.name, []byte(c.text)); err == nil ||
			!strings.Contains(err.Error(), c.want) || hint.Fix(err) == "" {
			t.Errorf("%.40q: %v, want %q and a fix", c.text, err, c.want)
		}
	}
}

func TestSavedAnyWayReadsTheSame(t *testing.T) {
	_, utf16, _ := textfile.Decode([]byte("\xff\xfe"))
	for name, text := range samples {
		want := parse(t, name, text).Items
		crlf := strings.ReplaceAll(text, "\n", "\r\n")
		for i, saved := range []string{
			crlf, strings.ReplaceAll(text, "\n", "\r"), "\uFEFF" + text,
			string(utf16.Encode(crlf)), strings.ReplaceAll(text, "é", "\xe9"),
		} {
			p := parse(t, name, saved)
			if !reflect.DeepEqual(p.Items, want) {
				t.Errorf("%s, form %d:\n%+v\nwant\n%+v", name, i, p.Items, want)
			}
			checkEdits(t, p, true)
		}
	}
}

func TestRealPlans(t *testing.T) {
	dir := os.Getenv("RALPH_BOX_SHARED")
	if dir == "" {
		t.Skip("RALPH_BOX_SHARED is not set")
	}
	index, err := os.ReadFile(filepath.Join(dir, "plans", "INDEX.tsv"))
	if err != nil {
		t.Fatal(err)
	}
	for _, row := range strings.Split(strings.TrimSpace(string(index)), "\n")[1:] {
		cols := strings.Split(row, "\t")
		t.Run(cols[0], func(t *testing.T) {
			data, err := os.ReadFile(filepath.Join(dir, "plans", cols[0]))
			if err != nil {
				t.Fatal(err)
			}
			p, err := Parse(cols[0], data)
			if (err != nil) != (cols[1] == "refused") {
				t.Fatalf("error: %v", err)
			} else if err != nil {
				return
			}
			if got, want := fmt.Sprint(p.Open, p.Done, p.Skipped), strings.Join(cols[1:4], " "); got != want {
				t.Errorf("counts %s, want %s", got, want)
			}
			if testing.Short() && len(p.Items) > 12 {
				return // each edit below parses the whole plan again
			}
			checkEdits(t, p, true)
			for _, it := range p.Items {
				ticked, _ := p.Tick(it.Key)
				// Nothing but marks and status values may differ.
				blank := strings.NewReplacer("[x]", "[ ]", "[~]", "[ ]",
					"[!]", "[ ]", "true", "false", `"done"`, `"todo"`)
				if it.NoBox {
					ticked = bytes.Replace(ticked, []byte(it.Title+" [x]"), []byte(it.Title), 1)
				}
				if blank.Replace(string(ticked)) != blank.Replace(string(data)) {
					t.Errorf("ticking %q changed more than marks", it.Title)
				}
			}
		})
	}
}

func TestFind(t *testing.T) {
	root := fstest.MapFS{
		"cortex/ralph/a/prd.json": {}, "plans/prd.json": {}, "FIX_PLAN.MD": {},
		".ralph/@fix_plan.md": {}, "docs/prd.json": {}, "prd.json/x": {},
	}
	got, want := Find(root), []string{"FIX_PLAN.MD", ".ralph/@fix_plan.md", "plans/prd.json", "cortex/ralph/a/prd.json"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	root[".ralph/plan.md"] = &fstest.MapFile{}
	if got := Find(root); !slices.Equal(got, []string{".ralph/plan.md"}) {
		t.Errorf("got %q", got)
	}
}
