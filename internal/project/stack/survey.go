package stack

import (
	"path"
	"slices"
	"strings"
)

const (
	maxFolders = 5000 // that are listed, nearest the root first
	maxDepth   = 4    // of a part's folder
	maxParts   = 500  // that are read
)

var (
	// Nothing in these folders is the project's own work.
	foreignFolders = strings.Fields(`node_modules vendor vendored third_party third-party thirdparty 3rdparty deps
		external venv site-packages bower_components Pods target dist obj testdata fixtures __fixtures__`)
	// A manifest in these is not the product's. Nor are their sources, unless a package is merely so named.
	asideFolders = strings.Fields(`example examples sample samples demo demos doc docs documentation website
		bench benches benchmark benchmarks perf-testing fuzz playground playgrounds templates template
		scripts tools hack build static public`)
	// A manifest in these belongs to a test.
	testFolders = strings.Fields(`test tests __tests__ spec specs testing e2e integration integration_test
		integration-tests acceptance`)
	// What a manifest in these builds needs a phone's SDK.
	phoneFolders = []string{"android", "ios"}
)

// A survey is what one walk of the repository found.
type survey struct {
	parts   []*part
	sources map[*row][]string // paths
	others  map[string]int    // how many source files each language without a row has
}

// A place is a folder that is still to be listed.
type place struct {
	folder
	depth   int
	isAside bool // or lies in one that is
	isTests bool
}

func takeSurvey(repo *repository) survey {
	s := survey{sources: map[*row][]string{}, others: map[string]int{}}
	queue := []place{{folder: repo.root()}}
	for i := 0; i < len(queue) && i < maxFolders; i++ {
		here := queue[i]
		if here.depth > 0 && here.has(".git", "pyvenv.cfg") {
			continue
		}
		s.findParts(here)
		for _, entry := range here.entries() {
			name := entry.Name()
			switch {
			case strings.HasPrefix(name, "."):
			case !entry.IsDir():
				s.count(here, name)
			case !slices.Contains(foreignFolders, name):
				queue = append(queue, here.enter(name))
			}
		}
	}
	return s
}

func (p place) enter(name string) place {
	lower := strings.ToLower(name)
	// Java's packages are folders, and com/example is the commonest of them.
	inPackage := strings.Contains("/"+p.dir+"/", "/src/") && p.depth > 1
	isTests := p.isTests || slices.Contains(testFolders, lower)
	isAside := slices.Contains(asideFolders, lower) || slices.Contains(phoneFolders, lower) ||
		strings.HasPrefix(name, "_")
	return place{p.sub(name), p.depth + 1, p.isAside || (isAside && !inPackage && !isTests), isTests}
}

func (s *survey) findParts(here place) {
	if here.isAside || here.depth > maxDepth {
		return
	}
	for _, r := range rows {
		manifest := here.first(r.manifests...)
		// In .NET, tests are a project beside the one that they test.
		belongsToTest := here.isTests && r.name != "dotnet"
		if manifest == "" || belongsToTest || len(s.parts) == maxParts {
			continue
		}
		if r.confirms == nil || r.confirms(here.folder) {
			s.parts = append(s.parts, &part{folder: here.folder, row: r, manifest: manifest})
		}
	}
}

// A tool's settings and a minified copy say nothing of what the project is written in.
var notSource = pattern(`(\.(min|d|config|conf)\.\w+|^(setup|conftest|noxfile|manage)\.py|^(gulp|Grunt)file\.\w+)$`)

func (s *survey) count(here place, name string) {
	if here.isAside || notSource.MatchString(name) {
		return
	}
	extension := strings.ToLower(path.Ext(name))
	if i := slices.IndexFunc(rows, func(r *row) bool { return slices.Contains(r.sources, extension) }); i >= 0 {
		s.sources[rows[i]] = append(s.sources[rows[i]], here.path(name))
	} else if language := otherSources[extension]; language != "" && !here.isTests {
		s.others[language]++
	}
}
