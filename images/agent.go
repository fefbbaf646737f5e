package images

import (
	"archive/tar"
	"context"
	"fmt"
	"io"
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
		if err = b.fetchBase(ctx, r, args); err == nil {
			base, err = b.localBase(ctx, r, args)
		}
	}
	if err != nil {
		return "", err
	}
	j := b.layer(base, args)
	if err := b.build(ctx, j); err != nil {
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
	if err := b.Named(ctx, defaultBase); err != nil {
		return hint.Errorf("Where no image registry can be reached, run `ralph-box image build --bootstrap`, or name an image with --image.", "%w", err)
	}
	return nil
}

// layer is the job that runs Dockerfile.agent on the image whose ID is base.
func (b *Builder) layer(base string, args map[string]string) job {
	all := map[string]string{"BASE": base}
	maps.Copy(all, args)
	title := "the agent image"
	if parts := strings.Fields(args["BOX_TOOLCHAINS"]); len(parts) > 0 {
		title += " (" + strings.Join(parts, ", ") + ")"
	}
	return job{
		tag: b.tag(kindAgent, ralphbox.Dockerfile, fmt.Sprintf("%q", all)), kind: kindAgent, title: title,
		fix: "Check the package names and toolchain versions, and that the engine's builds can reach the network. " +
			"Or name an image that has what the run needs with --image.",
		dockerfile: "Dockerfile", args: all,
		context: func(w io.Writer) error {
			tw := tar.NewWriter(w)
			if err := writeFile(tw, "Dockerfile", ralphbox.Dockerfile); err != nil {
				return err
			}
			return tw.Close()
		},
	}
}
