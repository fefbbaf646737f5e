package plan

import (
	"strings"
	"testing"
)

func TestReviewBranch(t *testing.T) {
	const one, two, three = "- [ ] one\n  verify: `make one`\n", "- [ ] two\n  It must be fast.\n", "- [ ] three\n"
	ticked := func(s string) string { return strings.Replace(s, "[ ]", "[x]", 1) }
	parse := func(text string) *Plan {
		p, err := Parse("plan.md", []byte(text))
		if err != nil {
			t.Fatal(err)
		}
		return p
	}
	lastAside := func(text string) string {
		p := parse(text)
		data, err := p.SetAside(p.Items[len(p.Items)-1].Key, "stuck")
		if err != nil {
			t.Fatal(err)
		}
		return string(data)
	}
	for name, c := range map[string]struct {
		after   string
		planner bool
		want    string
		added   int
	}{
		"many ticks and a note":  {after: lastAside(ticked(one) + ticked(two) + three)},
		"done work moved":        {after: two + three + "\n## Completed\n\n" + ticked(one)},
		"a new item":             {after: one + two + three + "- [ ] four\n", added: 1},
		"an item deleted":        {after: one + two, want: "deleted"},
		"an item made manual":    {after: one + two + "\n## Manual validation\n\n" + three, want: "manual"},
		"less asked, and ticked": {after: one + "- [x] two\n" + three, want: "asks for"},
		"verify weakened":        {after: "- [x] one\n  verify: `true`\n" + two + three, want: "verify"},
		"a planner's rewording": {after: lastAside("- [x] uno\n  verify: `make one`\n- [ ] dos\n"),
			planner: true, added: 2},
		"a planner drops a command": {after: two, planner: true, want: "verify"},
	} {
		violations, added := ReviewBranch(parse(one+two+three), parse(c.after), c.planner)
		got := strings.Join(violations, "; ")
		if !strings.Contains(got, c.want) || (got == "") != (c.want == "") || len(added) != c.added {
			t.Errorf("%s: got %q and %d new, want %q and %d", name, got, len(added), c.want, c.added)
		}
	}
}
