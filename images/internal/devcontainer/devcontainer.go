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
	"github.com/ralph-box/ralph-box/internal/text/textfile"
)

// Config is a devcontainer.json. Exactly one of Image and Build is set.
type Config struct {
	Path     string // of the file, in the repository
	Image    string
	Build    *Build
	Features map[string]map[string]json.RawMessage // options by feature; each is a JSON string, number or boolean
	Skipped  []string                              // "property: reason", sorted

	featureOrder []string
	settings     settings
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
	Features     map[string]json.RawMessage `json:"features"`
	FeatureOrder []string                   `json:"overrideFeatureInstallOrder"`
	ComposeFiles stringOrList               `json:"dockerComposeFile"`
	Service      string                     `json:"service"`
	settings
}

// Find returns the path of the repository's devcontainer.json, or "" if it has none.
func Find(files fs.FS) (string, error) {
	for _, name := range []string{".devcontainer/devcontainer.json", ".devcontainer.json"} {
		if _, err := resolve(files, name); !errors.Is(err, fs.ErrNotExist) {
			return name, err
		}
	}
	nested, err := fs.Glob(files, ".devcontainer/*/devcontainer.json")
	if err != nil || len(nested) == 0 {
		return "", err
	}
	if len(nested) > 1 {
		return "", hint.Errorf("Link .devcontainer.json to the one to use, or name an image with --image.",
			"the repository has several devcontainers: %q", nested)
	}
	return nested[0], nil
}

// Read reads the devcontainer.json at name. One that is based on Compose is an error, whose fix
// shows the same services as ralph-box's own configuration.
func Read(files fs.FS, name string) (*Config, error) {
	config, err := read(files, name)
	if err == nil {
		return config, nil
	}
	if hint.Fix(err) != "" {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return nil, hint.Errorf("Correct the file and commit it, or name an image with --image.", "%s: %w", name, err)
}

func read(files fs.FS, name string) (*Config, error) {
	name, err := resolve(files, name)
	if err != nil {
		return nil, err
	}
	data, err := readFile(files, name)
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
	if len(doc.ComposeFiles) > 0 {
		return nil, composeError(files, name, doc)
	}

	notes := notes{}
	notes.addProperties(data, "")
	c := &Config{Path: name, featureOrder: doc.FeatureOrder, settings: doc.settings}
	vars := variables{notes: notes}
	c.Build, err = readBuild(files, name, doc, vars)
	if err != nil {
		return nil, err
	}
	if c.Build == nil {
		c.Image = vars.expand(doc.Image)
		if c.Image == "" {
			return nil, errors.New(`it names neither an "image" nor a "build.dockerfile"`)
		}
	}
	if err := c.readFeatures(doc.Features, vars); err != nil {
		return nil, err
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
