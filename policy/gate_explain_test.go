package policy_test

import (
	"testing"

	"github.com/ralph-box/ralph-box/policy"
)

func TestAnAgentFileIsGuardedForNoOtherReason(t *testing.T) {
	g := gateFor(t, policy.GateRules{
		Fixed: []string{"prompts/AGENTS.md"}, Protect: []string{"vendor/"}, Unprotect: []string{"free/**"},
		OperatorProtect: []string{"firm/**"}, HookPaths: []string{".claude/git-hooks"},
	}, repoFiles{".github/workflows": "-> ../.cursor/ci", ".cursor/ci/a.yml": "x"})
	for _, p := range []string{
		"AGENTS.md", "web/AGENTS.md", "a/b/claude.MD", "web/.cursor/rules/a.mdc", ".claude/settings.json", ".mcp.json",
	} {
		if !g.IsAgentFile(p) {
			t.Errorf("%s is not an agent's file", p)
		}
	}
	for _, p := range []string{
		"main.go", "free/AGENTS.md", "prompts/AGENTS.md", "vendor/AGENTS.md", "firm/AGENTS.md", ".ralph/AGENTS.md",
		".ralph/box.toml", ".github/workflows/ci.yml", ".cursor/ci/b.yml", ".husky/pre-commit", ".vscode/tasks.json",
		".claude/git-hooks/pre-push", ".claude/.envrc",
	} {
		if g.IsAgentFile(p) {
			t.Errorf("%s is an agent's file", p)
		}
	}
}
