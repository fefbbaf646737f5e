package loop

import (
	"context"
	"errors"

	"github.com/ralph-box/ralph-box/internal/agents"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/ui/term"
	"github.com/ralph-box/ralph-box/loop/ending"
	"github.com/ralph-box/ralph-box/loop/internal/check"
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
	final, err := c.check(ctx, end)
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
func (c finale) check(ctx context.Context, end *ending.Ending) (record.Check, error) {
	state, cfg := c.board.State, c.brief.Config
	hasLanded := state.Landed.Commit != state.Baseline
	final := record.Check{
		Name: "final check", Command: c.report.Filter().Command(cfg.Work.Check), Green: !state.BaselineFailing,
		Result: "ran on the baseline, and nothing has landed since",
	}
	switch {
	case check.FinalCommand(cfg) != cfg.Work.Check:
		verdict, err := c.checker.Final(ctx, state)
		if err != nil {
			return final, err
		}
		final = verdict.Check
	case hasLanded:
		final.Result = "passed when the last commit landed"
		c.report.Out.Group("Final check on " + state.Branch)
		c.report.Out.Printf(term.Good, "  final check %s", final.Result)
	}
	if !final.Green || (!hasLanded && !end.Succeeded()) {
		return final, nil
	}
	return c.checker.StillHold(ctx, state, c.board.Backlog.Proofs(""), final)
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
