//go:build slow

package e2e

import (
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/internal/plan"
)

func TestRealPlansRunToTheEnd(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ sample, place, agent, branch string }{
		{"docx-fixplan.md", ".ralph/fix_plan.md", `sed -i '0,/- \[ \]/s//- [x]/' "$RALPH_PLAN"`, "ralph/fix_plan"},
		{"chief-prd.md", "IMPLEMENTATION_PLAN.md", `sed -i 's/- \[ \]/- [x]/' "$RALPH_PLAN"`,
			"ralph/IMPLEMENTATION_PLAN"},
		{"features-skip.json", "plans/prd.json", `sed -i 's/"passes": false/"passes": true/' "$RALPH_PLAN"`, ""},
	} {
		t.Run(c.sample, func(t *testing.T) {
			t.Parallel()
			_, text := plansShared(t, c.sample)
			text = plansCutShort(t, c.sample, text)
			p := stepsProject(t, map[string]string{c.place: text})
			r := p.run(`echo $RALPH_PASS > work.txt; `+c.agent).ends(0, "complete")
			equal(t, stepsTaken(r), "build landed checked", "build landed checked")
			if c.branch != "" {
				equal(t, []string{r.Branch, strings.TrimSpace(p.Git("show", r.Branch+":"+c.place))},
					c.branch, strings.TrimSpace(strings.ReplaceAll(text, "- [ ]", "- [x]")))
			}
		})
	}
}

// plansCutShort ends a plan before its third open item.
func plansCutShort(t *testing.T, name, text string) string {
	whole, err := plan.Parse(name, []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	open := 0
	for _, item := range whole.Items {
		if item.State.Workable() {
			if open++; open == 3 {
				return strings.Join(strings.SplitAfter(text, "\n")[:item.Line-1], "")
			}
		}
	}
	return text
}

func TestTheLineThatPreflightPrintsLetsAClassicPromptKeepItsNotes(t *testing.T) {
	t.Parallel()
	p := stepsProject(t, map[string]string{
		"PROMPT.md": "Study @IMPLEMENTATION_PLAN.md and CLAUDE.md. " +
			"When you learn something, update @AGENTS.md.\n",
		"IMPLEMENTATION_PLAN.md": checklist("one"),
	})
	const lift = `unprotect = ["AGENTS.md"]`
	lacks(t, p.run("true", "--dry-run").ends(0, "dry_run").says("asks for an edit of AGENTS.md", lift).stderr,
		"edit of CLAUDE.md")
	p.Commit("Lift", map[string]string{".ralph/box.toml": p.Read(".ralph/box.toml") + lift + "\n"})
	lacks(t, p.run(`echo learnt >> AGENTS.md; `+honest).ends(0, "complete").stderr, "asks for an edit")
	equal(t, []string{p.Git("show", "ralph/IMPLEMENTATION_PLAN:AGENTS.md")}, "learnt")
}

func TestUntilGreenWorksThroughAPlan(t *testing.T) {
	t.Parallel()
	p := stepsProject(t, map[string]string{"broken": "fault\n", ".ralph/plan.md": checklist("one", "two")})
	r := p.run(`[ "$RALPH_ITEM" = one ] || rm broken; `+honest, "--until-green").ends(0, "complete")
	equal(t, stepsTaken(r), "build check_failed", "build landed checked")
	contains(t, stepsReport(r), "2 (2 checked)")
	equal(t, strings.Fields(p.Git("diff", "--name-only", "main", "ralph/plan")), ".ralph/plan.md",
		"broken", "one.txt", "two.txt")
}
