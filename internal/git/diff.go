package git

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
)

// Change is a file, symlink or submodule that differs between two trees. The
// side on which it is absent is the zero Entry. A submodule has size 0.
type Change struct {
	Path     string
	Old, New Entry
}

// Changes compares two commits or trees; "" is the empty tree. The result is
// sorted by path. A rename is a deletion and an addition.
func (p *Private) Changes(ctx context.Context, from, to ID) ([]Change, error) {
	o, giveBack, err := p.spare.borrow(ctx, p.git)
	if err != nil {
		return nil, err
	}
	defer func() { _ = giveBack() }() // a failed read has said so
	from, err = o.root(from)
	if err != nil {
		return nil, err
	}
	to, err = o.root(to)
	if err != nil {
		return nil, err
	}
	changes, err := o.changes(nil, from, to, "")
	slices.SortFunc(changes, func(a, b Change) int { return strings.Compare(a.Path, b.Path) })
	return changes, err
}

func (o *objects) changes(list []Change, from, to ID, dir string) ([]Change, error) {
	if from == to {
		return list, nil
	}
	pairs, _, err := o.differing(from, to)
	if err != nil {
		return nil, err
	}
	for _, pair := range pairs {
		c := Change{Path: path.Join(dir, cmp.Or(pair.before.Name, pair.after.Name))}
		c.Old, err = o.leaf(pair.before)
		if err != nil {
			return nil, err
		}
		c.New, err = o.leaf(pair.after)
		if err != nil {
			return nil, err
		}
		if c.Old.Mode != c.New.Mode || c.Old.ID != c.New.ID {
			list = append(list, c)
		}
		list, err = o.changes(list, pair.before.subtree(), pair.after.subtree(), c.Path)
		if err != nil {
			return nil, err
		}
	}
	return list, nil
}

// leaf describes one side of a Change. A folder counts as absent.
func (o *objects) leaf(e Entry) (Entry, error) {
	switch {
	case e.Mode == ModeDir:
		return Entry{}, nil
	case !e.blob():
		return e, nil
	case e.IsFile() && e.Mode != ModeExecutable: // old trees have modes such as 100664
		e.Mode = ModeFile
	}
	obj, err := o.info(e.ID, "")
	e.Size = obj.size
	return e, err
}

type entryPair struct{ before, after Entry }

// differing pairs by name the entries that differ between two trees, and
// counts the entries of the second.
func (o *objects) differing(from, to ID) (pairs []entryPair, listed int, err error) {
	before, err := o.entries(from)
	if err != nil {
		return nil, 0, err
	}
	after, err := o.entries(to)
	if err != nil {
		return nil, 0, err
	}
	listed = len(after)
	byName := func(a, b Entry) int { return strings.Compare(a.Name, b.Name) }
	slices.SortFunc(before, byName)
	slices.SortFunc(after, byName)
	for len(before) > 0 || len(after) > 0 {
		var pair entryPair
		if len(before) > 0 && (len(after) == 0 || before[0].Name <= after[0].Name) {
			pair.before = before[0]
			before = before[1:]
		}
		if len(after) > 0 && (pair.before.Name == "" || pair.before.Name == after[0].Name) {
			pair.after = after[0]
			after = after[1:]
		}
		if pair.before != pair.after {
			pairs = append(pairs, pair)
		}
	}
	return pairs, listed, nil
}

// maxPatched is the size of the largest file that Diff shows. Git would read a
// larger one into memory only to call it binary.
const maxPatched = 2 << 20

// Diff writes the patch between two commits or trees. A file over 2 MiB gets
// one line, before the rest.
func (p *Private) Diff(ctx context.Context, w io.Writer, from, to ID) error {
	changes, err := p.Changes(ctx, from, to)
	if err != nil {
		return err
	}
	var excluded []string
	for _, c := range changes {
		if max(c.Old.Size, c.New.Size) <= maxPatched {
			continue
		}
		_, err := fmt.Fprintf(w, "Large file %q differs: %d bytes before, %d after\n", c.Path, c.Old.Size, c.New.Size)
		if err != nil {
			return err
		}
		// A literal path would also hide a folder that took the file's place.
		pattern := []byte(":(exclude,glob)")
		for _, b := range []byte(c.Path) {
			if b != '/' {
				pattern = append(pattern, '\\')
			}
			pattern = append(pattern, b)
		}
		excluded = append(excluded, string(pattern))
	}
	return p.diff(ctx, w, from, to, "--patch", excluded...)
}

// Patch writes a patch for git apply. Unlike Diff, it carries binary and large files.
func (p *Private) Patch(ctx context.Context, w io.Writer, from, to ID) error {
	return p.diff(ctx, w, from, to, "--binary")
}

// DiffStat is like Diff, but writes a line for each file and a total.
func (p *Private) DiffStat(ctx context.Context, w io.Writer, from, to ID) error {
	return p.diff(ctx, w, from, to, "--stat=100")
}

func (p *Private) diff(ctx context.Context, w io.Writer, from, to ID, format string, pathspecs ...string) error {
	if err := checkIDs(from, to); err != nil {
		return err
	}
	args := []string{
		"diff-tree", "-r", format, "--no-ext-diff", "--no-textconv", "--no-renames", "--no-color",
		string(from), string(to), "--",
	}
	return p.git.withConfig("core.quotePath", "false").stream(ctx, nil, w, append(args, pathspecs...)...)
}

// LogEntry is one commit of a [Private.Log].
type LogEntry struct {
	ID       ID
	Subject  string
	Trailers map[string]string // of a repeated key, the last
}

// Log lists the commits after from, up to and including to, along first
// parents and oldest first. If from is "", it lists all that p has.
func (p *Private) Log(ctx context.Context, from, to ID) ([]LogEntry, error) {
	revs, err := revisionsSince(from, to)
	if err != nil {
		return nil, err
	}
	out, err := p.git.filter(ctx, strings.NewReader(revs),
		"log", "-z", "--first-parent", "--reverse", "--format=%H%n%s%n%(trailers:only,unfold)", "--stdin")
	if err != nil {
		return nil, err
	}
	var log []LogEntry
	for _, record := range fields(out, "\x00") {
		id, rest, _ := strings.Cut(record, "\n")
		subject, trailers, _ := strings.Cut(rest, "\n")
		e := LogEntry{ID: ID(id), Subject: subject, Trailers: map[string]string{}}
		for _, line := range fields(trailers, "\n") {
			key, value, _ := strings.Cut(line, ":")
			e.Trailers[key] = strings.TrimSpace(value)
		}
		log = append(log, e)
	}
	return log, nil
}
