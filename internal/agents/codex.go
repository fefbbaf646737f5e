package agents

import (
	"io/fs"
	"slices"

	"github.com/pelletier/go-toml/v2"

	"github.com/ralph-box/ralph-box/policy"
)

var codexSpec = policy.AgentSpec{
	Binary: "codex", Provider: "openai", Model: "gpt-6.3-astra", Format: string(Codex),
	Args:        []string{"exec", "--json", "--dangerously-bypass-approvals-and-sandbox", "--skip-git-repo-check"},
	ResumeArgs:  []string{"resume", "{session}"},
	LastArgs:    []string{"-"},
	SessionDirs: []string{".codex/sessions"},
}

const codexConfigFile = ".codex/config.toml"

var codexProfile = profile{
	instructions: []string{"AGENTS.md", "AGENTS.override.md"},
	efforts:      []string{"none", "minimal", "low", "medium", "high", "xhigh", "max"},
	setup:        []string{".codex/AGENTS.md", ".codex/skills", ".codex/agents", ".codex/prompts", ".agents/skills"},
	screenArgs:   []string{"--dangerously-bypass-approvals-and-sandbox", "--no-daemon"},
	readProject:  readCodexProject,
	readUser:     readCodexUser,
	configure:    configureCodex,
}

// readCodexProject hides the project's settings. In a pass codex ignores them, but its screen
// opens with no question only in a project that it trusts, and then it obeys them.
func readCodexProject(s *surveyor) error {
	var all map[string]any
	var list serverList
	if s.readProjectFile(codexConfigFile, toml.Unmarshal, &all) &&
		s.readProjectFile(codexConfigFile, toml.Unmarshal, &list) {
		s.turnOff(codexConfigFile, keysBut(all, "mcp_servers"))
		s.addProjectServers(codexConfigFile, list.Servers)
	}
	for _, name := range []string{".codex/hooks.json", ".codex/rules", ".codex/agents"} {
		if _, err := fs.Stat(s.Project, name); err == nil {
			s.Off = append(s.Off, name)
		}
	}
	settings := slices.Concat([]string{codexConfigFile, ".codex/hooks.json"},
		s.glob(".codex/rules/*.rules"), s.glob(".codex/agents/**/*.toml"))
	for _, name := range settings {
		if s.inProject(name) && !s.hide(name) {
			s.Applies = append(s.Applies, name+" in `shell --agent`, since passes may edit it")
		}
	}
	return nil
}

func readCodexUser(s *surveyor) error {
	var list serverList
	err := s.readUserFile(codexConfigFile, s.options.OwnMCP, toml.Unmarshal, &list)
	s.addUserServers(codexConfigFile, list.Servers)
	return err
}

type codexConfig struct {
	Model        string `toml:"model"`
	Provider     string `toml:"model_provider"`
	Effort       string `toml:"model_reasoning_effort,omitempty"`
	Instructions string `toml:"developer_instructions,omitempty"`
	WebSearch    string `toml:"web_search"`
	MaxDocBytes  int    `toml:"project_doc_max_bytes"`
	Updates      bool   `toml:"check_for_update_on_startup"`
	LoginShell   bool   `toml:"allow_login_shell"` // a login shell would reset the image's PATH

	Analytics struct {
		Enabled bool `toml:"enabled"`
	} `toml:"analytics"`
	Features struct {
		Plugins bool `toml:"plugins"`
	} `toml:"features"`
	Providers map[string]codexProvider `toml:"model_providers"`
	Servers   map[string]server        `toml:"mcp_servers,omitempty"`
	Projects  map[string]codexProject  `toml:"projects,omitempty"`
}

type codexProject struct {
	Trust string `toml:"trust_level"`
}

type codexProvider struct {
	Name    string `toml:"name"`
	BaseURL string `toml:"base_url"`
	KeyName string `toml:"env_key"`
	API     string `toml:"wire_api"`
}

// configureCodex repeats no part of the prompt, which codex keeps through a compaction by itself.
func configureCodex(l *launcher) error {
	const provider = "ralph-box" // with its built-in provider, codex tries a websocket first
	config := codexConfig{
		Model: l.Model, Provider: provider, Effort: l.options.Effort, Instructions: l.borrowedText(),
		WebSearch: "disabled", MaxDocBytes: maxSettingsFile, Servers: l.found.serversByName(),
		Providers: map[string]codexProvider{provider: {provider, l.baseURL + "/v1", "OPENAI_API_KEY", "responses"}},
	}
	if l.options.HostedSearch {
		config.WebSearch = "live"
	}
	if l.pass.Interactive {
		config.Instructions = l.standingText()
		config.Projects = map[string]codexProject{l.pass.Workspace: {Trust: "trusted"}}
	}
	text, err := toml.Marshal(config)
	l.homeFiles[codexConfigFile] = string(text)
	return err
}
