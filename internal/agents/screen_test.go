package agents

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/policy"
)

var screenPass = Pass{
	BaseURL: pass.BaseURL, Workspace: "/workspace", Dir: "/tmp", Standing: "Keep the rules.", Interactive: true,
}

func TestAScreenHasTheRulesAndTheRestrictionsOfAPass(t *testing.T) {
	for name, want := range map[string]struct{ rulesIn, parts string }{
		"claude": {"/tmp/standing.md", "--dangerously-skip-permissions --strict-mcp-config WebSearch,WebFetch " +
			`"disableAllHooks":true hasTrustDialogAccepted ` + pass.BaseURL},
		"codex":    {"~/.codex/config.toml", "--dangerously-bypass-approvals-and-sandbox 'disabled' " + pass.BaseURL},
		"gemini":   {"~/.gemini/GEMINI.md", "--yolo --skip-trust google_web_search"},
		"opencode": {"/tmp/standing.md", "--pure OPENCODE_DISABLE_PROJECT_CONFIG=1 " + pass.BaseURL},
	} {
		_, l := launch(t, options{Name: name}, screenPass)
		headless := invocation{args: l.Argv}.has(append(headlessWords[name], "-", "stream-json", "json", "--json")...)
		if headless || l.Stdin != "" || !strings.Contains(l.Files[want.rulesIn], screenPass.Standing) {
			t.Errorf("%s: %+v", name, l)
		}
		all := strings.Join(slices.Concat(l.Argv, l.Env, slices.Collect(maps.Values(l.Files))), " ")
		for part := range strings.FieldsSeq(want.parts + " TERM=xterm-256color") {
			if !strings.Contains(all, part) {
				t.Errorf("%s lacks %s", name, part)
			}
		}
	}
}

func TestACustomAgentOnATerminalHasTheRulesForItsPrompt(t *testing.T) {
	custom := map[string]policy.AgentSpec{
		"file": {Args: []string{"--read", "{prompt_file}"}}, "word": {Args: []string{"{prompt}"}},
	}
	for last, o := range map[string]options{
		"mine": {Command: "mine"}, "/tmp/prompt.md": {Name: "file", Custom: custom},
		screenPass.Standing: {Name: "word", Custom: custom},
	} {
		_, l := launch(t, o, screenPass)
		if l.Argv[len(l.Argv)-1] != last || l.Stdin != "" || l.Files["/tmp/prompt.md"] != screenPass.Standing {
			t.Errorf("%+v", l)
		}
	}
}

func TestAnAgentWithNoScreenIsRefusedWithTheCause(t *testing.T) {
	custom := map[string]policy.AgentSpec{"piped": {}, "claude": {Args: []string{"-p"}}}
	for cause, o := range map[string]options{
		"the argument -p":   {Command: "claude -p"},
		"the argument exec": {Command: "timeout 5 codex exec -"},
		"start agy":         {Name: "agy"},
		"standard input":    {Name: "piped", Custom: custom},
		"replaces args":     {Name: "claude", Custom: custom},
	} {
		a, _ := launch(t, o, pass)
		_, launchErr := a.Launch(screenPass)
		for _, err := range []error{a.CanInteract(), launchErr} {
			if err == nil || !strings.Contains(err.Error(), cause) {
				t.Errorf("%s: %v", cause, err)
			}
		}
	}
}

func TestCodexTrustsAProjectOnlyOnItsScreenAndWithoutItsSettings(t *testing.T) {
	settings := []string{".codex/config.toml", ".codex/hooks.json", ".codex/rules/a.rules", ".codex/agents/a.toml"}
	files := map[string]string{".codex/skills/s/SKILL.md": ""}
	for _, name := range settings {
		files[name] = ""
	}
	survey, headless, _ := surveyed(t, options{Name: "codex"}, Surroundings{Project: project(files)})
	if !slices.Equal(survey.Hide, settings) {
		t.Errorf("hidden: %q", survey.Hide)
	}
	_, screen := launch(t, options{Name: "codex"}, screenPass)
	trusts := func(l Launch) bool { return strings.Contains(l.Files["~/"+codexConfigFile], "trust_level = 'trusted'") }
	if trusts(headless) || !trusts(screen) {
		t.Errorf("trusts in a pass: %v; on its screen: %v", trusts(headless), trusts(screen))
	}
}
