package egress

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/egress/login"
	"github.com/ralph-box/ralph-box/internal/hint"
)

// Wish is what the operator has said about the way to one API.
type Wish struct {
	Provider Provider
	Service  Service // "", or one that does not serve Provider, leaves it to the variables
	Host     login.Host
	Stored   map[Service]login.Stored
	// NoSubscription passes over a subscription's token, if another credential is stored.
	NoSubscription bool
}

// Choice is who serves a Wish. Making it reads no file and runs no command.
type Choice struct {
	Service Service
	// SetUp says that the operator asked for it or gave it a credential, and Guessed that only its variables are set.
	SetUp, Guessed bool
	Variable       string // one that is set and asks for it, if any

	Model         string // the one that the service's usual variable names
	TakesPins     bool   // Claude Code's variables for its aliases name this service's models
	OwnModelsOnly bool   // none of the maker's models is there
	Caution       string // to show at pre-flight
}

// Choose decides who serves the API.
func (w Wish) Choose() Choice {
	r, setUp := w.row()
	if r == nil {
		return Choice{}
	}
	_, variable := w.Host.First(r.signs...)
	if i := slices.IndexFunc(r.switches, w.isTrue); i >= 0 {
		variable = r.switches[i]
	}
	return Choice{
		Service: r.name, SetUp: setUp, Guessed: !setUp && !r.isMaker(), Variable: variable,
		Model: w.Host.Get(r.modelVariable), TakesPins: r.forClaudeCode,
		OwnModelsOnly: r.ownModelsOnly, Caution: r.caution,
	}
}

func (w Wish) row() (chosen *row, setUp bool) {
	maker, err := rowFor(w.Provider, "")
	if err != nil {
		return nil, false
	}
	if named, err := rowFor(w.Provider, w.Service); err == nil && named != maker {
		return named, true
	}
	others := slices.DeleteFunc(slices.Clone(rows), func(r *row) bool { return r.dialect != maker.dialect })
	for _, r := range others {
		if slices.ContainsFunc(r.switches, w.isTrue) {
			return r, true
		}
	}
	if _, stored := w.Stored[maker.name]; stored || w.keyInVariables(maker).Reveal() != "" {
		return maker, true
	}
	for _, r := range others {
		if value, _ := w.Host.First(r.signs...); value != "" {
			return r, false
		}
	}
	return maker, false
}

func (w Wish) isTrue(variable string) bool {
	return slices.Contains([]string{"1", "true", "yes", "on"}, strings.ToLower(w.Host.Get(variable)))
}

// FindRoute reads the usual variables of whoever serves the API, and gets a credential, for which it may
// run the operator's command or the cloud's CLI. An error carries its fix.
func FindRoute(ctx context.Context, w Wish) (Route, error) {
	route := Route{Provider: w.Provider}
	if w.Provider == None {
		return route, nil
	}
	r, _ := w.row()
	if r == nil {
		return route, route.Check()
	}
	route.Service = r.name
	var err error
	if r.locate != nil {
		route.place, err = r.locate(ctx, w.Host)
		if err != nil {
			return route, err
		}
	}
	route.Upstream = w.Host.Get(r.urlVariable)
	if route.Upstream != "" && r.readURL != nil {
		route.Upstream = r.readURL(route.Upstream)
	}
	route.Upstream = cmp.Or(route.Upstream, r.ownAddress(route.place))
	if r.forClaudeCode {
		route.Headers = parseHeaders(w.Host.Env.Get(headersVariable), headersVariable)
	}
	route.unsigned = w.isTrue(r.skipVariable)
	route.Credential, err = w.credential(ctx, r, route)
	return route, err
}

// credential comes from a variable, else from the configuration, else from the cloud's CLI.
func (w Wish) credential(ctx context.Context, r *row, route Route) (Credential, error) {
	c := w.keyInVariables(r)
	stored, isStored := w.Stored[r.name]
	passedOver := c.Kind == Subscription && w.NoSubscription && isStored
	switch {
	case c.Reveal() != "" && !passedOver:
		return c, nil
	case isStored:
		return ReadCredential(ctx, r.storedKind, stored.On(w.Host))
	case route.unsigned:
		return NewCredential(BearerToken, w.Host.Get("ANTHROPIC_AUTH_TOKEN"), "ANTHROPIC_AUTH_TOKEN"), nil
	case r.signIn != nil:
		return ReadCredential(ctx, r.storedKind, r.signIn(w.Host))
	case r.keyless:
		return Credential{}, nil
	}
	return Credential{}, hint.Errorf(r.keyFix, "no credential for %s", r.name)
}

func (w Wish) keyInVariables(r *row) Credential {
	for _, v := range r.keys {
		if c := NewCredential(v.kind, w.Host.Get(v.name), v.name); c.Reveal() != "" {
			return c
		}
	}
	if r.findKey != nil && !w.isTrue(r.skipVariable) {
		return r.findKey(w.Host)
	}
	return Credential{}
}

// CheckPassedIn refuses to carry a cloud's set-up into boxes: the host's own value of one of its
// variables, or a path that holds its logins. A box could sign in with them by itself.
func (w Wish) CheckPassedIn(variables, paths []string) error {
	r, _ := w.row()
	if r == nil || r.isMaker() {
		return nil
	}
	const fix = "leave it out: the gateway signs in outside the box"
	own := slices.Concat(r.switches, r.private, []string{r.urlVariable, r.skipVariable})
	for _, key := range r.keys {
		own = append(own, key.name)
	}
	for _, name := range variables {
		if slices.Contains(own, name) || slices.Contains(r.loginFiles, name) {
			return hint.Errorf(fix+"; for your tests, give --env "+name+"=VALUE with a value of their own",
				"--env %s would give the box your set-up for %s", name, r.name)
		}
	}
	for _, name := range r.loginFiles {
		file := w.Host.Get(name)
		if rest, ok := strings.CutPrefix(name, "~/"); ok {
			file = filepath.Join(w.Host.Get("HOME"), rest)
		}
		for _, path := range paths {
			if filepath.IsAbs(file) && (login.Within(path, file) || login.Within(file, path)) {
				return hint.Errorf(fix, "--copy-in %s would give the box your login for %s", path, r.name)
			}
		}
	}
	return nil
}
