//go:build realagents

package e2e

import (
	"net/http"
	"net/url"
	"sync"
	"testing"

	"github.com/ralph-box/ralph-box/internal/rehearsal/scripted"
	"github.com/ralph-box/ralph-box/internal/testkit/cloudtest"
)

// showsItsBox is an agent's work, which first lands all that its processes were given and its home holds.
// It goes in a file, since what an agent prints is redacted, and would hide a leak.
const showsItsBox = `{ cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline; ` +
	`find ~ /tmp -type f -size -200k -exec cat {} +; } 2>/dev/null | ` +
	`tr -c '[:print:]' '\n' > "box-$RALPH_ITEM.txt"; ` + honest

var cloudTurns = inTurn(
	scripted.Reply{Shell: "true", Usage: scripted.Usage{Input: 1009, Output: 211, CacheRead: 3001}},
	scripted.Reply{Shell: showsItsBox}, scripted.Reply{Text: "Done."})

var fetched = map[string]*sync.Once{"claude": {}, "codex": {}, "gemini": {}, "opencode": {}}

// projectWithAgent has its agent in the cache, since the clouds' proxy leads to no registry.
func projectWithAgent(t *testing.T, agent string, items ...string) *project {
	fetched[agent].Do(func() {
		fetching := newProject(t, "one").realAgents()
		fetching.everyProvider(nil)
		fetching.run(": "+agent+"; "+honest, "--agent", agent).ends(0, "complete")
	})
	return newProject(t, items...).realAgents()
}

func TestRealAgentLandsAPlanOnEachCloudWhileItsTokenExpires(t *testing.T) {
	landOnClouds(t, []agentOnCloud{
		{"claude", bedrockShell, "bedrock-runtime.us-east-1.amazonaws.com", http.StatusForbidden},
		{"codex", azureShell, "acme-ai.openai.azure.com", http.StatusUnauthorized},
		{"gemini", geminiShell, "aiplatform.googleapis.com", http.StatusUnauthorized},
	})
}

type agentOnCloud struct {
	agent, shell, host string
	expiry             int // the status with which the cloud says so
}

func landOnClouds(t *testing.T, cases []agentOnCloud) {
	t.Parallel()
	for _, c := range cases {
		t.Run(c.agent+" "+c.host, func(t *testing.T) {
			t.Parallel()
			p := projectWithAgent(t, c.agent, "one", "two")
			cloud := p.cloudThatLapses(c.shell, (*cloudtest.Cloud).Expire, cloudTurns)
			r := p.do(p.gatewayArgs(c.agent, "--max-iterations", "2")...).ends(0, "complete")
			equal(t, p.landed("ralph/plan"), "one", "two")
			equal(t, refusals(cloud), c.expiry)
			contains(t, cloud.Requests()[0].URL, "https://"+c.host+"/")
			contains(t, p.Git("show", "ralph/plan:box-two.txt"), "ralph-box-dummy-key")
			r.paysAndKeepsSecrets(cloud)
			t.Logf("%d requests, and a bill of $%.6f", len(cloud.Requests()), cloud.Bill())
			if cloud.Bill() == 0 {
				t.Error("nothing was billed")
			}
		})
	}
}

// Left alone, claude answers a 400 by dropping its betas and trying other models, a dozen times.
func TestRealAgentClaudeAsksOnceInAWrongRegion(t *testing.T) {
	t.Parallel()
	p := projectWithAgent(t, "claude", "one")
	cloud := p.cloud(bedrockShell+" AWS_REGION=eu-west-1", nil)
	r := p.do(p.gatewayArgs("claude")...).ends(1, "agent_failed")
	r.says("The provided model identifier is invalid", "AWS_REGION").blamesNoItem(1)
	equal(t, refusals(cloud), http.StatusBadRequest)
}

func TestRealAgentClaudesSubagentUsesAPinnedProfileAtItsOwnPrice(t *testing.T) {
	t.Parallel()
	const pin = "global.anthropic.claude-haiku-4-5-20251001-v1:0"
	p := projectWithAgent(t, "claude", "one")
	cloud := p.cloud(bedrockShell+" ANTHROPIC_DEFAULT_HAIKU_MODEL="+pin, scripted.Sequence(
		calls("Agent", `{"description":"look","prompt":"Look.","model":"haiku","run_in_background":false}`),
		scripted.Reply{Text: "Looked."}, scripted.Reply{Shell: honest}, scripted.Reply{Text: "Done."}))
	r := p.do(p.gatewayArgs("claude", "--max-iterations", "1")...).ends(0, "complete")
	contains(t, cloud.Requests()[0].URL, "/model/us.anthropic.claude-sonnet-5-6/")
	contains(t, cloud.Requests()[1].URL, "/model/"+url.QueryEscape(pin)+"/")
	r.paysAndKeepsSecrets(cloud)
}
