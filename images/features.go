package images

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"maps"
	"os"
	"os/user"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/filters"
	"github.com/docker/docker/api/types/image"

	"github.com/ralph-box/ralph-box/images/internal/devcontainer"
)

// featureContent is an image that the devcontainer command makes on the classic builder, and leaves.
const featureContent = "dev_container_feature_content_temp"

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
			id := strings.ToLower(rand.Text())
			from := "ralph-box-features:" + id
			to := from + "-out"
			if err := b.withLabel(labelBuild, id).configure(ctx, base, from, "", nil); err != nil {
				return err
			}
			defer b.untag(ctx, to, from, featureContent)
			workspace := filepath.Join(scratch, "workspace")
			config, err := d.writeWorkspace(ctx, workspace, from)
			if err != nil {
				return err
			}
			if err := seedManifest(scratch); err != nil {
				return err
			}
			cmd := command(ctx, env, log, program, "build", "--workspace-folder", workspace, "--config", config,
				"--image-name", to)
			cmd.Dir = scratch
			if err := cmd.Run(); err != nil {
				b.removeSteps(ctx, id)
				return err
			}
			return b.configure(ctx, to, j.tag, "", nil)
		})
	})
}

// labelBuild marks the images and containers of one run of the devcontainer command.
const labelBuild = "ralph-box.features"

// withLabel returns a Builder that puts one more label on what it makes.
func (b *Builder) withLabel(name, value string) *Builder {
	labelled := *b
	labelled.opts.Labels = map[string]string{name: value}
	maps.Copy(labelled.opts.Labels, b.opts.Labels)
	return &labelled
}

// removeSteps removes the container that the classic builder keeps of a step that failed.
func (b *Builder) removeSteps(ctx context.Context, build string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	ours := filters.NewArgs(filters.Arg("label", labelBuild+"="+build))
	left, _ := b.api.ContainerList(ctx, container.ListOptions{All: true, Filters: ours})
	for _, c := range left {
		_ = b.api.ContainerRemove(ctx, c.ID, container.RemoveOptions{Force: true, RemoveVolumes: true})
	}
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

// seedManifest puts an empty "control manifest" in the devcontainer command's cache, dated so that it stays
// fresh. The command would otherwise ask a public host for one at every build.
func seedManifest(tmp string) error {
	folders := []string{"devcontainercli"}
	if account, err := user.Current(); err == nil {
		folders = append(folders, "devcontainercli-"+account.Username) // on Linux
	}
	tomorrow := time.Now().Add(24 * time.Hour)
	for _, folder := range folders {
		name := filepath.Join(tmp, folder, "control-manifest.json")
		err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, []byte("{}"), 0o600),
			os.Chtimes(name, tomorrow, tomorrow))
		if err != nil {
			return err
		}
	}
	return nil
}
