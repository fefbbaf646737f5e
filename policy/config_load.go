package policy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/policy/internal/tomlfile"
)

// Load builds the configuration of a run. A single value comes from the highest
// layer that gives it, and a list gathers the entries of all layers. Every error
// names the flag, the variable, or the file and line at fault.
func Load(src Sources) (Config, error) {
	l := &configLoader{
		Sources:  src,
		config:   &Config{Version: configVersion, Origins: map[string]Origin{}},
		overstep: map[string]error{},
	}
	if l.Getenv == nil {
		l.Getenv = func(string) string { return "" }
	}
	for _, s := range allSettings {
		s.reset(l.config)
	}
	layers := []func() error{l.readUser, l.readProject, l.readVariables}
	if src.Saved != nil {
		layers = []func() error{l.readUser, l.readSaved}
	}
	for _, stage := range append(layers, l.readFlags, l.reconcile, l.applyMachine, l.resolveEnv) {
		if err := stage(); err != nil {
			return Config{}, err
		}
	}
	return *l.config, nil
}

type configLoader struct {
	Sources
	config *Config

	// overstep holds the refusal of each value of the project's that loosens the
	// user's. It stands unless a higher layer replaces that value.
	overstep map[string]error
}

// assign gives a setting a value from a layer no lower than any before it.
func (l *configLoader) assign(s *setting, raw string, from Origin) error {
	c := l.config
	f := s.field(c)
	before := f.show()
	earlier := c.Origins[s.key]
	if s.takesCRLF {
		raw = strings.ReplaceAll(raw, "\r\n", "\n")
	}
	if s.isHostPath {
		raw = l.expandHome(raw)
	}
	if err := f.set(raw); err != nil {
		return hint.Errorf(fmt.Sprintf("%s is %s", s.key, s.describe()), "%s: %w", from.label(s.key), err)
	}
	if f.isList {
		c.noteEntry(s.key, raw, from, f.show() != before)
	}
	if f.isList && earlier.Layer != FromDefault && !earlier.sameLayer(from) {
		from.Where += ", " + earlier.Where
	} else if f.isList && earlier.Layer != FromDefault {
		from = earlier
	}
	c.Origins[s.key] = from
	delete(l.overstep, s.key)
	if !s.isOn(c) {
		return nil
	}
	// A model chosen along with an agent means nothing to another agent.
	if s.modelKey != "" && before != "" && before != raw {
		if model := c.Origins[s.modelKey]; model.sameLayer(earlier) && !model.sameLayer(from) {
			settingByKey[s.modelKey].reset(c)
		}
	}
	return l.displaceRivals(s, from)
}

func (l *configLoader) displaceRivals(s *setting, from Origin) error {
	for _, set := range rivalKeys {
		for _, key := range set.keys {
			rival := settingByKey[key]
			if rival == s || !slices.Contains(set.keys, s.key) || !rival.isOn(l.config) {
				continue
			}
			switch other := l.config.Origins[key]; {
			case !other.sameLayer(from):
				rival.reset(l.config)
			case !set.combine:
				return hint.Errorf("keep one of them", "%s conflicts with %s", from.label(s.key), other.label(key))
			}
		}
	}
	return nil
}

func (s *setting) describe() string {
	if s.placeholder == "" {
		return "true or false"
	}
	return s.placeholder + ": " + s.usage
}

func (l *configLoader) expandHome(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok && l.Getenv("HOME") != "" {
		return strings.TrimSuffix(l.Getenv("HOME"), "/") + "/" + rest
	}
	return path
}

func (l *configLoader) readVariables() error {
	for _, s := range allSettings {
		for _, name := range s.variables {
			// A file of variables with Windows line ends leaves a CR on each.
			raw := strings.TrimSpace(l.Getenv(name))
			if raw == "" {
				continue
			}
			// A variable that a flag replaces is not in force, so it need not be valid.
			if !slices.ContainsFunc(l.Flags, s.spelledBy) {
				if err := l.assign(s, raw, Origin{Layer: FromVariable, Where: name}); err != nil {
					return err
				}
			}
			break
		}
	}
	return nil
}

func (s *setting) spelledBy(flag Flag) bool {
	name := strings.TrimLeft(flag.Name, "-")
	return !s.noFlag && (name == s.flagName() || slices.Contains(s.aliases, name))
}

func (l *configLoader) readFlags() error {
	for _, flag := range l.Flags {
		name := strings.TrimLeft(flag.Name, "-")
		i := slices.IndexFunc(allSettings, func(s *setting) bool { return s.spelledBy(flag) })
		if i < 0 {
			var names []string
			for _, s := range allSettings {
				if !s.noFlag {
					names = append(names, s.flagName())
				}
			}
			return hint.Errorf("the nearest is --"+tomlfile.Nearest(name, names), "%.40q is not a flag", "--"+name)
		}
		s := allSettings[i]
		raw := flag.Value
		if s.placeholder == "" {
			raw = cmp.Or(raw, "true")
		}
		if err := l.assign(s, raw, Origin{Layer: FromFlag, Where: "--" + name}); err != nil {
			return err
		}
	}
	return nil
}
