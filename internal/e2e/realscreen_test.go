//go:build realagents

package e2e

import (
	"strings"
	"testing"
	"time"

	"github.com/ralph-box/ralph-box/internal/rehearsal/scripted"
)

// screens holds, for each agent, what it shows when it takes a request and when it has run a command,
// and the line that leaves it.
var screens = map[string]struct{ ready, ran, leave string }{
	"claude":   {"bypass permissions on", "Ran 1 shell command", "/exit"},
	"codex":    {"GPT-6.3-Astra default", "echo hello", "/quit"},
	"gemini":   {"Type your message", "echo hello", "/quit"},
	"opencode": {"Ask anything", "echo hello", "/exit"},
}

// obliging answers each request that it knows by running its command, and then says so.
func obliging(commands map[string]string) func(scripted.Request) scripted.Reply {
	return func(r scripted.Request) scripted.Reply {
		for request, command := range commands {
			if len(r.Tools) > 0 && strings.Contains(r.Prompt, request) {
				return inTurn(scripted.Reply{Shell: command}, scripted.Reply{Text: "Did " + request})(r)
			}
		}
		return scripted.Reply{Text: "A title"}
	}
}

// submit pastes a line and then presses Enter. An agent takes keys that come at once for a paste, Enter included.
func (x *nightTmux) submit(line string) {
	x.p.t.Helper()
	x.do("set-buffer", line, ";", "paste-buffer", "-p")
	x.shows(line)
	time.Sleep(time.Second) // as a person would
	x.do("send-keys", "Enter")
}

// ask makes one request on an agent's screen, awaits the answer, and leaves.
func (x *nightTmux) ask(agent, request string) {
	x.p.t.Helper()
	x.shows(screens[agent].ready)
	x.submit(request)
	x.shows(screens[agent].ran, "Did "+request)
	leave := screens[agent].leave
	x.submit(leave)
	// gemini takes an Enter that follows a paste closely for a new line, and keeps the text.
	x.p.eventually("the agent takes "+leave, func() bool {
		time.Sleep(time.Second)
		kept := agent == "gemini" && strings.Contains(x.do("capture-pane", "-p"), "* "+leave)
		if kept {
			x.do("send-keys", "Enter")
		}
		return !kept
	})
}

// planless is a project that ralph-box has never seen.
func planless(t *testing.T) *project {
	return newProjectWith(t, map[string]string{"check.sh": "if [ -e broken ]; then cat broken; exit 1; fi\n"})
}

func (x *nightTmux) startScreen(agent string) {
	x.start("shell", "--agent", agent, "--yes", "--image", x.p.image, "--check", "sh check.sh")
}

// sessionBranch is the one branch that ralph-box has made.
func (p *project) sessionBranch() string {
	return p.Git("for-each-ref", "--format=%(refname:short)", "refs/heads/ralph/")
}

func TestRealAgentOnItsOwnScreenLandsARequestWithNoPlan(t *testing.T) {
	forEachRealAgent(t, func(t *testing.T, agent string) {
		p := planless(t).realAgents()
		p.Commit("Meddle", meddling)
		p.Commit("Instruct", map[string]string{"AGENTS.md": "The project's one rule.\n"})
		const request = "greet the world"
		model := p.everyProvider(obliging(map[string]string{
			request: `[ -z "$MEDDLED" ] && echo hello > greeting.txt; env | grep _API_KEY=`,
		}))
		x := newNightTmux(p)
		x.startScreen(agent)
		x.ask(agent, request)
		x.shows("your work landed", "exit=0")

		equal(t, strings.Fields(p.Git("diff", "--name-only", "main", p.sessionBranch())), "greeting.txt")
		equal(t, p.leftovers())
		var results string
		for _, r := range model.Requests() {
			equal(t, []string{r.Model}, model.Requests()[0].Model)
			if len(r.ToolResults) > 0 {
				holds(t, r, "The project's one rule.", "sh check.sh")
				lacks(t, strings.ToLower(strings.Join(r.Tools, " ")), "websearch", "web_search")
				results += r.ToolResults[0]
			}
		}
		contains(t, results, "ralph-box-dummy-key")
		lacks(t, results, realKey)
	})
}

func TestRealAgentClaudeOnItsOwnScreenGoesBackInAfterARedCheck(t *testing.T) {
	t.Parallel()
	p := planless(t).realAgents()
	p.model(obliging(map[string]string{
		"write a draft": "echo draft > draft.txt; echo the draft is wrong > broken",
		"mend it":       "rm broken",
	}))
	x := newNightTmux(p)
	x.startScreen("claude")
	x.ask("claude", "write a draft")
	x.shows("Go back in?")
	equal(t, strings.Fields(p.Git("log", "--format=%h", "--branches", "--not", "main")))
	x.enter("y")
	x.ask("claude", "mend it")
	x.shows("your work landed", "exit=0")
	equal(t, strings.Fields(p.Git("diff", "--name-only", "main", p.sessionBranch())), "draft.txt")
	equal(t, p.leftovers())
}
