package images

import (
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"slices"

	"github.com/ralph-box/ralph-box/images/internal/devcontainer"
	"github.com/ralph-box/ralph-box/internal/hint"
)

// checkTools refuses, before anything is approved, a build that lacks a host program.
func (d *Devcontainer) checkTools(from stage) error {
	if from == stageDockerfile && d.config.Build != nil {
		if err := d.builder.checkBuildKit(d.config.Build); err != nil {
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

func (b *Builder) checkBuildKit(build *devcontainer.Build) error {
	if build.BuildKitOnly() == "" {
		return nil
	}
	why := fmt.Sprintf("%s uses %s, so it", build.Dockerfile, build.BuildKitOnly())
	_, err := b.needTool("docker", cleaner.Line(why, 0))
	return err
}

// dockerfileJob returns the job that builds one of the repository's Dockerfiles.
func (d *Devcontainer) dockerfileJob(ctx context.Context, spec *devcontainer.Build) (job, error) {
	var files string
	if spec.ReadsContext() {
		var err error
		files, err = d.project.digest(ctx, spec.Context, spec.Ignore)
		if err != nil {
			return job{}, err
		}
	}
	return job{
		tag:  d.builder.tag(kindDevcontainer, spec.Source, spec.Target, fmt.Sprintf("%q", spec.Args), files),
		kind: kindDevcontainer, title: cleaner.Line(spec.Dockerfile, 0),
		fix: "Correct the Dockerfile and commit it (the build sees only committed files), " +
			"or name an image with --image.",
		dockerfile: dockerfileIn(spec), target: spec.Target, args: spec.Args,
		context: func(w io.Writer) error { return d.project.writeContext(ctx, spec, w) },
	}, nil
}

func (b *Builder) buildDockerfile(ctx context.Context, j job, spec *devcontainer.Build) error {
	if err := b.checkNoPull(ctx, spec); err != nil {
		return err
	}
	if spec.BuildKitOnly() != "" {
		return b.buildKit(ctx, j)
	}
	return b.buildStrangers(ctx, j)
}

// buildStrangers runs a job of the repository's own, which gets no password, CA or mirror.
func (b *Builder) buildStrangers(ctx context.Context, j job) error {
	network, err := b.strangersNetwork()
	if err != nil {
		return err
	}
	j.unrecorded = network.proxyVariables()
	return b.build(ctx, j)
}

// checkNoPull looks for the Dockerfile's images first, since a build pulls what it lacks.
func (b *Builder) checkNoPull(ctx context.Context, spec *devcontainer.Build) error {
	if !b.opts.NoPull {
		return nil
	}
	bases, err := spec.Images()
	if err != nil {
		return hint.Errorf("Name each image plainly, or turn pulling on.", "pulling is off, and %w", inert(err))
	}
	for _, ref := range bases {
		if ref != "scratch" && err == nil {
			err = b.Named(ctx, ref)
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
