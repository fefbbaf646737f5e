package e2e

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/rehearsal/scripted"
	"github.com/ralph-box/ralph-box/internal/testkit/registrytest"
)

// Made up, and spelt in parts so that no scanner takes this file for a leak.
const (
	pastedToken  = "gh" + "p_Qz7Rk2Vb5Wn3Tp6MQz7Rk2Vb5Wn3Tp6MQz7R"
	fixtureToken = "gh" + "p_Hd4Js8Lc9Fg2Yu5BHd4Js8Lc9Fg2Yu5BHd4J"
	fixtureLine  = "Mx6Ne3Pw8Kt4Rb7VMx6Ne3Pw8Kt4Rb7VMx6Ne3Pw8Kt4Rb7VMx6Ne3Pw8Kt4Rb7V"
	fixtureKey   = "-----BEGIN " + "PRIVATE KEY-----\n" + fixtureLine + "\n-----END PRIVATE KEY-----\n"

	// findsNo fails if any object of the box's repository holds $1 followed by $2.
	findsNo = `finds_no() { ! git cat-file --batch-all-objects --batch | grep -aq "$1$2"; }; `
)

// written is all that a run printed, and all of its record but the copy of the repository.
func (r result) written() string {
	text, dir := r.stderr+r.stdout, r.p.store.Run(r.RunID)
	r.p.must(filepath.WalkDir(dir.Dir, func(name string, d fs.DirEntry, err error) error {
		if err != nil || name == dir.Path(record.PrivateRepo) {
			return fs.SkipDir
		}
		data, _ := os.ReadFile(name) // a folder has none
		text += string(data)
		return nil
	}))
	return text
}

func TestATrackedTokenIsRefusedUntilItsFileIsNamed(t *testing.T) {
	t.Parallel()
	p := newProject(t, "one")
	p.Commit("Configure", map[string]string{"deploy/prod.yml": "name: a\ntoken: " + pastedToken + "\n"})
	r := p.run(honest).ends(5, "refused").
		says("deploy/prod.yml:2 (GitHub token)", `allow_secrets = ["deploy/prod.yml"]`)
	lacks(t, r.written(), pastedToken)
	if left := p.owned(); len(left) > 0 {
		t.Errorf("a box was given the project: %+v", left)
	}
	if dry := p.run(honest, "--dry-run"); dry.code != 5 {
		t.Errorf("a dry run lets it pass: %s", dry)
	}

	p.Commit("Allow it",
		map[string]string{".ralph/box.toml": "check = 'sh check.sh'\nallow_secrets = ['deploy/*.yml']\n"})
	r = p.run(`cat deploy/prod.yml; `+honest, "--verbose").ends(0, "complete").says("token: [redacted]")
	lacks(t, r.written(), pastedToken)
	contains(t, r.file(record.ReportFile), "`allow_secrets` `deploy/*.yml`")

	// The base of that run holds the token, and must not serve the next.
	p.Git("rm", "--quiet", "deploy/prod.yml")
	p.Commit("Take it out", map[string]string{".ralph/box.toml": "check = 'sh check.sh'\n"})
	p.run(findsNo+`finds_no Qz7Rk2 Vb5Wn3 || exit; `+honest, "--name", "again", "--max-iterations", "1").
		ends(0, "complete")
}

func TestTheRunsOwnKeyIsNeverAllowed(t *testing.T) {
	t.Parallel()
	p := newProject(t, "one")
	p.model(scripted.Sequence(scripted.Reply{Text: "ok"}))
	p.Commit("Keep the key", map[string]string{"testdata/key.txt": realKey + "\n"})
	for _, flag := range []string{"--verbose", "--allow-secrets=testdata"} {
		r := p.run(honest, "--provider", "anthropic", flag).ends(5, "refused").
			says("testdata/key.txt:1 (the run's own key)")
		lacks(t, r.written(), realKey)
	}
}

func TestBoxesGetNoHistoryThatHoldsACredentialAndFixturesAskNothing(t *testing.T) {
	t.Parallel()
	p := newProject(t, "one", "two")
	p.model(scripted.Sequence(scripted.Reply{Text: "ok"}))
	p.Commit("Paste a token", map[string]string{"old.env": pastedToken + "\n"})
	p.Commit("Paste the key", map[string]string{"old.env": realKey + "\n"})
	p.Git("rm", "--quiet", "old.env")
	p.Commit("Take them out", nil)
	p.Commit("Add tests", map[string]string{
		"tests/fixtures/server.key": fixtureKey, "auth_test.go": "package a // " + fixtureToken + "\n",
		"docs/aws.md":  "AKIA" + "IOSFODNN7EXAMPLE\n",
		".env.example": "TOKEN=gh" + "p_" + strings.Repeat("x", 36) + "\n",
	})
	agent := findsNo +
		`set -e; finds_no Qz7Rk2 Vb5Wn3 || exit; finds_no the-real -key || exit; git log --format=%s > "$RALPH_ITEM.txt"
		cat tests/fixtures/server.key auth_test.go; ` + tick
	r := p.run(agent, "--provider", "anthropic", "--single-pass").ends(0, "single_pass").
		says("boxes get only 2 commits", "old.env:1")
	equal(t, strings.Split(p.Git("show", "ralph/plan:one.txt"), "\n"), "Add tests", "Take them out")
	lacks(t, r.written(), pastedToken, realKey, fixtureToken, fixtureLine)

	p.run(agent, "--provider", "anthropic").ends(0, "complete") // on the continued branch
	p.Git("merge", "--quiet", "--ff-only", "ralph/plan")
	p.Git("fsck", "--no-dangling")
}

func TestTheMergeReplacesNoIgnoredFileAndRunsNothingOfTheAgents(t *testing.T) {
	t.Parallel()
	p := newProject(t, "one")
	p.Commit("Add hooks", map[string]string{
		".gitignore": ".env\n", "tools/hooks/post-checkout": "#!/bin/sh\nsh tools/sync.sh\n", "tools/sync.sh": "true\n",
		"web/package.json": "{}\n",
	})
	p.Git("config", "core.hooksPath", "tools/hooks")
	p.Write(".env", "the only copy\n")
	r := p.run(`set -e; if [ $RALPH_PASS = 1 ]; then
			: > .gitignore; echo theirs > .env; mkdir -p web/.husky
			printf '#!/bin/sh\ntouch hooked\n' | `+
		`tee tools/hooks/post-merge tools/sync.sh web/.husky/pre-commit > mise.toml
			chmod +x tools/hooks/post-merge
			echo '{"scripts": {"postinstall": "true"}}' > web/package.json; echo ignore-scripts=false > web/.npmrc
		fi; `+honest, "--max-iterations", "2").ends(0, "complete")

	refused := gateRefused(r.journal()[0])
	contains(t, refused, " .env ", " tools/hooks/post-merge ", " tools/sync.sh ", " web/.husky/pre-commit ",
		" mise.toml ")
	sections := strings.Split(r.file(record.ReportFile), "\n## ")
	contains(t, sections[1], "Install scripts", "`web/package.json`: changed, scripts.postinstall", "`web/.npmrc`")
	p.Git("merge", "--quiet", "ralph/plan")
	if _, err := os.Stat(p.Path("hooked")); err == nil || p.Read(".env") != "the only copy\n" {
		t.Errorf("the merge ran a hook (%v), or .env is now %q", err == nil, p.Read(".env"))
	}
}

func TestTheOperatorWinsOverTheProjectAndTheReportListsItsLifts(t *testing.T) {
	t.Parallel()
	p := gateProject(t,
		"unprotect = ['db/**', 'AGENTS.md']\ntests = 'report'\nrequire_verify = false\nreview = false\n", "one")
	p.configure("require_verify = true\n")
	p.run(honest, "--dry-run").says("no verify command of yours")
	p.configure("review = true\n")
	r := p.run(`case $RALPH_PASS in
		1) mkdir db; echo x | tee db/1.sql > AGENTS.md;;
		2) ;;
		*) echo "No findings"; exit;;
	esac; `+honest, "--protect", "db/**", "--max-iterations", "2").ends(0, "complete")
	equal(t, strings.Fields(gateRefused(r.journal()[0])), "db/1.sql")
	r.says("Final review")
	_, exceptions, _ := strings.Cut(r.file(record.ReportFile), "## Exceptions")
	exceptions, _, _ = strings.Cut(exceptions, "\n## ")
	contains(t, exceptions, "`unprotect` `db/**, AGENTS.md`", "`tests` `report`")
}

func TestPreflightSaysWhereTheCheckCameFrom(t *testing.T) {
	t.Parallel()
	p := newProject(t, "one")
	p.Write("dirty", "so that the run ends at pre-flight")
	p.run(honest).says("sh check.sh (from .ralph/box.toml:1)")
	p.env = append(p.env, "CHECK_CMD=true")
	p.run(honest).says("true (from the variable CHECK_CMD)")
}

func TestAnAgentsVerifyStaysTheAgentsOnAnotherMachine(t *testing.T) {
	t.Parallel()
	p := newProject(t, "mine\n  verify: `test -e mine.txt`")
	p.run("printf '%s\\n' '- [ ] theirs' '  verify: `test -e theirs.txt`' >> \"$RALPH_PLAN\"",
		"--planner-only", "--max-iterations", "1")
	p.Git("merge", "--quiet", "--no-ff", "ralph/plan")

	r := projectIn(t, p.Clone()).run(honest).ends(0, "complete")
	var grades []record.Grade
	for _, pass := range r.journal() {
		grades = append(grades, pass.Grade)
	}
	equal(t, grades, record.Proved, record.Checked)
	contains(t, r.file(record.ReportFile), "the agent's own verify, which proves nothing: `test -e theirs.txt`")
}

func TestCopyInLeavesOutLoginsAndTranscripts(t *testing.T) {
	t.Parallel()
	p := newProject(t, "one")
	home := p.At(p.home)
	for _, name := range []string{"CLAUDE.md", ".credentials.json", "projects/other/talk.jsonl"} {
		home.Write(".claude/"+name, "{ }\n")
	}
	p.run(`ls -A ~/.claude > one.txt; `+tick, "--copy-in", home.Path(".claude")).ends(0, "complete").
		says("~/.claude/.credentials.json, ~/.claude/projects")
	equal(t, strings.Fields(p.Git("show", "ralph/plan:one.txt")), "CLAUDE.md")
}

func TestATokenInAMirrorsPathEntersNoBox(t *testing.T) {
	t.Parallel()
	const token = "Qz7Rk2Vb5Wn3Tp6M"
	mirror := registrytest.New(t)
	address := mirror.URL + "/" + token + "/npm/"
	mirror.AddFile("/"+token+"/npm/pkg", []byte(`{"tarball":"`+address+`pkg/-/pkg-1.tgz"}`))
	p := newProject(t, "one")
	p.Commit("Set up", map[string]string{".ralph/box.toml": "check = 'sh check.sh'\nregistries = ['npm']\n" +
		"setup = 'curl -fsS ${npm_config_registry}pkg > ~/index'\n"})
	p.configure("private_hosts = ['127.0.0.1']\n")
	p.env = append(p.env, "npm_config_registry="+address)
	r := p.run(`{ env; cat ~/index; } > one.txt; `+tick).ends(0, "complete")
	seen := p.Git("show", "ralph/plan:one.txt")
	contains(t, seen, "/npm/pkg/-/pkg-1.tgz", "npm_config_registry=")
	lacks(t, seen+r.written(), token)
}
