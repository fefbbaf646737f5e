package agents

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/egress"
	"github.com/ralph-box/ralph-box/egress/login"
	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/policy"
)

// host is where credentials are read.
func (s *Set) host() login.Host { return login.Host{Env: s.env, Repository: s.Repository} }

// wish is all that the operator has said about the way to an API.
func (s *Set) wish(p egress.Provider) egress.Wish {
	w := egress.Wish{Provider: p, Service: s.service, Host: s.host(), Stored: map[egress.Service]login.Stored{}}
	for name, key := range s.cfg.Credentials.Providers {
		w.Stored[egress.Service(name)] = login.Stored{File: key.KeyFile, Command: key.KeyCommand}
	}
	return w
}

// Routes returns a checked route for each API that the set uses. It reads their credentials, which may run a command.
func (s *Set) Routes(ctx context.Context) ([]egress.Route, error) {
	var routes []egress.Route
	for _, a := range s.All {
		p := egress.Provider(a.Provider)
		if p == egress.None || slices.ContainsFunc(routes, func(r egress.Route) bool { return r.Provider == p }) {
			continue
		}
		route, err := s.route(ctx, p)
		if err != nil {
			return routes, err
		}
		routes = append(routes, route)
	}
	return routes, nil
}

func (s *Set) route(ctx context.Context, p egress.Provider) (egress.Route, error) {
	users := slices.DeleteFunc(slices.Clone(s.All), func(a *Agent) bool { return a.Provider != string(p) })
	// Anthropic's terms keep a Claude subscription for Claude Code.
	other := slices.IndexFunc(users, func(a *Agent) bool { return a.Name != "claude" })
	w := s.wish(p)
	w.NoSubscription = other >= 0
	if err := w.CheckPassedIn(s.hostsOwnVariables(), s.cfg.Box.CopyIn); err != nil {
		return egress.Route{}, err
	}
	route, err := egress.FindRoute(ctx, w)
	if err != nil {
		return route, err
	}
	if other >= 0 && route.Credential.Kind == egress.Subscription {
		return route, hint.Errorf("set an API key for it, or use --agent claude",
			"the %s is for Claude Code only, and %s would spend it", route.Credential, Describe(users[other]))
	}
	route.Fields = s.cfg.Agent.RequestFields
	headers := s.cfg.Credentials.Headers[string(route.Service)]
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		value := egress.NewCredential(egress.APIKey, headers[name], "your config.toml")
		// A header from a variable comes later, and so wins, as a key from a variable does.
		route.Headers = slices.Insert(route.Headers, 0, egress.Header{Name: name, Value: value})
	}
	err = cmp.Or(s.addModels(&route, users), s.chooseUpstream(&route))
	return route, cmp.Or(err, route.Check())
}

// hostsOwnVariables names those that would enter boxes with the value that they have on the host.
func (s *Set) hostsOwnVariables() (names []string) {
	for _, v := range s.cfg.Box.Env {
		if !v.Literal || v.Value == s.env.Get(v.Name) {
			names = append(names, v.Name)
		}
	}
	return names
}

func (s *Set) chooseUpstream(route *egress.Route) (err error) {
	cfg := s.cfg
	fromFile := cfg.Agent.Upstream != "" && cfg.LayerOf(policy.KeyUpstream) != policy.FromFlag
	// A variable that picks a cloud outranks the file, whose upstream was written for another API.
	cloudByVariable := !route.Service.IsMaker() && route.Service != s.service
	switch {
	case string(route.Provider) != s.Main.Provider, fromFile && cloudByVariable:
		// --upstream is the main agent's: another provider's key must not go there.
		cfg.Agent.Upstream = ""
		cfg.Origins = nil
	case fromFile && projectChose(cfg):
		return hint.Errorf("name the agent or the upstream on the command line",
			"the project's file chooses the agent, "+
				"and with it which of your keys would go to the upstream in your configuration")
	case cloudByVariable && cfg.Agent.Upstream != "":
		variable := s.wish(route.Provider).Choose().Variable
		fix := "if it is a way to that cloud, add --provider " + string(route.Service) + "; if not, unset " + variable
		return hint.Errorf(fix, "%s chooses %s, whose credential would go to --upstream", variable, route.Service)
	}
	if route.Upstream == "" && cfg.Agent.Upstream == "" {
		return route.Check() // which says what names its address
	}
	usual := route.OwnAddress()
	fromVariable := route.Upstream
	if fromVariable == usual {
		fromVariable = ""
	}
	cloudOverFile := !route.Service.IsMaker() && cfg.LayerOf(policy.KeyProvider) > cfg.LayerOf(policy.KeyUpstream)
	if cloudOverFile && cfg.Agent.Upstream != "" && fromVariable == "" {
		return hint.Errorf("name the address too, as in --upstream "+cmp.Or(usual, "URL"),
			"the credential for %s would go to the upstream in your configuration, which may be another provider's",
			route.Service)
	}
	route.Upstream, err = cfg.ResolveUpstream(fromVariable, usual)
	if err != nil {
		return err
	}
	variableYields := fromVariable == "" || cfg.LayerOf(policy.KeyUpstream) == policy.FromFlag
	route.AllowPlainHTTP = cfg.Agent.Upstream != "" && variableYields
	for _, address := range route.Addresses() {
		err = cmp.Or(err, cfg.Machine.CheckUpstream(address))
	}
	return err
}

// projectChose reports whether the project's file had a say in which agent runs.
func projectChose(cfg policy.Config) bool {
	keys := []policy.Key{policy.KeyAgent, policy.KeyAgentCmd, policy.KeyProvider}
	return slices.ContainsFunc(keys, func(key policy.Key) bool {
		return cfg.LayerOf(key) == policy.FromProject
	})
}

// addModels tells a route the models of the agents that use it, and which of them the operator named.
func (s *Set) addModels(route *egress.Route, users []*Agent) error {
	own := s.cfg.OperatorsModels()
	var ids, pins []string
	for _, a := range users {
		route.Models = append(route.Models, a.modelsAsSent()...)
		if a.served == nil {
			continue
		}
		pins = append(pins, a.served.pins...)
		id := a.served.id
		if id == "" {
			continue
		}
		ids = append(ids, id)
		asGiven := []string{id, a.options.Model, a.spec.ModelPrefixes[a.Provider] + "/" + id}
		isOwn := func(model string) bool { return slices.Contains(own, model) || slices.Contains(pins, model) }
		if slices.ContainsFunc(asGiven, isOwn) {
			route.Pinned = append(route.Pinned, id)
		}
	}
	if route.Service.IsMaker() {
		return nil
	}
	isPattern := func(model string) bool { return strings.Contains(model, "*") }
	route.Pinned = slices.Concat(route.Pinned, pins, slices.DeleteFunc(slices.Clone(s.cfg.Agent.Models), isPattern))
	for i, id := range route.Pinned {
		route.Pinned[i] = strings.TrimSuffix(id, longContext)
	}
	for _, id := range ids {
		if _, err := route.ModelID(strings.TrimSuffix(id, longContext)); err != nil {
			return hint.Errorf("give it with --model, or have the project use the maker's name for the model",
				"the project's file names a model: %w", err)
		}
	}
	return nil
}

// modelsAsSent lists the names under which the agent's own model reaches the gateway.
func (a *Agent) modelsAsSent() []string {
	if a.Model == "" {
		return nil
	}
	name := strings.TrimSuffix(a.Model, longContext)
	names := []string{name}
	// An agent that writes provider/model sends only the model.
	if _, rest, ok := strings.Cut(name, "/"); ok && a.Name != "claude" {
		names = append(names, rest)
	}
	// Newer releases of Claude Code choose newer models.
	if alias, ok := aliasOf(name); ok {
		names = append(names, "claude-"+alias.name+"-5-*", "claude-"+alias.name+"-6*")
	}
	return names
}

// ModelID is the agent's model as a request names it, or "" if only the agent knows.
func (a *Agent) ModelID() string {
	if alias, ok := aliasOf(a.Model); ok && a.Name == "claude" {
		return alias.onClouds
	}
	return strings.TrimSuffix(strings.TrimPrefix(a.Model, a.spec.ModelPrefixes[a.Provider]+"/"), longContext)
}
