package images

import (
	"archive/tar"
	"bytes"
	"context"
	"crypto/rand"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/filters"
	"github.com/docker/docker/api/types/image"

	"github.com/ralph-box/ralph-box/internal/endpoint"
	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/testkit/testimage"
)

const ownerLabel = "ralph-box.owner"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, cause, fix string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), cause) || !strings.Contains(hint.Fix(err), fix) {
		t.Fatalf("got %v (fix %q); want %q (fix %q)", err, hint.Fix(err), cause, fix)
	}
}

// newBuilder returns a Builder on the real engine that never pulls, with an owner of its own.
// What it makes is removed when the test ends.
func newBuilder(t *testing.T, environ ...string) (*Builder, *bytes.Buffer) {
	t.Helper()
	testimage.NeedEngine(t)
	engine, err := endpoint.Resolve(os.Getenv)
	must(t, err)
	owner, progress := "test-"+rand.Text(), &bytes.Buffer{}
	b, err := New(engine.Dial, Options{
		Labels: map[string]string{ownerLabel: owner}, Progress: progress, NoPull: true,
		Environ: engine.Environ(environ),
	})
	must(t, err)
	t.Cleanup(func() {
		ctx, owned := context.Background(), filters.NewArgs(filters.Arg("label", ownerLabel+"="+owner))
		left, err := b.api.ContainerList(ctx, container.ListOptions{All: true, Filters: owned})
		if len(left) > 0 || err != nil {
			t.Errorf("containers left: %v, %v", left, err)
		}
		made, _ := b.api.ImageList(ctx, image.ListOptions{Filters: owned})
		for _, m := range made {
			for _, ref := range append(m.RepoTags, m.ID) {
				_, _ = b.api.ImageRemove(ctx, ref, image.RemoveOptions{PruneChildren: true})
			}
		}
		b.Close()
	})
	return b, progress
}

// mockBuilder returns a Builder on an engine that is the handler, which sees paths without the
// API version.
func mockBuilder(
	t *testing.T, handler func(w http.ResponseWriter, r *http.Request, path string),
) (*Builder, *bytes.Buffer) {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Api-Version", "1.41")
		if r.URL.Path != "/_ping" {
			handler(w, r, strings.TrimPrefix(r.URL.Path, "/v1.41"))
		}
	}))
	t.Cleanup(server.Close)
	progress := &bytes.Buffer{}
	b, err := New(func(ctx context.Context) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", server.Listener.Addr().String())
	}, Options{Progress: progress})
	must(t, err)
	t.Cleanup(func() { b.Close() })
	return b, progress
}

// project is a commit of the files. Content that begins "-> " is a symbolic link.
func project(files map[string]string) Project {
	tree := fstest.MapFS{}
	for name, text := range files {
		tree[name] = &fstest.MapFile{Data: []byte(text), Mode: 0o644}
		if target, ok := strings.CutPrefix(text, "-> "); ok {
			tree[name] = &fstest.MapFile{Data: []byte(target), Mode: fs.ModeSymlink}
		}
	}
	return Project{Files: tree, Archive: func(_ context.Context, w io.Writer) error {
		tw := tar.NewWriter(w)
		if err := tw.AddFS(tree); err != nil {
			return err
		}
		return tw.Close()
	}}
}

// tools returns a folder of shell scripts, for the front of a PATH.
func tools(t *testing.T, scripts map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, script := range scripts {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\nset -e\n"+script), 0o755))
	}
	return dir
}
