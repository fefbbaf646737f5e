package images

import (
	"archive/tar"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
	"time"

	"github.com/moby/patternmatcher"

	"github.com/ralph-box/ralph-box/images/internal/devcontainer"
	"github.com/ralph-box/ralph-box/internal/hint"
)

const (
	maxContextBytes = 2 << 30
	maxContextFiles = 500_000
	// outsideDockerfile is the name in the context of a Dockerfile that is not part of it.
	outsideDockerfile = ".ralph-box.Dockerfile"
)

// walk visits what the project's archive has under dir and ignore does not match, with names
// relative to dir and nothing of the header that differs from commit to commit.
func (p Project) walk(
	ctx context.Context, dir string, ignore []string, visit func(*tar.Header, io.Reader) error,
) error {
	ignored, err := patternmatcher.New(ignore)
	if err != nil {
		return hint.Errorf("Correct it and commit it.", ".dockerignore: %w", inert(err))
	}
	return stream(func(w io.Writer) error { return p.Archive(ctx, w) }, func(r io.Reader) error {
		var size, files int64
		entries := tar.NewReader(r)
		for {
			h, err := entries.Next()
			if errors.Is(err, io.EOF) {
				_, err := io.Copy(io.Discard, r)
				return err
			}
			if err != nil {
				return fmt.Errorf("reading the commit's files: %w", err)
			}
			h, err = entryUnder(dir, h)
			if err != nil {
				return err
			}
			if h == nil {
				continue
			}
			skip, err := ignored.MatchesOrParentMatches(h.Name)
			if err != nil {
				return hint.Errorf("Correct it and commit it.", ".dockerignore: %w", inert(err))
			}
			if skip {
				continue
			}
			size += min(h.Size, maxContextBytes+1)
			files++
			if size > maxContextBytes || files > maxContextFiles {
				return hint.Errorf("Narrow build.context, or add a .dockerignore.",
					"the build context is over the limit of 2 GiB or %d files", maxContextFiles)
			}
			if err := visit(h, entries); err != nil {
				return err
			}
		}
	})
}

// entryUnder returns the header for an entry's place under dir, or nil if it is elsewhere.
func entryUnder(dir string, h *tar.Header) (*tar.Header, error) {
	if h.Typeflag == tar.TypeXGlobalHeader {
		return nil, nil
	}
	name := strings.TrimSuffix(strings.TrimPrefix(h.Name, "./"), "/")
	if name == "" {
		return nil, nil
	}
	if !fs.ValidPath(strings.ToValidUTF8(name, "_")) {
		return nil, fmt.Errorf("the commit holds the path %q, which leads out of it", h.Name)
	}
	if dir != "." {
		var inside bool
		name, inside = strings.CutPrefix(name, dir+"/")
		if !inside {
			return nil, nil
		}
	}
	entry := &tar.Header{Name: name, Typeflag: h.Typeflag, Mode: 0o755, ModTime: epoch}
	switch h.Typeflag {
	case tar.TypeDir:
	case tar.TypeSymlink:
		entry.Linkname = h.Linkname
	case tar.TypeReg:
		entry.Size = h.Size
		if h.Mode&0o100 == 0 {
			entry.Mode = 0o644
		}
	default:
		return nil, fmt.Errorf("%q in the commit is not a file, a folder or a symbolic link", h.Name)
	}
	return entry, nil
}

var epoch = time.Unix(946684800, 0)

func writeFile(tw *tar.Writer, name, text string) error {
	if err := tw.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(len(text)), ModTime: epoch}); err != nil {
		return err
	}
	_, err := io.WriteString(tw, text)
	return err
}

// dockerfileIn is the Dockerfile's name in its build context.
func dockerfileIn(build *devcontainer.Build) string {
	if build.Context == "." {
		return build.Dockerfile
	}
	if name, inside := strings.CutPrefix(build.Dockerfile, build.Context+"/"); inside {
		return name
	}
	return outsideDockerfile
}

// writeContext writes the build's context as a tar stream. Its Dockerfile is the text that was
// read and described, whatever the archive or .dockerignore says.
func (p Project) writeContext(ctx context.Context, build *devcontainer.Build, w io.Writer) error {
	tw := tar.NewWriter(w)
	dockerfile := dockerfileIn(build)
	err := p.walk(ctx, build.Context, build.Ignore, func(h *tar.Header, r io.Reader) error {
		if h.Name == dockerfile {
			return nil
		}
		if err := tw.WriteHeader(h); err != nil {
			return err
		}
		_, err := io.Copy(tw, r)
		return err
	})
	if err != nil {
		return err
	}
	if err := writeFile(tw, dockerfile, build.Source); err != nil {
		return err
	}
	return tw.Close()
}

// digest sums up what walk visits.
func (p Project) digest(ctx context.Context, dir string, ignore []string) (string, error) {
	sum := sha256.New()
	err := p.walk(ctx, dir, ignore, func(h *tar.Header, r io.Reader) error {
		fmt.Fprintf(sum, "%q %c %o %d %q\n", h.Name, h.Typeflag, h.Mode, h.Size, h.Linkname)
		_, err := io.Copy(sum, r)
		return err
	})
	return fmt.Sprintf("%x", sum.Sum(nil)), err
}

// unpack writes the project's folder dir to the same place under root. It refuses symbolic links,
// which the host program that reads the result would follow.
func (p Project) unpack(ctx context.Context, dir string, root *os.Root) error {
	return p.walk(ctx, dir, nil, func(h *tar.Header, r io.Reader) error {
		name := path.Join(dir, h.Name)
		switch base := strings.ToLower(path.Base(name)); {
		case h.Typeflag == tar.TypeSymlink:
			return hint.Errorf("Replace it with the file itself.",
				"%q is a symbolic link, which a folder with local features may not hold", name)
		case h.Typeflag == tar.TypeDir, base == "devcontainer.json", base == ".devcontainer.json":
			return nil
		}
		if err := root.MkdirAll(path.Dir(name), 0o755); err != nil {
			return err
		}
		f, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, fs.FileMode(h.Mode))
		if err != nil {
			return err
		}
		_, err = io.Copy(f, r)
		return errors.Join(err, f.Close())
	})
}
