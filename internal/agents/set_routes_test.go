package agents

import (
	"slices"
	"testing"
)

func TestASubscriptionIsOnlyForClaude(t *testing.T) {
	const token = "CLAUDE_CODE_OAUTH_TOKEN=token"
	for _, flags := range []string{
		"agent=opencode", "review=true review-agent=opencode", "agent-cmd=true provider=anthropic",
	} {
		_, err := given{env: token, flags: flags}.choose(t).Routes(t.Context())
		wantError(t, err, "for Claude Code only")
	}
	for agent, want := range map[string]string{"claude": "token", "opencode": "key"} {
		g := given{env: token, flags: "agent=" + agent, user: "providers.anthropic.key_command = 'echo key'"}
		if routes, err := g.choose(t).Routes(t.Context()); err != nil || routes[0].Credential.Reveal() != want {
			t.Errorf("%s: got %v, %v", agent, routes, err)
		}
	}
}

func TestARouteKnowsTheOperatorsModelsAsTheyAreSent(t *testing.T) {
	for flags, want := range map[string]string{
		"agent=claude model=mine[1m]":             "mine",
		"agent=claude model=opus":                 "claude-opus-5-*",
		"agent=opencode model=anthropic/org/mine": "org/mine",
		"review=true review-model=second":         "second",
	} {
		routes, err := given{env: "ANTHROPIC_API_KEY=key", flags: flags}.choose(t).Routes(t.Context())
		if err != nil || !slices.Contains(routes[0].Models, want) {
			t.Errorf("%s: got %+v, %v", flags, routes, err)
		}
	}
}
