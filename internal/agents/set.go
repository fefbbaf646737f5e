package agents

import (
	"cmp"
	"encoding/json"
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

type choice struct{ agent, model string }

// Set is the agents of one run.
type Set struct {
	Main *Agent
	All  []*Agent // Main first

	cfg      policy.Config
	env      environ.List
	byChoice map[choice]*Agent
}

// Choose resolves the run's agent and those of its steps. It reads no credential's file and runs no command.
func Choose(cfg policy.Config, env environ.List) (*Set, error) {
	a := cfg.Agent
	main := Options{
		Name: a.Name, Command: a.Command, Model: a.Model, Provider: a.Provider,
		RequireHooks: a.RequireHooks, HostedSearch: a.HostedSearch, Getenv: env.Get,
		Effort: a.Effort, Setup: a.Setup, MCP: a.MCP,
		// A project's file cannot ask for anything of the user's.
		OwnMCP: a.MCP && cfg.Origins["mcp"].Layer != policy.FromProject,
	}
	// The two types have the same fields; policy's keeps an internal type out of its API.
	table, err := json.Marshal(a.Custom)
	if err == nil {
		err = json.Unmarshal(table, &main.Custom)
	}
	if err != nil {
		return nil, err
	}
	c := &Set{cfg: cfg, env: env, byChoice: map[choice]*Agent{}}
	if main.Name == "" && main.Command == "" {
		main.Name = c.usualAgent()
	}
	steps := append([]policy.Step{{}}, cfg.Steps()...)
	if cfg.Mode.Review {
		steps = append(steps, FinalReview(cfg))
	}
	for _, step := range steps {
		key := choice{step.Agent, step.Model}
		if c.byChoice[key] != nil {
			continue
		}
		options := main
		if options.Model = cmp.Or(step.Model, main.Model); step.Agent != "" && step.Agent != main.Name {
			options.Name, options.Model, options.Command, options.Provider = step.Agent, step.Model, "", ""
			options.Effort = "" // like the model, it is chosen for one make
		}
		agent, err := Resolve(options)
		if err != nil {
			return nil, err
		}
		c.byChoice[key], c.All = agent, append(c.All, agent)
	}
	c.Main = c.All[0]
	return c, nil
}

// FinalReview is the step of the reviewers that --review adds.
func FinalReview(cfg policy.Config) policy.Step {
	return policy.Step{Name: "review", Kind: "review", Agent: cfg.Mode.ReviewAgent, Model: cfg.Mode.ReviewModel}
}

func (c *Set) usualAgent() string {
	for _, usual := range usualAgents {
		if named := c.cfg.Agent.Provider; named != "" {
			if named == string(usual.provider) {
				return usual.name
			}
			continue
		}
		_, configured := c.cfg.Credentials.Providers[string(usual.provider)]
		if _, err := egress.FindRoute(usual.provider, c.env.Get); err == nil || configured {
			return usual.name
		}
	}
	return usualAgents[0].name
}

// For returns the agent of a step.
func (c *Set) For(step policy.Step) *Agent { return c.byChoice[choice{step.Agent, step.Model}] }

// Programs lists what the image must hold for the set.
func (c *Set) Programs() []string {
	var programs []string
	for _, a := range c.All {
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
func (c *Set) OwnKey(a *Agent) ([]string, error) {
	// A project's file can choose the agent, so a host that was opened for another purpose is no consent.
	opened := slices.ContainsFunc(a.Hosts, func(host string) bool { return slices.Contains(c.cfg.Network.AllowHosts, host) })
	passed := slices.ContainsFunc(c.cfg.Box.Env, func(v policy.EnvVar) bool { return slices.Contains(a.KeyEnv, v.Name) })
	if len(a.Hosts) > 0 && !opened && (!passed || len(c.cfg.Network.AllowHosts) == 0) {
		return nil, hint.Errorf("if you accept that, add --allow-host '"+strings.Join(a.Hosts, "' --allow-host '")+"'",
			"%s cannot use the gateway: it holds its own key inside the box, and its spending is not metered", a.Name)
	}
	for _, name := range a.KeyEnv {
		value := c.env.Get(name)
		if i := slices.IndexFunc(c.cfg.Box.Env, func(v policy.EnvVar) bool { return v.Name == name }); i >= 0 {
			value = c.cfg.Box.Env[i].Value
		}
		if value != "" {
			return []string{name + "=" + value}, c.cfg.Machine.CheckException("env")
		}
	}
	if len(a.KeyEnv) > 0 {
		return nil, hint.Errorf("set "+strings.Join(a.KeyEnv, " or "), "%s has no key", a.Name)
	}
	return nil, nil
}
