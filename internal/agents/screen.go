package agents

import (
	"maps"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/internal/hint"
)

// headlessWords are the arguments with which a known agent shows no screen.
var headlessWords = map[string][]string{
	"claude": {"-p", "--print"}, "codex": {"exec", "e"}, "gemini": {"-p", "--prompt"}, "opencode": {"run"},
	"agy": {"-p", "--print", "--prompt"}, "cursor-agent": {"-p", "--print"},
}

// CanInteract returns why a Pass cannot be Interactive, or nil if it can.
func (a *Agent) CanInteract() error {
	const giveCommand = "give --agent-cmd the shell line that opens its screen"
	switch {
	case a.options.Command != "":
		return a.call.checkScreen()
	case a.hasOwnScreen():
		return nil
	case a.profile.screenArgs != nil:
		return hint.Errorf("move your own arguments to extra_args, or "+giveCommand,
			"[agents.%s] replaces args or last_args, which are for a pass with no screen", a.Name)
	case a.Format != Plain:
		return hint.Errorf(giveCommand+", or use claude, codex, gemini or opencode",
			"ralph-box knows only how to start %s with no screen", a.Name)
	case !a.namesItsPrompt():
		return hint.Errorf("pass it {prompt_file} under [agents."+a.Name+"], or "+giveCommand,
			"%s takes its prompt on standard input, which a terminal needs for the keyboard", a.Name)
	}
	return nil
}

func (c invocation) checkScreen() error {
	for _, word := range headlessWords[c.agent] {
		if c.has(word) {
			return hint.Errorf("give a command without it, or use --agent "+c.agent+" in place of the command",
				"the agent command gives %s the argument %s, with which it shows no screen", c.agent, word)
		}
	}
	return nil
}

// hasOwnScreen reports a built-in agent whose screen ralph-box knows how to open.
func (a *Agent) hasOwnScreen() bool {
	usual := builtin[a.Name]
	return a.profile.screenArgs != nil && a.options.Command == "" &&
		slices.Equal(a.spec.Args, usual.Args) && slices.Equal(a.spec.LastArgs, usual.LastArgs)
}

// namesItsPrompt reports whether the agent's description hands over the prompt, or its file, by name.
func (a *Agent) namesItsPrompt() bool {
	s := a.spec
	texts := slices.Concat(s.Args, s.TrustArgs, s.ExtraArgs, s.LastArgs,
		slices.Collect(maps.Values(s.Env)), slices.Collect(maps.Values(s.HomeFiles)))
	return slices.ContainsFunc(texts, func(text string) bool {
		return text == "{prompt}" || strings.Contains(text, "{prompt_file}") || strings.Contains(text, "RALPH_PROMPT")
	})
}
