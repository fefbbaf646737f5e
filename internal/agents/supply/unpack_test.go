package supply

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/ralph-box/ralph-box/sandbox"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type entry struct {
	tar.Header
	data string
}

func file(name, data string) entry {
	return entry{tar.Header{Typeflag: tar.TypeReg, Name: name, Mode: 0o6777, Uid: 1000, Size: int64(len(data))}, data}
}

func symlink(name, target string) entry {
	return entry{Header: tar.Header{Typeflag: tar.TypeSymlink, Name: name, Linkname: target}}
}

// plainTar stops at an entry that claims more data than it has.
func plainTar(t testing.TB, entries ...entry) []byte {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for _, e := range entries {
		must(t, w.WriteHeader(&e.Header))
		_, err := io.WriteString(w, e.data)
		must(t, err)
	}
	w.Close()
	return out.Bytes()
}

func gzipped(data []byte) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write(data)
	w.Close()
	return out.Bytes()
}

func condaPackage(t testing.TB, name string, entries ...entry) []byte {
	var out bytes.Buffer
	outer := zip.NewWriter(&out)
	inner, err := outer.Create("pkg-" + name + ".tar.zst")
	must(t, err)
	_, err = inner.Write(zstd.EncodeTo(nil, plainTar(t, entries...)))
	must(t, errors.Join(err, outer.Close()))
	return out.Bytes()
}

// unpack returns the names in the kit that a package makes, having checked all that must hold of any kit.
func unpack(t testing.TB, plain []byte) ([]string, error) {
	r := recipe{name: "claude", archives: []archive{npm("p", "1.0.0")}, program: "package/claude"}
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, r.archives[0].file()), gzipped(plain), 0o600))
	var kit bytes.Buffer
	failure := writeKit(&kit, r, dir)
	var names []string
	folders := map[string]bool{".": true}
	in := tar.NewReader(&kit)
	for h, err := in.Next(); err == nil; h, err = in.Next() {
		plainKind := slices.Contains([]byte{tar.TypeReg, tar.TypeDir, tar.TypeSymlink}, h.Typeflag)
		farLink := h.Name != "bin/claude" && (strings.Contains(h.Linkname, "/") || h.Linkname == "..")
		if !fs.ValidPath(h.Name) || !folders[path.Dir(h.Name)] || slices.Contains(names, h.Name) ||
			!plainKind || farLink || h.Mode&^0o755 != 0 || h.Uid != 0 {
			t.Fatalf("the kit holds %+v", h)
		}
		folders[h.Name] = h.Typeflag == tar.TypeDir
		names = append(names, h.Name)
	}
	marked := slices.Index(names, sandbox.KitMarker)
	if (failure == nil && marked != len(names)-1) || (failure != nil && marked >= 0) {
		t.Fatalf("after %v the kit holds %q", failure, names)
	}
	return names, failure
}

func TestAPackageBecomesAKit(t *testing.T) {
	names, err := unpack(t, plainTar(t, file("./other/claude", "x"), file("other/a/b", "y"), symlink("other/a/c", "b")))
	want := []string{
		"package", "package/claude", "package/a", "package/a/b", "package/a/c", "bin", "bin/claude", "complete",
	}
	if err != nil || !slices.Equal(names, want) {
		t.Errorf("got %q, %v", names, err)
	}
}

func TestAnOddArchiveIsRefused(t *testing.T) {
	program := file("package/claude", "x")
	huge := file("package/huge", "")
	huge.Size = maxUnpacked
	for name, c := range map[string]struct {
		entries []entry
		says    string
	}{
		"climbs":    {[]entry{program, file("package/../../x", "")}, "outside the package"},
		"absolute":  {[]entry{program, file("/etc/x", "")}, "outside the package"},
		"links far": {[]entry{program, symlink("package/l", "/etc")}, "neither a plain file"},
		"links up":  {[]entry{program, symlink("package/l", "..")}, "neither a plain file"},
		"hard link": {[]entry{
			program, {Header: tar.Header{Typeflag: tar.TypeLink, Name: "package/l", Linkname: "x"}},
		}, "neither"},
		"device": {[]entry{
			program, {Header: tar.Header{Typeflag: tar.TypeChar, Name: "package/d"}},
		}, "neither"},
		"through a link": {[]entry{program, symlink("package/l", "a"), file("package/l/x", "")},
			"also used as a folder"},
		"twice":             {[]entry{program, program}, "twice"},
		"too large":         {[]entry{program, huge}, "it holds more than"},
		"lacks the program": {[]entry{file("package/other", "")}, "does not hold package/claude"},
	} {
		if _, err := unpack(t, plainTar(t, c.entries...)); err == nil || !strings.Contains(err.Error(), c.says) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestNoArchiveMakesAnOddKit(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	name := func() string {
		parts := make([]string, 1+random.IntN(4))
		for i := range parts {
			parts[i] = []string{"package", "package", "a", "a", "bin", "complete", "..", "."}[random.IntN(8)]
		}
		return strings.Join(parts, "/")
	}
	tries := 300
	if testing.Short() {
		tries = 60
	}
	for range tries {
		_, _ = unpack(t, plainTar(t, file("package/claude", "x"), symlink(name(), name()), file(name(), "y")))
		_, _ = unpack(t, plainTar(t, file("package/claude", "x"), symlink(name(), "a"), file(name(), "y")))
	}
}

func FuzzUnpack(f *testing.F) {
	f.Add(plainTar(f, file("package/claude", "x"), symlink("package/l", "claude")))
	f.Fuzz(func(t *testing.T, plain []byte) { _, _ = unpack(t, plain) })
}
