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
)

const kindDevcontainer = "devcontainer"

// Project is the operator's commit: never a work tree, and never an agent's work.
type Project struct {
	// Files is the commit's tree. If it has symbolic links, it implements fs.ReadLinkFS.
	Files fs.FS
	// Archive writes the same tree as a tar stream. It may be called several times, or never.
	Archive func(context.Context, io.Writer) error
	// Config is the path of the devcontainer.json to use; "" looks in the standard places.
	Config string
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

	builder  *Builder
	project  Project
	config   *devcontainer.Config
	packages []string
	mayBuild bool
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
	if err != nil {
		return nil, err
	}
	return d, nil
}

func (d *Devcontainer) read() (err error) {
	name := d.project.Config
	if name == "" {
		name, err = devcontainer.Find(d.project.Files)
	}
	if name != "" && err == nil {
		d.config, err = devcontainer.Read(d.project.Files, name)
	}
	if err != nil {
		fix := cmp.Or(hint.Fix(err), "Correct it and commit it, or name an image with --image.")
		return hint.Errorf(cleaner.Text(fix), "%w", inert(err))
	}
	d.Path = cleaner.Line(name, 0)
	return nil
}

// Bases lists the images that the devcontainer is made from, "scratch" among them. It fails for a
// Dockerfile that might use others.
func (d *Devcontainer) Bases() ([]string, error) {
	if d.config.Build == nil {
		return []string{d.config.Image}, nil
	}
	bases, err := d.config.Build.Images()
	if err != nil {
		return nil, inert(err)
	}
	return bases, nil
}

// Ensure returns the reference of the image, which carries the devcontainer's user and variables.
// It builds only if Build was not empty.
func (d *Devcontainer) Ensure(ctx context.Context) (string, error) {
	ref, err := d.walk(ctx, true)
	if _, ok := errors.AsType[needsBuild](err); ok {
		return "", hint.Errorf("Run the command again: it then shows the build, for approval.", "%w", err)
	}
	return ref, err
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
	tag := b.tag(kindDevcontainer, found.ID, runtime.User, fmt.Sprintf("%q", runtime.Env), d.layer(found.ID).tag)
	if id, err := b.id(ctx, tag); id != "" || err != nil {
		return tag, err
	}
	top, err := d.addPackages(ctx, found.ID, environ.List(runtime.Env).Get("PATH"), build)
	if !act || err != nil {
		return "", err
	}
	return tag, b.configure(ctx, top, tag, runtime.User, runtime.Env)
}

// source returns the ID of the image that the file names or describes. If that has still to be
// pulled and act is not set, it returns "".
func (d *Devcontainer) source(ctx context.Context, act, build bool) (string, error) {
	b := d.builder
	if d.config.Build != nil {
		return d.buildDockerfile(ctx, build)
	}
	if act {
		if err := b.Named(ctx, d.config.Image); err != nil {
			return "", err
		}
	}
	id, err := b.id(ctx, d.config.Image)
	if id == "" && err == nil && (len(d.config.Features) > 0 || len(d.packages) > 0) {
		return "", needsBuild{stageFeatures}
	}
	return id, err
}

func (d *Devcontainer) apply(own devcontainer.Image) (devcontainer.Runtime, error) {
	runtime, err := d.config.Apply(own)
	if err != nil {
		return runtime, hint.Errorf("Correct the image, or name another with --image.", "%s: %w", d.Path, inert(err))
	}
	skipped := slices.Concat(d.config.Skipped, runtime.Skipped)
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
	return append(lines, "git and bash, unless the image has them")
}
