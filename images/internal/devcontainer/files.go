package devcontainer

import (
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"
)

const (
	maxFileSize = 1 << 20
	maxLinks    = 40
)

// resolve returns the path that name leads to, following symbolic links only within files.
func resolve(files fs.FS, name string) (string, error) {
	outside := fmt.Errorf("%q leads out of the repository", name)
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
			return "", fmt.Errorf("%q is not in the commit: %w", name, err)
		}
		if info.Mode()&fs.ModeSymlink == 0 {
			at = next
			if !info.IsDir() && len(rest) > 0 {
				return "", fmt.Errorf("%q is not in the commit: %w", name, fs.ErrNotExist)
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

// beside resolves a path that the file at config gives relative to itself.
func beside(files fs.FS, config, name string) (string, error) {
	// A path under ${localWorkspaceFolder} has become one under the box's workspace.
	if rest, ok := strings.CutPrefix(name+"/", Workspace+"/"); ok {
		return resolve(files, path.Clean("./"+rest))
	}
	if !path.IsAbs(name) {
		name = path.Join(path.Dir(config), name)
	}
	return resolve(files, name)
}

func readFile(files fs.FS, name string) ([]byte, error) {
	name, err := resolve(files, name)
	if err != nil {
		return nil, err
	}
	f, err := files.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, maxFileSize+1))
	if len(data) > maxFileSize {
		return nil, fmt.Errorf("%q is larger than 1 MiB", name)
	}
	return data, err
}
