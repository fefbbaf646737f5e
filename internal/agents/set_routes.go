package agents

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/egress"
	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/policy"
)

// Routes returns a checked route for each provider that the set uses.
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
	route, err := egress.FindRoute(p, s.env.Get)
	key, configured := s.cfg.Credentials.Providers[string(p)]
	if configured && (err != nil || s.checkSubscription(route) != nil) {
		route.Credential, err = s.secret(ctx, key.KeyFile, key.KeyCommand)
	}
	if err == nil {
		err = s.checkSubscription(route)
	}
	if err != nil {
		return route, err
	}
	route.Models = s.models(p)
	route.Fields = s.cfg.Agent.RequestFields
	headers := s.cfg.Credentials.Headers[string(p)]
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		value := egress.NewCredential(egress.APIKey, headers[name], "your config.toml")
		// A header from a variable comes later, and so wins, as a key from a variable does.
		route.Headers = slices.Insert(route.Headers, 0, egress.Header{Name: name, Value: value})
	}
	cfg := s.cfg
	if string(p) != s.Main.Provider {
		// --upstream is the main agent's: another provider's key must not go there.
		cfg.Agent.Upstream = ""
		cfg.Origins = nil
	} else if cfg.Agent.Upstream != "" && cfg.LayerOf(policy.KeyUpstream) != policy.FromFlag && projectChose(cfg) {
		return route, hint.Errorf("name the agent or the upstream on the command line",
			"the project's file chooses the agent, "+
				"and with it which of your keys would go to the upstream in your configuration")
	}
	usual, _ := egress.FindRoute(p, func(string) string { return "" }) // the error says only that there is no key
	fromVariable := route.Upstream
	if fromVariable == usual.Upstream {
		fromVariable = ""
	}
	route.Upstream, err = cfg.ResolveUpstream(fromVariable, usual.Upstream)
	if err != nil {
		return route, err
	}
	variableYields := fromVariable == "" || cfg.LayerOf(policy.KeyUpstream) == policy.FromFlag
	route.AllowPlainHTTP = cfg.Agent.Upstream != "" && variableYields
	return route, route.Check()
}

// checkSubscription keeps a Claude subscription for Claude Code, as Anthropic's terms do.
func (s *Set) checkSubscription(route egress.Route) error {
	if route.Credential.Kind != egress.Subscription {
		return nil
	}
	for _, a := range s.All {
		if a.Provider == string(route.Provider) && a.Name != "claude" {
			return hint.Errorf("set an API key for it, or use --agent claude",
				"the %s is for Claude Code only, and %s would spend it", route.Credential, Describe(a))
		}
	}
	return nil
}

// claudeAliases are turned into a model's name by Claude Code, whose newer releases choose newer models.
var claudeAliases = []string{"sonnet", "opus", "haiku", "fable"}

// models lists the names under which the set's own models reach a provider.
func (s *Set) models(p egress.Provider) []string {
	var names []string
	for _, a := range s.All {
		if a.Provider != string(p) || a.Model == "" {
			continue
		}
		name := strings.TrimSuffix(a.Model, "[1m]")
		names = append(names, name)
		// An agent that writes provider/model sends only the model.
		if _, rest, ok := strings.Cut(name, "/"); ok && a.Name != "claude" {
			names = append(names, rest)
		}
		if slices.Contains(claudeAliases, name) {
			names = append(names, "claude-"+name+"-5-*", "claude-"+name+"-6*")
		}
	}
	return names
}

// projectChose reports whether the project's file had a say in which agent runs.
func projectChose(cfg policy.Config) bool {
	keys := []policy.Key{policy.KeyAgent, policy.KeyAgentCmd, policy.KeyProvider}
	return slices.ContainsFunc(keys, func(key policy.Key) bool {
		return cfg.LayerOf(key) == policy.FromProject
	})
}
