// Package runner gets a result for each test out of a project's own commands.
//
// Argv wraps a line of shell so that the test runners which it reaches, by any route, say how each test ended, and a
// Reader takes that from the command's output. The wrapper only adds to the environment: the line's exit status stays
// the verdict. All that a Reader reads comes from the project's code, so it is bounded, and it can be forged. A Probe
// shows whether a failing test still fails the command.
package runner

import (
	"io/fs"
	"regexp"
)

// Name is a test runner, or a format of results.
type Name string

// The runners.
const (
	Go     Name = "go test"
	Pytest Name = "pytest"
	Node   Name = "node:test"
	Jest   Name = "Jest"
	Vitest Name = "Vitest"
	Cargo  Name = "cargo test"
	TAP    Name = "TAP"
	JUnit  Name = "JUnit XML"
)

// A row is what is known of one runner. What is added to its environment is in the folder box.
type row struct {
	call      *regexp.Regexp // a command that calls it, up to its arguments
	switches  string         // flags that only select tests or shape the output
	valued    string         // the same, for flags that take a value
	parameter *regexp.Regexp // what follows the name of a test's family

	holds func(t Test, path string) bool // whether t's suite may take in this repository file
	named func(t Test, name string) bool // whether source text calls t by this name

	locate func(tree fs.FS, passed []Test) []Probe // for each file, a test of it that passed
	rename func(name, nonce string) string         // the name of a probe beside that test
	plant  func(p Probe, file string) (string, bool)
}

const launcher = `^(?:(?:npx|bunx|yarn|pnpm|(?:npm|pnpm|yarn) exec|(?:uv|poetry|pdm|pipenv|hatch) run) )?(?:\S*/)?`

var rows = map[Name]row{
	Go: {
		call:      regexp.MustCompile(`^(?:\S*/)?go test(?: |$)`),
		switches:  "-v -json -failfast -count=1",
		valued:    "-run -skip",
		parameter: regexp.MustCompile(`/.*`),
		holds:     goHolds, named: goNamed,
		locate: locateGo, rename: renameGo, plant: plantGo,
	},
	Pytest: {
		call:      regexp.MustCompile(launcher + `(?:py\.?test(?:-3)?|python[\d.]* -m pytest)(?: |$)`),
		switches:  "-q -qq -v -vv -x -xq -xv --quiet --verbose --exitfirst --no-header",
		valued:    "-k --deselect --tb",
		parameter: regexp.MustCompile(`\[.*`),
		holds:     fileHolds, named: functionNamed,
		locate: locateBySuite, rename: renameSnake, plant: plantPython,
	},
	Node: {
		call:   regexp.MustCompile(launcher + `(?:node|tsx)(?: \S+)*? --test(?: |$)`),
		valued: "--test-name-pattern --test-skip-pattern --test-reporter",
		holds:  fileHolds, named: nodeNamed,
		locate: locateNode, rename: renameJS, plant: plantJS,
	},
	Jest: {
		call:     regexp.MustCompile(launcher + `jest(?: |$)`),
		switches: "--verbose --silent --runTestsByPath",
		valued:   "-t --testNamePattern --testPathPattern --testPathPatterns",
		holds:    fileHolds, named: titleNamed,
		locate: locateBySuite, rename: renameJS, plant: plantJS,
	},
	Vitest: {
		call:     regexp.MustCompile(launcher + `vitest(?: |$)`),
		switches: "--run --silent",
		valued:   "-t --testNamePattern",
		holds:    fileHolds, named: titleNamed,
		locate: locateBySuite, rename: renameJS, plant: plantJS,
	},
	Cargo: {
		call:      regexp.MustCompile(`^(?:\S*/)?cargo(?: \+\S+| -q| --quiet)* t(?:est)?(?: |$)`),
		switches:  "-q --quiet --lib --doc --workspace --exact --nocapture --",
		valued:    "--test -p --package --skip",
		parameter: regexp.MustCompile(`::case_\d+\w*$`),
		holds:     rustHolds, named: functionNamed,
		locate: locateRust, rename: renameSnake, plant: plantRust,
	},
	TAP:   {holds: anyHolds, named: titleNamed},
	JUnit: {holds: anyHolds, named: junitNamed, parameter: regexp.MustCompile(`\b(\(.*\))?\[.*\]$`)},
}
