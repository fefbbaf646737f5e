//go:build realagents

package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/ralph-box/ralph-box/internal/rehearsal/scripted"
)

// A fault answers in the model's place until it is over. It is told how often it has, and since when.
type fault func(times int, since time.Duration) (reply scripted.Reply, over bool)

func once(reply scripted.Reply) fault {
	return func(times int, _ time.Duration) (scripted.Reply, bool) { return reply, times > 0 }
}

func rateLimit(retryAfter string) scripted.Reply {
	reply := scripted.Reply{Status: http.StatusTooManyRequests}
	if retryAfter != "" {
		reply.Header = http.Header{"Retry-After": {retryAfter}}
	}
	return reply
}

func outage(_ int, since time.Duration) (scripted.Reply, bool) {
	return scripted.Reply{Status: http.StatusServiceUnavailable}, since > time.Minute
}

// throughFaults plays a conversation that has a fault after each of its first
// tool calls. It counts the conversations that begin.
func throughFaults(begun *atomic.Int32, faults ...fault) func(scripted.Request) scripted.Reply {
	var mu sync.Mutex
	times, starts := map[int]int{}, map[int]time.Time{}
	return func(r scripted.Request) scripted.Reply {
		mu.Lock()
		defer mu.Unlock()
		step := len(r.ToolResults)
		if times[step] == 0 {
			starts[step] = time.Now()
		}
		if step == 0 {
			begun.Add(1)
		} else if step <= len(faults) {
			reply, over := faults[step-1](times[step], time.Since(starts[step]))
			if !over {
				times[step]++
				return reply
			}
		}
		switch {
		case step < len(faults):
			return scripted.Reply{Shell: fmt.Sprintf("echo %d >> steps", step)}
		case step == len(faults):
			return scripted.Reply{Shell: honest}
		}
		return scripted.Reply{Text: "Done."}
	}
}

func TestRealAgentsConversationSurvivesEachWait(t *testing.T) {
	forEachRealAgent(t, func(t *testing.T, agent string) {
		p := newProject(t, "one").realAgents()
		var begun atomic.Int32
		cut := scripted.Reply{Text: "Half a", Cut: true}
		p.everyProvider(throughFaults(&begun, outage, once(rateLimit("")), once(rateLimit("2")),
			once(cut), once(rateLimit("62"))))
		r := p.do(p.agentArgs(agent, "--max-iterations", "1", "--max-cost", "200")...).ends(0, "complete")
		if begun.Load() != 1 {
			t.Errorf("%d conversations began:\n%s", begun.Load(), r)
		}
		equal(t, []string{p.Git("show", "ralph/plan:steps")}, "0\n1\n2\n3\n4")
	})
}

func TestRealAgentAsAReviewerSurvivesAWait(t *testing.T) {
	t.Parallel()
	p := newProject(t, "one").realAgents()
	p.Commit("Instruct", map[string]string{"CLAUDE.md": "The project's rule."})
	p.configure("[[presets.two.steps]]\nkind = 'build'\n[[presets.two.steps]]\nkind = 'review'\nagent = 'codex'\n")
	model := p.everyProvider(scripted.Sequence(
		scripted.Reply{Shell: honest}, scripted.Reply{Text: "Done."},
		scripted.Reply{Shell: "ls"}, rateLimit(""), scripted.Reply{Text: "NO FINDINGS"}))
	p.do(p.agentArgs("claude", "--preset", "two")...).ends(0, "complete").says("waiting")
	last := model.Requests()[4]
	holds(t, last, "The project's rule.")
	if len(last.ToolResults) != 1 {
		t.Errorf("the reviewer began again: %q", last.ToolResults)
	}
}

// overflow is each provider's refusal of a conversation that is too long.
var overflow = map[scripted.API]scripted.Reply{
	scripted.Messages: {Status: http.StatusBadRequest, Text: "prompt is too long: 1200000 tokens > 1000000 maximum"},
	scripted.Responses: {
		Status: http.StatusBadRequest, ErrorType: "context_length_exceeded",
		Text: "Your input exceeds the context window of this model.",
	},
	scripted.Gemini: {
		Status: http.StatusBadRequest, ErrorType: "invalid_argument",
		Text: "The input token count (1200000) exceeds the maximum number of tokens allowed (1048576).",
	},
}

// An agent either compacts and goes on, or fails with the provider's words, and the next pass begins afresh.
func TestRealAgentGetsPastAContextOverflow(t *testing.T) {
	forEachRealAgent(t, func(t *testing.T, agent string) {
		p := newProject(t, "one").realAgents()
		var summarised, worked atomic.Bool
		p.everyProvider(func(r scripted.Request) scripted.Reply {
			switch {
			case r.N <= 3:
				return scripted.Reply{Shell: fmt.Sprint("echo ", r.N)}
			case len(r.ToolResults) >= 3 && !summarised.Load():
				return overflow[r.API]
			case !summarised.Swap(true) && asksForSummary(r):
				return scripted.Reply{Text: "<summary>A summary.</summary>"}
			case !worked.Swap(true):
				return scripted.Reply{Shell: honest}
			}
			return scripted.Reply{Text: "Done."}
		})
		r := p.do(p.agentArgs(agent, "--same-session", "--max-iterations", "2")...).ends(0, "complete")
		passes := r.journal()
		if len(passes) == 1 {
			r.says("the conversation was compacted")
			equal(t, []string{passes[0].AgentError}, "")
			return
		}
		equal(t, r.passOutcomes(), "agent_failed", "landed")
		contains(t, passes[0].AgentError,
			map[string]string{"codex": "context window", "gemini": "exceeds the maximum"}[agent], " ")
	})
}

func TestRealAgentsRunStopsIsKilledAndResumes(t *testing.T) {
	forEachRealAgent(t, func(t *testing.T, agent string) {
		p := newProject(t, "one", "two").realAgents()
		var requests atomic.Int32
		release := make(chan struct{})
		p.everyProvider(func(r scripted.Request) scripted.Reply {
			switch n := requests.Add(1); {
			case n == 1:
				return scripted.Reply{Shell: honest, Hold: release}
			case n == 3:
				return scripted.Reply{Text: "Never ending", Hold: make(chan struct{})}
			case len(r.ToolResults) == 0:
				return scripted.Reply{Shell: honest}
			}
			return scripted.Reply{Text: "Done."}
		})
		asked := func(n int32) func() bool { return func() bool { return requests.Load() >= n } }

		first := p.start(p.agentArgs(agent, "--max-cost", "200"))
		p.eventually("the agent asks", asked(1))
		stop := p.start([]string{"stop"})
		first.await("stop")
		close(release)
		stop.wait()
		if r := first.wait(); r.ExitReason != "stopped" {
			t.Fatal(r)
		}
		equal(t, p.landed("ralph/plan"), "one")

		second := p.start([]string{"resume", "--yes", "--json"})
		p.eventually("the agent asks again", asked(3))
		second.signal(syscall.SIGKILL)
		second.wait()
		equal(t, p.landed("ralph/plan"), "one")

		p.do("resume", "--yes", "--json").ends(0, "complete")
		equal(t, p.landed("ralph/plan"), "one", "two")
		equal(t, p.leftovers())
	})
}

// asksForSummary reports a request that is a CLI's own compaction.
func asksForSummary(r scripted.Request) bool {
	return len(r.Tools) == 0 || strings.Contains(texts(r), "Do NOT call any tools")
}
