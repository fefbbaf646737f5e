package evidence

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/internal/project/runner"
	"github.com/ralph-box/ralph-box/policy"
)

const namesShown = 8

// names lists the first few tests, without the subtests of those that it has, and counts the rest.
func names(tests []runner.Test) string {
	var list []string
	seen := map[runner.Test]bool{}
	for _, t := range tests {
		if !seen[t.Family()] {
			seen[t.Family()] = true
			list = append(list, t.String())
		}
	}
	if more := len(list) - namesShown; more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(list[:namesShown], ", "), more)
	}
	return strings.Join(list, ", ")
}

func keep(tests []runner.Test, wanted func(runner.Test) bool) []runner.Test {
	return slices.DeleteFunc(slices.Clone(tests), func(t runner.Test) bool { return !wanted(t) })
}

// families returns those of the tests that have a result. The names of subtests may be made up as they run.
func families(r runner.Results) map[runner.Test]bool {
	found := make(map[runner.Test]bool, len(r.Tests))
	for t := range r.Tests {
		found[t.Family()] = true
	}
	return found
}

// named is the test that source text calls so, well enough for people and for go test's filter.
func named(file, name string) runner.Test {
	if path.Ext(file) == ".go" {
		return runner.Test{Runner: runner.Go, Suite: strings.TrimSuffix("./"+path.Dir(file), "/."), Name: name}
	}
	return runner.Test{Suite: file, Name: name}
}

// touches reports whether the changes edit, rename, skip or delete a test, as far as their text shows.
func touches(changes []policy.TestChange, t runner.Test) bool {
	return slices.ContainsFunc(changes, func(c policy.TestChange) bool {
		return slices.ContainsFunc(c.Touched, func(name string) bool { return t.Is(c.Path, name) })
	})
}

func changesSurroundings(changes []policy.TestChange) bool {
	return slices.ContainsFunc(changes, func(c policy.TestChange) bool { return c.Around })
}

// Runners names those that gave the results.
func Runners(r runner.Results) (names []string) {
	for _, name := range r.Runners {
		names = append(names, string(name))
	}
	return names
}

// edits lists the changes to what existed: all but new files, and tests and helpers that are only added.
func edits(changes []policy.TestChange) []policy.TestChange {
	return slices.DeleteFunc(slices.Clone(changes), func(c policy.TestChange) bool {
		return len(c.Touched) == 0 && !reworksSurroundings(c)
	})
}

// reworksSurroundings reports a change around the tests that is not just a new test's helper.
func reworksSurroundings(c policy.TestChange) bool { return c.Around && len(c.Added) == 0 }
