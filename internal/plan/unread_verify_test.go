package plan

import (
	"slices"
	"testing"
)

func TestAVerifyThatHoldsACommandAndIsNotReadIsNamed(t *testing.T) {
	for text, want := range map[string][]int{
		"- [ ] a\n  - Verify:\n  - `make a`\n":                    {2},
		"- [ ] a\r  Verify: all is well in `make a`\r":            {2},
		"- [ ] a\n  Verify:\n  - it loads\n  - see `make a`\n":    {2},
		"- [ ] a\n\nSome words.\n\nVerify: `make a`\n":            {5},
		"- [ ] a\n\n        verify: `make a`\n":                   {3},
		"### Task 1: a\n```\n# x\nverify: `x`\n```\nend\n":        nil,
		"### Task 1: a\n#### Test\nVerify: see `make a`\n":        {3},
		"- [ ] a\n  Verify: it starts with `npm run dev`\n":       nil,
		"- [ ] a\n  verify: `make a`\n":                           nil,
		"- [ ] a\n  Verify:\n  ```\n  make a\n  ```\n":            nil,
		"- [ ] a\n  Verify: the page loads\n  `make a` helps\n":   nil,
		"- [ ] a\n  Verify: `GET /menu` lists drinks\n":           nil,
		"- [x] a\n  verify: run `make a`\n":                       nil,
		"- [ ] a\n\n## At the end\n\nVerify: `make all`\n":        nil,
		"- [ ] a\n  Verify:\n- [ ] `make` it quick\n":             nil,
		"- [ ] a (verify: `make a`)\n":                            {1},
		"- [ ] a. **Verify:** `make a`\n":                         {1},
		"- [ ] a\n  verify: `make a`\n  verify: see `make b`\n":   {3},
		"- [ ] a\n  verify: `make a`\n  verify: `b; c` and `d`\n": nil,
		"- [ ] a\n  verify: `make a`\n\nVerify: `make all`\n":     nil,
		"- [ ] Verify: `make a`\n- [ ] b. Verify: `b()` ends\n":   nil,
		sampleMarkdown: nil,
	} {
		if got := parse(t, "p.md", text).UnreadVerify; !slices.Equal(got, want) {
			t.Errorf("%q: got lines %v, want %v", text, got, want)
		}
	}
}

func TestABoxNeedsNoSpaceAfterIt(t *testing.T) {
	p := parse(t, "p.md", "- [ ]a\n- [x]b\n- []string is a type\n- [x](link)\n- [i]ndex\n")
	if len(p.Items) != 2 || p.Items[0].Title != "a" || p.Items[1].State != Done {
		t.Fatalf("%+v", p.Items)
	}
	checkEdits(t, p, true)
}
