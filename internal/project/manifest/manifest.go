// Package manifest recognises the files that declare dependencies, and lists what a change adds.
//
// It reads contents that an agent wrote, and runs nothing. What it returns is
// that agent's text: clean it before showing it. Lock files are recognised but
// not read, so a dependency that appears only in one is not listed.
package manifest

import (
	"bytes"
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/internal/text/textfile"
)

// MaxSize is the largest file that Added reads.
const MaxSize = 4 << 20

// Dependency is one requirement in a manifest.
type Dependency struct {
	Kind string // of registry
	Name string
	// Version is the version or range as written, and may be empty.
	Version string
	// Source is set when the code is not the registry's package of this name:
	// it is a URL, a path, an alias or a replacement.
	Source string
}

// String gives the name, the version and any source.
func (d Dependency) String() string {
	text := strings.TrimSpace(d.Name + " " + d.Version)
	if d.Source != "" {
		text += " from " + d.Source
	}
	return text
}

var parsers = map[string]func([]byte) ([]Dependency, error){
	"go.mod":          parseGoMod,
	"package.json":    parsePackageJSON,
	"pyproject.toml":  parsePyproject,
	"Cargo.toml":      parseCargo,
	"pom.xml":         parsePOM,
	"Gemfile":         parseGems,
	"gems.rb":         parseGems,
	"packages.config": parseMSBuild,
	"composer.json":   parseComposer,
}

// parsersByEnding are for the manifests that projects name as they like.
var parsersByEnding = map[string]func([]byte) ([]Dependency, error){
	".gradle": parseGradle, ".gradle.kts": parseGradle, ".versions.toml": parseCatalog,
	".gemspec": parseGems, ".gemfile": parseGems,
	".csproj": parseMSBuild, ".fsproj": parseMSBuild, ".vbproj": parseMSBuild,
	".props": parseMSBuild, ".targets": parseMSBuild,
}

var unread = []string{
	"go.sum", "go.work", "go.work.sum",
	"package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "pnpm-workspace.yaml", "yarn.lock",
	"bun.lock", "bun.lockb",
	"uv.lock", "poetry.lock", "pdm.lock", "pylock.toml", "Pipfile", "Pipfile.lock",
	"setup.py", "setup.cfg", "constraints.txt",
	"Cargo.lock",
	"gradle.properties", "gradle.lockfile", "gradle-wrapper.properties", "maven-wrapper.properties",
	"Gemfile.lock", "gems.locked",
	"packages.lock.json", "dotnet-tools.json", "global.json",
	"composer.lock",
}

func parserFor(file string) func([]byte) ([]Dependency, error) {
	if isRequirements(file) {
		return parseRequirements
	}
	name := path.Base(file)
	for ending, parse := range parsersByEnding {
		if strings.HasSuffix(name, ending) && name != ending {
			return parse
		}
	}
	return parsers[name]
}

func isRequirements(file string) bool {
	name := path.Base(file)
	ext := path.Ext(file)
	stem := strings.TrimSuffix(name, ext)
	namedSo := strings.HasPrefix(stem, "requirements") || strings.HasSuffix(stem, "requirements") ||
		path.Base(path.Dir(file)) == "requirements"
	return namedSo && (ext == ".txt" || ext == ".in")
}

// IsManifest reports whether a slash-separated path is a manifest or a lock file, at any depth.
func IsManifest(file string) bool {
	return parserFor(file) != nil || slices.Contains(unread, path.Base(file))
}

// Added lists, by name, the dependencies that after has and before lacks. One whose
// source changed is new; one whose version changed is not. An empty content is a
// missing file, and if before cannot be read, everything is new. A lock file, or one
// that is no manifest, gives nothing.
func Added(file string, before, after []byte) ([]Dependency, error) {
	parse := parserFor(file)
	if parse == nil {
		return nil, nil
	}
	read := func(data []byte) ([]Dependency, error) {
		if len(data) > MaxSize {
			return nil, fmt.Errorf("it is larger than %d MB", MaxSize>>20)
		}
		data = textfile.TrimMark(data)
		if len(bytes.TrimSpace(data)) == 0 {
			return nil, nil
		}
		return parse(data)
	}
	now, err := read(after)
	if err != nil {
		return nil, fmt.Errorf("cannot read the dependencies in %s: %w", file, err)
	}
	old, _ := read(before)
	type identity struct{ name, source string }
	seen := map[identity]bool{}
	for _, d := range old {
		seen[identity{d.Name, d.Source}] = true
	}
	slices.SortFunc(now, func(a, b Dependency) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Source, b.Source), cmp.Compare(a.Version, b.Version))
	})
	var added []Dependency
	for _, d := range now {
		key := identity{d.Name, d.Source}
		if !seen[key] && d.Name != "" {
			seen[key] = true
			added = append(added, d)
		}
	}
	return added, nil
}
