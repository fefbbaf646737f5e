package service

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/internal/project/repofile"
)

const (
	maxBytes = 64 << 20
	maxFiles = 2000
)

// A Mount gives a service a copy of a file or folder of the repository. With no Source, it is an empty folder.
type Mount struct{ Source, Target string }

// A File belongs to the service's user. Path is absolute.
type File struct {
	Path       string
	Data       []byte
	Executable bool
	Folder     bool
}

// placeholders keep an empty folder in git. A database refuses a data folder that holds one.
var placeholders = []string{".gitkeep", ".keep", ".gitignore"}

// Load reads what the Mounts name into Files. A source that the repository lacks becomes an
// empty folder, as it does for Docker, and is returned.
func (s *Spec) Load(files fs.FS) (absent []string, err error) {
	c := copier{from: files}
	for _, m := range s.Mounts {
		source, err := repofile.Resolve(files, m.Source)
		switch {
		case m.Source == "":
			c.add(File{Path: m.Target, Folder: true})
		case errors.Is(err, fs.ErrNotExist):
			absent = append(absent, m.Source)
			c.add(File{Path: m.Target, Folder: true})
		case err != nil:
			return nil, err
		default:
			if err := c.copy(source, m.Target); err != nil {
				return nil, err
			}
		}
	}
	s.Files = slices.Concat(c.files, s.Files)
	return absent, nil
}

type copier struct {
	from  fs.FS
	files []File
	bytes int64
}

func (c *copier) add(f File) {
	c.files = append(c.files, f)
	c.bytes += int64(len(f.Data))
}

func (c *copier) copy(source, target string) error {
	return fs.WalkDir(c.from, source, func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		f := File{Path: target, Folder: entry.IsDir()}
		if name != source {
			f.Path = path.Join(target, strings.TrimPrefix(name, source+"/"))
			if slices.Contains(placeholders, entry.Name()) {
				return nil
			}
		}
		if !f.Folder {
			f.Data, err = repofile.ReadUpTo(c.from, name, maxBytes-c.bytes+1)
			if err != nil {
				return err
			}
			info, err := fs.Stat(c.from, name)
			if err != nil {
				return err
			}
			f.Executable = info.Mode()&0o100 != 0
		}
		c.add(f)
		if c.bytes > maxBytes || len(c.files) > maxFiles {
			return fmt.Errorf("with %q, its files are over the limit of 64 MiB or %d files", source, maxFiles)
		}
		return nil
	})
}
