package images

import (
	"archive/tar"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"runtime"

	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/hostimage"
)

const (
	kindInstaller  = "installer"
	installerImage = "mambaorg/micromamba:2.9.0"
)

// installer returns an image that holds /bin/micromamba: its makers' own or, where that cannot be
// had, one made from this host's copy. With noRegistry, the host's copy is preferred to a pull.
func (b *Builder) installer(ctx context.Context, noRegistry bool) (string, error) {
	if id, err := b.id(ctx, installerImage); id != "" || err != nil {
		return installerImage, err
	}
	var program string
	if runtime.GOOS == "linux" {
		program = lookPath("micromamba", b.searchPath())
	}
	if program != "" && noRegistry {
		return b.importInstaller(ctx, program)
	}
	err := b.Named(ctx, installerImage)
	switch {
	case err == nil || ctx.Err() != nil:
		return installerImage, err
	case program != "":
		return b.importInstaller(ctx, program)
	}
	return "", hint.Errorf(
		"Load that image into the engine, or on Linux put micromamba on PATH. Or name an image with --image.",
		"toolchains are installed with micromamba, but %w", err)
}

func (b *Builder) importInstaller(ctx context.Context, program string) (string, error) {
	if err := b.sameArchitecture(ctx); err != nil {
		return "", err
	}
	data, err := os.ReadFile(program)
	if err != nil {
		return "", err
	}
	fmt.Fprintln(b.opts.Progress, cleaner.Line("Toolchains are installed with this host's "+program, 0))
	tag := b.tag(kindInstaller, fmt.Sprintf("%x", sha256.Sum256(data)))
	if id, err := b.id(ctx, tag); id != "" || err != nil {
		return tag, err
	}
	rootfs := func(w io.Writer) error {
		tw := tar.NewWriter(w)
		header := &tar.Header{Name: "bin/micromamba", Mode: 0o755, Size: int64(len(data)), ModTime: epoch}
		if err := tw.WriteHeader(header); err != nil {
			return err
		}
		if _, err := tw.Write(data); err != nil {
			return err
		}
		return tw.Close()
	}
	changes := hostimage.Changes(hostimage.Spec{Labels: b.labels(kindInstaller)})
	return tag, stream(rootfs, func(r io.Reader) error { return store{b}.Import(ctx, tag, r, changes) })
}
