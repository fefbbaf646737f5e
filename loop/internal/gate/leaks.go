package gate

import (
	"bytes"
	"context"
	"io"
	"slices"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/text/window"
	"github.com/ralph-box/ralph-box/loop/internal/repo"
	"github.com/ralph-box/ralph-box/policy"
)

const rulePassedIn policy.GateRule = "passed_in"

// Leaks refuses each changed file that has gained a secret that the operator passed in, or a credential
// of the gateway's. It catches a mistake, not an agent that encodes the value.
func (j Judge) Leaks(ctx context.Context, d Diff, passedIn, keys []string) (refusals []policy.Refusal, err error) {
	secrets := slices.Concat(passedIn, keys)
	if len(secrets) == 0 {
		return nil, nil
	}
	tree, err := j.Private.Tree(ctx, d.To)
	if err != nil {
		return nil, err
	}
	defer tree.Close()
	for _, c := range d.Changes {
		gained, err := gainedSecret(tree, c, secrets)
		if err != nil {
			return nil, err
		}
		reason := "it holds a secret that came from --env or --copy-in; read that from where it is"
		if slices.Contains(keys, gained) {
			reason = "it holds a credential of the run's own; take that out"
		}
		if gained != "" {
			refusals = append(refusals, policy.Refusal{Rule: rulePassedIn, Path: c.Path, Reason: reason})
		}
	}
	return refusals, nil
}

// gainedSecret returns a secret that a file has gained, or "".
func gainedSecret(tree repo.Tree, c git.Change, secrets []string) (string, error) {
	after, err := secretsIn(tree, c.New.Mode, c.New.ID, secrets)
	if err != nil || len(after) == 0 {
		return "", err
	}
	before, err := secretsIn(tree, c.Old.Mode, c.Old.ID, after)
	for _, secret := range after {
		if !slices.Contains(before, secret) {
			return secret, err
		}
	}
	return "", err
}

// secretsIn returns those of the secrets that one side of a change holds.
func secretsIn(tree repo.Tree, mode uint32, blob git.ID, secrets []string) ([]string, error) {
	if mode == 0 || mode == git.ModeSubmodule {
		return nil, nil
	}
	content, err := tree.Open(blob)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	return foundIn(content, secrets)
}

// foundIn returns the secrets that a stream of any length holds.
func foundIn(content io.Reader, secrets []string) (found []string, err error) {
	overlap := len(slices.MaxFunc(secrets, func(a, b string) int { return len(a) - len(b) }))
	err = window.Scan(content, make([]byte, 64<<10+overlap), func(data []byte, _ bool) int {
		for _, s := range secrets {
			if !slices.Contains(found, s) && bytes.Contains(data, []byte(s)) {
				found = append(found, s)
			}
		}
		return overlap
	})
	return found, err
}
