package git

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

const minPointerSize, maxPointerSize = 120, 1024

var lfsPointer = regexp.MustCompile(`\Aversion https://git-lfs\.github\.com/spec/v1\r?\n` +
	`oid sha256:([0-9a-f]{64})\r?\nsize ([0-9]{1,18})\r?\n?\z`)

// LFSFile is a file that a commit holds as a Git LFS pointer.
type LFSFile struct {
	Path string
	OID  string // the content's SHA-256, in hex
	Size int64

	file string // "" if the host lacks it
}

// Open streams the content from the host's LFS store.
func (f LFSFile) Open() (io.ReadCloser, error) {
	if f.file == "" {
		return nil, fmt.Errorf("the Git LFS content of %q: %w", f.Path, os.ErrNotExist)
	}
	return os.Open(f.file)
}

// collectLFS looks for pointers under each attributes file that mentions LFS.
func (m module) collectLFS(ctx context.Context, x *Extras, attributes []Entry) error {
	if len(attributes) == 0 {
		return nil
	}
	o, err := m.git.objects(ctx)
	if err != nil {
		return err
	}
	defer o.close()
	var dirs []string
	for _, e := range attributes {
		data, err := o.read(e.ID, "blob", maxMetadata)
		if err != nil {
			return fmt.Errorf("read %q: %w", e.Name, err)
		}
		if bytes.Contains(data, []byte("filter=lfs")) {
			dirs = append(dirs, strings.TrimSuffix(e.Name, ".gitattributes"))
		}
	}
	if len(dirs) == 0 {
		return nil
	}
	store, err := m.git.optional(ctx, "config", "--type=path", "--get", "lfs.storage")
	if err != nil {
		return err
	}
	if !filepath.IsAbs(store) {
		store = filepath.Join(m.gitDir, cmp.Or(store, "lfs"))
	}
	var candidates []Entry
	err = m.files(ctx, true, func(e Entry, size int64) {
		if e.IsFile() && size >= minPointerSize && size <= maxPointerSize && hasAnyPrefix(e.Name, dirs...) {
			candidates = append(candidates, e)
		}
	})
	if err != nil {
		return err
	}
	for _, e := range candidates {
		data, err := o.read(e.ID, "blob", maxPointerSize)
		if err != nil {
			return err
		}
		match := lfsPointer.FindSubmatch(data)
		if match == nil {
			continue
		}
		f := LFSFile{Path: path.Join(m.path, e.Name), OID: string(match[1])}
		f.Size, _ = strconv.ParseInt(string(match[2]), 10, 64) // 18 digits always fit
		file := filepath.Join(store, "objects", f.OID[:2], f.OID[2:4], f.OID)
		if info, err := os.Lstat(file); err == nil && info.Mode().IsRegular() && info.Size() == f.Size {
			f.file = file
			x.LFS = append(x.LFS, f)
		} else {
			x.MissingLFS = append(x.MissingLFS, f)
		}
	}
	return nil
}
