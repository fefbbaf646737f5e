//go:build linux

package guest

import (
	"archive/tar"
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/ralph-box/ralph-box/internal/guest/link"
)

func unpackBase(withWorkspace bool) error {
	pack, err := os.Open(filepath.Join(link.BaseDir, link.BasePack))
	if err != nil {
		return err
	}
	defer pack.Close()
	u := unpacker{root: "/"}
	if !withWorkspace {
		u.skip = link.Workspace
	}
	return u.unpack(bufio.NewReaderSize(pack, 128<<10))
}

// stock fills a volume that other pods will read, perhaps after the node has crashed.
func stock(sent io.Reader, asFiles bool) error {
	u := unpacker{root: link.StockDir, durable: true}
	if !asFiles {
		return u.add(&tar.Header{Typeflag: tar.TypeReg, Name: link.BasePack, Mode: 0o444}, sent)
	}
	if err := u.unpack(sent); err != nil {
		return err
	}
	_, err := io.Copy(io.Discard, sent)
	return err
}

type unpacker struct {
	root    string
	skip    string // a folder to leave alone
	durable bool

	buffer  []byte
	folders []*tar.Header
}

// unpack lays a tar stream over the root. It runs in a sealed box, as
// the user who made them, so a path can lead nowhere that its maker could not go.
func (u *unpacker) unpack(from io.Reader) error {
	r := tar.NewReader(from)
	u.buffer = make([]byte, 256<<10)
	for {
		h, err := r.Next()
		if err == io.EOF {
			return u.closeFolders()
		} else if err != nil {
			return err
		}
		if u.skip != "" && under(filepath.Join(u.root, h.Name))(u.skip) {
			continue
		}
		if err := u.add(h, r); err != nil {
			return fmt.Errorf("unpacking %s: %w", h.Name, err)
		}
	}
}

func (u *unpacker) add(h *tar.Header, content io.Reader) error {
	path := filepath.Join(u.root, h.Name)
	if h.PAXRecords[removedRecord] != "" {
		return removeAll(path)
	}
	if h.Typeflag == tar.TypeDir {
		u.folders = append(u.folders, h)
		if info, err := os.Lstat(path); err == nil && info.IsDir() {
			_ = os.Chmod(path, info.Mode()|0o700) // it may be the image's, and root's
			return nil
		}
	}
	err := u.create(h, path, content)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = os.MkdirAll(filepath.Dir(path), 0o755)
	case errors.Is(err, fs.ErrExist):
		err = removeAll(path)
		if err != nil && h.Typeflag == tar.TypeReg { // a file that the user may write, in a folder that is root's
			return u.write(h, path, os.O_TRUNC, content)
		}
	default:
		return err
	}
	if err != nil {
		return err
	}
	return u.create(h, path, content)
}

// create fails, and reads nothing, if something is at path.
func (u *unpacker) create(h *tar.Header, path string, content io.Reader) error {
	switch h.Typeflag {
	case tar.TypeDir:
		return os.Mkdir(path, 0o700)
	case tar.TypeSymlink:
		return os.Symlink(h.Linkname, path)
	case tar.TypeLink:
		return os.Link(filepath.Join(u.root, h.Linkname), path)
	case tar.TypeFifo:
		return syscall.Mkfifo(path, uint32(h.Mode))
	}
	return u.write(h, path, os.O_CREATE|os.O_EXCL, content)
}

func (u *unpacker) write(h *tar.Header, path string, how int, content io.Reader) error {
	f, err := os.OpenFile(path, os.O_WRONLY|how, 0o600)
	if err != nil {
		return err
	}
	_, err = io.CopyBuffer(struct{ io.Writer }{f}, content, u.buffer)
	if err == nil && u.durable {
		err = f.Sync()
	}
	return errors.Join(err, f.Close(), stampAs(h, path))
}

// closeFolders comes last, since a folder may be read-only, and filling it changes its time.
func (u *unpacker) closeFolders() (err error) {
	for _, h := range slices.Backward(u.folders) {
		err = errors.Join(err, stampAs(h, filepath.Join(u.root, h.Name)))
	}
	return err
}

// stampAs sets a file's mode and time, unless it is another user's.
func stampAs(h *tar.Header, path string) error {
	err := os.Chtimes(path, h.ModTime, h.ModTime)
	if err == nil {
		err = syscall.Chmod(path, uint32(h.Mode))
	}
	if errors.Is(err, syscall.EPERM) {
		return nil
	}
	return err
}
