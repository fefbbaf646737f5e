package images

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/build"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/image"

	"github.com/ralph-box/ralph-box/internal/hint"
)

// id returns the ID of the engine's image ref, or "" if it has none.
func (b *Builder) id(ctx context.Context, ref string) (string, error) {
	const fix = "Write it as [registry/]name[:tag], with the name in lower case."
	if !referencePattern.MatchString(ref) || strings.Contains(ref, "..") {
		return "", hint.Errorf(fix, "%q is not an image reference", ref)
	}
	found, err := b.api.ImageInspect(ctx, ref)
	switch {
	case errdefs.IsNotFound(err):
		return "", nil
	case errdefs.IsInvalidArgument(err):
		return "", hint.Errorf(fix, "%q is not an image reference: %w", ref, err)
	case err != nil:
		return "", fmt.Errorf("looking for the image %s: %w", ref, err)
	}
	return found.ID, nil
}

// pull fetches an image. It calls answered when the registry first answers.
func (b *Builder) pull(ctx context.Context, ref string, answered func()) error {
	log := b.log("Pulling " + ref)
	defer log.Close()
	reply, err := b.api.ImagePull(ctx, ref, image.PullOptions{})
	if err != nil {
		return inert(err)
	}
	defer reply.Close()
	answered()
	if err := follow(reply, log); err != nil {
		return err
	}
	return b.confirm(ctx, ref)
}

// follow copies the engine's stream of messages to log, and returns the failure that it ends with.
func follow(reply io.Reader, log io.Writer) error {
	messages := json.NewDecoder(reply)
	for {
		var m struct {
			Stream, Status, ID, Progress, Error string
			ErrorDetail                         struct{ Message string }
			ProgressDetail                      struct{ Current, Total int64 } // Docker 29 sends no Progress beside it
		}
		switch err := messages.Decode(&m); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return fmt.Errorf("reading the engine's answer: %w", err)
		case m.ErrorDetail.Message != "":
			return inert(errors.New(m.ErrorDetail.Message))
		case m.Error != "":
			return inert(errors.New(m.Error))
		case m.Progress != "" || m.ProgressDetail.Current > 0 || m.ProgressDetail.Total > 0:
		case m.Status != "":
			fmt.Fprintln(log, strings.TrimSpace(m.ID+" "+m.Status))
		default:
			fmt.Fprint(log, abridge(m.Stream))
		}
	}
}

// confirm catches a stream that ended without an error and without its image.
func (b *Builder) confirm(ctx context.Context, ref string) error {
	id, err := b.id(ctx, ref)
	if id == "" && err == nil {
		return fmt.Errorf("it ended without making the image %s", ref)
	}
	return err
}

// job is one run of a Dockerfile.
type job struct {
	tag, kind, title, fix string
	dockerfile, target    string
	args                  map[string]string
	context               func(io.Writer) error // writes a tar stream that holds dockerfile
	// unrecorded holds proxy arguments, which are no part of the image or its tag.
	unrecorded map[string]string
	network    network
}

// build runs the job on the engine's classic builder.
func (b *Builder) build(ctx context.Context, j job) error {
	args := map[string]*string{}
	for _, given := range []map[string]string{j.unrecorded, j.args} {
		for name, value := range given {
			args[name] = &value
		}
	}
	log := b.log("Building "+j.title, j.network.secrets()...)
	defer log.Close()
	err := stream(j.context, func(r io.Reader) error {
		reply, err := b.api.ImageBuild(ctx, r, build.ImageBuildOptions{
			Version: build.BuilderV1, Tags: []string{j.tag}, Labels: b.labels(j.kind),
			Dockerfile: j.dockerfile, Target: j.target, BuildArgs: args, Remove: true, ForceRemove: true,
			NetworkMode: j.network.mode(),
		})
		if err != nil {
			return inert(err)
		}
		defer reply.Body.Close()
		return follow(reply.Body, log)
	})
	return b.outcome(ctx, j, log, err)
}

// stream connects a writer to a reader. The writer's failure is the cause of the reader's, unless
// the reader went away first.
func stream(write func(io.Writer) error, read func(io.Reader) error) error {
	r, w := io.Pipe()
	written := make(chan error, 1)
	go func() {
		err := write(w)
		w.CloseWithError(err)
		written <- err
	}()
	err := read(r)
	r.Close()
	if cause := <-written; cause != nil && !errors.Is(cause, io.ErrClosedPipe) {
		return cause
	}
	return err
}

// withContainer calls use with a container that is never started, so nothing of its image runs.
func (b *Builder) withContainer(ctx context.Context, config container.Config, use func(id string) error) error {
	config.Cmd = []string{"/bin/sh"}
	// An interrupt must not come between making the container and learning its ID.
	steady, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Minute)
	defer cancel()
	created, err := b.api.ContainerCreate(steady, &config, &container.HostConfig{NetworkMode: "none"}, nil, nil, "")
	if err != nil {
		return fmt.Errorf("opening the image %s: %w", config.Image, err)
	}
	err = use(created.ID)
	return errors.Join(err, b.api.ContainerRemove(steady, created.ID, container.RemoveOptions{RemoveVolumes: true}))
}

// configure makes tag: the image base with another user and more variables.
func (b *Builder) configure(ctx context.Context, base, tag, user string, env []string) error {
	config := container.Config{Image: base, User: user, Env: env, Labels: b.labels(kindDevcontainer)}
	return b.withContainer(ctx, config, func(id string) error {
		_, err := b.api.ContainerCommit(ctx, id, container.CommitOptions{Reference: tag, Config: &container.Config{}})
		return err
	})
}

// programs reports which of names the image has in a folder of searchPath.
func (b *Builder) programs(ctx context.Context, ref, searchPath string, names ...string) (map[string]bool, error) {
	found := map[string]bool{}
	config := container.Config{Image: ref, Labels: b.labels(kindDevcontainer)}
	err := b.withContainer(ctx, config, func(id string) error {
		for _, name := range names {
			found[name] = slices.ContainsFunc(strings.Split(searchPath, ":"), func(dir string) bool {
				stat, err := b.api.ContainerStatPath(ctx, id, path.Join("/", dir, name))
				return err == nil && stat.Mode&0o111 != 0 && !stat.Mode.IsDir()
			})
		}
		return ctx.Err()
	})
	return found, err
}

// sameArchitecture refuses an engine that could not run this host's programs.
func (b *Builder) sameArchitecture(ctx context.Context) error {
	version, err := b.api.ServerVersion(ctx)
	if err == nil && version.Arch != runtime.GOARCH {
		return hint.Errorf("Let the engine reach an image registry, or run this on the engine's own host.",
			"an image made on this %s host would not run on the %s engine", runtime.GOARCH, version.Arch)
	}
	return err
}

// store is the engine as a hostimage.Store.
type store struct{ *Builder }

func (s store) Has(ctx context.Context, ref string) (bool, error) {
	id, err := s.id(ctx, ref)
	return id != "", err
}

func (s store) Import(ctx context.Context, ref string, rootfs io.Reader, changes []string) error {
	reply, err := s.api.ImageImport(ctx, image.ImportSource{Source: rootfs, SourceName: "-"}, ref,
		image.ImportOptions{Changes: changes})
	if err != nil {
		return err
	}
	defer reply.Close()
	if err := follow(reply, io.Discard); err != nil {
		return err
	}
	return s.confirm(ctx, ref)
}
