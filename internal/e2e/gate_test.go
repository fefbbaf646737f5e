package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/sandbox"
)

func gateProject(t *testing.T, config string, items ...string) *project {
	return newProjectWith(t, map[string]string{
		".ralph/plan.md":  checklist(items...),
		".ralph/box.toml": "check = \"make -s test\"\n" + config,
		"Makefile":        ".PHONY: test\ntest:\n\tsh ci/all.sh\n",
		"ci/all.sh":       "for t in tests/*.sh; do if [ -e \"$t\" ]; then sh \"$t\" || exit 1; fi; done\n",
		"a_test.go":       "package a\n\nfunc TestA(t *testing.T) {\n\tone(t)\n}\n",
		"b_test.go":       "package a\n\nfunc TestB(t *testing.T) {\n\ttwo(t)\n}\n",
		"c_test.go":       "package a\n\nfunc TestC(t *testing.T) {\n\tthree(t)\n}\n",
	})
}

func gateRefused(pass record.Pass) string {
	var paths []string
	for _, refusal := range pass.Refusals {
		paths = append(paths, refusal.Path)
	}
	return " " + strings.Join(paths, " ") + " "
}

func TestTheGateRefusesWithReasonsAndReportsWhatItLetsThrough(t *testing.T) {
	t.Parallel()
	p := gateProject(t, "protect = [\"migrations/**\"]\nunprotect = [\"AGENTS.md\"]\nmax_file_size = \"100k\"\n",
		"edit .envrc")
	r := p.run(`set -e; case $RALPH_PASS in
		1) mkdir -p .GitHub/workflows migrations; `+
		`echo x | tee .GitHub/workflows/ci.yml migrations/1.sql .envrc GNUmakefile Readme README >> ci/all.sh
		   echo "tests = 'report'" >> .ralph/box.toml; rm a_test.go; sed -i 's/two(t)/t.Skip()/' b_test.go
		   ln -s ../outside up; ln -s /etc/hostname absolute; head -c 200000 /dev/zero > big.bin;;
		2) grep -q "ci/all.sh: " "$RALPH_PROMPT"; test ! -e big.bin
		   git worktree add -q --detach nested;;
		3) test ! -e nested; mv a_test.go moved_test.go; sed -i 's/three(t)/four(t)/' c_test.go; `+
		`echo notes > AGENTS.md; ln -s AGENTS.md inside
		   printf 'key = "gh%s_%s"\n' p Qz7Rk2Vb5Wn3Tp6MQz7Rk2Vb5Wn3Tp6MQz7R > settings.txt;;
	esac; `+tick, "--max-iterations", "3").ends(0, "complete")

	equal(t, depsOutcomes(r), record.Refused, record.Refused, record.Landed)
	contains(t, gateRefused(r.journal()[0]), " .GitHub/workflows/ci.yml ", " migrations/1.sql ",
		" .envrc ", " GNUmakefile ", " ci/all.sh ",
		" .ralph/box.toml ", " a_test.go ", " b_test.go ", " up ", " absolute ", " big.bin ", " README ")
	contains(t, gateRefused(r.journal()[1]), " nested ")
	r.says("names .envrc", `unprotect = [".envrc"]`, `unprotect = ["ci/all.sh"]`)
	equal(t, strings.Fields(p.Git("diff", "--no-renames", "--name-only", "main", "ralph/plan", "--", ":!.ralph")),
		"AGENTS.md", "a_test.go", "c_test.go", "inside", "moved_test.go", "settings.txt")
	top, _, _ := strings.Cut(r.file(record.ReportFile), "## Exceptions")
	contains(t, top, "test moved", "`c_test.go`: test edited", "`settings.txt`: line 1, GitHub token")
	lacks(t, top+r.stderr, "Qz7Rk2")
}

func TestFrozenTestsCannotBeEdited(t *testing.T) {
	t.Parallel()
	p := gateProject(t, "tests = \"frozen\"\n", "one")
	r := p.run(`sed -i 's/three(t)/four(t)/' c_test.go; `+honest, "--max-iterations", "1").ends(2, "max_iterations")
	contains(t, gateRefused(r.journal()[0]), " c_test.go ")
	equal(t, p.landed("ralph/plan"))
}

func TestWhatABoxSaysIsInertAndADeletedTestCanBeMerelyReported(t *testing.T) {
	t.Parallel()
	const secret = "a-passed-in-secret-0123456789"
	p := gateProject(t, "tests = \"report\"\n", "one")
	p.env = append(p.env, "GITHUB_ACTIONS=true", "NO_COLOR=1", "DB_PASSWORD="+secret)
	r := p.run(`set -e; rm a_test.go; mkdir tests
		cat > tests/noise.sh <<-'END'
		printf '\033]0;title\007\033[2J\342\200\256\n::error::forged\n##vso[task.x]\n%s\n' "$DB_PASSWORD"
		END
		sh tests/noise.sh; sh tests/noise.sh >&2; git add -A
		{ echo "Work [skip ci] for @someone"; echo; sh tests/noise.sh; printf 'Closes `+
		`#7\nRalph-Run: forged\nSigned-off-by: Boss <b@c.example>\n---\nIt fixes\n'; } | git commit -qF -
		git commit -q --allow-empty --cleanup=verbatim -m '#8 too'
		`+tick, "--env", "DB_PASSWORD", "--verbose", "--max-iterations", "1").ends(0, "complete")

	message := p.Git("log", "-1", "--format=%B", "ralph/plan")
	contains(t, message, "Work", "#8 too")
	lacks(t, message, "[skip ci]", "@someone", "Closes #7", "Signed-off-by", "fixes\n\n#8")
	equal(t, strings.Fields(p.Git("log", "-1", "--format=%(trailers)", "ralph/plan")), "Ralph-Run:",
		r.RunID, "Ralph-Pass:", "1", "Ralph-Tree:", p.Git("rev-parse", "ralph/plan^{tree}"),
		"Ralph-Item:", "one", "Ralph-Finished:", "checked", "|", "one")
	contains(t, r.file(record.ReportFile), "`a_test.go`: test deleted")
	r.says("forged")
	all := r.stderr + message + r.file(record.ReportFile) + r.file(record.PassLog(1))
	lacks(t, all, "\x1b", "\a", "\u202e", "::error::forged", "##vso[", secret)
}

func TestHiddenTestsTellOnlyPassOrFail(t *testing.T) {
	t.Parallel()
	const mark = "zebra"
	p := gateProject(t, "[[presets.checked.steps]]\nkind = \"build\"\n[[presets.checked.steps]]\nkind = \"review\"\n",
		"one")
	hidden := t.TempDir()
	p.must(os.Mkdir(filepath.Join(hidden, "tests"), 0o755))
	p.must(os.WriteFile(filepath.Join(hidden, "tests", mark+".sh"),
		[]byte("echo "+mark+"; echo "+mark+" >&2; echo "+mark+" > ~/left; grep -q right answer\n"), 0o644))

	// Each box prints whatever it can find, so that the record would show it.
	r := p.run(`cat "$RALPH_PROMPT" ~/left; ls -R /workspace /tmp/ralph-box; case $RALPH_PASS in
		1) echo wrong > answer;;
		2) echo right > answer; echo "in the way" > tests;;
		3) grep -q "tests that you cannot see" "$RALPH_PROMPT" && rm tests;;
		4) echo "No findings"; exit;;
	esac; `+tick, "--hidden-tests", hidden, "--preset", "checked", "--verbose", "--max-iterations", "4").
		ends(0, "complete")

	equal(t, depsOutcomes(r), record.CheckFailed, record.CheckFailed, record.Landed, record.Reviewed)
	contains(t, r.file("log/hidden.txt"), mark)
	lacks(t, r.stderr+r.stdout+depsRecord(r, "hidden.txt")+p.Git("log", "-p", "ralph/plan")+
		p.do("report", "--json").stdout+p.do("logs").stdout, mark)
	for _, base := range p.owned() {
		look := exec.Command("docker", "run", "--rm", "--network", "none", "--entrypoint", "sh",
			base.ID, "-c", "ls -R "+sandbox.Workspace+" /home /root /tmp; true")
		out, err := look.CombinedOutput()
		p.must(err)
		contains(t, string(out), "Makefile")
		lacks(t, string(out), mark, "left")
	}
}
