package policy

import (
	"encoding/json"
	"slices"

	"github.com/ralph-box/ralph-box/internal/hint"
)

// configVersion is the version of the files' format, and of Config's JSON.
const configVersion = 1

// UnmarshalJSON refuses a version that this program does not know.
func (c *Config) UnmarshalJSON(data []byte) error {
	var head struct {
		Version int `json:"version"`
	}
	if err := json.Unmarshal(data, &head); err != nil {
		return err
	}
	// Version 0 is the zero Config, which a record may hold before it is filled in.
	if head.Version != configVersion && head.Version != 0 {
		return savedVersionError(head.Version)
	}
	type plain Config
	if err := json.Unmarshal(data, (*plain)(c)); err != nil {
		return err
	}
	if c.Version != 0 {
		c.Limits.Parallel = max(c.Limits.Parallel, 1) // an earlier release did not store it
	}
	return nil
}

func savedVersionError(version int) error {
	return hint.Errorf("use the ralph-box that started the run",
		"the run's configuration is version %d, and this ralph-box reads version %d", version, configVersion)
}

// readSaved replaces what the user's file gave with the saved run's settings,
// but for those that are never carried over.
func (l *configLoader) readSaved() error {
	if l.Saved.Version != configVersion {
		return savedVersionError(l.Saved.Version)
	}
	// Going through JSON makes a copy that shares nothing with the caller's.
	data, err := json.Marshal(l.Saved)
	if err != nil {
		return err
	}
	fresh := l.config
	c := &Config{}
	if err := json.Unmarshal(data, c); err != nil {
		return err
	}
	c.Invocation = fresh.Invocation
	c.Notify = fresh.Notify
	c.Credentials = fresh.Credentials
	c.Origins = map[string]Origin{}
	for key, origin := range l.Saved.Origins {
		if !unsavedKey(key) {
			origin.Saved = true
			c.Origins[key] = origin
		}
	}
	for key, origin := range fresh.Origins {
		if unsavedKey(key) {
			c.Origins[key] = origin
		}
	}
	copy(c.Box.Env, l.Saved.Box.Env)
	// Values that only the user's file gave are still to be found there.
	for i, v := range c.Box.Env {
		j := slices.IndexFunc(fresh.Box.Env, func(f EnvVar) bool { return f.Name == v.Name && f.Literal })
		if j >= 0 && v.Literal && c.Origins["env"].Layer == FromUser {
			c.Box.Env[i] = fresh.Box.Env[j]
		}
	}
	l.config = c
	return nil
}
