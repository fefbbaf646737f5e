package git

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Span is the way from one commit to another.
type Span struct{ From, To ID }

// Lines counts a file's changed lines. A binary file has none, and a renamed one goes by its new path.
type Lines struct {
	Path           string
	Added, Removed int
}

// ChangedLines returns the files that differ over each span, from one git process.
func (c *Checkout) ChangedLines(ctx context.Context, spans []Span) ([][]Lines, error) {
	var pairs strings.Builder
	for _, s := range spans {
		if err := checkIDs(s.From, s.To); err != nil {
			return nil, err
		}
		fmt.Fprintln(&pairs, s.To, s.From)
	}
	out, err := c.git.filter(ctx, strings.NewReader(pairs.String()),
		"diff-tree", "--stdin", "--always", "-r", "-z", "-M", "--numstat", "--no-ext-diff", "--no-textconv")
	if err != nil {
		return nil, err
	}
	records := fields(out, "\x00")
	changed := make([][]Lines, len(spans))
	for i, s := range spans {
		if len(records) == 0 || records[0] != string(s.To) {
			return nil, errors.New("git diff-tree left a commit out")
		}
		changed[i], records = readLines(records[1:])
	}
	return changed, nil
}

// readLines reads one commit's files, and returns the records that follow.
func readLines(records []string) (files []Lines, rest []string) {
	for len(records) > 0 {
		words := strings.SplitN(records[0], "\t", 3) // added, removed, path
		if len(words) != 3 {
			break
		}
		file := Lines{Path: words[2]}
		file.Added, _ = strconv.Atoi(words[0]) // "-" for a binary file
		file.Removed, _ = strconv.Atoi(words[1])
		records = records[1:]
		if file.Path == "" && len(records) >= 2 { // the old path and the new
			file.Path = records[1]
			records = records[2:]
		}
		files = append(files, file)
	}
	return files, records
}

// At opens another commit or tree with t's git processes. It works until t is closed.
func (t *Tree) At(id ID) (*Tree, error) {
	return t.git.treeOn(t.ctx, t.objects, func() error { return nil }, id)
}

// ChangesTo is [Private.Changes], for two trees of one repository.
func (t *Tree) ChangesTo(other *Tree) ([]Change, error) {
	changes, err := t.objects.changes(nil, t.root, other.root, "")
	slices.SortFunc(changes, func(a, b Change) int { return strings.Compare(a.Path, b.Path) })
	return changes, err
}
