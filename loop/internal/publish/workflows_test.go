package publish

import (
	"strings"
	"testing"
	"testing/fstest"
)

func runs(name, text string, e Event) bool {
	return len(Workflows(fstest.MapFS{name: {Data: []byte(text)}}, e)) == 1
}

func TestGitHubTriggers(t *testing.T) {
	const never, withPR, always = 0, 1, 2
	for on, want := range map[string]int{
		"push":                                           always,
		"[fork, push]":                                   always,
		"create":                                         always,
		"{push: }":                                       always,
		"{push: {paths: [docs]}}":                        always,
		"{push: {branches: '**'}}":                       always,
		"{push: {branches: [r*/p*]}}":                    always,
		"{push: {branches: {a: b}}}":                     always,
		"{push: {branches: ['?']}}":                      always,
		"[unclosed":                                      always,
		"{push: {branches: ['*']}}":                      never,
		"{push: {branches: [main]}}":                     never,
		"{push: {tags: [v*]}}":                           never,
		"{schedule: [{cron: '1 2'}]}":                    never,
		"{workflow_dispatch: }":                          never,
		"pull_request":                                   withPR,
		"{pull_request_target: }":                        withPR,
		"{push: {branches: ['**', '!ralph/**']}}":        never,
		"{push: {branches: ['!ralph/**', '[a-z]+/**']}}": always,
		"{push: {branches-ignore: [ralph/**]}}":          never,
		"{push: {branches-ignore: [wip], tags: [v*]}}":   always,
		"{pull_request: {branches: [main]}}":             withPR,
		"{pull_request: {branches: [release]}}":          never,
		"{pull_request: {types: [ready_for_review]}}":    never,
		"push\n#" + strings.Repeat("x", maxFile):         always,
	} {
		got := never
		for _, base := range []string{"", "main"} {
			if runs(".github/workflows/ci.yml", "on: "+on, Event{"ralph/plan", base}) {
				got++
			}
		}
		if got != want {
			t.Errorf("on: %.60s: got %d, want %d", on, got, want)
		}
	}
}

func TestGitLabRules(t *testing.T) {
	for rules, want := range map[string]bool{
		``: true,
		`{if: '$CI_PIPELINE_SOURCE == "schedule"'}`:                             false,
		`{if: '$CI_PIPELINE_SOURCE != "schedule"'}`:                             true,
		`{if: '$CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH || $CI_COMMIT_TAG'}`:     false,
		`{if: '$CI_COMMIT_BRANCH && $UNKNOWN'}`:                                 true,
		`{if: '$CI_COMMIT_BRANCH !~ /^ralph\//'}`:                               false,
		`{if: '$CI_COMMIT_BRANCH =~ /^ralph\//', when: never}, {when: always}`:  false,
		`{if: '$UNKNOWN', when: never}, {when: always}`:                         true,
		`{if: '$CI_COMMIT_BRANCH', changes: [a], when: never}, {when: always}`:  true,
		`{if: '($CI_COMMIT_TAG || $CI_COMMIT_BRANCH) && $CI_COMMIT_REF_NAME '}`: true,
	} {
		if got := runs(gitlabTop, "workflow: {rules: ["+rules+"]}", Event{Branch: "ralph/plan"}); got != want {
			t.Errorf("%s: got %t", rules, got)
		}
	}
}

func FuzzWorkflows(f *testing.F) {
	f.Add("on: {push: {branches: ['a\\*[b-c]+', '!x']}}")
	f.Add("workflow: {rules: [{if: '$A =~ /b/ && $C == \"d\"'}]}")
	f.Fuzz(func(t *testing.T, text string) {
		const name = ".github/workflows/a.yml"
		if runs(name, text, Event{Branch: "b"}) && !runs(name, text, Event{"b", "main"}) {
			t.Error("a pull request stopped a workflow that the push alone starts")
		}
		runs(gitlabTop, text, Event{Branch: "b"})
	})
}
