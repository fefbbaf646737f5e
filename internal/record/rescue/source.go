package rescue

import (
	"context"
	"errors"
	"io"

	"github.com/ralph-box/ralph-box/internal/git"
)

// Source is the private repository, as boxes are fed from it.
type Source struct {
	*git.Private
	Cut []git.ID // commits whose parents no box gets
}

// Pack writes what want has and have lacks.
func (s Source) Pack(ctx context.Context, w io.Writer, want, have string) error {
	return s.Private.Pack(ctx, w, git.ID(want), git.ID(have), s.Cut...)
}

// Shallow lists the commits whose parents are missing.
func (s Source) Shallow(context.Context) ([]string, error) {
	ids, err := s.Private.Shallow()
	var list []string
	for _, id := range append(ids, s.Cut...) {
		list = append(list, string(id))
	}
	return list, err
}

// Contains reports whether ancestor is held, and is one of commit.
func (s Source) Contains(ctx context.Context, commit, ancestor string) (bool, error) {
	if !git.ID(ancestor).Valid() {
		return false, nil
	}
	if has, err := s.Has(ctx, git.ID(ancestor)); !has {
		return false, err
	}
	return s.IsAncestor(ctx, git.ID(ancestor), git.ID(commit))
}

// Receive takes a box's pack.
func (s Source) Receive(ctx context.Context, pack io.Reader, size int64, tree, base string) error {
	if !git.ID(tree).Valid() {
		return errors.Join(git.ErrRefused, errors.New("it names no tree"))
	}
	return s.Private.Receive(ctx, pack, size, git.ID(tree), git.ID(base))
}
