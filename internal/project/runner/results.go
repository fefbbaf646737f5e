package runner

import (
	"cmp"
	"path"
	"slices"
	"strings"
)

// Outcome is how a test ended.
type Outcome uint8

// The outcomes. A test that is expected to fail, or is still to do, is Skipped. An error is Failed.
const (
	Absent Outcome = iota
	Passed
	Failed
	Skipped
)

func (o Outcome) String() string {
	return [...]string{"absent", "passed", "failed", "skipped", "unknown"}[min(o, Skipped+1)]
}

// and is the outcome of a test that was reported twice.
func (o Outcome) and(other Outcome) Outcome {
	for _, winner := range []Outcome{Failed, Passed, Skipped} {
		if o == winner || other == winner {
			return winner
		}
	}
	return Absent
}

// Test names one test, alike in every run and every box.
type Test struct {
	Runner Name
	// Suite is a test file, a Go package ("./cart", or its import path if its go.mod was not found) or a cargo target
	// ("cart:src/lib.rs"). It is empty where the runner does not say.
	Suite string
	Name  string
}

func (t Test) String() string {
	switch {
	case t.Name == "":
		return cmp.Or(t.Suite, string(t.Runner))
	case t.Suite == "" || t.Suite == ".":
		return t.Name
	case t.Runner == Go:
		return t.Name + " (" + path.Base(t.Suite) + ")"
	case t.Runner == Pytest:
		return t.Suite + "::" + t.Name
	case t.Runner == Cargo:
		target, _, _ := strings.Cut(t.Suite, ":")
		return t.Name + " (" + target + ")"
	}
	return t.Name + " (" + t.Suite + ")"
}

// Family is the test without its subtest or parameters.
func (t Test) Family() Test {
	if parameter := rows[t.Runner].parameter; parameter != nil {
		t.Name = parameter.ReplaceAllString(t.Name, "")
	}
	return t
}

// Is reports whether t is the test that source text calls name in the repository file path.
// For an entry of Broken, or with no name, it reports whether the suite may hold that file.
func (t Test) Is(path, name string) bool {
	row, known := rows[t.Runner]
	if !known || !row.holds(t, path) {
		return false
	}
	return t.Name == "" || name == "" || row.named(t, name) || row.named(t.Family(), name)
}

func compare(a, b Test) int {
	return cmp.Or(cmp.Compare(a.Runner, b.Runner), cmp.Compare(a.Suite, b.Suite), cmp.Compare(a.Name, b.Name))
}

// Results is what one command's runners reported.
type Results struct {
	Tests map[Test]Outcome
	// Broken are the suites that exist but did not build, import or collect, or that died midway. They have no Name.
	Broken   []Test
	Runners  []Name // those that were seen to run, even with no tests; sorted
	Cut      bool   // a limit was passed, so Tests is incomplete
	Terse    bool   // a runner named its failures alone, as when the command replaces GOFLAGS
	Failures string // what was printed about failed tests and broken suites; at most 6 KiB, not cleaned
}

// With returns the tests that ended in o, sorted.
func (r Results) With(o Outcome) []Test {
	var tests []Test
	for test, outcome := range r.Tests {
		if outcome == o {
			tests = append(tests, test)
		}
	}
	slices.SortFunc(tests, compare)
	return tests
}

// Find returns the outcome of the test that source text calls name in the repository file path.
// Over several results Failed wins, then Passed.
func (r Results) Find(path, name string) Outcome {
	found := Absent
	for test, outcome := range r.Tests {
		if test.Is(path, name) {
			found = found.and(outcome)
		}
	}
	return found
}

// Broke reports whether a broken suite may be why t has no result. Not every runner names its suites.
func (r Results) Broke(t Test) bool {
	return slices.ContainsFunc(r.Broken, func(suite Test) bool {
		same := suite.Suite == t.Suite || strings.HasPrefix(t.Suite, suite.Suite+"/") && t.Runner == Pytest
		return suite.Runner == t.Runner && (same || suite.Suite == "" || t.Suite == "")
	})
}
