package agents

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/egress"
	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/policy"
)

// options are what the operator chose. All are optional.
type options struct {
	Name         string // "" means the agent that Command names, or claude when there is no Command
	Command      string // a shell line to run in place of the agent's own arguments
	Model        string
	Provider     string
	Service      egress.Service // must serve the agent
	Effort       string
	Setup        bool // bring the user's own set-up
	MCP          bool // start the project's MCP servers
	OwnMCP       bool // start the user's
	RequireHooks bool // RALPH_REQUIRE_HOOKS
	HostedSearch bool
	Custom       map[string]policy.AgentSpec // the [agents.NAME] tables
	Getenv       func(string) string         // the host's variables, for binary_env and the places of logins
}

// An Agent is an agent's description with the operator's choices applied.
type Agent struct {
	Name        string // "" for a command that names no known agent
	Binary      string // what the image must hold; "" for a command
	Program     string // the built-in agent whose usual program is started, also by a command; else ""
	Version     string // the release of Program that the user asked for; "" is the pinned one
	NeedsBash   bool
	Provider    string // anthropic, openai, gemini or none
	Model       string // "" leaves it to the agent
	Format      Format // for NewDecoder
	CanResume   bool
	SessionDirs []string // folders under HOME to carry from box to box, to resume
	Hosts       []string // the hosts that the operator must open for it
	KeyEnv      []string // the variables of a key that it holds itself; the box needs one of them
	Warnings    []string // to show at pre-flight

	spec    policy.AgentSpec
	options options
	call    invocation // of the agent that options.Command names
	profile profile    // zero for an agent that has none
	found   findings
	served  *served // nil if the maker of its API serves it
}

// knownNames lists the built-in and custom agents, sorted.
func knownNames(custom map[string]policy.AgentSpec) []string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(builtin)), maps.Keys(custom))
	slices.Sort(names)
	return slices.Compact(names)
}

// A model's name lands in JSON and TOML strings, and after a flag.
var modelName = regexp.MustCompile(`^[\pL\pN@][\pL\pN ._:/@+=,()\[\]-]*$`)

// resolve picks the agent, and refuses options that cannot work with it.
func resolve(o options) (*Agent, error) {
	specs := o.specs()
	name := o.Name
	var call invocation
	switch {
	case o.Command == "":
		name = cmp.Or(name, "claude")
	case strings.TrimSpace(o.Command) == "" || strings.ContainsRune(o.Command, 0):
		return nil, hint.Errorf("give --agent-cmd a shell line, or leave it out",
			"the agent command is blank or holds a NUL")
	default:
		call = findAgent(o.Command, specs)
		name = cmp.Or(name, call.agent)
	}
	s, known := specs[name]
	if !known && name != "" {
		return nil, hint.Errorf("use one of "+strings.Join(knownNames(o.Custom), ", ")+"; or pass --agent-cmd",
			"unknown agent %q", name)
	}
	if call.agent != "" && path.Base(specs[call.agent].Binary) != path.Base(s.Binary) {
		return nil, hint.Errorf("leave --agent out, or name "+call.agent,
			"the agent is %s, but the agent command runs %s", name, call.agent)
	}
	s.Provider = cmp.Or(s.Provider, "none")
	s.Format = cmp.Or(s.Format, string(Plain))
	if err := checkSpec(name, s); err != nil {
		return nil, err
	}
	a := &Agent{
		Name: name, Binary: s.Binary, NeedsBash: s.NeedsBash != nil && *s.NeedsBash, Format: Format(s.Format),
		CanResume: len(s.ResumeArgs) > 0, SessionDirs: s.SessionDirs, Hosts: s.Hosts, KeyEnv: s.KeyEnv,
		spec: s, options: o, call: call, profile: profiles[name],
	}
	if usual, ok := builtin[name]; ok && s.Binary == usual.Binary {
		a.Program = name
		a.Version = s.Version
	}
	if err := cmp.Or(a.chooseModel(), a.checkService(), a.checkEffort()); err != nil {
		return nil, err
	}
	if o.Command != "" {
		if err := a.useCommand(call); err != nil {
			return nil, err
		}
	}
	if o.RequireHooks && len(s.HookArgs) == 0 {
		a.Warnings = append(a.Warnings,
			fmt.Sprintf("RALPH_REQUIRE_HOOKS has no effect on %s", cmp.Or(name, "this command")))
	}
	return a, nil
}

// useCommand fits the agent to a shell line that runs in place of its own arguments.
func (a *Agent) useCommand(call invocation) error {
	o := a.options
	a.Binary = ""
	a.CanResume = a.CanResume && strings.Contains(o.Command, "RALPH_SESSION")
	if !call.printsEvents(a.spec) {
		a.Format = Plain
	}
	a.Warnings = call.warnings(o)
	if a.Name == "claude" && (o.MCP || o.Effort != "") {
		a.Warnings = append(a.Warnings, "no flag is added to --agent-cmd, so give --mcp-config and --effort there")
	}
	if o.RequireHooks && call.agent == "claude" && call.has("--dangerously-skip-permissions", "bypassPermissions") {
		return hint.Errorf("use --allowedTools in the command, or unset RALPH_REQUIRE_HOOKS",
			"RALPH_REQUIRE_HOOKS is set, but the agent command skips permissions")
	}
	return nil
}

// specs describes every agent, built-in or custom, by name.
func (o options) specs() map[string]policy.AgentSpec {
	specs := map[string]policy.AgentSpec{}
	for _, name := range knownNames(o.Custom) {
		s := overlay(o.Custom[name], builtin[name])
		if s.BinaryEnv != "" && o.Getenv != nil {
			s.Binary = cmp.Or(o.Getenv(s.BinaryEnv), s.Binary)
		}
		s.Binary = cmp.Or(s.Binary, name)
		specs[name] = s
	}
	return specs
}

func (a *Agent) chooseModel() error {
	o, s := a.options, a.spec
	a.Model = cmp.Or(o.Model, s.Model)
	a.Provider = cmp.Or(o.Provider, s.Provider)
	// A command, and an agent that speaks several APIs, are given the service's usual one.
	isOpen := (a.Provider == "none" && len(s.Hosts) == 0) || len(s.ModelPrefixes) > 0
	if apis := o.Service.APIs(); isOpen && len(apis) > 0 && !slices.Contains(apis, egress.Provider(a.Provider)) {
		a.Provider = string(apis[0])
	}
	if !slices.Contains(providers, a.Provider) {
		return hint.Errorf("use one of "+strings.Join(providers, ", "), "unknown provider %q", a.Provider)
	}
	if err := checkModelName(a.Model); err != nil {
		return err
	}
	if len(s.ModelPrefixes) == 0 || a.Model == "" || a.Provider == "none" {
		return nil
	}
	for _, provider := range providers {
		prefix, ok := s.ModelPrefixes[provider]
		if !ok || !strings.HasPrefix(a.Model, prefix+"/") {
			continue
		}
		if o.Provider != "" && o.Provider != provider && o.Command == "" {
			return hint.Errorf("name one of that provider's models with --model",
				"%s's model %s is not served by provider %s", a.Name, a.Model, o.Provider)
		}
		a.Provider = cmp.Or(o.Provider, provider)
		return nil
	}
	if prefix := s.ModelPrefixes[a.Provider]; prefix != "" {
		a.Model = prefix + "/" + a.Model
	}
	return nil
}

func checkModelName(model string) error {
	if model != "" && (len(model) > 200 || !modelName.MatchString(model)) {
		return hint.Errorf("give the model's id, such as sonnet", "%q is not a model's name", model)
	}
	return nil
}

func (a *Agent) checkService() error {
	service := a.options.Service
	if service == "" || slices.Contains(service.APIs(), egress.Provider(a.Provider)) {
		return nil
	}
	const fix = "choose another --agent, --model or --provider; on Azure, claude's is foundry and codex's is azure"
	return hint.Errorf(fix, "%s does not serve the API of %s", service, Describe(a))
}

func (a *Agent) checkEffort() error {
	effort, levels := a.options.Effort, a.profile.efforts
	switch {
	case effort == "":
	case levels != nil && !slices.Contains(levels, effort):
		return hint.Errorf("use one of "+strings.Join(levels, ", "), "%s has no effort %q", a.Name, effort)
	case levels == nil && len(a.spec.EffortArgs) == 0 && a.options.Command == "":
		return hint.Errorf("leave --effort out, or give effort_args under [agents."+a.Name+"]",
			"ralph-box knows no way to set %s's effort", a.Name)
	}
	return nil
}
