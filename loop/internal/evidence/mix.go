package evidence

import (
	"context"
	"sync"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/project/runner"
	"github.com/ralph-box/ralph-box/loop/internal/repo"
	"github.com/ralph-box/ralph-box/policy"
)

const maxTestFile = 4 << 20

// scratchAuthor makes the commits that only a check box sees.
var scratchAuthor = git.Identity{Name: "ralph-box", Email: "ralph-box@localhost"}

// mixer makes commits that have the code of one commit, and the tests of another.
type mixer struct {
	private repo.Private
	parent  git.ID // of all that it makes, so that a box is sent little

	mu      sync.Mutex
	changes map[[2]git.ID][]policy.TestChange
}

// testChanges lists what differs, between two commits, in the files that exist for the sake of tests.
func (m *mixer) testChanges(ctx context.Context, from, to git.ID) ([]policy.TestChange, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if found, known := m.changes[[2]git.ID{from, to}]; known || from == to {
		return found, nil
	}
	changes, err := m.private.Changes(ctx, from, to)
	if err != nil {
		return nil, err
	}
	before, err := m.private.Tree(ctx, from)
	if err != nil {
		return nil, err
	}
	defer before.Close()
	after, err := m.private.Tree(ctx, to)
	if err != nil {
		return nil, err
	}
	defer after.Close()
	found, err := policy.TestChanges(policy.Diff{Old: before, New: after, Changes: changes})
	if err != nil {
		return nil, err
	}
	if m.changes == nil {
		m.changes = map[[2]git.ID][]policy.TestChange{}
	}
	m.changes[[2]git.ID{from, to}] = found
	return found, nil
}

// olderTests returns code with the tests of an earlier commit. That is code itself if they are the same.
func (m *mixer) olderTests(ctx context.Context, tests, code git.ID) (git.ID, error) {
	changes, err := m.testChanges(ctx, tests, code)
	if err != nil {
		return "", err
	}
	return m.mix(ctx, tests, code, changes)
}

// mix returns code with the changed files as tests has them.
func (m *mixer) mix(ctx context.Context, tests, code git.ID, changes []policy.TestChange) (git.ID, error) {
	var edits []git.Edit
	for _, c := range changes {
		if c.Role != policy.TestsInCode {
			edits = append(edits, git.Restore(c.Path, tests))
			continue
		}
		codeFile, there, err := m.read(ctx, code, c.Path)
		if err != nil {
			return "", err
		}
		testFile, _, err := m.read(ctx, tests, c.Path)
		if err != nil {
			return "", err
		}
		if mixed, ok := runner.WithTestsOf(c.Path, codeFile, testFile); ok && there {
			edits = append(edits, git.Set(c.Path, mixed))
		}
	}
	return m.edit(ctx, code, edits)
}

func (m *mixer) edit(ctx context.Context, commit git.ID, edits []git.Edit) (git.ID, error) {
	if len(edits) == 0 {
		return commit, nil
	}
	return m.commit(ctx, commit, edits...)
}

func (m *mixer) commit(ctx context.Context, files git.ID, edits ...git.Edit) (git.ID, error) {
	tree, err := m.private.Edit(ctx, files, edits...)
	if err != nil {
		return "", err
	}
	return m.private.Commit(ctx, tree, m.parent, "chore: look at the tests\n", scratchAuthor)
}

// read reports false for what is no plain file of modest size.
func (m *mixer) read(ctx context.Context, commit git.ID, name string) ([]byte, bool, error) {
	tree, err := m.private.Tree(ctx, commit)
	if err != nil {
		return nil, false, err
	}
	defer tree.Close()
	data, unread := tree.ReadFile(name, maxTestFile)
	return data, unread == nil, nil
}
