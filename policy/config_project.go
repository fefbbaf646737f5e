package policy

import (
	"slices"
	"strings"
)

// A Choice is a setting in force that came from the project's file, which may be a stranger's.
type Choice struct {
	Key    string `json:"key"`
	Value  string `json:"value"`          // of a list, only the entries that the operator did not also give
	Lift   string `json:"lift,omitempty"` // if it loosens the gate or the scan for secrets, what that allows
	Origin Origin `json:"origin"`
}

// ProjectChoices lists what the project's file chose or lifted, in a fixed order. It leaves out
// whatever the operator replaced or overruled.
func (c Config) ProjectChoices() []Choice {
	var choices []Choice
	for _, v := range c.Values() {
		choice := Choice{Key: v.Key, Value: v.Text, Origin: v.Origin}
		s := settingByKey[v.Key]
		if entries := c.ProjectEntries[v.Key]; len(entries) > 0 {
			choice.Value = strings.Join(entries, ", ")
			choice.Origin.Layer = FromProject
		} else if v.Origin.Layer != FromProject || (s != nil && s.field(&c).isList) {
			continue
		}
		if s != nil && s.lifts != "" && s.looserThanDefault(&c) {
			choice.Lift = s.lifts
		}
		choices = append(choices, choice)
	}
	return choices
}

// ProjectLifts is the part of [Config.ProjectChoices] that loosens the gate or the scan for secrets.
func (c Config) ProjectLifts() []Choice {
	return slices.DeleteFunc(c.ProjectChoices(), func(choice Choice) bool { return choice.Lift == "" })
}

func (s *setting) looserThanDefault(c *Config) bool {
	usual := &Config{}
	s.reset(usual)
	now, before := s.field(c), s.field(usual)
	if s.project == projectTests {
		return looserTests(now.show(), before.show())
	}
	return now.isList || now.looserThan(before)
}

func looserTests(mode, other string) bool {
	order := []string{"report", "keep", "frozen"}
	return slices.Index(order, mode) < slices.Index(order, other)
}

// looserThan compares two limits, or two switches that guard something when they are on.
func (f configField) looserThan(other configField) bool {
	if f.amount != nil {
		return exceedsLimit(f.amount(), other.amount())
	}
	return f.show() == "false" && other.show() == "true"
}

// noteEntry remembers whether only the project gave an entry of a list. grew says that the list lacked it.
func (c *Config) noteEntry(key, entry string, from Origin, grew bool) {
	switch entries := c.ProjectEntries[key]; {
	case from.Layer == FromProject && grew:
		putInto(&c.ProjectEntries, key, append(entries, entry))
	case from.Layer != FromProject && len(entries) > 0:
		c.ProjectEntries[key] = slices.DeleteFunc(entries, func(e string) bool { return e == entry })
	}
}

// operatorEntries returns a list without the entries that only the project gave.
func (c Config) operatorEntries(key string, list []string) []string {
	return slices.DeleteFunc(slices.Clone(list), func(e string) bool {
		return slices.Contains(c.ProjectEntries[key], e)
	})
}

// GateRules returns the gate's settings. The caller adds the commands and the run's own files.
func (c Config) GateRules() GateRules {
	g := c.Guard
	return GateRules{
		Protect: g.Protect, Unprotect: g.Unprotect,
		OperatorProtect:   c.operatorEntries("protect", g.Protect),
		OperatorUnprotect: c.operatorEntries("unprotect", g.Unprotect),
		Tests:             g.Tests, MaxFileSize: g.MaxFileSize, MaxChangedFiles: g.MaxChangedFiles,
	}
}

// SecretsAllowed returns the test of whether allow_secrets names a file.
func (c Config) SecretsAllowed() (func(path string) bool, error) {
	globs, err := compileGlobs("allow_secrets", c.Guard.AllowSecrets, false)
	return func(path string) bool { return matchAny(globs, path) }, err
}
