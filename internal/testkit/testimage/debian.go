package testimage

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/gofrs/flock"

	"github.com/ralph-box/ralph-box/internal/hostimage"
)

// Debian is plain Debian 12 with bash, git and the public CAs: no agent, no Node and no compiler.
// Its user is root. The first call on an engine needs mmdebstrap and Debian's archive, so only
// tests under a build tag may use it.
func Debian(tb testing.TB) string {
	tb.Helper()
	NeedEngine(tb)
	const ref = "ralph-box-test:debian-12"
	// Tests in several packages ask at once, and one download is enough.
	lock := flock.New(filepath.Join(os.TempDir(), "ralph-box-test-debian.lock"))
	if err := lock.Lock(); err != nil {
		tb.Fatal(err)
	}
	defer lock.Close()
	engine := store{Client(tb)}
	found, err := engine.Has(tb.Context(), ref)
	if err != nil {
		tb.Fatalf("these tests need a container engine: %v", err)
	}
	if found {
		return ref
	}

	archive := filepath.Join(tb.TempDir(), "debian.tar")
	bootstrap := exec.CommandContext(tb.Context(), "mmdebstrap",
		"--variant=minbase", "--include=bash,ca-certificates,git",
		"--dpkgopt=path-exclude=/usr/share/locale/*", "--dpkgopt=path-exclude=/usr/share/doc/*",
		"bookworm", archive)
	if out, err := bootstrap.CombinedOutput(); err != nil {
		tb.Fatalf("making a Debian image (this needs mmdebstrap): %v\n%s", err, out)
	}
	rootfs, err := os.Open(archive)
	if err != nil {
		tb.Fatal(err)
	}
	defer rootfs.Close()
	labels := map[string]string{"ralph-box.image": "test", "ralph-box.test": "image"}
	if err := engine.Import(tb.Context(), ref, rootfs, hostimage.Changes(hostimage.Spec{Labels: labels})); err != nil {
		tb.Fatal(err)
	}
	return ref
}
