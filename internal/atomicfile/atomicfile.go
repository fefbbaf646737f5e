// Package atomicfile replaces files so that a crash at any instant leaves
// either the old content or the new.
package atomicfile

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
)

// A draft's name is draftPrefix and the result of [rand.Text].
const draftPrefix = ".tmp-"

var draftName = regexp.MustCompile(`^` + regexp.QuoteMeta(draftPrefix) + `[A-Z2-7]{26,}$`)

// IsDraft reports whether name, without its folder, is one that a file has until it is whole.
// A crash can leave such a file behind.
func IsDraft(name string) bool { return draftName.MatchString(name) }

// Write replaces the file at path, whose folder must exist.
func Write(path string, data []byte, perm fs.FileMode) error {
	root, err := os.OpenRoot(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer root.Close()
	return WriteIn(root, filepath.Base(path), data, perm)
}

// WriteIn replaces the named file under root. A symlink at name is replaced,
// not followed.
func WriteIn(root *os.Root, name string, data []byte, perm fs.FileMode) error {
	dir := filepath.Dir(name)
	tmp := filepath.Join(dir, draftPrefix+rand.Text())
	f, err := root.OpenFile(tmp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	err = errors.Join(err, f.Sync(), f.Close())
	if err == nil {
		err = root.Rename(tmp, name)
	}
	if err != nil {
		_ = root.Remove(tmp)
		return err
	}
	d, err := root.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(d.Sync(), d.Close())
}
