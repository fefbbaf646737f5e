package images

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/docker/docker/api/types/image"

	"github.com/ralph-box/ralph-box/images/internal/devcontainer"
	"github.com/ralph-box/ralph-box/internal/hint"
)

// checkTools refuses, before anything is approved, a build that lacks a host program.
func (d *Devcontainer) checkTools(from stage) error {
	if build := d.config.Build; from == stageDockerfile && build.BuildKitOnly() != "" {
		why := cleaner.Line(fmt.Sprintf("%s uses %s, so it", build.Dockerfile, build.BuildKitOnly()), 0)
		if _, err := d.builder.needTool("docker", why); err != nil {
			return err
		}
	}
	if from <= stageFeatures && len(d.config.Features) > 0 {
		for _, name := range []string{"devcontainer", "docker"} {
			if _, err := d.builder.needTool(name, d.Path+" has features, so it"); err != nil {
				return err
			}
		}
	}
	return nil
}

// buildDockerfile returns the ID of the image of the devcontainer's own Dockerfile.
func (d *Devcontainer) buildDockerfile(ctx context.Context, build bool) (string, error) {
	b, spec := d.builder, d.config.Build
	var files string
	if spec.ReadsContext() {
		var err error
		files, err = d.project.digest(ctx, spec.Context, spec.Ignore)
		if err != nil {
			return "", err
		}
	}
	j := job{
		tag:  b.tag(kindDevcontainer, spec.Source, spec.Target, fmt.Sprintf("%q", spec.Args), files),
		kind: kindDevcontainer, title: cleaner.Line(spec.Dockerfile, 0),
		fix: "Correct the Dockerfile and commit it (the build sees only committed files), " +
			"or name an image with --image.",
		dockerfile: dockerfileIn(spec), target: spec.Target, args: spec.Args,
		context: func(w io.Writer) error { return d.project.writeContext(ctx, spec, w) },
	}
	return d.ensure(ctx, stageDockerfile, j.tag, build, func() error {
		if err := d.checkNoPull(ctx); err != nil {
			return err
		}
		if spec.BuildKitOnly() != "" {
			return b.buildKit(ctx, j)
		}
		network, err := b.strangersNetwork()
		if err != nil {
			return err
		}
		j.unrecorded = network.proxyVariables()
		return b.build(ctx, j)
	})
}

// checkNoPull looks for the Dockerfile's images first, since a build pulls what it lacks.
func (d *Devcontainer) checkNoPull(ctx context.Context) error {
	if !d.builder.opts.NoPull {
		return nil
	}
	bases, err := d.Bases()
	if err != nil {
		return hint.Errorf("Name each image plainly, or turn pulling on.", "pulling is off, and %w", err)
	}
	for _, ref := range bases {
		if ref != "scratch" && err == nil {
			err = d.builder.Named(ctx, ref)
		}
	}
	return err
}

// buildKit runs the job with the docker command. The context goes to its standard input, so
// nothing of it is unpacked on the host.
func (b *Builder) buildKit(ctx context.Context, j job) error {
	args := []string{"build", "--progress=plain", "--tag=" + j.tag, "--file=" + path.Join(".", j.dockerfile)}
	if j.target != "" {
		args = append(args, "--target="+j.target)
	}
	for flag, values := range map[string]map[string]string{"--build-arg=": j.args, "--label=": b.labels(j.kind)} {
		for _, name := range slices.Sorted(maps.Keys(values)) {
			args = append(args, flag+name+"="+values[name])
		}
	}
	j.fix += " It needs BuildKit, so docker must have its buildx plugin."
	return b.withTool(ctx, "docker", j, func(program, scratch string, env []string, log io.Writer) error {
		return stream(j.context, func(r io.Reader) error {
			cmd := command(ctx, append(env, "DOCKER_BUILDKIT=1"), log, program, append(args, "-")...)
			cmd.Dir = scratch
			cmd.Stdin = r
			return cmd.Run()
		})
	})
}

// A toolRun runs a host program, given its path, a scratch folder, its environment and the build's log.
type toolRun func(program, scratch string, env []string, log io.Writer) error

// withTool does the job with the named host program.
func (b *Builder) withTool(ctx context.Context, name string, j job, run toolRun) error {
	program, err := b.needTool(name, "building "+j.title)
	if err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "ralph-box-build-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	env, err := b.toolEnv(scratch)
	if err != nil {
		return err
	}
	log := b.log("Building " + j.title + " with " + name)
	defer log.Close()
	return b.outcome(ctx, j, log, run(program, scratch, env, log))
}

// addFeatures returns the ID of base with the devcontainer's features.
func (d *Devcontainer) addFeatures(ctx context.Context, base string, build bool) (string, error) {
	if len(d.config.Features) == 0 {
		return base, nil
	}
	key, err := d.config.Cleaned(base)
	if err != nil {
		return "", err
	}
	var files string
	if d.config.HasLocalFeatures() {
		files, err = d.project.digest(ctx, devcontainer.FeatureFolder, nil)
		if err != nil {
			return "", err
		}
	}
	b := d.builder
	j := job{
		tag: b.tag(kindDevcontainer, string(key), d.config.Path, files), title: "the features of " + d.Path,
		fix: "Check the features' names and options, or build the image yourself and name it with --image.",
	}
	return d.ensure(ctx, stageFeatures, j.tag, build, func() error {
		return b.withTool(ctx, "devcontainer", j, func(program, scratch string, env []string, log io.Writer) error {
			// The tool takes names, not IDs, and its result has still to be labelled.
			from := "ralph-box-features:" + strings.ToLower(rand.Text())
			to := from + "-out"
			if err := b.configure(ctx, base, from, "", nil); err != nil {
				return err
			}
			defer b.untag(ctx, to, from)
			workspace := filepath.Join(scratch, "workspace")
			config, err := d.writeWorkspace(ctx, workspace, from)
			if err != nil {
				return err
			}
			cmd := command(ctx, env, log, program, "build", "--workspace-folder", workspace, "--config", config,
				"--image-name", to)
			cmd.Dir = scratch
			if err := cmd.Run(); err != nil {
				return err
			}
			return b.configure(ctx, to, j.tag, "", nil)
		})
	})
}

// writeWorkspace makes the folder that the devcontainer command is given: the cleaned config, whose
// path it returns, and the files of local features.
func (d *Devcontainer) writeWorkspace(ctx context.Context, dir, base string) (string, error) {
	cleaned, err := d.config.Cleaned(base)
	if err != nil {
		return "", err
	}
	if err := os.Mkdir(dir, 0o755); err != nil {
		return "", err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return "", err
	}
	defer root.Close()
	if d.config.HasLocalFeatures() {
		if err := d.project.unpack(ctx, devcontainer.FeatureFolder, root); err != nil {
			return "", err
		}
	}
	folder := path.Dir(d.config.Path)
	name := path.Join(folder, "devcontainer.json")
	return filepath.Join(dir, name), errors.Join(root.MkdirAll(folder, 0o755), root.WriteFile(name, cleaned, 0o644))
}

// untag drops working names. Images that others are built on stay.
func (b *Builder) untag(ctx context.Context, refs ...string) {
	for _, ref := range refs {
		_, _ = b.api.ImageRemove(context.WithoutCancel(ctx), ref, image.RemoveOptions{})
	}
}
