package e2e

import "testing"

// More commits lie between the two than a run's private repository holds.
func TestALocalBranchFollowsOneThatWasPushedFarAhead(t *testing.T) {
	t.Parallel()
	p := newProject(t, "one")
	f := newForge(p)
	branchWith(p, "ralph/plan", map[string]string{"early.txt": "early"})
	p.Git("switch", "--quiet", "--detach", "ralph/plan")
	tip := p.Commit("Add an idea", map[string]string{".ralph/plan.md": checklist("one", "an idea")})
	for range 60 {
		tip = p.Git("commit-tree", "-m", "More", "-p", tip, tip+"^{tree}")
	}
	p.Git("push", "--quiet", "origin", tip+":refs/heads/ralph/plan")
	p.Git("switch", "--quiet", "main")
	r := p.run(honest, "--push").ends(0, "complete")
	equal(t, []int{r.Iteration}, 1)
	equal(t, []string{f.Git("rev-parse", "ralph/plan"), p.Git("rev-parse", "ralph/plan~")}, string(r.Head), tip)
}
