//go:build slow

package images

import (
	"os"
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/internal/testkit/testimage"
)

// This downloads some 100 MB of Debian's packages for each tool.
func TestBootstrapGivesAWorkingAgentImage(t *testing.T) {
	for _, tool := range []string{"mmdebstrap", "debootstrap"} {
		t.Run(tool, func(t *testing.T) {
			searchPath := os.Getenv("PATH")
			if tool == "debootstrap" {
				searchPath = without(t, "/usr/bin", "mmdebstrap")
			}
			b, progress := newBuilder(t, "PATH="+searchPath)
			ref, err := b.Ensure(t.Context(), Recipe{Bootstrap: true, Packages: []string{"jq"}})
			if err != nil {
				t.Fatal(err)
			}
			if used := strings.Contains(progress.String(), "Base system installed"); used != (tool == "debootstrap") {
				t.Errorf("the other tool ran:\n%s", progress)
			}
			got := testimage.Run(t, ref,
				`id -un; touch ~/x /workspace/x; git init -q /tmp/r; echo '{"a":1}' | jq .a | rg 1; `+
					`bash -c ps >/dev/null`)
			if got != "agent\n1\n" {
				t.Errorf("got %q", got)
			}
			if again, err := b.Find(t.Context(), Recipe{Packages: []string{"jq"}}); again != ref {
				t.Errorf("without the switch, found %q, %v; want %s", again, err, ref)
			}
			// A package that the base lacks is installed by the build itself.
			ref, err = b.Ensure(t.Context(), Recipe{Base: b.bootstrapTag("jq"), Packages: []string{"tree"}})
			must(t, err)
			testimage.Run(t, ref, "tree --version")
		})
	}
}

// without returns a folder of links to every program of dir but one.
func without(t *testing.T, dir, name string) string {
	links := t.TempDir()
	entries, err := os.ReadDir(dir)
	must(t, err)
	for _, entry := range entries {
		if entry.Name() != name {
			must(t, os.Symlink(dir+"/"+entry.Name(), links+"/"+entry.Name()))
		}
	}
	return links
}
