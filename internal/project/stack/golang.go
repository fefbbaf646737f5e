package stack

import "strings"

var (
	goUse   = pattern(`^\s*(?:use\s+)?"?(\.[^\s"]*|\w[\w./-]*)"?\s*(?://.*)?$`)
	goEmbed = pattern(`^//go:embed\s+(?:all:)?([\w.-]+)`)
)

// goCovers reports whether a workspace lists the module.
func goCovers(above, below *part) bool {
	for _, used := range findAll(goUse, above.read("go.work")) {
		if above.path(used) == below.dir {
			return true
		}
	}
	return false
}

func planGo(p *part) {
	p.check = []string{"go test ./..."}
	if p.has("go.work") {
		p.check = []string{"go list -m -f '{{.Path}}/...' | xargs go test"}
	}
	switch {
	case !p.has("vendor/modules.txt"):
		p.setup = []string{"go mod download"}
	case strings.Count(find(goFloor, p.read(p.manifest)), ".") == 2:
		p.setup = []string{"go version"} // fetches the release that go.mod names, if the image's is older
	}
}

// embedsMissingFiles reports whether Go code in the folder embeds something that must be built first.
func embedsMissingFiles(f folder) bool {
	for _, name := range findAll(goEmbed, f.readAll("*.go")) {
		if !f.has(name) {
			return true
		}
	}
	return false
}
