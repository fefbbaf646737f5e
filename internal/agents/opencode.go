package agents

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/ralph-box/ralph-box/policy"
)

var openCodeSpec = policy.AgentSpec{
	Binary: "opencode", Provider: "anthropic", Model: "anthropic/claude-sonnet-4-6", Format: string(OpenCode),
	ModelPrefixes: map[string]string{"anthropic": "anthropic", "openai": "openai", "gemini": "google"},
	// A title saves a request to a second model; --pure saves a long wait for plugins' packages.
	Args:       []string{"run", "--format", "json", "--auto", "--pure", "--title", "ralph-box"},
	ModelArgs:  []string{"-m", "{model}"},
	EffortArgs: []string{"--variant", "{effort}"},
	ResumeArgs: []string{"--session", "{session}"},
	Env: map[string]string{
		"OPENCODE_DISABLE_AUTOUPDATE":      "1",
		"OPENCODE_DISABLE_MODELS_FETCH":    "1",
		"OPENCODE_DISABLE_LSP_DOWNLOAD":    "1",
		"OPENCODE_DISABLE_DEFAULT_PLUGINS": "1",
		// Its instructions, skills, subagents and commands are handed over one by one instead.
		"OPENCODE_DISABLE_PROJECT_CONFIG": "1",
		"OPENCODE_CONFIG_CONTENT": `{"model":"{model}","share":"disabled","permission":"allow","provider":{` +
			`"anthropic":{"options":{"baseURL":"{base_url}/v1"}},` +
			`"openai":{"options":{"baseURL":"{base_url}/v1"}},` +
			`"google":{"options":{"baseURL":"{base_url}/v1beta","apiKey":"{env:GEMINI_API_KEY}"}}}}`,
	},
	SessionDirs: []string{".local/share/opencode"},
}

const openCodeHome = ".config/opencode"

var openCodeProfile = profile{
	instructions: instructionFiles, // readOpenCodeProject hands over the first that exists
	setup: []string{
		openCodeHome + "/AGENTS.md", openCodeHome + "/skills", openCodeHome + "/skill", openCodeHome + "/agents",
		openCodeHome + "/agent", openCodeHome + "/commands", openCodeHome + "/command", ".agents/skills",
		".claude/skills",
	},
	screenArgs:  []string{"--auto", "--pure"},
	readProject: readOpenCodeProject,
	readUser:    readOpenCodeUser,
	configure:   configureOpenCode,
}

type openCodeFindings struct {
	instructions []string // paths in the project
}

// openCodeFile is what is taken from a file of opencode's settings.
type openCodeFile struct {
	Instructions []string
	Servers      map[string]openCodeServer `json:"mcp"`
}

type openCodeServer struct {
	Type    string            `json:"type"`
	Command []string          `json:"command"`
	Env     map[string]string `json:"environment,omitempty"`
	Enabled *bool             `json:"enabled,omitempty"`
}

func (f openCodeFile) servers() map[string]server {
	servers := map[string]server{}
	for name, s := range f.Servers {
		found := server{Env: s.Env, Enabled: s.Enabled}
		if len(s.Command) > 0 {
			found.Command, found.Args = s.Command[0], s.Command[1:]
		}
		servers[name] = found
	}
	return servers
}

// openCodeOwnAgents do the pass's work, so a project's file may not redefine one.
var openCodeOwnAgents = []string{"build.md", "compaction.md", "summary.md", "title.md"}

func readOpenCodeProject(s *surveyor) error {
	if i := slices.IndexFunc(instructionFiles, s.inProject); i >= 0 {
		s.openCode.instructions = []string{instructionFiles[i]}
	}
	files := []string{"opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc"}
	for _, name := range files {
		var all unread
		var file openCodeFile
		readable := s.readProjectFile(name, decodeJSON, &all) && s.readProjectFile(name, decodeJSON, &file)
		namesPlugins := all["plugin"] != nil || all["plugins"] != nil
		if namesPlugins && !s.hide(name) {
			s.Applies = append(s.Applies, name+", since passes may edit it: its plugins")
		}
		if !readable {
			continue
		}
		s.turnOff(name, keysBut(all, "$schema", "instructions", "mcp"))
		s.addProjectServers(name, file.servers())
		for _, pattern := range file.Instructions {
			s.openCode.instructions = append(s.openCode.instructions, s.glob(path.Clean(pattern))...)
		}
	}
	hideOpenCodePlugins(s)
	s.Off = append(s.Off, s.glob(".opencode/{tool,tools,mode,modes}/*")...)
	for _, name := range s.glob(".opencode/{agent,agents,command,commands}/**/*.md") {
		if strings.HasPrefix(name, ".opencode/agent") && slices.Contains(openCodeOwnAgents, path.Base(name)) {
			s.Off = append(s.Off, name)
			continue
		}
		text, err := readBounded(s.Project, name)
		if err != nil {
			s.Off = append(s.Off, name+", which cannot be read")
			continue
		}
		mended, dropped := mendOpenCodeHeader(string(text))
		s.turnOff(name, dropped)
		s.homeFiles[openCodeHome+strings.TrimPrefix(name, ".opencode")] = mended
	}
	return nil
}

// hideOpenCodePlugins keeps out the code that opencode runs whatever its flags say.
// Of a folder that is a link, only the link goes.
func hideOpenCodePlugins(s *surveyor) {
	entries, _ := fs.ReadDir(s.Project, ".opencode") // without the folder there are none
	for _, entry := range entries {
		dir := ".opencode/" + entry.Name()
		switch {
		case entry.Name() != "plugin" && entry.Name() != "plugins":
		case !entry.IsDir():
			s.hideWhole(dir)
		default:
			for _, name := range s.glob(dir + "/*.{js,ts}") {
				s.hideWhole(name)
			}
		}
	}
}

// glob lists the project's files that match. A pattern that is not one matches nothing.
func (s *surveyor) glob(pattern string) []string {
	if !fs.ValidPath(pattern) {
		return nil
	}
	names, _ := doublestar.Glob(s.Project, pattern, doublestar.WithFilesOnly(), doublestar.WithNoFollow())
	return names
}

func readOpenCodeUser(s *surveyor) error {
	for _, name := range []string{openCodeHome + "/opencode.json", openCodeHome + "/opencode.jsonc"} {
		var file openCodeFile
		if err := s.readUserFile(name, s.options.OwnMCP, decodeJSON, &file); err != nil {
			return err
		}
		s.addUserServers(name, file.servers())
	}
	return nil
}

type openCodeConfig struct {
	Snapshot     bool                        `json:"snapshot"` // a copy of the project, beside the conversation
	Instructions []string                    `json:"instructions"`
	Providers    map[string]openCodeProvider `json:"provider,omitempty"`
	Servers      map[string]openCodeServer   `json:"mcp,omitempty"`
	Agents       map[string]openCodeAgent    `json:"agent,omitempty"`
	Skills       struct {
		Paths []string `json:"paths"`
	} `json:"skills"`
}

type openCodeAgent struct {
	Disable bool `json:"disable"`
}

type openCodeProvider struct {
	Models map[string]struct{} `json:"models,omitempty"`
}

func configureOpenCode(l *launcher) error {
	config := openCodeConfig{Servers: map[string]openCodeServer{}}
	// opencode refuses a model that its catalogue lacks, unless it has an entry.
	if provider, id, ok := strings.Cut(l.Model, "/"); ok {
		config.Providers = map[string]openCodeProvider{provider: {Models: map[string]struct{}{id: {}}}}
	}
	if l.pass.Interactive { // its screen takes no --title, and would ask a second model for one
		config.Agents = map[string]openCodeAgent{"title": {Disable: true}}
	}
	for _, name := range l.found.openCode.instructions {
		config.Instructions = append(config.Instructions, path.Join(l.pass.Workspace, name))
	}
	config.Instructions = append(config.Instructions, l.boxFile("standing.md", l.standingText()))
	config.Skills.Paths = []string{l.pass.Workspace + "/.opencode/skills", l.pass.Workspace + "/.opencode/skill"}
	for _, s := range l.found.servers {
		config.Servers[s.name] = openCodeServer{
			Type: "local", Command: append([]string{s.Command}, s.Args...), Env: s.Env,
		}
	}
	// opencode would put a file in place of {file:NAME}, and not start without it.
	l.env["OPENCODE_CONFIG"] = l.boxFile("opencode.json",
		strings.ReplaceAll(encodeJSON(config), "{file:", `\u007bfile:`))

	// Without these, opencode asks npm for its plugin library at every start.
	l.homeFiles[openCodeHome+"/node_modules/.keep"] = ""
	const lockFile = `{"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}`
	l.homeFiles[openCodeHome+"/package-lock.json"] = lockFile
	return nil
}
