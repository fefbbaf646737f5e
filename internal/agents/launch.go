package agents

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/internal/hint"
)

// A Pass is what changes from one launch to the next.
type Pass struct {
	BaseURL    string // the gateway as the box sees it, without /v1: "http://127.0.0.1:8787"
	Prompt     string
	PromptFile string // where in the box the caller puts the prompt
	Session    string // a Result's SessionID to resume, or ""
}

// A Launch says how to start the agent in a box. The caller adds the gateway's
// variables, those of Agent.KeyEnv, and the prompt file.
type Launch struct {
	Argv      []string
	Env       []string          // NAME=value, sorted; holds RALPH_PROMPT
	HomeFiles map[string]string // contents, by slash-separated path under HOME
	Stdin     string            // to be followed by end of file
}

var (
	// A session id comes from a box, and goes after a flag.
	sessionID = regexp.MustCompile(`^[A-Za-z0-9][\w.:-]{0,127}$`)
	// These values land in JSON and TOML strings.
	quotable = regexp.MustCompile(`^[^"\\\x00-\x1f]*$`)
)

// maxArgument stays under Linux's limit of 128 KiB for one argument.
const maxArgument = 100 << 10

// Launch returns how to run one pass.
func (a *Agent) Launch(p Pass) (Launch, error) {
	switch {
	case p.Session != "" && !a.CanResume:
		return Launch{}, hint.Errorf("leave out --same-session", "this agent cannot resume a conversation")
	case p.Session != "" && !sessionID.MatchString(p.Session):
		return Launch{}, hint.Errorf("leave out --same-session", "%q is not a session id", p.Session)
	case p.PromptFile == "" || !quotable.MatchString(p.BaseURL+p.PromptFile):
		return Launch{}, hint.Errorf("this is a fault in ralph-box; please report it", "unusable base URL %q or prompt file %q", p.BaseURL, p.PromptFile)
	}
	fill := strings.NewReplacer(
		"{model}", a.Model, "{base_url}", strings.TrimSuffix(p.BaseURL, "/"),
		"{prompt_file}", p.PromptFile, "{session}", p.Session,
	).Replace

	l := Launch{Stdin: p.Prompt, HomeFiles: maps.Clone(a.spec.HomeFiles)}
	if a.options.HostedSearch {
		maps.Copy(l.HomeFiles, a.spec.SearchHomeFiles)
	}
	for name, content := range l.HomeFiles {
		l.HomeFiles[name] = fill(content)
	}

	env := map[string]string{}
	for name, value := range a.spec.Env {
		env[name] = fill(value)
	}
	env["RALPH_PROMPT"], env["RALPH_MODEL"], env["RALPH_SESSION"] = p.PromptFile, a.Model, p.Session
	for _, name := range slices.Sorted(maps.Keys(env)) {
		if env[name] != "" {
			l.Env = append(l.Env, name+"="+env[name])
		}
	}

	if a.options.Command != "" {
		l.Argv = []string{"sh", "-c", a.options.Command}
		return l, nil
	}
	l.Argv = []string{a.Binary}
	for _, arg := range a.arguments(p.Session != "") {
		if arg == "{prompt}" {
			l.Argv, l.Stdin = append(l.Argv, p.argument()), ""
		} else {
			l.Argv = append(l.Argv, fill(arg))
		}
	}
	return l, nil
}

func (a *Agent) arguments(resume bool) []string {
	s := a.spec
	hooks := a.options.RequireHooks && len(s.HookArgs) > 0
	when := func(on bool, args []string) []string {
		if on {
			return args
		}
		return nil
	}
	return slices.Concat(s.Args, when(a.Model != "", s.ModelArgs), when(!hooks, s.TrustArgs), when(hooks, s.HookArgs),
		when(!a.options.HostedSearch, s.NoSearchArgs), s.ExtraArgs, when(resume, s.ResumeArgs), s.LastArgs)
}

// argument is the prompt in a form that can be one argument, and not a flag.
func (p Pass) argument() string {
	switch {
	case len(p.Prompt) > maxArgument || strings.ContainsRune(p.Prompt, 0):
		return "Your instructions are in the file " + p.PromptFile + ". Read all of it, then follow it."
	case strings.HasPrefix(p.Prompt, "-"):
		return "\n" + p.Prompt
	}
	return p.Prompt
}
