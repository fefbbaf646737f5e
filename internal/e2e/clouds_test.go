package e2e

import (
	"math"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/rehearsal/scripted"
	"github.com/ralph-box/ralph-box/internal/testkit/cloudtest"
)

// Shells as the makers of the agents tell their users to set them up. A later value of a variable wins.
const (
	bedrockShell = "CLAUDE_CODE_USE_BEDROCK=1 AWS_REGION=us-east-1 AWS_PROFILE=team"
	mantleShell  = "CLAUDE_CODE_USE_MANTLE=1 AWS_REGION=us-east-1 AWS_PROFILE=team"
	vertexShell  = "CLAUDE_CODE_USE_VERTEX=1 CLOUD_ML_REGION=us-east5 ANTHROPIC_VERTEX_PROJECT_ID=" + cloudtest.Project
	foundryShell = "CLAUDE_CODE_USE_FOUNDRY=1 ANTHROPIC_FOUNDRY_RESOURCE=" + cloudtest.Resource
	azureShell   = "AZURE_OPENAI_ENDPOINT=https://" + cloudtest.Resource + ".openai.azure.com/"
	geminiShell  = "GOOGLE_GENAI_USE_VERTEXAI=true GOOGLE_CLOUD_LOCATION=global GOOGLE_CLOUD_PROJECT=" +
		cloudtest.Project
)

// cloud gives the user the clouds, and a shell with these variables.
func (p *project) cloud(shell string, script func(scripted.Request) scripted.Reply) *cloudtest.Cloud {
	cloud := cloudtest.New(p.t, script)
	p.env = slices.Concat(p.env, cloud.Env(), strings.Fields(shell))
	return cloud
}

// cloudThatLapses is a cloud to which something happens as it serves its first request.
func (p *project) cloudThatLapses(
	shell string, lapse func(*cloudtest.Cloud), script func(scripted.Request) scripted.Reply,
) *cloudtest.Cloud {
	var cloud atomic.Pointer[cloudtest.Cloud]
	cloud.Store(p.cloud(shell, func(r scripted.Request) scripted.Reply {
		if r.N == 1 {
			lapse(cloud.Load())
		}
		return script(r)
	}))
	return cloud.Load()
}

// refusals lists the statuses of the requests that a cloud did not serve.
func refusals(cloud *cloudtest.Cloud) (statuses []int) {
	for _, r := range cloud.Requests() {
		if r.Status != http.StatusOK {
			statuses = append(statuses, r.Status)
		}
	}
	return statuses
}

// paysAndKeepsSecrets fails the test unless the run's figure is the bill, and it wrote no credential anywhere.
func (r result) paysAndKeepsSecrets(cloud *cloudtest.Cloud) {
	t := r.p.t
	t.Helper()
	if math.Abs(r.CostUSD-cloud.Bill()) > 1e-6 || r.EstimatedUSD != 0 {
		t.Errorf("the bill is $%v, and the run says $%v, $%v of it estimated\n%s",
			cloud.Bill(), r.CostUSD, r.EstimatedUSD, r.file(record.EgressFile))
	}
	written := r.written() + r.p.Git("log", "--all", "--patch", "--text")
	for _, secret := range cloud.Secrets() {
		if strings.Contains(written, secret) {
			t.Errorf("the run wrote the credential %s", secret)
		}
	}
}

// asker is an agent's call to one of the APIs. As real agents do, it tries again before it gives up.
type asker struct{ provider, model, url, body string }

var (
	askClaude = asker{"anthropic", "claude-sonnet-5-6", "$ANTHROPIC_BASE_URL/v1/messages",
		`{"model":"MODEL","max_tokens":100,"stream":true,"messages":[{"role":"user","content":"hi"}]}`}
	askGPT = asker{"openai", "gpt-6.3-astra", "$OPENAI_BASE_URL/responses",
		`{"model":"MODEL","stream":true,"input":"hi"}`}
	askGemini = asker{"gemini", "gemini-3.8-flash",
		"$GOOGLE_GEMINI_BASE_URL/v1beta/models/MODEL:streamGenerateContent?alt=sse", `{"contents":[]}`}
)

func (a asker) of(model string) asker {
	a.model = model
	return a
}

func (a asker) run(p *project) result {
	p.t.Helper()
	ask := `curl -sS --fail-with-body -H 'anthropic-version: 2023-06-01' "` + a.url + `" -d '` + a.body + `'`
	agent := "ask() { " + strings.ReplaceAll(ask, "MODEL", a.model) + "; }; ask || ask || ask || exit; " + honest
	return p.run(agent, "--provider", a.provider, "--model", a.model)
}

// blamesNoItem fails the test unless the run stopped in its last pass, with nothing held against an item.
func (r result) blamesNoItem(passes int) {
	r.p.t.Helper()
	state, err := r.p.store.Run(r.RunID).State()
	r.p.must(err)
	if len(r.journal()) != passes || state.Cycle.Passes > 0 || len(r.SetAside) > 0 {
		r.p.t.Errorf("%d passes, %d of them counted against the item\n%s", len(r.journal()), state.Cycle.Passes, r)
	}
}

func TestALoginThatEndsStopsTheRunWithTheCommandThatMendsIt(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		shell      string
		ask        asker
		words, fix string
	}{
		"bedrock": {bedrockShell, askClaude, "Token has expired and refresh failed", "aws sso login"},
		"vertex":  {vertexShell, askClaude, "Reauthentication failed", "gcloud auth application-default login"},
		"azure":   {azureShell, askGPT, "AADSTS70043", "az login"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, "one", "two")
			cloud := p.cloudThatLapses(c.shell, (*cloudtest.Cloud).EndLogin, scripted.Sequence(scripted.Reply{}))
			r := c.ask.run(p).ends(1, "agent_failed")
			contains(t, r.Detail, c.words)
			contains(t, r.Fix, c.fix)
			r.blamesNoItem(2)
			r.paysAndKeepsSecrets(cloud)
			if got := refusals(cloud); len(got) != 1 {
				t.Errorf("the cloud refused %v", got)
			}

			// With no login, the next run does not start.
			c.ask.run(p).ends(5, "refused").says(c.words, c.fix)

			cloud.Expire() // the user signs in again
			p.do("resume", "--yes", "--json", r.RunID).ends(0, "complete")
			equal(t, p.landed("ralph/plan"), "one", "two")
		})
	}
}

func TestAWrongRegionOrAMissingModelStopsTheRunAtOnce(t *testing.T) {
	t.Parallel()
	const otherResource = " ANTHROPIC_FOUNDRY_RESOURCE=acme-eu ANTHROPIC_FOUNDRY_API_KEY=" + cloudtest.APIKey
	lacked := askClaude.of(cloudtest.Lacked)
	for name, c := range map[string]struct {
		shell      string
		ask        asker
		words, fix string
	}{
		"bedrock region":  {bedrockShell + " AWS_REGION=eu-west-1", askClaude, "identifier is invalid", "AWS_REGION"},
		"bedrock opt-in":  {bedrockShell + " AWS_REGION=af-south-1", askClaude, "request is invalid", "AWS_REGION"},
		"bedrock model":   {bedrockShell, lacked, "You don't have access to the model", "--model"},
		"mantle model":    {mantleShell, lacked, "does not exist", "--model"},
		"vertex region":   {vertexShell + " CLOUD_ML_REGION=us-central1", askClaude, "not servable", "CLOUD_ML_REGION"},
		"vertex misspelt": {vertexShell + " CLOUD_ML_REGION=us-eats5", askClaude, "404", "CLOUD_ML_REGION"},
		"vertex model":    {vertexShell, lacked, "was not found or your project does not have access", "--model"},
		"gemini region": {
			geminiShell + " GOOGLE_CLOUD_LOCATION=us-central1", askGemini, "was not found", "GOOGLE_CLOUD_LOCATION",
		},
		"foundry resource": {foundryShell + otherResource, askClaude, "wrong API endpoint", "FOUNDRY_RESOURCE"},
		"foundry model":    {foundryShell, lacked, "deployment for this resource does not exist", "--model"},
		"azure model":      {azureShell, askGPT.of("gpt-5.5"), "deployment for this resource", "--model"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, "one", "two")
			cloud := p.cloud(c.shell, nil)
			r := c.ask.run(p).ends(1, "agent_failed")
			contains(t, r.Detail, c.words)
			contains(t, r.Fix, c.fix)
			r.blamesNoItem(1)
			r.paysAndKeepsSecrets(cloud)
			if got := refusals(cloud); len(got) != 1 {
				t.Errorf("the cloud refused %v", got)
			}
		})
	}
}
