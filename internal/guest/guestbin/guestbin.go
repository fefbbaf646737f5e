// Package guestbin finds or compiles the guest for an engine's architecture.
//
// A build is named for a digest of its source, so a stale one is never used.
package guestbin

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	ralphbox "github.com/ralph-box/ralph-box"
	"github.com/ralph-box/ralph-box/internal/atomicfile"
	"github.com/ralph-box/ralph-box/internal/hint"
)

const goMod = "module github.com/ralph-box/ralph-box\n\ngo 1.26\n"

type source struct {
	path string
	data []byte
}

var sources = sync.OnceValue(func() (files []source) {
	commands, _ := fs.Glob(ralphbox.Guest, "*/*/*.go") // the patterns are valid
	link, _ := fs.Glob(ralphbox.Guest, "*/*/*/*.go")
	for _, path := range append(commands, link...) {
		if !strings.HasSuffix(path, "_test.go") {
			data, _ := ralphbox.Guest.ReadFile(path) // Glob just found it
			files = append(files, source{path, data})
		}
	}
	return files
})

// Name is the file name of this version's guest for a Go architecture.
func Name(arch string) string {
	sum := sha256.New()
	for _, f := range sources() {
		fmt.Fprintf(sum, "%s %d\n%s", f.path, len(f.data), f.data)
	}
	return fmt.Sprintf("linux-%s-%x", arch, sum.Sum(nil)[:8])
}

// Load returns the embedded guest, else one kept in cacheDir, else compiles it.
func Load(ctx context.Context, arch, cacheDir string) ([]byte, error) {
	name := Name(arch)
	if data, err := ralphbox.Guest.ReadFile("guests/" + name); err == nil {
		return data, nil
	}
	cached := filepath.Join(cacheDir, name)
	if data, err := os.ReadFile(cached); err == nil {
		return data, nil
	}
	data, err := Compile(ctx, arch)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(cacheDir, 0o700); err != nil {
		return nil, err
	}
	return data, atomicfile.Write(cached, data, 0o600)
}

// Compile builds the embedded source with the local Go.
func Compile(ctx context.Context, arch string) ([]byte, error) {
	dir, err := os.MkdirTemp("", "ralph-box-guest-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	for _, f := range append([]source{{"go.mod", []byte(goMod)}}, sources()...) {
		path := filepath.Join(dir, f.path)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return nil, err
		}
		if err := os.WriteFile(path, f.data, 0o600); err != nil {
			return nil, err
		}
	}
	cmd := exec.CommandContext(ctx, "go", "build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w",
		"-o", "guest", "./cmd/ralph-box-guest")
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "GOOS=linux", "GOARCH="+arch, "CGO_ENABLED=0", "GOFLAGS=-mod=mod", "GOWORK=off")
	if _, err := os.UserCacheDir(); err != nil && os.Getenv("GOCACHE") == "" {
		cmd.Env = append(cmd.Env, "GOCACHE="+filepath.Join(dir, "cache"), "GOPATH="+filepath.Join(dir, "path"))
	}
	if out, err := cmd.CombinedOutput(); err != nil {
		const fix = "put Go 1.26 or later on PATH once, " +
			"or install a release of ralph-box, which carries the guest ready built"
		return nil, hint.Errorf(fix,
			"cannot compile the box's guest program for linux/%s: %w %s", arch, err, out)
	}
	return os.ReadFile(filepath.Join(dir, "guest"))
}
