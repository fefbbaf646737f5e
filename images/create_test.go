package images

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/testkit/testimage"
)

func withCreateCommand(t *testing.T, command string) map[string]string {
	sudo := map[string]testimage.File{"/usr/bin/sudo": {Data: "#!/bin/sh\nexec \"$@\"\n", Mode: 0o755}}
	return map[string]string{
		configPath: fmt.Sprintf(`{"image": %q, "containerEnv": {"WORD": "hi"}, "postCreateCommand": %q}`,
			testimage.With(t, testimage.Spec{Files: sudo}), command),
	}
}

func TestACreateCommandThatNeedsRootIsBuiltWithTheCommitsFiles(t *testing.T) {
	t.Parallel()
	b, _ := newBuilder(t)
	files := withCreateCommand(t, "sh setup.sh && touch /sealed")
	files["setup.sh"] = "set -e; sudo cp note /note; echo $WORD >made; git status >/dev/null"
	files["note"] = "first\n"
	d := plan(t, b, files, Recipe{})
	if !slices.Contains(d.Build, "create command that needs root: sh setup.sh") || d.Ref != "" {
		t.Errorf("described as %q", d.Build)
	}
	ref := ensure(t, d)
	if got := fmt.Sprint(d.Setup); got != "[[ralph-box-again sh setup.sh] [/bin/sh -c touch /sealed]]" {
		t.Errorf("setup is %s", got)
	}
	// In setup the script makes its file again, and its sudo does nothing.
	got := testimage.Run(t, ref, `test ! -e /workspace; test ! -e /sealed; cat /note; cd /tmp
		ralph-box-again 'sudo false && echo again'; ralph-box-again false 2>/dev/null`)
	if got != "first\nagain\n" {
		t.Errorf("got %q", got)
	}

	files["other"] = "not named"
	if d := plan(t, b, files, Recipe{}); d.Build != nil || d.Ref != ref {
		t.Errorf("a file that no command names needs a build: %q", d.Build)
	}
	another := project(files)
	another.Repository = "another"
	if d, err := b.Devcontainer(t.Context(), another, Recipe{}); err != nil || d.Build == nil || d.Ref != "" {
		t.Errorf("another repository gets the image that this one's files made: %v", err)
	}
	files["note"] = "second\n"
	d = plan(t, b, files, Recipe{})
	if d.Build == nil {
		t.Error("a file that the script names needs no build")
	}
	d.mayBuild = false
	_, err := d.Ensure(t.Context())
	wantError(t, err, "not approved", "again")
}

func TestACreateCommandThatFailsInTheBuildIsNamed(t *testing.T) {
	t.Parallel()
	b, _ := newBuilder(t)
	_, err := plan(t, b, withCreateCommand(t, "sudo no-such-program"), Recipe{}).Ensure(t.Context())
	wantError(t, err, "no-such-program", "`setup` and `packages`. To do without the devcontainer")
}

func TestTheWorkspacesOtherNamesAndTheVolumesPlacesExist(t *testing.T) {
	t.Parallel()
	b, _ := newBuilder(t)
	d := plan(t, b, map[string]string{configPath: `{"image": "` + testimage.Shell(t) + `", "remoteUser": "1234",
		"workspaceFolder": "/workspaces/shop", "mounts": ["target=/var/new/cache", {"target": "/etc"}]}`}, Recipe{})
	got := testimage.Run(t, ensure(t, d), `readlink /workspaces/shop; touch /var/new/cache/x; test ! -w /etc`)
	if got != "/workspace\n" || d.Build != nil {
		t.Errorf("got %q, after the build %q", got, d.Build)
	}
}

func TestTheSummaryNeedsNoEngine(t *testing.T) {
	for config, want := range map[string]string{
		`{"image": "a"}`: "{.devcontainer.json [] false false []}",

		`{"dockerComposeFile": "c.yml", "service": "a", "onCreateCommand": "sudo a"}`: "true true [b]}",

		`{"dockerComposeFile": "absent.yml", "service": "a"}`: `"absent.yml" is not in the commit`,
		`{"image": "a", "features": {"f": {}}}`:               "needs the devcontainer command",
	} {
		const services = "services: {a: {image: a}, b: {image: b}}"
		files := project(map[string]string{".devcontainer.json": config, "c.yml": services})
		s, err := SummarizeDevcontainer(files.Files, nil)
		offered := err == nil || strings.Contains(hint.Fix(err), "`devcontainer = false`")
		if !strings.Contains(fmt.Sprint(s, err), want) || !offered {
			t.Errorf("%s: got %v, %v", config, s, err)
		}
	}
	if s, err := SummarizeDevcontainer(project(nil).Files, nil); s.Path != "" || err != nil {
		t.Errorf("got %v, %v", s, err)
	}
}
