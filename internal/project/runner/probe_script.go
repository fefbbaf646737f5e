package runner

import (
	"io/fs"
	"regexp"
	"slices"
	"strings"
)

var (
	jsTestCall = regexp.MustCompile(`(?m)(?:^|[;{]|=>|await )[ \t]*(test|it)(?:\.\w+)?\(\s*(['"\x60\[])`)
	jsTitle    = regexp.MustCompile(`\b(?:test|it)\(\s*('(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*"|\x60[^\x60\n]*\x60)`)
	jsAssert   = regexp.MustCompile(`(?m)(?:^|[^.\w$])((?:t\.)?(?:assert\.|strict\.|assert\.strict\.)?` +
		`(?:strictEqual|deepStrictEqual|deepEqual|equal)|(?:t\.)?assert(?:\.ok)?)\(`)
	jsMatcher   = regexp.MustCompile(`\)\s*\.(toBe|toEqual|toStrictEqual|toBeCloseTo|to\.equal|to\.eql)\(`)
	jsImported  = regexp.MustCompile(`\{([^{}]*)\}\s*(?:from|= require\()\s*.(?:node:)?assert`)
	jsSemicolon = regexp.MustCompile(`(?m)\);$`)
	// What would need an escape in a title, or be taken for a parameter or a directive.
	notInTitle = regexp.MustCompile(`[^\pL\pN _.,:/()+=-]+`)
)

// locateNode searches by title, since node:test does not say which file a test is in.
func locateNode(tree fs.FS, passed []Test) []Probe {
	files := filesOf(tree, func(name string) bool {
		return scriptFile.MatchString(name) && (strings.Contains(name, "test") || strings.Contains(name, "spec"))
	})
	title := func(t Test) string { return lastPart(t.Name, nesting) }
	return locateByName(tree, files, passed, fileHolds, title, func(text string) []string {
		if !strings.Contains(text, "node:test") {
			return nil
		}
		titles := captures(jsTitle, text)
		for i, literal := range titles {
			titles[i] = escaped.ReplaceAllString(literal[1:len(literal)-1], "$1")
		}
		return titles
	})
}

// renameJS joins the titles as a name filter sees them.
func renameJS(name, nonce string) string {
	return strings.Join(strings.Fields(notInTitle.ReplaceAllString(clip(name, 200), " ")+" "+nonce), " ")
}

func plantJS(p Probe, file string) (string, bool) {
	call := jsTestCall.FindStringSubmatch(file)
	if call == nil {
		return "", false
	}
	mark := `"`
	if call[2] == "'" || call[2] != `"` && strings.Count(file, "'") > strings.Count(file, `"`) {
		mark = "'"
	}
	stop := ""
	if jsSemicolon.MatchString(file) {
		stop = ";"
	}
	step := indentStep(file)
	failures := jsFailures(file)
	if failures == nil {
		failures = []string{"throw new Error(" + mark + "this test is meant to fail" + mark + ")"}
	}
	parameter := ""
	if slices.ContainsFunc(failures, func(f string) bool { return strings.HasPrefix(f, "t.") }) {
		parameter = "t"
	}
	lines := []string{"", call[1] + "(" + mark + p.Test.Name + mark + ", (" + parameter + ") => {"}
	for _, failure := range failures[:len(failures)-1] {
		lines = append(lines, step+"try {", step+step+failure+stop, step+step+"return"+stop,
			step+"} catch {", step+step+"// This assertion works.", step+"}")
	}
	lines = append(lines, step+failures[len(failures)-1]+stop, "})"+stop)
	return file + indented("", lines), true
}

// jsFailures returns a failing call of each common assertion that the file uses.
func jsFailures(file string) []string {
	var failures []string
	imported := strings.Join(captures(jsImported, file), " ")
	for _, function := range captures(jsAssert, file) {
		bare := !strings.Contains(function, ".") && function != "assert"
		switch {
		case bare && !strings.Contains(imported, function):
		case strings.HasSuffix(function, "qual"):
			failures = append(failures, function+"(1, 2)")
		default:
			failures = append(failures, function+"(Number.isNaN(1))")
		}
	}
	if strings.Contains(file, "expect(") {
		matchers := captures(jsMatcher, file)
		if matchers == nil && strings.Contains(file, ").to") && !strings.Contains(file, ").to.") {
			matchers = []string{"toBe"}
		}
		for _, matcher := range matchers {
			failures = append(failures, "expect(1)."+matcher+"(2)")
		}
	}
	slices.Sort(failures)
	return slices.Compact(failures)
}
