package images

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/docker/docker/api/types/image"

	"github.com/ralph-box/ralph-box/internal/testkit/testimage"
)

const configPath = ".devcontainer/devcontainer.json"

func plan(t *testing.T, b *Builder, files map[string]string, r Recipe) *Devcontainer {
	t.Helper()
	d, err := b.Devcontainer(t.Context(), project(files), r)
	must(t, err)
	return d
}

func ensure(t *testing.T, d *Devcontainer) string {
	t.Helper()
	ref, err := d.Ensure(t.Context())
	must(t, err)
	return ref
}

func TestNoDevcontainer(t *testing.T) {
	b, _ := newBuilder(t)
	if d := plan(t, b, map[string]string{"README": ""}, Recipe{}); d != nil {
		t.Errorf("got %+v", d)
	}
}

func TestImageThatHasGitAndBashNeedsNoBuild(t *testing.T) {
	t.Parallel()
	b, progress := newBuilder(t)
	base := testimage.With(t, testimage.Spec{Files: map[string]testimage.File{"/opt/bin/claude": {Link: "/bin/true"}}})
	d := plan(t, b,
		map[string]string{configPath: `{"image": "` + base + `", "containerUser": "7", "remoteUser": "nobody",
		"containerEnv": {"A": "two\nlines $x"}, "remoteEnv": {"PATH": "${containerEnv:PATH}:/opt/bin"},
		"postCreateCommand": "make", "privileged": true}`}, Recipe{})
	if d.Build != nil || fmt.Sprint(d.Setup) != "[[/bin/sh -c make]]" || len(d.Skipped) != 1 {
		t.Errorf("got %+v", d)
	}
	got := testimage.Run(t, ensure(t, d), `id -un; printenv A; command -v claude`)
	if got != "nobody\ntwo\nlines $x\n/opt/bin/claude\n" {
		t.Errorf("got %q", got)
	}
	if progress.Len() > 0 {
		t.Errorf("something was built:\n%s", progress)
	}
}

func TestDockerfileIsBuiltFromTheCommit(t *testing.T) {
	t.Parallel()
	b, _ := newBuilder(t)
	files := map[string]string{
		configPath: `{"build": {"dockerfile": "Dockerfile", "context": "../app", "target": "dev", "args": ` +
			`{"WORD": "hi"}}}`,
		".devcontainer/Dockerfile": "FROM " + testimage.Shell(t) + ` AS dev
			ARG WORD
			COPY . /src
			RUN echo $WORD >/word
			LABEL devcontainer.metadata='[{"remoteUser":"nobody","onCreateCommand":["x"],"capAdd":["SYS_PTRACE"]}]'
			FROM dev
			RUN false`,
		"app/.dockerignore": "*.log\n!keep.log\nsub\n",
		"app/a.log":         "", "app/keep.log": "", "app/main": "", "app/sub/x": "", "application": "",
	}
	recipe := Recipe{}
	d := plan(t, b, files, recipe)
	if !slices.Contains(d.Build, "argument: WORD=hi") ||
		!slices.Contains(d.Build, "git and bash, unless the image has them") {
		t.Errorf("described as %q", d.Build)
	}
	ref := ensure(t, d)
	if got := testimage.Run(t, ref, `id -un; cat /word; ls /src`); got != "nobody\nhi\nkeep.log\nmain\n" {
		t.Errorf("got %q", got)
	}
	if fmt.Sprint(d.Setup, d.Skipped) != "[[x]] [capAdd: it would weaken the box]" {
		t.Errorf("from the image's metadata: %q, %q", d.Setup, d.Skipped)
	}

	files["application"], files["app/a.log"] = "not in the context", "ignored"
	d = plan(t, b, files, recipe)
	if d.Build != nil || ensure(t, d) != ref {
		t.Errorf("a change outside the context needs a build: %q", d.Build)
	}
	files["app/main"] = "changed"
	if plan(t, b, files, recipe).Build == nil {
		t.Error("a change in the context needs no build")
	}
}

func TestImageThatLacksGitOrBashGetsThemAfterApproval(t *testing.T) {
	t.Parallel()
	b, _ := newBuilder(t)
	apk := map[string]testimage.File{"/usr/bin/apk": {Data: "#!/bin/sh\necho \"$@\" >/asked\n", Mode: 0o755}}
	for want, spec := range map[string]testimage.Spec{
		" git\n":    {NoGit: true, Files: apk},
		" bash\n":   {NoBash: true, Files: apk},
		"nothing\n": {NoBash: true},
	} {
		d := plan(t, b, map[string]string{configPath: `{"image": "` + testimage.With(t, spec) + `"}`}, Recipe{})
		got := testimage.Run(t, ensure(t, d), "cat /asked || echo nothing")
		if !strings.Contains(got, want) || (d.Build == nil) != (spec.Files == nil) {
			t.Errorf("the build %q asked for %q, want %q", d.Build, got, want)
		}
	}
}

func TestADevcontainersBuildGetsOnlyAProxyThatNeedsNoPassword(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	must(t, os.Mkdir(home+"/.docker", 0o700))
	must(t, os.WriteFile(home+"/.docker/config.json", []byte(`{"proxies": {"default": {
		"httpProxy": "http://open.invalid:3128", "httpsProxy": "http://me:hunter2@closed.invalid:3128"}}}`), 0o600))
	b, _ := newBuilder(t, "HOME="+home, "HTTP_PROXY=http://hosts-own.invalid")
	d := plan(t, b, map[string]string{
		configPath:                 `{"dockerFile": "Dockerfile"}`,
		".devcontainer/Dockerfile": "FROM " + testimage.Shell(t) + "\nRUN echo \"$http_proxy|$https_proxy\" >/seen",
	}, Recipe{})
	if got := testimage.Run(t, ensure(t, d), `cat /seen; echo "$http_proxy"`); got != "http://open.invalid:3128|\n\n" {
		t.Errorf("got %q", got)
	}
}

func TestEnsureRunsNoBuildThatWasNotDescribed(t *testing.T) {
	t.Parallel()
	b, _ := newBuilder(t)
	files := map[string]string{
		configPath: `{"dockerFile": "Dockerfile"}`, ".devcontainer/Dockerfile": "FROM " + testimage.Shell(t),
	}
	first := plan(t, b, files, Recipe{})
	ensure(t, first)
	d := plan(t, b, files, Recipe{})
	_, err := b.api.ImageRemove(t.Context(), b.tag(kindDevcontainer, d.config.Build.Source, "", "map[]", ""),
		image.RemoveOptions{})
	must(t, err)
	_, err = d.Ensure(t.Context())
	wantError(t, err, "not approved", "again")
}

func TestMissingToolIsNamedBeforeApproval(t *testing.T) {
	b, _ := newBuilder(t, "PATH="+t.TempDir())
	_, err := b.Devcontainer(t.Context(),
		project(map[string]string{configPath: `{"image": "absent", "features": {"example.com/f:1": {}}}`}), Recipe{})
	wantError(t, err, "has features, so it needs the devcontainer command", "@devcontainers/cli")
	_, err = b.Devcontainer(t.Context(), project(map[string]string{
		configPath: `{"dockerFile": "D"}`, ".devcontainer/D": "FROM scratch\nCOPY --chmod=755 a b"}), Recipe{})
	wantError(t, err, "uses --chmod, so it needs the docker command", "buildx")
}

func TestToolIsNotFoundThroughARelativePath(t *testing.T) {
	t.Chdir(filepath.Dir(tools(t, map[string]string{"docker": ""})))
	b, _ := newBuilder(t, "PATH=001")
	_, err := b.needTool("docker", "this")
	wantError(t, err, "not on PATH", "")
}

// recorder is the start of a stand-in tool: it notes its arguments and environment beside itself.
const recorder = `here=${0%/*}; echo "$*" >"$here/args"; env >"$here/env"; ls -A "$DOCKER_CONFIG" >"$here/config"
`

func recorded(t *testing.T, dir, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(dir, name))
	must(t, err)
	return string(data)
}

func TestBuildKitDockerfileGoesToDocker(t *testing.T) {
	t.Parallel()
	dir := tools(t, map[string]string{"docker": recorder + `tar -t >"$here/files"; echo "ERROR: no buildx"; exit 1`})
	b, _ := newBuilder(t, "PATH="+dir+":/usr/bin:/bin")
	_, err := plan(t, b, map[string]string{
		configPath: `{"build": {"dockerfile": "D", "target": "dev", "args": {"A": "${localEnv:HOME}"}, ` +
			`"options": ["--network=host"]}}`,
		".devcontainer/D": "FROM scratch\nRUN --mount=type=cache,target=/c true", "other": "",
	}, Recipe{}).Ensure(t.Context())
	wantError(t, err, "ERROR: no buildx", "buildx plugin")
	args := recorded(t, dir, "args")
	if !strings.Contains(args, " --file=D --target=dev ") || !strings.Contains(args, " --build-arg=A= ") ||
		strings.Contains(args, "network") {
		t.Errorf("arguments: %s", args)
	}
	if got := recorded(t, dir, "files"); got != "devcontainer.json\nD\n" {
		t.Errorf("context: %q", got)
	}
}

func TestFeaturesToolGetsACleanedConfigAndEnvironment(t *testing.T) {
	t.Parallel()
	dir := tools(t, map[string]string{"docker": "", "devcontainer": recorder + `cp "$5" "$here/json"
		(cd "$3"; find . -type f | sort) >"$here/files"
		while [ ! -e "$here/built" ]; do echo "$7" >"$here/name.tmp"; mv "$here/name.tmp" "$here/name"; ` +
		`sleep 0.05; done`})
	home := t.TempDir()
	must(t, os.MkdirAll(home+"/.docker/cli-plugins", 0o700))
	must(t, os.WriteFile(home+"/.docker/config.json", []byte("{}"), 0o600))
	b, _ := newBuilder(t, "PATH="+dir+":/usr/bin:/bin", "HOME="+home, "ANTHROPIC_API_KEY=canary")
	files := map[string]string{
		configPath: `{"image": "` + testimage.Shell(t) +
			`", "features": {"./f": {"token": "${localEnv:ANTHROPIC_API_KEY}"}},
			"initializeCommand": "canary", "mounts": ["canary"], "runArgs": ["canary"], "remoteUser": "nobody"}`,
		".devcontainer/f/install.sh": "", ".devcontainer/other/devcontainer.json": "canary", "src": "",
	}
	d := plan(t, b, files, Recipe{})
	go playFeaturesBuild(t, b, dir)
	if got := testimage.Run(t, ensure(t, d), "id -un; echo $FEATURE"); got != "nobody\nadded\n" {
		t.Errorf("got %q", got)
	}
	seen := recorded(t, dir, "json") + recorded(t, dir, "env")
	if strings.Contains(seen, "canary") ||
		strings.Contains(seen, home) ||
		!strings.Contains(seen, `"features":{"./f":{"token":""}}`) {
		t.Errorf("the tool saw:\n%s", seen)
	}
	got := recorded(t, dir, "files") + recorded(t, dir, "config")
	if got != "./"+configPath+"\n./.devcontainer/f/install.sh\ncli-plugins\n" {
		t.Errorf("the tool's files: %q", got)
	}
	if again := plan(t, b, files, Recipe{}); again.Build != nil {
		t.Errorf("needs a second build: %q", again.Build)
	}
}

// playFeaturesBuild makes the image that the stand-in tool in dir was asked for.
func playFeaturesBuild(t *testing.T, b *Builder, dir string) {
	for t.Context().Err() == nil {
		name, err := os.ReadFile(filepath.Join(dir, "name"))
		if err != nil {
			time.Sleep(10 * time.Millisecond)
			continue
		}
		to := strings.TrimSpace(string(name))
		err = b.configure(t.Context(), strings.TrimSuffix(to, "-out"), to, "", []string{"FEATURE=added"})
		if err := errors.Join(err, os.WriteFile(filepath.Join(dir, "built"), nil, 0o600)); err != nil {
			t.Error(err)
		}
		return
	}
}
