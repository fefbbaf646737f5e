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
func (s Source) Pack(ctx context.Context, w io.Writer, want, have git.ID) error {
	return s.Private.Pack(ctx, w, want, have, s.Cut...)
}

// Shallow lists the commits whose parents are missing.
func (s Source) Shallow(context.Context) ([]git.ID, error) {
	ids, err := s.Private.Shallow()
	return append(ids, s.Cut...), err
}

// Contains reports whether ancestor is held, and is one of commit.
func (s Source) Contains(ctx context.Context, commit, ancestor git.ID) (bool, error) {
	if !ancestor.Valid() {
		return false, nil
	}
	if has, err := s.Has(ctx, ancestor); !has {
		return false, err
	}
	return s.IsAncestor(ctx, ancestor, commit)
}

// Receive takes a box's pack.
func (s Source) Receive(ctx context.Context, pack io.Reader, size int64, tree, base git.ID) error {
	if !tree.Valid() {
		return errors.Join(git.ErrRefused, errors.New("it names no tree"))
	}
	return s.Private.Receive(ctx, pack, size, tree, base)
}
