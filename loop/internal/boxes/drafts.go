package boxes

import (
	"context"

	"github.com/ralph-box/ralph-box/internal/environ"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/record/rescue"
	"github.com/ralph-box/ralph-box/sandbox"
)

// Attempt is one try of an agent at a task.
type Attempt struct {
	Task string   // an attempt takes up only the work of one with the same task and commit
	Keep []string // the files of Job.Collect that are part of the work
	Say  func(text string)
}

// Drafts keeps an agent's work until the gate has seen it, should its box or the process be lost.
type Drafts interface {
	// Agent runs a job on top of what an earlier attempt had done.
	Agent(context.Context, Base, Attempt, sandbox.Job) (sandbox.Result, sandbox.Work, error)
	// Forget is for work that has been judged and saved.
	Forget() error
	// Lane returns the Drafts of a lane, from 0.
	Lane(n int) Drafts
}

// RecordedDrafts keeps them in a run's record.
type RecordedDrafts struct {
	Run    record.Run
	Engine rescue.Engine
	Env    environ.List

	lane int
}

// Agent runs a job on top of what an earlier attempt had done.
func (d RecordedDrafts) Agent(
	ctx context.Context, base Base, a Attempt, job sandbox.Job,
) (sandbox.Result, sandbox.Work, error) {
	attempt := rescue.Attempt{
		Run: d.Run, Lane: d.lane, Engine: d.Engine, Environ: d.Env, Task: a.Task, Keep: a.Keep, Say: a.Say,
	}
	return attempt.Agent(ctx, base, job)
}

// Forget is for work that has been judged and saved.
func (d RecordedDrafts) Forget() error { return rescue.ForgetLane(d.Run, d.lane) }

// Lane returns the Drafts of a lane, from 0.
func (d RecordedDrafts) Lane(n int) Drafts {
	d.lane = n
	return d
}
