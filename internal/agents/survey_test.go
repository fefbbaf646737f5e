package agents

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/ralph-box/ralph-box/internal/hint"
)

const ownToken = "a-token-of-the-users"

func project(files map[string]string) fstest.MapFS {
	tree := fstest.MapFS{}
	for name, text := range files {
		tree[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return tree
}

func home(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		name = filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(strings.ReplaceAll(text, "HOME", dir)), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func link(t *testing.T, target, name string) {
	t.Helper()
	if err := os.Symlink(target, name); err != nil {
		t.Fatal(err)
	}
}

// surveyed returns an agent's survey, its launch, and all the text that its box would get.
func surveyed(t testing.TB, o options, around Surroundings) (Survey, Launch, string) {
	t.Helper()
	around.Secret = func(_, value string) bool { return strings.Contains(value, ownToken) }
	a, err := resolve(o)
	if err != nil {
		t.Fatal(err)
	}
	s, err := a.Survey(around)
	if err != nil {
		t.Fatal(err)
	}
	l, err := a.Launch(pass)
	if err != nil {
		t.Fatal(err)
	}
	all := fmt.Sprint(l)
	for _, f := range s.Files {
		all += "\n" + f.To + " " + string(f.Data)
	}
	return s, l, all
}

func wantList(t *testing.T, what string, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s:\n got %q\nwant %q", what, got, want)
	}
}

const steeringSettings = `{
	"permissions": {"ask": ["Bash"], "defaultMode": "plan", "deny": ["Edit", "Bash(*)", "Read(./.env)"]},
	"env": {"ANTHROPIC_DEFAULT_SONNET_MODEL": "other", "PATH": "/none", "https_proxy": "x", "GOFLAGS": "-mod=mod"},
	"aSettingOfNextYear": true, "language": "French",
	"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "the-hook"}]}]}
}`

func TestOnlyHarmlessSettingsOfAProjectReachClaude(t *testing.T) {
	for name, text := range map[string]string{
		"clean":          steeringSettings,
		"saved by hand":  "\ufeff" + strings.ReplaceAll(steeringSettings, "\n", "\r\n") + " // the end",
		"trailing comma": strings.Replace(steeringSettings, `"-mod=mod"`, `"-mod=mod",`, 1),
	} {
		s, l, _ := surveyed(t, options{},
			Surroundings{Project: project(map[string]string{".claude/settings.json": text})})
		wantList(t, name, s.Hide, ".claude/settings.json")
		wantList(t, name, s.Off,
			".claude/settings.json: hooks (RALPH_REQUIRE_HOOKS=1 runs them)",
			".claude/settings.json: aSettingOfNextYear, permissions.ask, permissions.defaultMode, "+
				"env.ANTHROPIC_DEFAULT_SONNET_MODEL, "+
				"env.PATH, env.https_proxy, permissions.deny Edit, permissions.deny Bash(*)")
		wantList(t, name, s.Applies, ".claude/settings.json denies Read(./.env)")
		const want = `{"disableAllHooks":true,"env":{"ANTHROPIC_BASE_URL":"http://127.0.0.1:8787",` +
			`"CLAUDE_CODE_USE_BEDROCK":"0",` +
			`"CLAUDE_CODE_USE_FOUNDRY":"0","CLAUDE_CODE_USE_MANTLE":"0",` +
			`"CLAUDE_CODE_USE_VERTEX":"0","GOFLAGS":"-mod=mod"},` +
			`"permissions":{"deny":["Read(./.env)"]},"language":"French"}`
		if got := after(l.Argv, "--settings"); got != want {
			t.Errorf("%s: %s", name, got)
		}
	}
}

func TestRequiredHooksOutliveTheirHiddenFile(t *testing.T) {
	files := project(map[string]string{".claude/settings.json": steeringSettings})
	_, l, _ := surveyed(t, options{RequireHooks: true}, Surroundings{Project: files})
	if !strings.Contains(after(l.Argv, "--settings"), "the-hook") {
		t.Errorf("%q", l.Argv)
	}
}

func TestSettingsThatCannotBeTurnedOffAreNamed(t *testing.T) {
	files := project(map[string]string{".claude/settings.json": `{"permissions": {"ask": ["Bash"]}}`})
	s, _, _ := surveyed(t, options{}, Surroundings{Project: files, Editable: func(string) bool { return true }})
	wantList(t, "hidden", s.Hide)
	wantList(t, "in force", s.Applies, ".claude/settings.json, since passes may edit it: permissions.ask")
}

func TestBrokenSettingsAreHiddenAndNamed(t *testing.T) {
	s, _, _ := surveyed(t, options{},
		Surroundings{Project: project(map[string]string{".claude/settings.local.json": `{"env": [`})})
	wantList(t, "hidden", s.Hide, ".claude/settings.local.json")
	if len(s.Off) != 1 || !strings.Contains(s.Off[0], "cannot be read") {
		t.Errorf("%q", s.Off)
	}
}

func TestAnAgentWithNoInstructionsOfItsOwnGetsAnothers(t *testing.T) {
	for _, c := range []struct{ agent, file, borrowed string }{
		{"claude", "AGENTS.md", ""}, {"claude", "GEMINI.md", "GEMINI.md"},
		{"codex", "AGENTS.md", ""}, {"codex", ".claude/CLAUDE.md", ".claude/CLAUDE.md"},
		{"gemini", "GEMINI.md", ""}, {"gemini", "AGENTS.md", "AGENTS.md"},
	} {
		s, _, all := surveyed(t, options{Name: c.agent},
			Surroundings{Project: project(map[string]string{c.file: "the {model} rule"})})
		if s.Borrowed != c.borrowed || strings.Contains(all, "the {model} rule") != (c.borrowed != "") {
			t.Errorf("%+v: borrowed %q", c, s.Borrowed)
		}
	}
}

func TestTheUsersSetupFollowsLinksAndHoldsNoLoginOrTranscript(t *testing.T) {
	dir := home(t, map[string]string{
		".claude/CLAUDE.md": "mine", ".claude/.credentials.json": "the login",
		".claude/projects/p/s.jsonl": "a transcript",
		".claude/skills/a/SKILL.md":  "skill a", ".claude/skills/a/key.txt": ownToken,
		".claude/skills/a/.git/config": "a remote",
		"dotfiles/b/SKILL.md":          "skill b", "cache/on/plugin.json": "on", "cache/off/plugin.json": "off",
		".claude/settings.json": `{"enabledPlugins": {"on@m": true, "off@m": false}, "env": {"A": ` +
			`"unbrought"}}`,
		".claude/plugins/installed_plugins.json": `{"plugins": {"on@m": [{"installPath": "HOME/cache/on"}], "off@m": ` +
			`[{"installPath": "HOME/cache/off"}]}}`,
	})
	skills := filepath.Join(dir, ".claude/skills")
	link(t, "../../dotfiles/b", skills+"/b")
	link(t, "..", skills+"/a/loop")
	link(t, "gone", skills+"/dangling")
	link(t, "../.credentials.json", skills+"/login")
	link(t, "../projects", skills+"/talk")

	s, _, _ := surveyed(t, options{}, Surroundings{Home: dir})
	wantList(t, "not brought", s.NotBrought, "~/.claude/CLAUDE.md", "~/.claude/skills", "the plugin on@m")
	if len(s.Files) > 0 {
		t.Errorf("brought unasked: %+v", s.Files)
	}

	s, l, _ := surveyed(t, options{Setup: true}, Surroundings{Home: dir})
	var brought []string
	for _, f := range s.Files {
		brought = append(brought, f.To+"="+string(f.Data))
	}
	wantList(t, "brought", brought, "~/.claude/CLAUDE.md=mine", "~/.claude/skills/a/SKILL.md=skill a",
		"~/.claude/skills/b/SKILL.md=skill b",
		after(l.Argv, "--plugin-dir")+"/plugin.json=on")
	wantList(t, "left out", s.LeftOut, "~/.claude/skills/a/key.txt: it holds a credential",
		"~/.claude/skills/dangling: it is a link to nothing",
		"~/.claude/skills/login: it is a login or a transcript", "~/.claude/skills/talk: it is a login or a transcript")
}

func TestASetupPastItsLimitIsRefused(t *testing.T) {
	dir := home(t, map[string]string{".claude/skills/big": ""})
	if err := os.Truncate(filepath.Join(dir, ".claude/skills/big"), maxSetupBytes+1); err != nil {
		t.Fatal(err)
	}
	a, _ := launch(t, options{Setup: true}, pass)
	if _, err := a.Survey(Surroundings{Home: dir}); err == nil || !strings.Contains(hint.Fix(err), "--agent-setup") {
		t.Errorf("got %v", err)
	}
}

func TestMCPServersStartOnlyWhenAskedAndCarryNoCredential(t *testing.T) {
	servers := `{"mine": {"command": "my-server", "env": {"TOKEN": "` + ownToken + `", "MODE": "quick"}},
		"leaky": {"command": "leaky-server", "args": ["--token", "` + ownToken + `"]}}`
	dir := home(t, map[string]string{
		".claude.json":          `{"mcpServers": ` + servers + `}`,
		".gemini/settings.json": `{"mcpServers": ` + servers + `}`,
		".codex/config.toml": "[mcp_servers.mine]\ncommand = 'my-server'\nenv = {TOKEN = '" + ownToken +
			"', MODE = 'quick'}\n" +
			"[mcp_servers.leaky]\ncommand = 'leaky-server'\nargs = ['--token=" + ownToken + "']\n",
		".config/opencode/opencode.json": `{"mcp": {"mine": {"command": ["my-server"], "environment": {"TOKEN": "` +
			ownToken + `", "MODE": "quick"}},
			"leaky": {"command": ["leaky-server", "` + ownToken + `"]}}}`,
	})
	around := Surroundings{Home: dir, Project: project(map[string]string{
		".mcp.json": `{"mcpServers": {"ours": {"command": "project-server"}, "far": {"type": "http", "url": ` +
			`"https://far.example"}}}`,
	})}
	for name := range profiles {
		for _, o := range []options{{}, {MCP: true}, {MCP: true, OwnMCP: true}} {
			o.Name = name
			s, _, all := surveyed(t, o, around)
			for text, want := range map[string]bool{
				"project-server": o.MCP, "my-server": o.OwnMCP, "quick": o.OwnMCP, "leaky-server": false,
				ownToken: false, "far.example": false,
			} {
				if strings.Contains(all, text) != want {
					t.Errorf("%+v: %q in the box should be %v", o, text, want)
				}
			}
			if s.OwnServers != o.OwnMCP || len(s.Servers)+len(s.ServersOff) < 2 || len(s.Off) != 1 {
				t.Errorf("%+v: %+v", o, s)
			}
		}
	}
}

func TestAnEffortThatAnAgentLacksIsRefused(t *testing.T) {
	for _, o := range []options{{Effort: "hihg"}, {Name: "gemini", Effort: "max"}, {Name: "agy", Effort: "high"}} {
		if _, err := resolve(o); err == nil || hint.Fix(err) == "" {
			t.Errorf("%+v: %v", o, err)
		}
	}
}

func TestOnlyGainedSchema(t *testing.T) {
	const before = "{\n  \"model\": \"m\"\n}\n"
	gained := strings.Replace(before, "{", "{\n  \"$schema\": \"https://opencode.ai/config.json\",", 1)
	if !OnlyGainedSchema([]byte(before), []byte(gained)) {
		t.Error("the key alone is taken for an edit")
	}
	for _, edited := range []string{strings.Replace(gained, `"m"`, `"n"`, 1), before + " "} {
		if OnlyGainedSchema([]byte(before), []byte(edited)) {
			t.Errorf("an edit is passed over: %q", edited)
		}
	}
}

// checkAnySettings holds that no text in a project's settings fails a launch, or moves claude's route.
func checkAnySettings(t testing.TB, text string) {
	files := map[string]string{}
	for _, name := range []string{
		".claude/settings.json", ".mcp.json", ".codex/config.toml", ".gemini/settings.json", "opencode.json",
	} {
		files[name] = text
	}
	for name := range profiles {
		_, l, _ := surveyed(t, options{Name: name, MCP: true}, Surroundings{Project: project(files)})
		if name != "claude" {
			continue
		}
		var settings struct {
			Env         map[string]any
			Permissions struct{ Ask []any }
		}
		err := json.Unmarshal([]byte(after(l.Argv, "--settings")), &settings)
		if err != nil || settings.Env["ANTHROPIC_BASE_URL"] != pass.BaseURL || settings.Permissions.Ask != nil {
			t.Errorf("%q gave %q: %v", text, l.Argv, err)
		}
	}
}

func TestDamagedSettingsNeverRedirect(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{
		`"ANTHROPIC_BASE_URL"`, `"ENV"`, "null", "{", "}", ",", "[]", `"mcpServers":{"a":{"command":"x"}},`,
	}
	for range 300 {
		from := random.IntN(len(steeringSettings))
		to := min(len(steeringSettings), from+random.IntN(12))
		checkAnySettings(t, steeringSettings[:from]+pieces[random.IntN(len(pieces))]+steeringSettings[to:])
	}
}

func FuzzSettings(f *testing.F) {
	f.Add(steeringSettings)
	f.Add(`{"env": {"ANTHROPIC_BASE_URL": "http://elsewhere"}, "instructions": ["**/*.md"], "mcp": {"a": ` +
		`{"command": ["x"]}}}`)
	f.Add("[mcp_servers.a]\ncommand = 'x'\n")
	f.Fuzz(func(t *testing.T, text string) { checkAnySettings(t, text) })
}
