package devcontainer

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"regexp"
	"strings"
)

// FeatureFolder is the only folder that local features may be in.
const FeatureFolder = ".devcontainer"

var (
	remoteFeature = regexp.MustCompile(`^(https://)?[A-Za-z0-9][\w.:@/+~-]*$`)
	hostReference = regexp.MustCompile(`\$\{(local|env:)`)
)

func (c *Config) readFeatures(features map[string]json.RawMessage, vars variables) error {
	for id, raw := range features {
		local := strings.HasPrefix(id, ".")
		if local && !strings.HasPrefix(path.Join(path.Dir(c.Path), id), FeatureFolder+"/") {
			return fmt.Errorf("the local feature %q is not inside %s/", id, FeatureFolder)
		}
		if !local && (!remoteFeature.MatchString(id) || strings.Contains(id, "..")) {
			return fmt.Errorf("the feature %q is not a registry reference, an https URL or a path that begins ./", id)
		}
		options := map[string]json.RawMessage{}
		switch raw[0] {
		case 'f', 'n': // false or null
			continue
		case 't': // true
		case '"':
			options["version"] = raw
		default:
			if json.Unmarshal(raw, &options) != nil {
				return fmt.Errorf("the options of the feature %q are not an object", id)
			}
		}
		for name, option := range options {
			var list []string
			if option[0] == '[' && json.Unmarshal(option, &list) == nil { // as the devcontainer command would write it
				option, _ = json.Marshal(strings.Join(list, ","))
			}
			var text value
			if json.Unmarshal(option, &text) != nil {
				return fmt.Errorf("the option %q of the feature %q is not a string or a boolean", name, id)
			}
			if option[0] == '"' {
				options[name], _ = json.Marshal(vars.expand(string(text)))
			}
		}
		if c.Features == nil {
			c.Features = map[string]map[string]json.RawMessage{}
		}
		c.Features[id] = options
	}
	_, err := c.Cleaned("")
	return err
}

// HasLocalFeatures reports whether adding the features needs the files of FeatureFolder.
func (c *Config) HasLocalFeatures() bool {
	for id := range c.Features {
		if strings.HasPrefix(id, ".") {
			return true
		}
	}
	return false
}

// Cleaned returns a devcontainer.json for an outside tool, which asks only for the features on top
// of image, and names the users that they are installed for.
func (c *Config) Cleaned(image string) ([]byte, error) {
	vars := variables{notes: notes{}}
	containerUser := cmp.Or(vars.expand(c.settings.ContainerUser), c.beneath.User)
	cleaned, err := json.Marshal(struct {
		Image         string                                `json:"image"`
		Features      map[string]map[string]json.RawMessage `json:"features"`
		Order         []string                              `json:"overrideFeatureInstallOrder,omitempty"`
		ContainerUser string                                `json:"containerUser,omitempty"`
		RemoteUser    string                                `json:"remoteUser,omitempty"`
	}{image, c.Features, c.featureOrder, containerUser, vars.expand(c.settings.RemoteUser)})
	// The tool substitutes variables again, and one substitution can spell out another.
	if hostReference.Match(cleaned) {
		return nil, fmt.Errorf("a feature or user still refers to the host after substitution: %s", cleaned)
	}
	return cleaned, err
}
