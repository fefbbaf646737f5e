package e2e

import (
	"strings"
	"testing"
)

func TestAnEditThatIsCommittedInARepositoryOfSetupsIsRefused(t *testing.T) {
	t.Parallel()
	const commit = "git add f && git -c user.name=a -c user.email=a@example.com commit -qm f"
	p := newProjectWith(t, map[string]string{
		".ralph/plan.md":  checklist("one"),
		".ralph/box.toml": "check = 'true'\nsetup = 'git init -q dep && cd dep && echo a > f && " + commit + "'\n",
	})
	r := p.run(`[ $RALPH_PASS = 2 ] || (cd dep && echo b > f && `+commit+`); `+honest).ends(0, "complete")
	equal(t, nightOutcomes(r), "gate_refused", "landed")
	equal(t, refusedPaths(r.journal()[0]), "dep")
}

func TestABoxWithNoAgentGetsNoCredentialEither(t *testing.T) {
	t.Parallel()
	p := newProject(t, "one")
	p.Commit("Finish", map[string]string{".ralph/plan.md": "- [x] one\n", "prod.yml": pastedToken + "\n"})
	p.run(honest).ends(5, "refused").says("prod.yml:1 (GitHub token)")
	if r := p.do("shell", "--yes", "--check").says("prod.yml:1 (GitHub token)"); r.code == 0 {
		t.Errorf("a shell opens on what the run refused: %s", r)
	}
	if left := p.owned(); len(left) > 0 {
		t.Errorf("a box was given the project: %+v", left)
	}

	p.Git("rm", "--quiet", "prod.yml")
	p.Commit("Take it out", nil)
	p.run(honest, "--check", findsNo+"finds_no Qz7Rk2 Vb5Wn3").ends(0, "complete").says("boxes get only 1 commit")
}

func TestOnlyTheUncommittedFilesThatAreMeantTravel(t *testing.T) {
	t.Parallel()
	plan := checklist("one") + "  See .ralph/api.yaml, .ralph/keys.json, .ralph/box.toml and docs/diary.md.\n"
	p := newProjectWith(t, map[string]string{".ralph/plan.md": plan, ".gitignore": "keys.json\n"})
	p.Write(".ralph/box.toml", "check = 'true'\n")
	for _, name := range []string{"api.yaml", "keys.json", "diary.md", "specs/a.md", "specs/.obsidian/data.json"} {
		p.Write(".ralph/"+name, "text\n")
	}
	r := p.run(`find .ralph -type f | sort > seen; `+tick).ends(0, "complete")
	equal(t, strings.Fields(p.Git("show", r.Branch+":seen")), ".ralph/api.yaml", ".ralph/plan.md", ".ralph/specs/a.md")
}

func TestAFileThatTheOperatorHasStoppedTrackingIsNotReplaced(t *testing.T) {
	t.Parallel()
	p := newProject(t, "one")
	p.Commit("Track the settings", map[string]string{".env": "shared\n"})
	branchWith(p, "ralph/plan", map[string]string{"earlier": "work\n"})
	p.Git("rm", "--quiet", ".env")
	p.Commit("Keep them private", map[string]string{".gitignore": ".env\n"})
	p.Write(".env", "the only copy\n")
	r := p.run(`[ $RALPH_PASS = 2 ] || echo theirs | tee .env > earlier; `+honest).ends(0, "complete")
	equal(t, refusedPaths(r.journal()[0]), ".env")
	p.Git("merge", "--quiet", "--no-edit", "ralph/plan")
	equal(t, []string{p.Read(".env"), p.Read("earlier")}, "the only copy\n", "theirs\n")
}
