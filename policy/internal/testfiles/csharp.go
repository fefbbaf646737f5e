package testfiles

import (
	"regexp"
	"slices"
)

// These know xUnit, NUnit, MSTest and TUnit.
var (
	csharpNote = regexp.MustCompile(`\B\[`)
	csharpTest = regexp.MustCompile(
		`[\[,](\w+\.)*(\w*Fact|\w*Theory|Test|TestCase|TestCaseSource|(Data)?TestMethod)(Attribute)?[\](,]`)
	csharpOff    = regexp.MustCompile(`[\[,](\w+\.)*(Ignore|Explicit|Skip)(Attribute)?[\](,]|\b(Skip|Ignore|Explicit)=`)
	csharpName   = regexp.MustCompile(`(\w+)\s*(<[^()]*>)?\s*\(`)
	csharpAssume = regexp.MustCompile(`\b(Assert\.(Ignore|Inconclusive|Skip\w*)|Assume\.That|Skip\.If\w*)\(`)
)

func parseCSharp(f *file, s *source, _ []byte) {
	annotations(s, csharpNote, func(a annotated) {
		if slices.ContainsFunc(a.notes, csharpOff.MatchString) {
			f.marks = append(f.marks, mark{a.from, a.to, true})
		}
		if m := csharpName.FindSubmatchIndex(a.head); m != nil && slices.ContainsFunc(a.notes, csharpTest.MatchString) {
			f.add(string(a.head[m[2]:m[3]]), "", a.from, a.at+m[1], a.to)
		}
	})
	for _, m := range csharpAssume.FindAllIndex(s.code, -1) {
		f.marks = append(f.marks, mark{m[0], m[1], false})
	}
}
