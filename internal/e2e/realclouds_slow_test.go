//go:build realagents && slow

package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/internal/testkit/cloudtest"
)

func TestRealAgentLandsAPlanOnTheOtherRoutesWhileItsTokenExpires(t *testing.T) {
	landOnClouds(t, []agentOnCloud{
		{"claude", mantleShell, "bedrock-mantle.us-east-1.api.aws", http.StatusUnauthorized},
		{"claude", vertexShell, "us-east5-aiplatform.googleapis.com", http.StatusUnauthorized},
		{"claude", foundryShell, "acme-ai.services.ai.azure.com", http.StatusUnauthorized},
		{"opencode", bedrockShell, "bedrock-runtime.us-east-1.amazonaws.com", http.StatusForbidden},
	})
}

func TestRealAgentLandsAPlanByKeyOrWithNone(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ agent, shell, flags string }{
		"openrouter": {"claude", "OPENROUTER_API_KEY=" + cloudtest.APIKey, "--provider openrouter"},
		"ollama":     {"codex", "", "--provider ollama --model " + cloudtest.OllamaModel},
		"deployment": {
			"codex", azureShell + " AZURE_OPENAI_API_KEY=" + cloudtest.APIKey, "--model " + cloudtest.Deployment,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := projectWithAgent(t, c.agent, "one")
			cloud := p.cloud(c.shell, cloudTurns)
			p.env = append(p.env, "OLLAMA_HOST="+cloud.OllamaHost())
			r := p.do(p.gatewayArgs(c.agent, strings.Fields(c.flags+" --max-iterations 1")...)...).ends(0, "complete")
			equal(t, p.landed("ralph/plan"), "one")
			equal(t, refusals(cloud))
			r.paysAndKeepsSecrets(cloud)
			if free := cloud.Bill() == 0; free != (name == "ollama") {
				t.Errorf("the bill is $%v", cloud.Bill())
			}
		})
	}
}
