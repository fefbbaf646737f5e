package images

import (
	"archive/tar"
	"context"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"strings"

	ralphbox "github.com/ralph-box/ralph-box"
	"github.com/ralph-box/ralph-box/internal/hint"
)

const (
	kindAgent   = "agent"
	debianSuite = "bookworm"
	defaultBase = "debian:" + debianSuite + "-slim"
)

// Find returns the reference of the recipe's image if the engine has it, and "" if Ensure would
// have to build it. It changes nothing.
func (b *Builder) Find(ctx context.Context, r Recipe) (string, error) {
	args, err := r.arguments()
	if err != nil {
		return "", err
	}
	base, err := b.localBase(ctx, r, args)
	if base == "" || err != nil {
		return "", err
	}
	tag := b.layer(base, args).tag
	if id, err := b.id(ctx, tag); id == "" {
		return "", err
	}
	return tag, nil
}

// Ensure returns the reference of the recipe's image, which it builds from Dockerfile.agent if the
// engine lacks it. A base that was bootstrapped earlier is used in place of the default one.
func (b *Builder) Ensure(ctx context.Context, r Recipe) (string, error) {
	if ref, err := b.Find(ctx, r); ref != "" || err != nil {
		return ref, err
	}
	args, err := r.arguments()
	if err != nil {
		return "", err
	}
	base, err := b.localBase(ctx, r, args)
	if base == "" && err == nil {
		err = b.fetchBase(ctx, r, args)
		if err == nil {
			base, err = b.localBase(ctx, r, args)
		}
	}
	if err != nil {
		return "", err
	}
	j := b.layer(base, args)
	if len(r.Toolchains) == 0 {
		j.network, err = b.systemNetwork()
	} else {
		j.network, err = b.toolchainNetwork(ctx, r)
	}
	if err != nil {
		return "", err
	}
	if len(r.Toolchains) > 0 {
		noRegistry := b.opts.NoPull || b.bootstrapped(ctx, base)
		j.args["INSTALLER"], err = b.installer(ctx, noRegistry)
		if err != nil {
			return "", err
		}
	}
	if err := b.buildLayer(ctx, j); err != nil {
		return "", err
	}
	return j.tag, nil
}

// localBase returns the ID of the image that the recipe starts from, or "" if the engine lacks it.
func (b *Builder) localBase(ctx context.Context, r Recipe, args map[string]string) (string, error) {
	candidates := []string{b.bootstrapTag(args["BOX_PACKAGES"]), b.bootstrapTag(""), defaultBase}
	if r.Base != "" {
		candidates = []string{r.Base}
	} else if r.Bootstrap {
		candidates = candidates[:1]
	}
	for _, ref := range candidates {
		if id, err := b.id(ctx, ref); id != "" || err != nil {
			return id, err
		}
	}
	return "", nil
}

func (b *Builder) fetchBase(ctx context.Context, r Recipe, args map[string]string) error {
	if r.Bootstrap {
		return b.bootstrap(ctx, args["BOX_PACKAGES"])
	}
	if r.Base != "" {
		return b.Named(ctx, r.Base)
	}
	err := b.Named(ctx, defaultBase)
	if err != nil && ctx.Err() == nil {
		return hint.Errorf("Where no image registry can be reached, run `ralph-box image build --bootstrap`, "+
			"or name an image with --image.", "%w", err)
	}
	return err
}

// bootstrapped reports whether the image was made by a bootstrap, which is done where no registry answers.
func (b *Builder) bootstrapped(ctx context.Context, id string) bool {
	found, err := b.api.ImageInspect(ctx, id)
	return err == nil && found.Config != nil && found.Config.Labels[Label] == kindBase
}

// layer is the job that runs Dockerfile.agent on the image whose ID is base.
func (b *Builder) layer(base string, args map[string]string) job {
	j := job{
		kind: kindAgent, title: "the image", dockerfile: "Dockerfile", target: "system",
		fix:  "If its output does not say what to change, name an image that has what the run needs with --image.",
		args: map[string]string{"BASE": base},
	}
	maps.Copy(j.args, args)
	var names []string
	for _, t := range toolchains {
		if version := args[t.argument()]; version != "" {
			names = append(names, t.name+" "+version)
		}
	}
	if len(names) > 0 {
		j.target = "toolchains"
		j.title += " (" + strings.Join(names, ", ") + ")"
	}
	files := recipeFiles()
	j.tag = b.tag(kindAgent, fmt.Sprintf("%q %q", files, j.args))
	j.context = func(w io.Writer) error {
		tw := tar.NewWriter(w)
		for name, text := range files {
			if err := writeFile(tw, name, text); err != nil {
				return err
			}
		}
		return tw.Close()
	}
	return j
}

// buildLayer runs a job from layer with the whole of its network settings.
func (b *Builder) buildLayer(ctx context.Context, j job) (err error) {
	j.unrecorded, err = j.network.arguments()
	if err != nil {
		return err
	}
	return b.build(ctx, j)
}

// recipeFiles returns Dockerfile.agent and its scripts, by their names in the build's context.
func recipeFiles() map[string]string {
	const dir = "images/install"
	files := map[string]string{"Dockerfile": ralphbox.Dockerfile}
	entries, _ := fs.ReadDir(ralphbox.Install, dir) // embedded, so they can be read
	for _, entry := range entries {
		data, _ := fs.ReadFile(ralphbox.Install, dir+"/"+entry.Name())
		files[entry.Name()] = string(data)
	}
	return files
}
