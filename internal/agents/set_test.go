package agents

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/egress"
	"github.com/ralph-box/ralph-box/egress/prices"
	"github.com/ralph-box/ralph-box/internal/environ"
	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/policy"
)

// given is an operator's set-up. Flags and variables are NAME=value, separated by spaces.
type given struct{ flags, env, user, project, machine string }

func (g given) load() (policy.Config, environ.List, error) {
	env := environ.List(append(strings.Fields(g.env), "PATH="+os.Getenv("PATH")))
	src := policy.Sources{Getenv: env.Get, User: policy.File{Name: "config.toml", Data: []byte(g.user)},
		Project: policy.File{Name: "box.toml", Data: []byte(g.project)},
		Machine: policy.File{Name: "policy.toml", Data: []byte(g.machine)}}
	for flag := range strings.FieldsSeq(g.flags) {
		name, value, _ := strings.Cut(flag, "=")
		src.Flags = append(src.Flags, policy.Flag{Name: name, Value: value})
	}
	cfg, err := policy.Load(src)
	return cfg, env, err
}

func (g given) choose(t *testing.T) *Set {
	t.Helper()
	cfg, env, err := g.load()
	if err != nil {
		t.Fatalf("%+v: %v", g, err)
	}
	c, err := Choose(cfg, env)
	if err != nil {
		t.Fatalf("%+v: %v", g, err)
	}
	return c
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error()+hint.Fix(err), text) {
		t.Errorf("want an error with %q, got %v", text, err)
	}
}

func TestTheAgentFollowsTheCredential(t *testing.T) {
	for g, want := range map[given]string{
		{}:                        "claude (sonnet)",
		{env: "OPENAI_API_KEY=k"}: "codex (gpt-6.3-astra)",
		{env: "OPENAI_API_KEY=k ANTHROPIC_API_KEY=k"}:          "claude (sonnet)",
		{user: "[providers.gemini]\nkey_command = 'exit 1'"}:   "gemini (gemini-3.8-flash)",
		{env: "ANTHROPIC_API_KEY=k", flags: "provider=openai"}: "codex (gpt-6.3-astra)",
		{user: "[agents.claude]\nmodel = 'opus'"}:              "claude (opus)",
		{flags: "agent-cmd=true"}:                              "the agent command",
	} {
		if got := Describe(g.choose(t).Main); got != want {
			t.Errorf("%+v: got %s, want %s", g, got, want)
		}
	}
}

func TestEveryDefaultModelHasAPrice(t *testing.T) {
	for _, name := range knownNames(nil) {
		a := given{flags: "agent=" + name}.choose(t).Main
		model := strings.TrimPrefix(a.Model, a.Provider+"/")
		if model == "sonnet" {
			model = "claude-sonnet-5-6" // as the pinned CLI resolves it
		}
		if _, known := prices.Lookup(a.Provider, model); !known && model != "" {
			t.Errorf("%s's %s has no price", name, model)
		}
	}
}

func TestKeysComeFromAVariableAFileOrACommand(t *testing.T) {
	home := t.TempDir()
	for name, text := range map[string]string{
		"key": "\ufeffsk-ant-oat-file \r\nlogin: me\r\n", "empty": "\n", "huge": strings.Repeat("k", 64<<10+1),
	} {
		if err := os.WriteFile(filepath.Join(home, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for _, c := range []struct{ line, env, key, fault string }{
		{line: `key_file = "~/key"`, key: "sk-ant-oat-file"},
		{line: `key_command = "echo in $PWD; echo more"`, key: "in /"},
		{line: `key_command = "exit 1"`, env: "ANTHROPIC_API_KEY=variable", key: "variable"},
		{line: `key_command = "echo half; exit 3"`, fault: "exit status 3"},
		{line: `key_file = "~/empty"`, fault: "no credential"},
		{line: `key_file = "~/huge"`, fault: "no credential"},
		{line: `key_file = "~/missing"`, fault: "no such file"},
	} {
		routes, err := given{
			user: "[providers.anthropic]\n" + c.line, env: "HOME=" + home + " " + c.env,
		}.choose(t).Routes(t.Context())
		if c.fault != "" {
			wantError(t, err, c.fault)
		} else if err != nil || routes[0].Credential.Reveal() != c.key ||
			(routes[0].Credential.Kind == egress.Subscription) != strings.HasPrefix(c.key, "sk-ant-oat") {
			t.Errorf("%s: got %v, %v", c.line, routes, err)
		}
	}
}

func TestAKeyGoesOnlyToTheUpstreamMeantForIt(t *testing.T) {
	const keys = "ANTHROPIC_API_KEY=a OPENAI_API_KEY=o"
	routes, err := given{
		env: keys, flags: "upstream=https://relay.example review=true review-agent=codex",
	}.choose(t).Routes(t.Context())
	if err != nil || len(routes) != 2 || routes[0].Upstream != "https://relay.example" ||
		routes[1].Upstream != "https://api.openai.com/v1" {
		t.Errorf("got %v, %v", routes, err)
	}
	for g, fault := range map[given]string{
		{
			env: keys, user: `upstream = "https://relay.example"`, project: `agent = "codex"`,
		}: "the project's file chooses",
		{
			env: keys + " ANTHROPIC_BASE_URL=http://relay.example",
		}: "unencrypted",
		{
			env: keys + " ANTHROPIC_BASE_URL=https://other.example", machine: `upstreams = ["https://relay.example"]`,
		}: "not among those allowed",
		{
			env: keys, flags: "review=true review-agent=codex", machine: `upstreams = ["https://api.anthropic.com"]`,
		}: "not among those allowed",
	} {
		_, err := g.choose(t).Routes(t.Context())
		wantError(t, err, fault)
	}
}

func TestRegistryTokens(t *testing.T) {
	const user = "[[registry_tokens]]\norigin = 'https://a.example'\nvariable = 'A'\nusername = 'ci'\n" +
		"[[registry_tokens]]\norigin = 'https://b.example'\ncommand = 'echo second'\n"
	tokens, err := given{user: user, env: "A=first", flags: "registries=npm"}.choose(t).RegistryTokens(t.Context())
	if a, b := Spellings(tokens["https://a.example"]), Spellings(tokens["https://b.example"]); err != nil ||
		!slices.Equal(a, []string{"Basic Y2k6Zmlyc3Q=", "Y2k6Zmlyc3Q=", "first"}) ||
		!slices.Equal(b, []string{"second"}) {
		t.Errorf("got %q, %q, %v", a, b, err)
	}
	_, err = given{user: user, flags: "registries=npm"}.choose(t).RegistryTokens(t.Context())
	wantError(t, err, "A, the token for https://a.example, is not set")
	if tokens, err := (given{user: user}).choose(t).RegistryTokens(t.Context()); len(tokens) > 0 || err != nil {
		t.Errorf("a run with no registries read %v, %v", tokens, err)
	}
}

func TestAnAgentHoldsItsOwnKeyOnlyByTheOperatorsChoice(t *testing.T) {
	const key, project = "CURSOR_API_KEY=k", `agent = "cursor-agent"`
	for g, fault := range map[given]string{
		{env: key, project: project}: "--allow-host '*.cursor.sh'",
		{
			env: key, project: project, flags: "allow-host=other.example",
		}: "not metered",
		{
			project: project, flags: "allow-host=*.cursor.sh",
		}: "set CURSOR_API_KEY",
		{
			env: key, project: project, flags: "allow-host=*.cursor.sh", machine: "[exceptions]\nenv = false",
		}: "forbidden",
		{env: key, project: project, flags: "allow-host=*.cursor.sh allow-host=*.cursorapi.com"}: "",
		{project: project, flags: "allow-host=relay.example env=" + key}:                         "",
	} {
		c := g.choose(t)
		if own, err := c.OwnKey(c.Main); fault != "" {
			wantError(t, err, fault)
		} else if err != nil || !slices.Equal(own, []string{key}) {
			t.Errorf("%+v: got %q, %v", g, own, err)
		}
	}
}
