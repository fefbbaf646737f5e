package agents

import (
	"encoding/json"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ralph-box/ralph-box/egress"
	"github.com/ralph-box/ralph-box/policy"
)

var claudeSpec = policy.AgentSpec{
	Binary: "claude", NeedsBash: new(true), Provider: "anthropic", Model: "sonnet", Format: string(Claude),
	Args: []string{
		// Nothing wakes a pass later, and work in another worktree never leaves the box.
		"-p", "--disallowedTools", "ScheduleWakeup,EnterWorktree,ExitWorktree",
		"--output-format", "stream-json", "--verbose", "--strict-mcp-config",
	},
	ModelArgs:  []string{"--model", "{model}"},
	EffortArgs: []string{"--effort", "{effort}"},
	TrustArgs:  []string{"--dangerously-skip-permissions", "--settings", "{settings}"},
	HookArgs: []string{
		"--allowedTools", "Bash,Read,Edit,Write,NotebookEdit,Glob,Grep,Task,Agent,Skill,TodoWrite,WebSearch",
		"--settings", "{settings}",
	},
	NoSearchArgs: []string{"--disallowedTools", "WebSearch,WebFetch"},
	ResumeArgs:   []string{"--resume", "{session}"},
	Env: map[string]string{
		"ANTHROPIC_MODEL": "{model}",

		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
		"CLAUDE_CODE_DISABLE_CRON":                 "1",
		"CLAUDE_CODE_DISABLE_AUTO_MEMORY":          "1",
		"CLAUDE_CODE_NO_MODEL_FALLBACK":            "1",
		// The pass's own limits end a wait for tests in the background.
		"CLAUDE_CODE_PRINT_BG_WAIT_CEILING_MS": "0",
	},
	SessionDirs: []string{".claude/projects"},
}

var claudeProfile = profile{
	instructions: []string{"CLAUDE.md", ".claude/CLAUDE.md", "AGENTS.md"},
	efforts:      []string{"low", "medium", "high", "xhigh", "max"},
	setup: []string{
		".claude/CLAUDE.md", ".claude/rules", ".claude/skills", ".claude/agents", ".claude/commands",
	},
	screenArgs:  []string{"--disallowedTools", "EnterWorktree,ExitWorktree", "--strict-mcp-config"},
	readProject: readClaudeProject,
	readUser:    readClaudeUser,
	configure:   configureClaude,
}

// claudePluginDir is not under HOME, whose path an argument cannot know.
const claudePluginDir = "/tmp/claude-plugins"

type claudeFindings struct {
	kept    claudeSettings // of the project's files that are hidden
	plugins []string       // folders in the box
}

// claudeSettings are the settings that cannot stop or redirect claude. A
// project's file that holds any other is hidden from the agent's box, and
// these are given on the command line instead.
type claudeSettings struct {
	DisableAllHooks *bool                        `json:"disableAllHooks,omitempty"`
	Hooks           map[string][]json.RawMessage `json:"hooks,omitempty"`
	Env             map[string]json.RawMessage   `json:"env,omitempty"`
	Permissions     claudePermissions            `json:"permissions,omitzero"`

	Attribution            json.RawMessage `json:"attribution,omitempty"`
	IncludeCoAuthoredBy    json.RawMessage `json:"includeCoAuthoredBy,omitempty"`
	IncludeGitInstructions json.RawMessage `json:"includeGitInstructions,omitempty"`
	Language               json.RawMessage `json:"language,omitempty"`
	ClaudeMdExcludes       json.RawMessage `json:"claudeMdExcludes,omitempty"`
}

type claudePermissions struct {
	Allow []string `json:"allow,omitempty"`
	Deny  []string `json:"deny,omitempty"`
}

var (
	claudeKeptKeys = []string{
		"$schema", "hooks", "disableAllHooks", "env", "permissions",
		"attribution", "includeCoAuthoredBy", "includeGitInstructions", "language", "claudeMdExcludes",
	}
	// Variables that claude, its runtime, its shell or ralph-box act on.
	steeringVariable = regexp.MustCompile(`(?i)` +
		`^(ANTHROPIC|CLAUDE|DISABLE|ENABLE|FORCE|FALLBACK|MAX|API|BASH|MCP|OTEL|RALPH|GIT|BUN|LD|SSL|XDG)_` +
		`|^(PATH|HOME|SHELL|ENV|TMPDIR|NODE_OPTIONS|NODE_EXTRA_CA_CERTS)$|PROXY$` +
		`|^(SHELLOPTS|BASHOPTS|POSIXLY_CORRECT|EXECIGNORE|ZDOTDIR|CLAUDECODE|IS_SANDBOX|USE_BUILTIN_RIPGREP)$`)
	// A rule that names a tool and no more, or all that the tool could be given.
	wholeToolRule = regexp.MustCompile(`^[^(]*(\([*:./\s]*\))?$`)
)

func readClaudeProject(s *surveyor) error {
	if s.options.Command != "" {
		return nil // the command's own flags decide
	}
	for _, name := range []string{".claude/settings.json", ".claude/settings.local.json"} {
		if s.inProject(name) {
			judgeClaudeSettings(s, name)
		}
	}
	return nil
}

func judgeClaudeSettings(s *surveyor, name string) {
	var file claudeSettings
	var all unread
	var permissions struct{ Permissions unread }
	for _, into := range []any{&file, &all, &permissions} {
		if !s.readProjectFile(name, decodeJSON, into) {
			s.hide(name)
			return
		}
	}
	off := keysBut(all, claudeKeptKeys...)
	for _, key := range keysBut(permissions.Permissions, "allow", "deny") {
		off = append(off, "permissions."+key)
	}
	off = append(off, file.dropSteering()...)
	if len(file.Hooks) > 0 && !s.options.RequireHooks {
		s.turnOff(name, []string{"hooks (RALPH_REQUIRE_HOOKS=1 runs them)"})
	}
	if len(file.Permissions.Deny) > 0 {
		s.Applies = append(s.Applies, name+" denies "+strings.Join(file.Permissions.Deny, ", "))
	}
	switch {
	case len(off) == 0:
	case s.hide(name):
		s.turnOff(name, off)
		s.claude.kept.add(file)
	default:
		s.Applies = append(s.Applies, name+", since passes may edit it: "+strings.Join(off, ", "))
	}
}

// dropSteering removes the variables and rules that would stop or redirect claude, and names them.
func (c *claudeSettings) dropSteering() (dropped []string) {
	for _, variable := range keysBut(c.Env) {
		if steeringVariable.MatchString(variable) {
			delete(c.Env, variable)
			dropped = append(dropped, "env."+variable)
		}
	}
	for _, rule := range c.Permissions.Deny {
		if wholeToolRule.MatchString(rule) {
			dropped = append(dropped, "permissions.deny "+rule)
		}
	}
	c.Permissions.Deny = slices.DeleteFunc(c.Permissions.Deny, wholeToolRule.MatchString)
	return dropped
}

// add lays a later file over c, as claude does: lists grow, and values are replaced.
func (c *claudeSettings) add(later claudeSettings) {
	later.Permissions.Allow = slices.Concat(c.Permissions.Allow, later.Permissions.Allow)
	later.Permissions.Deny = slices.Concat(c.Permissions.Deny, later.Permissions.Deny)
	for event := range later.Hooks {
		later.Hooks[event] = slices.Concat(c.Hooks[event], later.Hooks[event])
	}
	_ = json.Unmarshal([]byte(encodeJSON(later)), c) // it was decoded into this type before
}

func readClaudeUser(s *surveyor) error {
	const stateFile = ".claude.json"
	var state struct {
		serverList
		Projects map[string]serverList
	}
	if err := s.readUserFile(stateFile, s.options.OwnMCP, decodeJSON, &state); err != nil {
		return err
	}
	s.addUserServers(stateFile, state.Projects[s.Root].Servers)
	s.addUserServers(stateFile, state.Servers)
	return readClaudePlugins(s)
}

// readClaudePlugins brings the plugins that the user has enabled. Claude's own
// list of them holds the host's paths, so each is named on the command line.
func readClaudePlugins(s *surveyor) error {
	var settings struct{ EnabledPlugins unread }
	var installed struct {
		Plugins map[string][]struct{ InstallPath string }
	}
	if err := s.readUserFile(".claude/settings.json", s.options.Setup, decodeJSON, &settings); err != nil {
		return err
	}
	const installedFile = ".claude/plugins/installed_plugins.json"
	if err := s.readUserFile(installedFile, s.options.Setup, decodeJSON, &installed); err != nil {
		return err
	}
	for _, id := range keysBut(settings.EnabledPlugins) {
		installs := installed.Plugins[id]
		if string(settings.EnabledPlugins[id]) == "false" || len(installs) == 0 {
			continue
		}
		to := path.Join(claudePluginDir, strconv.Itoa(len(s.claude.plugins)))
		before := len(s.Files)
		if err := s.bring("the plugin "+id, installs[0].InstallPath, to); err != nil {
			return err
		}
		if len(s.Files) > before {
			s.claude.plugins = append(s.claude.plugins, to)
		}
	}
	return nil
}

// claudeRoute outranks whatever the image's or an editable file's settings say.
func claudeRoute(baseURL string) map[string]json.RawMessage {
	route := map[string]json.RawMessage{"ANTHROPIC_BASE_URL": json.RawMessage(encodeJSON(baseURL))}
	for _, cloud := range []string{"BEDROCK", "MANTLE", "VERTEX", "FOUNDRY"} {
		route["CLAUDE_CODE_USE_"+cloud] = json.RawMessage(`"0"`)
	}
	return route
}

func configureClaude(l *launcher) error {
	hooks := l.options.RequireHooks
	settings := l.found.claude.kept
	settings.DisableAllHooks = new(!hooks)
	settings.Env = claudeRoute(l.baseURL)
	maps.Copy(settings.Env, l.found.claude.kept.Env)
	if !hooks {
		settings.Hooks = nil
	}
	settings.Permissions.Allow = slices.Clone(settings.Permissions.Allow)
	for _, server := range l.found.servers {
		settings.Permissions.Allow = append(settings.Permissions.Allow, "mcp__"+server.name)
	}
	l.settings = encodeJSON(settings)
	if l.served != nil {
		maps.Copy(l.env, l.served.aliases)
		// It takes the gateway for Anthropic, who alone has them all.
		l.env["CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS"] = "1"
	}
	if l.pass.Interactive {
		answerClaudeDialogs(l)
	}

	l.args = append(l.args, "--append-system-prompt-file", l.boxFile("standing.md", l.standingText()))
	if len(l.found.servers) > 0 {
		l.args = append(l.args, "--mcp-config="+l.boxFile("mcp.json", encodeJSON(serverList{l.found.serversByName()})))
	}
	for _, dir := range l.found.claude.plugins {
		l.args = append(l.args, "--plugin-dir", dir)
	}
	return nil
}

// answerClaudeDialogs writes down the answers to all that claude asks before it shows its screen.
func answerClaudeDialogs(l *launcher) {
	l.homeFiles[".claude.json"] = `{"hasCompletedOnboarding": true,
		"customApiKeyResponses": {"approved": ["` + egress.DummyKey + `"]},
		"projects": {` + encodeJSON(l.pass.Workspace) + `: {"hasTrustDialogAccepted": true}}}`
	l.homeFiles[".claude/settings.json"] = `{"skipDangerousModePermissionPrompt": true}`
	l.env["CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL"] = "1"
}
