package devcontainer

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// MetadataLabel is the image label in which prebuilt images and features keep their settings.
const MetadataLabel = "devcontainer.metadata"

// settings are the properties that both the file and an image's metadata can hold.
type settings struct {
	ContainerEnv  map[string]value `json:"containerEnv"`
	RemoteEnv     map[string]value `json:"remoteEnv"`
	ContainerUser string           `json:"containerUser"`
	RemoteUser    string           `json:"remoteUser"`
	OnCreate      commands         `json:"onCreateCommand"`
	UpdateContent commands         `json:"updateContentCommand"`
	PostCreate    commands         `json:"postCreateCommand"`
}

// Image is what the devcontainer's image brings with it.
type Image struct {
	User     string
	Env      []string // NAME=value
	Metadata string   // the value of MetadataLabel
}

// Runtime is how commands run in the devcontainer.
type Runtime struct {
	User    string
	Env     []string   // NAME=value, sorted; includes the image's own
	Setup   [][]string // the create-time commands, to run in order in Workspace
	Root    [][]string // those of RootWork
	Skipped []string   // what Apply left out, as in Config.Skipped
}

const defaultPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

var userPattern = regexp.MustCompile(`^(\w[\w.-]*(:\w[\w.-]*)?)?$`)

// Apply merges the file's settings over the image's: the last user and the last value of each
// variable win, and commands of one kind accumulate.
func (c *Config) Apply(image Image) (Runtime, error) {
	notes := notes{}
	layers, err := metadata(image.Metadata, notes)
	if err != nil {
		return Runtime{}, fmt.Errorf("the image's %s label: %w", MetadataLabel, err)
	}
	layers = append(layers, c.settings)

	container := map[string]string{"PATH": defaultPath}
	for _, variable := range slices.Concat(image.Env, c.beneath.Env) {
		name, text, _ := strings.Cut(variable, "=")
		container[name] = text
	}
	// In containerEnv, ${containerEnv:NAME} is the image's value; elsewhere it is the container's.
	vars := variables{container: maps.Clone(container), notes: notes}
	containerUser := cmp.Or(c.beneath.User, image.User)
	remoteUser := ""
	for _, layer := range layers {
		containerUser = cmp.Or(layer.ContainerUser, containerUser)
		remoteUser = cmp.Or(layer.RemoteUser, remoteUser)
		if err := assign(container, layer.ContainerEnv, vars); err != nil {
			return Runtime{}, err
		}
	}
	vars.container = container
	env := maps.Clone(container)
	var stages [3]commands
	for _, layer := range layers {
		if err := assign(env, layer.RemoteEnv, vars); err != nil {
			return Runtime{}, err
		}
		for i, stage := range []commands{layer.OnCreate, layer.UpdateContent, layer.PostCreate} {
			stages[i] = append(stages[i], stage...)
		}
	}

	r := Runtime{User: cmp.Or(vars.expand(remoteUser), vars.expand(containerUser))}
	if !userPattern.MatchString(r.User) {
		return Runtime{}, fmt.Errorf("%q is not a user name or id", r.User)
	}
	for _, name := range slices.Sorted(maps.Keys(env)) {
		r.Env = append(r.Env, name+"="+env[name])
	}
	if c.create {
		r.Setup = vars.expandAll(slices.Concat(stages[:]...))
		r.Root = vars.expandAll(c.Root.Commands)
	} else if len(slices.Concat(stages[:]...)) > 0 {
		notes.add("the create commands", "`setup` replaces them")
	}
	r.Skipped = notes.sorted()
	return r, nil
}

func assign(env map[string]string, values map[string]value, vars variables) error {
	for name, text := range values {
		if name == "" || strings.ContainsAny(name, "=\x00") || strings.ContainsRune(string(text), 0) {
			return fmt.Errorf("the variable %q has a name or value that no process can be given", name)
		}
		env[name] = vars.expand(string(text))
	}
	return nil
}

// metadata reads the label, which holds an array of objects or a single one.
func metadata(label string, notes notes) ([]settings, error) {
	label = strings.TrimSpace(label)
	if !strings.HasPrefix(label, "[") {
		label = "[" + label + "]"
	}
	var entries []json.RawMessage
	if err := json.Unmarshal([]byte(label), &entries); err != nil {
		return nil, err
	}
	layers := make([]settings, len(entries))
	for i, entry := range entries {
		if err := decode(entry, &layers[i]); err != nil {
			return nil, err
		}
		notes.addProperties(entry, "")
	}
	return layers, nil
}
