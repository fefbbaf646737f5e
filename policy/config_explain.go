package policy

import (
	"cmp"
	"fmt"
	"strings"
)

// String says where a value came from, for people.
func (o Origin) String() string {
	where := cmp.Or(o.Where, "default")
	if o.Saved {
		return where + ", saved with the run"
	}
	return where
}

// label names the setting key as the user wrote it.
func (o Origin) label(key string) string {
	if !o.Saved && (o.Layer == FromFlag || o.Layer == FromVariable) {
		return o.Where
	}
	return fmt.Sprintf("%s (%s)", key, o)
}

// rank orders origins by precedence. Whatever was saved is below new flags.
func (o Origin) rank() Layer {
	if o.Saved {
		return min(o.Layer, FromVariable)
	}
	return o.Layer
}

func (o Origin) sameLayer(other Origin) bool { return o.Layer == other.Layer && o.Saved == other.Saved }

// Source says where a key's value came from, in brackets, to follow that value.
func (c Config) Source(key Key) string {
	origin := c.OriginOf(key)
	if origin.Layer == FromVariable {
		return " (from the variable " + origin.String() + ")"
	}
	return " (from " + origin.String() + ")"
}

// Value is a setting in force. Text holds no secret, and is "" if nothing is set.
type Value struct {
	Key    string `json:"key"`
	Group  string `json:"group"`
	Text   string `json:"value"`
	Origin Origin `json:"origin"`
}

// Values lists every setting, then every table, then the machine's policy.
func (c Config) Values() []Value {
	var values []Value
	for _, s := range allSettings {
		values = append(values, Value{s.key, s.group, s.field(&c).show(), c.Origins[s.key]})
	}
	add := func(key, text string) { values = append(values, Value{key, "Tables", text, c.Origins[key]}) }
	for _, name := range sortedKeysOf(c.Mode.Presets) {
		var steps []string
		for _, step := range c.Mode.Presets[name].Steps {
			steps = append(steps, step.Name)
		}
		add("presets."+name, strings.Join(steps, ", "))
	}
	for _, name := range sortedKeysOf(c.Box.Toolchains) {
		add("toolchains."+name, c.Box.Toolchains[name])
	}
	for _, s := range c.Box.Services {
		add("services."+s.Name, s.Image)
	}
	for _, model := range sortedKeysOf(c.Agent.Prices) {
		p := c.Agent.Prices[model]
		add("prices."+model, fmt.Sprintf("input %g, output %g, cache read %g, cache write %g",
			p.Input, p.Output, p.CacheRead, p.CacheWrite))
	}
	for _, name := range sortedKeysOf(c.Agent.Custom) {
		add("agents."+name, cmp.Or(c.Agent.Custom[name].Binary, name))
	}
	for _, name := range sortedKeysOf(c.Credentials.Providers) {
		add("providers."+name, "key from "+cmp.Or(c.Credentials.Providers[name].KeyFile, "a command"))
	}
	for _, name := range sortedKeysOf(c.Credentials.Headers) {
		add("providers."+name+".headers", strings.Join(sortedKeysOf(c.Credentials.Headers[name]), ", "))
	}
	for _, t := range c.Credentials.RegistryTokens {
		add("registry_tokens."+t.Origin, "token from "+cmp.Or(t.Variable, t.File, "a command"))
	}
	return append(values, c.Machine.values()...)
}

// Exception is a promise that the operator has chosen to relax.
type Exception struct {
	Name   string `json:"name"`   // its key, such as allow_host
	Detail string `json:"detail"` // the hosts, paths or variable names, if it has any
	Risk   string `json:"risk"`
	Origin Origin `json:"origin"`
}

// Spelling is the exception's flag or, where there is none, its name.
func (e Exception) Spelling() string {
	if s := settingByKey[e.Name]; s == nil || s.noFlag || e.Origin.Layer == FromProject {
		return e.Name
	}
	return "--" + strings.ReplaceAll(e.Name, "_", "-")
}

// OnTargetBranch names the exception of a checkout that stands on the run's
// branch. It is not a setting, so [Config.Exceptions] cannot list it.
const OnTargetBranch = "on_target_branch"

// Exceptions lists the operator's exceptions in force. [Config.ProjectLifts] has the project's.
func (c Config) Exceptions() []Exception {
	c.Guard.AllowSecrets = c.operatorEntries("allow_secrets", c.Guard.AllowSecrets)
	var list []Exception
	for _, s := range allSettings {
		if s.risk == "" || !s.isOn(&c) {
			continue
		}
		e := Exception{Name: s.key, Risk: s.risk, Origin: c.Origins[s.key]}
		if f := s.field(&c); f.isList {
			e.Detail = f.show()
		} else if s.key == "push" {
			e.Detail = c.Publish.Remote
		}
		list = append(list, e)
	}
	return list
}
