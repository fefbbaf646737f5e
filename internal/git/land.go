package git

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/ralph-box/ralph-box/internal/hint"
)

// KeepPrefix is where [Checkout.Keep] puts its refs.
const KeepPrefix = "refs/ralph-box/"

// Land fast-forwards an existing branch from one commit to a descendant that p
// holds. If a worktree stands on the branch, its files follow, unfiltered;
// otherwise no checkout is touched. Land may be repeated after a crash at any
// step. If the branch is at neither commit, or uncommitted work is in the way,
// the error is [ErrBranchMoved].
func (c *Checkout) Land(ctx context.Context, p *Private, branch string, from, to ID) error {
	if err := CheckBranchName(branch); err != nil {
		return err
	}
	forward, err := p.IsAncestor(ctx, from, to)
	if err != nil {
		return err
	}
	if !forward {
		// History that the checkout already has may be longer than p's.
		if known, _ := c.IsAncestor(ctx, from, to); !known {
			return fmt.Errorf("cannot land %s: it does not descend from %s", to.Short(), from.Short())
		}
	}
	if err := c.copyObjects(ctx, p, to, from); err != nil {
		return err
	}
	if err := c.wrote("objects"); err != nil {
		return err
	}
	state, err := c.branch(ctx, branch)
	switch {
	case err != nil || state.tip == to:
		return err
	case state.tip == "":
		return fmt.Errorf("%w: %s was deleted", ErrBranchMoved, branch)
	case state.tip != from:
		return fmt.Errorf("%w: %s is at %s, not %s", ErrBranchMoved, branch, state.tip.Short(), from.Short())
	case c.inRebaseOrBisect(branch):
		return hint.Errorf("finish or abort it, then resume",
			"%w: a rebase or bisect of %s is under way", ErrBranchMoved, branch)
	case state.worktree != "":
		err = c.fastForward(ctx, state.worktree, branch, from, to)
	default:
		err = c.swap(ctx, branch, from, to)
	}
	if err != nil {
		return err
	}
	return c.wrote("branch")
}

func (c *Checkout) wrote(step string) error {
	if c.AfterWrite == nil {
		return nil
	}
	return c.AfterWrite(step)
}

// inRebaseOrBisect reports whether some worktree has left the branch for a rebase or
// a bisect, and will come back to it.
func (c *Checkout) inRebaseOrBisect(branch string) bool {
	dirs := []string{c.commonDir}
	linked, _ := os.ReadDir(filepath.Join(c.commonDir, "worktrees"))
	for _, e := range linked {
		dirs = append(dirs, filepath.Join(c.commonDir, "worktrees", e.Name()))
	}
	for _, dir := range dirs {
		for _, file := range []string{"rebase-merge/head-name", "rebase-apply/head-name", "BISECT_START"} {
			data, _ := os.ReadFile(filepath.Join(dir, file))
			if strings.TrimPrefix(strings.TrimSpace(string(data)), heads) == branch {
				return true
			}
		}
	}
	return false
}

func (c *Checkout) fastForward(ctx context.Context, worktree, branch string, from, to ID) error {
	unsafe := func(cause error) error {
		if ctx.Err() != nil || hostFault(cause) {
			return cause
		}
		return hint.Errorf("move your changes out of the way or switch that worktree to another branch, then resume",
			"%w: %s is checked out at %s: %w", ErrBranchMoved, branch, worktree, cause)
	}
	r := c.git.withConfig("branch."+branch+".mergeOptions", "")
	r.dir = worktree
	r, err := r.withoutDrivers(ctx)
	if err != nil {
		return unsafe(err)
	}
	out, err := r.output(ctx, "rev-parse", "--absolute-git-dir", "--git-common-dir",
		"HEAD", "--symbolic-full-name", "HEAD")
	if err != nil {
		return unsafe(err)
	}
	gitDir, rest, _ := strings.Cut(out, "\n")
	commonDir, rest, _ := strings.Cut(rest, "\n")
	commonDir, err = r.absolute(commonDir)
	if err != nil {
		return unsafe(err)
	}
	if commonDir != c.commonDir || rest != string(from)+"\n"+heads+branch {
		return unsafe(fmt.Errorf("it is no longer at %s", from.Short()))
	}
	if op := operation(gitDir); op != "" {
		return unsafe(fmt.Errorf("a git %s is under way", op))
	}
	if err := r.forward(ctx, to); err != nil {
		return unsafe(err)
	}
	return nil
}

// forward moves the branch and its files to a descendant, unless that would overwrite any file.
func (r runner) forward(ctx context.Context, to ID) error {
	return r.withEnv("GIT_REFLOG_ACTION=ralph-box").write(ctx, nil, "merge", "--ff-only", "--no-overwrite-ignore",
		"--no-autostash", "--no-verify-signatures", "--no-stat", "--quiet", string(to))
}

// Keep copies a commit of p into the checkout, and points KeepPrefix+name at
// it. The name may already have the prefix.
func (c *Checkout) Keep(ctx context.Context, p *Private, name string, commit ID) error {
	ref, err := refName(KeepPrefix, strings.TrimPrefix(name, KeepPrefix))
	if err != nil {
		return err
	}
	if err := c.copyObjects(ctx, p, commit); err != nil {
		return err
	}
	return c.git.write(ctx, nil, "update-ref", "--no-deref", ref, string(commit))
}

// present returns those of the commits that have not been pruned.
func (c *Checkout) present(ctx context.Context, commits []ID) ([]ID, error) {
	if err := checkIDs(commits...); err != nil {
		return nil, err
	}
	args := []string{"rev-list", "--ignore-missing", "--no-walk"}
	for _, id := range commits {
		args = append(args, string(id))
	}
	out, err := c.git.output(ctx, append(args, "--")...)
	var found []ID
	for _, id := range strings.Fields(out) {
		found = append(found, ID(id))
	}
	return found, err
}

// copyObjects brings in what commit adds to have and to whatever p fetched from
// here. A bare pack, unlike a fetch, leaves the shallow file alone.
func (c *Checkout) copyObjects(ctx context.Context, p *Private, commit ID, have ...ID) error {
	fetched, err := p.fetched()
	if err != nil {
		return err
	}
	have, err = c.present(ctx, append(fetched, have...))
	if err != nil {
		return err
	}
	revs, err := revisions(commit, have)
	if err != nil {
		return err
	}
	pack, err := scratchFile(p.dir)
	if err != nil {
		return err
	}
	defer pack.Close()
	if err := p.git.pack(ctx, pack, revs); err != nil {
		return err
	}
	var header [packHeaderSize]byte
	if _, err := pack.ReadAt(header[:], 0); err != nil {
		return err
	}
	info, err := pack.Stat()
	if err != nil {
		return err
	}
	if _, err := pack.Seek(0, io.SeekStart); err != nil {
		return err
	}
	count := binary.BigEndian.Uint32(header[8:])
	// Both commands hash and check each object, and demand all that it points to.
	if count <= maxLooseObjects && info.Size() <= maxBuffered {
		return c.git.write(ctx, pack, "unpack-objects", "--strict", "-q")
	}
	return c.git.write(ctx, pack, "index-pack", "--strict", "--stdin")
}
