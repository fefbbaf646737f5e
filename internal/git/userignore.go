package git

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// IgnoredByUser returns those of the files that the user's own rules ignore: the global ignore file and
// info/exclude. As in git, a "!" in one of the checkout's .gitignore files overrules them. The files need
// not exist. A path that no commit may hold is never among those returned.
func (c *Checkout) IgnoredByUser(ctx context.Context, paths []string) ([]string, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	// Git is asked in an empty work tree, where no link or folder of the checkout can sway it.
	scratch, err := os.MkdirTemp("", "ralph-box-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	r, err := c.withWorkTree(ctx, scratch)
	if err != nil {
		return nil, err
	}
	named, err := r.ignored(ctx, paths)
	if err != nil || len(named) == 0 {
		return nil, err
	}
	if err := c.copyIgnoreFiles(scratch, named); err != nil {
		return nil, fmt.Errorf("read the checkout's .gitignore files: %w", err)
	}
	return r.ignored(ctx, named)
}

// withWorkTree returns a git that has the checkout's ignore settings, and dir for its work tree.
func (c *Checkout) withWorkTree(ctx context.Context, dir string) (runner, error) {
	global, err := c.git.optional(ctx, "config", "--path", "--get", "core.excludesFile")
	r := c.git.withEnv("GIT_DIR="+c.gitDir, "GIT_WORK_TREE="+dir, "GIT_FLUSH=0")
	r.dir = dir
	if global == "" {
		return r, err
	}
	if !filepath.IsAbs(global) {
		global = c.root + "/" + global
	}
	return r.withConfig("core.excludesFile", global), err
}

// ignored returns the paths that git ignores.
func (r runner) ignored(ctx context.Context, paths []string) (found []string, err error) {
	var in strings.Builder
	for _, name := range paths {
		if parts, _ := splitPath(name); len(parts) > 0 {
			in.WriteString("./" + name + "\x00") // a leading colon would be magic
		}
	}
	out, err := r.filter(ctx, strings.NewReader(in.String()), "check-ignore", "--no-index", "-z", "--stdin")
	if err != nil && !exitedWith(err, 1) {
		return nil, err
	}
	for _, name := range fields(out, "\x00") {
		found = append(found, strings.TrimPrefix(name, "./"))
	}
	return found, nil
}

// copyIgnoreFiles copies the .gitignore of each folder above the paths. Like git, it follows no link.
func (c *Checkout) copyIgnoreFiles(to string, paths []string) error {
	seen := map[string]bool{}
	for _, name := range paths {
		for dir := path.Dir(name); !seen[dir]; dir = path.Dir(dir) {
			seen[dir] = true
			if err := c.copyPlainFile(to, path.Join(dir, ".gitignore")); err != nil {
				return err
			}
		}
	}
	return nil
}

// copyPlainFile does nothing unless the checkout has a plain file at name, with no link on the way.
func (c *Checkout) copyPlainFile(to, name string) error {
	from := filepath.Join(c.root, name)
	info, _ := os.Lstat(from)
	if info == nil || !info.Mode().IsRegular() {
		return nil
	}
	if first, _ := c.inTheWay(name); first != name {
		return nil
	}
	data, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Join(to, path.Dir(name)), 0o700); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(to, name), data, 0o600)
}
