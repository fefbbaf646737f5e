package git

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
)

// Contents reads one repository's objects in bulk.
type Contents struct{ git runner }

// Contents reads the operator's repository.
func (c *Checkout) Contents() Contents { return Contents{c.git} }

// Contents reads the run's repository.
func (p *Private) Contents() Contents { return Contents{p.git} }

// Contents reads the submodule's repository.
func (s Submodule) Contents() Contents { return Contents{s.git} }

// Files lists a commit's files and symlinks. Entry.Name is the whole path.
func (c Contents) Files(ctx context.Context, commit ID) (files []Entry, err error) {
	if err := checkIDs(commit); err != nil {
		return nil, err
	}
	out, err := c.git.output(ctx, "ls-tree", "-r", "-z", "--full-tree", string(commit))
	if err != nil {
		return nil, err
	}
	for _, record := range fields(out, "\x00") {
		head, name, _ := strings.Cut(record, "\t")
		words := strings.Fields(head) // mode, kind, id
		if len(words) != 3 {
			return nil, fmt.Errorf("git ls-tree printed %.80q", record)
		}
		if e := entryOf(name, words[0], words[2]); e.blob() {
			files = append(files, e)
		}
	}
	return files, nil
}

func entryOf(name, octalMode, id string) Entry {
	mode, _ := strconv.ParseUint(octalMode, 8, 32) // git printed it
	return Entry{Name: name, Mode: uint32(mode), ID: ID(id)}
}

// Read streams each object to visit, in order. A missing one is an error.
func (c Contents) Read(ctx context.Context, ids []ID, visit func(ID, io.Reader) error) error {
	if err := checkIDs(ids...); err != nil || len(ids) == 0 {
		return err
	}
	produce := func(w io.Writer) error {
		return c.git.stream(ctx, strings.NewReader(lines("", ids)), w, "cat-file", "--batch", "--buffer")
	}
	return pipe(produce, func(r io.Reader) error {
		in := bufio.NewReaderSize(r, 64<<10)
		for _, id := range ids {
			head, err := in.ReadString('\n')
			if err != nil {
				return err
			}
			words := strings.Fields(head) // id, kind, size
			if len(words) != 3 {
				return fmt.Errorf("object %s %w", id, errMissing)
			}
			size, err := strconv.ParseInt(words[2], 10, 64)
			if err != nil {
				return err
			}
			body := &io.LimitedReader{R: in, N: size}
			if err := visit(id, body); err != nil {
				return err
			}
			if _, err := in.Discard(int(body.N) + 1); err != nil { // a newline follows
				return err
			}
		}
		return nil
	})
}

// A Step leads from a commit back to one of its parents.
type Step struct {
	Child, Parent ID
	Files         []Entry // the parent's files that the child lacks, or holds otherwise
}

// Steps lists every step of a commit's history, each after those that lead to its child.
func (c Contents) Steps(ctx context.Context, commit ID) (steps []Step, err error) {
	if err := checkIDs(commit); err != nil {
		return nil, err
	}
	out, err := c.git.output(ctx, "rev-list", "--parents", "--topo-order", string(commit))
	if err != nil {
		return nil, err
	}
	var pairs strings.Builder
	for _, line := range fields(out, "\n") {
		ids := strings.Fields(line)
		for _, parent := range ids[1:] {
			steps = append(steps, Step{Child: ID(ids[0]), Parent: ID(parent)})
			fmt.Fprintln(&pairs, parent, ids[0]) // the change that would turn the child into the parent
		}
	}
	out, err = c.git.filter(ctx, strings.NewReader(pairs.String()),
		"diff-tree", "--stdin", "--always", "-r", "-z", "--no-renames", "--no-abbrev")
	if err != nil {
		return nil, err
	}
	return steps, fillSteps(steps, fields(out, "\x00"))
}

// fillSteps reads what diff-tree printed: for each step a commit's id, then a line and a path for each change.
func fillSteps(steps []Step, records []string) error {
	for i := range steps {
		if len(records) == 0 || records[0] != string(steps[i].Parent) {
			return errors.New("git diff-tree left a commit out")
		}
		records = records[1:]
		for len(records) > 1 && strings.HasPrefix(records[0], ":") {
			words := strings.Fields(records[0]) // both modes, both ids, status
			if len(words) != 5 {
				return fmt.Errorf("git diff-tree printed %.80q", records[0])
			}
			if e := entryOf(records[1], words[1], words[3]); e.blob() {
				steps[i].Files = append(steps[i].Files, e)
			}
			records = records[2:]
		}
	}
	return nil
}
