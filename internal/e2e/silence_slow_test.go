//go:build slow && realagents

package e2e

import (
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ralph-box/ralph-box/internal/scripted"
)

// The agents' own limits are one, five and ten minutes. The runs only wait, so all go at once.
func TestRealAgentsWaitForASilentProvider(t *testing.T) {
	const silence = 11 * time.Minute
	var runs sync.WaitGroup
	for _, agent := range []string{"claude", "codex", "gemini", "opencode", "opencode --model openai/gpt-5.5 --provider openai"} {
		for _, where := range []string{"before the headers", "inside the stream", "before an error"} {
			runs.Go(func() {
				t.Run(agent+" "+where, func(t *testing.T) {
					p := newProject(t, "one").realAgents()
					steps := scripted.Steps(scripted.Reply{Shell: honest}, scripted.Reply{Text: "Done."})
					model := p.everyProvider(func(r scripted.Request) scripted.Reply {
						reply := steps(r)
						switch {
						case r.N > 1:
						case where == "before the headers":
							reply.Delay = silence
						case where == "inside the stream":
							hold := make(chan struct{})
							time.AfterFunc(silence, func() { close(hold) })
							reply.Hold = hold
						default:
							reply = scripted.Reply{Status: 503, Delay: silence}
						}
						return reply
					})
					words := strings.Fields(agent)
					proc := p.start(p.gatewayArgs(words[0], append(words[1:], "--max-agent-failures", "1")...))
					select {
					case <-proc.ended:
					case <-time.After(silence + patience):
					}
					r := proc.wait().ends(0, "complete")
					want := 2
					if where == "before an error" {
						want++
					}
					if got := len(model.Requests()); got != want {
						t.Errorf("%d requests, want %d\n%s", got, want, r)
					}
					lacks(t, r.file("egress.jsonl"), `"estimated"`, "ended early")
				})
			})
		}
	}
	runs.Wait()
}
