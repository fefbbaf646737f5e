package stack

import (
	"regexp"
	"strings"
)

// A tool is what is known of one toolchain's versions.
type tool struct {
	name    string
	aliases []string // what version managers, images and CI also call it
	series  int      // how many numbers name a series
	// releases are the series to take when nothing pins one, the best first. With none, the latest is taken.
	releases []string
	oldest   string   // that CI may choose; an older one says that CI is no longer kept up
	pins     []source // files that name the release to use, in the part's folder or above it
	ranges   []source // files in the part's folder that say which releases will do
	inCI     bool     // the versions that CI runs are ones to work with, not only the oldest that is supported
	// prereleases is an image that has those, for a tool of which the default image cannot.
	prereleases string
	// tidy turns what a file says into a version. It may be nil.
	tidy func(string) string
}

// A source is a place in a file.
type source struct {
	file    string
	pattern *regexp.Regexp
	before  string // goes in front of what is found
}

var firstWord = pattern(`^[ \t]*([^#\s]+)`)

func wholeFile(name string) source { return source{file: name, pattern: firstWord} }

// inPackageJSON is the text under a key of one of package.json's own objects.
func inPackageJSON(object, key string) source {
	return source{file: "package.json", pattern: pattern(`"` + object + `"\s*:\s*\{[^}]*"` + key + `"\s*:\s*"([^"]+)"`)}
}

func assigned(file, key string) source {
	return source{file: file, pattern: pattern(`^\s*` + key + `\s*=\s*["']?([^"'\n]+)`)}
}

var (
	goToolchain  = pattern(`^toolchain[ \t]+go(\S+)`)
	poetryPython = pattern(`^\[tool\.poetry\.dependencies\][^\[]*?^python\s*=\s*["']([^"']+)`)
	goFloor      = pattern(`^go[ \t]+(\S+)`)
)

var tools = []*tool{
	{name: "go", aliases: []string{"golang"}, series: 2, releases: []string{"1.26"}, oldest: "1.21", inCI: true,
		pins: []source{
			{file: "go.work", pattern: goToolchain}, {file: "go.mod", pattern: goToolchain}, wholeFile(".go-version"),
		},
		ranges: []source{{"go.work", goFloor, ">="}, {"go.mod", goFloor, ">="}}},
	{name: "node", aliases: []string{"nodejs", "node_js"}, series: 1,
		releases: []string{"24", "22", "26", "20", "18", "16"}, oldest: "14", inCI: true, tidy: tidyNode,
		pins:   []source{wholeFile(".nvmrc"), wholeFile(".node-version"), inPackageJSON("volta", "node")},
		ranges: []source{inPackageJSON("engines", "node")}},
	{name: "pnpm", series: 1, releases: []string{"10", "11", "12", "9", "8", "7"}, oldest: "7", inCI: true,
		pins: []source{inPackageJSON("volta", "pnpm")}, ranges: []source{inPackageJSON("engines", "pnpm")}},
	{name: "yarn", series: 1, releases: []string{"1", "4", "3", "2"}},
	{name: "bun", series: 2, pins: []source{wholeFile(".bun-version")}},
	{name: "python", series: 2, releases: []string{"3.13", "3.12", "3.14", "3.11", "3.10", "3.9", "3.8"},
		oldest: "3.7", inCI: true, prereleases: "python:rc",
		pins: []source{
			wholeFile(".python-version"), {file: "runtime.txt", pattern: pattern(`^python-(\S+)`)},
			assigned("Pipfile", "python_version"),
		},
		ranges: []source{
			assigned("pyproject.toml", "requires-python"), assigned("setup.cfg", "python_requires"),
			{file: "setup.py", pattern: pattern(`python_requires\s*=\s*["']([^"']+)`)},
			{file: "pyproject.toml", pattern: poetryPython},
		}},
	{name: "uv", series: 2, pins: []source{
		{file: "pyproject.toml", pattern: pattern(`^required-version\s*=\s*["'](?:==)?\s*(\d+\.\d+\.\d+)["']`)}}},
	{name: "poetry", series: 2},
	{name: "rust", series: 2, prereleases: "rustlang/rust:nightly", pins: []source{
		assigned("rust-toolchain.toml", "channel"), assigned("rust-toolchain", "channel"),
		wholeFile("rust-toolchain")}},
	{name: "java", aliases: []string{"jdk"}, series: 1, releases: []string{"21", "17", "25", "11", "8"},
		oldest: "8", inCI: true, tidy: tidyJava,
		pins: []source{
			wholeFile(".java-version"), assigned(".sdkmanrc", "java"),
			assigned("gradle/gradle-daemon-jvm.properties", "toolchainVersion"),
		}},
	{name: "maven", series: 2},
	{name: "gradle", series: 2, pins: []source{gradleWrapper}},
	{name: "ruby", aliases: []string{"rvm"}, series: 2, releases: []string{"3.4", "3.3", "4.0", "3.2", "3.1", "2.7"},
		oldest: "2.6", inCI: true, tidy: func(text string) string { return strings.TrimPrefix(text, "ruby-") },
		pins: []source{wholeFile(".ruby-version")},
		ranges: []source{
			{file: "Gemfile", pattern: pattern(`^ruby[ (]+(["'].*["'])`)},
			{file: "*.gemspec", pattern: pattern(`required_ruby_version\s*=(.*)`)},
		}},
	{name: "dotnet", aliases: []string{"dotnet-core"}, series: 2, releases: []string{"10.0", "9.0", "8.0"},
		oldest: "6.0"},
}

var nodeLTS = map[string]string{
	"fermium": "14", "gallium": "16", "hydrogen": "18", "iron": "20", "jod": "22", "krypton": "24",
}

func tidyNode(text string) string {
	if name, ok := strings.CutPrefix(text, "lts/"); ok && nodeLTS[name] != "" {
		return nodeLTS[name]
	}
	return text
}

var javaRelease = pattern(`\A(?:[a-z][\w.]*-)*(?:1\.)?(\d+)`)

// tidyJava keeps only the feature release of such as temurin-21.0.2+13 or 1.8, since the rest is one vendor's.
func tidyJava(text string) string { return find(javaRelease, text) }
