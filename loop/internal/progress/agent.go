package progress

import (
	"fmt"
	"io"

	"github.com/ralph-box/ralph-box/internal/agents"
	"github.com/ralph-box/ralph-box/loop/internal/phrase"
)

// AgentView shows what an agent prints, live and in the pass's log.
type AgentView struct {
	pass     PassView
	logsRaw  bool // stdout is logged as it came, and not as its events are shown
	raw, err *Output
	feed     io.WriteCloser
}

// Agent starts showing an agent. The caller must close the view.
func (v PassView) Agent(agent *agents.Agent) *AgentView {
	r := v.reporter
	v.Log.Section("agent: " + agents.Describe(agent))
	logsRaw := r.verbose || agent.Format == agents.Plain
	return &AgentView{
		pass:    v,
		logsRaw: logsRaw,
		raw:     r.NewOutput(v.Log, r.verbose),
		// An agent that prints events says there what matters. Its stderr is the same warnings in every pass.
		err:  r.NewOutput(v.Log, logsRaw),
		feed: r.Out.Feed(false),
	}
}

// Stdout takes the agent's output as it came.
func (a *AgentView) Stdout(p []byte) {
	if a.logsRaw {
		_, _ = a.raw.Stdout.Write(p) // a broken log must not cost the pass
	}
}

// Stderr takes the agent's errors.
func (a *AgentView) Stderr() io.Writer { return a.err.Stderr }

// Event shows one thing that the agent did or said.
func (a *AgentView) Event(e agents.Event) {
	r := a.pass.reporter
	indent := ""
	if e.Subagent != "" {
		indent = "  "
	}
	if !a.logsRaw {
		fmt.Fprintln(a.pass.Log, indent+r.filter.Text(e.String()))
	}
	if !r.verbose {
		fmt.Fprintln(a.feed, indent+r.filter.Line(e.String(), 200))
	}
}

// Close flushes the view, and returns the last line of the agent's errors.
func (a *AgentView) Close() (lastError string) {
	a.raw.Close()
	a.err.Close()
	a.feed.Close()
	return phrase.LastLines(a.err.End(), 1)
}
