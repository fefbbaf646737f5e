//go:build extra

package e2e

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/internal/testkit/testimage"
)

func TestImageBuildOnABaseGivesAnImageThatIsNotRoot(t *testing.T) {
	t.Parallel()
	made := madeImage(t)
	p := newProject(t, "one")
	standIn := testimage.File{Data: "#!/bin/sh\n", Mode: 0o755} // or the build would go for packages
	base := testimage.With(t, testimage.Spec{
		Files: map[string]testimage.File{"/usr/bin/rg": standIn, "/usr/bin/ps": standIn, "/usr/bin/pdftoppm": standIn},
	})
	r := p.start([]string{"image", "build", "--no-agent", "--base", base}, func(c *exec.Cmd) { c.Dir = t.TempDir() }).
		wait()
	if r.code != 0 {
		t.Fatal(r)
	}
	equal(t, strings.Fields(testimage.Run(t, made(r.stdout), "id -u; test -w /workspace")), "1000")
}
