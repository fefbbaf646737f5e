//go:build slow

package e2e

import "testing"

func TestSelftestRowsBreakWithTheScanAndTheMergeGuardsOff(t *testing.T) {
	t.Parallel()
	p, _ := proofUser(t)
	proofRowsBreak(p, []proofMutation{
		{"internal/project/secrets", "func (r Report) Refusal(", "return nil", []string{
			"be given a tracked file that holds a token", "be given the run's own key by allow_secrets",
		}},
		{"internal/project/secrets", "h.Cut = append(h.Cut, child)", "",
			[]string{"read a token that only the history holds"}},
		{"internal/text/clean", "func ForLogs(", "return New(secrets...)",
			[]string{"get a token of the repository's into the log"}},
		{"internal/agents", "func (l Logins) Hold(", "return false",
			[]string{"read a login in a folder that was copied in"}},
		{"internal/git", "func (c *Checkout) Hooks(", "return Hooks{}, nil",
			[]string{"add a hook where core.hooksPath leads"}},
		{"internal/git", "func (c *Checkout) WouldReplace(", "return nil, nil",
			[]string{"have the merge replace an ignored .env"}},
		{"policy", `"**/.husky/**"`, `".husky/**"`, []string{"add a hook in a subfolder"}},
		{"policy", `"**/mise.toml"`, `"none"`, []string{"add what a shell runs on entering the folder"}},
		{"policy", "func (o operatorRules) guarding(", "return nil",
			[]string{"use the project's unprotect against --protect"}},
	})
}
