package compose

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"regexp"
	"strings"

	"github.com/compose-spec/compose-go/v2/dotenv"
	"github.com/compose-spec/compose-go/v2/interpolation"
	"github.com/compose-spec/compose-go/v2/template"

	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/project/repofile"
	"github.com/ralph-box/ralph-box/internal/text/textfile"
)

const (
	projectName = "workspace"
	// maxSubstituted bounds the text that variables put in, which a few lines can double again and again.
	maxSubstituted = 16 << 20
)

// variables are the values of ${NAME}. They come from committed files alone.
type variables struct {
	values map[string]string
	*usage
}

// usage is shared by a project and those that it includes.
type usage struct {
	substituted int
	unset       map[string]bool // used with no default
}

func newVariables() *variables {
	return &variables{
		values: map[string]string{"PWD": repofile.Workspace, "COMPOSE_PROJECT_NAME": projectName},
		usage:  &usage{unset: map[string]bool{}},
	}
}

// with adds the variables of those files that the repository has. The ones that it already holds win.
func (v *variables) with(files fs.FS, names ...string) (*variables, error) {
	values := map[string]string{}
	for _, name := range names {
		err := v.readInto(values, files, name)
		if err != nil && !isAbsent(err) {
			return nil, err
		}
	}
	maps.Copy(values, v.values)
	return &variables{values: values, usage: v.usage}, nil
}

func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, repofile.ErrOutside)
}

// readInto adds the lines of an env file to values.
func (v *variables) readInto(values map[string]string, files fs.FS, name string) error {
	if _, err := repofile.Resolve(files, name); err != nil {
		return err
	}
	if info, err := fs.Stat(files, name); err == nil && info.IsDir() { // a Python environment, as a rule
		return fs.ErrNotExist
	}
	data, err := repofile.Read(files, name)
	if err != nil {
		return err
	}
	lookUp := func(name string) (string, bool) {
		if value, ok := values[name]; ok {
			return v.spend(value), true
		}
		return v.lookUp(name)
	}
	return v.explain(dotenv.ParseWithFormat(bytes.NewReader(textfile.ByMark(data)), name, values, lookUp, ""))
}

func (v *variables) lookUp(name string) (string, bool) {
	value, ok := v.values[name]
	return v.spend(value), ok
}

func (v *variables) spend(value string) string {
	v.substituted += len(value)
	if v.substituted > maxSubstituted {
		return ""
	}
	return value
}

// explain returns what went wrong in a substitution, if anything did.
func (v *variables) explain(err error) error {
	if v.substituted > maxSubstituted {
		return errors.New("its variables come to more than 16 MiB")
	}
	if required, ok := errors.AsType[*template.MissingRequiredError](err); ok {
		return hint.Errorf(fmt.Sprintf("Give it a default, as in ${%s:-value}: no variable of the host's is read, "+
			"and only a committed .env.", required.Variable), "%w", err)
	}
	return err
}

var (
	bareVariable = regexp.MustCompile(`\$(?:\$|([A-Za-z_]\w*)|\{([A-Za-z_]\w*)\})`)
	portRange    = regexp.MustCompile(`(\d+)-\d+`)
)

// interpolate makes the library take its values from v.
func (v *variables) interpolate(o *interpolation.Options) {
	o.LookupValue = v.lookUp
	o.Substitute = func(text string, lookUp template.Mapping) (string, error) {
		for _, m := range bareVariable.FindAllStringSubmatch(text, -1) {
			name := m[1] + m[2]
			if _, ok := v.values[name]; !ok && name != "" {
				v.unset[name] = true
			}
		}
		return template.Substitute(text, lookUp)
	}
	o.TypeCastMapping = maps.Clone(o.TypeCastMapping)
	o.TypeCastMapping["services.*.volumes.[]"] = fillBlankPaths
	o.TypeCastMapping["services.*.ports.[]"] = firstPort
}

// fillBlankPaths keeps a mount such as ${SSH_AUTH_SOCK}:/agent readable, as the host's path that it was meant to be.
func fillBlankPaths(mount string) (any, error) {
	parts := strings.Split(mount, ":")
	for i := range min(len(parts), 2) {
		if parts[i] == "" {
			parts[i] = "/unset"
		}
	}
	return strings.Join(parts, ":"), nil
}

// firstPort cuts a range short, of which the library would make an entry for each port. None is published.
func firstPort(ports string) (any, error) {
	ports = portRange.ReplaceAllString(ports, "$1")
	if ports == "" || strings.HasSuffix(ports, ":") { // from variables that are not set
		return "1", nil
	}
	return ports, nil
}
