package policy

import (
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/internal/hint"
)

// resolveEnv reads the host variables that the operator named.
func (l *configLoader) resolveEnv() error {
	for i, v := range l.config.Box.Env {
		if v.Literal {
			if l.Saved != nil && v.Value == "" && !l.flagGivesValueOf(v.Name) {
				return hint.Errorf("give --env "+v.Name+"=VALUE again",
					"the run was started with a value for %s, and such values are not stored", v.Name)
			}
			continue
		}
		value := l.Getenv(v.Name)
		if value == "" {
			return hint.Errorf("export it, or give --env "+v.Name+"=VALUE",
				"%s names %s, which is not set", l.config.Origins["env"].label("env"), v.Name)
		}
		l.config.Box.Env[i].Value = value
	}
	return nil
}

func (l *configLoader) flagGivesValueOf(variable string) bool {
	return slices.ContainsFunc(l.Flags, func(f Flag) bool {
		return settingByKey["env"].spelledBy(f) && strings.HasPrefix(f.Value, variable+"=")
	})
}
