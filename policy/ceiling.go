package policy

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/policy/internal/tomlfile"
)

// LoadMachine reads the machine's policy alone, for a command that has no
// Config, or a run that watches for Halt. An error must stop the caller.
func LoadMachine(file File) (Machine, error) {
	if len(file.Data) == 0 {
		return Machine{}, nil
	}
	m := Machine{File: cmp.Or(file.Name, "policy.toml")}
	fields, err := fileFields(file, m.File)
	if err != nil {
		return Machine{}, err
	}
	for _, v := range fields {
		if err := m.readKey(v); err != nil {
			return Machine{}, err
		}
	}
	return m, nil
}

func machineKeys() []string {
	keys := []string{"version", "halt", "syslog", "max_concurrent_runs", "runtime", "images", "upstreams", "exceptions"}
	for _, s := range allSettings {
		if s.hasCeiling {
			keys = append(keys, s.key)
		}
	}
	return keys
}

func exceptionNames() []string {
	names := []string{OnTargetBranch}
	for _, s := range allSettings {
		if s.risk != "" {
			names = append(names, s.key)
		}
	}
	return names
}

func (m *Machine) readKey(v tomlfile.Value) error {
	switch v.Key {
	case "halt":
		return v.Decode(&m.Halt)
	case "syslog":
		return v.Decode(&m.Syslog)
	case "max_concurrent_runs":
		return readMachineField(v, countField(&m.MaxRuns, 10_000, neverOff))
	case "runtime":
		return readMachineField(v, textField(&m.Runtime, asName))
	case "images":
		m.Images = []string{}
		return readMachineField(v, listField(&m.Images, asImagePattern))
	case "upstreams":
		m.Upstreams = []string{}
		return readMachineField(v, listField(&m.Upstreams, asBaseURL))
	case "exceptions":
		return m.readExceptions(v)
	}
	s := settingByKey[v.Key]
	if s == nil || !s.hasCeiling {
		return v.Unknown(machineKeys())
	}
	f := s.field(&Config{})
	err := readMachineField(v, f)
	if f.amount() != 0 {
		putInto(&m.Ceilings, s.key, f.show())
	}
	return err
}

func readMachineField(v tomlfile.Value, f configField) error {
	raws, err := f.fromFile(v)
	for _, raw := range raws {
		if err := f.set(raw); err != nil {
			return v.Errorf("ask the machine's administrator to correct it", "is not valid: %w", err)
		}
	}
	return err
}

func (m *Machine) readExceptions(table tomlfile.Value) error {
	fields, err := table.Fields()
	for _, v := range fields {
		if !slices.Contains(exceptionNames(), v.Key) {
			return v.Unknown(exceptionNames())
		}
		var allowed bool
		if err := v.Decode(&allowed); err != nil {
			return err
		}
		if !allowed {
			m.Forbidden = append(m.Forbidden, v.Key)
		}
	}
	return err
}

// applyMachine lowers each default to its ceiling, and refuses anything that
// someone set against the machine's policy.
func (l *configLoader) applyMachine() error {
	c := l.config
	m, err := LoadMachine(l.Machine)
	if err != nil {
		return err
	}
	c.Machine = m
	for _, key := range sortedKeysOf(m.Ceilings) {
		s := settingByKey[key]
		origin := c.Origins[key]
		f := s.field(c)
		ceiling := s.field(&Config{})
		if err := ceiling.set(m.Ceilings[key]); err != nil {
			return err
		}
		if !exceedsLimit(f.amount(), ceiling.amount()) {
			continue
		}
		if origin.Layer != FromDefault {
			return m.refuse(fmt.Sprintf("give --%s %s or less", s.flagName(), ceiling.show()),
				"%s is %s, above the ceiling of %s", origin.label(key), f.show(), ceiling.show())
		}
		if err := f.set(m.Ceilings[key]); err != nil {
			return err
		}
		c.Origins[key] = Origin{Where: "the ceiling in " + m.File}
	}
	if m.Runtime != "" && c.Box.Runtime != m.Runtime {
		if c.IsSet("runtime") {
			return m.refuse("give --runtime "+m.Runtime, "%s is %s, but %s is required",
				c.Origins["runtime"].label("runtime"), c.Box.Runtime, m.Runtime)
		}
		c.Box.Runtime = m.Runtime
		c.Origins["runtime"] = Origin{Where: "required by " + m.File}
	}
	if err := m.checkCluster(c.Box); err != nil {
		return err
	}
	return c.checkAllowed()
}

func (m Machine) refuse(fix, format string, args ...any) error {
	return hint.Errorf(fix+", or ask the machine's administrator", "%s in %s", fmt.Sprintf(format, args...), m.File)
}

// values lists what the policy restricts.
func (m Machine) values() []Value {
	var values []Value
	add := func(set bool, key, text string) {
		if set {
			values = append(values, Value{"machine." + key, "Machine", cmp.Or(text, "none"), Origin{Where: m.File}})
		}
	}
	for _, key := range sortedKeysOf(m.Ceilings) {
		add(true, key, m.Ceilings[key])
	}
	add(m.MaxRuns > 0, "max_concurrent_runs", strconv.Itoa(m.MaxRuns))
	add(m.Runtime != "", "runtime", m.Runtime)
	add(m.Images != nil, "images", strings.Join(m.Images, ", "))
	add(m.Upstreams != nil, "upstreams", strings.Join(m.Upstreams, ", "))
	for _, name := range m.Forbidden {
		add(true, "exceptions."+name, "false")
	}
	add(m.Syslog, "syslog", "true")
	add(m.Halt, "halt", "true")
	return values
}
