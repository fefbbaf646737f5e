// Package testimage gives tests container images that need no registry, assembled from the host's
// programs. Images are kept between test runs, under the label ralph-box.test=image. A test that
// cannot reach an engine fails, except under -short, where it is skipped without trying.
package testimage

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/internal/hostimage"
)

// File is a file's content and mode, or a symbolic link.
type File = hostimage.File

// Folder is a host folder to copy whole.
type Folder = hostimage.Folder

// Spec is a variant of the Shell image. Each distinct Spec costs an import and some 30 MB.
type Spec struct {
	NoGit    bool
	NoBash   bool
	Go, Node bool
	Programs []string // more of the host's compiled programs
	Folders  []Folder
	Files    map[string]File // by absolute path
	User     string
	Env      []string // NAME=value
	Volumes  []string
}

// Shell has sh, bash, git, coreutils, grep, sed, awk, curl, make and tar. Its user is root.
func Shell(tb testing.TB) string {
	tb.Helper()
	return With(tb, Spec{})
}

// NoGit is Shell without git.
func NoGit(tb testing.TB) string {
	tb.Helper()
	return With(tb, Spec{NoGit: true})
}

// Go is Shell with the host's Go toolchain, cgo off.
func Go(tb testing.TB) string {
	tb.Helper()
	return With(tb, Spec{Go: true})
}

// Node is Shell with the host's node and npm.
func Node(tb testing.TB) string {
	tb.Helper()
	return With(tb, Spec{Node: true})
}

// With returns the reference of a variant of Shell.
func With(tb testing.TB, variant Spec) string {
	tb.Helper()
	NeedEngine(tb)
	spec := hostimage.Spec{
		Repository: "ralph-box-test",
		SearchPath: os.Getenv("PATH"),
		NoGit:      variant.NoGit,
		Programs:   slices.Concat([]string{"awk", "curl", "gzip", "make", "tar"}, variant.Programs),
		Folders:    slices.Clone(variant.Folders),
		Files:      map[string]File{},
		User:       variant.User,
		Volumes:    variant.Volumes,
		Labels:     map[string]string{"ralph-box.image": "test", "ralph-box.test": "image"},
	}
	addGlibcParts(tb, &spec)
	if !variant.NoBash {
		spec.Programs = append(spec.Programs, "bash")
	}
	if variant.Go {
		addGo(tb, &spec)
	}
	if variant.Node {
		addNode(tb, &spec)
	}
	spec.Env = append(spec.Env, variant.Env...)
	for name, file := range variant.Files {
		spec.Files[name] = file
	}
	ref, err := hostimage.Ensure(tb.Context(), store{Client(tb)}, spec)
	if err != nil {
		tb.Fatalf("making a test image (these tests need a container engine): %v", err)
	}
	return ref
}

// addGlibcParts adds the libraries of glibc that the real agents load, and the host's own programs may not.
func addGlibcParts(tb testing.TB, spec *hostimage.Spec) {
	tb.Helper()
	for _, name := range []string{"libdl.so.2", "libm.so.6", "libpthread.so.0", "librt.so.1", "libutil.so.1"} {
		for _, dir := range []string{"/usr/lib/*-linux-gnu", "/usr/lib64"} {
			found, _ := filepath.Glob(filepath.Join(dir, name)) // the pattern is valid
			for _, path := range found {
				data, err := os.ReadFile(path)
				if err != nil {
					tb.Fatal(err)
				}
				spec.Files[path] = File{Data: string(data)}
			}
		}
	}
}

func addGo(tb testing.TB, spec *hostimage.Spec) {
	tb.Helper()
	root, err := exec.CommandContext(tb.Context(), "go", "env", "GOROOT").Output()
	if err != nil {
		tb.Fatalf("finding the Go toolchain: %v", err)
	}
	spec.Folders = append(spec.Folders, Folder{
		From: strings.TrimSpace(string(root)),
		To:   "/usr/local/go",
		Skip: []string{"api", "doc", "misc", "test", "src/cmd", "**/testdata", "**/*_test.go"},
	})
	for _, name := range []string{"go", "gofmt"} {
		spec.Files["/usr/bin/"+name] = File{Link: "/usr/local/go/bin/" + name}
	}
	spec.Env = append(spec.Env, "CGO_ENABLED=0", "GOTOOLCHAIN=local")
}

func addNode(tb testing.TB, spec *hostimage.Spec) {
	tb.Helper()
	npm, err := exec.LookPath("npm")
	if err == nil {
		npm, err = filepath.EvalSymlinks(npm)
	}
	if err != nil {
		tb.Fatalf("finding npm: %v", err)
	}
	const home = "/usr/lib/node_modules/npm"
	spec.Programs = append(spec.Programs, "node")
	spec.Folders = append(spec.Folders, Folder{
		From: filepath.Dir(filepath.Dir(npm)),
		To:   home,
		Skip: []string{"docs", "man"},
	})
	for _, name := range []string{"npm", "npx"} {
		spec.Files["/usr/bin/"+name] = File{Link: home + "/bin/" + name + "-cli.js"}
	}
}
