package stack

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

func engines(node string) string { return `{"scripts":{"test":"x"},"engines":{"node":"` + node + `"}}` }

func requires(python string) string { return "[project]\nrequires-python = \"" + python + "\"\n" }

var versions = map[string]example{
	"Go's floor":     {files: tree{"go.mod": "go 1.15\n"}, tools: "go 1.26"},
	"Node's floor":   {files: tree{"package.json": engines(">= 0.10")}, tools: "node 24"},
	"Rust's floor":   {files: tree{"Cargo.toml": "[package]\nrust-version = '1.61'\n"}, tools: "rust latest"},
	"Python's floor": {files: tree{"pyproject.toml": requires(">=3.6")}, tools: "python 3.13"},
	"Ruby's floor": {files: tree{"Gemfile": "", "spec/a_spec.rb": "",
		"a.gemspec": "s.required_ruby_version = '>= 2.3'"},
		tools: "ruby 3.4"},

	"a later Go":           {files: tree{"go.mod": "go 1.28.1\n"}, tools: "go 1.28"},
	"a later Python":       {files: tree{"pyproject.toml": requires(">=3.14")}, tools: "python 3.14"},
	"a ceiling":            {files: tree{"pyproject.toml": requires(">=3.8,<3.12")}, tools: "python 3.11"},
	"alternatives":         {files: tree{"package.json": engines("^18.2 || ^20")}, tools: "node 20"},
	"one release":          {files: tree{"package.json": engines("20.11.1")}, tools: "node 20.11.1"},
	"only an old Node":     {files: tree{"package.json": engines("12.x")}, tools: "node 12"},
	"one line of setup.py": {files: tree{"setup.py": `setup(python_requires=">=3.8,<3.11")`}, tools: "python 3.10"},
	"only a dead Node": {files: tree{"package.json": engines("0.12.x")}, tools: "node 24",
		note: "does not allow 24"},

	"toolchain":   {files: tree{"go.mod": "go 1.22\ntoolchain go1.25.3\n"}, tools: "go 1.25.3"},
	".nvmrc":      {files: tree{"package.json": engines(">=14"), ".nvmrc": "v18.3.0 # why\n"}, tools: "node 18.3.0"},
	"an LTS name": {files: tree{"package.json": jest, ".nvmrc": "lts/Iron\n"}, tools: "node 20"},
	"any LTS":     {files: tree{"package.json": jest, ".nvmrc": "lts/*\n"}, tools: "node 24"},
	"asdf, above": {files: tree{"web/package.json": jest, ".tool-versions": "nodejs 20.1.0\n"}, tools: "node 20.1.0"},
	"the nearer":  {files: tree{"web/package.json": jest, "web/.nvmrc": "18", ".nvmrc": "22"}, tools: "node 18"},
	"mise": {files: tree{"go.mod": "", "setup.py": "",
		"mise.toml": "[env]\ngo = '1.1'\n\n[tools]\n# pinned\npython = { version = \"3.12\" }\n"},
		tools: "go 1.26, python 3.12"},
	"rust-toolchain.toml": {files: tree{"Cargo.toml": "", "rust-toolchain.toml": "[toolchain]\nchannel = \"1.85.0\"\n"},
		tools: "rust 1.85.0"},
	"nightly": {files: tree{"Cargo.toml": "", "rust-toolchain": "nightly-2026-01-01\n"},
		tools: "rust nightly-2026-01-01", note: "rustlang/rust:nightly"},
	"a vendor's Java": {files: tree{"pom.xml": "", ".tool-versions": "java temurin-17.0.2+8\n"},
		tools: "java 17, maven latest"},
	"Gradle's toolchain": {files: tree{"build.gradle": "languageVersion = JavaLanguageVersion.of(11)"},
		tools: "java 11, gradle latest"},
	"an old Gradle": {files: tree{"build.gradle": "", wrapperFile: "distributionUrl=x/gradle-6.8.2-all.zip"},
		tools: "java 11, gradle 6.8.2"},
	"an old target": {files: tree{"pom.xml": "<maven.compiler.source>1.6</maven.compiler.source>"},
		tools: "java 11, maven latest"},
	"a new target":     {files: tree{"pom.xml": "<java.version>25</java.version>"}, tools: "java 25, maven latest"},
	"a Gemfile's Ruby": {files: tree{"Gemfile": "ruby '3.2.2'\n", "spec/a_spec.rb": ""}, tools: "ruby 3.2.2"},
	"global.json": {files: tree{"src/A.sln": "", "global.json": `{"sdk":{"version":"8.0.204"}}`},
		tools: "dotnet 8.0.204"},
	"global.json, rolling": {
		files: tree{"A.sln": "", "global.json": `{"sdk":{"version":"8.0.204","rollForward":"latestFeature"}}`},
		tools: "dotnet 8.0"},

	"a matrix": {files: tree{"pyproject.toml": requires(">=3.6"),
		ciFile: "jobs: {t: {matrix: {python-version: [3.6, 3.9, 3.10, pypy3.11], exclude: [{python: 3.13}]}}}"},
		tools: "python 3.10"},
	"CI's variable": {files: tree{"package.json": jest, ciFile: "env:\n  NODE_VERSION: 20.x\n"}, tools: "node 20"},
	"CI's image":    {files: tree{"package.json": jest, ".gitlab-ci.yml": "image: node:18-alpine\n"}, tools: "node 18"},
	"CI's file": {files: tree{"setup.py": "", ".ci/py": "3.11\n",
		ciFile: workflow("with: {python-version-file: .ci/py}")}, tools: "python 3.11"},
	"CI's tests, not its releases": {files: tree{"package.json": jest, ciFile: "node: 18",
		".github/workflows/release.yml": "node: 22"}, tools: "node 18"},
	"a dead CI": {files: tree{"package.json": jest, ".travis.yml": "node_js: ['0.12', 4]"},
		tools: "node 24"},
	"a piece of a version": {files: tree{"go.mod": "", ciFile: "go: [21, 22]"}, tools: "go 1.26"},
	"CI outside the range": {files: tree{"go.mod": "go 1.24\n", ciFile: "go: [1.22]"}, tools: "go 1.26"},
	"a pin, not CI":        {files: tree{"package.json": jest, ".nvmrc": "22", ciFile: "node: 24"}, tools: "node 22"},

	"two files disagree": {files: tree{"package.json": jest, ".nvmrc": "18", ".tool-versions": "node 22.1.0"},
		tools: "node 22.1.0", note: "disagree about node: .tool-versions (22.1.0) and .nvmrc (18)"},
	"two parts disagree": {files: tree{"a/package.json": jest, "a/.nvmrc": "18", "b/package.json": jest,
		"b/.nvmrc": "20"},
		tools: "node 20", note: "b/.nvmrc (20) and a/.nvmrc (18)"},
	"the root and a part disagree": {files: tree{"package.json": jest, ".nvmrc": "18", "b/package.json": jest,
		"b/.nvmrc": "20"}, tools: "node 18", note: ".nvmrc (18) and b/.nvmrc (20)"},
	"a pin outside the range": {files: tree{"package.json": engines(">=20"), ".nvmrc": "18"},
		tools: "node 18", note: "package.json (>=20) does not allow 18"},
	"two ranges": {files: tree{"a/package.json": engines("<=22"), "b/package.json": engines(">=18")}, tools: "node 22"},
}

func TestVersions(t *testing.T) { runAll(t, versions) }

func TestEachChoiceSaysWhy(t *testing.T) {
	for name, want := range map[string]string{
		".nvmrc":     ".nvmrc pins it",
		"Go's floor": "a current release, which go.mod (>=1.15) allows",
		"a ceiling":  "pyproject.toml (>=3.8,<3.12) asks for it",
		"CI's image": ".gitlab-ci.yml runs it",
		"any LTS":    "a current release, since nothing pins one",
	} {
		if got := versions[name].files.detect().Toolchains[0].Why; got != want {
			t.Errorf("%s: %q", name, got)
		}
	}
}

func TestConstraints(t *testing.T) {
	candidates := []string{"2.7", "3.2", "3.2.2", "3.4", "4.0"}
	for text, want := range map[string]string{
		"*": "[2.7 3.2 3.2.2 3.4 4.0]", "^3.2": "[3.2 3.2.2 3.4]", "~3.2": "[3.2 3.2.2]", "3.x": "[3.2 3.2.2 3.4]",
		"~> 3.2": "[3.2 3.2.2 3.4]", "~> 3.2.3": "[3.2]", "~=3.2.0": "[3.2 3.2.2]", "==3.4.*": "[3.4]",
		">=3, !=3.2.*, <4": "[3.4]", "2 - 3.2": "[2.7 3.2 3.2.2]", "^2 || >=4": "[2.7 4.0]", ">3": "[4.0]",
		">3.4": "[3.4 4.0]", "[3,4)": "[3.2 3.2.2 3.4]", "[3.4,)": "[3.4 4.0]", `[">= 3.3", "< 4"]`: "[3.4]",
	} {
		got := slices.DeleteFunc(slices.Clone(candidates), func(v string) bool {
			return !parseConstraint(text).allows(parseVersion(v))
		})
		if fmt.Sprint(got) != want {
			t.Errorf("%s allows %v, want %s", text, got, want)
		}
	}
}

func TestARangeAllowsWhatLiesInIt(t *testing.T) {
	random := rand.New(rand.NewPCG(17, 2))
	release := func() version { return version{random.IntN(4), random.IntN(12), random.IntN(3)} }
	for range 2000 {
		low, high, v := release(), release(), release()
		want := slices.Compare(low, v) <= 0 && slices.Compare(v, high) < 0
		for _, format := range []string{">=%s <%s", ">= %s, < %s", "[%s,%s)"} {
			if text := fmt.Sprintf(format, low, high); parseConstraint(text).allows(v) != want {
				t.Fatalf("%s and %s: want %v", text, v, want)
			}
		}
	}
}

func FuzzAnAlternativeOnlyWidensAConstraint(f *testing.F) {
	f.Add("^18 || >= 20.1", "22")
	f.Add("[17,22)", "21.0.1")
	f.Fuzz(func(t *testing.T, text, release string) {
		v := parseVersion(release)
		if v != nil && !parseConstraint(text+" || "+v.String()).allows(v) {
			t.Errorf("%q lost %s", text, v)
		}
	})
}
