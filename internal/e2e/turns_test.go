package e2e

import (
	"testing"

	"github.com/ralph-box/ralph-box/internal/rehearsal/scripted"
)

// inTurn plays the same replies to every conversation: the first until the
// results of its calls come back, then the second, and so on. It repeats the last.
func inTurn(replies ...scripted.Reply) func(scripted.Request) scripted.Reply {
	return func(r scripted.Request) scripted.Reply {
		results := len(r.ToolResults)
		for _, reply := range replies {
			calls := len(reply.Calls)
			if reply.Shell != "" {
				calls++
			}
			results -= max(calls, 1)
			if results < 0 {
				return reply
			}
		}
		return replies[len(replies)-1]
	}
}

func TestRepliesInTurnWaitForEveryResultOfAReply(t *testing.T) {
	script := inTurn(
		scripted.Reply{Text: "a", Shell: "true", Calls: []scripted.Call{{Name: "Read"}}},
		scripted.Reply{Text: "b", Shell: "true"},
		scripted.Reply{Text: "c"})
	for results, want := range []string{"a", "a", "b", "c", "c"} {
		if got := script(scripted.Request{ToolResults: make([]string, results)}).Text; got != want {
			t.Errorf("after %d results: reply %q, want %q", results, got, want)
		}
	}
}
