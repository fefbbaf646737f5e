package agents

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/egress"
	"github.com/ralph-box/ralph-box/policy"
)

const (
	bedrock = "CLAUDE_CODE_USE_BEDROCK=1 AWS_REGION=eu-west-1 AWS_BEARER_TOKEN_BEDROCK=key "
	arn     = "arn:aws:bedrock:eu-west-1:123456789012:application-inference-profile/abc123"
	azure   = "AZURE_OPENAI_ENDPOINT=https://mine.example AZURE_OPENAI_API_KEY=key "
)

// trouble is the first error on the way to the routes.
func (g given) trouble(t *testing.T) error {
	cfg, env, err := g.load()
	if err != nil {
		return err
	}
	set, err := Choose(cfg, env)
	if err == nil {
		_, err = set.Routes(t.Context())
	}
	return err
}

func TestAShellThatIsSetUpNeedsNothingMore(t *testing.T) {
	const (
		runtime = " at https://bedrock-runtime.eu-west-1.amazonaws.com"
		usual   = "claude (claude-sonnet-5-6) as eu.anthropic.claude-sonnet-5-6" + runtime
	)
	for g, want := range map[given]string{
		{env: bedrock + "ANTHROPIC_API_KEY=k"}:    usual,
		{env: bedrock + "ANTHROPIC_MODEL=" + arn}: "claude (abc123) as " + arn + runtime,
		{env: bedrock + "ANTHROPIC_DEFAULT_OPUS_MODEL=global.anthropic.claude-opus-4-6-v1[1m]"}: "claude " +
			"(claude-opus-4-6[1m]) as global.anthropic.claude-opus-4-6-v1" + runtime,
		{env: bedrock + "ANTHROPIC_MODEL=opus ANTHROPIC_DEFAULT_HAIKU_MODEL=" + arn,
			project: "model = 'haiku'"}: "claude (abc123) as " + arn + runtime,
		{env: bedrock, flags: "agent=opencode model=us.anthropic.claude-opus-5"}: "opencode " +
			"(anthropic/us.anthropic.claude-opus-5) as us.anthropic.claude-opus-5" + runtime,
		{env: bedrock, user: "upstream = 'https://plain.example'"}: usual,
		{env: "AWS_REGION=eu-west-1", user: "provider = 'bedrock'\nproviders.bedrock.key_command = 'echo key'",
			project: "provider = 'anthropic'"}: usual,

		{env: azure}:                      "codex (gpt-6.3-astra) as gpt-6.3-astra at https://mine.example",
		{env: azure + "OPENAI_API_KEY=k"}: "codex (gpt-6.3-astra) as gpt-6.3-astra at https://api.openai.com/v1",
		{env: "GOOGLE_GENAI_USE_VERTEXAI=true GOOGLE_API_KEY=k GEMINI_MODEL=m"}: "gemini (m) " +
			"as m at https://aiplatform.googleapis.com",
		{flags: "provider=ollama model=qwen3:8b"}: "claude (qwen3:8b) as qwen3:8b at http://127.0.0.1:11434",
	} {
		set := g.choose(t)
		routes, err := set.Routes(t.Context())
		if err != nil {
			t.Errorf("%+v: %v", g, err)
			continue
		}
		id, err := routes[0].ModelID(set.Main.ModelID())
		if got := fmt.Sprintf("%s as %s at %s", Describe(set.Main), id, routes[0].Upstream); got != want {
			t.Errorf("%+v: got %s, %v", g, got, err)
		}
	}
}

func TestClaudeOnACloudGetsPlainNamesAndNoBetas(t *testing.T) {
	a := given{env: bedrock + "ANTHROPIC_MODEL=" + arn +
		" ANTHROPIC_DEFAULT_OPUS_MODEL=eu.anthropic.claude-opus-4-5-20251101-v1:0"}.choose(t).Main
	launch, err := a.Launch(Pass{Dir: "/tmp"})
	for _, want := range []string{
		"ANTHROPIC_DEFAULT_OPUS_MODEL=claude-opus-4-5", "ANTHROPIC_DEFAULT_HAIKU_MODEL=abc123",
		"CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS=1",
	} {
		if !slices.Contains(launch.Env, want) || strings.Contains(fmt.Sprint(launch), "123456789012") {
			t.Errorf("%s: got %q, %v", want, launch.Env, err)
		}
	}
}

func TestAProjectCannotChooseWhereTheCredentialGoes(t *testing.T) {
	for project, want := range map[string]string{
		"provider = 'ollama'":                                                      "only you choose a cloud",
		"providers.bedrock.key_command = 'true'":                                   "providers",
		"model = '" + arn + "'":                                                    "the project's file names a model",
		"model = 'global.anthropic.claude-opus-5'":                                 "the project's file names a model",
		"review = true\nreview_model = '" + arn + "'":                              "the project's file names a model",
		"preset = 'p'\n[[presets.p.steps]]\nkind = 'build'\nmodel = '" + arn + "'": "the project's file names a model",
	} {
		wantError(t, given{env: bedrock, project: project}.trouble(t), want)
	}
	wantError(t, given{env: "GEMINI_API_KEY=k", user: "provider = 'bedrock'", project: "agent = 'gemini'"}.trouble(t),
		"bedrock does not serve")
}

func TestACloudsCredentialGoesOnlyToAnUpstreamThatWasNamedForIt(t *testing.T) {
	const (
		flag = "upstream=https://other.example"
		file = "upstream = 'https://other.example'\n"
	)
	for g, want := range map[given]string{
		{env: bedrock + "ANTHROPIC_API_KEY=k", flags: flag}:   "unset CLAUDE_CODE_USE_BEDROCK",
		{env: azure, flags: "agent=codex " + flag}:            "unset AZURE_OPENAI_ENDPOINT",
		{env: bedrock, flags: "provider=bedrock", user: file}: "--upstream https://bedrock-runtime.eu-west-1",
		{flags: "provider=ollama model=m", user: file}:        "--upstream http://127.0.0.1:11434",
	} {
		wantError(t, g.trouble(t), want)
	}
	for _, g := range []given{
		{env: bedrock, flags: "provider=bedrock " + flag},
		{env: bedrock, flags: flag, user: "provider = 'bedrock'"},
		{env: bedrock, user: file + "provider = 'bedrock'"},
		{env: bedrock + "ANTHROPIC_BEDROCK_BASE_URL=https://other.example", flags: "provider=bedrock",
			user: "upstream = 'https://plain.example'"},
	} {
		routes, err := g.choose(t).Routes(t.Context())
		if err != nil || routes[0].Upstream != "https://other.example" {
			t.Errorf("%+v: got %v, %v", g, routes, err)
		}
	}
}

func TestACloudsSetUpIsNotPassedIn(t *testing.T) {
	home := t.TempDir()
	if err := os.Symlink(home+"/.aws", home+"/link"); err != nil || os.Mkdir(home+"/.aws", 0o700) != nil {
		t.Fatal(err)
	}
	env := bedrock + "AWS_SECRET_ACCESS_KEY=other HOME=" + home
	for _, user := range []string{
		"env = ['AWS_SECRET_ACCESS_KEY']", "env = ['AWS_SECRET_ACCESS_KEY=other']", "env = ['CLAUDE_CODE_USE_BEDROCK']",
		"copy_in = ['~/.aws/sso']", "copy_in = ['~/link']", "copy_in = ['" + home + "']",
	} {
		wantError(t, given{env: env, user: user}.trouble(t), "the gateway signs in outside the box")
	}
	harmless := given{env: env, user: "env = ['AWS_SECRET_ACCESS_KEY=test']\ncopy_in = ['~/.awsome']"}
	if err := harmless.trouble(t); err != nil {
		t.Error(err)
	}
}

func TestTheMachinesPolicyCoversEveryRegion(t *testing.T) {
	g := given{
		env:     "CLAUDE_CODE_USE_VERTEX=1 CLAUDE_CODE_SKIP_VERTEX_AUTH=1 CLOUD_ML_REGION=eu GCLOUD_PROJECT=mine",
		machine: "upstreams = ['https://aiplatform.eu.rep.googleapis.com']",
	}
	if err := g.trouble(t); err != nil {
		t.Error(err)
	}
	g.env += " VERTEX_REGION_CLAUDE_HAIKU_4_5=us-east5"
	wantError(t, g.trouble(t), "us-east5-aiplatform.googleapis.com is not among those allowed")
}

func TestEveryProviderOfTheSettingHasARow(t *testing.T) {
	i := slices.IndexFunc(policy.Settings(), func(s policy.Setting) bool { return s.Key == "provider" })
	_, list, _ := strings.Cut(policy.Settings()[i].Usage, ": ")
	list, _, _ = strings.Cut(list, " or none")
	for name := range strings.SplitSeq(list, ", ") {
		a := given{flags: "agent-cmd=true provider=" + name}.choose(t).Main
		if apis := egress.Service(name).APIs(); len(apis) == 0 || a.Provider != string(apis[0]) {
			t.Errorf("%s serves %v, and a command gets %s", name, apis, a.Provider)
		}
	}
	wantError(t, given{user: "provider = 'ollama'"}.trouble(t), "name one of its models")
}
