package prompt

import (
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/internal/plan"
	"github.com/ralph-box/ralph-box/policy"
)

func TestAPromptSaysHowItsStepEnds(t *testing.T) {
	const build = policy.KindBuild
	item := &plan.Item{Title: "one", Text: "- [ ] one\n  ```\n  # Rules\n  ```"}
	for want, p := range map[string]parts{
		"Tick it. Work that":             {Kind: build, Plan: "plan.md", HowToMark: "Tick it.", Item: item},
		"``````\n- [ ] one":              {Kind: build, Plan: "plan.md", Markdown: true, Item: item},
		"- it is fast":                   {Kind: build, Plan: "prd.json", Item: item, Criteria: []string{"it is fast"}},
		"must pass too: `make one`":      {Kind: build, Plan: "prd.json", Item: item, Verify: "make one"},
		"at least 7 open items":          {Kind: policy.KindPlan, Plan: "plan.md", Markdown: true, Target: 7},
		"- a.go:1: wrong":                {Kind: policy.KindFix, Item: item, Findings: []string{"a.go:1: wrong"}},
		"message: <promise>OK</promise>": {Kind: build, Promise: "OK"},
		"The check fails.":               {Kind: build},
	} {
		if got := render("pass", p); !strings.Contains(got, want) {
			t.Errorf("%q is missing from:\n%s", want, got)
		}
	}
}
