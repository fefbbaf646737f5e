//go:build slow

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
)

// TestInstalledCopiesPassTheDemo installs from a clone of the last commit, and
// then deletes the clone. It needs goreleaser, dpkg and man.
func TestInstalledCopiesPassTheDemo(t *testing.T) {
	scratch := t.TempDir()
	clone, at := filepath.Join(scratch, "clone"), func(name string) string { return filepath.Join(scratch, name) }
	sh := func(dir, script string) string {
		t.Helper()
		cmd := exec.Command("sh", "-ec", script)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "TO="+scratch, "ARCH="+runtime.GOARCH)
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v\n%s", script, err, out)
		}
		return string(out)
	}
	sh("../..", `git clone --quiet "file://$PWD" "$TO/clone"`)
	// First, while the clone has no built guest to embed.
	sh(clone, `GOBIN="$TO/go/bin" go install ./cmd/ralph-box`)
	sh(clone, `goreleaser check
		sed "/^      - \(linux\|darwin\)_/{/linux_$ARCH/!d}" .goreleaser.yaml >"$TO/one-target.yaml"
		goreleaser release --snapshot --config "$TO/one-target.yaml"
		make install DESTDIR="$TO/make" PREFIX=/usr
		cd dist
		sha256sum --check checksums.txt
		dpkg --extract ./*.deb "$TO/deb"
		mkdir "$TO/archive"
		tar -xzf ./*.tar.gz -C "$TO/archive" --strip-components=1`)
	if err := os.RemoveAll(clone); err != nil {
		t.Fatal(err)
	}

	for _, share := range []string{"deb/usr/share", "archive/share", "make/usr/share"} {
		page := sh(at(share),
			`ls bash-completion/completions/ralph-box zsh/*/_ralph-box fish/vendor_completions.d/ralph-box.fish; `+
				`man --warnings -M "$PWD/man" ralph-box`)
		contains(t, page, "--max-iterations")
		lacks(t, page, "troff:")
	}
	for _, path := range []string{
		"deb/usr/bin/ralph-box", "archive/ralph-box", "make/usr/bin/ralph-box", "go/bin/ralph-box",
	} {
		t.Run(filepath.Dir(path), func(t *testing.T) {
			p := newProject(t, "unused")
			p.must(os.RemoveAll(p.store.CacheDir())) // the harness's guest must not stand in for the copy's own
			env := p.env
			if !strings.HasPrefix(path, "go/") {
				dirs := slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), func(dir string) bool {
					_, err := os.Stat(filepath.Join(dir, "go"))
					return err == nil && dir != "/usr/bin" && dir != "/bin"
				})
				env = append(env, "PATH="+strings.Join(dirs, ":"))
			}
			installed := func(cmd *exec.Cmd) { cmd.Path, cmd.Dir, cmd.Env = at(path), t.TempDir(), env }
			t.Log(p.start([]string{"version"}, installed).wait().says("ralph-box ", runtime.GOARCH).stdout)
			if r := p.start([]string{"demo"}, installed).wait(); r.code != 0 {
				t.Error(r)
			}
		})
	}
}
