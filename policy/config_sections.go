package policy

import (
	"cmp"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/egress/prices"
	"github.com/ralph-box/ralph-box/policy/internal/tomlfile"
)

// A configSection is a key that holds tables.
type configSection struct {
	project bool // the project's file may hold it
	unsaved bool
	read    sectionReader
}

type sectionReader func(*configLoader, tomlfile.Value, Origin) error

var configSections = map[string]configSection{
	"presets":         {project: true, read: namedTables(asName, (*configLoader).readPreset)},
	"services":        {project: true, read: (*configLoader).readServices},
	"toolchains":      {project: true, read: (*configLoader).readToolchains},
	"prices":          {read: namedTables(asModel, (*configLoader).readPrice)},
	"agents":          {read: namedTables(asName, (*configLoader).readAgent)},
	"providers":       {unsaved: true, read: namedTables(asKeyedProvider, (*configLoader).readProviderKey)},
	"registry_tokens": {unsaved: true, read: (*configLoader).readRegistryTokens},
}

func unsavedKey(key string) bool {
	if s := settingByKey[key]; s != nil {
		return s.unsaved
	}
	section, _, _ := strings.Cut(key, ".")
	return configSections[section].unsaved
}

func sortedKeysOf[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

func putInto[V any](m *map[string]V, key string, value V) {
	if *m == nil {
		*m = map[string]V{}
	}
	(*m)[key] = value
}

// namedTables reads each [section.NAME].
func namedTables(name textRule, read func(*configLoader, tomlfile.Value) error) sectionReader {
	return func(l *configLoader, section tomlfile.Value, from Origin) error {
		tables, err := section.Fields()
		for _, v := range tables {
			if _, err := checkText(v.Key, name); err != nil {
				return v.Errorf("rename the table", "has a bad name: %w", err)
			}
			if err := read(l, v); err != nil {
				return err
			}
			l.config.Origins[section.Key+"."+v.Key] = Origin{Layer: from.Layer, Where: v.Where()}
		}
		return err
	}
}

// A tableRule is the rule for the text, or list of text, under one key.
type tableRule struct {
	key      string
	rule     textRule
	required bool
}

// decodeTable stores the table v in out, and holds its text to the rules.
func decodeTable(v tomlfile.Value, out any, rules ...tableRule) error {
	if err := v.Decode(out); err != nil {
		return err
	}
	for _, r := range rules {
		field, ok := v.Get(r.key)
		if !ok && r.required {
			return field.Errorf("add it", "is missing")
		} else if !ok {
			continue
		}
		for _, item := range field.Items() {
			text, err := item.Text()
			if err != nil {
				return err
			}
			if _, err := checkText(text, r.rule); err != nil {
				return item.Errorf("correct it; docs/reference/configuration.md has an example",
					"is not valid: %w", err)
			}
		}
	}
	return nil
}

func (l *configLoader) readPrice(v tomlfile.Value) error {
	var p prices.Rates
	if err := v.Decode(&p); err != nil {
		return err
	}
	// A rate left out must never make tokens free.
	for _, key := range []string{"input", "output"} {
		if field, ok := v.Get(key); !ok {
			return field.Errorf("give it in dollars a million tokens; 0 means free", "is missing")
		}
	}
	if max(p.Input, p.Output, p.CacheRead, p.CacheWrite) > 1e9 {
		return v.Errorf("give rates in dollars a million tokens", "has a rate above a billion")
	}
	putInto(&l.config.Agent.Prices, v.Key, p.WithCacheRates())
	return nil
}

func (l *configLoader) readAgent(v tomlfile.Value) error {
	var spec AgentSpec
	err := decodeTable(v, &spec, tableRule{key: "provider", rule: asAPI})
	putInto(&l.config.Agent.Custom, v.Key, spec)
	return err
}

func (l *configLoader) readProviderKey(v tomlfile.Value) error {
	var table struct {
		KeyFile    string            `toml:"key_file"`
		KeyCommand string            `toml:"key_command"`
		Headers    map[string]string `toml:"headers"`
	}
	err := decodeTable(v, &table, tableRule{key: "key_file", rule: asLine}, tableRule{key: "key_command", rule: asText})
	if err != nil {
		return err
	}
	key := ProviderKey{table.KeyFile, table.KeyCommand}
	if len(table.Headers) > 0 {
		putInto(&l.config.Credentials.Headers, v.Key, table.Headers)
		if key == (ProviderKey{}) {
			return nil
		}
	}
	if (key.KeyFile == "") == (key.KeyCommand == "") {
		return v.Errorf("give one of them", "needs either key_file or key_command")
	}
	err = l.absoluteFile(v, "key_file", &key.KeyFile)
	putInto(&l.config.Credentials.Providers, v.Key, key)
	return err
}

// absoluteFile refuses a relative path, which would be read from whatever
// repository the user stands in.
func (l *configLoader) absoluteFile(table tomlfile.Value, key string, file *string) error {
	*file = l.expandHome(*file)
	if v, ok := table.Get(key); ok && !path.IsAbs(*file) {
		return v.Errorf("begin it with / or ~/", "must be an absolute path")
	}
	return nil
}

func (l *configLoader) readRegistryTokens(section tomlfile.Value, from Origin) error {
	tokens := &l.config.Credentials.RegistryTokens
	for _, v := range section.Items() {
		var t RegistryToken
		err := decodeTable(v, &t,
			tableRule{key: "origin", rule: asOrigin, required: true},
			tableRule{key: "username", rule: asLine},
			tableRule{key: "variable", rule: asLine},
			tableRule{key: "file", rule: asLine},
			tableRule{key: "command", rule: asText})
		if err != nil {
			return err
		}
		t.Origin, _ = asOrigin(t.Origin)
		sources := slices.DeleteFunc([]string{t.Variable, t.File, t.Command}, func(s string) bool { return s == "" })
		switch {
		case len(sources) != 1:
			return v.Errorf("give one of them", "needs exactly one of variable, file and command")
		case t.Variable != "" && !variablePattern.MatchString(t.Variable):
			return v.Errorf("give the variable's name, without $, not the token", "has a variable that is not a name")
		case slices.ContainsFunc(*tokens, func(o RegistryToken) bool { return o.Origin == t.Origin }):
			return v.Errorf("keep one of them", "gives a second token for %s", t.Origin)
		}
		if err := l.absoluteFile(v, "file", &t.File); err != nil {
			return err
		}
		*tokens = append(*tokens, t)
		l.config.Origins["registry_tokens."+t.Origin] = Origin{Layer: from.Layer, Where: v.Where()}
	}
	return nil
}

// MaxServices is the most that a box may have.
const MaxServices = 8

var (
	rootUserPattern = regexp.MustCompile(`^(root|0+)(:|$)`)
	// Some servers take their settings from variables such as discovery.type.
	serviceVariablePattern = regexp.MustCompile(`^[A-Za-z_][\w.-]*$`)
)

func (l *configLoader) readServices(section tomlfile.Value, from Origin) error {
	c := l.config
	for _, v := range section.Items() {
		s, err := decodeService(v)
		if err != nil {
			return err
		}
		// The project's service replaces the user's of the same name.
		if c.Origins["services."+s.Name].Layer != from.Layer {
			c.Box.Services = slices.DeleteFunc(c.Box.Services, func(o Service) bool { return o.Name == s.Name })
		}
		if slices.ContainsFunc(c.Box.Services, func(o Service) bool { return o.Name == s.Name || o.Alias == s.Alias }) {
			return v.Errorf("give each its own name and alias", "has %s twice", s.Alias)
		}
		if len(c.Box.Services) == MaxServices {
			return v.Errorf("keep only those that the check needs", "has more than %d entries", MaxServices)
		}
		c.Box.Services = append(c.Box.Services, s)
		c.Origins["services."+s.Name] = Origin{Layer: from.Layer, Where: v.Where()}
	}
	return nil
}

func decodeService(v tomlfile.Value) (s Service, err error) {
	err = decodeTable(v, &s,
		tableRule{key: "name", rule: asAlias},
		tableRule{key: "alias", rule: asAlias},
		tableRule{key: "image", rule: asImage, required: true},
		tableRule{key: "user", rule: asUser},
		tableRule{key: "command", rule: asText},
		tableRule{key: "ready", rule: asText},
		tableRule{key: "init", rule: asText})
	if err != nil {
		return s, err
	}
	s.Name = cmp.Or(s.Name, s.Alias)
	s.Alias = cmp.Or(s.Alias, s.Name)
	if s.Name == "" {
		return s, v.Errorf(`add a line such as name = "db"`, "has an entry with no name")
	}
	if rootUserPattern.MatchString(s.User) {
		user, _ := v.Get("user")
		return s, user.Errorf("name the image's own unprivileged user, such as postgres",
			"is root, and no box runs as root")
	}
	for _, name := range sortedKeysOf(s.Env) {
		if !serviceVariablePattern.MatchString(name) || strings.ContainsRune(s.Env[name], 0) {
			env, _ := v.Get("env")
			return s, env.Errorf("use letters, digits and _ in a name, and no NUL in a value",
				"has a bad variable, %.40q", name)
		}
	}
	if args, given := v.Get("args"); given && s.Command != "" {
		return s, args.Errorf("write the arguments in `command`, or leave `command` out", "cannot go with `command`")
	}
	for _, target := range sortedKeysOf(s.Files) {
		if source := s.Files[target]; !path.IsAbs(target) || !fs.ValidPath(path.Clean(source)) {
			files, _ := v.Get("files")
			return s, files.Errorf(`write "/path/in/the/service" = "path/in/the/repository"`,
				"has a bad entry, %.80q = %.80q", target, source)
		}
	}
	return s, nil
}
