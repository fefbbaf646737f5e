//go:build linux

package guest

import (
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/internal/guest/link"
)

// rescue readies the export of a workspace that an earlier box left, and changes none of its files.
// That box's index is gone, so git reads every file.
func (g *guest) rescue(c *link.Checkout) error {
	inv, err := readInventory()
	if err != nil {
		return err
	}
	own := g.storeRepo()
	if err := g.layStore(c.Format, gitFile{"index", ""}); err != nil {
		return err
	}
	if _, err := own.git("read-tree", c.Commit); err != nil {
		return err
	}
	names, err := own.list("ls-files", "-z")
	if err != nil {
		return err
	}
	g.tracked.Store(&tracked{Checkout: c})
	large := slices.DeleteFunc(names, func(name string) bool { return inv.Files[name].Place != link.LargeFile })
	return own.skipWorktree(large)
}

func (r repo) skipWorktree(names []string) error {
	if len(names) == 0 {
		return nil
	}
	list := strings.NewReader(strings.Join(names, "\x00") + "\x00")
	return r.stream(list, io.Discard, "update-index", "--skip-worktree", "-z", "--stdin")
}

// weigh adds up the sizes of the files under a folder, as far as they can be seen.
func weigh(top string) (size int64) {
	_ = filepath.WalkDir(top, func(_ string, d fs.DirEntry, err error) error {
		if err == nil && d.Type().IsRegular() {
			if info, err := d.Info(); err == nil {
				size += info.Size()
			}
		}
		return nil
	})
	return size
}
