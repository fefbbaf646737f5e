package progress

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/ui/term"
	"github.com/ralph-box/ralph-box/loop/internal/loopfile"
	"github.com/ralph-box/ralph-box/loop/internal/phrase"
	"github.com/ralph-box/ralph-box/loop/internal/schedule"
	"github.com/ralph-box/ralph-box/policy"
)

// PassView shows one pass, at the terminal and in its log.
type PassView struct {
	Log      Log
	reporter *Reporter
}

// BeginPass opens a pass's log, and shows its heading. The caller must close the log.
func (r *Reporter) BeginPass(t schedule.Task, maxPasses int) (PassView, error) {
	title := fmt.Sprintf("Pass %d of %d", t.Pass, maxPasses)
	if t.Step.Name != string(policy.KindBuild) {
		title += " (" + t.Step.Name + ")"
	}
	var current *record.Task
	if t.Item != nil {
		current = r.filter.Task(t.Item.ID, t.Item.Title)
		title += ": " + current.Title
	}
	view, err := r.OpenView(record.PassLog(t.Pass))
	if err != nil {
		return view, err
	}
	r.Out.Group(title)
	view.Log.Section(title)
	task := record.LaneTask{
		Lane: max(1, t.Lane), Pass: t.Pass, Step: t.Step.Name, Phase: record.LaneWorking,
		StartedAt: time.Now().UTC(), LogFile: r.Status.Get().LogFile,
	}
	if current != nil {
		task.Task = *current
	}
	r.Detail("log: %s", task.LogFile)
	_ = r.Status.Set(func(s *record.Status) {
		s.Status = record.Running
		s.Tasks = append(slices.Clone(s.Tasks), task)
		s.Iteration = max(t.Pass, s.Iteration)
		s.MaxIterations = maxPasses
		s.CurrentTask = current
		s.Step = t.Step.Name
		s.StepPass = t.StepPass
		s.StepBudget = t.Step.Budget
	})
	return view, nil
}

// OpenView is for an agent's work that is no pass of the journal. The caller must close the log.
func (r *Reporter) OpenView(logName string) (PassView, error) {
	log, err := r.OpenLog(logName)
	return PassView{Log: log, reporter: r}, err
}

// Note shows a remark about the pass.
func (v PassView) Note(text string) {
	text = v.reporter.filter.Note(text)
	v.reporter.Out.Printf(term.Warn, "  note: %s", text)
	fmt.Fprintf(v.Log, "ralph-box: %s\n", text)
}

// AgentFailed shows why the agent failed.
func (v PassView) AgentFailed(why string) {
	why = v.reporter.filter.AgentError(why)
	v.reporter.Out.Printf(term.Bad, "  agent: %s", why)
	fmt.Fprintf(v.Log, "ralph-box: %s\n", why)
}

// Refused shows one refusal of the gate, and what would lift it.
func (v PassView) Refused(refusal policy.Refusal) {
	refusal = v.reporter.filter.Refusal(refusal)
	line := phrase.Refusal(refusal)
	fmt.Fprintf(v.Log, "ralph-box: refused: %s\n", line)
	v.reporter.Out.Printf(term.Bad, "  gate: %s", line)
	if refusal.Lift != "" {
		v.reporter.Say("        to allow it, put this in %s: %s", loopfile.ProjectConfig, refusal.Lift)
	}
}

// Spend is what a run has spent so far.
type Spend struct {
	Total    float64
	Notional bool // a subscription, which is not billed by the token
}

// EndPass shows how a pass ended, and what it cost.
func (r *Reporter) EndPass(ctx context.Context, result schedule.Result, state *record.State, spend Spend) {
	p := result.Pass
	style, text := describeOutcome(result, state)
	cost := term.Dollars(p.CostUSD)
	if p.EstimatedUSD > 0 {
		cost += ", " + term.Dollars(p.EstimatedUSD) + " of it estimated"
	}
	total := term.Dollars(spend.Total)
	if spend.Notional {
		total += " notional"
	}
	r.Status.Note(func(s *record.Status) {
		isOver := func(t record.LaneTask) bool { return t.Pass == p.Iteration }
		s.Tasks = slices.DeleteFunc(slices.Clone(s.Tasks), isOver)
	})
	r.Out.EndGroup()
	r.Out.Printf(style, "  %s (%s, %s; %s so far)", text, term.Span(p.EndedAt.Sub(p.StartedAt)), cost, total)
	r.notices.ofCost(ctx, p, spend.Total)
}

func describeOutcome(result schedule.Result, state *record.State) (term.Style, string) {
	switch p := result.Pass; p.ExitReason {
	case record.Landed:
		text := "landed " + state.Landed.Commit.Short() + " on " + state.Branch
		if p.Commit == "" {
			text = "verified, with nothing to commit"
		}
		if p.Grade != "" {
			text += "; the item is " + string(p.Grade)
		}
		if n := len(p.Doubts); n > 0 {
			return term.Warn, text + ", with " + term.Count(n, "doubt", "doubts")
		}
		return term.Good, text
	case record.SentBack:
		return term.Warn, "sent back: " + result.Obstacle
	case record.Reviewed:
		if result.Task.OrderQuestion != "" {
			return term.Plain, "answered"
		}
		return term.Plain, "reviewed: " + term.Count(len(p.Findings), "finding", "findings")
	case record.NoChange, record.AgentFailed:
		return term.Warn, "no change"
	case record.Asked:
		return term.Warn, "blocked"
	case record.CheckFailed:
		return term.Bad, "not landed: the work stays in the worktree, unverified"
	case record.Refused, record.Wrecked:
		if result.Salvaged {
			return term.Bad, "not landed: those paths were put back, and the rest stays in the worktree, unverified"
		}
		return term.Bad, "not landed: the pass was rolled back"
	case record.Unlanded:
		return term.Bad, "verified, but not landed"
	}
	return term.Warn, "interrupted"
}

// Checked shows a check's verdict. Of hidden tests, no more is said than that.
func (r *Reporter) Checked(log Log, c record.Check, hidden bool, flaky []string) {
	took := term.Span(time.Duration(c.Seconds * float64(time.Second)))
	if c.Tests > 0 {
		took = term.Count(c.Tests, "test", "tests") + ", " + took
	}
	log.Section(c.Name + " " + c.Result)
	switch {
	case c.Green && len(flaky) > 0:
		r.Out.Printf(term.Warn, "  %s passed on its second try (%s); flaky: %s", c.Name, took, phrase.Some(flaky))
	case c.Green:
		r.Out.Printf(term.Good, "  %s passed (%s)", c.Name, took)
	case hidden:
		r.Out.Printf(term.Bad, "  %s failed (%s)", c.Name, took)
	default:
		if !r.verbose {
			r.Out.Quote(phrase.Failures(c, 12))
		}
		r.Out.Printf(term.Bad, "  %s failed: it %s (%s)", c.Name, c.Result, took)
	}
}

// Found shows why evidence turned a pass red.
func (v PassView) Found(advice string) {
	advice = v.reporter.filter.Warning(advice)
	v.reporter.Out.Printf(term.Bad, "  evidence: %s", advice)
	fmt.Fprintf(v.Log, "ralph-box: %s\n", advice)
}

// Doubted shows a doubt about work that may land all the same.
func (v PassView) Doubted(d record.Doubt) {
	detail := v.reporter.filter.Warning(d.Detail)
	v.reporter.Out.Printf(term.Warn, "  doubt: %s", detail)
	fmt.Fprintf(v.Log, "ralph-box: doubt: %s\n", detail)
}
