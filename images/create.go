package images

import (
	"archive/tar"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"

	"github.com/ralph-box/ralph-box/images/internal/devcontainer"
	"github.com/ralph-box/ralph-box/internal/project/service"
)

// furnish makes tag: the image base with the devcontainer's user and variables, and with those of its
// places that the image lacks. Nothing of the image runs.
func (b *Builder) furnish(
	ctx context.Context, base, tag string, runtime devcontainer.Runtime, places devcontainer.Places,
) error {
	var headers []*tar.Header
	for _, name := range places.Workspaces {
		headers = append(headers, &tar.Header{
			Typeflag: tar.TypeSymlink, Name: name[1:], Linkname: devcontainer.Workspace, Mode: 0o777, ModTime: epoch,
		})
	}
	for _, name := range places.Folders {
		headers = append(headers, &tar.Header{Typeflag: tar.TypeDir, Name: name[1:], Mode: 0o777, ModTime: epoch})
	}
	config := container.Config{Image: base, User: runtime.User, Env: runtime.Env, Labels: b.labels(kindDevcontainer)}
	return b.withContainer(ctx, config, func(id string) error {
		for _, h := range headers {
			if err := b.addIfAbsent(ctx, id, h); err != nil {
				return fmt.Errorf("making /%s in the image: %w", cleaner.Line(h.Name, 0), inert(err))
			}
		}
		_, err := b.api.ContainerCommit(ctx, id, container.CommitOptions{Reference: tag, Config: &container.Config{}})
		return err
	})
}

func (b *Builder) addIfAbsent(ctx context.Context, id string, h *tar.Header) error {
	if _, err := b.api.ContainerStatPath(ctx, id, "/"+h.Name); !errdefs.IsNotFound(err) {
		return ctx.Err()
	}
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	if err := cmp.Or(w.WriteHeader(h), w.Close()); err != nil {
		return err
	}
	return b.api.CopyToContainer(ctx, id, "/", &archive, container.CopyToContainerOptions{})
}

func (d *Devcontainer) describeRootWork() (lines []string) {
	root := d.config.Root
	for _, argv := range root.Commands {
		lines = append(lines, "create command that needs root: "+service.Line(argv))
	}
	if root.NeedsCommit {
		line := "with a copy of the commit's files"
		if len(root.Files) > 0 {
			line += ", among them " + strings.Join(slices.Sorted(maps.Keys(root.Files)), ", ")
		}
		lines = append(lines, line)
	}
	return lines
}

// rootWorkTag names what runRootWork makes of base. Commands that get the commit may use files that they do not
// name, so their image serves no other repository.
func (d *Devcontainer) rootWorkTag(base string, runtime devcontainer.Runtime) string {
	inputs := []string{base, fmt.Sprintf("%q %q", runtime.Root, d.config.Root.Files)}
	if d.config.Root.NeedsCommit {
		inputs = append(inputs, d.project.Repository)
	}
	return d.builder.tag(kindDevcontainer, inputs...)
}

const stubFolder = "/usr/local/lib/ralph-box/stubs"

const againScript = `#!/bin/sh
PATH=` + stubFolder + `:$PATH /bin/sh -c "$1" ||
	echo "ralph-box: passing over that failure, since the image's build ran the same command to its end" >&2
`

// runRootWork makes tag by running the create commands that need root on top of base. As in a
// devcontainer, they run as its user, with the image's own sudo.
func (d *Devcontainer) runRootWork(ctx context.Context, base, tag string, runtime devcontainer.Runtime) error {
	user := cmp.Or(runtime.User, "0")
	lines := []string{"FROM " + base, "ARG DEBIAN_FRONTEND=noninteractive", "USER 0", "COPY root/ /"}
	run := func(argv ...string) {
		text, _ := json.Marshal(argv) // strings cannot fail
		lines = append(lines, "RUN "+string(text))
	}
	const workspace = devcontainer.Workspace
	if d.config.Root.NeedsCommit {
		lines = append(lines, "COPY commit/ "+workspace+"/")
	}
	run(service.Shell(fmt.Sprintf("mkdir -p %s && chown -hR %s %[1]s", workspace, user))...)
	lines = append(lines, "USER "+user, "WORKDIR "+workspace)
	if d.config.Root.NeedsCommit {
		run("git", "init", "--quiet") // for commands that look for the repository's root
	}
	for _, argv := range runtime.Root {
		run(argv...)
	}
	lines = append(lines, "USER 0", "WORKDIR /")
	run("rm", "-rf", workspace)
	lines = append(lines, "USER "+user)
	return d.builder.buildStrangers(ctx, job{
		tag: tag, kind: kindDevcontainer, title: "the create commands of " + d.Path, dockerfile: "Dockerfile",
		fix: "Correct the command and commit it (the build has no services, and only committed files), " +
			"or replace the create commands with `setup` and `packages`.",
		context: func(w io.Writer) error { return d.writeRootContext(ctx, strings.Join(lines, "\n"), w) },
	})
}

func (d *Devcontainer) writeRootContext(ctx context.Context, dockerfile string, w io.Writer) error {
	tw := tar.NewWriter(w)
	if err := writeFile(tw, "Dockerfile", dockerfile); err != nil {
		return err
	}
	programs := map[string]string{"/usr/local/bin/" + devcontainer.Again: againScript}
	for _, name := range devcontainer.RootPrograms {
		programs[stubFolder+"/"+name] = "#!/bin/sh\n"
	}
	for name, text := range programs {
		h := &tar.Header{Name: "root" + name, Mode: 0o755, Size: int64(len(text)), ModTime: epoch}
		if err := tw.WriteHeader(h); err != nil {
			return err
		}
		_, _ = io.WriteString(tw, text) // the writer keeps its first error
	}
	if d.config.Root.NeedsCommit {
		err := d.project.walk(ctx, ".", nil, func(h *tar.Header, r io.Reader) error {
			h.Name = "commit/" + h.Name
			if err := tw.WriteHeader(h); err != nil {
				return err
			}
			_, err := io.Copy(tw, r)
			return err
		})
		if err != nil {
			return err
		}
	}
	return tw.Close()
}
