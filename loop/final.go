package loop

import (
	"context"
	"errors"

	"github.com/ralph-box/ralph-box/internal/agents"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/ui/term"
	"github.com/ralph-box/ralph-box/loop/ending"
	"github.com/ralph-box/ralph-box/loop/internal/boxes"
	"github.com/ralph-box/ralph-box/loop/internal/check"
	"github.com/ralph-box/ralph-box/loop/internal/evidence"
	"github.com/ralph-box/ralph-box/loop/internal/phrase"
	"github.com/ralph-box/ralph-box/loop/internal/progress"
	"github.com/ralph-box/ralph-box/loop/internal/prompt"
	"github.com/ralph-box/ralph-box/loop/internal/stop"
	"github.com/ralph-box/ralph-box/loop/internal/worker"
)

// finale looks at the branch as a whole, once no pass is left.
type finale struct{ *coordinator }

// run runs the final check and the final review. end is how the passes ended.
// A red or unfinished final check takes the place of an ending that would be a success.
func (c finale) run(ctx context.Context, end *ending.Ending) (*ending.Ending, error) {
	c.report.Status.Note(func(s *record.Status) {
		s.CurrentTask = nil
		s.Step = ""
	})
	final, err := c.check(ctx)
	if err != nil && end.Succeeded() {
		return nil, err
	}
	var red *ending.Ending
	if err == nil {
		red = c.board.TakeFinalCheck(final)
		err = c.reviewAll(ctx)
	}
	switch {
	case err != nil && !end.Succeeded():
		c.report.Warn("the final check or review did not finish: %v", c.describe(err))
	case err != nil:
		c.report.Warn("the final review did not finish: %v", c.describe(err))
	}
	if red != nil && end.Succeeded() {
		return red, nil
	}
	return end, nil
}

// describe words a failure, and names the stop that caused it if one did.
func (c finale) describe(err error) string {
	if errors.Is(err, stop.ErrRequested) {
		return c.stop.Requested().Detail
	}
	return err.Error()
}

// check is green if the final command is, and the done items still hold. What has passed on the head is not run again.
func (c finale) check(ctx context.Context) (record.Check, error) {
	state, cfg := c.board.State, c.brief.Config
	if check.FinalCommand(cfg) != cfg.Work.Check {
		final, err := c.checker.Final(ctx, state)
		if err != nil || !final.Green {
			return final.Check, err
		}
		return c.proofs(ctx, final.Check)
	}
	final := record.Check{
		Name: "final check", Command: c.report.Filter().Command(cfg.Work.Check), Green: !state.BaselineFailing,
		Result: "passed when the last commit landed",
	}
	if state.Landed.Commit == state.Baseline {
		final.Result = "ran on the baseline, and nothing has landed since"
		return final, nil
	}
	c.report.Out.Group("Final check on " + state.Branch)
	c.report.Out.Printf(term.Good, "  final check %s", final.Result)
	return c.proofs(ctx, final)
}

// proofs returns final, or the check of a done item that no longer holds.
func (c finale) proofs(ctx context.Context, final record.Check) (record.Check, error) {
	state := c.board.State
	caller := boxes.Caller{Pass: state.Iteration + 1, Log: c.report.LazyLog(check.FinalLog)}
	defer caller.Log.Close()
	asked := check.Proofs{Of: c.board.Backlog.Proofs(""), Commit: state.Landed.Commit, Before: state.Baseline}
	if len(state.Runners) > 0 && len(asked.Of) > 0 {
		var err error
		asked.Checked, err = evidence.Landed(ctx, c.checker, caller, state.Landed.Commit, false)
		if err != nil {
			return final, err
		}
	}
	standing, err := c.checker.Hold(ctx, caller, asked)
	if len(standing.Stale) > 0 {
		c.report.Warn("these items are done, but their verify commands fail: %s", phrase.Some(standing.Stale))
	}
	if standing.Broken != nil {
		return standing.Verdict.Check, err
	}
	return final, err
}

// reviewAll has the branch's whole diff read once for each concern, with --review.
func (c finale) reviewAll(ctx context.Context) error {
	state := c.board.State
	if !c.brief.Config.Mode.Review || c.brief.Agents == nil || state.Fork == state.Landed.Commit {
		return nil
	}
	view, err := c.report.OpenView("log/review.txt")
	if err != nil {
		return err
	}
	defer view.Log.Close()
	before := c.gateway.Total()
	defer func() { state.Booked += c.gateway.Total() - before }() // it belongs to no pass
	for _, concern := range prompt.FinalConcerns() {
		if c.board.Spent() != nil || c.stop.Clock.RanOut() || c.stop.Stopped() {
			c.report.Warn("the final review (%s) did not run: the run was stopped, or had no budget left", concern)
			continue
		}
		if err := c.review(ctx, view, concern); err != nil {
			return err
		}
	}
	return nil
}

func (c finale) review(ctx context.Context, view progress.PassView, concern prompt.Concern) error {
	c.report.Out.Group("Final review: " + string(concern))
	view.Log.Section("final review: " + string(concern))
	task := c.board.FinalReview(agents.FinalReview(c.brief.Config))
	outcome, err := c.worker.Do(ctx, worker.Order{Task: task, Operator: c.operator, View: view, Concern: concern})
	if err != nil {
		return err
	}
	if outcome.Pass.ExitReason != record.Reviewed {
		c.report.Warn("the final review (%s) did not finish: %s", concern, outcome.Pass.AgentError)
	}
	c.board.TakeFinalReview(string(concern), outcome.Result)
	c.report.Say("  %s", term.Count(len(outcome.Pass.Findings), "finding", "findings"))
	return nil
}
