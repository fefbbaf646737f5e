package policy

import (
	"errors"
	"fmt"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/policy/internal/gittree"
	"github.com/ralph-box/ralph-box/policy/internal/testfiles"
)

// TestRole is what a file is to the tests.
type TestRole int

// The roles.
const (
	TestSource   = TestRole(testfiles.Source)   // holds tests, or helpers in a test file
	TestFixture  = TestRole(testfiles.Fixture)  // data, snapshots and helpers
	TestSettings = TestRole(testfiles.Settings) // a runner's settings, if that part of the file differs
	TestsInCode  = TestRole(testfiles.InCode)   // a source file whose inline tests differ
)

// TestChange is a change to a file that exists for the sake of tests. Names are sorted, and are as the
// source spells them, without class or group. A script that is itself a test goes by its file's name.
type TestChange struct {
	git.Change
	Role    TestRole
	Touched []string // tests of Old that were edited, renamed, skipped or deleted, and not merely moved
	Added   []string // tests that New has and Old lacks, the renamed ones too
	// Around says that a helper, fixture or setting that existed was changed or removed.
	// In a test file, that is any change to the code around its tests, but for a new import.
	Around bool
}

// TestChanges picks from a diff the files that exist for the sake of tests, new and deleted ones too.
// If there is too much to read, it goes by paths alone, names no test, and sets Around on each.
func TestChanges(d Diff) ([]TestChange, error) {
	if d.Old == nil || d.New == nil {
		return nil, errors.New("finding the changed tests needs both trees of a diff")
	}
	before := gittree.New(d.Old.List, d.Old.Open)
	after := gittree.New(d.New.List, d.New.Open)
	var changes []TestChange
	for _, c := range testfiles.Changes(before, after, d.Changes) {
		changes = append(changes, TestChange{c.Change, TestRole(c.Role), c.Touched, c.Added, c.Around})
	}
	if err := errors.Join(before.Err(), after.Err()); err != nil {
		return nil, fmt.Errorf("read the changed tests: %w", err)
	}
	return changes, nil
}
