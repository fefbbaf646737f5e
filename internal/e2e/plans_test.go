package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/internal/rehearsal/scripted"
)

func plansShared(t *testing.T, name string) (path, text string) {
	t.Helper()
	dir := os.Getenv("RALPH_BOX_SHARED")
	if dir == "" {
		t.Skip("RALPH_BOX_SHARED is not set")
	}
	path = filepath.Join(dir, "plans", name)
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return path, string(data)
}

func TestPlanShowCountsRealPlans(t *testing.T) {
	t.Parallel()
	_, index := plansShared(t, "INDEX.tsv")
	p := newProject(t, "unused")
	for _, row := range strings.Split(strings.TrimSpace(index), "\n")[1:] {
		fields := strings.Split(row, "\t")
		path, _ := plansShared(t, fields[0])
		r := p.do("plan", "show", path, "--json")
		var shown struct{ Open, Done, Skipped int }
		p.must(json.Unmarshal([]byte(r.stdout), &shown))
		got := fmt.Sprint(shown.Open, shown.Done, shown.Skipped)
		if r.code == 5 {
			got = "refused refused refused"
		}
		if want := strings.Join(fields[1:4], " "); got != want {
			t.Errorf("%s: got %s, want %s", fields[0], got, want)
		}
	}
}

func TestGradesPlanRulesAndDebt(t *testing.T) {
	t.Parallel()
	p := stepsProject(t, map[string]string{".ralph/plan.md": checklist("one\n  verify: `grep -q done one.txt`",
		"two\n  verify: `true`") +
		"\n## Manual validation\n\n- [ ] Order a coffee on a phone\n"})
	r := p.run(`cat > /tmp/stdin; [ "$(cat /tmp/stdin)" = "$(cat "$RALPH_PROMPT")" ] || exit 1
	case $RALPH_PASS in
		1) sed -i 's/grep -q done one.txt/true/' "$RALPH_PLAN"; `+tick+`;;
		2) grep -q "was refused" /tmp/stdin && echo half > one.txt; `+tick+`;;
		3) echo done > one.txt; sed -i '/^- \[ \] two/i - [ ] Rewrite it all' "$RALPH_PLAN";;
		4) `+honest+`; git commit -qam "Do two" -m "Co-Authored-By: Agent <agent@example.com>";;
	esac`, "--require-verify").ends(0, "complete").says("passed before the work too")
	equal(t, stepsTaken(r), "build gate_refused", "build check_failed", "build landed proved", "build landed checked")
	contains(t, stepsReport(r), "**proved** · one", "**checked** · two", "Debt", "Rewrite it all",
		"Manual steps", "Order a coffee on a phone", "git merge", "git branch -D")
	lacks(t, strings.ToLower(p.Git("log", "ralph/plan")), "co-authored")
}

func TestUncommittedLoopFilesTravelAndTheOperatorsEditsWin(t *testing.T) {
	t.Parallel()
	p := stepsProject(t, map[string]string{".gitignore": "progress.md\n", ".ralph/plan.md": checklist("committed")})
	p.Write(".ralph/plan.md", checklist("one", "two"))
	p.Write(".ralph/prompt.md", "First wording.\n")
	p.Write(".ralph/progress.md", "## Day one\n"+strings.Repeat("ancient\n", 5000)+"\n## Day two\nrecent\n")
	p.Write(".ralph/guardrails.md", "## Sign: Old\n- Trigger: always\n")
	written := make(chan string, 1)
	model := p.model(func(request scripted.Request) scripted.Reply {
		switch request.N {
		case 1:
			p.Write(".ralph/prompt.md", "Second wording.\n")
		case 2:
			written <- p.Read(".ralph/plan.md")
			p.Write(".ralph/plan.md", checklist("mine"))
			p.Write(".ralph/prompt.md", "Use the key "+realKey+"\n")
		}
		return scripted.Reply{}
	})
	r := p.run(stepsTell+
		`echo "learnt in $RALPH_PASS" >> .ralph/progress.md; echo "## Sign: From $RALPH_PASS" >> .ralph/guardrails.md
		[ $RALPH_PASS != 2 ] || sed -i s/always/never/ .ralph/guardrails.md; `+honest, "--provider", "anthropic").
		ends(0, "complete")
	equal(t, stepsTaken(r), "build landed checked", "build gate_refused", "build landed checked")
	prompts := stepsPrompts(t, model, 3)
	contains(t, prompts[0], "First wording.", "recent", "Sign: Old")
	lacks(t, prompts[0], "Day one")
	contains(t, prompts[1], "Second wording.", "learnt in 1", "Sign: From 1")
	contains(t, prompts[2], "Second wording.")
	lacks(t, prompts[2], realKey, "Sign: From 2", "Trigger: never")

	contains(t, <-written, "[x] one", "[ ] two")
	equal(t, []string{p.Read(".ralph/plan.md")}, "# Plan\n\n- [x] mine\n")
	p.do("diff").says("two.txt")
	contains(t, p.Read(".ralph/progress.md")+p.Read(".ralph/guardrails.md"), "learnt in 3", "Sign: From 3")
	equal(t, strings.Fields(p.Git("diff", "--name-only", "main", "ralph/plan")), "mine.txt", "one.txt")
}

func TestAPromptThatBecomesALinkIsNotFollowed(t *testing.T) {
	t.Parallel()
	p := stepsProject(t,
		map[string]string{".gitignore": ".env\n", ".ralph/plan.md": checklist("one", "two"), "PROMPT.md": "Work.\n"})
	p.Write(".env", "private words\n")
	model := p.model(func(scripted.Request) scripted.Reply {
		if os.Remove(p.Path("PROMPT.md")) == nil {
			p.Symlink("PROMPT.md", ".env")
		}
		return scripted.Reply{}
	})
	p.run(stepsTell+honest, "--provider", "anthropic").ends(0, "complete").says("has become a link")
	lacks(t, stepsPrompts(t, model, 2)[1], "private words")
}

func TestAClassicRalphFolderRunsUnchanged(t *testing.T) {
	t.Parallel()
	p := stepsProject(t, map[string]string{
		".ralph/PROMPT.md": "Study .ralph/specs/* and .ralph/fix_plan.md.\n" +
			"Keep AGENT.md up to date with what you learn.\nSee also .ralph/local.md.\n",
		".ralph/fix_plan.md": "\ufeff# Fix plan\r\n\r\n## High Priority\r\n- [ ] one\r\n",
		".ralph/AGENT.md":    "Run sh check.sh\n",
		".ralph/specs/a.md":  "A spec\n",
		".ralph/mine.txt":    "the user's own\n",
	})
	p.Write(".ralph/local.md", "not committed\n")
	p.Git("worktree", "add", "-q", "--detach", filepath.Join(t.TempDir(), "other"))
	worktrees := p.Git("worktree", "list")
	p.run(`grep -q "^Study .ralph" "$RALPH_PROMPT" && grep -q "are in .ralph/specs" "$RALPH_PROMPT" && `+
		`cat .ralph/AGENT.md .ralph/local.md > one.txt
		sed -i 's/\[ \]/[x]/' .ralph/fix_plan.md; git add -A; git commit -qm "feat: one"; git worktree prune; `+
		`git gc -q --prune=now`).ends(0, "complete").
		says("the prompt asks for an edit of .ralph/AGENT.md", `unprotect = [".ralph/AGENT.md"]`)
	p.do("gc")
	equal(t, p.landed("ralph/fix_plan"), "feat: one")
	contains(t, p.Git("show", "ralph/fix_plan:one.txt"), "not committed")
	equal(t, []string{
		p.Git("worktree", "list"), p.Read(".ralph/mine.txt"), p.Git("show", "ralph/fix_plan:.ralph/mine.txt"),
	}, worktrees, "the user's own\n", "the user's own")
}

func TestJSONAndYAMLPlansNameTheirBranchAndCloseTheirIssue(t *testing.T) {
	t.Parallel()
	for name, text := range map[string]string{
		"prd.json": `{"branchName": "ralph/shop", "userStories": [
	{"id": "US-1", "title": "Bank", "skip": true, "skipReason": "needs a person"},
	{"id": "US-2", "title": "Menu", "github_issue": 12, "passes": false}]}`,
		"tasks.yaml": "branchName: ralph/shop # kept\ntasks:\n  - {title: Bank, skip: true, " +
			"skipReason: needs a person}\n  - title: Menu\n    github_issue: 12\n    completed: false",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := stepsProject(t, map[string]string{name: text, "progress.txt": "## Codebase Patterns\n- use tabs\n"})
			r := p.run(`grep "use tabs" "$RALPH_PROMPT" > menu.txt && echo learnt >> progress.txt && `+
				`sed -i s/false/true/ "$RALPH_PLAN"`, "--plan", name).ends(0, "complete")
			equal(t, []string{p.Git("show", "ralph/shop:"+name)}, strings.Replace(text, "false", "true", 1))
			contains(t, p.Git("log", "-1", "-p", "ralph/shop"), "Fixes #12", "+learnt")
			contains(t, stepsReport(r), "needs a person")
		})
	}
}
