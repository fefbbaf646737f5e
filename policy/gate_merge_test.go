package policy_test

import (
	"testing"

	"github.com/ralph-box/ralph-box/policy"
)

func TestGateProtectsWhatRunsOnTheHost(t *testing.T) {
	base := repoFiles{".envrc": ". ./env/load.sh\n", "env/load.sh": "", "scripts/after.sh": "sh scripts/inner.sh\n", "scripts/inner.sh": ""}
	rules := policy.GateRules{HookPaths: []string{"tools/[hooks]"}, HookCommands: []string{"sh scripts/after.sh"}}
	for _, name := range []string{
		"tools/[hooks]/post-merge", "scripts/inner.sh", "env/load.sh", "web/.husky/pre-commit", "mise.toml", "a/.mise.local.toml",
		"a/.config/mise/config.toml", "a/lefthook-local.yml", ".lefthook.toml", "a/.pre-commit-config.yaml", "a/.nvim.lua",
	} {
		wantRule(t, judged(t, rules, base, repoFiles{name: "x"}), policy.RuleProtected, name)
	}
	for _, name := range []string{"src/hooks/use.ts", "scripts/other.sh", "tools/h", "promise.toml"} {
		wantRule(t, judged(t, rules, base, repoFiles{name: "x"}), "", name)
	}
}

func TestOnlyTheOperatorLiftsTheOperatorsProtect(t *testing.T) {
	rules := policy.GateRules{
		Protect: []string{"db", "theirs"}, Unprotect: []string{"db/**", "theirs", "db/free"},
		OperatorProtect: []string{"db"}, OperatorUnprotect: []string{"db/free"},
	}
	v := judged(t, rules, repoFiles{}, repoFiles{"DB/1.sql": "x"})
	if wantRule(t, v, policy.RuleProtected, "db"); len(v.Refusals) != 1 || v.Refusals[0].Lift != "" {
		t.Errorf("a line for the project's file is offered: %+v", v)
	}
	wantRule(t, judged(t, rules, repoFiles{}, repoFiles{"db/free": "x", "theirs": "x"}), "", "what was lifted")
}
