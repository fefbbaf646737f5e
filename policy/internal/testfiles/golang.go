package testfiles

import (
	"bytes"
	"go/build"
	"io"
	"path"
	"regexp"
	"strings"
)

var (
	goFunc    = regexp.MustCompile(`(?m)^[ \t]*func\s*(\([^()]*\))?\s*([\pL\pN_]+)\s*\(`)
	goTest    = regexp.MustCompile(`^(Test|Fuzz|Example)($|\P{Ll})`)
	goSkip    = regexp.MustCompile(`([\w)]+)\.Skip(f|Now)?\(`)
	goHandle  = regexp.MustCompile(`(\w+) \*?\w+\.(T|TB|F)\b`)
	goCall    = regexp.MustCompile(`\b\w+\(`)
	goOutput  = regexp.MustCompile(`(?i)//\s*(unordered )?output:`)
	goBuild   = regexp.MustCompile(`(?m)^\s*//(go:build| \+build) .*`)
	goSystems = regexp.MustCompile(`(_[a-z0-9]+)?_test\.go$`)
)

func parseGo(f *file, s *source, data []byte) {
	handles := map[string]bool{"t": true}
	for _, m := range goHandle.FindAllSubmatch(s.code, -1) {
		handles[string(m[1])] = true
	}
	skippers := map[string]bool{} // helpers that skip, and whether they always do
	end := 0
	for _, m := range goFunc.FindAllSubmatchIndex(s.code, -1) {
		if m[0] < end {
			continue
		}
		name := string(s.code[m[4]:m[5]])
		open := past(s.code, s.closer(m[1]-1), "{") - 1
		end = max(m[1], s.closer(open))
		body := s.code[open:end]
		kind := ""
		if m[2] >= 0 {
			kind = "method"
		}
		var marks []mark
		depth := 0
		counted := 0
		for _, k := range goSkip.FindAllSubmatchIndex(body, -1) {
			depth += bytes.Count(body[counted:k[0]], []byte("{")) - bytes.Count(body[counted:k[0]], []byte("}"))
			counted = k[0]
			if handles[string(body[k[2]:k[3]])] || bytes.HasSuffix(body[:k[3]], []byte("T()")) {
				marks = append(marks, mark{m[0], end, depth == 1})
			}
		}
		switch {
		case name == "TestMain":
			has := func(text string) bool { return bytes.Contains(body, []byte(text)) }
			if !has(".Run(") && !has("Main(") && !has("(m") {
				f.only++
			}
		case goTest.MatchString(name) && (name[0] != 'E' || goOutput.Match(data[open:end])):
			f.add(name, kind, m[0], m[5], end)
			f.marks = append(f.marks, marks...)
			if name[0] == 'E' {
				copy(s.text[open:end], data[open:end]) // an example's expected output is a comment
			}
		case marks != nil:
			skippers[name] = marks[0].always
		}
	}
	if len(skippers) > 0 {
		for _, m := range goCall.FindAllIndex(s.code, -1) {
			if always, ok := skippers[string(s.code[m[0]:m[1]-1])]; ok {
				f.marks = append(f.marks, mark{m[0], m[1], always})
			}
		}
	}
	f.condition = goCondition(f.path, data)
}

// goCondition describes what keeps a plain build in a box from including the file.
func goCondition(p string, data []byte) string {
	name := path.Base(p)
	builds := func(name string, data []byte) bool {
		for _, arch := range []string{"amd64", "arm64"} {
			ctx := build.Context{
				GOOS: "linux", GOARCH: arch, Compiler: "gc", ReleaseTags: build.Default.ReleaseTags,
				OpenFile: func(string) (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(data)), nil },
			}
			// A syntax error is for the check to find.
			if ok, err := ctx.MatchFile(".", name); !ok && err == nil {
				return false
			}
		}
		return true
	}
	var parts []string
	if !builds(name, []byte("package p")) {
		parts = append(parts, strings.TrimLeft(name[:1], "abcdefghijklmnopqrstuvwxyz")+goSystems.FindString(name))
	}
	if !builds("a_test.go", data) {
		parts = append(parts, string(bytes.TrimSpace(bytes.Join(goBuild.FindAll(data, -1), nil))))
	}
	return strings.Join(parts, " ")
}
