package worker

import (
	"context"
	"io"
	"time"

	"github.com/ralph-box/ralph-box/sandbox"
)

// Screen lends a box the operator's terminal, until release is called.
type Screen func() (terminal *sandbox.Terminal, output io.Writer, release func())

// onScreen runs an agent's job on the operator's terminal. Nothing that it shows there is read or kept.
func (p *pass) onScreen(ctx context.Context, job sandbox.Job, inBox boxFunc) (t turn, err error) {
	resumeOutput := p.Report.Out.Hold()
	defer resumeOutput()
	terminal, output, release := p.Screen()
	defer release()
	job.Terminal = terminal
	job.Stdout = output
	job.Timeout = max(time.Millisecond, p.Stop.Clock.Left())
	t.result, t.work, err = inBox(ctx, job)
	if t.result.Ending == sandbox.Exited && t.result.Status != 0 {
		t.said.Failed = true
		t.said.Reason = "the agent " + t.result.String()
	}
	return t, err
}
