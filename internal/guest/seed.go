//go:build linux

package guest

import (
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/ralph-box/ralph-box/internal/guest/link"
)

type seedEntry struct {
	name     string // from the workspace's root, with a leading slash
	mode     fs.FileMode
	size     int64
	modified time.Time
}

// seed makes SeedDir a copy of the workspace, times included, so that git's
// index and build tools' caches hold there too. Tracked files are written from
// the store: on some engines, opening each one in the image takes far longer.
func (g *guest) seed() error {
	// Then relative paths stay off the image's file system.
	if err := os.Chdir(link.SeedDir); err != nil {
		return err
	}
	checkedOut := make(chan error, 1)
	go func() {
		_, err := repo{g, g.workRepo("").gitDir, link.SeedDir}.git("checkout-index", "--all", "--force")
		checkedOut <- err
	}()
	var entries []seedEntry
	err := filepath.WalkDir(link.Workspace, func(path string, d fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := d.Info()
		if err == nil {
			name := strings.TrimPrefix(path, link.Workspace)
			entries = append(entries, seedEntry{name, info.Mode(), info.Size(), info.ModTime()})
		}
		return err
	})
	if err := errors.Join(err, <-checkedOut); err != nil {
		return err
	}
	for _, e := range entries {
		if err := e.copyToSeed(); err != nil {
			return err
		}
	}
	for _, e := range slices.Backward(entries) { // last, since a folder may be read-only
		if e.mode.IsDir() {
			to := "." + e.name
			err = errors.Join(err, os.Chmod(to, e.mode.Perm()), os.Chtimes(to, e.modified, e.modified))
		}
	}
	return err
}

func (e seedEntry) copyToSeed() error {
	from := link.Workspace + e.name
	to := "." + e.name
	info, err := os.Lstat(to)
	tracked := err == nil && info.Mode() == e.mode && info.Size() == e.size
	switch {
	case e.mode.IsDir():
		return os.MkdirAll(to, 0o755)
	case e.mode&fs.ModeSymlink != 0:
		target, err := os.Readlink(from)
		return errors.Join(err, os.RemoveAll(to), os.Symlink(target, to))
	case !e.mode.IsRegular():
		return nil // a socket or a pipe, whose process is gone
	case !tracked:
		if err := copyFile(from, to, e.mode.Perm()); err != nil {
			return err
		}
	}
	return os.Chtimes(to, e.modified, e.modified)
}

func copyFile(from, to string, perm fs.FileMode) error {
	src, err := os.Open(from)
	if err != nil {
		return err
	}
	defer src.Close()
	dst, err := os.Create(to)
	if err != nil {
		return err
	}
	_, err = io.Copy(dst, src)
	return errors.Join(err, dst.Chmod(perm), dst.Close())
}

// countTracked reads the number of entries from the header of the workspace's index.
func (g *guest) countTracked() int {
	var header [12]byte
	if index, err := os.Open(g.workRepo("").gitDir + "/index"); err == nil {
		defer index.Close()
		_, _ = io.ReadFull(index, header[:]) // a short one counts as empty
	}
	return int(binary.BigEndian.Uint32(header[8:]))
}
