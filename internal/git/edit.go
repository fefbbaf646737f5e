package git

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
)

// Edit is one change to a tree. Make it with [Set] or [Restore].
type Edit struct {
	Path string
	Data []byte // what Path is to hold, if From is ""
	From ID     // the commit or tree to restore Path from
}

// Set makes path a regular file that holds data, replacing whatever is in the
// way. An executable file stays executable.
func Set(path string, data []byte) Edit { return Edit{Path: path, Data: data} }

// Restore makes path what it is in another commit or tree, where it may be absent.
func Restore(path string, from ID) Edit { return Edit{Path: path, From: from} }

// Edit applies edits in order to a commit or tree, and returns the new tree.
// It reads and writes only the folders on the edited paths.
func (p *Private) Edit(ctx context.Context, tree ID, edits ...Edit) (ID, error) {
	t, err := p.Tree(ctx, tree)
	if err != nil {
		return "", err
	}
	defer t.Close()
	for _, edit := range edits {
		parts, err := splitPath(edit.Path)
		if err != nil {
			return "", err
		}
		if len(parts) == 0 {
			return "", errors.New("an edit needs a path")
		}
		leaf, err := p.edited(t, edit)
		if err != nil {
			return "", err
		}
		root, err := p.graft(t, t.root, parts, leaf)
		if err == nil && root == "" {
			root, err = p.writeObject("tree", nil, tree)
		}
		if err != nil {
			return "", err
		}
		t.root = root
	}
	return t.root, nil
}

// edited returns the entry that an edit asks for; the zero Entry is none.
func (p *Private) edited(t *Tree, edit Edit) (Entry, error) {
	if edit.From != "" {
		root, err := t.objects.info(edit.From, "^{tree}")
		if err != nil {
			return Entry{}, err
		}
		t = &Tree{objects: t.objects, root: root.id, listed: t.listed}
	}
	e, err := t.Stat(edit.Path)
	switch {
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return Entry{}, err
	case edit.From != "":
		return e, nil
	case e.Mode != ModeExecutable:
		e.Mode = ModeFile
	}
	e.ID, err = p.writeObject("blob", edit.Data, t.root)
	return e, err
}

// graft returns dir with leaf at the path parts, or "" if that leaves it empty.
func (p *Private) graft(t *Tree, dir ID, parts []string, leaf Entry) (ID, error) {
	entries, err := t.entries(dir)
	if err != nil {
		return "", err
	}
	var old Entry
	entries = slices.Clone(entries)
	if i := slices.IndexFunc(entries, func(e Entry) bool { return e.Name == parts[0] }); i >= 0 {
		old = entries[i]
		entries = slices.Delete(entries, i, i+1)
	}
	if len(parts) > 1 {
		leaf.ID, err = p.graft(t, old.subtree(), parts[1:], leaf)
		if err != nil {
			return "", err
		}
		if leaf.ID == old.subtree() {
			return dir, nil
		}
		leaf.Mode = ModeDir
	} else if leaf.ID == old.ID && leaf.Mode == old.Mode {
		return dir, nil
	}
	if leaf.ID != "" {
		entries = append(entries, Entry{Name: parts[0], Mode: leaf.Mode, ID: leaf.ID})
	}
	if len(entries) == 0 {
		return "", nil
	}
	return p.writeObject("tree", formatTree(entries), t.root)
}

// formatTree sorts entries as git does, a folder as if its name ended in "/",
// and encodes them.
func formatTree(entries []Entry) []byte {
	key := func(e Entry) string {
		if e.Mode == ModeDir {
			return e.Name + "/"
		}
		return e.Name
	}
	slices.SortFunc(entries, func(a, b Entry) int { return strings.Compare(key(a), key(b)) })
	var data []byte
	for _, e := range entries {
		data = fmt.Appendf(data, "%o %s\x00", e.Mode, e.Name)
		data, _ = hex.AppendDecode(data, []byte(e.ID)) // git or writeObject made the id
	}
	return data
}
