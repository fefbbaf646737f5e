package policy

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/ralph-box/ralph-box/policy/internal/tomlfile"
)

const maxListEntries = 1000

func (l *configLoader) readUser() error { return l.readFile(l.User, "config.toml", FromUser) }

func (l *configLoader) readProject() error {
	return l.readFile(l.Project, ".ralph/box.toml", FromProject)
}

// fileFields returns a file's top-level keys, once its version is known to be ours.
func fileFields(file File, usualName string) ([]tomlfile.Value, error) {
	root, err := tomlfile.Parse(cmp.Or(file.Name, usualName), file.Data)
	if err != nil {
		return nil, err
	}
	if v, ok := root.Get("version"); ok {
		version, err := v.Scalar()
		if err != nil {
			return nil, err
		}
		if version != strconv.Itoa(configVersion) {
			return nil, v.Errorf("upgrade ralph-box, or write version = 1",
				"is %.20q, and this ralph-box reads version %d", version, configVersion)
		}
	}
	fields, err := root.Fields()
	return slices.DeleteFunc(fields, func(v tomlfile.Value) bool { return v.Key == "version" }), err
}

func (l *configLoader) readFile(file File, usualName string, layer Layer) error {
	fields, err := fileFields(file, usualName)
	if err != nil {
		return err
	}
	for _, v := range fields {
		if err := l.readKey(v, layer); err != nil {
			return err
		}
	}
	return nil
}

func (l *configLoader) readKey(v tomlfile.Value, layer Layer) error {
	s := settingByKey[v.Path]
	section, isSection := configSections[v.Path]
	if s == nil && !isSection && v.Path != "notify" {
		return v.Unknown(keysBeside(v.Path))
	}
	if layer == FromProject && !section.project && (s == nil || s.project == projectNever) {
		return v.Errorf("remove it, and "+operatorWay(v.Path), "is the operator's to set, not a project's")
	}
	from := Origin{Layer: layer, Where: v.Where()}
	switch {
	case s != nil:
		return l.readSetting(s, v, from)
	case isSection:
		return section.read(l, v, from)
	}
	fields, err := v.Fields()
	for _, field := range fields {
		if err := l.readKey(field, layer); err != nil {
			return err
		}
	}
	return err
}

// keysBeside lists the keys of the table that holds path.
func keysBeside(path string) []string {
	var keys []string
	for _, s := range allSettings {
		if key, nested := strings.CutPrefix(s.key, "notify."); nested == strings.HasPrefix(path, "notify.") {
			keys = append(keys, key)
		}
	}
	if strings.HasPrefix(path, "notify.") {
		return keys
	}
	return append(append(keys, "version", "notify"), sortedKeysOf(configSections)...)
}

func operatorWay(key string) string {
	if s := settingByKey[key]; s != nil && !s.noFlag {
		return "give --" + s.flagName() + " or set it in your own config.toml"
	}
	return "set it in your own config.toml"
}

// fromFile returns what v gives the field, as it would be typed in flags.
func (f configField) fromFile(v tomlfile.Value) ([]string, error) {
	if f.isList {
		var list []string
		if err := v.Decode(&list); err != nil {
			return nil, err
		}
		if len(list) > maxListEntries {
			return nil, v.Errorf("shorten it", "has more than %d entries", maxListEntries)
		}
		return list, nil
	}
	read := v.Scalar
	if f.isText {
		read = v.Text
	}
	raw, err := read()
	if err != nil {
		return nil, err
	}
	return []string{raw}, nil
}

func (l *configLoader) readSetting(s *setting, v tomlfile.Value, from Origin) error {
	f := s.field(l.config)
	raws, err := f.fromFile(v)
	if err != nil {
		return err
	}
	users := *l.config
	usersOrigin := users.Origins[s.key]
	for _, raw := range raws {
		// In a file, "" is how a template leaves a key blank.
		if raw == "" && f.isText && !f.isList && s.initial == "" {
			continue
		}
		if err := l.assign(s, raw, from); err != nil {
			return err
		}
		if from.Layer == FromProject {
			if err := l.holdProject(s, v, s.field(&users), usersOrigin); err != nil {
				return err
			}
		}
	}
	return nil
}

// holdProject holds a value that the project has just set to the project's rights.
func (l *configLoader) holdProject(s *setting, v tomlfile.Value, users configField, usersOrigin Origin) error {
	now := s.field(l.config)
	looser := false
	switch s.project {
	case projectPath:
		if err := staysInRepository(now.show()); err != nil {
			return v.Errorf("name an ordinary file of the repository, or give --"+s.flagName(), "%w", err)
		}
	case projectBranch:
		if !strings.HasPrefix(now.show(), "ralph/") {
			return v.Errorf("rename it, or give --branch", "must begin ralph/ when a project sets it")
		}
	case projectAPI:
		if slices.Contains(clouds, now.show()) {
			return v.Errorf("remove it, and "+operatorWay(s.key), "cannot be %s: only you choose a cloud", now.show())
		}
		if slices.Contains(clouds, users.show()) {
			return l.assign(s, users.show(), usersOrigin)
		}
	case projectLowers, projectEnables:
		looser = now.looserThan(users)
	case projectTests:
		looser = usersOrigin.Layer != FromDefault && looserTests(now.show(), users.show())
	case projectYields:
		if usersOrigin.Layer != FromDefault && now.looserThan(users) {
			return l.assign(s, users.show(), usersOrigin)
		}
	}
	if looser {
		l.overstep[s.key] = v.Errorf("remove it, or "+operatorWay(s.key),
			"is %s, but a project cannot go beyond your %s (%s)", now.show(), users.show(), usersOrigin)
	}
	return nil
}

// exceedsLimit compares amounts for which 0 means no limit.
func exceedsLimit(amount, limit float64) bool { return limit != 0 && (amount == 0 || amount > limit) }
