package git

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/ralph-box/ralph-box/internal/awake"
	"github.com/ralph-box/ralph-box/internal/hint"
)

const signTimeout = time.Minute

// Identity is the author and committer of the host's commits. Get one from
// [Checkout.Identity]; a literal makes unsigned commits.
type Identity struct {
	Name, Email string
	Fallback    bool // git has no name or no address, and ralph-box's own stands in
	Sign        bool // the operator signs commits; clear it for one that never lands

	signer *Checkout
}

// Identity returns who the operator commits as.
func (c *Checkout) Identity(ctx context.Context) (Identity, error) {
	out, err := c.git.optional(ctx, "config", "-z", "--get-regexp", `^(user|author)\.(name|email)$`)
	if err != nil {
		return Identity{}, err
	}
	set := map[string]string{}
	for _, v := range c.git.env {
		name, value, _ := strings.Cut(v, "=")
		set[name] = value
	}
	for _, record := range fields(out, "\x00") {
		key, value, _ := strings.Cut(record, "\n")
		set[key] = strings.TrimSpace(value)
	}
	name := cmp.Or(set["GIT_AUTHOR_NAME"], set["author.name"], set["user.name"])
	email := cmp.Or(set["GIT_AUTHOR_EMAIL"], set["author.email"], set["user.email"], set["EMAIL"])
	sign, err := c.git.optional(ctx, "config", "--type=bool", "--get", "commit.gpgSign")
	return Identity{
		Name:     cmp.Or(name, "ralph-box"),
		Email:    cmp.Or(email, "ralph-box@localhost"),
		Fallback: name == "" || email == "",
		Sign:     sign == "true",
		signer:   c,
	}, err
}

// TrySigning signs a commit that is stored nowhere, to see that the key can be used.
func (who Identity) TrySigning(ctx context.Context) error {
	objects, err := os.MkdirTemp("", "ralph-box-sign-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(objects)
	r := who.signer.git.withEnv("GIT_OBJECT_DIRECTORY=" + objects)
	empty, err := r.filter(ctx, strings.NewReader(""), "mktree")
	if err != nil {
		return err
	}
	_, err = r.commit(ctx, ID(empty), "Try the signing key", who)
	return err
}

// Commit makes a commit of tree on parent, or on none if parent is "". The
// message is stored as given. No ref moves.
func (p *Private) Commit(ctx context.Context, tree, parent ID, message string, who Identity) (ID, error) {
	r := p.git
	if who.Sign {
		if who.signer == nil {
			return "", errors.New("a signing identity must come from a checkout")
		}
		// The operator's configuration, with the private repository's objects.
		r = who.signer.git.withEnv("GIT_OBJECT_DIRECTORY=" + filepath.Join(p.dir, "objects"))
	}
	if parent == "" {
		return r.commit(ctx, tree, message, who)
	}
	return r.commit(ctx, tree, message, who, parent)
}

func (r runner) commit(ctx context.Context, tree ID, message string, who Identity, parents ...ID) (ID, error) {
	if err := errors.Join(checkIDs(tree), checkIDs(parents...)); err != nil {
		return "", err
	}
	args := []string{"commit-tree", string(tree)}
	for _, parent := range parents {
		args = append(args, "-p", string(parent))
	}
	limited := ctx
	if who.Sign {
		args = append(args, "--gpg-sign")
		var cancel context.CancelFunc
		limited, cancel = awake.WithTimeout(ctx, signTimeout)
		defer cancel()
	}
	r = r.withEnv("GIT_AUTHOR_NAME="+who.Name, "GIT_AUTHOR_EMAIL="+who.Email,
		"GIT_COMMITTER_NAME="+who.Name, "GIT_COMMITTER_EMAIL="+who.Email)
	out, err := r.filter(limited, strings.NewReader(strings.TrimRight(message, "\n")+"\n"), args...)
	if err != nil && who.Sign && ctx.Err() == nil {
		const fix = "unlock your signing key so that git commit needs no prompt, " +
			"or run: git config commit.gpgSign false"
		return "", hint.Errorf(fix, "cannot make a signed commit: %w", err)
	}
	return ID(out), err
}
