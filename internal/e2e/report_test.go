package e2e

import "testing"

func TestTheReportCoversAnEarlierRunHereAndInAClone(t *testing.T) {
	t.Parallel()
	p := gateProject(t, "", "one", "two")
	const weakens = `sed -i 's/three(t)//' c_test.go; echo left-pad > requirements.txt; `
	p.run(weakens+honest, "--single-pass").ends(0, "single_pass")
	p.run(honest).ends(0, "complete")
	want := []string{
		"2 commits that `main` lacks, from 2 runs", "`left-pad (requirements.txt)`", "`c_test.go`: test edited",
	}
	here := p.do("report").stdout
	contains(t, here, append(want, "**checked** · one (run ", "**checked** · two (pass 1")...)
	lacks(t, here, "no new dependency", "no change to existing tests", "since its check", "no run made")

	p.Repo = p.Clone()
	contains(t, p.do("report").stdout, append(want, "git merge origin/ralph/plan")...)
}
