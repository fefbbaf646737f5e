package testfiles

import (
	"path"
	"regexp"
	"strings"
)

// These sort a repository into its test side and the rest. They refuse nothing, so they can be wider than supports.
var (
	dataDir = regexp.MustCompile(`(?i)(^|/)(test[_-]?(data|fixtures?)|_*fixtures?_*|__\w*snapshots__|__mocks__|` +
		`[^/]*\.\w+-snapshots|proptest-regressions)/`)
	outputDir = regexp.MustCompile(`(?i)(^|/)(\.?snapshots?|goldens?|cassettes)/`) // a package may be so named too
	dataFile  = regexp.MustCompile(`\.(snap|snapshot|golden|ambr)$`)
	suiteDir  = regexp.MustCompile(`(?i)(^|/)(tests?|__tests?__|[^/]+[_-]tests|test-d|e2e|cypress|` +
		`test[_-]?(utils?|helpers?|support)|[^/]+\.(unit|integration|functional)?tests)/`)
	rootSuiteDir = regexp.MustCompile(`^(spec/.*\.(rb|[cm]?[jt]sx?|sh)|testing/.*\.py)$`)
	typeTest     = regexp.MustCompile(`\.(test|spec)-d\.[cm]?tsx?$`)
	setupFile    = regexp.MustCompile(`(?i)^((setup[._-]?(tests?|jest|vitest)|(tests?|jest|vitest)[._-]?` +
		`(setup|utils?|helpers?)|global[._-]?(setup|teardown))\.([cm]?[jt]sx?|py)|tsconfig\.(test|spec)\.json)$`)

	notOurs     = regexp.MustCompile(`(^|/)(node_modules|_?vendor|site-packages|third[_-]party)/`)
	notCode     = regexp.MustCompile(`^(docs?|specs|\.ralph|\.github)/`)
	testCommand = regexp.MustCompile(`(^|/)(cmd|commands)/test/`)
	readMe      = regexp.MustCompile(`(?i)^readme(\.\w+)?$`)
	bareName    = regexp.MustCompile(`^tests?\.\w+$`)
)

// sideOf says what p is to the tests, or 0 if it is not theirs. holdsTests says that it has or had any.
func sideOf(p string, holdsTests bool) Role {
	if at := notOurs.FindStringIndex(p); at != nil {
		if above := p[:at[0]] + "/"; dataDir.MatchString(above) {
			return Fixture
		}
		return 0
	}
	name := path.Base(p)
	lang := extensions[path.Ext(p)]
	inSuite := (suiteDir.MatchString(p) && !testCommand.MatchString(p)) || rootSuiteDir.MatchString(p)
	namedAsTest := lang != "" && named(lang, p) && (holdsTests || !bareName.MatchString(name))
	switch {
	case notCode.MatchString(p) && !namedAsTest && !strings.Contains(p, "/testdata/"):
		return 0
	case dataDir.MatchString(p), dataFile.MatchString(p), lang == "" && outputDir.MatchString(p):
		return Fixture
	case setupFile.MatchString(name) && !holdsTests:
		return Fixture
	case namedAsTest, typeTest.MatchString(name), inSuite && holdsTests:
		return Source
	case inSuite && !readMe.MatchString(name):
		return Fixture
	}
	return 0
}
