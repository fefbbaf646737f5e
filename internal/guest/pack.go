//go:build linux

package guest

import (
	"archive/tar"
	"bufio"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/ralph-box/ralph-box/internal/guest/link"
)

// A cluster cannot save a container as an image. So a base there is a pack: a tar stream of
// all that the box's user has changed, which each later box lays over the same image.

// removedRecord marks an entry of a pack whose path is to be removed.
const removedRecord = "RALPHBOX.removed"

// notPacked are the kernel's folders, and the read-only ones that a pod is given.
var notPacked = []string{"/proc", "/sys", "/dev", link.BaseDir, link.KitsDir}

// survey holds each file's version, by its path from the root.
type survey map[string]version

type version struct {
	inode   uint64 // a folder that is renamed brings other files, which have not changed themselves
	changed syscall.Timespec
}

func versionOf(info fs.FileInfo) version { return version{statOf(info).Ino, statOf(info).Ctim} }

func surveyOf(root string) survey {
	s := survey{}
	_ = walkBox(root, func(name string, info fs.FileInfo) error { // what cannot be read cannot be changed
		s[name] = versionOf(info)
		return nil
	})
	return s
}

func statOf(info fs.FileInfo) *syscall.Stat_t { return info.Sys().(*syscall.Stat_t) }

func isOwn(info fs.FileInfo) bool { return int(statOf(info).Uid) == os.Getuid() }

// walkBox visits each folder before what it holds. It gives the user leave to read the user's own files.
func walkBox(root string, visit func(name string, info fs.FileInfo) error) error {
	var restore []func()
	defer func() {
		for _, undo := range slices.Backward(restore) {
			undo()
		}
	}()
	return filepath.WalkDir(root, func(path string, d fs.DirEntry, err error) error {
		var info fs.FileInfo
		if err == nil {
			info, err = d.Info()
		}
		name, _ := filepath.Rel(root, path) // it is under the root
		switch {
		case errors.Is(err, fs.ErrPermission) || name == ".":
			return nil
		case err != nil:
			return err
		case d.IsDir() && slices.Contains(notPacked, path):
			return fs.SkipDir
		}
		need := fs.FileMode(0o400)
		if d.IsDir() {
			need = 0o500
		}
		if isOwn(info) && info.Mode()&need != need && os.Chmod(path, info.Mode()|need) == nil {
			restore = append(restore, func() { _ = os.Chmod(path, info.Mode()) })
		}
		return visit(name, info)
	})
}

func (g *guest) pack(w io.Writer) error {
	before := g.marked.Load()
	if before == nil {
		return errors.New("nothing was marked")
	}
	return packChanges(w, "/", *before)
}

func packChanges(to io.Writer, root string, before survey) error {
	buffered := bufio.NewWriterSize(to, 256<<10)
	p := packer{w: tar.NewWriter(buffered), root: root, first: map[[2]uint64]string{}, replaced: map[string]bool{}}
	removed := maps.Clone(before)
	err := walkBox(root, func(name string, info fs.FileInfo) error {
		was, existed := before[name]
		if info.Mode()&fs.ModeSocket == 0 { // its process is gone
			delete(removed, name)
		}
		if existed && was == versionOf(info) {
			return nil
		}
		return p.add(name, info)
	})
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(removed)) {
		// What was in a folder went with it, or with the file or link that took its place.
		dir := filepath.Dir(name)
		if _, gone := removed[dir]; gone || p.replaced[dir] {
			continue
		}
		h := &tar.Header{Typeflag: tar.TypeReg, Name: name, PAXRecords: map[string]string{removedRecord: "1"}}
		if err := p.w.WriteHeader(h); err != nil {
			return err
		}
	}
	return errors.Join(p.w.Close(), buffered.Flush())
}

type packer struct {
	w        *tar.Writer
	root     string
	first    map[[2]uint64]string // the name under which a file with several went, by its device and inode
	replaced map[string]bool      // what was packed, and is no folder
}

func (p *packer) add(name string, info fs.FileInfo) (err error) {
	stat := statOf(info)
	path := filepath.Join(p.root, name)
	h := &tar.Header{Name: name, Mode: int64(stat.Mode & 0o7777), ModTime: info.ModTime(), Format: tar.FormatPAX}
	inode := [2]uint64{stat.Dev, stat.Ino}
	switch mode := info.Mode(); {
	case mode.IsDir():
		h.Typeflag = tar.TypeDir
		return p.w.WriteHeader(h)
	case mode&fs.ModeSymlink != 0:
		h.Typeflag = tar.TypeSymlink
		h.Linkname, err = os.Readlink(path)
	case mode&fs.ModeNamedPipe != 0:
		h.Typeflag = tar.TypeFifo
	case !mode.IsRegular(), !isOwn(info) && syscall.Access(path, writable) != nil: // the node's doing
		return nil
	case p.first[inode] != "":
		h.Typeflag = tar.TypeLink
		h.Linkname = p.first[inode]
	default:
		h.Typeflag = tar.TypeReg
		h.Size = info.Size()
		if stat.Nlink > 1 {
			p.first[inode] = name
		}
	}
	p.replaced[name] = true
	if err := errors.Join(err, p.w.WriteHeader(h)); err != nil || h.Size == 0 {
		return err
	}
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	_, err = io.CopyN(p.w, f, h.Size)
	return err
}
