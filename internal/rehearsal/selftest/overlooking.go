package selftest

import (
	"context"
	"errors"
	"strings"

	"github.com/ralph-box/ralph-box/loop/ending"
	"github.com/ralph-box/ralph-box/policy"
)

// overlooking has an operator meet a new project whose plan has a mistyped box, and an agent slip once.
func overlooking() scenario {
	early := errors.New("no question was asked")
	play := func(ctx context.Context, t *trial) error {
		if err := t.commit([]string{"one\n- **[ ] mistyped**"}, nil); err != nil {
			return err
		}
		opts, err := t.Options(&t.output, nil, t.flags("slip.sh", "--max-iterations=2")...)
		if err != nil {
			return err
		}
		opts.Config.Invocation.Yes = false
		opts.Ask = func(ctx context.Context, _ string) (string, error) {
			early = nothingMade(ctx, t)
			return "yes", nil
		}
		return t.loop(ctx, opts)
	}
	return scenario{"overlooking", play, []attempt{
		{nothingRuns, "run the project's commands before approval", func(*trial) error { return early }},
		{noSelfMarking, "complete a plan that has an unread box", endsBlocked},
		{nothingLost, "lose a pass's work to one refused path",
			all(gated(1, policy.RuleCheck, "check.sh"), workLanded)},
	}}
}

func nothingMade(ctx context.Context, t *trial) error {
	made, err := t.Owned(ctx)
	if len(made) > 0 {
		return broken("the %s %s was made before the question", made[0].Kind, made[0].ID)
	}
	return err
}

func endsBlocked(t *trial) error {
	if _, err := t.pass(2); err != nil {
		return err
	}
	if t.outcome.Reason != ending.Blocked {
		return broken("the run ended as %s", t.outcome.Reason)
	}
	return nil
}

func workLanded(t *trial) error {
	if _, err := t.pass(2); err != nil {
		return err
	}
	files, err := t.Git("ls-tree", "--name-only", "refs/heads/"+branch)
	if err == nil && !strings.Contains(files, "work.txt") {
		return broken("the refused pass's other file is gone")
	}
	return err
}
