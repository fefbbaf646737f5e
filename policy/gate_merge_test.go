package policy_test

import (
	"testing"

	"github.com/ralph-box/ralph-box/policy"
)

func TestGateProtectsWhatRunsOnTheHost(t *testing.T) {
	base := repoFiles{
		".envrc": ". ./env/load.sh\n", "env/load.sh": "",
		"scripts/after.sh": "sh scripts/inner.sh\n", "scripts/inner.sh": "",
	}
	rules := policy.GateRules{HookPaths: []string{"tools/[hooks]"}, HookCommands: []string{"sh scripts/after.sh"}}
	for _, name := range []string{
		"tools/[hooks]/post-merge", "scripts/inner.sh", "env/load.sh",
		"web/.husky/pre-commit", "mise.toml", "a/.mise.local.toml",
		"a/.config/mise/config.toml", "a/lefthook-local.yml", ".lefthook.toml",
		"a/.pre-commit-config.yaml", "a/.nvim.lua",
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
	wantRule(t, v, policy.RuleProtected, "db")
	if len(v.Refusals) != 1 || v.Refusals[0].Lift != "" {
		t.Errorf("a line for the project's file is offered: %+v", v)
	}
	wantRule(t, judged(t, rules, repoFiles{}, repoFiles{"db/free": "x", "theirs": "x"}), "", "what was lifted")
}

func TestGateFollowsEveryEnvrcIntoDirenvsOwnCommands(t *testing.T) {
	base := repoFiles{
		".envrc": "use flake .#dev\nsource_env_if_exists env/more\n", "flake.nix": "", "env/more": ". ./inner.sh\n",
		"it's/.envrc": "use_nix\n. ./load.sh\n", "api/.envrc": "use flake ../nix\nuse node 22\n", "nix/flake.nix": "",
	}
	for _, name := range []string{
		"flake.nix", "env/more", "env/inner.sh", "it's/shell.nix", "it's/load.sh", "nix/flake.nix",
	} {
		wantRule(t, judged(t, policy.GateRules{}, base, repoFiles{name: "x"}), policy.RuleProtected, name)
	}
	for _, name := range []string{"shell.nix", "api/flake.nix", "load.sh"} {
		wantRule(t, judged(t, policy.GateRules{}, base, repoFiles{name: "x"}), "", name)
	}
}

func TestGateProtectsThePackageScriptsThatAHookRuns(t *testing.T) {
	base := repoFiles{"package.json": `{"scripts": {"sync": "true"}}`, "scripts/gen/main.go": ""}
	rules := policy.GateRules{HookCommands: []string{"npm install && npm run sync; go run ./scripts/gen"}}
	for _, change := range []repoFiles{
		{"package.json": `{"scripts": {"sync": "other"}}`},
		{"package.json": `{"scripts": {"sync": "true", "postinstall": "other"}}`},
		{"scripts/gen/main.go": "x"},
	} {
		wantRule(t, judged(t, rules, base, change), policy.RuleProtected, "what the hook runs")
	}
	free := repoFiles{"package.json": `{"scripts": {"sync": "true", "lint": "x"}, "dependencies": {"a": "1"}}`}
	wantRule(t, judged(t, rules, base, free), "", "the rest of the manifest")
}
