package images

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/internal/testkit/testimage"
)

// aptBase is an image whose apt-get is the script, for tests of what ralph-box does around it.
func aptBase(t *testing.T, script string) string {
	t.Helper()
	return testimage.With(t, testimage.Spec{Programs: []string{"base64"}, Files: map[string]testimage.File{
		"/usr/bin/apt-get": {Data: "#!/bin/sh\n" + script, Mode: 0o755},
		"/etc/passwd":      {Data: "root:x:0:0::/root:/bin/sh\n", Mode: 0o644}, // as a distribution's has no uid 1000
	}})
}

func TestEnsureBuildsOnce(t *testing.T) {
	t.Parallel()
	b, progress := newBuilder(t)
	recipe := Recipe{Base: aptBase(t, `echo "$@" >>/asked`), Packages: []string{"libpq-dev"}}
	if ref, err := b.Find(t.Context(), recipe); ref != "" || err != nil {
		t.Fatalf("found %q, %v before any build", ref, err)
	}
	ref, err := b.Ensure(t.Context(), recipe)
	must(t, err)
	got := testimage.Run(t, ref, `touch ~/x /workspace/x; grep -o libpq-dev /asked; id -un`)
	if got != "libpq-dev\nagent\n" {
		t.Errorf("got %q", got)
	}
	built, err := b.api.ImageInspect(t.Context(), ref)
	must(t, err)
	if labels := built.Config.Labels; labels[Label] != "agent" || labels[ownerLabel] != b.opts.Labels[ownerLabel] {
		t.Errorf("labels: %v", labels)
	}
	progress.Reset()
	if again, err := b.Ensure(t.Context(), recipe); again != ref || progress.Len() > 0 {
		t.Errorf("second call: %q, %v, with output %q", again, err, progress)
	}
	recipe.Packages = nil
	if other, err := b.Find(t.Context(), recipe); other != "" || err != nil {
		t.Errorf("another recipe found %q, %v", other, err)
	}
}

func TestOutputThatQuotesAPasswordIsRedacted(t *testing.T) {
	t.Parallel()
	b, progress := newBuilder(t, "HTTPS_PROXY=me:hunter%402@proxy.invalid:3128")
	_, err := b.Ensure(t.Context(), Recipe{Base: aptBase(t, `echo "via $https_proxy as hunter@2"; exit 100`)})
	wantError(t, err, "proxy.invalid:3128", "--image")
	if all := err.Error() + progress.String(); strings.Contains(all, "hunter") {
		t.Errorf("the password is in:\n%s", all)
	}
}

// onWord calls do when a build prints word.
type onWord struct {
	word string
	do   func()
}

func (w onWord) Write(p []byte) (int, error) {
	if strings.Contains(string(p), w.word) {
		w.do()
	}
	return len(p), nil
}

func TestAnInterruptedBuildSaysSo(t *testing.T) {
	t.Parallel()
	b, _ := newBuilder(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	b.opts.Progress = onWord{"waiting", cancel}
	_, err := b.Ensure(ctx, Recipe{Base: aptBase(t, "echo waiting; sleep 600")})
	if !errors.Is(err, context.Canceled) || err.Error() != "interrupted while building the image" {
		t.Errorf("got %v", err)
	}
}

func TestToolchainsWithNoInstallerSayWhereToGetOne(t *testing.T) {
	b, _ := mockBuilder(t, func(w http.ResponseWriter, r *http.Request, _ string) { http.NotFound(w, r) })
	_, err := b.installer(t.Context(), true)
	wantError(t, err, "no image "+installerImage, "micromamba on PATH")
}

func TestFailedBootstrapLeavesNoBase(t *testing.T) {
	t.Parallel()
	script := `tar -c -C "${0%/*}" .; echo "E: no archive; key=$MODEL_KEY." >&2; exit 25`
	b, _ := newBuilder(t, "PATH="+tools(t, map[string]string{"mmdebstrap": script})+":/usr/bin:/bin", "MODEL_KEY=dummy")
	_, err := b.Ensure(t.Context(), Recipe{Bootstrap: true})
	wantError(t, err, "E: no archive; key=.", "Debian's archive")
	if id, err := b.id(t.Context(), b.bootstrapTag("")); id != "" || err != nil {
		t.Errorf("a base was imported: %s, %v", id, err)
	}
}

func TestBootstrapSaysWhatToInstall(t *testing.T) {
	saved := adminPath
	adminPath = nil
	defer func() { adminPath = saved }()
	b, _ := newBuilder(t, "PATH="+t.TempDir())
	_, err := b.Ensure(t.Context(), Recipe{Bootstrap: true})
	wantError(t, err, "mmdebstrap", "apt-get install mmdebstrap")
}

func TestDemoFromTheHost(t *testing.T) {
	t.Parallel()
	b, _ := newBuilder(t)
	ref, err := b.Demo(t.Context())
	must(t, err)
	if got := testimage.Run(t, ref, `git init -q /tmp/r; ls /tmp/r/.git | grep HEAD`); got != "HEAD\n" {
		t.Errorf("got %q", got)
	}
}
