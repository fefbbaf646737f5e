// Package devcontainer reads a devcontainer.json into what a sealed box can use of it.
//
// The file may be a stranger's. Reading it touches nothing but the fs.FS given: no host variable,
// path or command. Properties are taken from an allow-list, and everything else that would matter
// is listed in Config.Skipped with the reason.
package devcontainer

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/project/repofile"
	"github.com/ralph-box/ralph-box/internal/text/textfile"
)

// Config is a devcontainer.json. Exactly one of Image and Build is set.
type Config struct {
	Path     string // of the file, in the repository
	Image    string
	Build    *Build
	Features map[string]map[string]json.RawMessage // options by feature; each is a JSON string, number or boolean
	Skipped  []string                              // "property: reason", sorted
	Root     RootWork

	Compose      bool
	Services     []Service
	ServiceNotes []string // as Skipped, about the Services
	Hosts        []string // the box's own names among them

	beneath             Image // what the Compose service lays over its image
	workspaces, volumes []string
	featureOrder        []string
	settings            settings
	create              bool
}

// document holds the properties that say how the image is made.
type document struct {
	Image      string `json:"image"`
	DockerFile string `json:"dockerFile"` // with Context, the older spelling of Build
	Context    string `json:"context"`
	Build      struct {
		Dockerfile string           `json:"dockerfile"`
		Context    string           `json:"context"`
		Target     string           `json:"target"`
		Args       map[string]value `json:"args"`
	} `json:"build"`
	Features        map[string]json.RawMessage `json:"features"`
	FeatureOrder    []string                   `json:"overrideFeatureInstallOrder"`
	ComposeFiles    stringOrList               `json:"dockerComposeFile"`
	Service         string                     `json:"service"`
	RunServices     []string                   `json:"runServices"`
	WorkspaceFolder string                     `json:"workspaceFolder"`
	Mounts          []mount                    `json:"mounts"`
	settings
}

// Find returns the path of the repository's devcontainer.json, or "" if it has none.
func Find(files fs.FS) (string, error) {
	for _, name := range []string{".devcontainer/devcontainer.json", ".devcontainer.json"} {
		if _, err := repofile.Resolve(files, name); !errors.Is(err, fs.ErrNotExist) {
			return name, err
		}
	}
	nested, err := fs.Glob(files, ".devcontainer/*/devcontainer.json")
	if err != nil || len(nested) == 0 {
		return "", err
	}
	if len(nested) > 1 {
		return "", hint.Errorf("Link .devcontainer.json to the one to use.",
			"the repository has several devcontainers: %q", nested)
	}
	return nested[0], nil
}

// Read reads the devcontainer.json at name, and the Compose files that it names.
// Without create, the create commands are left out: the file's, and later the image's.
func Read(files fs.FS, name string, create bool) (*Config, error) {
	config, err := read(files, name, create)
	if err == nil {
		return config, nil
	}
	if hint.Fix(err) != "" {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return nil, hint.Errorf("Correct the file and commit it.", "%s: %w", name, err)
}

func read(files fs.FS, name string, create bool) (*Config, error) {
	name, err := repofile.Resolve(files, name)
	if err != nil {
		return nil, err
	}
	data, err := repofile.Read(files, name)
	if err != nil {
		return nil, err
	}
	data, err = standardize(data)
	if err != nil {
		return nil, err
	}
	var doc document
	if err := decode(data, &doc); err != nil {
		return nil, err
	}

	notes := notes{}
	notes.addProperties(data, "")
	c := &Config{Path: name, featureOrder: doc.FeatureOrder, settings: doc.settings, create: create}
	vars := variables{notes: notes}
	if len(doc.ComposeFiles) > 0 {
		err = c.readCompose(files, doc, vars)
	} else {
		err = c.readImage(files, doc, vars)
	}
	if err != nil {
		return nil, err
	}
	if err := c.readFeatures(doc.Features, vars); err != nil {
		return nil, err
	}
	c.readPlaces(doc, notes)
	if create {
		c.takeRootWork(files, vars)
	}
	runtime, err := c.Apply(Image{})
	if err != nil {
		return nil, err
	}
	for _, note := range runtime.Skipped {
		notes[note] = true
	}
	c.Skipped = notes.sorted()
	return c, nil
}

func (c *Config) readImage(files fs.FS, doc document, vars variables) (err error) {
	c.Build, err = readBuild(files, c.Path, doc, vars)
	if c.Build != nil || err != nil {
		return err
	}
	c.Image = vars.expand(doc.Image)
	if c.Image == "" {
		return errors.New(`it names neither an "image", a "build.dockerfile" nor a "dockerComposeFile"`)
	}
	return nil
}

const maxBrackets = 10000

// standardize turns JSON with comments and trailing commas into JSON.
func standardize(data []byte) ([]byte, error) {
	if bytes.HasPrefix(data, []byte{0xff, 0xfe}) || bytes.HasPrefix(data, []byte{0xfe, 0xff}) {
		return nil, errors.New("it is saved as UTF-16, and must be UTF-8")
	}
	text := string(textfile.TrimMark(data))
	// The parser recurses, so bound the depth by the number of brackets, which is cheap to count.
	if n := strings.Count(text, "[") + strings.Count(text, "{"); n > maxBrackets {
		return nil, fmt.Errorf("it has more than %d objects and arrays", maxBrackets)
	}
	data, err := hujson.Standardize([]byte(text + "\n")) // the line break ends a last comment
	if err != nil {
		return nil, errors.New(strings.TrimPrefix(err.Error(), "hujson: "))
	}
	return data, nil
}

// decode is json.Unmarshal with errors in the file's terms rather than Go's.
func decode[T any](data []byte, into *T) error {
	err := json.Unmarshal(data, into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		if wrong.Field == "" {
			return fmt.Errorf("it holds a JSON %s, not an object", wrong.Value)
		}
		return fmt.Errorf("%q cannot be a JSON %s", strings.TrimPrefix(wrong.Field, "settings."), wrong.Value)
	}
	return err
}
