package git

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ralph-box/ralph-box/internal/awake"
	"github.com/ralph-box/ralph-box/internal/hint"
)

// Remotes returns the names of the repository's remotes.
func (c *Checkout) Remotes(ctx context.Context) ([]string, error) {
	out, err := c.git.output(ctx, "remote")
	return fields(out, "\n"), err
}

// RemoteURL returns a remote's URL, or "" if there is no such remote. The URL
// may hold a credential.
func (c *Checkout) RemoteURL(ctx context.Context, remote string) (string, error) {
	if !validRef(remote) {
		return "", fmt.Errorf("%q is not a valid name for a remote", remote)
	}
	out, err := c.git.output(ctx, "remote", "get-url", "--", remote)
	if exitedWith(err, 2) {
		return "", nil
	}
	return out, err
}

// DefaultBranch returns a remote's default branch as last recorded here, or "".
// It does not use the network.
func (c *Checkout) DefaultBranch(ctx context.Context, remote string) (string, error) {
	ref, err := refName("refs/remotes/", remote)
	if err != nil {
		return "", err
	}
	out, err := c.git.optional(ctx, "symbolic-ref", "--quiet", ref+"/HEAD")
	return strings.TrimPrefix(out, ref+"/"), err
}

// RemoteDefaultBranch asks the remote for its default branch, which a CI
// checkout does not record. It is "" if the remote has none.
func (c *Checkout) RemoteDefaultBranch(ctx context.Context, remote string) (string, error) {
	out, err := c.contact(ctx, remote, []string{"ls-remote", "--symref"}, "HEAD")
	for _, line := range fields(out, "\n") {
		if ref, name, _ := strings.Cut(line, "\t"); name == "HEAD" && strings.HasPrefix(ref, "ref: "+heads) {
			return strings.TrimPrefix(ref, "ref: "+heads), err
		}
	}
	return "", err
}

// contact runs a command on a configured remote, with the user's credentials.
func (c *Checkout) contact(ctx context.Context, remote string, command []string, refs ...string) (string, error) {
	url, err := c.RemoteURL(ctx, remote)
	if err != nil {
		return "", err
	}
	if url == "" {
		return "", hint.Errorf("add it: git remote add "+remote+" URL", "the repository has no remote named %s", remote)
	}
	ctx, cancel := awake.WithTimeout(ctx, networkTimeout)
	defer cancel()
	r := c.git.withConfig("remote."+remote+".mirror", "false",
		"protocol.version", "2", "fetch.writeCommitGraph", "false")
	r.online = true
	out, err := r.output(ctx, slices.Concat(command, []string{"--", remote}, refs)...)
	if err != nil {
		return out, hint.Errorf("check that git can reach "+remote+" without a prompt", "%w", err)
	}
	return out, nil
}

// Push sets one branch of the remote to a commit of the checkout. It is never
// forced: if the remote's branch has other work, the error is [ErrBranchMoved].
func (c *Checkout) Push(ctx context.Context, remote, branch string, commit ID) error {
	if err := CheckBranchName(branch); err != nil {
		return err
	}
	if err := checkIDs(commit); err != nil {
		return err
	}
	push := []string{"push", "--porcelain", "--no-verify", "--no-follow-tags", "--recurse-submodules=no"}
	out, err := c.contact(ctx, remote, push, string(commit)+":"+heads+branch)
	if err != nil && strings.Contains(out, "[rejected]") {
		return hint.Errorf("merge "+remote+"/"+branch+" into the branch and push it yourself",
			"%w: %s has other commits on %s", ErrBranchMoved, remote, branch)
	}
	return err
}

// RemoteTip asks the remote for a branch's commit. It is "" if there is none.
func (c *Checkout) RemoteTip(ctx context.Context, remote, branch string) (ID, error) {
	if err := CheckBranchName(branch); err != nil {
		return "", err
	}
	out, err := c.contact(ctx, remote, []string{"ls-remote"}, heads+branch)
	for _, line := range fields(out, "\n") {
		if id, ref, _ := strings.Cut(line, "\t"); ref == heads+branch && err == nil {
			return ID(id), checkIDs(ID(id))
		}
	}
	return "", err
}

// FetchBranch fetches the tip of a remote's branch and returns it, or "" if
// there is no such branch. No ref changes. A shallow clone is deepened until
// the tip and HEAD have a merge base, if they have one at all.
func (c *Checkout) FetchBranch(ctx context.Context, remote, branch string) (ID, error) {
	tip, err := c.RemoteTip(ctx, remote, branch)
	if tip == "" || err != nil {
		return "", err
	}
	head, _, err := c.Head(ctx)
	if err != nil {
		return "", err
	}
	if base, err := c.MergeBase(ctx, tip, head); err == nil && base != "" {
		return tip, nil
	}
	for depth := historyDepth; ; depth *= 4 {
		cut, err := readShallow(c.commonDir)
		if err != nil {
			return "", err
		}
		command := []string{
			"fetch", "--quiet", "--no-tags", "--no-prune", "--refmap=", "--no-write-fetch-head",
			"--recurse-submodules=no",
		}
		wants := []string{string(tip)}
		if len(cut) > 0 {
			command = append(command, "--depth="+strconv.Itoa(depth))
			for _, id := range cut {
				wants = append(wants, string(id))
			}
		}
		if _, err := c.contact(ctx, remote, command, wants...); err != nil {
			return "", err
		}
		base, err := c.MergeBase(ctx, tip, head)
		if err != nil {
			return "", err
		}
		if base != "" || len(cut) == 0 || depth > 1<<20 {
			return tip, nil
		}
	}
}
