package images

import (
	"fmt"
	"io"
	"net/http"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// pulling is an engine with no images, where pull answers a pull and says whether it worked.
func pulling(pull func(http.ResponseWriter, *http.Request) bool) func(http.ResponseWriter, *http.Request, string) {
	var has atomic.Bool
	return func(w http.ResponseWriter, r *http.Request, path string) {
		switch {
		case path == "/version":
			fmt.Fprintf(w, `{"Arch":%q}`, runtime.GOARCH)
		case r.URL.Query().Get("fromSrc") == "-":
			_, _ = io.Copy(io.Discard, r.Body)
			has.Store(true)
		case path == "/images/create":
			if pull(w, r) {
				has.Store(true)
			}
		case has.Load():
			fmt.Fprint(w, `{"Id":"sha256:1"}`)
		default:
			http.NotFound(w, r)
		}
	}
}

func answering(stream string, works bool) func(http.ResponseWriter, *http.Request, string) {
	return pulling(func(w http.ResponseWriter, _ *http.Request) bool {
		fmt.Fprint(w, stream)
		return works
	})
}

func TestNamedPullsOnlyWhenMissing(t *testing.T) {
	b, progress := mockBuilder(t,
		answering(`{"status":"Downloading","id":"l1","progress":"[=>]"}{"status":"Pull complete","id":"l1"}`, true))
	must(t, b.Named(t.Context(), "team/dev:1"))
	must(t, b.Named(t.Context(), "team/dev:1"))
	if want := "Pulling team/dev:1\nl1 Pull complete\n"; progress.String() != want {
		t.Errorf("progress %q, want %q", progress, want)
	}
}

func TestFailedPulls(t *testing.T) {
	for stream, cause := range map[string]string{
		`{"status":"x"}{"errorDetail":{"message":"access denied"}}`: "could not pull it: access denied",
		`{"status":"x"}{"sta`: "unexpected EOF",
		`{"status":"x"}`:      "ended without making the image",
	} {
		b, _ := mockBuilder(t, answering(stream, false))
		wantError(t, b.Named(t.Context(), "team/dev"), cause, "docker pull team/dev")
		_, err := b.Ensure(t.Context(), Recipe{})
		wantError(t, err, cause, "image build --bootstrap")
	}
}

func TestNoPullNeverPulls(t *testing.T) {
	b, _ := mockBuilder(t, pulling(func(http.ResponseWriter, *http.Request) bool {
		t.Error("pulled")
		return false
	}))
	b.opts.NoPull = true
	wantError(t, b.Named(t.Context(), "team/dev"), "pulling is off", "docker pull")
	_, err := b.Demo(t.Context())
	must(t, err)
}

func TestBadReferenceNeverReachesTheEngine(t *testing.T) {
	b, _ := mockBuilder(t, func(_ http.ResponseWriter, _ *http.Request, path string) { t.Errorf("asked for %s", path) })
	for _, ref := range []string{"", "a b", "-x", "a/../../containers/x", "a?b", "a\nb"} {
		wantError(t, b.Named(t.Context(), ref), "is not an image reference", "name[:tag]")
	}
}

func TestRegistryAndBuildOutputIsInert(t *testing.T) {
	b, progress := mockBuilder(t,
		answering(`{"stream":"\u001b]0;t\u0007\n::error::x\n"}{"error":"no\u001b[2J"}`, false))
	err := b.Named(t.Context(), "team/dev")
	if said := progress.String() + err.Error(); strings.Contains(said, "\x1b") || strings.Contains(said, "\n::error") {
		t.Errorf("said %q", said)
	}
}

func TestDemoPullsOrFallsBack(t *testing.T) {
	silent := pulling(func(_ http.ResponseWriter, r *http.Request) bool {
		<-r.Context().Done()
		return false
	})
	for name, c := range map[string]struct {
		engine   func(http.ResponseWriter, *http.Request, string)
		patience time.Duration
		want     string
	}{
		"works":   {answering(`{}`, true), time.Hour, demoImage},
		"refused": {answering(`{"error":"no route"}`, false), time.Hour, "ralph-box-demo:"},
		"silent":  {silent, 20 * time.Millisecond, "ralph-box-demo:"},
	} {
		b, _ := mockBuilder(t, c.engine)
		b.demoPatience = c.patience
		if ref, err := b.Demo(t.Context()); !strings.HasPrefix(ref, c.want) || err != nil {
			t.Errorf("%s: got %q, %v", name, ref, err)
		}
	}
}

func TestHostProgramsAreNotSentToAnotherArchitecture(t *testing.T) {
	b, _ := mockBuilder(t, func(w http.ResponseWriter, r *http.Request, path string) {
		if path != "/version" {
			w.WriteHeader(http.StatusNotFound)
		}
		fmt.Fprint(w, `{"Arch":"mips"}`)
	})
	_, err := b.Demo(t.Context())
	wantError(t, err, "the mips engine", "registry")
}
