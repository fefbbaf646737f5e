package agents

import (
	"context"
	"encoding/base64"
	"errors"
	"io"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/ralph-box/ralph-box/egress"
	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/policy"
)

const maxSecret = 16 << 10

// Routes returns a checked route for each provider that the set uses.
func (c *Set) Routes(ctx context.Context) ([]egress.Route, error) {
	var routes []egress.Route
	for _, a := range c.All {
		p := egress.Provider(a.Provider)
		if p == egress.None || slices.ContainsFunc(routes, func(r egress.Route) bool { return r.Provider == p }) {
			continue
		}
		route, err := c.route(ctx, p)
		if err != nil {
			return routes, err
		}
		routes = append(routes, route)
	}
	return routes, nil
}

func (c *Set) route(ctx context.Context, p egress.Provider) (egress.Route, error) {
	route, err := egress.FindRoute(p, c.env.Get)
	key, configured := c.cfg.Credentials.Providers[string(p)]
	if configured && (err != nil || c.checkSubscription(route) != nil) {
		route.Credential, err = c.secret(ctx, key.KeyFile, key.KeyCommand)
	}
	if err == nil {
		err = c.checkSubscription(route)
	}
	if err != nil {
		return route, err
	}
	route.Models = c.models(p)
	route.Fields = c.cfg.Agent.RequestFields
	headers := c.cfg.Credentials.Headers[string(p)]
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		value := egress.NewCredential(egress.APIKey, headers[name], "your config.toml")
		// As with the key, the variable wins.
		route.Headers = slices.Insert(route.Headers, 0, egress.Header{Name: name, Value: value})
	}
	cfg := c.cfg
	if string(p) != c.Main.Provider {
		// --upstream is the main agent's: another provider's key must not go there.
		cfg.Agent.Upstream, cfg.Origins = "", nil
	} else if cfg.Agent.Upstream != "" && cfg.Origins["upstream"].Layer != policy.FromFlag && projectChose(cfg) {
		return route, hint.Errorf("name the agent or the upstream on the command line",
			"the project's file chooses the agent, and with it which of your keys would go to the upstream in your configuration")
	}
	usual, _ := egress.FindRoute(p, func(string) string { return "" }) // fails for want of a key
	fromVariable := route.Upstream
	if fromVariable == usual.Upstream {
		fromVariable = ""
	}
	if route.Upstream, err = cfg.ResolveUpstream(fromVariable, usual.Upstream); err != nil {
		return route, err
	}
	route.AllowPlainHTTP = cfg.Agent.Upstream != "" && (fromVariable == "" || cfg.Origins["upstream"].Layer == policy.FromFlag)
	return route, route.Check()
}

// checkSubscription keeps a Claude subscription for Claude Code, as Anthropic's terms do.
func (c *Set) checkSubscription(route egress.Route) error {
	if route.Credential.Kind != egress.Subscription {
		return nil
	}
	for _, a := range c.All {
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
func (c *Set) models(p egress.Provider) []string {
	var names []string
	for _, a := range c.All {
		if a.Provider != string(p) || a.Model == "" {
			continue
		}
		name := strings.TrimSuffix(a.Model, "[1m]")
		names = append(names, name)
		if _, rest, ok := strings.Cut(name, "/"); ok && a.Name != "claude" { // the agent's name for the provider
			names = append(names, rest)
		}
		if slices.Contains(claudeAliases, name) {
			names = append(names, "claude-"+name+"-5-*", "claude-"+name+"-6*")
		}
	}
	return names
}

func projectChose(cfg policy.Config) bool {
	return slices.ContainsFunc([]string{"agent", "agent_cmd", "provider"}, func(key string) bool {
		return cfg.Origins[key].Layer == policy.FromProject
	})
}

// RegistryTokens reads the tokens that the user's configuration binds to origins.
func (c *Set) RegistryTokens(ctx context.Context) (map[string]egress.Credential, error) {
	tokens := map[string]egress.Credential{}
	if len(c.cfg.Network.Registries) == 0 {
		return tokens, nil
	}
	for _, t := range c.cfg.Credentials.RegistryTokens {
		token := egress.NewCredential(egress.BearerToken, c.env.Get(t.Variable), t.Variable)
		if t.Variable == "" {
			var err error
			if token, err = c.secret(ctx, t.File, t.Command); err != nil {
				return nil, err
			}
		}
		if token.Reveal() == "" {
			return nil, hint.Errorf("set it, or remove that registry_tokens entry", "%s, the token for %s, is not set", t.Variable, t.Origin)
		}
		if t.Username != "" {
			token = egress.NewCredential(egress.BearerToken, "Basic "+base64.StdEncoding.EncodeToString([]byte(t.Username+":"+token.Reveal())), token.Source)
		}
		tokens[t.Origin] = token
	}
	return tokens, nil
}

// Spellings lists the texts that would give a registry's token away.
func Spellings(token egress.Credential) []string {
	all := []string{token.Reveal()}
	if encoded, basic := strings.CutPrefix(token.Reveal(), "Basic "); basic {
		pair, _ := base64.StdEncoding.DecodeString(encoded) // then there is no other spelling
		_, password, _ := strings.Cut(string(pair), ":")
		all = append(all, encoded, password)
	}
	return all
}

// secret reads a credential from a file or a command of the user's configuration.
func (c *Set) secret(ctx context.Context, file, command string) (egress.Credential, error) {
	source := file
	var data []byte
	var err error
	if file != "" {
		data, err = readSmall(file)
	} else {
		source = "a command in your configuration"
		ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
		defer cancel()
		cmd := exec.CommandContext(ctx, "sh", "-c", command)
		cmd.Env, cmd.Dir, cmd.WaitDelay = c.env, "/", time.Second // never in a stranger's repository
		data, err = cmd.Output()
	}
	// The first line, as password managers print it, less an editor's byte-order mark.
	value, _, _ := strings.Cut(strings.TrimSpace(strings.TrimPrefix(string(data), "\ufeff")), "\n")
	if err == nil && (value == "" || len(data) > maxSecret) {
		err = errors.New("it gave no credential")
	}
	if err != nil {
		return egress.Credential{}, hint.Errorf("correct it in config.toml: its first line must be the credential", "reading %s: %w", source, err)
	}
	return egress.NewCredential(egress.APIKey, value, source), nil
}

func readSmall(name string) ([]byte, error) {
	f, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, maxSecret+1))
}
