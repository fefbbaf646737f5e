package git

import (
	"archive/tar"
	"context"
	"fmt"
	"io"
	"path"
	"time"
)

// Tar writes a commit's files exactly as they are stored: no filter, line
// ending or export attribute applies. A submodule is an empty folder. The same
// tree always gives the same bytes.
func (c *Checkout) Tar(ctx context.Context, w io.Writer, commit ID) error {
	t, err := c.Tree(ctx, commit)
	if err != nil {
		return err
	}
	defer t.Close()
	tw := tar.NewWriter(w)
	if err := t.archive(tw, Entry{Mode: ModeDir, ID: t.root}, ""); err != nil {
		return err
	}
	return tw.Close()
}

func (t *Tree) archive(tw *tar.Writer, dir Entry, prefix string) error {
	if len(prefix) > maxPathLength {
		return fmt.Errorf("the path %.80q is too long", prefix)
	}
	entries, err := t.objects.entries(dir.subtree())
	if err != nil {
		return err
	}
	for _, e := range entries {
		name := path.Join(prefix, e.Name)
		if err := t.archiveEntry(tw, e, name); err != nil {
			return err
		}
		if err := t.archive(tw, e, name); err != nil {
			return err
		}
	}
	return nil
}

func (t *Tree) archiveEntry(tw *tar.Writer, e Entry, name string) error {
	info, err := t.describe(e)
	if err != nil {
		return err
	}
	h := &tar.Header{Name: name, Mode: int64(info.Mode().Perm()), ModTime: time.Unix(0, 0)}
	switch {
	case info.IsDir():
		h.Typeflag = tar.TypeDir
		h.Name = name + "/"
		return tw.WriteHeader(h)
	case e.Mode == ModeSymlink:
		target, err := t.objects.read(e.ID, "blob", maxPathLength)
		if err != nil {
			return err
		}
		h.Typeflag = tar.TypeSymlink
		h.Linkname = string(target)
		return tw.WriteHeader(h)
	}
	h.Typeflag = tar.TypeReg
	h.Size = info.size
	if err := tw.WriteHeader(h); err != nil {
		return err
	}
	blob, err := t.Open(e.ID)
	if err != nil {
		return err
	}
	defer blob.Close()
	_, err = io.Copy(tw, blob)
	return err
}
