package evidence

import (
	"context"
	"path"
	"strings"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/project/runner"
	"github.com/ralph-box/ralph-box/loop/internal/check"
	"github.com/ralph-box/ralph-box/policy"
)

// ignoredGoFile takes the place of a file of tests that a question is not about.
const ignoredGoFile = "//go:build ignore\n\npackage ignored\n"

// narrow returns a job's commit without the tests of the Go packages that the job leaves out, which go test
// would still build and link. No package can use another's files of tests, so the rest run as they would.
// It is only for a bare `go test ./...`, since a linter or a count of coverage would notice.
func (m *mixer) narrow(ctx context.Context, job check.Job, all runner.Results) (git.ID, error) {
	if len(job.Only) == 0 || !runner.OnlyRunsTests(job.Command) || !strings.HasSuffix(job.Command, " ./...") {
		return job.Commit, nil
	}
	seen := map[string]bool{}
	for _, t := range job.Only {
		if !isGoFolder(t) {
			return job.Commit, nil
		}
		seen[t.Suite] = true
	}
	tree, err := m.private.Tree(ctx, job.Commit)
	if err != nil {
		return "", err
	}
	defer tree.Close()
	var edits []git.Edit
	for t := range all.Tests {
		if seen[t.Suite] || !isGoFolder(t) {
			continue
		}
		seen[t.Suite] = true
		dir := strings.TrimPrefix(strings.TrimPrefix(t.Suite, "."), "/")
		entries, _ := tree.List(dir) // this commit may lack the package
		for _, e := range entries {
			if e.IsFile() && strings.HasSuffix(e.Name, "_test.go") {
				edits = append(edits, git.Set(path.Join(dir, e.Name), []byte(ignoredGoFile)))
			}
		}
	}
	return m.edit(ctx, job.Commit, edits)
}

func isGoFolder(t runner.Test) bool {
	return t.Runner == runner.Go && (t.Suite == "." || strings.HasPrefix(t.Suite, "./"))
}

// goPackages returns the packages, as tests with no name, if all the changes are to Go's files of tests.
// Otherwise the changes may affect any test, and it returns nil.
func goPackages(changes []policy.TestChange) (packages []runner.Test) {
	for _, c := range changes {
		if !strings.HasSuffix(c.Path, "_test.go") {
			return nil
		}
		packages = append(packages, named(c.Path, ""))
	}
	return packages
}

// isAmong reports whether a job with this Only asks for a test.
func isAmong(only []runner.Test, t runner.Test) bool {
	for _, asked := range only {
		samePackage := asked.Suite == t.Suite || !isGoFolder(t)
		if samePackage && (asked.Name == "" || asked.Family().Name == t.Family().Name) {
			return true
		}
	}
	return len(only) == 0
}
