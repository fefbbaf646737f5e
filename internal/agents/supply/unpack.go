package supply

import (
	"archive/tar"
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/sandbox"
)

// Limits on what one kit's archives unpack to.
const (
	maxUnpacked = 4 << 30
	maxEntries  = 100_000
)

// kitWriter turns archives into the tar stream of a kit. It writes each header
// anew, so a kit holds only root's plain files and links to their neighbours.
type kitWriter struct {
	out     *tar.Writer
	program string
	written map[string]byte // the type of each entry
	size    int64
}

// writeKit writes the content of a kit whose archives are in dir.
func writeKit(w io.Writer, r recipe, dir string) error {
	k := &kitWriter{out: tar.NewWriter(w), program: r.program, written: map[string]byte{}}
	for _, a := range r.archives {
		unpack := k.addNPM
		if a.format == condaFormat {
			unpack = k.addConda
		}
		if err := unpack(filepath.Join(dir, a.file())); err != nil {
			return hint.Errorf("name another `version`, or use an image that has the agent",
				"cannot unpack %s: %w", a, err)
		}
	}
	if k.written[r.program] != tar.TypeReg {
		return hint.Errorf("name a `version` nearer to "+releases[r.name],
			"%s does not hold %s", r.archives[0], r.program)
	}
	var err error
	if r.node == "" {
		err = k.add(tar.Header{Typeflag: tar.TypeSymlink, Name: "bin/" + r.name, Linkname: "../" + r.program}, nil)
	} else {
		script := path.Join(sandbox.KitsDir, r.name, r.program)
		err = k.addText("bin/"+r.name, fmt.Sprintf("#!/bin/sh\nexec %s %s \"$@\"\n", r.node, script))
	}
	return errors.Join(err, k.addText(sandbox.KitMarker, r.id()+"\n"), k.out.Close())
}

func (k *kitWriter) addText(name, text string) error {
	return k.add(tar.Header{Typeflag: tar.TypeReg, Name: name, Mode: 0o755, Size: int64(len(text))},
		strings.NewReader(text))
}

func (k *kitWriter) addNPM(file string) error {
	f, err := os.Open(file)
	if err != nil {
		return err
	}
	defer f.Close()
	content, err := gzip.NewReader(f)
	if err != nil {
		return err
	}
	return k.addAll(content, func(name string) string {
		_, rest, _ := strings.Cut(name, "/") // as in npm, the top folder may have any name
		return path.Join("package", rest)
	})
}

func (k *kitWriter) addConda(file string) error {
	outer, err := zip.OpenReader(file)
	if err != nil {
		return err
	}
	defer outer.Close()
	inner, err := outer.Open("pkg-" + strings.TrimSuffix(filepath.Base(file), ".conda") + ".tar.zst")
	if err != nil {
		return err
	}
	defer inner.Close()
	content, err := zstd.NewReader(inner)
	if err != nil {
		return err
	}
	defer content.Close()
	return k.addAll(content, func(name string) string {
		library, _ := path.Match("lib/*.so.*", name) // the pattern is valid
		if library || name == "bin/node" || name == "bin/rg" {
			return "conda/" + name
		}
		return ""
	})
}

// addAll copies the entries of a tar stream to which place gives a name.
func (k *kitWriter) addAll(content io.Reader, place func(name string) string) error {
	in := tar.NewReader(content)
	for {
		h, err := in.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if h.Typeflag == tar.TypeDir || h.Typeflag == tar.TypeXGlobalHeader {
			continue
		}
		name := path.Clean(h.Name)
		if !fs.ValidPath(name) {
			return fmt.Errorf("%.200q is outside the package", h.Name)
		}
		entry := tar.Header{Typeflag: h.Typeflag, Name: place(name), Mode: 0o644}
		switch {
		case entry.Name == "":
			continue
		case h.Typeflag == tar.TypeReg:
			entry.Size = h.Size
		case h.Typeflag == tar.TypeSymlink && fs.ValidPath(h.Linkname) && !strings.Contains(h.Linkname, "/"):
			entry.Linkname = h.Linkname
		default:
			return fmt.Errorf("%.200q is neither a plain file nor a link to one beside it", h.Name)
		}
		if h.Mode&0o111 != 0 || entry.Name == k.program {
			entry.Mode = 0o755
		}
		if err := k.add(entry, in); err != nil {
			return err
		}
	}
}

// add writes an entry, after any of its folders that are new.
func (k *kitWriter) add(h tar.Header, content io.Reader) error {
	if dir := path.Dir(h.Name); dir != "." && k.written[dir] != tar.TypeDir {
		if err := k.add(tar.Header{Typeflag: tar.TypeDir, Name: dir, Mode: 0o755}, nil); err != nil {
			return err
		}
	}
	if _, taken := k.written[h.Name]; taken {
		return fmt.Errorf("%.200q is in it twice, or is also used as a folder", h.Name)
	}
	if h.Size > maxUnpacked-k.size || len(k.written) == maxEntries {
		return fmt.Errorf("it holds more than %s or %d files", megabytes(maxUnpacked), maxEntries)
	}
	k.written[h.Name] = h.Typeflag
	k.size += h.Size
	h.ModTime = time.Now()
	if err := k.out.WriteHeader(&h); err != nil || h.Size == 0 {
		return err
	}
	_, err := io.Copy(k.out, content)
	return err
}
