package images

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/images/internal/devcontainer"
	"github.com/ralph-box/ralph-box/internal/environ"
	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/project/service"
)

const kindDevcontainer = "devcontainer"

// Project is the operator's commit: never a work tree, and never an agent's work.
type Project struct {
	// Files is the commit's tree. If it has symbolic links, it implements fs.ReadLinkFS.
	Files fs.FS
	// Archive writes the same tree as a tar stream. It may be called several times, or never.
	Archive func(context.Context, io.Writer) error
	// Repository tells one repository from another, as the consent book does.
	Repository string
	// Config is the path of the devcontainer.json to use; "" looks in the standard places.
	Config string
	// OwnSetup and OwnServices say that the configuration replaces the create commands, and the Compose services.
	OwnSetup, OwnServices bool
}

// Devcontainer is a project's devcontainer.json, and what it would take to have its image.
// Path, Build and Skipped are safe to print.
type Devcontainer struct {
	Path string
	// Image is the image that the file names, or "" if it names a Dockerfile.
	Image string
	// Ref is the image's reference if the engine already has it.
	Ref string
	// Build describes, a line each, the unsealed build that Ensure would run. It is empty when no
	// build is needed, and then there is nothing to approve.
	Build []string
	// Setup is the create-time commands, as argument lists to run in order in /workspace.
	// An image can add commands of its own, so Setup and Skipped are complete only after Ensure.
	Setup [][]string
	// Skipped lists what is not applied, as "property: reason".
	Skipped []string
	// Group holds the Compose services. The Image of one that is built names it before it exists.
	Group service.Group

	builder  *Builder
	project  Project
	config   *devcontainer.Config
	packages []string
	mayBuild bool
	unbuilt  []serviceBuild // approved with Build
}

// needsBuild stops a walk through the stages at the first one that is missing.
type needsBuild struct{ stage stage }

func (needsBuild) Error() string {
	return "the devcontainer's image now needs a build, which was not approved"
}

type stage int

const (
	stageDockerfile stage = iota
	stageFeatures
	stagePackages
	stageCreate
)

// Devcontainer reads the project's devcontainer.json, and returns nil if it has none. It builds,
// pulls and runs nothing. Of the recipe, only Packages are layered on top: toolchains are the
// devcontainer's own business.
func (b *Builder) Devcontainer(ctx context.Context, p Project, r Recipe) (*Devcontainer, error) {
	d := &Devcontainer{builder: b, project: p, packages: r.Packages}
	err := d.read()
	if d.config == nil {
		return nil, err
	}
	if _, err := (Recipe{Packages: r.Packages}).arguments(); err != nil {
		return nil, err
	}
	if _, err := d.apply(devcontainer.Image{}); err != nil {
		return nil, err
	}
	d.Image = d.config.Image
	d.Ref, err = d.walk(ctx, false)
	if missing, ok := errors.AsType[needsBuild](err); ok {
		d.mayBuild = true
		d.Build = inertLines(d.describe())
		err = d.checkTools(missing.stage)
	}
	if err == nil {
		err = d.planServices(ctx)
	}
	if err != nil {
		return nil, withWayOut(err)
	}
	return d, nil
}

func (d *Devcontainer) read() (err error) {
	name := d.project.Config
	if name == "" {
		name, err = devcontainer.Find(d.project.Files)
	}
	d.Path = cleaner.Line(name, 0)
	if name != "" && err == nil {
		d.config, err = devcontainer.Read(d.project.Files, name, !d.project.OwnSetup)
	}
	if err != nil {
		fix := cmp.Or(hint.Fix(err), "Correct it and commit it.")
		return withWayOut(hint.Errorf(cleaner.Text(fix), "%w", inert(err)))
	}
	if d.config != nil && d.project.OwnServices && len(d.config.Services) > 0 {
		d.config.Services = nil
		d.config.ServiceNotes = []string{"the Compose services: [[services]] replaces them"}
	}
	return nil
}

// withWayOut adds to the fix of a devcontainer that cannot serve.
func withWayOut(err error) error {
	const wayOut = "To do without the devcontainer, put `devcontainer = false` in .ralph/box.toml."
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return hint.Errorf(strings.TrimSpace(hint.Fix(err)+" "+wayOut), "%w", err)
}

// Summary is what a devcontainer would bring to a run.
type Summary struct {
	Path     string     // "" if the repository has none
	Creates  [][]string // its create commands that run as setup, and that a `setup` would replace
	AsRoot   bool       // it has others, that run in its build. A `setup` would replace those too
	Compose  bool       // it is based on Compose, whose services [[services]] would replace
	Services []string
}

// SummarizeDevcontainer says which devcontainer a run would use. The error says why that cannot serve, as
// far as can be told with no engine. Of the environment, only PATH is read. All but Creates is safe to print.
func SummarizeDevcontainer(files fs.FS, environ []string) (Summary, error) {
	d := &Devcontainer{builder: &Builder{opts: Options{Environ: environ}}, project: Project{Files: files}}
	err := d.read()
	if d.config == nil {
		return Summary{Path: d.Path}, err
	}
	if _, err := d.apply(devcontainer.Image{}); err != nil {
		return Summary{Path: d.Path}, err
	}
	s := Summary{Path: d.Path, Creates: d.Setup, AsRoot: len(d.config.Root.Commands) > 0, Compose: d.config.Compose}
	for _, service := range d.config.Services {
		s.Services = append(s.Services, cleaner.Line(service.Name, 0))
	}
	if err := d.checkTools(stageDockerfile); err != nil {
		return s, withWayOut(err)
	}
	return s, nil
}

// Bases lists the images that the devcontainer and those of its services that are built are made from,
// "scratch" among them. It fails for a Dockerfile that might use others.
func (d *Devcontainer) Bases() (bases []string, err error) {
	var builds []*devcontainer.Build
	if d.config.Build == nil {
		bases = []string{d.config.Image}
	} else {
		builds = append(builds, d.config.Build)
	}
	for _, s := range d.config.Services {
		if s.Build != nil {
			builds = append(builds, s.Build)
		}
	}
	for _, build := range builds {
		more, err := build.Images()
		if err != nil {
			return nil, inert(err)
		}
		bases = append(bases, more...)
	}
	return bases, nil
}

// Ensure returns the reference of the image, which carries the devcontainer's user and variables.
// It builds only if Build was not empty.
func (d *Devcontainer) Ensure(ctx context.Context) (string, error) {
	ref, err := d.walk(ctx, true)
	if err == nil {
		err = d.buildServices(ctx)
	}
	if _, ok := errors.AsType[needsBuild](err); ok {
		return "", hint.Errorf("Run the command again: it then shows the build, for approval.", "%w", err)
	}
	if err != nil {
		return "", withWayOut(err)
	}
	return ref, nil
}

// walk goes through the stages of the image. Unless act is set it only looks.
func (d *Devcontainer) walk(ctx context.Context, act bool) (string, error) {
	b := d.builder
	build := act && d.mayBuild
	source, err := d.source(ctx, act, build)
	if source == "" || err != nil {
		return "", err
	}
	source, err = d.addFeatures(ctx, source, build)
	if err != nil {
		return "", err
	}
	found, err := b.api.ImageInspect(ctx, source)
	if err != nil {
		return "", err
	}
	var own devcontainer.Image
	if c := found.Config; c != nil {
		own = devcontainer.Image{User: c.User, Env: c.Env, Metadata: c.Labels[devcontainer.MetadataLabel]}
	}
	runtime, err := d.apply(own)
	if err != nil {
		return "", err
	}
	places := d.config.Places()
	inputs := []string{found.ID, runtime.User, fmt.Sprintf("%q %q", runtime.Env, places), d.layer(found.ID).tag}
	configured := b.tag(kindDevcontainer, inputs...)
	tag := configured
	if len(runtime.Root) > 0 {
		tag = d.rootWorkTag(configured, runtime)
	}
	if id, err := b.id(ctx, tag); id != "" || err != nil {
		return tag, err
	}
	if len(runtime.Root) > 0 && !build {
		return "", needsBuild{stageCreate}
	}
	top, err := d.addPackages(ctx, found.ID, environ.List(runtime.Env).Get("PATH"), build)
	if !act || err != nil {
		return "", err
	}
	if id, err := b.id(ctx, configured); id == "" || err != nil {
		if err := b.furnish(ctx, top, configured, runtime, places); err != nil {
			return "", err
		}
	}
	if len(runtime.Root) > 0 {
		return tag, d.runRootWork(ctx, configured, tag, runtime)
	}
	return tag, nil
}

// source returns the ID of the image that the file names or describes. If that has still to be
// pulled and act is not set, it returns "".
func (d *Devcontainer) source(ctx context.Context, act, build bool) (string, error) {
	b := d.builder
	if d.config.Build != nil {
		j, err := d.dockerfileJob(ctx, d.config.Build)
		if err != nil {
			return "", err
		}
		return d.ensure(ctx, stageDockerfile, j.tag, build,
			func() error { return b.buildDockerfile(ctx, j, d.config.Build) })
	}
	if act {
		if err := b.Named(ctx, d.config.Image); err != nil {
			return "", err
		}
	}
	id, err := b.id(ctx, d.config.Image)
	adds := len(d.config.Features) + len(d.packages) + len(d.config.Root.Commands)
	if id == "" && err == nil && adds > 0 {
		return "", needsBuild{stageFeatures}
	}
	return id, err
}

func (d *Devcontainer) apply(own devcontainer.Image) (devcontainer.Runtime, error) {
	runtime, err := d.config.Apply(own)
	if err != nil {
		return runtime, hint.Errorf("Correct the image, or name another with --image.", "%s: %w", d.Path, inert(err))
	}
	skipped := slices.Concat(d.config.Skipped, d.config.ServiceNotes, runtime.Skipped)
	slices.Sort(skipped)
	d.Setup = runtime.Setup
	d.Skipped = inertLines(slices.Compact(skipped))
	return runtime, nil
}

// addPackages returns base with the listed packages, git and bash.
func (d *Devcontainer) addPackages(ctx context.Context, base, searchPath string, build bool) (string, error) {
	has, err := d.builder.programs(ctx, base, searchPath, "git", "bash", "apt-get", "apk", "dnf")
	if err != nil {
		return "", err
	}
	// Only some agents need bash, so an image with no way to install it is left as it is.
	canInstall := has["apt-get"] || has["apk"] || has["dnf"]
	lacksTools := !has["git"] || (!has["bash"] && canInstall)
	if !lacksTools && len(d.packages) == 0 {
		return base, nil
	}
	j := d.layer(base)
	return d.ensure(ctx, stagePackages, j.tag, build, func() (err error) {
		j.network, err = d.builder.strangersNetwork()
		if err != nil {
			return err
		}
		return d.builder.buildLayer(ctx, j)
	})
}

func (d *Devcontainer) layer(base string) job {
	return d.builder.layer(base, map[string]string{
		"BOX_PACKAGES": strings.Join(slices.Sorted(slices.Values(d.packages)), " "),
		"BOX_TOOLS":    "bash:bash git:git",
		"BOX_USER":     "root", // the devcontainer's own user is set afterwards
	})
}

// ensure returns the ID of one stage's image, and makes it if it is missing and build is set.
func (d *Devcontainer) ensure(ctx context.Context, s stage, tag string, build bool, run func() error) (string, error) {
	if id, err := d.builder.id(ctx, tag); id != "" || err != nil {
		return id, err
	}
	if !build {
		return "", needsBuild{s}
	}
	if err := run(); err != nil {
		return "", err
	}
	return d.builder.id(ctx, tag)
}

func (d *Devcontainer) describe() []string {
	lines := d.config.Describe()
	if len(d.packages) > 0 {
		lines = append(lines, "packages: "+strings.Join(d.packages, " "))
	}
	lines = append(lines, "git and bash, unless the image has them")
	return append(lines, d.describeRootWork()...)
}
