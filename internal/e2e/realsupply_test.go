//go:build realagents

package e2e

import (
	"net/http/httptest"
	"testing"

	"github.com/ralph-box/ralph-box/internal/rehearsal/scripted"
	"github.com/ralph-box/ralph-box/internal/testkit/testimage"
)

// everyProvider starts a scripted model that plays all three providers for the user.
func (p *project) everyProvider(script func(scripted.Request) scripted.Reply) *scripted.Server {
	model := &scripted.Server{Key: realKey, Script: script}
	server := httptest.NewServer(model)
	p.t.Cleanup(server.Close)
	p.env = append(p.env,
		"ANTHROPIC_BASE_URL="+server.URL, "ANTHROPIC_API_KEY="+realKey,
		"OPENAI_BASE_URL="+server.URL+"/v1", "OPENAI_API_KEY="+realKey,
		"GOOGLE_GEMINI_BASE_URL="+server.URL, "GEMINI_API_KEY="+realKey)
	return model
}

func TestRealAgentLandsAPlanInAnImageWithNoAgentAndNoNode(t *testing.T) {
	for _, agent := range []string{"claude", "codex", "gemini", "opencode"} {
		t.Run(agent, func(t *testing.T) {
			p := newProject(t, "one", "two").realAgents()
			p.everyProvider(inTurn(scripted.Reply{Shell: "! command -v node || exit; " + honest},
				scripted.Reply{Text: "Done."}))
			r := p.do("run", "--yes", "--json", "--image", testimage.Debian(t), "--agent", agent,
				"--max-iterations", "2",
				"--check", "! command -v "+agent+" && ! command -v node")
			r.ends(0, "complete").says("is supplied", "its digest is pinned")
			equal(t, p.landed("ralph/plan"), "one", "two")
			equal(t, p.leftovers())
		})
	}
}

func TestRealAgentThatAwaitsALongCommandIsNotSilentUnlessThatIs(t *testing.T) {
	run := func(command string) result {
		p := newProject(t, "one").realAgents()
		p.everyProvider(inTurn(scripted.Reply{Shell: command}, scripted.Reply{Text: "Done."}))
		return p.do("run", "--yes", "--json", "--image", p.image, "--agent", "codex",
			"--idle-timeout", "5s", "--max-agent-failures", "1")
	}
	// codex waits ten seconds for a command before it asks the model again.
	lacks(t, run("for i in $(seq 16); do echo $i; sleep 0.5; done; "+honest).ends(0, "complete").stderr, "fell silent")
	run("sleep 99999").ends(1, "agent_failed").says("fell silent")
}
