package policy_test

import (
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/policy"
)

func TestAManualsPageOnAgentsLandsWithANotice(t *testing.T) {
	for _, p := range strings.Fields("docs/agents.md docs/reference/Agents.md web/doc/claude.md website/a/gemini.md") {
		v := judged(t, policy.GateRules{}, nil, repoFiles{p: "x"})
		if !v.Accepted || len(v.Flags) != 1 || v.Flags[0].Kind != policy.NoticeAgentFile {
			t.Errorf("%s: %+v", p, v)
		}
		if gateFor(t, policy.GateRules{}, nil).IsAgentFile(p) {
			t.Errorf("%s would be left out", p)
		}
	}
	for _, p := range strings.Fields(`agents.md src/agents.md mydocs/agents.md docs/AGENTS.md docs/AGENTS.MD
		docs/agents.md. docs/agents.md/x docs/.claude/agents.md docs/claude.md/agents.md`) {
		wantRule(t, judged(t, policy.GateRules{}, nil, repoFiles{p: "x"}), policy.RuleProtected, p)
	}
	page := repoFiles{"docs/agents.md": "new"}
	for _, link := range []repoFiles{{"AGENTS.md": "-> docs/agents.md"}, {"docs/AGENTS.md": "-> agents.md"}} {
		link["docs/agents.md"] = "old"
		wantRule(t, judged(t, policy.GateRules{}, link, page), policy.RuleProtected, link)
	}
	wantRule(t, judged(t, policy.GateRules{}, nil, repoFiles{"docs/agents.md": "-> a"}), policy.RuleProtected, "link")
	wantRule(t, judged(t, policy.GateRules{}, repoFiles{"docs/AGENTS.md": "x"}, page), policy.RuleCollision, "twin")
	wantRule(t, judged(t, policy.GateRules{Protect: []string{"**/AGENTS.md"}}, nil, page), policy.RuleProtected, "set")
}

func TestAnotherToolsNotesInTheLoopsFolderLand(t *testing.T) {
	rules := policy.GateRules{Fixed: []string{".ralph/mine/build.md"}}
	for rule, paths := range map[policy.GateRule]string{
		"":               ".ralph/tasks/x.md .ralph/agent/notes/a.txt",
		policy.RuleFixed: ".ralph/mine/build.md",
		policy.RuleProtected: `.ralph .ralph/plan.md .ralph/AGENT.md .ralph/.gitignore .ralph/archive/a.md
			.ralph/Archive./a.md .ralph/prompts/a.md .ralph/STOP/a.md .ralph/prompt.md/a.md .ralph/hooks/pre.sh
			.ralph/tasks/AGENTS.md .ralph/tasks/.envrc .ralph/completed/plan.md`,
	} {
		for _, p := range strings.Fields(paths) {
			wantRule(t, judged(t, rules, nil, repoFiles{p: "x"}), rule, p)
		}
	}
	wantRule(t, judged(t, rules, nil, repoFiles{".ralph/tasks/x.md": "-> ../../a"}), policy.RuleProtected, "link")
	rules.Protect = []string{".ralph/**"}
	wantRule(t, judged(t, rules, nil, repoFiles{".ralph/tasks/x.md": "x"}), policy.RuleProtected, "set")
}
