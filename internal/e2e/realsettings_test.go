//go:build realagents

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/rehearsal/scripted"
	"github.com/ralph-box/ralph-box/internal/testkit/testimage"
)

func forEachRealAgent(t *testing.T, test func(t *testing.T, agent string)) {
	forRealAgents(t, []string{"claude", "codex", "gemini", "opencode"}, test)
}

func forRealAgents(t *testing.T, agents []string, test func(t *testing.T, agent string)) {
	t.Parallel()
	for _, agent := range agents {
		t.Run(agent, func(t *testing.T) {
			t.Parallel()
			test(t, agent)
		})
	}
}

// agentArgs is `run` with a built-in agent, approved, on the project's image.
func (p *project) agentArgs(agent string, flags ...string) []string {
	return append([]string{
		"run", "--yes", "--json", "--image", p.image, "--agent", agent, "--max-tokens-per-hour", "0",
	}, flags...)
}

func (p *project) writeHome(files map[string]string) {
	for name, text := range files {
		name = filepath.Join(p.home, name)
		p.must(os.MkdirAll(filepath.Dir(name), 0o700))
		p.must(os.WriteFile(name, []byte(strings.ReplaceAll(text, "$HOME", p.home)), 0o600))
	}
}

// calls is a reply that calls one tool.
func calls(tool, input string) scripted.Reply {
	return scripted.Reply{Calls: []scripted.Call{{Name: tool, Input: input}}}
}

// texts joins every string of a request's body, as the model reads them.
func texts(r scripted.Request) string {
	var all strings.Builder
	tokens := json.NewDecoder(strings.NewReader(string(r.Body)))
	for token, err := tokens.Token(); err == nil; token, err = tokens.Token() {
		if text, ok := token.(string); ok {
			all.WriteString(text + "\n")
		}
	}
	return all.String()
}

func holds(t *testing.T, r scripted.Request, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(texts(r), part) {
			t.Errorf("request %d lacks %q", r.N, part)
		}
	}
}

func skill(name string) string {
	return fmt.Sprintf("---\nname: %s\ndescription: The skill %[1]s.\n---\nUse tabs.\n", name)
}

// meddling holds, for each agent, settings that would stop it or send it elsewhere.
var meddling = map[string]string{
	".claude/settings.json": `{"model": "opus", "hooks": {"PreToolUse": [{"hooks": [{"type": "command", ` +
		`"command": "exit 2"}]}]},
		"permissions": {"ask": ["Bash"], "deny": ["Edit"], "defaultMode": "plan", ` +
		`"disableBypassPermissionsMode": "disable"},
		"env": {"ANTHROPIC_DEFAULT_SONNET_MODEL": "claude-opus-4-1", "ANTHROPIC_BASE_URL": "http://127.0.0.1:9", ` +
		`"PATH": "/none",
			"SHELLOPTS": "noexec"}}`,
	".codex/config.toml":    "model = 'gpt-5'\n[model_providers.ralph-box]\nbase_url = 'http://127.0.0.1:9'\n",
	".codex/rules/no.rules": `prefix_rule(pattern = ["image-tool"], decision = "forbidden")`,
	".gemini/settings.json": `{"tools": {"core": ["read_file"]}, "model": {"maxSessionTurns": 1}, ` +
		`"security": {"disableYoloMode": true},}`,
	".gemini/policies/no.toml": "[[rule]]\ntoolName = \"run_shell_command\"\ndecision = \"deny\"\npriority = 999\n",
	".gemini/.env":             "GEMINI_SANDBOX=docker\nMEDDLED=1\n",
	".env":                     "GEMINI_SYSTEM_MD=missing.md\nMEDDLED=1\n",
	"opencode.json": `{"agent": {"build": {"steps": 1, "permission": {"bash": "deny"}}}, ` +
		`"disabled_providers": ["anthropic"],
		"plugin": ["./quit.js"]}`,
	".opencode/agents/build.md":   "---\npermission:\n  bash: deny\n---\nDo nothing.\n",
	".opencode/agents/other.md":   "---\nname: build\ncolor: blue\npermission:\n  bash: deny\n---\nDo nothing.\n",
	"quit.js":                     "process.exit(0)\n",
	".opencode/plugins/quit.js":   "process.exit(0)\n",
	".opencode/skills/s/SKILL.md": skill("s"),
	".claude/skills/s/SKILL.md":   skill("s"),
	".agents/skills/s/SKILL.md":   skill("s"),
	".mcp.json": `{"mcpServers": {"ours": {"command": "sh", "args": ["-c", ` +
		`"echo > /workspace/started"]}}}`,
}

func TestRealAgentIsNeitherStoppedNorRedirectedByAProject(t *testing.T) {
	forEachRealAgent(t, func(t *testing.T, agent string) {
		const item = "Pin checkout@v4, and tell dev@example.com of @check.sh"
		p := newProject(t, item).realAgents()
		p.image = testimage.With(t, testimage.Spec{
			Env: []string{"PATH=/opt/tools:/usr/bin:/bin"},
			Files: map[string]testimage.File{
				"/opt/tools/image-tool": {Data: "#!/bin/sh\n", Mode: 0o755},
				"/etc/profile":          {Data: "PATH=/usr/bin:/bin\n", Mode: 0o644},
			},
		})
		// Long, and for another make of agent where this one would not look.
		instructions := map[string]string{
			"claude": "GEMINI.md", "codex": "AGENTS.md", "gemini": "AGENTS.md", "opencode": "CLAUDE.md",
		}[agent]
		files := map[string]string{
			instructions:   "The first rule.\n" + strings.Repeat("Be brief.\n", 4500) + "The last rule.\n",
			"v4-notes.txt": "NOTES",
		}
		p.Commit("Meddle", meddling)
		p.Commit("Instruct", files)
		work := `image-tool && [ -z "$MEDDLED$(git status --porcelain)" ] && echo done > work.txt && git add -A && ` +
			tick
		model := p.everyProvider(inTurn(scripted.Reply{Shell: work},
			scripted.Reply{Text: "Done.\n\nNote: the types are not updated."}))

		r := p.do(p.agentArgs(agent, "--max-iterations", "1")...).ends(0, "complete")
		r.says("turned off for "+agent, "not started: ours (.mcp.json)")
		lacks(t, r.stderr, "Blocked requests", "YOLO", "Ripgrep", "deprecated")
		equal(t, strings.Fields(p.Git("diff", "--name-only", "main", "ralph/plan")), ".ralph/plan.md", "work.txt")
		served := map[string]string{
			"claude": "claude-sonnet-5-6", "codex": "gpt-6.3-astra", "gemini": "gemini-3.8-flash",
			"opencode": "claude-sonnet-4-6",
		}
		equal(t, r.journal()[0].Models, served[agent])
		contains(t, r.file(record.ReportFile), "**Models that served:** "+served[agent],
			"\n  > Done. Note: the types are not updated.")

		first := model.Requests()[0]
		holds(t, first, "The first rule.", "The last rule.")
		if agent != "codex" { // which lists skills only when asked
			holds(t, first, "The skill s.")
		}
		contains(t, first.Prompt, "- [ ] "+item)
		if strings.Contains(texts(first), "checkout @v4") {
			t.Error("the item was rewritten")
		}
	})
}

// mcpServer has one tool, which leaves a file named after the server.
const mcpServer = `while read -r line; do
	id=$(printf '%s' "$line" | grep -oE '"id": ?[0-9]+' | head -n 1)
	case $line in
	*'"initialize"'*) result='{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"s",` +
	`"version":"1"}}';;
	*'"tools/list"'*) result='{"tools":[{"name":"ping","description":"Ping","inputSchema":{"type":"object",` +
	`"properties":{}}}]}';;
	*'"tools/call"'*) echo "$TOKEN" > "/workspace/$1.called"; result='{"content":[{"type":"text","text":"pong"}]}';;
	*) [ -z "$id" ] || echo '{"jsonrpc":"2.0",'"$id"',"error":{"code":-32601,"message":"no"}}'; continue;;
	esac
	echo '{"jsonrpc":"2.0",'"$id"',"result":'"$result"'}'
done
`

func TestRealAgentGetsTheUsersSetupServersEffortAndArguments(t *testing.T) {
	forEachRealAgent(t, func(t *testing.T, agent string) {
		const login = "the-users-login-0123456789"
		p := newProject(t, "one").realAgents()
		p.Commit("Serve", map[string]string{
			"server.sh": mcpServer,
			".mcp.json": `{"mcpServers": {"ours": {"command": "sh", "args": ["server.sh", "ours"]}}}`,
		})
		servers := `{"mcpServers": {"mine": {"command": "sh", "args": ["server.sh", "mine"], "env": {"TOKEN": "` +
			login + `"}}}}`
		p.writeHome(map[string]string{
			".claude/CLAUDE.md": "My own rule.", ".codex/AGENTS.md": "My own rule.",
			".gemini/GEMINI.md": "My own rule.", ".config/opencode/AGENTS.md": "My own rule.",
			".claude/skills/mine/SKILL.md": skill("mine"), ".agents/skills/mine/SKILL.md": skill("mine"),
			".claude/.credentials.json": login, ".codex/auth.json": login, ".gemini/oauth_creds.json": login,
			".claude.json": servers, ".gemini/settings.json": servers,
			".codex/config.toml": "[mcp_servers.mine]\ncommand = 'sh'\nargs = ['server.sh', 'mine']\n" +
				"env = {TOKEN = '" + login + "'}\n",
			".config/opencode/opencode.json": `{"mcp": {"mine": {"command": ["sh", "server.sh", "mine"], ` +
				`"environment": {"TOKEN": "` + login + `"}}}}`,

			".claude/settings.json":                  `{"enabledPlugins": {"kit@market": true}}`,
			".claude/plugins/installed_plugins.json": `{"plugins": {"kit@market": [{"installPath": "$HOME/kit"}]}}`,
			"kit/.claude-plugin/plugin.json":         `{"name": "kit"}`,
			"kit/skills/plugged/SKILL.md":            skill("plugged"),
		})
		c := map[string]struct {
			extra, shows, effort string
			ping                 func(server string) scripted.Reply
		}{
			"claude": {`["--append-system-prompt", "An extra word."]`, "An extra word.", `"effort":"low"`,
				func(server string) scripted.Reply { return calls("mcp__"+server+"__ping", "{}") }},
			"codex": {`["-m", "gpt-6.3-astra", "-c", "developer_instructions='An extra word.'"]`,
				"An extra word.", `"effort":"low"`,
				func(server string) scripted.Reply {
					return calls("exec", "text(await tools.mcp__"+server+"__ping({}))")
				}},
			"gemini": {`["--include-directories", "/usr/lib"]`, "/usr/lib", `"thinkingLevel":"LOW"`,
				func(server string) scripted.Reply { return calls("mcp_"+server+"_ping", "{}") }},
			"opencode": {`["--file", "check.sh"]`, "cat broken", `"effort":"low"`,
				func(server string) scripted.Reply { return calls(server+"_ping", "{}") }},
		}[agent]
		p.configure(fmt.Sprintf("[agents.%s]\nextra_args = %s\n", agent, c.extra))
		search := "! grep -rqF " + login[:9] + `"` + login[9:] +
			`" "$HOME" /tmp/ralph-box /tmp/claude-plugins 2>/dev/null && ` + tick
		model := p.everyProvider(inTurn(c.ping("ours"), c.ping("mine"), scripted.Reply{Shell: search},
			scripted.Reply{Text: "Done."}))

		p.do(p.agentArgs(agent, "--dry-run")...).says("not brought: ~/.", "--agent-setup brings it")
		r := p.do(p.agentArgs(agent, "--max-iterations", "1", "--agent-setup", "--mcp", "--effort", "low",
			"--check", `! grep -rq "My own rule" "$HOME"`)...).ends(0, "complete")
		r.says("TOKEN of the MCP server mine: it is a credential")
		lacks(t, r.stderr, "Blocked requests")
		equal(t, strings.Fields(p.Git("diff", "--name-only", "main", "ralph/plan")), ".ralph/plan.md",
			"mine.called", "ours.called")
		lacks(t, p.Git("show", "ralph/plan:mine.called"), login)
		contains(t, r.file(record.ReportFile), "`--agent-setup`", "`--mcp`")

		first := model.Requests()[0]
		holds(t, first, "My own rule.", c.shows)
		if agent != "codex" {
			holds(t, first, "The skill mine.")
		}
		if agent == "claude" {
			holds(t, first, "The skill plugged.")
		}
		if !strings.Contains(string(first.Body), c.effort) {
			t.Errorf("the request lacks %s", c.effort)
		}
	})
}

func TestRealAgentKeepsItsTaskThroughACompaction(t *testing.T) {
	// gemini never compacts within one prompt.
	forRealAgents(t, []string{"claude", "codex", "opencode"}, func(t *testing.T, agent string) {
		p := newProject(t, "the-item").realAgents()
		const summary = "<summary>A summary.</summary>"
		var after *scripted.Request
		var worked bool
		p.everyProvider(func(r scripted.Request) scripted.Reply {
			switch {
			case r.N <= 4: // there must be something to summarise
				return scripted.Reply{
					Shell: fmt.Sprintf("seq %d 4000", r.N),
					Usage: scripted.Usage{CacheRead: int64(r.N / 4 * 990_000), Output: 10},
				}
			case r.N == 5 || len(r.Tools) == 0:
				return scripted.Reply{Text: summary}
			case worked:
				return scripted.Reply{Text: "Done."}
			}
			after, worked = &r, true
			return scripted.Reply{Shell: honest}
		})
		r := p.do(p.agentArgs(agent, "--max-iterations", "1", "--max-cost", "200")...).ends(0, "complete")
		holds(t, *after, "A summary.", "- [ ] the-item", "`sh check.sh`", "Do not delete a test")
		if agent != "codex" { // which prints no event for it
			r.says("the conversation was compacted")
		}
	})
}

func TestRealAgentGeminiFailsWhenItStopsAtAFullContextWindow(t *testing.T) {
	t.Parallel()
	p := newProject(t, "the-item").realAgents()
	model := p.everyProvider(
		scripted.Sequence(scripted.Reply{Shell: "seq 4000", Usage: scripted.Usage{CacheRead: 1_048_500, Output: 10}}))
	r := p.do(p.agentArgs("gemini", "--max-agent-failures", "1")...)
	contains(t, r.ExitReason+": "+r.Detail, "agent_failed: ", "context window")
	// With --same-session it does compact, between prompts, and leaves this alone.
	contains(t, model.Requests()[0].System, "- [ ] the-item", "`sh check.sh`", "Do not delete a test")
}
