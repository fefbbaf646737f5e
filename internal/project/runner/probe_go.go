package runner

import (
	"fmt"
	"io/fs"
	"regexp"
	"strings"
)

var (
	goTestFunc = regexp.MustCompile(`(?m)^func (Test[\pL\pN_]*)\(\w* ?\*(?:\w+\.)?T\)`)
	goTesting  = regexp.MustCompile(`(?m)^(?:import)?[ \t(]*(\w+ |\. )?"testing"`)
	goTestify  = regexp.MustCompile(`(?m)^(?:import)?[ \t]*"github.com/stretchr/testify/(assert|require)"`)
)

func locateGo(tree fs.FS, passed []Test) []Probe {
	files := filesOf(tree, func(name string) bool { return strings.HasSuffix(name, "_test.go") })
	function := func(t Test) string { return t.Name }
	return locateByName(tree, files, passed, goHolds, function, func(text string) []string {
		return captures(goTestFunc, text)
	})
}

// captures returns the first group of each match.
func captures(pattern *regexp.Regexp, text string) []string {
	var found []string
	for _, m := range pattern.FindAllStringSubmatch(text, -1) {
		found = append(found, m[1])
	}
	return found
}

func renameGo(name, nonce string) string {
	first := min(1, len(nonce))
	return name + strings.ToUpper(nonce[:first]) + nonce[first:]
}

func plantGo(p Probe, file string) (string, bool) {
	imported := goTesting.FindStringSubmatch(file)
	if imported == nil || imported[1] == "_ " {
		return "", false
	}
	qualifier := "testing."
	if alias := strings.TrimSpace(imported[1]); alias != "" {
		qualifier = strings.TrimPrefix(alias+".", "..")
	}
	failure := `t.Error("this test is meant to fail")`
	if m := goTestify.FindStringSubmatch(file); m != nil {
		failure = m[1] + `.Equal(t, "meant to fail", t.Name())`
	}
	return file + fmt.Sprintf("\nfunc %s(t *%sT) {\n\t%s\n}\n", p.Test.Name, qualifier, failure), true
}
