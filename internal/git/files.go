package git

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/ralph-box/ralph-box/internal/atomicfile"
	"github.com/ralph-box/ralph-box/internal/hint"
)

// maxLinks is how many symlinks Linux follows in one path.
const maxLinks = 40

// resolve follows the symlinks in name. readlink returns "" for anything else.
func resolve(name string, readlink func(string) (string, error)) (string, error) {
	outside := hint.Errorf("use a regular file inside the repository", "%q %w", name, ErrOutside)
	if path.IsAbs(name) {
		return "", outside
	}
	done := "."
	rest := strings.Split(name, "/")
	links := 0
	for len(rest) > 0 {
		next := path.Join(done, rest[0])
		rest = rest[1:]
		if _, err := splitPath(next); err != nil {
			return "", outside
		}
		target, err := readlink(next)
		switch {
		case err != nil:
			return "", err
		case target == "":
			done = next
		case path.IsAbs(target):
			return "", outside
		case links == maxLinks:
			return "", hint.Errorf("replace the link with a regular file", "%q: %w", name, syscall.ELOOP)
		default:
			links++
			rest = append(strings.Split(target, "/"), rest...)
		}
	}
	return done, nil
}

// Resolve returns the real repository path of a file of the work tree, which
// need not exist. name is absolute, or relative to the root. A path or symlink
// that leaves the repository or enters .git gives [ErrOutside].
func (c *Checkout) Resolve(name string) (string, error) {
	return resolve(c.relative(name), func(name string) (string, error) {
		file := filepath.Join(c.root, name)
		target, err := os.Readlink(file)
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.EINVAL) || errors.Is(err, syscall.ENOTDIR) {
			return "", nil
		}
		if inside := c.relative(target); inside != target {
			target = strings.Repeat("../", strings.Count(name, "/")) + inside
		}
		return target, err
	})
}

// relative cuts the root, under any of its names, from an absolute path. It
// returns other paths as they are.
func (c *Checkout) relative(name string) string {
	if !filepath.IsAbs(name) {
		return name
	}
	for i, r := range name + "/" {
		if r != '/' {
			continue
		}
		if dir, err := filepath.EvalSymlinks(name[:i] + "/"); err == nil && dir == c.root {
			return "." + name[i:]
		}
	}
	return name
}

// confined resolves name, and opens the root so that a link made since then
// cannot lead out of it.
func (c *Checkout) confined(name string) (*os.Root, string, error) {
	name, err := c.Resolve(name)
	if err != nil {
		return nil, "", err
	}
	root, err := os.OpenRoot(c.root)
	return root, name, err
}

// ReadFile reads a regular file of the work tree, found as by Resolve, of at
// most limit bytes.
func (c *Checkout) ReadFile(name string, limit int64) ([]byte, error) {
	root, name, err := c.confined(name)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	f, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0) // a FIFO must not block
	if errors.Is(err, syscall.ENOTDIR) {
		return nil, notExist(name)
	} else if err != nil {
		return nil, err
	}
	defer f.Close()
	info, err := f.Stat()
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%q is %w", name, ErrNotRegular)
	case info.Size() > limit:
		return nil, fmt.Errorf("%q is %w: %d bytes, and the limit is %d", name, ErrTooLarge, info.Size(), limit)
	}
	return io.ReadAll(io.LimitReader(f, limit))
}

// WriteFile atomically replaces or creates a file of the work tree, found as
// by Resolve. An existing file keeps its permissions.
func (c *Checkout) WriteFile(name string, data []byte) error {
	root, name, err := c.confined(name)
	if err != nil {
		return err
	}
	defer root.Close()
	perm := fs.FileMode(0o644)
	info, statErr := root.Lstat(name)
	if statErr == nil {
		if !info.Mode().IsRegular() {
			return fmt.Errorf("%q is %w", name, ErrNotRegular)
		}
		perm = info.Mode().Perm()
	}
	if err := root.MkdirAll(path.Dir(name), 0o755); err != nil {
		return err
	}
	if err := atomicfile.WriteIn(root, name, data, perm); err != nil {
		return err
	}
	if statErr == nil {
		return root.Chmod(name, perm) // the umask may have narrowed it
	}
	return nil
}

// Tree opens a commit or tree for reading.
func (c *Checkout) Tree(ctx context.Context, id ID) (*Tree, error) { return c.git.tree(ctx, id) }

// ReadBlob reads a file of at most limit bytes as it is in a commit, following
// the symlinks that stay inside the commit.
func (c *Checkout) ReadBlob(ctx context.Context, commit ID, name string, limit int64) ([]byte, error) {
	t, err := c.Tree(ctx, commit)
	if err != nil {
		return nil, err
	}
	defer t.Close()
	name, err = t.Resolve(name)
	if err != nil {
		return nil, err
	}
	return t.ReadFile(name, limit)
}
