package plan

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/internal/hint"
)

func mergeTexts(t testing.TB, name, base, operator, branch string) (Merged, error) {
	t.Helper()
	return Merge(parse(t, name, base), parse(t, name, operator), parse(t, name, branch))
}

const aside = "Set aside by ralph-box: stuck"

func TestMerge(t *testing.T) {
	const table = "| Task | Done | Notes |\n|---|---|---|\n"
	for _, c := range []struct{ name, file, base, operator, branch, want, changes string }{
		{
			"an item beside a tick", "p.md", "- [ ] a\n- [ ] b\n", "- [ ] a\n- [ ] fix\n- [ ] b\n",
			"- [x] a\n- [x] b\n", "- [x] a\n- [ ] fix\n- [x] b\n", "added fix",
		},
		{
			"a stale buffer unticks nothing", "p.md", "- [x] a\n- [ ] b", "- [ ] a\n- [ ] b\n- [ ] c",
			"- [x] a\n- [ ] b", "- [x] a\n- [ ] b\n- [ ] c", "added c",
		},
		{
			"the branch takes a tick back", "p.md", "- [x] a\n", "- [x] a\n  more\n", "- [ ] a\n  skip: true\n",
			"- [ ] a\n  more\n  skip: true\n", "edited a",
		},
		{
			"a reworded item keeps its tick and note", "p.md", "- [ ] Add the login page\n",
			"- [ ] Add the new login screen page\n", "- [x] Add the login page\n  used OAuth\n",
			"- [x] Add the new login screen page\n  used OAuth\n", "reworded Add the new login screen page",
		},
		{
			"another item in its place gets no tick", "p.md", "- [ ] Add login\n", "- [ ] Add logout\n",
			"- [x] Add login\n", "- [ ] Add logout\n", "added Add logout; removed Add login",
		},
		{
			"a tick follows its title when ids shift", "p.md", "- [ ] T1 Parse\n",
			"- [ ] T1 Lint\n- [ ] T2 Parse\n", "- [x] T1 Parse\n",
			"- [ ] T1 Lint\n- [x] T2 Parse\n", "added T1 Lint; reworded T2 Parse",
		},
		{
			"twins are told apart by their headings", "p.md", "## A\n- [ ] Test\n## B\n- [ ] Test\n",
			"## B\n- [ ] Test\n", "## A\n- [x] Test\n## B\n- [ ] Test\n",
			"## B\n- [ ] Test\n", "reworded Test; removed Test; edited ",
		},
		{
			"the operator lifts a note", "p.md", "- [ ] a\n  " + aside + "\n- [ ] b\n", "- [ ] a\n- [ ] b\n",
			"- [ ] a\n  " + aside + "\n- [x] b\n", "- [ ] a\n- [x] b\n", "edited a",
		},
		{
			"the branch lifts a note", "p.md", "- [!] a\n  " + aside + "\n", "- [!] a\n  " + aside + "\n  hint\n",
			"- [ ] a\n", "- [ ] a\n  hint\n", "edited a",
		},
		{
			"a verify of the branch's becomes a note", "p.md", "- [ ] a\n", "- [ ] a\n  b\n",
			"- [ ] a\n  verify: `true`\n", "- [ ] a\n  b\n  Note: verify: `true`\n", "edited a",
		},
		{
			"a tidied item stays if a new one needs it", "p.md", "- [x] T1: a\n- [x] T2: b\n- [ ] T3: c\n",
			"- [x] T1: a\n- [x] T2: b\n- [ ] T3: c\n  depends on: T1\n", "- [ ] T3: c\n",
			"- [x] T1: a\n- [ ] T3: c\n  depends on: T1\n", "edited T3: c",
		},
		{
			"the branch's section stays last", "p.md", "- [ ] a\n- [ ] b\n", "- [ ] b\n- [x] a\n- [ ] c\n",
			"- [ ] a\n- [ ] b\n\n## Found\n\n- [ ] d\n",
			"- [ ] b\n- [x] a\n- [ ] c\n\n## Found\n\n- [ ] d\n", "ticked a; added c; reordered ",
		},
		{
			"the operator's prose stands", "p.md", "Use Go.\n\n- [ ] a\n", "Use C.\n\n- [ ] a\n",
			"Use sh.\n\n- [x] a\n", "Use C.\n\n- [x] a\n", "edited ",
		},
		{
			"a note in a fence stays whole", "p.md", "- [ ] a\n  ```\n  x\n  ```\n",
			"- [ ] a b\n  ```\n  x\n  ```\n",
			"- [ ] a\n  ```\n  x\n  ```\n  ```\n  x\n  y\n  ```\n",
			"- [ ] a b\n  ```\n  x\n  ```\n  ```\n  x\n  y\n  ```\n", "reworded a b",
		},
		{
			"rows of a table", "p.md", table + "| a | [ ] | |\n| b | [ ] | |\n",
			table + "| a one | [ ] | |\n| b two | [ ] | |\n",
			table + "| a | [x] | easy |\n| b | [ ] | | " + aside + " |\n",
			table + "| a one | [x] | easy |\n| b two | [ ] | | " + aside + " |\n", "reworded a one; reworded b two",
		},
		{
			"subtasks, and notes after a description", "p.json",
			`{"tasks": [{"id": 1, "title": "a", "details": "Do", "subtasks": [{"id": 1, "status": "pending"}]}]}`,
			`{"tasks": [{"id": 1, "title": "b", "details": "Do", "subtasks": [{"id": 1, "status": "pending"}]}]}`,
			`{"tasks": [{"id": 1, "title": "a", "details": "Do half", "subtasks": [{"id": 1, "status": "done"}]}], ` +
				`"n": 1}`,
			`{"tasks": [{"id": 1, "title": "b", "details": "Do", "subtasks": [{"id": 1, "status": "done"}], ` +
				`"note": "half"}],"n": 1}`, "reworded b",
		},
		{
			"YAML that the operator indented anew", "p.yaml", "tasks:\n  - title: a\n", "tasks:\n- title: a\n",
			"tasks:\n  - title: a\n    done: true\n  - title: b\n    done: false\n",
			"tasks:\n- done: true\n  title: a\n- title: b\n  done: false\n", "",
		},
		{
			"the operator's encoding stands", "p.md", "- [ ] café\n", "- [ ] caf\xe9\r\n", "- [x] café\n  olé\n",
			"- [x] caf\xe9\r\n  ol\xe9\r\n", "",
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			merged, err := mergeTexts(t, c.file, c.base, c.operator, c.branch)
			if err != nil || string(merged.Data) != c.want {
				t.Fatalf("got %v\n%s\nwant\n%s", err, merged.Data, c.want)
			}
			var changes []string
			for _, change := range merged.Changes {
				changes = append(changes, fmt.Sprintf("%s %s", change.Kind, change.Title))
				if _, ok := merged.Plan.Item(change.Key); !ok && change.Key != "" && change.Kind != Removed {
					t.Errorf("%+v names no item", change)
				}
				if _, ok := parse(t, c.file, c.branch).Item(change.OldKey); !ok && change.Kind == Reworded {
					t.Errorf("%+v names no item of the branch", change)
				}
			}
			if got := strings.Join(changes, "; "); got != c.changes {
				t.Errorf("changes: %q, want %q", got, c.changes)
			}
		})
	}
}

func TestMergeRefusesToGuess(t *testing.T) {
	for _, c := range []struct{ file, base, operator, branch, want string }{
		{"p.md", "- [ ] a\n- [ ] a\n- [ ] a\n- [ ] a\n- [ ] a\n", "- [ ] a\n- [ ] a\n- [ ] a\n- [ ] a\n",
			"- [ ] a\n- [ ] a\n- [x] a\n- [ ] a\n- [ ] a\n", "no telling which item"},
		{"p.md", "- [ ] Add login\n", "- [ ] Add login form\n- [ ] Add login route\n", "- [x] Add login\n",
			"no telling which item"},
		{"p.json", `[{"id": 1}]`, `[{"id": 1}, {"id": 2, "title": "a"}]`, `[{"id": 1}, {"id": 2, "title": "b"}]`,
			"with the id"},
		{"p.md", "- [ ] T1: a\n- [ ] T2: b\n", "- [ ] T2: b\n",
			"- [ ] T1: a\n- [ ] T2: b\n- [ ] T3: c\n  depends on: T1\n", "no item has that id"},
		{"p.json", `[{"id": 1}]`, `[{"id": 1, "a": 1}]`, `[{"id": 1, "b": [` + strings.Repeat("1,", maxValues) + `1]}]`,
			"values"},
		{"p.md", "- [ ] a\n", "- [ ] a\n\ncaf\xe9\n", "- [ ] a\n  日本\n", "Windows-1252"},
		{"p.md", "- [ ] a\n- [ ] b\n", "- [ ] a\n  c\n- [ ] b\n", "## Manual validation\n- [ ] a\n- [ ] b\n",
			"would not be read as it was written"},
	} {
		_, err := mergeTexts(t, c.file, c.base, c.operator, c.branch)
		if err == nil || !strings.Contains(err.Error(), c.want) || hint.Fix(err) == "" {
			t.Errorf("%q: got %v, want %q and a fix", c.operator, err, c.want)
		}
	}
}

func TestMergeNotes(t *testing.T) {
	const one, two = "## One\n- tests pass\n", "\n## Two\n- tests pass\n"
	for _, c := range []struct{ name, base, operator, branch, want string }{
		{"both append", "a\n", "a\nmine\n", "a\ntheirs\n", "a\nmine\ntheirs\n"},
		{"the operator removes", "a\nb\n", "b\n", "a\nb\nc\n", "b\nc\n"},
		{"taken up before", "a\n", "a\nmine\nmore\n", "a\nmine\ntheirs\n", "a\nmine\nmore\ntheirs\n"},
		{"notes share a line", one, "top\n" + one, one + two, "top\n" + one + two},
		{"a line comes again", "a\n---\n", "top\na\n---\n", "a\n---\nb\n---\n", "top\na\n---\nb\n---\n"},
		{"a heading over old lines", "a\nb\n", "b\n", "# Notes\na\nb\n", "b\n# Notes\n"},
		{"the branch rewrote", "a\nb\n", "a\nb\nmine\n", "new\nb\n", "a\nb\nmine\nnew\n"},
		{"line ends", "a\n", "a\r\nb\r\n", "a\nc\n", "a\r\nb\r\nc\r\n"},
		{"both made it", "", "# Signs\n\n- mine\n", "# Signs\n\n- theirs\n", "# Signs\n\n- mine\n\n- theirs\n"},
		{"the operator deleted it", "a\n", "", "a\nb\n", "b\n"},
		{"and nothing is new", "a\n", "", "a\n", ""},
	} {
		file := func(text string) []byte {
			if text == "" {
				return nil
			}
			return []byte(text)
		}
		got := MergeNotes(file(c.base), file(c.operator), file(c.branch))
		if string(got) != c.want || (got == nil) != (c.want == "") {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
		asOperator := MergeNotes(file(c.base), got, file(c.branch))
		for _, again := range [][]byte{asOperator, MergeNotes(file(c.base), file(c.operator), got)} {
			if string(again) != c.want {
				t.Errorf("%s: a second merge gives %q", c.name, again)
			}
		}
	}
}

func TestSkipAndLiftUndoEachOther(t *testing.T) {
	for name, form := range shapes {
		open := form.text([]job{newJob(1), newJob(2), newJob(3)})
		p := parse(t, form.file, form.text([]job{newJob(1), newJob(2).ticked(true), newJob(3)}))
		key := p.Items[1].Key
		if _, err := p.Lift(key); err == nil {
			t.Errorf("%s: lifted a done item", name)
		}
		skipped, err := p.Skip(key, "not\nwanted")
		p = parse(t, form.file, string(skipped))
		if it, _ := p.Item(key); err != nil || it.State != Skipped || it.Ticked > 0 || it.Reason != "not wanted" {
			t.Fatalf("%s: %v\n%s", name, err, skipped)
		}
		setAside, _ := parse(t, form.file, open).SetAside(key, "stuck")
		for _, held := range [][]byte{skipped, setAside} {
			lifted, err := parse(t, form.file, string(held)).Lift(key)
			words := func(text string) string { return oneLine(strings.ReplaceAll(text, "[ ]", "")) }
			if err != nil || words(string(lifted)) != words(open) {
				t.Errorf("%s: %v\n%s", name, err, lifted)
			}
		}
	}
}

func TestLiftRemovesMarksThatAPersonWrote(t *testing.T) {
	for _, c := range []struct{ file, held, want string }{
		{"p.md", "- [!] a\n  - [-] b\n  - [x] c\n", "- [ ] a\n  - [ ] b\n  - [x] c\n"},
		{"p.md", "- [ ] a\n  - **Skip:** yes\n- [ ] b\n", "- [ ] a\n- [ ] b\n"},
		{"p.md", "| Task | Done |\n|-|-|\n| a | [ ] | " + aside + " |\n", "| Task | Done |\n|-|-|\n| a | [ ] |\n"},
		{"p.json", `[{"id": 1, "status": "deferred", "blocked": true}]`,
			`[{"id": 1, "status": "pending", "blocked": false}]`},
	} {
		p := parse(t, c.file, c.held)
		if got, err := p.Lift(p.Items[0].Key); err != nil || string(got) != c.want {
			t.Errorf("got %q, %v, want %q", got, err, c.want)
		}
	}
}

func FuzzMerge(f *testing.F) {
	names := []string{"p.md", "p.json", "p.yaml"}
	for i, name := range names {
		p := parse(f, name, samples[name])
		ticked, _ := p.Tick(p.Items[1].Key)
		f.Add(uint8(i), samples[name], change(f, samples[name], "Basket", "Big basket"), string(ticked))
	}
	f.Fuzz(func(t *testing.T, format uint8, base, operator, branch string) {
		MergeNotes([]byte(base), []byte(operator), []byte(branch))
		var plans []*Plan
		for _, text := range []string{base, operator, branch} {
			p, err := Parse(names[int(format)%len(names)], []byte(text))
			if err != nil {
				return
			}
			plans = append(plans, p)
		}
		for _, it := range plans[1].Items {
			_, _ = plans[1].Lift(it.Key)
			_, _ = plans[1].Skip(it.Key, branch)
		}
		merged, err := Merge(plans[0], plans[1], plans[2])
		if err != nil {
			return
		}
		for _, it := range plans[1].Items {
			_, old := plans[0].Item(it.Key)
			_, kept := merged.Plan.Item(it.Key)
			if !old && !kept {
				t.Errorf("lost the operator's %q:\n%s", it.Title, merged.Data)
			}
		}
	})
}
