package loop

import (
	"bytes"
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/egress"
	"github.com/ralph-box/ralph-box/internal/agents"
	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/text/clean"
	"github.com/ralph-box/ralph-box/policy"
	"github.com/ralph-box/ralph-box/sandbox"
)

// shortestKey keeps a placeholder such as "x", which local servers take, from
// being found in every text.
const shortestKey = 12

// keys are the run's credentials.
type keys struct {
	routes  []egress.Route
	tokens  map[string]egress.Credential
	outside []string                   // every spelling of those, which no box may get
	own     map[*agents.Agent][]string // variables of agents that hold a key themselves
	notices chan string                // the gateway's, on their way to the report
	watched []namedText                // what goes into boxes, until checkCrew has looked through it
}

type namedText struct {
	name string
	data []byte
}

var secretName = regexp.MustCompile(`(?i)key|token|secret|pass|credential|auth|dsn`)

func (r *run) checkCrew(ctx context.Context) {
	c, err := agents.Choose(r.cfg, r.env)
	if err != nil {
		r.table.check("agent", "", err)
		return
	}
	r.crew, r.state.Agent, r.keys.own = c, agents.Describe(c.Main), map[*agents.Agent][]string{}
	for _, a := range c.All {
		r.keys.own[a], err = c.OwnKey(a)
		detail := agents.Describe(a)
		if a == c.Main && r.cfg.Agent.Command != "" {
			detail += r.cfg.Source(policy.KeyAgentCmd)
		}
		r.table.check("agent", detail, err)
		for _, warning := range a.Warnings {
			r.table.warn("agent", "", "%s", warning)
		}
		if len(r.keys.own[a]) > 0 {
			const risk = "the agent holds its own key inside the box, and its spending is not metered"
			r.table.warn("agent", "", "%s: %s", a.Name, risk)
			name, _, _ := strings.Cut(r.keys.own[a][0], "=")
			if e := (policy.Exception{Name: "env", Detail: name, Risk: risk}); !slices.Contains(r.state.Exceptions, e) {
				r.state.Exceptions = append(r.state.Exceptions, e)
			}
		}
	}
	if r.cfg.Agent.SameSession && !c.Main.CanResume {
		r.table.check("agent", "", hint.Errorf("drop --same-session, or use an agent that can", "%s cannot resume a conversation", r.state.Agent))
	}
	if r.keys.routes, err = c.Routes(ctx); err == nil {
		r.keys.tokens, err = c.RegistryTokens(ctx)
	}
	r.keys.outside = r.hideSecrets()
	if err == nil {
		err = r.keepKeysOut(r.keys.outside)
	}
	r.table.check("credential", r.describeCredentials(), err)
}

func (r *run) describeCredentials() string {
	var parts []string
	for _, route := range r.keys.routes {
		parts = append(parts, route.Credential.String()+", for "+route.Upstream)
	}
	if parts == nil {
		return "none: the agent has no model route (--provider gives it one)"
	}
	return strings.Join(parts, "; ")
}

// hideSecrets teaches the cleaner every secret that the run knows, and returns
// those that must never enter a box.
func (r *run) hideSecrets() (outside []string) {
	var all []string
	for _, route := range r.keys.routes {
		outside = append(outside, route.Keys()...)
		all = append(all, route.Secrets()...)
	}
	for _, token := range r.keys.tokens {
		outside = append(outside, agents.Spellings(token)...)
	}
	all = append(all, outside...)
	all = append(all, r.cfg.Notify.Webhook, r.env.Get("GITHUB_TOKEN"), r.env.Get("GH_TOKEN"))
	inside := slices.Clone(r.gifts.env)
	for _, own := range r.keys.own {
		inside = append(inside, own...)
	}
	for _, pair := range inside {
		if name, value, _ := strings.Cut(pair, "="); secretName.MatchString(name) || strings.Contains(value, "@") {
			all = append(all, value)
		}
	}
	r.cleaner = clean.ForLogs(append(all, r.gifts.secrets...)...)
	r.out.Hide(r.cleaner)
	return slices.DeleteFunc(outside, func(s string) bool { return len(s) < shortestKey })
}

// keepKeysOut refuses to carry a credential of the gateway's into a box.
func (r *run) keepKeysOut(secrets []string) error {
	w := r.cfg.Work
	texts := r.keys.watched
	r.keys.watched = nil
	texts = append(texts, namedText{"a command of the run", []byte(w.Check + w.FinalCheck + w.Setup + r.cfg.Agent.Command)})
	for _, pair := range r.gifts.env {
		name, value, _ := strings.Cut(pair, "=")
		texts = append(texts, namedText{"--env " + name, []byte(value)})
	}
	holds := func(data []byte) bool {
		return slices.ContainsFunc(secrets, func(s string) bool { return bytes.Contains(data, []byte(s)) })
	}
	if i := slices.IndexFunc(r.gifts.files, func(f sandbox.File) bool { return holds(beginning(f)) }); i >= 0 {
		texts = append(texts, namedText{"--copy-in " + r.gifts.files[i].Path, beginning(r.gifts.files[i])})
	}
	for _, t := range texts {
		if holds(t.data) {
			return hint.Errorf("take it out: the gateway adds the credential outside the box", "%s holds the real credential", t.name)
		}
	}
	return nil
}
