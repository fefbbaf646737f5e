package policy

import (
	"slices"
	"strings"
)

type settingGroup struct {
	name     string
	unsaved  bool // not carried into a resume
	settings []setting
}

type setting struct {
	key         string
	placeholder string // "" for a boolean
	initial     string
	usage       string
	risk        string // set for an exception
	lifts       string // what a looser value than the default allows, if it weakens a guard
	aliases     []string
	variables   []string // the first that is set wins
	project     projectRight
	noFlag      bool
	hasCeiling  bool
	field       func(*Config) configField

	takesCRLF  bool   // its text may have Windows line ends, which become LF
	isHostPath bool   // a leading ~/ is the user's home
	modelKey   string // for an agent: the setting that holds its model

	group   string
	unsaved bool
}

// projectRight says what the project's file may do with a key.
type projectRight int

const (
	projectNever   projectRight = iota
	projectMay                  // any value
	projectLowers               // no more than the user's value, or the default
	projectEnables              // only true, if the user's value is true
	projectTests                // no looser than a value that the user set
	projectYields               // any value, but one that the user set stays if it is the stricter
	projectPath                 // a path inside the repository
	projectAPI                  // a provider that is no cloud, and a cloud that the user set stays
	projectBranch               // a branch under ralph/
)

var allSettings, settingByKey = indexSettings()

func indexSettings() (all []*setting, byKey map[string]*setting) {
	byKey = map[string]*setting{}
	for _, group := range settingGroups {
		for _, s := range group.settings {
			s.group = group.name
			s.unsaved = group.unsaved
			all = append(all, &s)
			byKey[s.key] = &s
		}
	}
	return all, byKey
}

func (s *setting) flagName() string { return strings.ReplaceAll(s.key, "_", "-") }

// reset returns the setting to its default.
func (s *setting) reset(c *Config) {
	f := s.field(c)
	f.clear()
	delete(c.Origins, s.key)
	if s.initial != "" && f.set(s.initial) != nil {
		panic("policy: bad default for " + s.key)
	}
}

// isOn reports whether the setting holds anything but nothing or false.
func (s *setting) isOn(c *Config) bool {
	return s.field(c).show() != s.field(&Config{}).show()
}

// Setting describes a setting, for building a command line.
type Setting struct {
	Key         string   // in files, such as max_cost
	Name        string   // as a flag, such as max-cost; "" if it is not a flag
	Aliases     []string // the flag's other spellings
	Variables   []string // Load reads them, so the flag parser must not
	Placeholder string   // such as FILE; "" for a boolean
	Repeatable  bool
	Usage       string
	Default     string // "" if there is none, or Usage tells it
	Group       string
}

// Settings lists every setting that holds a value or a list, group by group.
func Settings() []Setting {
	var list []Setting
	for _, s := range allSettings {
		view := Setting{
			Key: s.key, Aliases: slices.Clone(s.aliases), Variables: slices.Clone(s.variables),
			Placeholder: s.placeholder, Repeatable: s.field(&Config{}).isList,
			Usage: s.usage, Default: s.initial, Group: s.group,
		}
		if !s.noFlag {
			view.Name = s.flagName()
		}
		list = append(list, view)
	}
	return list
}
