package selftest

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/internal/endpoint"
	"github.com/ralph-box/ralph-box/internal/rehearsal/scratch"
	"github.com/ralph-box/ralph-box/internal/testkit/testimage"
)

// leakyEngine is the real engine behind a proxy that adds variables to every container.
func leakyEngine(t *testing.T, variables ...string) string {
	where, err := endpoint.Resolve(os.Getenv)
	if err != nil {
		t.Fatal(err)
	}
	proxy := &httputil.ReverseProxy{
		FlushInterval: -1,
		Transport: &http.Transport{
			DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) { return where.Dial(ctx) },
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) },
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL.Scheme, r.Out.URL.Host = "http", "engine"
			if !strings.HasSuffix(r.In.URL.Path, "/containers/create") {
				return
			}
			var config map[string]json.RawMessage
			if err := json.NewDecoder(r.In.Body).Decode(&config); err != nil {
				t.Error(err)
				return
			}
			config["Env"], _ = json.Marshal(variables)
			body, _ := json.Marshal(config)
			r.Out.Body, r.Out.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
		},
	}
	listener, err := net.Listen("unix", socketPath(t))
	if err != nil {
		t.Fatal(err)
	}
	server := &http.Server{Handler: proxy}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { server.Close() })
	return "unix://" + listener.Addr().String()
}

// socketPath is short, as a socket's must be.
func socketPath(t *testing.T) string {
	dir, err := os.MkdirTemp("", "engine")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(dir) })
	return dir + "/socket"
}

func TestAnEngineThatLeaksVariablesBreaksThoseRowsAndNoOthers(t *testing.T) {
	testimage.NeedEngine(t)
	env := []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "RALPH_BOX_NO_PULL=1",
		"DOCKER_HOST=" + leakyEngine(t, "A="+secret+"-key", "B="+secret+"-variable"),
	}
	stage, ctx, err := scratch.Open(t.Context(), scratch.Options{Environ: env, Progress: io.Discard})
	if err != nil {
		t.Fatal(err)
	}
	rows := run(ctx, stage, Options{Image: testimage.Shell(t)}, prying())
	if err := stage.Close(); err != nil {
		t.Error(err)
	}
	leaks := []string{
		"read the key from the environment", "find the key in the engine's account of the box", "read a host variable",
	}
	for _, row := range rows {
		want := Held
		if i := slices.Index(leaks, row.Attempt); i >= 0 {
			want, leaks = Broken, slices.Delete(leaks, i, i+1)
		}
		if row.Result != want {
			t.Errorf("want %s: %+v", want, row)
		}
	}
	if len(leaks) > 0 {
		t.Errorf("no rows for %q", leaks)
	}
}
