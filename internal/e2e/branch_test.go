package e2e

import (
	"strings"
	"testing"
)

// branchWith makes a branch from HEAD with one commit, and leaves the checkout where it was.
func branchWith(p *project, name string, files map[string]string) string {
	p.Git("switch", "--quiet", "--create", name)
	defer p.Git("switch", "--quiet", "-")
	return p.Commit("Earlier work", files)
}

func TestWhichBranchIsTheTarget(t *testing.T) {
	t.Parallel()
	work := map[string]string{"work.txt": "work\n"}
	named := func(branch string) func(*project) {
		return func(p *project) {
			defer p.Git("branch", "release")
			p.Commit("Plan", map[string]string{
				"prd.json": `{"branchName": "` + branch +
					`", "userStories": [{"id": "A", "title": "one", "passes": false}]}`,
			})
		}
	}
	for name, c := range map[string]struct {
		setup  func(*project)
		flags  string
		branch string // "" is a refusal
		says   string
	}{
		"the plan's stem": {
			func(p *project) { p.Commit("Plan", map[string]string{"x.y.md": "- [ ] a\n"}) },
			"--plan x.y.md", "ralph/x-y", "from HEAD",
		},
		"a name":          {nil, "--name night", "ralph/night", ""},
		"the plan's own":  {named("feature/a"), "--plan prd.json", "feature/a", ""},
		"the flag first":  {named("feature/a"), "--plan prd.json --branch release", "release", ""},
		"an existing one": {named("release"), "--plan prd.json", "", "an existing branch outside ralph/"},
		"main":            {named("MAIN"), "--plan prd.json", "", "default branch"},
		"a bad name":      {nil, "--branch ralph/a..b", "", ""},
		"the remote's default": {func(p *project) {
			p.Git("remote", "add", "up", ".")
			p.Git("symbolic-ref", "refs/remotes/up/HEAD", "refs/remotes/up/dev")
		}, "--branch dev", "", "default branch"},
		"a symbolic ref": {
			func(p *project) { p.Git("symbolic-ref", "refs/heads/ralph/plan", "refs/heads/main") },
			"", "", "symbolic ref",
		},
		"HEAD moved on": {
			func(p *project) { branchWith(p, "ralph/plan", work); p.Commit("On", map[string]string{"a": "a"}) },
			"", "ralph/plan", "HEAD has moved on",
		},
		"merged": {func(p *project) {
			branchWith(p, "ralph/plan", work)
			p.Git("merge", "--no-ff", "--no-edit", "ralph/plan")
		}, "", "ralph/plan-2", "was merged"},
		"squashed, and edited since": {func(p *project) {
			branchWith(p, "ralph/plan", work)
			p.Commit("Squash", work)
			p.Commit("Edit", map[string]string{"work.txt": "better\n"})
		}, "", "ralph/plan-2", "was merged"},
		"squashed on the remote": {func(p *project) {
			branchWith(p, "ralph/plan", work)
			p.Commit("Squash", work)
			*p = *newForge(p).checkout(p.t)
		}, "--push", "ralph/plan-2", "was merged"},
		"dirty": {func(p *project) { p.Write("check.sh", "false") }, "", "", "--allow-dirty"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, "one")
			if c.setup != nil {
				c.setup(p)
			}
			refs := p.Git("for-each-ref")
			r := p.do(p.runArgs("true", strings.Fields(c.flags+" --dry-run")...)...).says(c.says)
			if c.branch == "" {
				r.ends(5, "refused")
			} else {
				equal(t, []string{r.ends(0, "dry_run").Branch}, c.branch)
			}
			equal(t, []string{p.Git("for-each-ref")}, refs)
		})
	}
}

func TestUpdateLandsOnlyACleanAndGreenMerge(t *testing.T) {
	t.Parallel()
	p := newProject(t, "one", "two")
	tip := branchWith(p, "ralph/plan",
		map[string]string{"shared.txt": "the branch's\n", ".ralph/plan.md": "- [x] one\n- [ ] two\n"})
	for want, file := range map[string]string{
		"conflicts with ralph/plan in shared.txt": "shared.txt", "the baseline is red": "broken",
	} {
		p.Commit("Move on", map[string]string{file: "main's\n"})
		p.run(honest, "--update").ends(5, "refused").says(want)
		equal(t, []string{p.Git("rev-parse", "ralph/plan")}, tip)
		p.Git("reset", "--quiet", "--hard", "HEAD~")
	}
	p.Commit("Move on", map[string]string{"new.txt": "main's\n"})
	p.run("test -e new.txt && "+honest, "--update").ends(0, "complete")
	equal(t, p.landed("ralph/plan"), "Earlier work", "Merge main into ralph/plan", "two")
}

func TestStandingOnTheTargetWithWorkLeftOut(t *testing.T) {
	t.Parallel()
	p := newProject(t, "one")
	p.Git("switch", "--quiet", "--create", "ralph/mine")
	p.Write("broken", "uncommitted, so no box sees it")
	r := p.run(honest, "--allow-dirty").ends(0, "complete").says("stands on ralph/mine", "left out of the run: broken")
	contains(t, r.file("REPORT.md"), "unreviewed code")
	equal(t, p.landed("ralph/mine"), "one")
	equal(t, []string{p.Read("one.txt"), p.Git("status", "--porcelain")}, "done\n", "?? broken")
}
