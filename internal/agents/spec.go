// Package agents knows how to start a coding agent in a box, and how to read
// what it prints.
//
// An agent is a Spec, a table of data. Resolve picks one, Agent.Launch turns it
// into an argument list, variables and files, and a Decoder reads its output.
// Agent.Survey, the only part that reads files, decides which of the project's
// and the user's settings a launch carries. No value is spliced into a shell line.
//
// Whatever a Decoder reports was said by a box: clean it before showing it, and
// treat none of it as proof.
package agents

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/internal/hint"
)

// A Format names the kind of events that an agent prints.
type Format string

// The formats that a Decoder reads.
const (
	Plain    Format = "plain"
	Claude   Format = "claude"
	Codex    Format = "codex"
	Gemini   Format = "gemini"
	OpenCode Format = "opencode"
	Agy      Format = "agy"
	Cursor   Format = "cursor"
)

// A Spec describes an agent, and is the shape of an [agents.NAME] table in the
// user's configuration. Laid over a built-in agent, each key that is set
// replaces the built-in value, except that tables are merged.
//
// Arguments, variables and files may hold {model}, {effort}, {base_url},
// {prompt_file}, {session} and {settings}, which for claude is its settings as JSON.
// The prompt goes to stdin, unless an argument is {prompt}.
type Spec struct {
	Binary    string `toml:"binary,omitempty"`
	BinaryEnv string `toml:"binary_env,omitempty"` // a host variable that overrides Binary
	Version   string `toml:"version,omitempty"`    // the release to supply; "" is the pinned one
	NeedsBash *bool  `toml:"needs_bash,omitempty"`
	Provider  string `toml:"provider,omitempty"` // anthropic, openai, gemini or none
	Model     string `toml:"model,omitempty"`    // the default
	Format    Format `toml:"format,omitempty"`

	// For an agent that names models as provider/model: its word for each provider.
	ModelPrefixes map[string]string `toml:"model_prefixes,omitempty"`

	// The argument list is Binary, then these in order, each where it applies.
	Args         []string `toml:"args,omitempty"`
	ModelArgs    []string `toml:"model_args,omitempty"`     // when there is a model
	EffortArgs   []string `toml:"effort_args,omitempty"`    // when an effort is set
	TrustArgs    []string `toml:"trust_args,omitempty"`     // unless hooks are required
	HookArgs     []string `toml:"hook_args,omitempty"`      // when hooks are required
	NoSearchArgs []string `toml:"no_search_args,omitempty"` // unless hosted search is allowed
	ExtraArgs    []string `toml:"extra_args,omitempty"`     // the user's own
	ResumeArgs   []string `toml:"resume_args,omitempty"`    // when resuming a conversation
	LastArgs     []string `toml:"last_args,omitempty"`

	Env             map[string]string `toml:"env,omitempty"`
	HomeFiles       map[string]string `toml:"home_files,omitempty"`        // by path under HOME
	SearchHomeFiles map[string]string `toml:"search_home_files,omitempty"` // laid over HomeFiles when hosted search is allowed

	SessionDirs []string `toml:"session_dirs,omitempty"` // folders under HOME that hold a conversation
	Hosts       []string `toml:"hosts,omitempty"`        // hosts that the operator must open for it
	KeyEnv      []string `toml:"key_env,omitempty"`      // variables of a key that it holds itself, inside the box
}

// over returns base with the keys that s sets.
func (s Spec) over(base Spec) Spec {
	list := func(set, base []string) []string {
		if set == nil {
			set = base
		}
		return slices.Clone(set)
	}
	table := func(set, base map[string]string) map[string]string {
		m := map[string]string{}
		maps.Copy(m, base)
		maps.Copy(m, set)
		return m
	}
	return Spec{
		Binary:          cmp.Or(s.Binary, base.Binary),
		BinaryEnv:       cmp.Or(s.BinaryEnv, base.BinaryEnv),
		Version:         s.Version,
		ExtraArgs:       slices.Clone(s.ExtraArgs),
		NeedsBash:       cmp.Or(s.NeedsBash, base.NeedsBash),
		Provider:        cmp.Or(s.Provider, base.Provider),
		Model:           cmp.Or(s.Model, base.Model),
		Format:          cmp.Or(s.Format, base.Format),
		ModelPrefixes:   table(s.ModelPrefixes, base.ModelPrefixes),
		Args:            list(s.Args, base.Args),
		ModelArgs:       list(s.ModelArgs, base.ModelArgs),
		EffortArgs:      list(s.EffortArgs, base.EffortArgs),
		TrustArgs:       list(s.TrustArgs, base.TrustArgs),
		HookArgs:        list(s.HookArgs, base.HookArgs),
		NoSearchArgs:    list(s.NoSearchArgs, base.NoSearchArgs),
		ResumeArgs:      list(s.ResumeArgs, base.ResumeArgs),
		LastArgs:        list(s.LastArgs, base.LastArgs),
		Env:             table(s.Env, base.Env),
		HomeFiles:       table(s.HomeFiles, base.HomeFiles),
		SearchHomeFiles: table(s.SearchHomeFiles, base.SearchHomeFiles),
		SessionDirs:     list(s.SessionDirs, base.SessionDirs),
		Hosts:           list(s.Hosts, base.Hosts),
		KeyEnv:          list(s.KeyEnv, base.KeyEnv),
	}
}

var (
	providers    = []string{"anthropic", "openai", "gemini", "none"}
	variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	placeholder  = regexp.MustCompile(`(?:^|[^$])(\{[a-z_]+\})`)
	placeholders = []string{"{model}", "{base_url}", "{prompt_file}", "{session}", "{effort}", "{settings}"}
	shellFlag    = regexp.MustCompile(`^-[a-z]*c$`)
)

// check says what is wrong with a complete Spec.
func (s Spec) check(name string) error {
	bad := func(fix, format string, args ...any) error {
		return hint.Errorf(fix, "[agents.%s]: %s", name, fmt.Sprintf(format, args...))
	}
	if !slices.Contains(providers, s.Provider) {
		return bad("use one of "+strings.Join(providers, ", "), "unknown provider %q", s.Provider)
	}
	if s.Format != Plain && readers[s.Format] == nil {
		return bad("use plain, claude, codex, gemini, opencode, agy or cursor", "unknown format %q", s.Format)
	}
	for _, v := range slices.Concat(slices.Sorted(maps.Keys(s.Env)), s.KeyEnv) {
		if !variableName.MatchString(v) {
			return bad("use letters, digits and underscores", "%q is not a variable's name", v)
		}
	}
	for _, p := range slices.Concat(slices.Sorted(maps.Keys(s.HomeFiles)), slices.Sorted(maps.Keys(s.SearchHomeFiles)), s.SessionDirs) {
		if !fs.ValidPath(p) || p == "." || p[0] == '~' {
			return bad(`write it relative to HOME, like ".config/tool/settings.json"`, "%q is not a path under HOME", p)
		}
	}
	args := slices.Concat(s.Args, s.ModelArgs, s.EffortArgs, s.TrustArgs, s.HookArgs, s.NoSearchArgs, s.ExtraArgs, s.ResumeArgs, s.LastArgs)
	for i, arg := range args {
		for _, m := range placeholder.FindAllStringSubmatch(arg, -1) {
			if i > 0 && isShell(s.Binary) && shellFlag.MatchString(args[i-1]) {
				return bad(`read "$RALPH_PROMPT" in the script, or pass the value as a later argument`, "%s would be spliced into a shell line", m[1])
			}
			if arg != "{prompt}" && !slices.Contains(placeholders, m[1]) {
				return bad("use "+strings.Join(placeholders, ", ")+", or {prompt} as a whole argument", "cannot fill %s in %q", m[1], arg)
			}
		}
	}
	return nil
}
