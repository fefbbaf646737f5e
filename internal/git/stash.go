package git

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// maxStashes is how many of the newest stash entries are looked at.
const maxStashes = 50

// Stashed reports whether the user's version of a file has been put away by git stash: the work tree
// has the file as HEAD does, and an entry that was made on that version holds another.
func (c *Checkout) Stashed(ctx context.Context, name string) (bool, error) {
	if _, err := splitPath(name); err != nil {
		return false, err
	}
	newest, err := c.git.optional(ctx, "rev-parse", "--verify", "--quiet", "refs/stash")
	if newest == "" {
		return false, err
	}
	committed, err := c.blobAt(ctx, "HEAD", name)
	if err != nil {
		return false, err
	}
	untouched, err := c.holds(ctx, name, committed)
	if !untouched {
		return false, err
	}
	out, err := c.git.output(ctx, "rev-list", "--walk-reflogs", "--max-count="+strconv.Itoa(maxStashes), "refs/stash")
	if err != nil {
		return false, err
	}
	for _, entry := range strings.Fields(out) {
		// Its parents are HEAD as it was, the index, and any untracked files.
		var versions [3]ID
		for i, rev := range []string{entry + "^1", entry, entry + "^3"} {
			versions[i], err = c.blobAt(ctx, rev, name)
			if err != nil {
				return false, err
			}
		}
		if versions[0] == committed && (versions[1] != committed || versions[2] != "") {
			return true, nil
		}
	}
	return false, nil
}

// blobAt is the id of a file in a revision, or "" if either is absent.
func (c *Checkout) blobAt(ctx context.Context, rev, name string) (ID, error) {
	out, err := c.git.optional(ctx, "rev-parse", "--verify", "--quiet", rev+":"+name)
	return ID(out), err
}

// holds reports whether git would store the work tree's file as this blob. With none, it must be absent.
func (c *Checkout) holds(ctx context.Context, name string, blob ID) (bool, error) {
	info, err := os.Lstat(filepath.Join(c.root, name))
	if errors.Is(err, fs.ErrNotExist) {
		return blob == "", nil
	}
	if err != nil || blob == "" || !info.Mode().IsRegular() {
		return false, err
	}
	out, err := c.git.output(ctx, "hash-object", "--", name)
	return ID(out) == blob, err
}
