//go:build slow

package e2e

import (
	"testing"
	"time"

	"github.com/ralph-box/ralph-box/internal/rehearsal/scripted"
)

func TestAnAgentThatGivesUpOnSilenceIsKeptWaiting(t *testing.T) {
	t.Parallel()
	p := newProject(t, "one")
	p.model(scripted.Sequence(scripted.Reply{Text: "at last", Delay: 70 * time.Second}))
	const impatient = `curl -sN "$ANTHROPIC_BASE_URL/v1/messages" -d '{"model":"claude-sonnet-5-6",` +
		`"stream":true}' > /tmp/reply &
		sleep 45; [ -s /tmp/reply ] || exit 1; wait; grep -q "at last" /tmp/reply || exit 1; `
	p.run(impatient+honest, "--provider", "anthropic", "--max-agent-failures", "1").ends(0, "complete")
}
