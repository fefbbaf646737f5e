package e2e

import (
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/internal/record"
)

func TestWhatACLIWritesByItselfIsLeftOutAndTheWorkLands(t *testing.T) {
	t.Parallel()
	p := newProject(t, "one", "two")
	p.Commit("Configure", map[string]string{
		"opencode.json": "{\n  \"model\": \"m\"\n}\n", ".claude/agent-memory/scout/MEMORY.md": "old\n",
	})
	const agent = `set -e; [ ! -e .claude/worktrees ]
		git worktree add -q .claude/worktrees/agent-1
		echo new | tee .claude/agent-memory/scout/MEMORY.md > .claude/agent-memory/scout/more.md
		sed -i '1a "$schema": "https://opencode.ai/config.json",' opencode.json
		` + honest
	r := p.run(agent).ends(0, "complete")
	equal(t, r.passOutcomes(), "landed", "landed")
	equal(t, strings.Fields(p.Git("diff", "--name-only", "main", "ralph/plan")), ".ralph/plan.md", "one.txt", "two.txt")
}

func TestAnUnprotectedByProductLands(t *testing.T) {
	t.Parallel()
	p := newProject(t, "one")
	p.run("mkdir -p .claude/agent-memory; echo new > .claude/agent-memory/a.md; "+tick,
		"--unprotect", ".claude/agent-memory/**").ends(0, "complete")
	equal(t, []string{p.Git("show", "ralph/plan:.claude/agent-memory/a.md")}, "new")
}

func TestALimitThatKillsTheAgentIsNamedAndNotHeldAgainstTheItem(t *testing.T) {
	t.Parallel()
	p := newProject(t, "one")
	const agent = `case $RALPH_PASS in
		1) echo > begun; exec awk 'BEGIN { s = "x"; while (1) s = s s }';;
		2) grep -q 'memory (--memory) ran out.*fewer workers' "$RALPH_PROMPT" || exit 9; for i in $(seq 200); ` +
		`do sleep 99 & done;;
		*) grep -q 'threads (--pids) ran out.*fewer workers' "$RALPH_PROMPT" && ` + honest + `;;
		esac`
	r := p.run(agent, "--memory", "128MiB", "--pids", "100", "--max-no-progress", "1").ends(0, "complete")
	r.says("the box's 128MiB of memory (--memory) ran out", "the box's 100 processes and threads (--pids) ran out")
}

func TestRegistriesAtAPrivateAddressAreNamedWithOneLineForAll(t *testing.T) {
	t.Parallel()
	p := newProject(t, "one")
	p.Commit("Set up", map[string]string{
		".ralph/box.toml": "check = 'true'\nregistries = ['npm', 'pypi']\nsetup = 'curl -fsS $PIP_INDEX_URL/x/'\n",
	})
	p.env = append(p.env, "npm_config_registry=http://127.0.0.2:9", "PIP_INDEX_URL=http://127.0.0.3:9/simple")
	p.configure("image = '" + p.image + "'\nagent_cmd = 'true'\n")
	const line = `private_hosts = ["127.0.0.2:9", "127.0.0.3:9"]`
	p.do("doctor").says("warn  registries", line)
	contains(t, p.do("run", "--yes", "--json").Fix, line)

	p.Commit("Need none", map[string]string{".ralph/box.toml": "check = 'true'\nregistries = ['npm', 'pypi']\n"})
	p.configure("private_hosts = ['127.0.0.2:9', '127.0.0.3:9']\n")
	r := p.run(honest+"; echo 'Note: *not* updated.'").ends(0, "complete")
	lacks(t, r.stderr, "warn  registries")
	contains(t, r.file(record.ReportFile), "- `private_hosts` ", "\n  > Note: \\*not\\* updated.")
}
