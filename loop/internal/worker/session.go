package worker

import (
	"context"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/internal/agents"
	"github.com/ralph-box/ralph-box/loop/internal/prompt"
	"github.com/ralph-box/ralph-box/policy"
	"github.com/ralph-box/ralph-box/sandbox"
)

// session is a conversation that is carried from box to box.
type session struct {
	id    string
	files []sandbox.File
	cost  float64 // the agent's own figure for it so far
}

// sessionOf is the conversation that a turn left, or the zero session if it cannot go on.
func sessionOf(t turn) session {
	outsideHome := func(f sandbox.File) bool { return !strings.HasPrefix(f.Path, "~/") }
	files := slices.DeleteFunc(slices.Clone(t.work.Files), outsideHome)
	if t.said.SessionID == "" || len(files) == 0 || t.work.Dropped {
		return session{}
	}
	return session{id: t.said.SessionID, files: files, cost: t.said.CostUSD}
}

// ownCost is what the agent says that a turn cost.
func (s session) ownCost(said agents.Result) float64 {
	if said.CostIsTotal && said.CostUSD >= s.cost {
		return said.CostUSD - s.cost
	}
	return said.CostUSD
}

// keepsSession reports whether the conversation goes on from pass to pass. A reviewer's never does.
func (p *pass) keepsSession() bool {
	isMain := p.agent == p.Brief.Agents.Main
	return p.Brief.Config.Agent.SameSession && isMain && p.Task.Step.Kind != policy.KindReview
}

// sessionPaths lists the folders to bring back from a box, if its conversation may go on.
func (p *pass) sessionPaths(answered bool) (paths []string) {
	mayGoOn := !answered || p.keepsSession()
	if !p.agent.CanResume || !mayGoOn {
		return nil
	}
	for _, dir := range p.agent.SessionDirs {
		paths = append(paths, "~/"+dir)
	}
	return paths
}

// converse has the step's agent take a turn: in the conversation that a wait
// for the provider cut short, else in the run's, else in a new one.
func (p *pass) converse(ctx context.Context, whole prompt.Prompt, job sandbox.Job, inBox boxFunc) (turn, error) {
	if err := p.wait(ctx, p.Pause.left()); err != nil {
		return turn{}, err
	}
	from, says := p.cutShort, whole
	switch {
	case from.id != "":
		says = whole.GoOn()
	case p.keepsSession():
		from = p.session
	}
	t, err := p.takeTurn(ctx, says, from, job, inBox)
	if err == nil && from.id != "" && t.failedAtStart() {
		p.note("the conversation could not be resumed, so a new one begins")
		from = session{}
		t, err = p.takeTurn(ctx, whole, from, job, inBox)
	}
	if err != nil {
		return t, err
	}
	p.carry(from, t)
	return t, nil
}

// carry keeps a turn's conversation for whichever turn should go on with it.
func (p *pass) carry(from session, t turn) {
	next := sessionOf(t)
	switch {
	case t.troubled && !t.said.Acted: // nothing was added, so the same turn is taken again
		return
	case t.troubled:
		p.cutShort = next
		if next.id == "" && p.agent.CanResume {
			p.note("the conversation could not be kept, so a new one begins after the wait")
		}
	case from.id != "" && t.result.Ending == sandbox.Exited && t.said.Failed: // the conversation may be what fails
		next = session{}
	}
	if p.keepsSession() {
		p.session = next
	}
}
