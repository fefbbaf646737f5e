package images

import (
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/internal/testimage"
)

func TestEnsureBuildsOnceWithToolchainsAndPackages(t *testing.T) {
	t.Parallel()
	b, progress := newBuilder(t)
	recipe := Recipe{Base: standInBase(t), Packages: []string{"libpq-dev"}, Toolchains: []Toolchain{
		{"go", "1.26"}, {"node", "20"}, {"pnpm", "9.1.0"}, {"yarn", "4.1.0"}, {"python", "3.12"}, {"rust", "1.80"},
	}}
	if ref, err := b.Find(t.Context(), recipe); ref != "" || err != nil {
		t.Fatalf("found %q, %v before any build", ref, err)
	}
	ref, err := b.Ensure(t.Context(), recipe)
	must(t, err)
	got := testimage.Run(t, ref, `id -un; touch ~/x /workspace/x; go; node; pnpm; yarn; uv; python; cargo; cat /calls
		[ -L /usr/local/bin/python ] || echo python is no link; [ -e /tmp/left-by-root ] || echo nothing is left`)
	for _, want := range []string{
		"agent\ngo\nnode\npnpm\nyarn\nuv\npython\ncargo\n",
		"ripgrep procps build-essential gcc libatomic1 libc6-dev libpq-dev pkg-config\n",
		"/go1.26.0.linux-", "/node-v20.11.1-linux-", " pnpm@9.1.0\n", " @yarnpkg/cli-dist@4.1.0\n",
		"/opt/python 3.12\n", "--default-toolchain 1.80\n",
		"python is no link\n", "nothing is left\n",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in:\n%s", want, got)
		}
	}
	built, err := b.api.ImageInspect(t.Context(), ref)
	must(t, err)
	if labels := built.Config.Labels; labels[Label] != "agent" || labels[ownerLabel] != b.opts.Labels[ownerLabel] {
		t.Errorf("labels: %v", labels)
	}
	if !strings.Contains(progress.String(), "Installing go 1.26.0\n") {
		t.Errorf("progress:\n%s", progress)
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

func TestFailedBuildSaysWhy(t *testing.T) {
	t.Parallel()
	b, _ := newBuilder(t)
	_, err := b.Ensure(t.Context(), Recipe{Base: standInBase(t), Packages: []string{"no-such-package"}})
	wantError(t, err, "exited with status 100\n", "package names")
	wantError(t, err, "Unable to locate package no-such-package", "")
}

func TestDownloadWithTheWrongChecksumFailsTheBuild(t *testing.T) {
	t.Parallel()
	b, _ := newBuilder(t)
	_, err := b.Ensure(t.Context(), Recipe{Base: standInBase(t), Toolchains: []Toolchain{{"go", "1.21.6"}}})
	wantError(t, err, "checksum did NOT match", "")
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
