// Package repo is what a run asks of git once it is approved.
//
// The product has one implementation, the real git. The simulation has another,
// in memory, since starting git twenty times a pass is too slow for it.
package repo

import (
	"context"
	"io"
	"io/fs"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/record/trailer"
	"github.com/ralph-box/ralph-box/policy"
)

// Tree reads the files of one commit or tree, as [git.Tree] does.
type Tree interface {
	policy.Tree
	ReadFile(name string, limit int64) ([]byte, error)
	FS() fs.FS
	Close() error
}

// Private is the run's own repository, as [git.Private] has it.
type Private interface {
	Tree(ctx context.Context, id git.ID) (Tree, error)
	Changes(ctx context.Context, from, to git.ID) ([]git.Change, error)
	Diff(ctx context.Context, w io.Writer, from, to git.ID) error
	Edit(ctx context.Context, tree git.ID, edits ...git.Edit) (git.ID, error)
	Commit(ctx context.Context, tree, parent git.ID, message string, who git.Identity) (git.ID, error)
	Merge(ctx context.Context, base, ours, theirs git.ID, keepOurs []string) (git.ID, []string, error)
	MergeMarked(ctx context.Context, base, ours, theirs git.ID, keepOurs []string) (git.ID, []string, error)
	Hold(ctx context.Context, name string, commit git.ID) error
	Parent(ctx context.Context, commit git.ID) (git.ID, error)
	Compact(ctx context.Context) error
	Dir() string
}

// Checkout reads the operator's work tree, as [git.Checkout] does.
type Checkout interface {
	Root() string
	Head(ctx context.Context) (commit git.ID, branch string, err error)
	Operation() string
	Resolve(name string) (string, error)
	ReadFile(name string, limit int64) ([]byte, error)
	Stashed(ctx context.Context, name string) (bool, error)
	IgnoredByUser(ctx context.Context, paths []string) ([]string, error)
	WouldReplace(ctx context.Context, written []string) ([]string, error)
}

// Writer changes the operator's repository. Only the queue has one.
type Writer interface {
	CreateBranch(ctx context.Context, branch string, at git.ID) error
	// Fetch copies a commit of the operator's into the private repository.
	Fetch(ctx context.Context, commit git.ID) error
	// Land is a compare-and-swap. It fails with [git.ErrBranchMoved] if the branch is at neither commit.
	Land(ctx context.Context, branch string, from, to git.ID) error
	// Keep puts a commit that cannot land under a ref of its own.
	Keep(ctx context.Context, name string, commit git.ID) error
	WriteFile(name string, data []byte) error
	// RemoveDrafts removes what a crash left of a WriteFile of these files.
	RemoveDrafts(files map[string][]byte)
}

// NotesSubject is that of a commit which changes only loop files, and finishes no item.
const NotesSubject = "Update the plan and the notes"

// Message is a commit's. It is clean.
type Message struct {
	Text  string // ends in an empty line
	Facts trailer.Facts
}

func (m Message) String() string { return m.Text + m.Facts.String() }
