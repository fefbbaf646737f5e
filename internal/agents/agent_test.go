package agents

import (
	"encoding/json"
	"os/exec"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"

	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/policy"
)

var pass = Pass{
	BaseURL: "http://127.0.0.1:8787", Prompt: "Do it; $(false) `x` '{model}\"", Workspace: "/workspace", Dir: "/tmp",
}

func launch(t *testing.T, o options, p Pass) (*Agent, Launch) {
	t.Helper()
	a, err := resolve(o)
	if err != nil {
		t.Fatal(err)
	}
	l, err := a.Launch(p)
	if err != nil {
		t.Fatal(err)
	}
	return a, l
}

func after(argv []string, flag string) string {
	if i := slices.Index(argv, flag); i >= 0 && i+1 < len(argv) {
		return argv[i+1]
	}
	return ""
}

func TestEveryBuiltInAgentGetsThePromptOnceAndValidSettings(t *testing.T) {
	if got := strings.Join(knownNames(nil), " "); got != "agy claude codex cursor-agent gemini opencode" {
		t.Errorf("agents: %s", got)
	}
	p := pass
	p.Session = "s-1"
	for _, name := range knownNames(nil) {
		for _, search := range []bool{false, true} {
			a, l := launch(t, options{Name: name, Model: "m-1[1m]", HostedSearch: search}, p)
			if l.Argv[0] != name || (l.Stdin == p.Prompt) == slices.Contains(l.Argv, p.Prompt) {
				t.Errorf("%s: argv %q, stdin %q", name, l.Argv, l.Stdin)
			}
			if !slices.Contains(l.Argv, "s-1") || len(a.SessionDirs) == 0 {
				t.Errorf("%s does not resume: %q", name, l.Argv)
			}
			if !strings.Contains(strings.Join(l.Argv, " ")+l.Files["~/.codex/config.toml"], "m-1[1m]") {
				t.Errorf("%s is not told the model", name)
			}
			for path, content := range l.Files {
				var v map[string]any
				if (strings.HasSuffix(path, ".json") && !json.Valid([]byte(content))) ||
					(strings.HasSuffix(path, ".toml") && toml.Unmarshal([]byte(content), &v) != nil) {
					t.Errorf("%s is malformed:\n%s", path, content)
				}
			}
			for _, v := range l.Env {
				if _, value, _ := strings.Cut(v, "="); value[0] == '{' && !json.Valid([]byte(value)) {
					t.Errorf("malformed: %s", v)
				}
			}
		}
	}
}

func TestARepositoryCannotRedirectClaude(t *testing.T) {
	for _, hooks := range []bool{false, true} {
		_, l := launch(t, options{RequireHooks: hooks}, pass)
		var settings struct {
			DisableAllHooks bool
			Env             map[string]string
		}
		if err := json.Unmarshal([]byte(after(l.Argv, "--settings")), &settings); err != nil {
			t.Fatal(err)
		}
		if settings.Env["ANTHROPIC_BASE_URL"] != pass.BaseURL || after(l.Argv, "--model") != "sonnet" ||
			!slices.Contains(l.Argv, "--strict-mcp-config") {
			t.Errorf("not pinned: %q", l.Argv)
		}
		if slices.Contains(l.Argv, "--bare") || slices.Contains(l.Argv, "--setting-sources") {
			t.Errorf("CLAUDE.md would not load: %q", l.Argv)
		}
		if settings.DisableAllHooks == hooks || slices.Contains(l.Argv, "--dangerously-skip-permissions") == hooks ||
			slices.Contains(l.Argv, "--allowedTools") != hooks {
			t.Errorf("hooks required %v: %q", hooks, l.Argv)
		}
	}
}

func TestHostedSearchIsOffUnlessAllowed(t *testing.T) {
	for name, off := range map[string]string{
		"claude": "WebSearch", "codex": `web_search = 'disabled'`, "gemini": "google_web_search",
	} {
		for _, search := range []bool{false, true} {
			_, l := launch(t, options{Name: name, HostedSearch: search}, pass)
			all := strings.Join(l.Argv, " ")
			for _, content := range l.Files {
				all += content
			}
			if strings.Contains(all, off) == search {
				t.Errorf("%s with search %v: %s", name, search, all)
			}
		}
	}
}

func TestAPromptArgumentIsNeverAFlagOrTooLong(t *testing.T) {
	for _, prompt := range []string{"--help", "a\x00b", strings.Repeat("x", 200<<10)} {
		p := pass
		p.Prompt = prompt
		_, l := launch(t, options{Name: "cursor-agent"}, p)
		arg := l.Argv[len(l.Argv)-1]
		if arg[0] == '-' || len(arg) > maxArgument || strings.ContainsRune(arg, 0) ||
			(!strings.Contains(arg, prompt) && !strings.Contains(arg, "/tmp/prompt.md")) {
			t.Errorf("%.20q became %.80q", prompt, arg)
		}
	}
}

func TestASessionIDCannotBeAFlag(t *testing.T) {
	a, _ := launch(t, options{}, pass)
	p := pass
	p.Session = "--bare"
	if _, err := a.Launch(p); err == nil {
		t.Error("accepted")
	}
}

func TestCursorAgentHoldsItsOwnKey(t *testing.T) {
	getenv := func(name string) string { return map[string]string{"CURSOR_AGENT_BIN": "/opt/c/agent"}[name] }
	a, l := launch(t, options{Name: "cursor-agent", Getenv: getenv}, pass)
	if l.Argv[0] != "/opt/c/agent" || a.Provider != "none" || len(a.Hosts) == 0 ||
		!slices.Equal(a.KeyEnv, []string{"CURSOR_API_KEY"}) {
		t.Errorf("%+v %q", a, l.Argv)
	}
}

func TestOpenCodeProviderFollowsTheModel(t *testing.T) {
	for _, c := range [][4]string{
		{"", "", "anthropic/claude-sonnet-4-6", "anthropic"},
		{"google/g", "", "google/g", "gemini"},
		{"gpt-x", "openai", "openai/gpt-x", "openai"},
	} {
		a, _ := launch(t, options{Name: "opencode", Model: c[0], Provider: c[1]}, pass)
		if a.Model != c[2] || a.Provider != c[3] {
			t.Errorf("%q: got %s from %s", c, a.Model, a.Provider)
		}
	}
}

func TestConfigAddsAndOverridesAgents(t *testing.T) {
	var config struct{ Agents map[string]policy.AgentSpec }
	err := toml.NewDecoder(strings.NewReader(`
[agents.mine]
provider = "openai"
args = ["--base={base_url}/v1", "--file", "{prompt_file}"]
[agents.claude]
model = "opus"
needs_bash = false
no_search_args = []
env = { EXTRA = "1" }
`)).DisallowUnknownFields().Decode(&config)
	if err != nil {
		t.Fatal(err)
	}
	a, l := launch(t, options{Name: "mine", Custom: config.Agents}, pass)
	want := []string{"mine", "--base=" + pass.BaseURL + "/v1", "--file", "/tmp/prompt.md"}
	if !slices.Equal(l.Argv, want) || a.Format != Plain || a.CanResume {
		t.Errorf("%+v %q", a, l.Argv)
	}
	a, l = launch(t, options{Custom: config.Agents}, pass)
	if a.NeedsBash || after(l.Argv, "--model") != "opus" || slices.Contains(l.Argv, "WebSearch,WebFetch") ||
		!slices.Contains(l.Env, "EXTRA=1") || !slices.Contains(l.Env, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1") {
		t.Errorf("%q %q", l.Argv, l.Env)
	}
	_, l = launch(t, options{}, pass)
	if slices.Contains(l.Env, "EXTRA=1") {
		t.Error("the override changed the built-in table")
	}
}

func TestEveryKeyCanBeOverridden(t *testing.T) {
	var s policy.AgentSpec
	for _, field := range reflect.ValueOf(&s).Elem().Fields() {
		for _, value := range []any{"x", new(true), []string{"x"}, map[string]string{"x": "y"}} {
			if v := reflect.ValueOf(value); v.Type() == field.Type() {
				field.Set(v)
			}
		}
	}
	if got := overlay(s, policy.AgentSpec{}); !reflect.DeepEqual(got, s) {
		t.Errorf("got %+v, want %+v", got, s)
	}
}

func TestBadOptionsAreRefusedWithAFix(t *testing.T) {
	custom := func(s policy.AgentSpec) options {
		return options{Name: "x", Custom: map[string]policy.AgentSpec{"x": s}}
	}
	for want, o := range map[string]options{
		"unknown agent":     {Name: "claud"},
		"unknown provider":  {Provider: "other"},
		`"a\",\"b" is not`:  {Model: `a","b`},
		`"--bare" is not`:   {Model: "--bare"},
		"blank":             {Command: " "},
		"runs claude":       {Name: "codex", Command: "claude -p"},
		"not served":        {Name: "opencode", Provider: "openai"},
		"skips permissions": {Command: "claude -p --dangerously-skip-permissions", RequireHooks: true},
		"unknown format":    custom(policy.AgentSpec{Format: "xml"}),
		"under HOME":        custom(policy.AgentSpec{HomeFiles: map[string]string{"../a": ""}}),
		"variable's name":   custom(policy.AgentSpec{Env: map[string]string{"A=B": ""}}),
		"cannot fill":       custom(policy.AgentSpec{Args: []string{"{colour}"}}),
		"shell line":        custom(policy.AgentSpec{Binary: "/bin/bash", Args: []string{"-lc", "tool {model}"}}),
	} {
		if _, err := resolve(o); err == nil || !strings.Contains(err.Error(), want) || hint.Fix(err) == "" {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestACommandRunsAsTyped(t *testing.T) {
	const command = `cat; echo " {model} $RALPH_PROMPT $RALPH_MODEL"`
	a, l := launch(t, options{Command: command, Model: "m"}, pass)
	cmd := exec.Command(l.Argv[0], l.Argv[1:]...)
	cmd.Env, cmd.Stdin = l.Env, strings.NewReader(l.Stdin)
	out, err := cmd.Output()
	if want := pass.Prompt + " {model} /tmp/prompt.md m\n"; err != nil || string(out) != want {
		t.Errorf("got %q, %v", out, err)
	}
	if a.Name != "" || a.Provider != "none" || a.Format != Plain || len(a.Warnings) > 0 {
		t.Errorf("%+v", a)
	}
}

func TestAWrapperGetsTheSetUpOfTheAgentThatItHides(t *testing.T) {
	a, wrapped := launch(t, options{Name: "claude", Command: "./wrapper"}, pass)
	_, typed := launch(t, options{Command: "claude -p"}, pass)
	if a.Program != "claude" || a.Provider != "anthropic" || len(a.Warnings) > 0 {
		t.Errorf("got %+v", a)
	}
	if !slices.Equal(wrapped.Argv, []string{"sh", "-c", "./wrapper"}) || !slices.Equal(wrapped.Env, typed.Env) {
		t.Errorf("got %q with %q; want the variables %q", wrapped.Argv, wrapped.Env, typed.Env)
	}
}

func TestAKnownAgentInACommand(t *testing.T) {
	const claude = "claude -p --dangerously-skip-permissions"
	for _, c := range []struct {
		command, name string
		format        Format
		warning       string
	}{
		{claude, "claude", Plain, ""},
		{`cat "$RALPH_PROMPT" | A=1 timeout 5m /usr/bin/` + claude + " \\\n --verbose --output-format=stream-json 2>&1",
			"claude", Claude, ""},
		{claude + " --verbose --output-format stream-json | jq .", "claude", Plain, ""},
		{claude + " --verbose --output-format stream-json >log", "claude", Plain, ""},
		{claude + " --output-format stream-json", "claude", Claude, "--verbose"},
		{claude + " --continue", "claude", Plain, "--same-session"},
		{`claude -p "$(cat PROMPT.md)"`, "claude", Plain, "approve"},
		{`cd sub && bash -c 'codex exec --json --full-auto -'`, "codex", Codex, "sandbox"},
		{"gemini --yolo", "gemini", Plain, "--skip-trust"},
		{"opencode", "opencode", Plain, "no terminal"},
		{`echo claude "; codex" > gemini # agy`, "", Plain, ""},
		{"./claude-wrapper.sh", "", Plain, ""},
	} {
		a, l := launch(t, options{Command: c.command}, pass)
		warnings := strings.Join(a.Warnings, "\n")
		if a.Name != c.name || a.Format != c.format || !strings.Contains(warnings, c.warning) ||
			(c.warning == "" && warnings != "") {
			t.Errorf("%s: agent %q, format %s, warnings %q", c.command, a.Name, a.Format, warnings)
		}
		if c.name != "" {
			usual, own := launch(t, options{Name: c.name}, pass)
			if a.Provider != usual.Provider || !slices.Equal(l.Env, own.Env) || !reflect.DeepEqual(l.Files, own.Files) {
				t.Errorf("%s lacks the usual set-up", c.command)
			}
		}
	}
}

func TestBuiltInArgumentsDrawNoWarning(t *testing.T) {
	for _, name := range knownNames(nil) {
		_, l := launch(t, options{Name: name}, pass)
		if got := (invocation{agent: name, args: l.Argv[1:]}).warnings(options{}); len(got) > 0 {
			t.Error(got)
		}
	}
}

func FuzzCommand(f *testing.F) {
	f.Add(`A=1 bash -c 'claude -p "$(cat x)" 2>&1 | tee' && \`)
	f.Fuzz(func(t *testing.T, command string) {
		if a, err := resolve(options{Command: command}); err == nil && command != "" {
			if l, _ := a.Launch(pass); !slices.Equal(l.Argv, []string{"sh", "-c", command}) {
				t.Errorf("%q became %q", command, l.Argv)
			}
		}
	})
}
