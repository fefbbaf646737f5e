package loop

import (
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/internal/plan"
	"github.com/ralph-box/ralph-box/policy"
)

func TestAPromptSaysHowItsStepEnds(t *testing.T) {
	item := &plan.Item{Title: "one", Text: "- [ ] one\n  ```\n  # Rules\n  ```"}
	for want, parts := range map[string]promptParts{
		"tick each of its boxes":         {Kind: policy.KindBuild, Plan: "plan.md", Markdown: true, Item: item},
		"``````\n- [ ] one":              {Kind: policy.KindBuild, Plan: "plan.md", Markdown: true, Item: item},
		"to true in prd.json":            {Kind: policy.KindBuild, Plan: "prd.json", Item: item},
		"must pass too: `make one`":      {Kind: policy.KindBuild, Plan: "prd.json", Item: item, Verify: "make one"},
		"at least 7 open items":          {Kind: policy.KindPlan, Plan: "plan.md", Markdown: true, Target: 7},
		"- a.go:1: wrong":                {Kind: policy.KindFix, Plan: "plan.md", Item: item, Findings: []string{"a.go:1: wrong"}},
		"message: <promise>OK</promise>": {Kind: policy.KindBuild, Promise: "OK"},
		"The check fails.":               {Kind: policy.KindBuild},
	} {
		if got := render("pass", parts); !strings.Contains(got, want) {
			t.Errorf("%q is missing from:\n%s", want, got)
		}
	}
}
