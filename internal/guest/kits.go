//go:build linux

package guest

import (
	"bytes"
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/ralph-box/ralph-box/internal/guest/link"
)

// binDir ends the PATH of every box, so that a build sees one value wherever it
// runs. It exists only in a box that has kits.
const binDir = link.VarDir + "/bin"

// searchPath is a PATH's value with the supplied programs added.
func (g *guest) searchPath(own string) string {
	return strings.Join(slices.Concat(g.first, []string{own, binDir}), ":")
}

// offer puts the kits' programs on the PATH, and notes in f what is wrong with any.
func (g *guest) offer(kits []link.Kit, f *link.Facts) error {
	if len(kits) > 0 {
		if err := removeAll(binDir); err != nil {
			return err
		}
		if err := os.Mkdir(binDir, 0o755); err != nil {
			return err
		}
	}
	for _, kit := range kits {
		dir := filepath.Join(link.KitsDir, kit.Name)
		if _, err := os.Stat(filepath.Join(dir, link.KitMarker)); err != nil {
			f.EmptyKit = true
		}
		var fs syscall.Statfs_t
		if err := syscall.Statfs(dir, &fs); err != nil || fs.Flags&syscall.MS_RDONLY == 0 {
			f.WritableKit = true
		}
		if err := os.Symlink(filepath.Join(dir, "bin", kit.Name), filepath.Join(binDir, kit.Name)); err != nil {
			return err
		}
		if kit.First {
			g.first = append(g.first, filepath.Join(dir, "bin"))
		}
	}
	return os.Setenv("PATH", g.searchPath(cmp.Or(os.Getenv("PATH"), "/usr/local/bin:/usr/bin:/bin")))
}

// findLibc reads which C library the image at root has. It runs nothing of the image's.
func findLibc(root string) link.Libc {
	find := func(patterns ...string) (paths []string) {
		for _, pattern := range patterns {
			found, _ := filepath.Glob(filepath.Join(root, pattern)) // the patterns are valid
			paths = append(paths, found...)
		}
		return paths
	}
	// Debian can hold musl too, and Alpine a libc.so.6 that is not glibc.
	if len(find("lib64/ld-linux-x86-64.so.2", "lib/ld-linux-aarch64.so.1")) > 0 {
		libraries := find("lib/*/libc.so.6", "lib64/libc.so.6", "lib/libc.so.6",
			"usr/lib/*/libc.so.6", "usr/lib*/libc.so.6")
		for _, path := range libraries {
			if version := glibcVersion(path); version != "" {
				return link.Libc{Glibc: version}
			}
		}
	}
	return link.Libc{Musl: len(find("lib/ld-musl-*")) > 0}
}

// glibcVersion reads the banner "GNU C Library (...) stable release version 2.36."
func glibcVersion(path string) string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > 64<<20 {
		return ""
	}
	data, _ := os.ReadFile(path) // a file that cannot be read has no banner
	_, rest, _ := bytes.Cut(data, []byte(" release version "))
	rest = rest[:min(len(rest), 16)]
	digits := len(rest) - len(bytes.TrimLeft(rest, "0123456789."))
	return strings.TrimSuffix(string(rest[:digits]), ".")
}
