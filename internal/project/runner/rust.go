package runner

import (
	"io/fs"
	"regexp"
	"slices"
	"strings"
)

var (
	// Comments, raw strings, strings and characters. A lifetime has no closing quote, so it is left.
	rustNotCode = regexp.MustCompile(`//.*|(?s:/\*.*?\*/|\b[bc]?r(?:###".*?"###|##".*?"##|#".*?"#|".*?")|` +
		`"(?:[^"\\]|\\.)*")|'(?:[^'\\]|\\.[^'\n]{0,8})'`)
	rustTestFn = regexp.MustCompile(
		`(?m)^([ \t]*)#\[(?:\w+::)*(?:test|rstest)\b[^\]]*\](?:\s|~|#\[[^\]]*\])*(?:pub )?(?:async )?fn (\w+)`)
	rustTestItem = regexp.MustCompile(`(?m)^(?:#\[.*\]\n)*#\[(?:cfg\((?:test|all\(test,.*\))\)|(?:\w+::)*test)\]`)
)

func locateRust(tree fs.FS, passed []Test) []Probe {
	files := filesOf(tree, func(name string) bool { return strings.HasSuffix(name, ".rs") })
	function := func(t Test) string { return lastPart(t.Name, "::") }
	return locateByName(tree, files, passed, rustHolds, function, func(text string) []string {
		var names []string
		for _, m := range rustTestFn.FindAllStringSubmatch(text, -1) {
			names = append(names, m[2])
		}
		return names
	})
}

// rustItemEnd returns the offset after the line that ends the item at from, or -1.
func rustItemEnd(code string, from int) int {
	depth := 0
	for i := from; i < len(code); i++ {
		switch code[i] {
		case '{', '(', '[':
			depth++
		case '}', ')', ']':
			depth--
		}
		if depth == 0 && (code[i] == '}' || code[i] == ';') {
			rest, _, _ := strings.Cut(code[i:], "\n")
			return min(i+len(rest)+1, len(code))
		}
	}
	return -1
}

// plantRust puts the probe after the test that it is named for, or else after the file's first, in the same module.
func plantRust(p Probe, file string) (string, bool) {
	code := blank(rustNotCode, file)
	tests := rustTestFn.FindAllStringSubmatchIndex(code, -1)
	if tests == nil {
		return "", false
	}
	beside := tests[max(0, slices.IndexFunc(tests, func(m []int) bool {
		return code[m[4]:m[5]] == lastPart(p.beside, "::")
	}))]
	end := rustItemEnd(code, beside[1])
	if end < 0 {
		return "", false
	}
	failure := "assert_eq!(line!(), 0);"
	if !strings.Contains(code[beside[1]:end], "assert_eq!") {
		failure = "assert!(module_path!().starts_with(' '));"
	}
	lines := []string{"", "#[test]", "fn " + lastPart(p.Test.Name, "::") + "() {", indentStep(code) + failure, "}"}
	return file[:end] + indented(code[beside[2]:beside[3]], lines) + file[end:], true
}

// WithTestsOf serves files that hold both code and tests, as Rust's do with #[cfg(test)]. It returns the revision
// code with the tests of the revision tests in place of its own. ok is false for a file of another language.
func WithTestsOf(path string, code, tests []byte) (merged []byte, ok bool) {
	if !strings.HasSuffix(path, ".rs") {
		return nil, false
	}
	own, first := splitRust(string(code))
	others, _ := splitRust(string(tests))
	if slices.Equal(own.tests, others.tests) {
		return code, true
	}
	before := own.code[:first]
	if before != "" && !strings.HasSuffix(before, "\n") {
		before += "\n"
	}
	gap := ""
	if len(own.tests) == 0 && before != "" {
		gap = "\n"
	}
	text := before + gap + strings.Join(others.tests, "\n") + own.code[first:]
	if len(others.tests) == 0 {
		text = strings.TrimRight(text, "\r\n") + "\n"
	}
	return []byte(text), true
}

type rustParts struct {
	code  string
	tests []string // the top-level items that are built only for tests
}

// splitRust also returns the offset in the code at which the last of the tests stood, or its end.
func splitRust(file string) (parts rustParts, place int) {
	masked := blank(rustNotCode, file)
	var code strings.Builder
	done := 0
	for _, m := range rustTestItem.FindAllStringIndex(masked, -1) {
		if m[0] < done {
			continue
		}
		end := rustItemEnd(masked, m[1])
		if end < 0 {
			break
		}
		start := max(done, rustDocStart(file, m[0]))
		code.WriteString(file[done:start])
		place = code.Len()
		parts.tests = append(parts.tests, strings.TrimSuffix(file[start:end], "\n")+"\n")
		done = end
	}
	parts.code = code.String() + file[done:]
	if parts.tests == nil {
		place = len(parts.code)
	}
	return parts, place
}

// rustDocStart goes back over the doc comment of the item at start, which would not compile without it.
func rustDocStart(file string, start int) int {
	for start > 0 {
		previous := strings.LastIndexByte(file[:start-1], '\n') + 1
		if !strings.HasPrefix(file[previous:], "///") {
			break
		}
		start = previous
	}
	return start
}
