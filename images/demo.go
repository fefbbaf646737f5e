package images

import (
	"context"
	"fmt"
	"runtime"
	"time"

	"github.com/ralph-box/ralph-box/internal/hostimage"
)

const (
	demoImage     = "buildpack-deps:" + debianSuite + "-scm"
	demoPullLimit = time.Minute
)

// Demo returns the reference of an image with sh, git and basic utilities. It is pulled if that
// works promptly and Options.NoPull is not set, and otherwise assembled from this Linux host's own
// programs.
func (b *Builder) Demo(ctx context.Context) (string, error) {
	if id, err := b.id(ctx, demoImage); id != "" || err != nil {
		return demoImage, err
	}
	if runtime.GOOS != "linux" {
		return demoImage, b.Named(ctx, demoImage)
	}
	if !b.opts.NoPull {
		err := b.pullPromptly(ctx, demoImage)
		if err == nil || ctx.Err() != nil {
			return demoImage, ctx.Err()
		}
		fmt.Fprintf(b.opts.Progress, "Could not pull it (%v), so the image is made from this host's sh and git\n", err)
	}
	if err := b.sameArchitecture(ctx); err != nil {
		return "", err
	}
	return hostimage.Ensure(ctx, store{b}, hostimage.Spec{
		Repository: "ralph-box-demo", SearchPath: b.getenv("PATH"), Labels: b.labels("demo"),
	})
}

func (b *Builder) pullPromptly(ctx context.Context, ref string) error {
	ctx, cancel := context.WithTimeout(ctx, demoPullLimit)
	defer cancel()
	silence := time.AfterFunc(b.demoPatience, cancel)
	defer silence.Stop()
	err := b.pull(ctx, ref, func() { silence.Stop() })
	if err != nil && ctx.Err() != nil {
		return fmt.Errorf("the registry of %s is too slow", ref)
	}
	return err
}
