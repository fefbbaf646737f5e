package agents

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestALinkThatCameWithASkillOrPluginStaysInsideIt(t *testing.T) {
	dir := home(t, map[string]string{
		".aws/credentials": "private words", "notes/diary.md": "private words",
		"clone/.git/HEAD": "x", "clone/shared.md": "shared", "clone/theirs/SKILL.md": "theirs",
		"dotfiles/mine.md": "mine", ".claude/skills/mine/more.md": "more", "cache/kit/a.md": "plugged",
		".claude/settings.json":                  `{"enabledPlugins": {"kit@m": true}}`,
		".claude/plugins/installed_plugins.json": `{"plugins": {"kit@m": [{"installPath": "HOME/cache/kit"}]}}`,
	})
	for name, target := range map[string]string{
		".claude/skills/theirs": "../../clone/theirs", ".claude/skills/mine/SKILL.md": "../../../dotfiles/mine.md",
		"clone/theirs/shared.md": "../shared.md", "clone/theirs/help.md": "../../.aws/credentials",
		"clone/theirs/z": "../.git",
		"cache/kit/b.md": "a.md", "cache/kit/docs": "../../notes",
	} {
		link(t, target, filepath.Join(dir, name))
	}
	s, _, _ := surveyed(t, options{Setup: true}, Surroundings{Home: dir})
	var brought []string
	for _, f := range s.Files {
		brought = append(brought, string(f.Data))
	}
	wantList(t, "brought", brought, "mine", "more", "theirs", "shared", "plugged", "plugged")
	const why = ": it is a link that leads out of its plugin or checkout"
	wantList(t, "left out", s.LeftOut, "~/.claude/skills/theirs/help.md"+why, claudePluginDir+"/0/docs"+why)
}

func TestTheSetupHoldsNoFileOfCredentialsUnderAnyName(t *testing.T) {
	const a = ".claude/skills/a/"
	dir := home(t, map[string]string{
		a + ".env.example": "a sample", a + ".env.local": "hidden", a + ".envrc": "hidden", a + ".npmrc": "hidden",
		"app/.env": "hidden", "work/.credentials.json": "hidden", "work/projects/p.jsonl": "hidden",
		".claude/settings.json": `{"env": {"A": "hidden"}}`, ".codex/config.toml": "a = 'hidden'",
	})
	for name, target := range map[string]string{
		"vars": "app/.env", "work": "work", "claude": ".claude/settings.json", "codex": ".codex/config.toml",
	} {
		link(t, filepath.Join(dir, target), filepath.Join(dir, a, name))
	}
	getenv := func(name string) string { return map[string]string{"CLAUDE_CONFIG_DIR": dir + "/work"}[name] }
	s, _, _ := surveyed(t, options{Setup: true, Getenv: getenv}, Surroundings{Home: dir})
	if len(s.Files) != 1 || string(s.Files[0].Data) != "a sample" || len(s.LeftOut) != 8 {
		t.Errorf("brought %d files, and left out %q", len(s.Files), s.LeftOut)
	}
}

func TestACredentialInsideAnMCPServersSettingStaysOut(t *testing.T) {
	const token = "q8Zr4LmW2xT7"
	for settings, want := range map[string]bool{
		`"args": ["mcp-remote", "--header", "Authorization: Bearer ` + token + `"]`:     false,
		`"args": ["https://a.test/sse?v=1&access_token=` + token + `"]`:                 false,
		`"args": ["--config", "{\"apiKey\": \"` + token + `\"}"]`:                       false,
		`"args": ["-c", "MODE=a DB_PASSWORD=` + token + ` server"]`:                     false,
		`"command": "API_KEY=` + token + ` server"`:                                     false,
		`"env": {"MCP_HEADERS": "{\"Authorization\": \"Bearer ` + token + `\"}"}`:       false,
		`"env": {"GITHUB_PAT": "` + token + `"}`:                                        false,
		`"env": {"SITE_COOKIE": "a=` + token + `"}`:                                     false,
		`"env": {"APP_SECRET": "/` + token + `"}`:                                       false,
		`"args": ["--header", "Authorization: Bearer ${MY_HEADER}", "` + token + `"]`:   true,
		`"args": ["--key-file=/etc/` + token + `"], "env": {"DATA_PATH": "/some/path"}`: true,
		`"env": {"SECRET_FILE": "/etc/` + token + `"}`:                                  true,
	} {
		dir := home(t, map[string]string{
			".claude.json": `{"mcpServers": {"s": {"command": "server", ` + settings + `}}}`,
		})
		s, _, all := surveyed(t, options{MCP: true, OwnMCP: true}, Surroundings{Home: dir})
		if strings.Contains(all, token) != want || (len(s.LeftOut) == 0) != want {
			t.Errorf("%s: in the box should be %v; left out: %q", settings, want, s.LeftOut)
		}
	}
}
