package manifest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/ralph-box/ralph-box/internal/text/textfile"
)

var (
	installScript = regexp.MustCompile(`(^|/)(setup\.py|hatch_build\.py|build\.rs|binding\.gyp|extconf\.rb|` +
		`\.pnpmfile\.[cm]?js|gradlew(\.bat)?|mvnw(\.cmd)?|\.yarn/(plugins|releases)/.+)$`)
	managerSettings = regexp.MustCompile(`(?i)(^|/)(\.npmrc|\.yarnrc(\.yml)?|pnpm-workspace\.yaml|bunfig\.toml|` +
		`\.corepack\.env|` +
		`pip\.(conf|ini)|\.?(uv|pdm|poetry)\.toml|\.pypirc|\.condarc|\.cargo/config(\.toml)?|rust-toolchain(\.toml)?|` +
		`\.bundle/config|\.gemrc|nuget\.config|\.tool-versions|gradle/wrapper/.+|\.mvn/.+)$`)

	npmInstallParts = []string{
		"scripts.preinstall", "scripts.install", "scripts.postinstall", "scripts.prepublish", "scripts.preprepare",
		"scripts.prepare", "scripts.postprepare", "scripts.dependencies", "scripts.pnpm:devPreinstall",
		"packageManager", "trustedDependencies", "dependenciesMeta", "publishConfig", "pnpm.onlyBuiltDependencies",
		"pnpm.neverBuiltDependencies", "pnpm.patchedDependencies", "pnpm.configDependencies",
		"husky", "simple-git-hooks", "lint-staged",
	}
	composerInstallParts = []string{
		"scripts.pre-install-cmd", "scripts.post-install-cmd", "scripts.pre-update-cmd", "scripts.post-update-cmd",
		"scripts.pre-autoload-dump", "scripts.post-autoload-dump", "repositories", "config.allow-plugins",
	}
	pythonInstallParts = []string{
		"build-system", "tool.uv.index", "tool.uv.index-url", "tool.uv.extra-index-url", "tool.uv.find-links",
		"tool.poetry.source", "tool.poetry.build", "tool.pdm.source",
		"tool.hatch.build.hooks", "tool.setuptools.cmdclass",
	}
	pipOption = regexp.MustCompile(`(?m)^[ \t]*(-[if]|--(extra-)?index-url|--find-links|--trusted-host)[^\r\n]*`)

	originsByName = []struct{ name, setting *regexp.Regexp }{
		{regexp.MustCompile(`^pom\.xml$`), regexp.MustCompile(`(?s)<(pluginR|r)epositories>.*?</\w*epositories>`)},
		{
			regexp.MustCompile(`.\.gradle(\.kts)?$`),
			regexp.MustCompile(`\b(maven|ivy|flatDir)\s*(\{[^{}]*|\([^()]*)|\b(mavenLocal|jcenter)\b|apply\W+from.*`),
		},
		{regexp.MustCompile(`^(Gemfile|gems\.rb)$`), regexp.MustCompile(`(?m)^[ \t]*(source|git|github|plugin)\b.*`)},
		{
			regexp.MustCompile(`.\.((cs|fs|vb)proj|props|targets)$`),
			regexp.MustCompile(`(?i)<Restore\w*(Sources|ConfigFile)\b[^<]*`),
		},
	}
)

// An InstallReader returns, by name, the parts of a file that an install runs or obeys.
type InstallReader func(data []byte) map[string]string

// ForInstall returns the reader of a file, at any depth, or nil if no install runs or obeys any of it.
func ForInstall(file string) InstallReader {
	whole := func(name string) InstallReader {
		return func(data []byte) map[string]string { return map[string]string{name: string(data)} }
	}
	switch name := path.Base(file); {
	case installScript.MatchString(file):
		return whole("a script that an install or a build runs")
	case managerSettings.MatchString(file):
		return whole("a package manager's settings")
	case name == "package.json":
		return partsOf(json.Unmarshal, npmInstallParts)
	case name == "composer.json":
		return partsOf(json.Unmarshal, composerInstallParts)
	case name == "pyproject.toml":
		return partsOf(toml.Unmarshal, pythonInstallParts)
	case name == "Cargo.toml":
		return partsOf(toml.Unmarshal, []string{"package.build"})
	case isRequirements(file):
		return origins(pipOption)
	}
	for _, kind := range originsByName {
		if kind.name.MatchString(path.Base(file)) {
			return origins(kind.setting)
		}
	}
	return nil
}

// origins picks out the settings that say where packages come from.
func origins(setting *regexp.Regexp) InstallReader {
	return func(data []byte) map[string]string {
		found := bytes.Join(setting.FindAll(textfile.ByMark(data), -1), []byte("\n"))
		return map[string]string{"where packages come from": string(bytes.Join(bytes.Fields(found), nil))}
	}
}

// Changed names the parts that differ between two contents. An empty content is a missing file.
func (read InstallReader) Changed(before, after []byte) (names []string) {
	was, now := read(before), read(after)
	all := map[string]string{}
	maps.Copy(all, was)
	maps.Copy(all, now)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if was[name] != now[name] {
			names = append(names, name)
		}
	}
	return names
}

// partsOf picks dotted keys out of a document of any shape.
func partsOf(decode func([]byte, any) error, keys []string) InstallReader {
	return func(data []byte) map[string]string {
		data = textfile.TrimMark(data)
		if len(bytes.TrimSpace(data)) == 0 {
			return nil
		}
		var top map[string]any
		if decode(data, &top) != nil {
			return map[string]string{"it cannot be read": string(data)}
		}
		parts := map[string]string{}
		for _, key := range keys {
			value := any(top)
			for name := range strings.SplitSeq(key, ".") {
				table, _ := value.(map[string]any)
				value = table[name]
			}
			if value != nil {
				parts[key] = fmt.Sprintf("%q", value) // tables print in order
			}
		}
		return parts
	}
}
