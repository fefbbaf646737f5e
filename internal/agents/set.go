package agents

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/egress"
	"github.com/ralph-box/ralph-box/internal/environ"
	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/policy"
)

// usualAgents are tried in order when no agent is named: the first whose
// provider has a credential does the work.
var usualAgents = []struct {
	name     string
	provider egress.Provider
}{{"claude", egress.Anthropic}, {"codex", egress.OpenAI}, {"gemini", egress.Gemini}}

// A choice is the agent and the model that a step names. Either may be "".
type choice struct{ agent, model string }

// A Set holds the agents of one run, one for each choice that its steps make.
type Set struct {
	Main *Agent
	All  []*Agent // Main first
	// Repository is the checkout's root, if there is one. No command for a credential is found or run in it.
	Repository string

	service  egress.Service // that the operator named, unless it is a maker
	cfg      policy.Config
	env      environ.List
	byChoice map[choice]*Agent
}

// Choose resolves the run's agent and those of its steps. It reads no credential's file and runs no command.
func Choose(cfg policy.Config, env environ.List) (*Set, error) {
	a := cfg.Agent
	main := options{
		Name: a.Name, Command: a.Command, Model: a.Model, Provider: a.Provider,
		RequireHooks: a.RequireHooks, HostedSearch: a.HostedSearch, Getenv: env.Get,
		Effort: a.Effort, Setup: a.Setup, MCP: a.MCP, Custom: a.Custom,
		// A project's file cannot ask for the user's own MCP servers.
		OwnMCP: a.MCP && cfg.LayerOf(policy.KeyMCP) != policy.FromProject,
	}
	s := &Set{cfg: cfg, env: env, byChoice: map[choice]*Agent{}}
	if named := egress.Service(a.Provider); len(named.APIs()) > 0 && !named.IsMaker() {
		s.service = named
		main.Service = named
		main.Provider = ""
	}
	if main.Name == "" && main.Command == "" {
		main.Name = s.usualAgent()
	}
	steps := append([]policy.Step{{}}, cfg.Steps()...)
	if cfg.Mode.Review {
		steps = append(steps, FinalReview(cfg))
	}
	for _, step := range steps {
		key := choice{step.Agent, step.Model}
		if s.byChoice[key] != nil {
			continue
		}
		agent, err := resolve(main.forStep(step))
		if err == nil {
			err = agent.useService(s.wish(egress.Provider(agent.Provider)))
		}
		if err != nil {
			return nil, err
		}
		s.byChoice[key] = agent
		s.All = append(s.All, agent)
	}
	s.Main = s.All[0]
	return s, nil
}

// forStep applies a step's choice of agent and model to the main agent's options.
func (o options) forStep(step policy.Step) options {
	if step.Agent == "" || step.Agent == o.Name {
		o.Model = cmp.Or(step.Model, o.Model)
		return o
	}
	o.Name = step.Agent
	o.Model = step.Model
	// These were chosen for the main agent, and may not suit another.
	o.Command = ""
	o.Provider = ""
	o.Service = ""
	o.Effort = ""
	return o
}

// FinalReview is the step of the reviewers that --review adds.
func FinalReview(cfg policy.Config) policy.Step {
	return policy.Step{
		Name: "review", Kind: policy.KindReview, Agent: cfg.Mode.ReviewAgent, Model: cfg.Mode.ReviewModel,
	}
}

func (s *Set) usualAgent() string {
	guess := ""
	for _, usual := range usualAgents {
		if named := egress.Service(s.cfg.Agent.Provider); named != "" {
			if slices.Contains(named.APIs(), usual.provider) {
				return usual.name
			}
			continue
		}
		choice := s.wish(usual.provider).Choose()
		if choice.SetUp {
			return usual.name
		}
		if choice.Guessed {
			guess = usual.name
		}
	}
	return cmp.Or(guess, usualAgents[0].name)
}

// For returns the agent of a step.
func (s *Set) For(step policy.Step) *Agent { return s.byChoice[choice{step.Agent, step.Model}] }

// Programs lists what the image must hold for the set.
func (s *Set) Programs() []string {
	var programs []string
	for _, a := range s.All {
		if a.Binary != "" {
			programs = append(programs, a.Binary)
		}
		if a.NeedsBash {
			programs = append(programs, "bash")
		}
	}
	slices.Sort(programs)
	return slices.Compact(programs)
}

// Describe names an agent and its model.
func Describe(a *Agent) string {
	name := cmp.Or(a.Name, "the agent command")
	if a.Model == "" {
		return name
	}
	return name + " (" + a.Model + ")"
}

// OwnKey returns the variables with which an agent holds a key of its own, and
// refuses one whose hosts the operator has not opened.
func (s *Set) OwnKey(a *Agent) ([]string, error) {
	// A project's file can choose the agent, so a host that was opened for another purpose is no consent.
	allowed := s.cfg.Network.AllowHosts
	hostOpened := slices.ContainsFunc(a.Hosts, func(host string) bool { return slices.Contains(allowed, host) })
	keyPassed := slices.ContainsFunc(s.cfg.Box.Env, func(v policy.EnvVar) bool {
		return slices.Contains(a.KeyEnv, v.Name)
	})
	consented := hostOpened || (keyPassed && len(allowed) > 0)
	if len(a.Hosts) > 0 && !consented {
		return nil, hint.Errorf("if you accept that, add --allow-host '"+strings.Join(a.Hosts, "' --allow-host '")+"'",
			"%s cannot use the gateway: it holds its own key inside the box, and its spending is not metered", a.Name)
	}
	for _, name := range a.KeyEnv {
		value := s.env.Get(name)
		if i := slices.IndexFunc(s.cfg.Box.Env, func(v policy.EnvVar) bool { return v.Name == name }); i >= 0 {
			value = s.cfg.Box.Env[i].Value
		}
		if value != "" {
			return []string{name + "=" + value}, s.cfg.Machine.CheckException("env")
		}
	}
	if len(a.KeyEnv) > 0 {
		return nil, hint.Errorf("set "+strings.Join(a.KeyEnv, " or "), "%s has no key", a.Name)
	}
	return nil, nil
}
