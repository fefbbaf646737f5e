package loop

import (
	"context"
	"strings"

	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/loop/ending"
)

const goBackFix = "`ralph-box resume` goes back in, with the work as you left it"

// session has a person work with the agent, on its own screen, until their work lands or they give up.
func (c *coordinator) session(ctx context.Context) (*ending.Ending, error) {
	for {
		if err := c.takeEdits(ctx); err != nil {
			return nil, err
		}
		if end := c.limit(); end != nil {
			return end, nil
		}
		step := c.board.BeginSession()
		if err := c.getReady(ctx); err != nil {
			return nil, err
		}
		result, err := c.pass(ctx, step)
		if err != nil || result.Ending != nil {
			return result.Ending, err
		}
		switch result.Pass.ExitReason {
		case record.Landed:
			return ending.New(ending.SinglePass, "your work landed on %s", c.board.State.Branch), nil
		case record.NoChange, record.AgentFailed:
			return c.board.EndIdleSession(result.Pass), nil
		}
		if c.board.Spent() == nil && !c.goesBackIn(ctx) {
			return ending.New(ending.MaxIterations, "your work has not landed").WithFix(goBackFix), nil
		}
	}
}

func (c *coordinator) goesBackIn(ctx context.Context) bool {
	resume := c.stop.Clock.Pause()
	defer resume()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		select {
		case <-c.stop.Stopping():
			cancel()
		case <-ctx.Done():
		}
	}()
	answer, err := c.ask(ctx, "Go back in? [Y/n]")
	return err == nil && !strings.HasPrefix(strings.ToLower(strings.TrimSpace(answer)), "n")
}
