package git

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// WouldReplace returns those of the paths that a branch writes whose merge would destroy something that the
// checkout holds and ignores. Git guards other untracked files, and replaces these without a word.
func (c *Checkout) WouldReplace(ctx context.Context, written []string) (replacing []string, err error) {
	index, err := c.git.output(ctx, "ls-files", "-z")
	if err != nil {
		return nil, err
	}
	tracked := fields(index, "\x00") // sorted, as the index is
	lost := map[string]bool{}
	for _, name := range written {
		obstacle, isDir := c.inTheWay(name)
		_, isTracked := slices.BinarySearch(tracked, obstacle)
		if obstacle == "" || (isTracked && !isDir) {
			continue
		}
		if _, known := lost[obstacle]; !known {
			lost[obstacle], err = c.holdsIgnored(ctx, obstacle, isDir)
			if err != nil {
				return nil, err
			}
		}
		if lost[obstacle] {
			replacing = append(replacing, name)
		}
	}
	return replacing, nil
}

// inTheWay returns what stands at a path, or the file or link that stands where one of its folders would.
func (c *Checkout) inTheWay(name string) (obstacle string, isDir bool) {
	if _, err := splitPath(name); err != nil {
		return "", false // no merge writes such a path
	}
	for part := range strings.SplitSeq(name, "/") {
		obstacle = filepath.Join(obstacle, part)
		info, err := os.Lstat(filepath.Join(c.root, obstacle))
		if err != nil {
			return "", false
		}
		if !info.IsDir() {
			return obstacle, false
		}
	}
	return obstacle, true
}

// Ignored lists the untracked files that git ignores. A folder that it ignores whole stands for all in it.
func (c *Checkout) Ignored(ctx context.Context) (names []string, err error) {
	out, err := c.git.output(ctx, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
	for _, name := range fields(out, "\x00") {
		names = append(names, path.Clean(name))
	}
	return names, err
}

// holdsIgnored reports whether an untracked file is ignored, or a folder holds such a file.
func (c *Checkout) holdsIgnored(ctx context.Context, name string, isDir bool) (bool, error) {
	if isDir {
		under := ":(literal,icase)" + name
		out, err := c.git.output(ctx, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--", under)
		return out != "", err
	}
	// Unlike ls-files, this looks into an ignored folder that is a repository of its own.
	out, err := c.git.optional(ctx, "check-ignore", "--no-index", "--", "./"+name)
	return out != "", err
}
