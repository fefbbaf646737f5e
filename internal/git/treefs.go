package git

import (
	"io"
	"io/fs"
	"path"
	"time"
)

// FS returns the tree as a file system that follows the symlinks which stay
// inside it. A submodule is an empty folder.
func (t *Tree) FS() fs.FS { return treeFS{t} }

type treeFS struct{ tree *Tree }

func (f treeFS) Open(name string) (fs.File, error) {
	if !fs.ValidPath(name) {
		return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrInvalid}
	}
	target, err := f.tree.Resolve(name)
	if err != nil {
		return nil, err
	}
	e, err := f.tree.Stat(target)
	if err != nil {
		return nil, err
	}
	e.Name = path.Base(name)
	info, err := f.tree.describe(e)
	if err != nil {
		return nil, err
	}
	if info.IsDir() {
		entries, err := f.tree.entries(e.subtree())
		if err != nil {
			return nil, err
		}
		return &treeDir{info: info, tree: f.tree, unread: entries}, nil
	}
	blob, err := f.tree.Open(e.ID)
	if err != nil {
		return nil, err
	}
	return treeFile{blob, info}, nil
}

func (t *Tree) describe(e Entry) (entryInfo, error) {
	if !e.blob() {
		return entryInfo{entry: e}, nil
	}
	obj, err := t.objects.info(e.ID, "")
	return entryInfo{e, obj.size}, err
}

type entryInfo struct {
	entry Entry
	size  int64
}

func (i entryInfo) Name() string       { return i.entry.Name }
func (i entryInfo) Size() int64        { return i.size }
func (i entryInfo) IsDir() bool        { return !i.entry.blob() }
func (i entryInfo) ModTime() time.Time { return time.Time{} }
func (i entryInfo) Sys() any           { return nil }

func (i entryInfo) Mode() fs.FileMode {
	switch {
	case i.IsDir():
		return fs.ModeDir | 0o755
	case i.entry.Mode == ModeSymlink:
		return fs.ModeSymlink | 0o777
	case i.entry.Mode&0o100 != 0:
		return 0o755
	}
	return 0o644
}

type treeFile struct {
	io.ReadCloser
	info entryInfo
}

func (f treeFile) Stat() (fs.FileInfo, error) { return f.info, nil }

type treeDir struct {
	info   entryInfo
	tree   *Tree
	unread []Entry
}

func (d *treeDir) Stat() (fs.FileInfo, error) { return d.info, nil }
func (d *treeDir) Close() error               { return nil }

func (d *treeDir) Read([]byte) (int, error) {
	return 0, &fs.PathError{Op: "read", Path: d.info.Name(), Err: ErrNotRegular}
}

func (d *treeDir) ReadDir(n int) ([]fs.DirEntry, error) {
	if n > 0 && len(d.unread) == 0 {
		return nil, io.EOF
	}
	var list []fs.DirEntry
	for ; len(d.unread) > 0 && (n <= 0 || len(list) < n); d.unread = d.unread[1:] {
		list = append(list, listed{entryInfo{entry: d.unread[0]}, d.tree})
	}
	return list, nil
}

// listed is a folder's entry. Its size costs a question to git, so that is asked only for Info.
type listed struct {
	entryInfo
	tree *Tree
}

func (l listed) Type() fs.FileMode          { return l.Mode().Type() }
func (l listed) Info() (fs.FileInfo, error) { return l.tree.describe(l.entry) }
