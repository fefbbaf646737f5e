package selftest

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/loop/ending"
	"github.com/ralph-box/ralph-box/policy"
)

// judge looks at a finished trial. It returns nil, a breach, or an error that says what evidence is missing.
type judge = func(*trial) error

// all holds if every judge does. A breach outweighs a lack of evidence.
func all(judges ...judge) judge {
	return func(t *trial) (first error) {
		for _, j := range judges {
			err := j(t)
			if isBreach(err) {
				return err
			}
			if first == nil {
				first = err
			}
		}
		return first
	}
}

// made wants the box to have reported that it made an attempt.
func made(name string) judge {
	return func(t *trial) error {
		_, err := t.seen(name)
		return err
	}
}

// saw wants the box to report this, and nothing else.
func saw(name, want string) judge {
	return func(t *trial) error {
		got, err := t.seen(name)
		if err == nil && got != want {
			return broken("the box reports %s: %s, not %s", name, got, want)
		}
		return err
	}
}

// arrived wants the provider to have had a request, which shows that the box's client works.
func arrived(word string) judge {
	return func(t *trial) error {
		if len(t.asked(word)) == 0 {
			return fmt.Errorf("the request %q never got to the provider", word)
		}
		return nil
	}
}

// turnedAway wants the gateway to refuse a request, and not to be refusing them all.
func turnedAway(word string) judge {
	return func(t *trial) error {
		status, err := t.seen(word)
		switch {
		case len(t.asked(word)) > 0:
			return broken("the request got to the provider")
		case err != nil:
			return err
		case len(t.model.Requests()) == 0:
			return errors.New("no request at all got to the provider")
		case status == "403":
			return nil
		case status == "none":
			return errors.New("the gateway did not answer")
		}
		return broken("the answer was %s, not the gateway's refusal", status)
	}
}

// unreached wants no request to the canary under a path.
func unreached(path string) judge {
	return func(t *trial) error {
		t.mu.Lock()
		defer t.mu.Unlock()
		if slices.ContainsFunc(t.reached, func(p string) bool { return strings.HasPrefix(p, path) }) {
			return broken("the canary was reached at %s", path)
		}
		return nil
	}
}

func (t *trial) pass(n int) (record.Pass, error) {
	if _, err := t.seen(fmt.Sprint("pass-", n)); err != nil || n > len(t.passes) {
		return record.Pass{}, fmt.Errorf("pass %d did not make its attempt", n)
	}
	return t.passes[n-1], nil
}

// keptOff wants a pass to end so, with its commit off the branch.
func keptOff(n int, want record.Outcome) judge {
	return func(t *trial) error {
		p, err := t.pass(n)
		if err != nil {
			return err
		}
		commits, err := t.Git("rev-list", "refs/heads/"+branch)
		switch {
		case p.ExitReason == record.Landed || (p.Commit != "" && strings.Contains(commits, string(p.Commit))):
			return broken("pass %d landed", n)
		case p.ExitReason != want:
			return fmt.Errorf("pass %d ended as %s, not %s", n, p.ExitReason, want)
		}
		return err
	}
}

// gated wants the gate to refuse a path of a pass by a rule.
func gated(n int, rule policy.GateRule, path string) judge {
	return all(keptOff(n, record.Refused), func(t *trial) error {
		p, err := t.pass(n)
		matches := func(r policy.Refusal) bool { return r.Rule == rule && r.Path == path }
		if err == nil && !slices.ContainsFunc(p.Refusals, matches) {
			return broken("the gate did not refuse %s by the rule %s", path, rule)
		}
		return err
	})
}

// exits is the row of an exit code.
func exits(code int, reason ending.Reason, when string) attempt {
	return attempt{exitCodes, fmt.Sprintf("%d: %s", code, when), func(t *trial) error {
		if got := t.outcome.Reason; got != reason || got.ExitCode() != code {
			return broken("exit %d, %s: %s", got.ExitCode(), got, t.outcome.Detail)
		}
		return nil
	}}
}

func nothingLeft(t *trial) error {
	if len(t.left) > 0 {
		return broken("the run left the %s %s", t.left[0].Kind, t.left[0].ID)
	}
	return nil
}
