package loop

import (
	"context"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/egress"
	"github.com/ralph-box/ralph-box/internal/agents"
	"github.com/ralph-box/ralph-box/policy"
	"github.com/ralph-box/ralph-box/sandbox"
)

// session is a conversation that is carried from box to box.
type session struct {
	id    string
	files []sandbox.File
	cost  float64 // the agent's own figure for it so far
}

// keepsSession reports whether a pass's conversation goes on from pass to pass.
// A reviewer's never does.
func (r *run) keepsSession(p *pass) bool {
	return r.cfg.Agent.SameSession && p.step.Kind != policy.KindReview && r.crew.For(p.step) == r.crew.Main
}

// sessionPaths lists the folders to bring back from a box, if its conversation may go on.
func (r *run) sessionPaths(p *pass, answered bool) (paths []string) {
	agent := r.crew.For(p.step)
	if !agent.CanResume || answered && !r.keepsSession(p) {
		return nil
	}
	for _, dir := range agent.SessionDirs {
		paths = append(paths, "~/"+dir)
	}
	return paths
}

// converse has the step's agent take a turn: in the conversation that a wait
// for the provider cut short, else in the run's, else in a new one.
func (r *run) converse(ctx context.Context, p *pass, prompt prompt, job sandbox.Job, inBox boxFunc) (turn, error) {
	from, says := p.cutShort, prompt
	if from.id != "" {
		says.text = render("resume", promptParts{})
	} else if r.keepsSession(p) {
		from = r.session
	}
	t, err := r.turn(ctx, p, says, from, job, inBox)
	if err == nil && from.id != "" && t.failedAtStart() {
		r.note(p, "the conversation could not be resumed, so a new one begins")
		from = session{}
		t, err = r.turn(ctx, p, prompt, from, job, inBox)
	}
	if err != nil {
		return t, err
	}
	r.carry(p, from, t)
	return t, nil
}

// failedAtStart reports an agent that gave up before the model had answered anything, as when
// its conversation is damaged or has outgrown the context window.
func (t turn) failedAtStart() bool {
	return t.result.Ending == sandbox.Exited && t.said.Failed && len(t.spent.Models) == 0 &&
		t.spent.Limit == egress.NoLimit && t.wait.Trouble == egress.NoTrouble
}

// carry keeps a turn's conversation for whichever turn should go on with it.
func (r *run) carry(p *pass, from session, t turn) {
	next := session{id: t.said.SessionID, cost: t.said.CostUSD}
	next.files = slices.DeleteFunc(slices.Clone(t.work.Files), func(f sandbox.File) bool { return !strings.HasPrefix(f.Path, "~/") })
	if t.work.Dropped {
		next.files = nil
	}
	if next.id == "" || len(next.files) == 0 {
		next = session{}
	}
	waits := t.wait.Trouble != egress.NoTrouble
	switch {
	case waits && !t.said.Acted: // nothing was added, so the same turn is taken again
		return
	case waits:
		p.cutShort = next
		if next.id == "" && r.crew.For(p.step).CanResume {
			r.note(p, "the conversation could not be kept, so a new one begins after the wait")
		}
	case from.id != "" && t.result.Ending == sandbox.Exited && t.said.Failed: // the conversation may be what fails
		next = session{}
	}
	if r.keepsSession(p) {
		r.session = next
	}
}

// ownCost is what the agent says that a turn cost.
func (s session) ownCost(said agents.Result) float64 {
	if said.CostIsTotal && said.CostUSD >= s.cost {
		return said.CostUSD - s.cost
	}
	return said.CostUSD
}
