package agents

import "github.com/ralph-box/ralph-box/policy"

var builtin = map[string]policy.AgentSpec{
	"claude":   claudeSpec,
	"codex":    codexSpec,
	"gemini":   geminiSpec,
	"opencode": openCodeSpec,
	"agy": {
		Binary: "agy", NeedsBash: new(true), Provider: "gemini", Format: string(Agy),
		// The pass timeout is the one that should end it.
		Args: []string{
			"--dangerously-skip-permissions", "--output-format", "stream-json", "--print-timeout", "24h",
		},
		ModelArgs:   []string{"--model", "{model}"},
		ResumeArgs:  []string{"--conversation", "{session}"},
		LastArgs:    []string{"-p", "{prompt}"},
		HomeFiles:   map[string]string{".gemini/antigravity-cli/settings.json": `{"modelProvider": "gemini"}` + "\n"},
		SessionDirs: []string{".gemini/antigravity-cli/conversations", ".gemini/antigravity-cli/brain"},
	},
	"cursor-agent": {
		Binary: "cursor-agent", BinaryEnv: "CURSOR_AGENT_BIN", NeedsBash: new(true), Provider: "none",
		Format:      string(Cursor),
		Args:        []string{"-p", "--force", "--trust", "--output-format", "stream-json"},
		ModelArgs:   []string{"--model", "{model}"},
		ResumeArgs:  []string{"--resume", "{session}"},
		LastArgs:    []string{"{prompt}"},
		SessionDirs: []string{".cursor/chats"},
		Hosts:       []string{"*.cursor.sh", "*.cursorapi.com", "*.cursor-cdn.com"},
		KeyEnv:      []string{"CURSOR_API_KEY"},
	},
}
