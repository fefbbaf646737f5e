package main

import (
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/policy"
)

func TestHelpRunTheManPageAndTheCompletionsHaveEveryFlagOfRun(t *testing.T) {
	for command, spell := range map[string]func(flag string) string{
		"help run":        func(flag string) string { return "\n  --" + flag + " " },
		"man":             func(flag string) string { return `\fB` + roff("--"+flag) + `\fR` },
		"completion bash": func(flag string) string { return " --" + flag },
		"completion zsh":  func(flag string) string { return "*--" + flag },
		"completion fish": func(flag string) string { return "in run' -l " + flag + " " },
	} {
		text := printedBy(t, strings.Fields(command)...)
		for _, s := range policy.Settings() {
			if s.Name != "" && !strings.Contains(text, spell(s.Name)) {
				t.Errorf("`ralph-box %s` lacks --%s", command, s.Name)
			}
		}
	}
}
