package agents

import (
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/internal/hint"
)

// A Pass is what changes from one launch to the next.
type Pass struct {
	BaseURL   string // the gateway as the box sees it, without /v1: "http://127.0.0.1:8787"
	Workspace string // the project, in the box
	Dir       string // a folder in the box for the launch's own files
	Prompt    string
	Standing  string // the part of the prompt that must outlast a compaction of the conversation
	Session   string // a Result's SessionID to resume, or ""

	// Interactive starts the agent's own screen, for a person at a terminal. Prompt is then "", and
	// Standing is given as standing instructions.
	Interactive bool
}

// A Launch says how to start the agent in a box. The caller adds the gateway's
// variables, those of Agent.KeyEnv, and the Survey's files.
type Launch struct {
	Argv  []string
	Env   []string          // NAME=value, sorted; holds RALPH_PROMPT
	Files map[string]string // contents, by a path that is absolute or begins with "~/"
	Stdin string            // to be followed by end of file
}

var (
	// A session id comes from a box, and goes after a flag.
	sessionID = regexp.MustCompile(`^[A-Za-z0-9][\w.:-]{0,127}$`)
	// These values land in JSON and TOML strings.
	quotable = regexp.MustCompile(`^[^"\\\x00-\x1f]*$`)
)

// maxArgument stays under Linux's limit of 128 KiB for one argument.
const maxArgument = 100 << 10

// A launcher collects what a profile adds to an agent's description.
type launcher struct {
	*Agent
	pass    Pass
	baseURL string

	prompt    string
	settings  string // what {settings} stands for
	args      []string
	env       map[string]string
	homeFiles map[string]string
	files     map[string]string
}

// Launch returns how to run one pass.
func (a *Agent) Launch(p Pass) (Launch, error) {
	if p.Interactive {
		if err := a.CanInteract(); err != nil {
			return Launch{}, err
		}
	}
	switch {
	case p.Session != "" && !a.CanResume:
		return Launch{}, hint.Errorf("leave out --same-session", "this agent cannot resume a conversation")
	case p.Session != "" && !sessionID.MatchString(p.Session):
		return Launch{}, hint.Errorf("leave out --same-session", "%q is not a session id", p.Session)
	case p.Dir == "" || !quotable.MatchString(p.BaseURL+p.Dir):
		return Launch{}, hint.Errorf("this is a fault in ralph-box; please report it",
			"unusable base URL %q or folder %q", p.BaseURL, p.Dir)
	}
	l := &launcher{
		Agent: a, pass: p, baseURL: strings.TrimSuffix(p.BaseURL, "/"), prompt: p.Prompt,
		settings: "{}", env: map[string]string{}, homeFiles: map[string]string{}, files: map[string]string{},
	}
	if p.Interactive {
		l.env["TERM"] = "xterm-256color" // one that images know; without any, a screen has no colour
	}
	if p.Interactive && !a.hasOwnScreen() {
		l.prompt = p.Standing // there is no other way to give it
	}
	maps.Copy(l.homeFiles, a.found.homeFiles)
	if configure := a.profile.configure; configure != nil {
		if err := configure(l); err != nil {
			return Launch{}, err
		}
	}
	return l.finish(), nil
}

// finish lays the agent's description over what the profile gave, so that the user's own keys hold.
func (l *launcher) finish() Launch {
	promptFile := l.boxFile("prompt.md", cmp.Or(l.pass.Prompt, l.pass.Standing))
	fill := strings.NewReplacer(
		"{model}", l.Model, "{effort}", l.options.Effort, "{base_url}", l.baseURL,
		"{prompt_file}", promptFile, "{session}", l.pass.Session, "{settings}", l.settings,
	).Replace

	own := maps.Clone(l.spec.HomeFiles)
	if l.options.HostedSearch {
		maps.Copy(own, l.spec.SearchHomeFiles)
	}
	for name, content := range own {
		l.homeFiles[name] = fill(content)
	}
	for name, content := range l.homeFiles {
		l.files["~/"+name] = content
	}
	out := Launch{Files: l.files}
	if !l.pass.Interactive {
		out.Stdin = l.prompt
	}

	env := l.env
	for name, value := range l.spec.Env {
		env[name] = fill(value)
	}
	env["RALPH_PROMPT"] = promptFile
	env["RALPH_MODEL"] = l.Model
	env["RALPH_EFFORT"] = l.options.Effort
	env["RALPH_SESSION"] = l.pass.Session
	for _, name := range slices.Sorted(maps.Keys(env)) {
		if env[name] != "" {
			out.Env = append(out.Env, name+"="+env[name])
		}
	}

	if l.options.Command != "" {
		out.Argv = []string{"sh", "-c", l.options.Command}
		return out
	}
	out.Argv = []string{l.Binary}
	for _, arg := range l.arguments() {
		if arg == "{prompt}" {
			out.Argv = append(out.Argv, promptArgument(l.prompt, promptFile))
			out.Stdin = ""
		} else {
			out.Argv = append(out.Argv, fill(arg))
		}
	}
	return out
}

// arguments lists what follows the program's name, in order.
func (l *launcher) arguments() []string {
	s, o := l.spec, l.options
	if l.pass.Interactive && l.hasOwnScreen() {
		s.Args = l.profile.screenArgs
		s.LastArgs = nil
	}
	hooks := o.RequireHooks && len(s.HookArgs) > 0
	when := func(on bool, args []string) []string {
		if on {
			return args
		}
		return nil
	}
	return slices.Concat(
		s.Args, l.args, when(l.Model != "", s.ModelArgs), when(o.Effort != "", s.EffortArgs),
		when(!hooks, s.TrustArgs), when(hooks, s.HookArgs), when(!o.HostedSearch, s.NoSearchArgs),
		s.ExtraArgs, when(l.pass.Session != "", s.ResumeArgs), s.LastArgs)
}

// boxFile adds a file to the launch's folder, and returns its path.
func (l *launcher) boxFile(name, content string) string {
	name = path.Join(l.pass.Dir, name)
	l.files[name] = content
	return name
}

// standingText is for a place that a compaction leaves alone, such as the system prompt.
func (l *launcher) standingText() string {
	text := l.borrowedText()
	switch {
	case l.pass.Standing == "":
	case l.pass.Interactive:
		text += l.pass.Standing + "\n"
	default:
		text += "# Your task\n\nThis repeats your task, in case the conversation is compacted. " +
			"If a later message sets a new task, that one holds.\n\n" + l.pass.Standing + "\n"
	}
	return text
}

// borrowedText is the instructions that the project wrote for another agent.
func (l *launcher) borrowedText() string {
	name := l.found.Borrowed
	if name == "" {
		return ""
	}
	return "# The project's instructions, from " + name + "\n\n" +
		"A folder may have a " + path.Base(name) + " of its own: read it before you work there.\n\n" +
		l.found.borrowedText + "\n\n"
}

// promptArgument is the prompt in a form that can be one argument, and not a flag.
func promptArgument(prompt, file string) string {
	switch {
	case len(prompt) > maxArgument || strings.ContainsRune(prompt, 0):
		return "Your instructions are in the file " + file + ". Read all of it, then follow it."
	case strings.HasPrefix(prompt, "-"):
		return "\n" + prompt
	}
	return prompt
}
