// Package repofile reads the files that a repository's own settings name. No name, and no symbolic link,
// leads out of the fs.FS given.
package repofile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"
)

// Workspace is where a box has the repository.
const Workspace = "/workspace"

// MaxSettings is the size of the largest file of settings that is read.
const MaxSettings = 1 << 20

const maxLinks = 40

// ErrOutside is in the error for a name that leads out of the repository.
var ErrOutside = errors.New("leads out of the repository")

// Resolve returns the path that name leads to, following symbolic links only within files.
func Resolve(files fs.FS, name string) (string, error) {
	outside := fmt.Errorf("%q %w", name, ErrOutside)
	if path.IsAbs(name) {
		return "", outside
	}
	at := "."
	rest := strings.Split(name, "/")
	for links := 0; len(rest) > 0; {
		next := path.Join(at, rest[0])
		rest = rest[1:]
		if !fs.ValidPath(next) {
			return "", outside
		}
		info, err := fs.Lstat(files, next)
		if err != nil {
			return "", missing{name, err}
		}
		if info.Mode()&fs.ModeSymlink == 0 {
			at = next
			if !info.IsDir() && len(rest) > 0 {
				return "", missing{name, fs.ErrNotExist}
			}
			continue
		}
		target, err := fs.ReadLink(files, next)
		if err != nil {
			return "", err
		}
		if path.IsAbs(target) {
			return "", outside
		}
		links++
		if links > maxLinks {
			return "", fmt.Errorf("%q is a loop of symbolic links", name)
		}
		rest = append(strings.Split(target, "/"), rest...)
	}
	return at, nil
}

type missing struct {
	name  string
	cause error
}

func (m missing) Unwrap() error { return m.cause }

func (m missing) Error() string {
	if errors.Is(m.cause, fs.ErrNotExist) {
		return fmt.Sprintf("%q is not in the commit", m.name)
	}
	return fmt.Sprintf("%q cannot be read: %v", m.name, m.cause)
}

// Join returns the path in the repository of a name that a file in dir gives. A name under Workspace
// starts at the repository's root. The result may lead outside, which Resolve then refuses.
func Join(dir, name string) string {
	if rest, ok := strings.CutPrefix(name+"/", Workspace+"/"); ok {
		return path.Clean("./" + rest)
	}
	if path.IsAbs(name) {
		return name
	}
	return path.Join(dir, name)
}

// Read returns a file of settings.
func Read(files fs.FS, name string) ([]byte, error) {
	data, err := ReadUpTo(files, name, MaxSettings+1)
	if len(data) > MaxSettings {
		return nil, fmt.Errorf("%q is larger than 1 MiB", name)
	}
	return data, err
}

// ReadUpTo returns the first bytes of a file.
func ReadUpTo(files fs.FS, name string, most int64) ([]byte, error) {
	name, err := Resolve(files, name)
	if err != nil {
		return nil, err
	}
	f, err := files.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, most))
}
