package stack

import (
	"path"
	"strings"
)

var (
	goUse        = pattern(`^\s*(?:use\s+)?"?(\.[^\s"]*|\w[\w./-]*)"?\s*(?://.*)?$`)
	goTestCall   = pattern(`(?:\bgo|GO[)}]) test (.*\./\.\.\.(?:[ \t].*)?)$`)
	goTags       = pattern(`-tags[= ](["']\w[\w, ]*["']|\w[\w,]*)(?:["'\s]|$)`)
	needsServers = pattern(`integration|e2e|acceptance`)
	goEmbed      = pattern(`^//go:embed\s+(?:all:)?(\w[\w./-]*)`)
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
	test := "go test" + buildTags(p.folder)
	p.check = []string{test + " ./..."}
	if p.has("go.work") {
		p.check = []string{"go list -m -f '{{.Path}}/...' | xargs " + test}
	}
	switch {
	case !p.has("vendor/modules.txt"):
		p.setup = []string{"go mod download"}
	case strings.Count(find(goFloor, p.read(p.manifest)), ".") == 2:
		p.setup = []string{"go version"} // fetches the release that go.mod names, if the image's is older
	}
}

// buildTags returns the flag for the tags with which CI and the Makefile mostly run the tests.
func buildTags(f folder) string {
	calls := findAll(goTestCall, strings.Join(f.repo.ci().jobs, "\n")+makefile(f))
	counts := map[string]int{}
	for _, call := range calls {
		tags := strings.ReplaceAll(strings.Trim(find(goTags, call), `"'`), " ", ",")
		counts[tags]++
	}
	for tags, count := range counts {
		if tags != "" && 2*count > len(calls) && !needsServers.MatchString(tags) {
			return " -tags " + tags
		}
	}
	return ""
}

// embedsMissingFiles reports whether Go code in or above the folder embeds something of it that must be built first.
func embedsMissingFiles(f folder) bool {
	for _, above := range f.upwards() {
		if !above.has("go.mod") && above != f {
			continue
		}
		for _, name := range findAll(goEmbed, above.readAll("*.go")) {
			if f.contains(above.path(name)) && !above.has(path.Clean(name)) {
				return true
			}
		}
	}
	return false
}
