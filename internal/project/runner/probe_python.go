package runner

import (
	"regexp"
	"slices"
	"strings"
)

var (
	pythonNotCode = regexp.MustCompile(
		`#.*|(?s:"""(?:\\.|.)*?"""|'''(?:\\.|.)*?''')|"(?:[^"\\\n]|(?s:\\.))*"|'(?:[^'\\\n]|(?s:\\.))*'`)
	pythonTestDef = regexp.MustCompile(`(?m)^([ \t]*)(?:async )?def (test\w*)\(`)
	pythonMark    = regexp.MustCompile(`^[ \t]*@pytest\.mark\.(\w+)\n$`)
	// Calls of unittest's assertions that fail.
	unittestFailures = []string{
		"assertEqual(len(__name__), 0)", "assertTrue(__name__.isspace())", "assertFalse(__name__)",
		"assertIn(__name__, [])", "assertIsNone(__name__)", "assertAlmostEqual(len(__name__), 0)",
	}
)

// blank overwrites all that matches with a filler, so that offsets still hold.
func blank(pattern *regexp.Regexp, text string) string {
	return pattern.ReplaceAllStringFunc(text, func(s string) string { return strings.Repeat("~", len(s)) })
}

// plantPython puts the probe after the test that it is named for, or else after the file's first, in the same class.
func plantPython(p Probe, file string) (string, bool) {
	code := blank(pythonNotCode, file)
	tests := pythonTestDef.FindAllStringSubmatchIndex(code, -1)
	if tests == nil || !strings.HasSuffix(p.Path, ".py") {
		return "", false
	}
	class, _, _ := strings.Cut(p.beside, "::")
	classStart := strings.Index(code, "class "+class)
	beside := tests[max(0, slices.IndexFunc(tests, func(m []int) bool {
		return m[0] > classStart && code[m[4]:m[5]] == lastPart(p.beside, "::")
	}))]
	indent := code[beside[2]:beside[3]]
	end := pythonBlockEnd(code, beside[0], len(indent))
	step := indentStep(code)

	lines := append([]string{"", ""}, pythonMarks(code[:beside[0]])...)
	parameter := ""
	failures := []string{"assert len(__name__) == 0"}
	if indent != "" {
		lines = lines[1:]
		parameter = "self"
		if used := usedUnittestFailures(code); used != nil && strings.Contains(code[beside[0]:end], "self.assert") {
			failures = used
		}
	}
	lines = append(lines, "def "+lastPart(p.Test.Name, "::")+"("+parameter+") -> None:")
	// Each assertion is tried only if the one before it worked.
	depth := step
	for _, failure := range failures[:len(failures)-1] {
		lines = append(lines, depth+"try:", depth+step+failure, depth+"except AssertionError:")
		depth += step
	}
	lines = append(lines, depth+failures[len(failures)-1])
	return file[:end] + indented(indent, lines) + file[end:], true
}

func usedUnittestFailures(code string) []string {
	var used []string
	for _, call := range unittestFailures {
		method, _, _ := strings.Cut(call, "(")
		if strings.Contains(code, "self."+method+"(") {
			used = append(used, "self."+call)
		}
	}
	return used
}

// pythonMarks returns the plain marks that end the text, by which -m may select a test.
func pythonMarks(before string) []string {
	var marks []string
	for _, line := range slices.Backward(slices.Collect(strings.Lines(before))) {
		if !strings.HasPrefix(strings.TrimSpace(line), "@") {
			break
		}
		m := pythonMark.FindStringSubmatch(line)
		if m != nil && !slices.Contains([]string{"skip", "xfail", "asyncio", "anyio", "trio"}, m[1]) {
			marks = append(marks, strings.TrimSpace(line))
		}
	}
	return marks
}

// pythonBlockEnd returns the offset after the last line of the block whose head starts at from.
func pythonBlockEnd(code string, from, indent int) int {
	end := from
	at := from
	brackets := 0
	continued := true
	for line := range strings.Lines(code[from:]) {
		at += len(line)
		text := strings.TrimLeft(line, " \t")
		outside := len(line)-len(text) <= indent && !continued
		if text == "\n" || outside && strings.Trim(text, "~\n") == "" { // empty, or a comment
			continue
		}
		if outside {
			break
		}
		for _, pair := range []string{"()", "[]", "{}"} {
			brackets += strings.Count(line, pair[:1]) - strings.Count(line, pair[1:])
		}
		continued = brackets > 0 || strings.HasSuffix(line, "\\\n")
		end = at
	}
	return end
}

var firstIndent = regexp.MustCompile(`[{:(]\n+(\t| {2,8})[^ \t*]`)

// indentStep is one level of the file's indentation.
func indentStep(code string) string {
	if m := firstIndent.FindStringSubmatch(code); m != nil {
		return m[1]
	}
	return "    "
}

func indented(indent string, lines []string) string {
	var text strings.Builder
	for _, line := range lines {
		if line != "" {
			text.WriteString(indent + line)
		}
		text.WriteString("\n")
	}
	return text.String()
}
