package git

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/ralph-box/ralph-box/internal/hint"
)

// Checkout is the operator's repository, seen from one of its worktrees.
type Checkout struct {
	// AfterWrite, if set, is called after each write of a landing, with the
	// step's name: "objects", then "branch". An error ends the landing there.
	// It is for crash tests.
	AfterWrite func(step string) error

	git                     runner
	root, gitDir, commonDir string
	format, version         string
}

// Open finds the repository that holds dir. environ is the user's environment,
// as from os.Environ; well-known model credentials and variables that end in
// _API_KEY are removed from it, and the caller must remove any others.
func Open(ctx context.Context, dir string, environ []string) (*Checkout, error) {
	version, err := Version(ctx, environ)
	if err != nil {
		return nil, err
	}
	bin, err := findGit(environ)
	if err != nil {
		return nil, err
	}
	dir, err = filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return nil, hint.Errorf("run ralph-box in your project's folder", "%s is not a folder that can be read", dir)
	}
	r := runner{bin: bin, dir: dir, env: userEnv(environ)}
	if olderThan(version, fsyncGit) {
		r = r.withConfig("core.fsyncObjectFiles", "true")
	}
	out, err := r.output(ctx, "rev-parse", "--show-toplevel", "--absolute-git-dir", "--git-common-dir",
		"--show-object-format", "--verify", "--quiet", "HEAD^{commit}")
	f := fields(out, "\n")
	switch {
	case stderrHas(err, "dubious ownership", "unsafe repository"):
		const fix = "run as its owner or, if you trust it, run: " +
			"git config --global --add safe.directory ROOT_OF_THE_REPOSITORY"
		return nil, hint.Errorf(fix, "the repository at %s belongs to another user", dir)
	case stderrHas(err, "not a git repository"):
		return nil, hint.Errorf("run ralph-box in your project's folder, or make one with git init and a first commit",
			"%s is not in a git repository", dir)
	case stderrHas(err, "must be run in a work tree", "cannot use bare repository"):
		return nil, hint.Errorf("run ralph-box in a checkout, such as one made by git clone",
			"%s is a bare repository or a .git folder", dir)
	case exitedWith(err, 1):
		return nil, hint.Errorf("make a first commit: git add -A && git commit -m 'First commit'",
			"the repository has no commit yet on this branch")
	case err != nil:
		return nil, err
	case len(f) != 5:
		return nil, hint.Errorf("rename the folder", "the repository's path %q holds a line break", dir)
	}
	c := &Checkout{git: r, root: f[0], gitDir: f[1], format: f[3], version: version}
	// Git takes any folder with HEAD, objects and refs for a repository, and a commit can hold one.
	inside, err := within(dir, c.gitDir)
	if err != nil {
		return nil, err
	}
	if inside {
		return nil, hint.Errorf("run ralph-box from the top of your checkout",
			"%s is laid out as a repository but is no checkout's .git, so its settings may be a stranger's", c.gitDir)
	}
	c.commonDir, err = r.absolute(f[2])
	if err != nil {
		return nil, err
	}
	c.git.dir = c.root
	return c, nil
}

// within reports whether dir is outer or lies under it, however either is spelled.
func within(dir, outer string) (bool, error) {
	want, err := os.Stat(outer)
	if err != nil {
		return false, err
	}
	dir, err = filepath.EvalSymlinks(dir)
	if err != nil {
		return false, err
	}
	for {
		info, err := os.Stat(dir)
		switch {
		case err != nil:
			return false, err
		case os.SameFile(info, want):
			return true, nil
		case dir == "/":
			return false, nil
		}
		dir = filepath.Dir(dir)
	}
}

// Root returns the absolute path of the work tree.
func (c *Checkout) Root() string { return c.root }

// CommonDir returns the .git folder that all the repository's worktrees share.
func (c *Checkout) CommonDir() string { return c.commonDir }

// ObjectFormat returns "sha1" or "sha256".
func (c *Checkout) ObjectFormat() string { return c.format }

// Head returns the current commit and branch. A detached HEAD has no branch.
func (c *Checkout) Head(ctx context.Context) (commit ID, branch string, err error) {
	out, err := c.git.output(ctx, "rev-parse", "--verify", "HEAD^{commit}")
	if err != nil {
		return "", "", err
	}
	ref, err := c.git.optional(ctx, "symbolic-ref", "--quiet", "HEAD")
	return ID(out), strings.TrimPrefix(ref, heads), err
}

// Operation names what is under way in the work tree: "merge", "rebase",
// "cherry-pick", "revert", "bisect", "am", or "" for nothing.
func (c *Checkout) Operation() string { return operation(c.gitDir) }

func operation(gitDir string) string {
	for _, op := range []struct{ file, name string }{
		{"rebase-apply/applying", "am"}, {"rebase-apply", "rebase"}, {"rebase-merge", "rebase"},
		{"MERGE_HEAD", "merge"},
		{"CHERRY_PICK_HEAD", "cherry-pick"}, {"REVERT_HEAD", "revert"}, {"BISECT_LOG", "bisect"},
	} {
		if _, err := os.Lstat(filepath.Join(gitDir, op.file)); err == nil {
			return op.name
		}
	}
	// Between two commits of a series, only the list of what is left shows it.
	todo, err := os.ReadFile(filepath.Join(gitDir, "sequencer", "todo"))
	switch {
	case err != nil:
		return ""
	case strings.HasPrefix(string(todo), "revert"):
		return "revert"
	}
	return "cherry-pick"
}

// Status is the uncommitted work in a checkout. Ignored files are not listed.
type Status struct {
	Dirty     []string // tracked or staged paths that differ from HEAD
	Untracked []string // each file; a nested repository ends in "/"
}

// Status compares the work tree with HEAD, as git status does: the user's own
// clean filters apply.
func (c *Checkout) Status(ctx context.Context) (Status, error) {
	out, err := c.git.output(ctx, "status", "--porcelain=v1", "-z", "--no-renames",
		"--untracked-files=all", "--ignore-submodules=untracked")
	if err != nil {
		return Status{}, err
	}
	var s Status
	for _, line := range fields(out, "\x00") {
		if name, ok := strings.CutPrefix(line, "?? "); ok {
			s.Untracked = append(s.Untracked, name)
		} else if len(line) > 3 {
			s.Dirty = append(s.Dirty, line[3:])
		}
	}
	return s, nil
}

// IsAncestor reports whether commit is, or descends from, ancestor. A commit
// that the repository lacks is an error.
func (c *Checkout) IsAncestor(ctx context.Context, ancestor, commit ID) (bool, error) {
	return c.git.isAncestor(ctx, ancestor, commit)
}

// MergeBase returns the best common ancestor of two commits, or "".
func (c *Checkout) MergeBase(ctx context.Context, a, b ID) (ID, error) {
	if err := checkIDs(a, b); err != nil {
		return "", err
	}
	out, err := c.git.optional(ctx, "merge-base", string(a), string(b))
	return ID(out), err
}

// readShallow returns the commits at which a repository's history is cut.
func readShallow(gitDir string) ([]ID, error) {
	data, err := os.ReadFile(filepath.Join(gitDir, "shallow"))
	if err != nil && !os.IsNotExist(err) {
		return nil, fmt.Errorf("read the list of shallow commits: %w", err)
	}
	var ids []ID
	for _, line := range fields(string(data), "\n") {
		ids = append(ids, ID(line))
	}
	return ids, checkIDs(ids...)
}
