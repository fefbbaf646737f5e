package hostimage

import (
	"archive/tar"
	"bufio"
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"
)

// tree is an image's files by absolute path.
type tree map[string]entry

type entry struct {
	kind     byte // a tar type flag
	mode     int64
	data     string // inline content, or a link's target
	source   string // the real path of a host file
	size     int64
	modified int64
}

func newTree() tree {
	t := tree{"/bin": {kind: tar.TypeSymlink, mode: 0o777, data: "usr/bin"}}
	t.addDir("/tmp", 0o1777)
	t.addDir("/var/tmp", 0o1777)
	t.addDir("/root", 0o755)
	t.addDir("/home", 0o755)
	return t
}

// inImage is where a path ends up, given that /bin is a link to /usr/bin.
func inImage(name string) string {
	name = path.Join("/", name)
	if strings.HasPrefix(name, "/bin/") {
		return "/usr" + name
	}
	return name
}

func (t tree) add(name string, e entry) {
	name = inImage(name)
	t[name] = e
	for dir := path.Dir(name); dir != "/"; dir = path.Dir(dir) {
		if _, ok := t[dir]; ok {
			return
		}
		t[dir] = entry{kind: tar.TypeDir, mode: 0o755}
	}
}

func (t tree) addDir(name string, mode int64) { t.add(name, entry{kind: tar.TypeDir, mode: mode}) }

func (t tree) addData(name string, f File) {
	if f.Link != "" {
		t.add(name, entry{kind: tar.TypeSymlink, mode: 0o777, data: f.Link})
		return
	}
	t.add(name, entry{kind: tar.TypeReg, mode: cmp.Or(f.Mode, 0o644), data: f.Data, size: int64(len(f.Data))})
}

// addHostFile makes the copy readable by every user, and never set-uid.
func (t tree) addHostFile(source, name string) error {
	source, err := filepath.EvalSymlinks(source)
	if err != nil {
		return err
	}
	info, err := os.Stat(source)
	if err != nil {
		return err
	}
	mode := int64(0o644)
	if info.Mode()&0o111 != 0 {
		mode = 0o755
	}
	t.add(name, entry{
		kind: tar.TypeReg, mode: mode, source: source, size: info.Size(), modified: info.ModTime().UnixNano(),
	})
	return nil
}

func (t tree) addFolder(folder Folder) error {
	root, err := filepath.EvalSymlinks(folder.From)
	if err != nil {
		return err
	}
	return fs.WalkDir(os.DirFS(root), ".", func(rel string, d fs.DirEntry, err error) error {
		if err != nil {
			return fmt.Errorf("reading %s: %w", root, err)
		}
		skip := slices.ContainsFunc(folder.Skip, func(pattern string) bool {
			return doublestar.MatchUnvalidated(pattern, rel)
		})
		source := filepath.Join(root, rel)
		name := path.Join(folder.To, rel)
		switch {
		case skip && d.IsDir():
			return fs.SkipDir
		case skip:
		case d.IsDir():
			t.addDir(name, 0o755)
		case d.Type() == fs.ModeSymlink:
			target, err := os.Readlink(source)
			t.addData(name, File{Link: target})
			return err
		case d.Type().IsRegular():
			return t.addHostFile(source, name)
		}
		return nil
	})
}

func (t tree) describe(w io.Writer) {
	for _, name := range slices.Sorted(maps.Keys(t)) {
		fmt.Fprintf(w, "%q %#v\n", name, t[name])
	}
}

// writeTar stores each host file once; its other names are hard links.
func (t tree) writeTar(w io.Writer) error {
	buffered := bufio.NewWriterSize(w, 1<<16)
	tw := tar.NewWriter(buffered)
	stored := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(t)) {
		e := t[name]
		header := &tar.Header{
			Name: name[1:], Typeflag: e.kind, Mode: e.mode, Size: e.size, ModTime: time.Unix(946684800, 0),
		}
		if first, ok := stored[e.source]; ok {
			header.Typeflag = tar.TypeLink
			header.Linkname = first
			header.Size = 0
		} else if e.source != "" {
			stored[e.source] = header.Name
		}
		if e.kind == tar.TypeSymlink {
			header.Linkname = e.data
		}
		if err := tw.WriteHeader(header); err != nil {
			return err
		}
		if header.Typeflag == tar.TypeReg {
			if err := e.copyTo(tw); err != nil {
				return fmt.Errorf("copying %s: %w", name, err)
			}
		}
	}
	if err := tw.Close(); err != nil {
		return err
	}
	return buffered.Flush()
}

func (e entry) copyTo(w io.Writer) error {
	if e.source == "" {
		_, err := io.WriteString(w, e.data)
		return err
	}
	f, err := os.Open(e.source)
	if err != nil {
		return err
	}
	defer f.Close()
	_, err = io.Copy(w, f)
	return err
}
