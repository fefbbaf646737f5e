//go:build realagents

package images

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/docker/docker/api/types/image"

	"github.com/ralph-box/ralph-box/internal/testkit/testimage"
)

// realDevcontainer returns a folder for PATH with npm's devcontainer command. Whatever that would ask of
// the network goes to a proxy of the test's, and fails the test.
func realDevcontainer(t *testing.T) string {
	prefix := t.TempDir()
	install := exec.CommandContext(t.Context(),
		"npm", "install", "--silent", "--ignore-scripts", "--prefix", prefix, "@devcontainers/cli@0.91")
	if out, err := install.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("the devcontainer command asked for %s", r.Host)
		w.WriteHeader(http.StatusForbidden)
	}))
	t.Cleanup(proxy.Close)
	// BuildKit would pull the image of a Dockerfile syntax.
	return tools(t, map[string]string{"devcontainer": fmt.Sprintf(
		`http_proxy=%s https_proxy=%[1]s exec %s/node_modules/.bin/devcontainer "$@" --buildkit never`,
		proxy.URL, prefix)})
}

func TestRealImageGetsItsFeaturesFromTheDevcontainerCommand(t *testing.T) {
	t.Parallel()
	b, progress := newBuilder(t, "PATH="+realDevcontainer(t)+":"+os.Getenv("PATH"))
	files := map[string]string{
		configPath: `{"dockerComposeFile": "compose.yml", "service": "app", "postCreateCommand": "file's",
			"features": {"./greeter": {"words": ["good", "day"]}, "./after": {}}}`,
		".devcontainer/compose.yml": "services: {app: {user: nobody, image: '" + testimage.Debian(t) + "'}}",
		".devcontainer/greeter/devcontainer-feature.json": `{"id": "greeter", "version": "1.0.0", "privileged": true,
			"options": {"words": {"type": "string", "default": "hello"}},
			"containerEnv": {"GREETER": "/greeting"}, "onCreateCommand": "feature's"}`,
		".devcontainer/greeter/install.sh": "#!/bin/sh\necho \"$WORDS $_REMOTE_USER\" >/greeting\n",
		".devcontainer/after/devcontainer-feature.json": `{"id": "after", "version": "1.0.0",
			"installsAfter": ["./greeter"]}`,
		".devcontainer/after/install.sh": "#!/bin/sh\necho after >>/greeting\n",
	}
	d := plan(t, b, files, Recipe{})
	ref, err := d.Ensure(t.Context())
	if err != nil {
		t.Fatalf("%v\n%s", err, progress)
	}
	if got := testimage.Run(t, ref, "id -un; cat $GREETER"); got != "nobody\ngood,day nobody\nafter\n" {
		t.Errorf("got %q", got)
	}
	const want = "[[/bin/sh -c feature's] [/bin/sh -c file's]] [privileged: it would weaken the box]"
	if got := fmt.Sprint(d.Setup, d.Skipped); got != want {
		t.Errorf("got %s", got)
	}
	if again := plan(t, b, files, Recipe{}); again.Ref != ref {
		t.Errorf("needs a second build: %q", again.Build)
	}

	files[".devcontainer/after/install.sh"] = "#!/bin/sh\necho cannot install; exit 1\n"
	_, err = plan(t, b, files, Recipe{}).Ensure(t.Context())
	wantError(t, err, "cannot install", "devcontainer = false")

	all, err := b.api.ImageList(t.Context(), image.ListOptions{})
	must(t, err)
	for _, left := range all {
		names := fmt.Sprint(left.RepoTags)
		if strings.Contains(names, featureContent) || strings.Contains(names, "vsc-") {
			t.Errorf("left behind: %s", names)
		}
	}
}
