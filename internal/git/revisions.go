package git

import (
	"bufio"
	"context"
	"errors"
	"io"
	"slices"
	"strings"
)

// A Revision is a commit that changed a file.
type Revision struct {
	Commit  ID
	Parents []ID
	Message string
	// Name is the file's path in the commit, and Before its path in the parents.
	Name, Before string
	// Cut says that the commit has parents which a shallow clone lacks.
	Cut bool
}

var errEnough = errors.New("enough was read")

// Revisions visits the commits that changed a file, newest first and through its renames, while visit returns true.
func (c *Checkout) Revisions(ctx context.Context, commit ID, name string, visit func(Revision) (bool, error)) error {
	shallow, err := readShallow(c.commonDir)
	if err := errors.Join(err, checkIDs(commit)); err != nil {
		return err
	}
	var renamed *Revision
	err = c.commitsTouching(ctx, commit, name, func(id ID) error {
		rev, err := c.revision(ctx, id, name)
		if err != nil {
			return err
		}
		rev.Cut = slices.Contains(shallow, id)
		more, err := visit(rev)
		if err != nil {
			return err
		}
		if !more {
			return errEnough
		}
		if rev.Before != name && renamed == nil {
			renamed = &rev
		}
		return nil
	})
	switch {
	case errors.Is(err, errEnough):
		return nil
	case err != nil || renamed == nil:
		return err
	}
	return c.Revisions(ctx, renamed.Parents[0], renamed.Before, visit)
}

// commitsTouching stops git at the first error of visit, so that a long history is not walked to its end.
func (c *Checkout) commitsTouching(ctx context.Context, commit ID, name string, visit func(ID) error) (visitErr error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	list := func(w io.Writer) error {
		return c.git.withEnv("GIT_FLUSH=1").stream(ctx, nil, w, "rev-list", string(commit), "--", ":(literal)"+name)
	}
	err := pipe(list, func(r io.Reader) error {
		lines := bufio.NewScanner(r)
		for visitErr == nil && lines.Scan() {
			visitErr = visit(ID(lines.Text()))
		}
		if visitErr != nil {
			cancel()
		}
		return lines.Err()
	})
	if visitErr != nil {
		return visitErr
	}
	return err
}

func (c *Checkout) revision(ctx context.Context, id ID, name string) (Revision, error) {
	rev := Revision{Commit: id, Name: name, Before: name}
	out, err := c.git.output(ctx, "rev-list", "--max-count=1", "--format=%P%n%B", string(id))
	if err != nil {
		return rev, err
	}
	_, out, _ = strings.Cut(out, "\n") // "commit ID"
	parents, message, _ := strings.Cut(out, "\n")
	rev.Message = message
	for parent := range strings.FieldsSeq(parents) {
		rev.Parents = append(rev.Parents, ID(parent))
	}
	if len(rev.Parents) != 1 {
		return rev, nil
	}
	if _, err := c.git.output(ctx, "cat-file", "-e", string(rev.Parents[0])+":"+name); err == nil {
		return rev, nil
	}
	out, err = c.git.output(ctx, "diff-tree", "-r", "-z", "-M", "--diff-filter=R", "--name-status",
		string(rev.Parents[0]), string(id))
	for rename := range slices.Chunk(fields(out, "\x00"), 3) { // score, old name, new name
		if len(rename) == 3 && rename[2] == name {
			rev.Before = rename[1]
		}
	}
	return rev, err
}
