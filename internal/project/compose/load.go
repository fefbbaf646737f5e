// Package compose reads Compose files into the image of a box and the services beside it.
//
// The files may be a stranger's. Nothing is read but the fs.FS given: no file and no variable of the host.
// The library that parses and merges them would open host files for include, extends, env_file and
// label_file, so it is told to skip those, and this package follows them itself.
// What a box cannot have is left out, with a note. Errors and notes quote the files, and are not safe to print.
package compose

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/compose-spec/compose-go/v2/loader"
	"github.com/compose-spec/compose-go/v2/types"
	"github.com/sirupsen/logrus"

	"github.com/ralph-box/ralph-box/internal/project/repofile"
	"github.com/ralph-box/ralph-box/internal/text/textfile"
)

// maxLayers bounds the files read and the services extended, and so ends a circle of either.
const maxLayers = 200

// maxDefined bounds the services of a project, each of which is compared with all the others.
const maxDefined = 500

// The library warns through this logger, in the files' own words.
func init() { logrus.SetOutput(io.Discard) }

// Project is a set of Compose files, merged. Its paths start at the repository's root.
type Project struct {
	files fs.FS
	model *types.Project
	vars  *variables
}

// Load reads the named files, each of which overrides those before it.
func Load(files fs.FS, names []string) (p *Project, err error) {
	defer func() {
		if cause := recover(); cause != nil { // the library takes the shape of some values on trust
			p, err = nil, fmt.Errorf("%s is not a valid Compose file: %v", strings.Join(names, " or "), cause)
		}
	}()
	r := &reader{files: files, layers: new(int), dir: path.Dir(names[0])}
	r.vars, err = newVariables().with(files, path.Join(r.dir, ".env"))
	if err != nil {
		return nil, err
	}
	model, err := r.merge(names)
	if err != nil {
		return nil, err
	}
	return &Project{files: files, model: model, vars: r.vars}, nil
}

// reader reads one project: the first, or one that is included.
type reader struct {
	files  fs.FS
	vars   *variables
	dir    string // that the project's paths start at
	layers *int
}

func (r *reader) merge(names []string) (*types.Project, error) {
	var layers []types.ConfigFile
	for _, name := range names {
		file, err := r.read(name)
		if err != nil {
			return nil, err
		}
		beneath, err := r.beneath(file)
		if err != nil {
			return nil, err
		}
		layers = append(append(layers, beneath...), file.ConfigFile)
	}
	model, _, err := r.parse(layers, true)
	if err != nil {
		return nil, err
	}
	for _, s := range model.Services {
		if s.Build != nil && s.Build.Context == "" {
			s.Build.Context = "."
		}
	}
	anchor(model, r.dir)
	return model, nil
}

// A file is one Compose file, and what it says by itself.
type file struct {
	types.ConfigFile
	model    *types.Project
	includes []types.IncludeConfig
}

func (r *reader) read(name string) (f file, err error) {
	if err := r.count(name); err != nil {
		return f, err
	}
	data, err := repofile.Read(r.files, name)
	if err != nil {
		return f, fmt.Errorf("the Compose file %w", err)
	}
	// Given no content, the library would look for the name on the host.
	f.ConfigFile = types.ConfigFile{Filename: name, Content: append(textfile.ByMark(data), "\n"...)}
	if !saysSomething.Match(f.Content) { // as an override often does not
		f.Content = []byte("services: {}")
	}
	f.model, f.includes, err = r.parse([]types.ConfigFile{f.ConfigFile}, false)
	if err != nil && !strings.Contains(err.Error(), name) {
		err = fmt.Errorf("%s: %w", name, err)
	}
	return f, err
}

var saysSomething = regexp.MustCompile(`(?m)^\s*[^#\s]`)

func (r *reader) count(name string) error {
	*r.layers++
	if *r.layers > maxLayers {
		return fmt.Errorf("%s: include and extends go in a circle, or take more than %d steps", name, maxLayers)
	}
	return nil
}

// parse is the only call of the library's loader. Unless the layers are whole, they are not validated.
func (r *reader) parse(layers []types.ConfigFile, whole bool) (*types.Project, []types.IncludeConfig, error) {
	details := types.ConfigDetails{WorkingDir: "/", ConfigFiles: layers, Environment: types.Mapping{}}
	sealed := func(o *loader.Options) {
		o.SetProjectName(projectName, true)
		o.SkipInclude = true
		o.SkipExtends = true
		o.SkipResolveEnvironment = true
		o.SkipResolveLabels = true
		o.ResolvePaths = false
		o.SkipNormalization = true
		o.SkipDefaultValues = true
		o.SkipConsistencyCheck = true
		o.SkipValidation = !whole
		o.Profiles = []string{"*"}
		r.vars.interpolate(o.Interpolate)
	}
	dict, err := loader.LoadModelWithContext(context.Background(), details, sealed)
	if err := r.vars.explain(err); err != nil {
		return nil, nil, err
	}
	if services, _ := dict["services"].(map[string]any); len(services) > maxDefined {
		return nil, nil, fmt.Errorf("it has %d services, and the limit is %d", len(services), maxDefined)
	}
	var includes []types.IncludeConfig
	listed, _ := dict["include"].([]any)
	if err := loader.Transform(listed, &includes); err != nil {
		return nil, nil, fmt.Errorf("include: %w", err)
	}
	model, err := loader.ModelToProject(dict, loader.ToOptions(&details, []func(*loader.Options){sealed}), details)
	return model, includes, err
}

// beneath returns what a file includes and extends, as layers for it to override.
func (r *reader) beneath(f file) (layers []types.ConfigFile, err error) {
	var models []*types.Project
	for _, include := range f.includes {
		model, err := r.include(include)
		if err != nil {
			return nil, fmt.Errorf("%s: include: %w", f.Filename, err)
		}
		models = append(models, model)
	}
	for _, name := range slices.Sorted(maps.Keys(f.model.Services)) {
		bases, err := r.bases(f, name)
		if err != nil {
			return nil, err
		}
		models = append(models, bases...)
	}
	for _, model := range models {
		text, err := model.MarshalYAML(types.WithSecretContent)
		if err != nil {
			return nil, err
		}
		text = bytes.ReplaceAll(text, []byte("$"), []byte("$$")) // its variables have been put in
		layers = append(layers, types.ConfigFile{Filename: f.Filename, Content: text})
	}
	return layers, nil
}

func (r *reader) include(include types.IncludeConfig) (*types.Project, error) {
	var names, envFiles []string
	for _, name := range include.Path {
		names = append(names, repofile.Join(r.dir, name))
	}
	if len(names) == 0 {
		return nil, errors.New("it names no file")
	}
	other := *r
	other.dir = path.Dir(names[0])
	if include.ProjectDirectory != "" {
		other.dir = repofile.Join(r.dir, include.ProjectDirectory)
	}
	for _, name := range include.EnvFile {
		envFiles = append(envFiles, repofile.Join(r.dir, name))
	}
	if len(envFiles) == 0 {
		envFiles = []string{path.Join(other.dir, ".env")}
	}
	var err error
	other.vars, err = r.vars.with(r.files, envFiles...)
	if err != nil {
		return nil, err
	}
	return other.merge(names)
}

// bases returns the services that one extends, the furthest first, each under that one's name.
func (r *reader) bases(f file, name string) (bases []*types.Project, err error) {
	dir := r.dir
	for extends := f.model.Services[name].Extends; extends != nil; {
		if extends.File == "" {
			err = r.count(f.Filename)
		} else {
			f, err = r.read(repofile.Join(dir, extends.File))
			dir = path.Dir(f.Filename)
		}
		if err != nil {
			return nil, fmt.Errorf("services.%s.extends: %w", name, err)
		}
		base, ok := f.model.Services[extends.Service]
		if !ok {
			return nil, fmt.Errorf("services.%s.extends: %s has no service %q", name, f.Filename, extends.Service)
		}
		extends = base.Extends
		model := &types.Project{Services: types.Services{name: base}}
		anchor(model, dir)
		bases = slices.Insert(bases, 0, model)
	}
	return bases, nil
}

// anchor rewrites the paths that start at dir as paths under the workspace, which mean the same in any
// file. Doing so twice changes nothing.
func anchor(model *types.Project, dir string) {
	move := func(name *string) {
		if *name != "" && !path.IsAbs(*name) && !elsewhere.MatchString(*name) {
			*name = repofile.Workspace + "/" + path.Join(dir, *name)
		}
	}
	for name, s := range model.Services {
		if s.Build != nil {
			move(&s.Build.Context)
		}
		for i := range s.EnvFiles {
			move(&s.EnvFiles[i].Path)
		}
		for i := range s.Volumes {
			if s.Volumes[i].Type == types.VolumeTypeBind {
				move(&s.Volumes[i].Source)
			}
		}
		s.Extends = nil
		s.Name = ""
		model.Services[name] = s
	}
	for name, secret := range model.Secrets {
		move(&secret.File)
		model.Secrets[name] = secret
	}
	for name, config := range model.Configs {
		move(&config.File)
		model.Configs[name] = config
	}
}

// elsewhere matches a home folder, a Windows drive or share, a URL and a git address.
var elsewhere = regexp.MustCompile(`^(~|\\|[A-Za-z][\w+.-]*:|git@|github\.com/)`)

// inRepository returns the path in the repository of an anchored one, if it has one.
func inRepository(anchored string) (string, bool) {
	name := repofile.Join("/", anchored)
	return name, fs.ValidPath(name)
}
