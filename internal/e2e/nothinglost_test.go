package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/rehearsal/scripted"
)

// meanwhile has the test act on the host during the nth pass that calls stepsTell.
func (p *project) meanwhile(n int, act func()) *scripted.Server {
	return p.model(func(request scripted.Request) scripted.Reply {
		if request.N == n {
			act()
		}
		return scripted.Reply{Text: "ok"}
	})
}

func TestARefusalPutsBackOnlyTheRefusedPaths(t *testing.T) {
	t.Parallel()
	for name, uncommitted := range map[string]bool{"a committed plan": false, "an uncommitted plan": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, "one")
			if uncommitted {
				p.Write(".ralph/plan.md", checklist("one")+"\n")
			}
			model := p.model(nil)
			// More protected files than one verdict names. The second pass does nothing, so it cannot finish the item.
			r := p.run(stepsTell+`case $RALPH_PASS in
				1) mkdir -p src .github/workflows; for i in $(seq 40); do echo $i > src/$i; done
				   for i in $(seq 120); do echo x > .github/workflows/$i.yml; done
				   echo 'exit 0' > check.sh; `+tick+`;;
				2) ;;
				*) test -e src/40 && ! test -e .github/workflows/1.yml && grep -q broken check.sh && `+tick+`;;
				esac`, "--provider", "anthropic").ends(0, "complete").says("the rest stays in the worktree")
			equal(t, depsOutcomes(r), record.Refused, record.Landed, record.Landed)
			contains(t, stepsPrompts(t, model, 3)[1], "The rest of its work is still in the worktree")
			changed := p.Git("diff", "--name-only", "main", r.Branch)
			equal(t, []int{strings.Count(changed, "src/")}, 40)
			lacks(t, changed, ".github", "check.sh")
		})
	}
}

func TestABoxWithNoSpaceIsReadAndAnUnreadOneBlocks(t *testing.T) {
	t.Parallel()
	p := stepsProject(t, map[string]string{".ralph/plan.md": "- [ ]Second thing\n- **[ ] third**\n"})
	const agent = `echo done > work; sed -i 's/\[ \]Second/[x]Second/' "$RALPH_PLAN"`
	r := p.run(agent)
	contains(t, r.Detail, "line 2")
	equal(t, []string{r.ExitReason, p.run(agent).ExitReason}, "blocked", "blocked")
	equal(t, p.landed(r.Branch), "Second thing")
}

func TestAVerifyThatIsNotReadRefusesTheRun(t *testing.T) {
	t.Parallel()
	p := stepsProject(t, map[string]string{".ralph/plan.md": "- [ ] one\n\n  Verify: see `sh accept.sh`\n"})
	p.run(honest).ends(5, "refused").says("line 3", "indented under its item")
}

func TestUncommittedSpecsTravelAndStayAsTheyAre(t *testing.T) {
	t.Parallel()
	p := stepsProject(t, map[string]string{
		".ralph/plan.md": checklist("one") + "  See .ralph/design.md.\n", ".gitignore": "ignored.md\n",
	})
	for name, text := range map[string]string{
		"specs/api.md": "api\n", "specs/ignored.md": "ignored\n", "design.md": "design\n", "diary.md": "diary\n",
	} {
		p.Write(".ralph/"+name, text)
	}
	r := p.run(`cat .ralph/specs/* .ralph/d*.md > seen; [ $RALPH_PASS = 2 ] || echo mine > .ralph/specs/api.md; `+tick).
		ends(0, "complete").says(".ralph/specs/api.md: the operator has not committed it")
	equal(t, strings.Fields(p.Git("show", r.Branch+":seen")), "api", "ignored", "design")
	equal(t, strings.Fields(p.Git("diff", "--name-only", "main", r.Branch)), ".ralph/plan.md", "seen")
	equal(t, []string{p.Read(".ralph/specs/api.md")}, "api\n")

	p.Write(".ralph/specs/huge.md", strings.Repeat("x", 2<<20))
	p.run(honest).ends(5, "refused").says("huge.md is not committed", "commit it")
}

func TestAnotherBranchsPromptIsNotTakenUp(t *testing.T) {
	t.Parallel()
	p := stepsProject(t,
		map[string]string{".ralph/plan.md": checklist("one", "two", "three"), "PROMPT.md": "Our prompt.\n"})
	branchWith(p, "other", map[string]string{"PROMPT.md": "A stranger's prompt.\n"})
	model := p.meanwhile(1, func() { p.Git("switch", "--quiet", "other") })
	p.run(stepsTell+honest, "--provider", "anthropic", "--max-iterations", "2")
	p.do("resume", "--yes", "--json", "--max-iterations", "3").ends(0, "complete")
	for _, prompt := range stepsPrompts(t, model, 3) {
		contains(t, prompt, "Our prompt.")
	}
}

func TestWorkForABranchThatWasDeletedAndPrunedIsKept(t *testing.T) {
	t.Parallel()
	p := newProject(t, "one", "two")
	p.meanwhile(2, func() {
		p.Git("branch", "--quiet", "-D", "ralph/plan")
		p.Git("reflog", "expire", "--expire=now", "--all")
		p.Git("gc", "--quiet", "--prune=now")
	})
	r := p.run(stepsTell+honest, "--provider", "anthropic").says("verified, but not landed", "ralph/plan was deleted")
	equal(t, []int{strings.Count(r.stderr, "  landed ")}, 1)
	kept := "refs/ralph-box/" + r.RunID
	contains(t, r.Fix, "git merge "+kept)
	p.Git("merge", "--quiet", kept)
	equal(t, []string{p.Read("one.txt"), p.Read("two.txt")}, "done\n", "done\n")
}

func TestTicksAloneDoNotMakeARunComplete(t *testing.T) {
	t.Parallel()
	p := newProject(t, "one")
	branchWith(p, "ralph/plan", map[string]string{".ralph/plan.md": "- [x] one\n", "broken": "it is broken\n"})
	r := p.run("exit 1").says("it is broken")
	equal(t, []string{r.ExitReason}, "final_check")

	p.Git("branch", "--quiet", "-D", "ralph/plan")
	p.Commit("Done by hand", map[string]string{".ralph/plan.md": "- [x] one\n"})
	p.do("run", "--json", "--image", p.image).ends(0, "complete") // with no key, and no question
	equal(t, []string{p.Git("branch", "--list", "ralph/*")}, "")
}

func TestAnUnmergedSuccessorIsContinuedWhenTheFirstBranchIsGone(t *testing.T) {
	t.Parallel()
	p := newProject(t, "one", "two")
	branchWith(p, "ralph/plan-2", map[string]string{"unrelated": "work\n"})
	branchWith(p, "ralph/plan-3", map[string]string{".ralph/plan.md": "- [x] one\n- [ ] two\n"})
	branchWith(p, "ralph/issue-42", map[string]string{".ralph/plan.md": "- [x] one\n- [ ] two\n"})
	p.run(honest, "--dry-run").says("ralph/plan-3, continuing from")
	p.run(honest, "--dry-run", "--branch", "ralph/issue").says("ralph/issue, from HEAD")
}

func TestASigningKeyThatCannotBeLoadedFailsPreflight(t *testing.T) {
	t.Parallel()
	p := newProject(t, "one")
	for key, value := range map[string]string{
		"gpg.format": "ssh", "user.signingKey": os.DevNull + "/key", "commit.gpgSign": "true",
	} {
		p.Git("config", key, value)
	}
	model := p.model(nil)
	p.run(stepsTell+honest, "--provider", "anthropic").ends(5, "refused").says("signing", "unlock your signing key")
	stepsPrompts(t, model, 0)
}

func TestAnUncommittedPlanCannotReopenWhatTheBranchFinished(t *testing.T) {
	t.Parallel()
	p := newProject(t, "one", "two")
	branchWith(p, "ralph/plan", map[string]string{".ralph/plan.md": "- [x] one\n- [ ] two\n"})
	p.Write(".ralph/plan.md", checklist("one", "two", "three"))
	p.run(honest).ends(0, "complete")
	equal(t, p.landed("ralph/plan")[1:], "two", "three")
}

func TestAnIgnoredFileThatWasAddedByForceIsNamed(t *testing.T) {
	t.Parallel()
	p := stepsProject(t, map[string]string{".ralph/plan.md": checklist("one"), ".gitignore": "lib/\n"})
	r := p.run(`mkdir -p src/lib; echo a > src/lib/meant.js; echo b > src/lib/built.js; echo c > gone
		git add --force src/lib/meant.js gone; git commit -qm one; rm gone; `+honest).ends(0, "complete")
	contains(t, r.file(record.ReportFile), "they were left out: src/lib/meant.js\n")
}
