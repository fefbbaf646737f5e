package main

import (
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/ralph-box/ralph-box/internal/text/units"
	"github.com/ralph-box/ralph-box/policy"
)

// switchFlag is a flag that takes no value.
func switchFlag(into *bool, name, usage string, aliases ...string) cli.Flag {
	return &cli.BoolFlag{Name: name, Aliases: aliases, Usage: usage, Destination: into, DisableDefaultText: true}
}

func jsonFlag(into *bool) cli.Flag {
	return switchFlag(into, "json", "print one JSON document on stdout")
}

// outputFlag is --output FILE.
func outputFlag(into *string, usage string) cli.Flag {
	return &cli.StringFlag{Name: "output", Aliases: []string{"o"}, Usage: usage, Destination: into}
}

// several reports whether more than one of some flags that exclude each other was given.
func several(given ...bool) bool {
	first := slices.Index(given, true)
	return first >= 0 && slices.Contains(given[first+1:], true)
}

// numberFromOne reads a flag such as --pass. It is 0 when the flag is absent.
func numberFromOne(c *cli.Context, flag string) (int, error) {
	if !c.IsSet(flag) {
		return 0, nil
	}
	n, err := units.Count(c.String(flag))
	if err != nil || n < 1 {
		return 0, usageError(c, "--%s takes a whole number from 1, not %q", flag, c.String(flag))
	}
	return n, nil
}

// typedFlags collects settings as they were typed. Package policy, not the
// flag library, parses them and decides their precedence.
type typedFlags []policy.Flag

type typedFlag struct {
	into    *typedFlags
	name    string
	boolean bool
}

func (f *typedFlag) String() string   { return "" }
func (f *typedFlag) IsBoolFlag() bool { return f.boolean }
func (f *typedFlag) Set(value string) error {
	// The library copies a flag to its other spellings by setting what Serialize returned.
	if value != f.Serialize() {
		*f.into = append(*f.into, policy.Flag{Name: f.name, Value: value})
	}
	return nil
}
func (f *typedFlag) Serialize() string { return "\x00" }

// settingFlag is a flag of the settings table.
type settingFlag struct {
	*cli.GenericFlag
	setting policy.Setting
}

func (f settingFlag) TakesValue() bool { return f.setting.Placeholder != "" }

func (f settingFlag) String() string {
	s := f.setting
	names := "--" + s.Name
	if f.TakesValue() {
		names += " " + s.Placeholder
	}
	var notes []string
	if s.Default != "" && f.TakesValue() {
		notes = append(notes, "default: "+s.Default)
	}
	var others []string
	for _, alias := range s.Aliases {
		others = append(others, "--"+alias)
	}
	for _, variable := range s.Variables {
		others = append(others, "$"+variable)
	}
	if others != nil {
		notes = append(notes, "also "+strings.Join(others, ", "))
	}
	if s.Repeatable {
		notes = append(notes, "may be repeated")
	}
	usage := s.Usage
	if notes != nil {
		usage += " (" + strings.Join(notes, "; ") + ")"
	}
	// A usage that already ends in brackets shares them with the notes.
	return names + "\t" + strings.Replace(usage, ") (", "; ", 1)
}

// flags returns a flag for each setting, or for those whose keys are named.
func (t *typedFlags) flags(keys ...string) (flags []cli.Flag) {
	for _, s := range policy.Settings() {
		wanted := keys == nil || slices.Contains(keys, s.Key)
		if s.Name == "" || !wanted {
			continue
		}
		value := &typedFlag{into: t, name: s.Name, boolean: s.Placeholder == ""}
		flag := &cli.GenericFlag{Name: s.Name, Aliases: s.Aliases, Usage: s.Usage, Value: value, DefaultText: s.Default}
		if keys == nil {
			flag.Category = s.Group
		}
		flags = append(flags, settingFlag{flag, s})
	}
	return flags
}
