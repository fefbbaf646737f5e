//go:build linux

package guest

import (
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/ralph-box/ralph-box/internal/guest/link"
)

func (g *guest) resolve(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return filepath.Join(g.home, rest)
	}
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(link.Workspace, path)
}

// put writes the files that the host sends, in place of whatever is there.
func (g *guest) put(call *link.Call) error {
	var file *os.File
	defer func() { file.Close() }()
	for {
		kind, data, err := call.Receive()
		if err != nil {
			return err
		}
		if kind == link.KindData {
			if _, err := file.Write(data); err != nil {
				return err
			}
			continue
		}
		if file != nil {
			if err := file.Close(); err != nil {
				return err
			}
		}
		if kind == link.KindEnd {
			return nil
		}
		var header link.FileHeader
		if err := json.Unmarshal(data, &header); err != nil {
			return err
		}
		file, err = g.create(header)
		if err != nil {
			return err
		}
	}
}

func (g *guest) create(h link.FileHeader) (*os.File, error) {
	path := g.resolve(h.Path)
	if !h.Remove && !filepath.IsAbs(h.Path) && !strings.HasPrefix(h.Path, "~/") {
		if err := clearWay(filepath.Dir(h.Path)); err != nil {
			return nil, err
		}
	}
	if err := removeAll(path); err != nil || h.Remove {
		return nil, err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}
	mode := fs.FileMode(0o644)
	if h.Executable {
		mode = 0o755
	}
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
}

// clearWay removes what stands in place of a workspace folder or its parents,
// so that a commit's symlink cannot send a file elsewhere.
func clearWay(dir string) error {
	path := link.Workspace
	for name := range strings.SplitSeq(dir, "/") {
		path = filepath.Join(path, name)
		if info, err := os.Lstat(path); err != nil || !info.IsDir() {
			return removeAll(path)
		}
	}
	return nil
}

// get sends the regular files at or under each path.
func (g *guest) get(call *link.Call, paths []string) error {
	for _, asked := range paths {
		top := g.resolve(asked)
		err := filepath.WalkDir(top, func(path string, d fs.DirEntry, err error) error {
			if err != nil || !d.Type().IsRegular() {
				return nil //nolint:nilerr // what cannot be read is not there
			}
			if err := call.SendMessage(link.FileHeader{Path: asked + strings.TrimPrefix(path, top)}); err != nil {
				return err
			}
			return sendFile(call, path, link.MaxGet+1)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func sendFile(call *link.Call, path string, most int64) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	_, err = io.Copy(call.Writer(link.KindData), io.LimitReader(f, most))
	return err
}

// removeAll also removes folders whose owner took away its own permissions.
func removeAll(path string) error {
	if err := os.RemoveAll(path); !errors.Is(err, fs.ErrPermission) {
		return err
	}
	_ = filepath.WalkDir(path, func(p string, d fs.DirEntry, _ error) error {
		if d != nil && d.IsDir() {
			_ = os.Chmod(p, 0o755)
		}
		return nil
	})
	return os.RemoveAll(path)
}
