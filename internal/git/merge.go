package git

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/ralph-box/ralph-box/internal/hint"
)

// File is a regular file's path and content. With nil Data it is absent.
type File struct {
	Path string
	Data []byte
}

// Merge makes a commit that merges head into tip, or lists the paths that
// conflict. The resolved files are taken as given. It adds objects, but touches no
// ref, index or file, and runs no custom merge driver. Bring the commit to a Private with Fetch.
func (c *Checkout) Merge(
	ctx context.Context, tip, head ID, message string, who Identity, resolved ...File,
) (ID, []string, error) {
	ours, err := c.withFiles(ctx, tip, resolved)
	if err != nil {
		return "", nil, err
	}
	theirs, err := c.withFiles(ctx, head, resolved)
	if err != nil {
		return "", nil, err
	}
	merge := c.git.mergeTree
	if olderThan(c.version, mergeTreeGit) {
		merge = c.mergeFromFork
	}
	tree, conflicts, err := merge(ctx, ours, theirs)
	if tree == "" {
		return "", conflicts, err
	}
	commit, err := c.git.commit(ctx, tree, message, who, tip, head)
	return commit, nil, err
}

// mergeFromFork is mergeTree for a git that cannot merge without a work tree.
func (c *Checkout) mergeFromFork(ctx context.Context, ours, theirs ID) (ID, []string, error) {
	fork, err := c.MergeBase(ctx, ours, theirs)
	if err != nil {
		return "", nil, err
	}
	if fork == "" {
		return "", nil, unrelated(ours, theirs)
	}
	return c.git.mergeFrom(ctx, fork, ours, theirs)
}

func unrelated(a, b ID) error {
	return hint.Errorf("in a shallow clone, run git fetch --unshallow",
		"%s and %s share no history", a.Short(), b.Short())
}

// withFiles makes a child of commit that has these files. Two sides that have them cannot conflict there.
func (c *Checkout) withFiles(ctx context.Context, commit ID, files []File) (ID, error) {
	if err := checkIDs(commit); err != nil || len(files) == 0 {
		return commit, err
	}
	scratch, err := os.MkdirTemp("", "ralph-box-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch)
	r := c.git.withEnv("GIT_INDEX_FILE="+filepath.Join(scratch, "index")).withConfig("core.splitIndex", "false")
	if _, err := r.output(ctx, "read-tree", string(commit)); err != nil {
		return "", err
	}
	for _, f := range files {
		e, err := r.indexed(ctx, f.Path)
		if err != nil {
			return "", err
		}
		if !e.IsFile() {
			e.Mode = ModeFile
		}
		e.ID = ""
		if f.Data != nil {
			out, err := r.filter(ctx, bytes.NewReader(f.Data), "hash-object", "-w", "--no-filters", "--stdin")
			if err != nil {
				return "", err
			}
			e.ID = ID(out)
		}
		if err := r.stage(ctx, f.Path, e); err != nil {
			return "", err
		}
	}
	tree, err := r.output(ctx, "write-tree")
	if err != nil {
		return "", err
	}
	return r.commit(ctx, ID(tree), "resolved", Identity{Name: "ralph-box", Email: "ralph-box@localhost"}, commit)
}

// mergeTree returns the tree of a clean merge, or else the conflicts.
func (r runner) mergeTree(ctx context.Context, ours, theirs ID) (ID, []string, error) {
	if err := checkIDs(ours, theirs); err != nil {
		return "", nil, err
	}
	r, err := r.withoutDrivers(ctx)
	if err != nil {
		return "", nil, err
	}
	out, err := r.output(ctx, "merge-tree", "--write-tree", "-z", "--name-only", "--no-messages",
		string(ours), string(theirs))
	f := fields(out, "\x00")
	switch {
	case err == nil && len(f) > 0:
		return ID(f[0]), nil, nil
	case exitedWith(err, 1) && len(f) > 1:
		return "", f[1:], nil
	case exitedWith(err, 1) && len(f) == 1: // a conflict between folders names no file
		return "", []string{"."}, nil
	case stderrHas(err, "unrelated histories"):
		return "", nil, unrelated(ours, theirs)
	}
	return "", nil, fmt.Errorf("merge %s into %s: %w", theirs.Short(), ours.Short(), err)
}

// Merged reports whether head holds all the work of the branch at tip, by a
// merge, a rebase or a squash. A branch with no commit of its own is merged.
// Before git 2.38, a squash is found only by its patch or its tree.
func (c *Checkout) Merged(ctx context.Context, tip, head ID) (bool, error) {
	base, err := c.MergeBase(ctx, tip, head)
	if err != nil {
		return false, err
	}
	if base == "" || base == tip || base == head {
		return base == tip, nil
	}
	// The trial objects go to a folder of their own.
	scratch, err := os.MkdirTemp("", "ralph-box-")
	if err != nil {
		return false, err
	}
	defer os.RemoveAll(scratch)
	r := c.git.borrowing(scratch, filepath.Join(c.commonDir, "objects"))

	out, err := r.output(ctx, "rev-parse", string(tip)+"^{tree}", string(head)+"^{tree}", string(base)+"^{tree}")
	if err != nil {
		return false, err
	}
	var tipTree, headTree, baseTree ID
	if _, err := fmt.Sscan(out, &tipTree, &headTree, &baseTree); err != nil || tipTree == baseTree {
		return false, err
	}
	merged := tipTree
	if !olderThan(c.version, mergeTreeGit) {
		merged, _, err = r.mergeTree(ctx, head, tip)
	}
	if err != nil {
		return false, err
	}
	if merged == headTree {
		return true, nil
	}
	// Later commits may have edited the same lines. Look for the branch's
	// patches among them, as one and then one by one.
	squash, err := r.commit(ctx, tipTree, "squash", Identity{Name: "ralph-box", Email: "ralph-box@localhost"}, base)
	if err != nil {
		return false, err
	}
	for _, candidate := range []ID{squash, tip} {
		out, err := r.output(ctx, "cherry", string(head), string(candidate))
		if err != nil {
			return false, err
		}
		if out != "" && !strings.Contains(out, "+") { // "+" marks a patch that head lacks
			return true, nil
		}
	}
	return false, nil
}

// borrowing makes git write objects to dir, and also read them from lender.
func (r runner) borrowing(dir, lender string) runner {
	quoted := `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(lender) + `"`
	return r.withEnv("GIT_OBJECT_DIRECTORY="+dir, "GIT_ALTERNATE_OBJECT_DIRECTORIES="+quoted)
}
