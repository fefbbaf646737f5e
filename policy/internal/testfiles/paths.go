package testfiles

import (
	"path"
	"regexp"
	"strings"
)

var extensions = map[string]string{
	".go": "go", ".py": "python", ".rs": "rust", ".java": "java", ".kt": "java", ".rb": "ruby",
	".cs": "csharp",
	".sh": "shell", ".bash": "shell", ".bats": "shell",
	".js": "js", ".jsx": "js", ".mjs": "js", ".cjs": "js", ".ts": "js", ".tsx": "js", ".mts": "js", ".cts": "js",
}

var (
	testNames = map[string]*regexp.Regexp{
		"go":     regexp.MustCompile(`_test\.go$`),
		"python": regexp.MustCompile(`^(test_.*|.*_test|tests?)\.py$`),
		"js":     regexp.MustCompile(`[._-](test|spec|cy)\.\w+$|^test[.-]`),
		"java":   regexp.MustCompile(`^Test[A-Z]|(Tests?|TestCase|IT|Spec)\.\w+$`),
		"csharp": regexp.MustCompile(`Tests?\.cs$`),
		"ruby":   regexp.MustCompile(`^test_|_(test|spec)\.rb$`),
		"shell":  regexp.MustCompile(`^test[_-]|[._-](test|spec)\.\w+$|\.bats$`),
		"rust":   regexp.MustCompile(`(^|_)tests?\.rs$`),
	}
	testDir    = regexp.MustCompile(`(^|/)(tests?|__tests__|spec|([^/]+\.\w*)?Tests?)/`)
	fixture    = regexp.MustCompile(`(^|/)(testdata|__snapshots__|__fixtures__|__mocks__)/|\.(snap|golden)$`)
	thirdParty = regexp.MustCompile(`(^|/)(node_modules|vendor|site-packages)/`)
	parked     = regexp.MustCompile(
		`(?i)(^|/)(\.[^/]+|_*(skip|skipped|disabled|ignored?|archived?|attic|quarantine|fixtures|testdata)_*)/`)
	unsearched = map[string]*regexp.Regexp{
		"go":     regexp.MustCompile(`(^|/)([._][^/]*|testdata)/`),
		"python": regexp.MustCompile(`(^|/)(build|dist|venv|CVS|_darcs|[^/]*\.egg)/`),
		"js":     regexp.MustCompile(`(^|/)dist/`),
	}
	dotted = regexp.MustCompile(`\.(test|spec)\.\w+$|(^|/)__tests__/`)
)

// language returns the language in which p may hold tests, or "".
func language(p string) string {
	lang := extensions[path.Ext(p)]
	switch {
	case lang == "" || thirdParty.MatchString(p):
		return ""
	case lang == "rust", named(lang, p),
		(lang == "js" || lang == "shell" || lang == "csharp") && testDir.MatchString(p):
		return lang
	}
	return ""
}

func named(lang, p string) bool { return testNames[lang].MatchString(path.Base(p)) }

// supports reports whether p exists for the sake of tests: a test file, a helper or a fixture.
func supports(p string) bool {
	if thirdParty.MatchString(p) {
		return false
	}
	lang := extensions[path.Ext(p)]
	if (lang != "" && named(lang, p)) || fixture.MatchString(p) {
		return true
	}
	isProse := path.Ext(p) == ".md" || strings.HasPrefix(p, "specs/") ||
		(lang == "" && strings.Contains("/"+p, "/spec/"))
	return testDir.MatchString(p) && !isProse
}

// outOfSight reports whether runners that find tests at from would, by convention, miss them at to.
func outOfSight(lang, from, to string) bool {
	gains := func(re *regexp.Regexp) bool { return re != nil && !re.MatchString(from) && re.MatchString(to) }
	loses := func(re *regexp.Regexp) bool { return re.MatchString(from) && !re.MatchString(to) }
	switch {
	case lang == "go":
		return gains(unsearched[lang])
	case gains(parked), gains(unsearched[lang]):
		return true
	case lang == "js":
		return loses(dotted) || (named(lang, from) && !named(lang, to) && !dotted.MatchString(to))
	case lang == "java" || lang == "ruby" || lang == "csharp":
		return loses(testDir)
	case lang == "shell":
		return loses(testDir) || path.Ext(from) != path.Ext(to) || (named(lang, from) && !named(lang, to))
	}
	return false
}
