package worker

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/ralph-box/ralph-box/internal/agents"
	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/project/runner"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/loop/internal/boxes"
	"github.com/ralph-box/ralph-box/loop/internal/brief"
	"github.com/ralph-box/ralph-box/loop/internal/evidence"
	"github.com/ralph-box/ralph-box/loop/internal/loopfile"
	"github.com/ralph-box/ralph-box/loop/internal/prompt"
	"github.com/ralph-box/ralph-box/loop/internal/repo"
	"github.com/ralph-box/ralph-box/loop/internal/schedule"
	"github.com/ralph-box/ralph-box/loop/internal/stop"
	"github.com/ralph-box/ralph-box/sandbox"
)

const maxNotes = 20 // of one pass

// pass is one pass under way. Its text is as boxes wrote it, until outcome cleans it.
type pass struct {
	*Worker
	Order
	agent  *agents.Agent
	record record.Pass

	work  record.Snapshot // the run's unverified work, or Task.Base if there is none
	ran   runner.Results  // of the check on the landed commit
	notes prompt.Notes    // as the latest turn found them

	// Of the agent's turns.
	fault    fault   // of the latest
	denied   string  // what its settings did not let it do
	cutShort session // the conversation that a wait for the provider broke off
	waits    int     // for the provider

	leftOut      []string        // the latest turn's new files that will not land
	notesOnly    bool            // its verified work changes only loop files
	refusals     int             // how many of record.Refusals are the latest turn's
	failedHidden bool            // the red check was that of the hidden tests
	message      repo.Message    // of its verified commit
	advice       string          // why evidence made it red
	result       schedule.Result // all but its record and its words
}

func newPass(w *Worker, o Order) *pass {
	t := o.Task
	p := &pass{Worker: w, Order: o, agent: w.Brief.Agents.For(t.Step), work: t.Work}
	p.record = record.Pass{Iteration: t.Pass, StartedAt: time.Now().UTC(), Step: t.Step.Name, Lane: t.Lane}
	if t.Item != nil {
		p.record.Task = &record.Task{ID: t.Item.ID, Title: t.Item.Title}
	}
	return p
}

func (p *pass) caller() boxes.Caller { return boxes.Caller{Pass: p.Task.Pass, Log: p.View.Log} }

func (p *pass) note(format string, args ...any) {
	if len(p.record.Notes) < maxNotes {
		text := fmt.Sprintf(format, args...)
		p.record.Notes = append(p.record.Notes, text)
		p.View.Note(text)
	}
}

// workAndVerify has an agent work, puts what it left through the gate, and verifies that.
// A pass that the provider cut short is tried again, on top of what it had done.
func (p *pass) workAndVerify(ctx context.Context) error {
	if t := p.Task; t.HadResults {
		var err error
		p.ran, err = evidence.Landed(ctx, p.Checker, p.caller(), t.Landed.Commit, t.BaselineFailing)
		if err != nil {
			return err
		}
	}
	for {
		t, err := p.workTurn(ctx)
		if err != nil {
			return err
		}
		// A halt must not lose the work that the agent has just handed over.
		c, err := p.takeWork(p.Stop.Steady, &t)
		if err != nil {
			return err
		}
		if err := p.Boxes.Drafts.Forget(); err != nil {
			return err
		}
		switch {
		case p.result.Ending != nil || p.hearQuestion(t):
			return nil
		case p.Stop.Halted():
			return stop.ErrRequested
		case t.mustWait():
			if err := p.waitForProvider(ctx, t.spent.Wait); err != nil {
				return err
			}
		case c == nil:
			return nil
		default:
			return verifier{p, c}.verify(ctx)
		}
	}
}

// workTurn has the step's agent work in the worktree.
func (p *pass) workTurn(ctx context.Context) (turn, error) {
	files := p.Brief.Files
	tree, err := p.Private.Tree(ctx, p.work.Commit)
	if err != nil {
		return turn{}, err
	}
	p.notes, err = prompt.ReadNotes(files, tree, p.work)
	tree.Close()
	if err != nil {
		return turn{}, err
	}
	setting := prompt.Setting{Operator: p.Operator.Text, Notes: p.notes, Unchangeable: p.Boxes.Root.Unchangeable()}
	attempt := boxes.Attempt{
		Task: p.Task.Step.Name + " " + p.Task.Key,
		Keep: slices.DeleteFunc(files.Writable(), func(name string) bool { return !files.IsUntracked(name) }),
		Say:  func(text string) { p.note("%s", text) },
	}
	inWorktree := func(ctx context.Context, job sandbox.Job) (sandbox.Result, sandbox.Work, error) {
		return p.Boxes.Agent(ctx, p.caller(), attempt, job)
	}
	return p.converse(ctx, prompt.ForWork(p.Brief, p.Task, setting), p.workJob(), inWorktree)
}

func (p *pass) workJob() sandbox.Job {
	files := p.Brief.Files
	job := sandbox.Job{
		Commit: p.work.Commit, Landed: p.Task.Landed.Commit, Exclude: p.Brief.NeverLands,
		Files: files.ForBox(p.work, p.Operator.File), Collect: slices.Clone(files.Untracked),
	}
	for _, sign := range []string{loopfile.Done, loopfile.Blocked} {
		job.Files = append(job.Files, sandbox.File{Path: sign, Remove: true})
		job.Collect = append(job.Collect, sign)
	}
	// An earlier pass's copies of the project would be found by test runners.
	if p.cutShort.id == "" && slices.Contains(job.Exclude, agents.SubagentWorktrees) {
		job.Files = append(job.Files, sandbox.File{Path: agents.SubagentWorktrees, Remove: true})
	}
	if p.Brief.Config.Agent.Screenshots {
		job.Collect = append(job.Collect, brief.ScreenshotDir)
		job.Files = append(job.Files, sandbox.File{Path: brief.ScreenshotDir + "/.keep"})
	}
	return job
}

func (p *pass) onlyLoopFiles(changes []git.Change) bool {
	loopFiles := p.Brief.Files.Writable()
	return !slices.ContainsFunc(changes, func(c git.Change) bool { return !slices.Contains(loopFiles, c.Path) })
}
