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
	"github.com/ralph-box/ralph-box/policy"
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

// overlay lays an [agents.NAME] table over a built-in agent. Each key that s sets replaces the value in base,
// except that tables are merged.
func overlay(s, base policy.AgentSpec) policy.AgentSpec {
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
	return policy.AgentSpec{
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

// checkSpec says what is wrong with an agent's complete description.
//
// Arguments, variables and files may hold the placeholders; {settings} is claude's settings as JSON.
// The prompt goes to stdin, unless an argument is {prompt}.
func checkSpec(name string, s policy.AgentSpec) error {
	bad := func(fix, format string, args ...any) error {
		return hint.Errorf(fix, "[agents.%s]: %s", name, fmt.Sprintf(format, args...))
	}
	if !slices.Contains(providers, s.Provider) {
		return bad("use one of "+strings.Join(providers, ", "), "unknown provider %q", s.Provider)
	}
	if format := Format(s.Format); format != Plain && readers[format] == nil {
		return bad("use plain, claude, codex, gemini, opencode, agy or cursor", "unknown format %q", s.Format)
	}
	for _, v := range slices.Concat(slices.Sorted(maps.Keys(s.Env)), s.KeyEnv) {
		if !variableName.MatchString(v) {
			return bad("use letters, digits and underscores", "%q is not a variable's name", v)
		}
	}
	homePaths := slices.Concat(keysBut(s.HomeFiles), keysBut(s.SearchHomeFiles), s.SessionDirs)
	for _, p := range homePaths {
		if !fs.ValidPath(p) || p == "." || p[0] == '~' {
			return bad(`write it relative to HOME, like ".config/tool/settings.json"`, "%q is not a path under HOME", p)
		}
	}
	args := slices.Concat(s.Args, s.ModelArgs, s.EffortArgs, s.TrustArgs, s.HookArgs, s.NoSearchArgs, s.ExtraArgs,
		s.ResumeArgs, s.LastArgs)
	for i, arg := range args {
		for _, m := range placeholder.FindAllStringSubmatch(arg, -1) {
			if i > 0 && isShell(s.Binary) && shellFlag.MatchString(args[i-1]) {
				return bad(`read "$RALPH_PROMPT" in the script, or pass the value as a later argument`,
					"%s would be spliced into a shell line", m[1])
			}
			if arg != "{prompt}" && !slices.Contains(placeholders, m[1]) {
				return bad("use "+strings.Join(placeholders, ", ")+", or {prompt} as a whole argument",
					"cannot fill %s in %q", m[1], arg)
			}
		}
	}
	return nil
}
