package preflight

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/egress"
	"github.com/ralph-box/ralph-box/internal/agents"
	"github.com/ralph-box/ralph-box/internal/agents/supply"
	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/loop/internal/brief"
	"github.com/ralph-box/ralph-box/policy"
)

// team is a run's agents, with their credentials.
type team struct {
	agents     *agents.Set
	setups     map[*agents.Agent]brief.AgentSetup
	routes     []egress.Route
	tokens     map[string]egress.Credential // of registries
	exceptions []policy.Exception
	bound      boundForBoxes
}

// boundForBoxes is what would enter every box, beside the commit.
type boundForBoxes struct {
	inputs brief.HostInputs
	texts  []namedText
}

// checkAgents chooses the agents and finds their credentials. It returns nil if no agent can be chosen.
func (in *inspection) checkAgents(ctx context.Context, p *project, bound boundForBoxes) *team {
	set, err := agents.Choose(in.Config, in.Env)
	if err != nil {
		in.table.fail("agent", err)
		return nil
	}
	set.Repository = p.root()
	t := &team{agents: set, setups: map[*agents.Agent]brief.AgentSetup{}, bound: bound}
	for _, a := range set.All {
		in.checkAgent(t, a)
	}
	if in.Config.Agent.SameSession && !set.Main.CanResume {
		in.table.fail("agent", hint.Errorf("drop --same-session, or use an agent that can",
			"%s cannot resume a conversation", agents.Describe(set.Main)))
	}
	t.routes, err = set.Routes(ctx)
	if err == nil {
		t.tokens, err = set.RegistryTokens(ctx)
	}
	in.hideSecrets(t, bound.inputs)
	if err == nil {
		err = keepKeysOut(t.keysOutside(), in.Config, bound)
	}
	in.table.check("credential", t.describeCredentials(), err)
	return t
}

func (in *inspection) checkAgent(t *team, a *agents.Agent) {
	ownKey, err := t.agents.OwnKey(a)
	t.setups[a] = brief.AgentSetup{OwnKey: ownKey}
	detail := agents.Describe(a)
	if a == t.agents.Main && in.Config.Agent.Command != "" {
		detail += in.Config.Source(policy.KeyAgentCmd)
	}
	in.table.check("agent", detail, err)
	if !in.Interactive { // they are about running with nobody at the terminal
		for _, warning := range a.Warnings {
			in.table.warn("agent", "", "%s", warning)
		}
	}
	if len(ownKey) > 0 {
		const risk = "the agent holds its own key inside the box, and its spending is not metered"
		in.table.warn("agent", "", "%s: %s", a.Name, risk)
		name, _, _ := strings.Cut(ownKey[0], "=")
		t.exceptions = append(t.exceptions, policy.Exception{Name: "env", Detail: name, Risk: risk})
	}
}

func (t *team) describeCredentials() string {
	var parts []string
	for _, route := range t.routes {
		parts = append(parts, route.Credential.String()+", for "+route.Where())
	}
	if parts == nil {
		return "none: the agent has no model route (--provider gives it one)"
	}
	return strings.Join(parts, "; ")
}

// keys lists every spelling of the gateway's credentials.
func (t *team) keys() (keys []string) {
	for _, route := range t.routes {
		keys = append(keys, route.Keys()...)
	}
	for _, token := range t.tokens {
		keys = append(keys, agents.Spellings(token)...)
	}
	return keys
}

// keysOutside lists the keys that no box may get, in every value that they have had so far. A nil team has none.
func (t *team) keysOutside() []string {
	if t == nil {
		return nil
	}
	return slices.DeleteFunc(t.keys(), tooShort)
}

// hideSecrets keeps every secret that the run knows out of all that it prints and stores.
func (in *inspection) hideSecrets(t *team, inputs brief.HostInputs) {
	hosts := []string{in.Config.Notify.Webhook, in.Env.Get("GITHUB_TOKEN"), in.Env.Get("GH_TOKEN")}
	all := slices.Concat(t.keys(), inputs.Secrets, hosts)
	for _, route := range t.routes {
		all = append(all, route.Secrets()...)
	}
	inBoxes := slices.Clone(inputs.Env)
	for _, setup := range t.setups {
		inBoxes = append(inBoxes, setup.OwnKey...)
	}
	for _, pair := range inBoxes {
		if name, value, _ := strings.Cut(pair, "="); secretName.MatchString(name) || strings.Contains(value, "@") {
			all = append(all, value)
		}
	}
	in.Report.Hide(all)
	for _, route := range t.routes {
		route.Credential.OnRenewal(in.Report.Filter().HideToo)
	}
}

// keepKeysOut refuses to carry a credential of the gateway's into a box.
func keepKeysOut(keys []string, cfg policy.Config, bound boundForBoxes) error {
	check := func(name string, data []byte) error {
		if slices.ContainsFunc(keys, func(key string) bool { return bytes.Contains(data, []byte(key)) }) {
			const fix = "take it out: the gateway adds the credential outside the box"
			return hint.Errorf(fix, "%s holds the real credential", name)
		}
		return nil
	}
	var faults []error
	for _, text := range bound.texts {
		faults = append(faults, check(text.name, text.data))
	}
	commands := cfg.Work.Check + cfg.Work.FinalCheck + cfg.Work.Setup + cfg.Agent.Command
	faults = append(faults, check("a command of the run", []byte(commands)))
	for _, pair := range bound.inputs.Env {
		name, value, _ := strings.Cut(pair, "=")
		faults = append(faults, check("--env "+name, []byte(value)))
	}
	for _, f := range bound.inputs.Files {
		faults = append(faults, check("--copy-in "+f.Path, beginning(f)))
	}
	return cmp.Or(faults...)
}

// root is "" for a nil project.
func (p *project) root() string {
	if p == nil {
		return ""
	}
	return p.checkout.Root()
}

// wanted lists the agents that can be supplied to an image.
func (t *team) wanted() (wants []supply.Want) {
	for _, a := range t.agents.All {
		want := supply.Want{Program: a.Program, Version: a.Version}
		if supply.Supplies(a.Program) && !slices.Contains(wants, want) {
			wants = append(wants, want)
		}
	}
	return wants
}

// ownPrograms lists the agents' programs that the image itself must hold.
func (t *team) ownPrograms() []string { return slices.DeleteFunc(t.agents.Programs(), t.isWanted) }

func (t *team) isWanted(program string) bool {
	return slices.ContainsFunc(t.wanted(), func(w supply.Want) bool { return w.Program == program })
}

// programs lists all that the image itself must hold.
func (t *team) programs() []string { return append([]string{"sh", "git"}, t.ownPrograms()...) }
