package testfiles

import (
	"bytes"
	"encoding/json"
	"path"
	"regexp"
	"strings"

	"github.com/ralph-box/ralph-box/internal/text/textfile"
)

var (
	runnerFile = regexp.MustCompile(`^(` +
		`(jest|vitest|playwright|cypress|ava|karma|wdio)\.(config|conf|workspace|setup)\..*|\.mocharc.*|` +
		`\.?pytest\.(ini|toml)|conftest\.py|sitecustomize\.py|tox\.ini|noxfile\.py|\.coveragerc|` +
		`\.nycrc.*|\.c8rc.*|bunfig\.toml|setupTests\..*|\.rspec|(spec|rails|test)_helper\.rb|` +
		`phpunit\.xml.*|nextest\.toml|go\.work|testng\.xml|junit-platform\.properties|` +
		`.*\.runsettings|xunit\.runner\.json|testconfig\.json)$`)

	// runnerParts picks a runner's settings out of files that hold others too.
	runnerParts = map[string]*regexp.Regexp{
		"pyproject.toml": regexp.MustCompile(`(?m)^\[tool\.(pytest|coverage).*(\n([^\[\n].*)?)*`),
		"setup.cfg":      regexp.MustCompile(`(?m)^\[(tool:pytest|coverage).*(\n([^\[\n].*)?)*`),
		"Cargo.toml": regexp.MustCompile(`(?m)^\[\[test\]\].*(\n([^\[\n].*)?)*|` +
			`^\s*((auto|doc)?tests?|harness|(default-)?members|exclude)\s*=\s*(\[[^\[\]]*\]|.*)`),
		"pom.xml": regexp.MustCompile(
			`(?s)maven-(surefire|failsafe)-plugin.*?(</plugin>|$)|<(skipTests|maven\.test\.[\w.]+|module)>[^<]*`),
		"settings.gradle":     gradleProjects,
		"settings.gradle.kts": gradleProjects,
		"build.gradle":        gradleTests,
		"build.gradle.kts":    gradleTests,
		"vite.config.js":      viteTests,
		"vite.config.ts":      viteTests,
		"vite.config.mjs":     viteTests,
		"vite.config.mts":     viteTests,
		"go.mod":              regexp.MustCompile(`(?m)^ignore\s+(\([^()]*\)|.*)`),
	}
	gradleTests    = regexp.MustCompile(`(?s)\b[tT]est\b[^\n{]*\{.*?(\n\}|$)|\btest\.[^\n]*`)
	gradleProjects = regexp.MustCompile(`(?m)^\s*include(Build)?\b(\s*\([^()]*|(.*,\s*\n)*.*)`)
	// dotnetTests picks what decides which tests run out of a .NET project or solution.
	dotnetTests = regexp.MustCompile(`<(IsTestProject|VSTest\w+|RunSettingsFilePath|TestingPlatform\w+)\b[^<]*|` +
		`<Compile\s+Remove[^>]*|[^"]*Tests?\.(cs|fs|vb)proj"`)
	dotnetFile = regexp.MustCompile(`\.((cs|fs|vb)proj|slnx?)$|^Directory\.Build\.(props|targets)$`)
	viteTests  = regexp.MustCompile(`(?s)\btest\s*:.*`)
)

// runnerSettings returns the function that picks a test runner's settings out of p, or nil if it has none.
func runnerSettings(p string) func(data []byte) string {
	name := path.Base(p)
	part := runnerParts[name]
	if dotnetFile.MatchString(name) {
		part = dotnetTests
	}
	switch {
	case thirdParty.MatchString(p):
	case runnerFile.MatchString(name):
		return func(data []byte) string { return string(data) }
	case part != nil:
		return func(data []byte) string {
			return strings.Join(strings.Fields(string(bytes.Join(part.FindAll(data, -1), []byte{' '}))), " ")
		}
	case name == "package.json":
		return packageSettings
	}
	return nil
}

func packageSettings(data []byte) string {
	var top map[string]json.RawMessage
	if json.Unmarshal(textfile.TrimMark(data), &top) != nil {
		return ""
	}
	var b bytes.Buffer
	for _, key := range []string{"jest", "mocha", "ava", "vitest", "tap", "c8", "nyc"} {
		_ = json.Compact(&b, top[key]) // fails only for a missing key
	}
	return b.String()
}
