//go:build realagents

package e2e

import (
	"math"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/ralph-box/ralph-box/internal/rehearsal/scripted"
)

func inBackground(command string) scripted.Reply {
	return calls("Bash", `{"command": "`+command+`", "run_in_background": true}`)
}

func TestRealAgentClaudeIsAwaitedForItsTestsAndNotForItsServer(t *testing.T) {
	t.Parallel()
	p := newProject(t, "one").realAgents()
	p.model(scripted.Sequence(
		inBackground("sleep 99999"),
		calls("Monitor",
			`{"command": "sleep 99999", "description": "watch", "persistent": true, "timeout_ms": 3000000}`),
		calls("ScheduleWakeup", `{"delaySeconds": 3000, "reason": "later", "prompt": "go on"}`),
		inBackground("sleep 12"),
		scripted.Reply{Text: "Waiting for the tests."},
		scripted.Reply{Shell: honest, Delay: 8 * time.Second},
		scripted.Reply{Text: "Done."},
	))
	// With no idle limit, only the tick can end the pass.
	r := p.do(p.agentArgs("claude", "--max-iterations", "1", "--idle-timeout", "0")...).ends(0, "complete")
	if pass := r.journal()[0]; pass.AgentError != "" || pass.Summary != "Done." {
		t.Errorf("%+v", pass)
	}
}

func TestRealAgentClaudeGoesOnAfterItsLastTaskHoweverSlowTheModel(t *testing.T) {
	t.Parallel()
	p := newProject(t, "one").realAgents()
	p.model(scripted.Sequence(
		inBackground("sleep 3"),
		scripted.Reply{Text: "Waiting for the tests."},
		scripted.Reply{Shell: honest, Delay: 10 * time.Second},
		scripted.Reply{Text: "Done."},
	))
	p.do(p.agentArgs("claude", "--max-iterations", "1")...).ends(0, "complete")
}

func TestRealAgentClaudesSubagentsCostNoPass(t *testing.T) {
	t.Parallel()
	p := newProject(t, "one").realAgents()
	p.Commit("Add a subagent", map[string]string{
		".claude/agents/scout.md": "---\nname: scout\ndescription: Looks.\nmemory: project\n---\nLook.\n",
	})
	p.model(scripted.Sequence(
		calls("Agent",
			`{"description": "look", "prompt": "Look.", "subagent_type": "scout", "isolation": "worktree", `+
				`"run_in_background": false}`),
		scripted.Reply{
			Shell: "mkdir -p /workspace/.claude/agent-memory/scout; " +
				"echo x > /workspace/.claude/agent-memory/scout/MEMORY.md; echo x > stray; exit 3",
		},
		scripted.Reply{Text: "Looked."},
		scripted.Reply{Shell: "ls .claude/worktrees/*/stray && " + honest},
		scripted.Reply{Text: "Done."},
	))
	r := p.do(p.agentArgs("claude", "--max-iterations", "1")...).ends(0, "complete")
	r.says("Agent scout: look", "   [scout] Bash mkdir", "   [scout] failed: Bash", "(Exit code 3)")
	equal(t, strings.Fields(p.Git("diff", "--name-only", "main", "ralph/plan")), ".ralph/plan.md", "one.txt")
}

func TestRealAgentClaudesDenialsReachTheStopsReason(t *testing.T) {
	t.Parallel()
	p := newProject(t, "one").realAgents()
	p.Commit("Deny",
		map[string]string{".claude/settings.json": `{"permissions": {"ask": ["Edit"], "deny": ["Bash(touch:*)"]}}`})
	p.model(inTurn(scripted.Reply{Shell: "touch a"}, scripted.Reply{Text: "I cannot."}))
	r := p.do(p.agentArgs("claude", "--max-no-change", "1")...).says("denies Bash(touch:*)", "denied: Bash touch a")
	contains(t, r.ExitReason+": "+r.Detail, "no_change: ", "denied 1 call, first Bash touch a")
}

func TestRealAgentClaudeFailsWithItsWordsWhenASlashCommandDoes(t *testing.T) {
	t.Parallel()
	p := newProject(t, "one").realAgents()
	p.Commit("Add a command",
		map[string]string{".claude/commands/go.md": "Work: !`false`\n", ".ralph/prompt.md": "/go\n"})
	p.model(nil)
	r := p.do(p.agentArgs("claude", "--max-agent-failures", "1")...)
	contains(t, r.ExitReason+": "+r.Detail, "agent_failed: ", "the model was never asked: Shell command failed")
}

func TestRealAgentClaudeFallsBackToNoOtherModel(t *testing.T) {
	t.Parallel()
	p := newProject(t, "one").realAgents()
	model := p.model(scripted.Sequence(scripted.Reply{Status: http.StatusNotFound, Text: "model: claude-sonnet-5-6"}))
	r := p.do(p.agentArgs("claude", "--max-agent-failures", "1")...)
	contains(t, r.ExitReason+": "+r.Detail, "agent_failed: ", "claude-sonnet-5-6")
	for _, request := range model.Requests() {
		equal(t, []string{request.Model}, "claude-sonnet-5-6")
	}
}

func TestRealAgentKeepsOneConversationAndItsOwnFigureAddsUp(t *testing.T) {
	forEachRealAgent(t, func(t *testing.T, agent string) {
		p := newProject(t, "one", "two").realAgents()
		done := scripted.Reply{Text: "Done."}
		model := p.everyProvider(scripted.Sequence(scripted.Reply{Shell: honest}, done,
			scripted.Reply{Shell: honest}, done))
		r := p.do(p.agentArgs(agent, "--same-session", "--max-iterations", "2")...).ends(0, "complete")
		last := model.Requests()[3]
		if len(last.ToolResults) != 2 {
			t.Errorf("the second pass has %d tool results", len(last.ToolResults))
		}
		for _, pass := range r.journal() {
			if own := pass.AgentCostUSD; own != nil && math.Abs(*own-pass.CostUSD) > pass.CostUSD/100 {
				t.Errorf("pass %d: its own figure is %v, and the meter's %v", pass.Iteration, *own, pass.CostUSD)
			}
		}
	})
}

func TestRealAgentClaudeRunsTheProjectsHooksOnlyWhenTheyAreRequired(t *testing.T) {
	t.Parallel()
	p := newProject(t, "one").realAgents()
	p.Commit("Hook", map[string]string{".claude/settings.json": `{"permissions": {"ask": ["Bash"]},
		"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": "echo > hooked"}]}]}}`})
	usage := scripted.Usage{Input: 10000, Output: 1000}
	model := p.model(inTurn(scripted.Reply{Shell: honest, Usage: usage},
		scripted.Reply{Text: "Done.", Usage: usage}))
	p.env = append(p.env, "RALPH_REQUIRE_HOOKS=1")
	r := p.do(p.agentArgs("claude", "--max-iterations", "1", "--model", "claude-sonnet-4-5")...).ends(0, "complete")
	equal(t, strings.Fields(p.Git("diff", "--name-only", "main", "ralph/plan")), ".ralph/plan.md", "hooked", "one.txt")
	if bill := model.Bill().Cost(scripted.Rates{Input: 3, Output: 15}); math.Abs(r.CostUSD-bill) > 1e-9 {
		t.Errorf("metered $%v of $%v", r.CostUSD, bill)
	}
	lacks(t, r.stderr, `"type"`)
	contains(t, r.file("log/pass-1.txt"), "Bash echo done")
	contains(t, r.file("egress.jsonl"), "/v1/messages")
}
