package plan

import (
	"bytes"
	"strings"
	"testing"
)

const hostile = "x | y\n- [ ] box\nverify: `evil`\n```\n## Manual validation\n<!--\r\u2028\x1b[2J\" github_issue: 9"

// checkEdits holds every edit to its promise. Unless strict, an edit may refuse an odd file.
func checkEdits(t *testing.T, p *Plan, strict bool) {
	t.Helper()
	ok := func(err error) bool {
		t.Helper()
		if err != nil && strict {
			t.Error(err)
		}
		return err == nil
	}
	original := p.enc.Encode(p.text)
	if r, err := Review(p, original, Rules{}); err != nil || !bytes.Equal(r.Data, original) {
		t.Fatalf("an untouched plan: %q, %v", r.Violations, err)
	}
	for i, u := range p.units[min(1, len(p.units)):] {
		if above := p.units[i]; above.end > u.start && strict {
			t.Errorf("%q reaches into %q", above.Title, u.Title)
		}
	}
	for _, it := range p.Items {
		if it.State.Finished() || it.Follows {
			continue
		}
		if data, err := p.Tick(it.Key); ok(err) {
			r, _ := Review(p, data, Rules{Key: it.Key})
			if strict && (!r.Done || r.Ticked != it.Boxes-it.Ticked ||
				!bytes.Equal(r.Data, data) || r.Plan.Remaining() >= p.Remaining()) {
				t.Errorf("tick of %q: %q, undone %q", it.Title, r.Violations, r.Undone)
			}
			r, _ = Review(p, data, Rules{})
			keptATick := r.Plan != nil && (r.Plan.Done > p.Done || r.Plan.Remaining() < p.Remaining())
			if keptATick || (strict && !bytes.Equal(r.Data, original)) {
				t.Errorf("tick of %q was not undone: %q\n%s", it.Title, r.Violations, r.Data)
			}
		}
		if data, err := p.SetAside(it.Key, hostile); ok(err) && strict {
			q := parse(t, p.name, string(data))
			got, _ := q.Item(it.Key)
			if got.State != SetAside || !strings.HasPrefix(got.Reason, "x ") || got.Verify != it.Verify ||
				q.Open != p.Open || !isSubsequence(original, data) {
				t.Errorf("set aside: %+v", got)
			}
		}
	}
	draft := Draft{
		Title: hostile, Description: hostile, Priority: hostile, GitHubIssue: 123456,
		Criteria: []string{hostile, "[ ] a", "verify: `evil`"},
	}
	if data, n, err := p.Append([]Draft{draft}); ok(err) && strict {
		q := parse(t, p.name, string(data))
		last := q.Items[len(q.Items)-1]
		if n != 1 || q.Open != p.Open+1 || last.Verify != "" || last.GitHubIssue != 123456 ||
			last.Boxes != 1 || !isSubsequence(original, data) {
			t.Errorf("append: %+v", last)
		}
	}
	if data, gone, err := p.Archive(); ok(err) {
		q := parse(t, p.name, string(data))
		if q.Remaining() != p.Remaining() || len(q.Items)+len(gone) != len(p.Items) {
			t.Errorf("archive left %s", summary(q))
		}
	}
}

func isSubsequence(part, whole []byte) bool {
	for _, c := range whole {
		if len(part) > 0 && part[0] == c {
			part = part[1:]
		}
	}
	return len(part) == 0
}

func TestSetAsideIsLiftedByDeletingItsLine(t *testing.T) {
	p := parse(t, "p.md", "1. [ ] a\n2. [ ] b\n")
	data, err := p.SetAside(p.Items[0].Key, "no progress")
	want := "1. [ ] a\n   Set aside by ralph-box: no progress (delete this note to have the item worked again)\n" +
		"2. [ ] b\n"
	if err != nil || string(data) != want {
		t.Fatalf("got %q, %v", data, err)
	}
	if it, _ := parse(t, "p.md", string(data)).Next(nil); it.Title != "b" {
		t.Errorf("next is %q", it.Title)
	}
}

func TestAppendToNewFilesAndTwice(t *testing.T) {
	drafts := []Draft{
		{Title: "a", GitHubIssue: 1, Priority: "low"}, {Title: "a", GitHubIssue: 1},
		{Title: "b", GitHubIssue: 2, SkipReason: "manual"},
	}
	for name, text := range map[string]string{
		"p.md": "", "q.md": "# Manual steps", "p.json": "", "q.json": "[]", "p.yaml": "",
		"q.yaml": "tasks: []\nx: 1", "r.yaml": "tasks:\nx: 1",
	} {
		data, n, err := parse(t, name, text).Append(drafts)
		if err != nil || n != 2 {
			t.Fatalf("%s: %d, %v", name, n, err)
		}
		p := parse(t, name, string(data))
		if summary(p) != "a=open 0/1; b=skipped 0/1" || p.Items[0].Priority != "low" || p.Items[1].Reason != "manual" {
			t.Errorf("%s: %s", name, data)
		}
		if again, n, _ := p.Append(drafts); n != 0 || !bytes.Equal(again, data) {
			t.Errorf("%s: a second import added %d", name, n)
		}
	}
}

func TestArchiveKeepsWhatOthersDependOn(t *testing.T) {
	for text, want := range map[string]string{
		"- [x] T1 a\n- [x] T2 b\n  note\n- [ ] c\n  depends on: T1\n- [x] d\n\ntext\n": "- [x] T1 a\n" +
			"- [ ] c\n  depends on: T1\n\ntext\n",
		`[{"id":0,"done":true}, {"id":1,"done":true}, ` +
			`{"id":2,"deps":1}, {"id":3,"done":true}]`: `[{"id":1,"done":true}, {"id":2,"deps":1}]`,
	} {
		if data, gone, err := parse(t, "plan", text).Archive(); err != nil || string(data) != want || len(gone) != 2 {
			t.Errorf("got %q, %d items, %v", data, len(gone), err)
		}
	}
}

func TestAppendRefusesTextThatTheEncodingLacks(t *testing.T) {
	p := parse(t, "p.md", "- [ ] caf\xe9\n")
	if data, _, err := p.Append([]Draft{{Title: "thé"}}); err != nil || !bytes.Contains(data, []byte("th\xe9")) {
		t.Errorf("got %q, %v", data, err)
	}
	if _, _, err := p.Append([]Draft{{Title: "茶"}}); err == nil || !strings.Contains(err.Error(), "Windows-1252") {
		t.Errorf("got %v", err)
	}
}
