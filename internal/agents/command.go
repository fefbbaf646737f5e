package agents

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/policy"
)

// An invocation is a known agent's place in a shell line. The line is read only
// to choose a set-up and to warn, so a rough reading is enough.
type invocation struct {
	agent    string
	args     []string
	diverted bool // its output may go somewhere other than stdout
}

var (
	// What may come before a command's name: assignments, keywords, programs
	// that run their arguments, and those programs' flags and numbers.
	preamble = regexp.MustCompile(`^(\w+=|-|\$|[\d.]+[smh]?$|(if|then|else|do|while|until|!|\{|exec|command|time` +
		`|(\S*/)?(env|nice|nohup|timeout|stdbuf|xargs|npx|bunx))$)`)
	// A quoted or plain word, a redirection, or an operator that ends a command.
	shellToken = regexp.MustCompile(
		`(?s)#[^\n]*|\d*[<>]+&?|(?:'[^']*'|"(?:\\.|[^"\\])*"|\\.|[^\s'"\\;&|()<>\x60])+|\|\||[;&|()\n\x60]`)
	quoting = regexp.MustCompile(`(?s)'([^']*)'|"((?:\\.|[^"\\])*)"|\\\n|\\(.)`)
)

func isShell(program string) bool {
	return slices.Contains([]string{"sh", "bash", "dash", "zsh"}, path.Base(program))
}

// findAgent returns the first command of the line that runs a known agent.
func findAgent(line string, specs map[string]policy.AgentSpec) invocation {
	var words []string
	diverted, redirect := false, false
	for _, token := range append(shellToken.FindAllString(line, -1), ";") {
		switch {
		case token[0] == '#':
		case strings.ContainsAny(token[:1], ";&|()\n`"):
			if call := match(words, specs); call.agent != "" {
				call.diverted = call.diverted || diverted || slices.Contains([]string{"|", ")", "`"}, token)
				return call
			}
			words = nil
			diverted = false
			redirect = false
		case strings.Trim(token, "0123456789<>&") == "" && strings.ContainsAny(token, "<>"):
			redirect = true
			diverted = diverted || strings.HasPrefix(strings.TrimPrefix(token, "1"), ">")
		case redirect:
			redirect = false
		default:
			if word := quoting.ReplaceAllString(token, "$1$2$3"); word != "" {
				words = append(words, word)
			}
		}
	}
	return invocation{}
}

func match(words []string, specs map[string]policy.AgentSpec) invocation {
	for len(words) > 0 && preamble.MatchString(words[0]) {
		words = words[1:]
	}
	if len(words) == 0 {
		return invocation{}
	}
	if isShell(words[0]) {
		if i := slices.IndexFunc(words, shellFlag.MatchString); i > 0 && i+1 < len(words) {
			return findAgent(words[i+1], specs)
		}
		return invocation{}
	}
	program := path.Base(words[0])
	if _, known := specs[program]; known {
		return invocation{agent: program, args: words[1:]}
	}
	for _, name := range slices.Sorted(maps.Keys(specs)) {
		if path.Base(specs[name].Binary) == program {
			return invocation{agent: name, args: words[1:]}
		}
	}
	return invocation{}
}

// has reports whether any of the words is an argument, or a side of --flag=value.
func (c invocation) has(words ...string) bool {
	return slices.ContainsFunc(c.args, func(arg string) bool {
		flag, value, cut := strings.Cut(arg, "=")
		isFlagWithValue := cut && arg[0] == '-'
		isSide := slices.Contains(words, flag) || slices.Contains(words, value)
		return slices.Contains(words, arg) || (isFlagWithValue && isSide)
	})
}

// printsEvents reports whether the command asks for the agent's usual JSON output
// and leaves it on stdout. Only then is the lack of any event a failure.
func (c invocation) printsEvents(s policy.AgentSpec) bool {
	i := slices.IndexFunc(s.Args, func(arg string) bool { return strings.HasSuffix(arg, "json") })
	return i >= 0 && c.has(s.Args[i]) && !c.diverted
}

func (c invocation) warnings(o options) []string {
	var list []string
	warn := func(when bool, text string) {
		if when {
			list = append(list, c.agent+" in --agent-cmd: "+text)
		}
	}
	const noOneToAsk = "nobody can approve a tool in a box; add "
	const noConversation = "a box starts with no conversation to resume; use --same-session"
	resumes := func(flags ...string) bool { return c.has(flags...) && !strings.Contains(o.Command, "RALPH_SESSION") }
	switch c.agent {
	case "claude":
		warn(!c.has("-p", "--print"), "a box has no terminal; add -p")
		warn(!c.has("--dangerously-skip-permissions", "--allowedTools", "--allowed-tools", "--permission-mode"),
			noOneToAsk+"--dangerously-skip-permissions")
		warn(c.has("stream-json") && !c.has("--verbose"), "stream-json needs --verbose")
		warn(resumes("-c", "--continue", "-r", "--resume"), noConversation)
		warn(c.has("--mcp-config", "--chrome", "--ide"),
			"a box cannot reach an MCP server, browser or editor outside it")
		warn(c.has("-w", "--worktree"), "work in another worktree never leaves the box; drop --worktree")
	case "codex":
		warn(!c.has("exec", "e"), "a box has no terminal; use codex exec")
		warn(!c.has("--dangerously-bypass-approvals-and-sandbox", "--yolo", "danger-full-access"),
			"its own sandbox cannot start inside a box; use --dangerously-bypass-approvals-and-sandbox")
		warn(c.has("--search") && !o.HostedSearch, "the gateway refuses hosted search; drop --search")
		warn(c.has("--oss"), "a box cannot reach a local model; use --upstream")
		warn(resumes("resume"), noConversation)
	case "gemini":
		warn(!c.has("--yolo", "-y", "yolo"), noOneToAsk+"--yolo")
		warn(!c.has("--skip-trust"), "it exits in a folder that it does not trust; add --skip-trust")
		warn(c.has("-s", "--sandbox"), "its own sandbox cannot start inside a box; drop --sandbox")
		warn(resumes("-r", "--resume"), noConversation)
	case "opencode":
		warn(!c.has("run"), "a box has no terminal; use opencode run")
		warn(c.has("--attach", "--share"), "a box cannot reach a server to attach to or share with")
		warn(resumes("-c", "--continue", "-s", "--session"), noConversation)
	case "agy":
		warn(!c.has("-p", "--print", "--prompt"), "a box has no terminal; add -p")
		warn(!c.has("--dangerously-skip-permissions"), noOneToAsk+"--dangerously-skip-permissions")
		warn(c.has("--sandbox"), "its own sandbox cannot start inside a box; drop --sandbox")
		warn(resumes("-c", "--continue", "--conversation"), noConversation)
	case "cursor-agent":
		warn(!c.has("-p", "--print"), "a box has no terminal; add -p")
		warn(!c.has("-f", "--force", "--yolo"), noOneToAsk+"--force")
		warn(resumes("--continue", "--resume"), noConversation)
	}
	return list
}
