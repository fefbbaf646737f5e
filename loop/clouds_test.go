package loop

import (
	"slices"
	"testing"
)

func TestAResumedRunDoesNotLeaveItsCloudUnasked(t *testing.T) {
	f := withPlan(t, "- [ ] one\n- [ ] two\n")
	const nowhere = "http://127.0.0.1:9"
	elsewhere := slices.Concat(f.env, []string{"ANTHROPIC_API_KEY=a-dummy-key-of-the-maker",
		"ANTHROPIC_BASE_URL=" + nowhere})
	f.env = slices.Concat(f.env, []string{
		"CLAUDE_CODE_USE_FOUNDRY=1", "ANTHROPIC_FOUNDRY_API_KEY=a-dummy-key-of-the-cloud",
		"ANTHROPIC_FOUNDRY_BASE_URL=" + nowhere,
	})
	f.run("provider=anthropic", "max-iterations=1").ends("max_iterations")

	f.env = elsewhere
	f.resume("max-iterations=5").ends("refused", "reached its model through foundry", "--provider")
	f.resume("max-iterations=5", "provider=anthropic").ends("complete")
}
