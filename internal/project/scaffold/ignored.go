package scaffold

import (
	"io/fs"
	"path"
	"slices"
)

// hiding is a file system that lacks some of another's files and folders.
type hiding struct {
	fsys   fs.FS
	hidden map[string]bool
}

func without(fsys fs.FS, names []string) fs.FS {
	h := hiding{fsys, map[string]bool{}}
	for _, name := range names {
		h.hidden[name] = true
	}
	return h
}

func (h hiding) check(name string) error {
	for above := name; above != path.Dir(above); above = path.Dir(above) {
		if h.hidden[above] {
			return &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
		}
	}
	return nil
}

func (h hiding) Open(name string) (fs.File, error) {
	if err := h.check(name); err != nil {
		return nil, err
	}
	return h.fsys.Open(name)
}

// Stat opens nothing, since opening a named pipe would wait.
func (h hiding) Stat(name string) (fs.FileInfo, error) {
	if err := h.check(name); err != nil {
		return nil, err
	}
	return fs.Stat(h.fsys, name)
}

func (h hiding) ReadDir(name string) ([]fs.DirEntry, error) {
	if err := h.check(name); err != nil {
		return nil, err
	}
	entries, err := fs.ReadDir(h.fsys, name)
	return slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return h.hidden[path.Join(name, e.Name())] }), err
}
