package ralphbox

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestOnlyTwoPackagesKnowDockerAndTheLoopKnowsNoHTTP(t *testing.T) {
	const module = "github.com/ralph-box/ralph-box/"
	knowDocker := []string{"sandbox", "images", "internal/testkit/testimage"}
	out, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...").Output()
	if err != nil || !strings.Contains(string(out), module+"loop ") {
		t.Fatalf("listing the packages: %v\n%s", err, out)
	}
	for line := range strings.Lines(string(out)) {
		fields := strings.Fields(line)
		name := strings.TrimPrefix(fields[0], module)
		for _, path := range fields[1:] {
			docker := strings.HasPrefix(path, "github.com/docker/docker") && !slices.Contains(knowDocker, name)
			inLoop := strings.HasPrefix(name, "loop") && name != "loop/internal/notify" // which calls the webhook
			http := inLoop && strings.HasPrefix(path, "net/http")
			if docker || http {
				t.Errorf("%s imports %s", name, path)
			}
		}
	}
}

func TestInternalHasFewFoldersAndTheManualGivesEachALine(t *testing.T) {
	folders, dirErr := os.ReadDir("internal")
	page, pageErr := os.ReadFile("docs/architecture.md")
	if dirErr != nil || pageErr != nil || len(folders) > 20 {
		t.Fatalf("%d folders; put a new package under its owner (%v, %v)", len(folders), dirErr, pageErr)
	}
	for _, folder := range folders {
		if !strings.Contains(string(page), "\n| `"+folder.Name()+"` |") {
			t.Errorf("docs/architecture.md has no line for internal/%s", folder.Name())
		}
	}
}
