package git

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strings"
)

// Merge merges, into ours, what changed from base to theirs. Each is a commit or a tree. The paths
// in keepOurs stay as ours has them. It returns the merged tree, or else the paths that conflict.
// A file that one side renamed gets the other's edits. No attribute or driver applies, and a file
// that is binary or over 16 MiB conflicts if both sides changed it.
//
// It reads only the folders in which theirs changed something.
func (p *Private) Merge(ctx context.Context, base, ours, theirs ID, keepOurs []string) (ID, []string, error) {
	return onlyIfClean(p.MergeMarked(ctx, base, ours, theirs, keepOurs))
}

// MergeMarked is Merge, but it gives a tree in spite of conflicts. Lines that conflict are between
// the markers that [HasMarkers] finds. Any other path that is listed is as ours has it.
func (p *Private) MergeMarked(
	ctx context.Context, base, ours, theirs ID, keepOurs []string,
) (tree ID, conflicts []string, err error) {
	o, giveBack, err := p.spare.borrow(ctx, p.git)
	if err != nil {
		return "", nil, err
	}
	defer func() { _ = giveBack() }() // a failed read has said so
	store := func(kind string, data []byte) (ID, error) { return p.writeObject(kind, data, ours) }
	m := treeMerge{git: p.git, objects: o, store: store, keep: keepOurs}
	return m.run(ctx, base, ours, theirs)
}

// mergeFrom is [Private.Merge] in any repository.
func (r runner) mergeFrom(ctx context.Context, base, ours, theirs ID) (ID, []string, error) {
	o, err := r.objects(ctx)
	if err != nil {
		return "", nil, err
	}
	defer o.close()
	store := func(kind string, data []byte) (ID, error) {
		id, err := r.filter(ctx, bytes.NewReader(data), "hash-object", "-w", "--no-filters", "-t", kind, "--stdin")
		return ID(id), err
	}
	m := treeMerge{git: r, objects: o, store: store}
	return onlyIfClean(m.run(ctx, base, ours, theirs))
}

func onlyIfClean(tree ID, conflicts []string, err error) (ID, []string, error) {
	if len(conflicts) > 0 {
		return "", conflicts, err
	}
	return tree, nil, err
}

// treeMerge is one merge. It starts from ours, and settles each path that theirs changed.
type treeMerge struct {
	git     runner
	objects *objects
	store   func(kind string, data []byte) (ID, error)
	keep    []string

	base, ours, theirs *Tree
	files              map[string]versions // by path
	conflicts          []string
}

// versions is a file, symlink or submodule on each side: its mode and id, or the zero Entry.
type versions struct{ base, ours, theirs Entry }

func (m *treeMerge) run(ctx context.Context, base, ours, theirs ID) (ID, []string, error) {
	if err := m.open(ctx, base, ours, theirs); err != nil {
		return "", nil, err
	}
	if err := m.listFiles(); err != nil {
		return "", nil, err
	}
	if err := m.followRenames(ctx); err != nil {
		return "", nil, err
	}
	merged := map[string]Entry{}
	for name, v := range m.files {
		e, clean, err := m.mergeFile(ctx, v)
		if err != nil {
			return "", nil, &fs.PathError{Op: "merge", Path: name, Err: err}
		}
		if !clean {
			m.conflicts = append(m.conflicts, name)
		}
		merged[name] = e
	}
	tree, err := m.write(m.ours.root, "", merged)
	if err == nil && tree == "" {
		tree, err = m.store("tree", nil)
	}
	if err != nil {
		return "", nil, err
	}
	slices.Sort(m.conflicts)
	return tree, slices.Compact(m.conflicts), nil
}

func (m *treeMerge) open(ctx context.Context, base, ours, theirs ID) error {
	if err := checkIDs(base, ours, theirs); err != nil {
		return err
	}
	var errs [3]error
	keepReader := func() error { return nil }
	m.base, errs[0] = m.git.treeOn(ctx, m.objects, keepReader, base)
	m.ours, errs[1] = m.git.treeOn(ctx, m.objects, keepReader, ours)
	m.theirs, errs[2] = m.git.treeOn(ctx, m.objects, keepReader, theirs)
	return errors.Join(errs[:]...)
}

func (m *treeMerge) listFiles() error {
	changes, err := m.objects.changes(nil, m.base.root, m.theirs.root, "")
	if err != nil {
		return err
	}
	m.files = map[string]versions{}
	for _, c := range changes {
		if slices.Contains(m.keep, c.Path) {
			continue
		}
		ours, err := m.ourVersion(c.Path)
		if err != nil {
			return err
		}
		m.files[c.Path] = versions{versionOf(c.Old), ours, versionOf(c.New)}
	}
	return nil
}

func (m *treeMerge) ourVersion(name string) (Entry, error) {
	e, err := m.ours.Stat(name)
	if errors.Is(err, fs.ErrNotExist) {
		return Entry{}, nil
	}
	return versionOf(e), err
}

// versionOf is what a merge compares of an entry. A folder counts as absent.
func versionOf(e Entry) Entry {
	switch {
	case e.IsDir():
		return Entry{}
	case e.IsFile() && e.Mode != ModeExecutable: // old trees have modes such as 100664
		e.Mode = ModeFile
	}
	return Entry{Mode: e.Mode, ID: e.ID}
}

// write returns our folder dir with the files, which are named from there, or "" if that leaves it empty.
// A name that would be both a file and a folder conflicts, and stays as it is.
func (m *treeMerge) write(dir ID, prefix string, files map[string]Entry) (ID, error) {
	listed, err := m.ours.entries(dir)
	if err != nil {
		return "", err
	}
	before := map[string]Entry{}
	for _, e := range listed {
		before[e.Name] = e
	}
	after := maps.Clone(before)
	for name, inside := range byFirstPart(files) {
		old := before[name]
		file, changed := files[name]
		if !changed {
			file = versionOf(old)
		}
		folder := old.subtree()
		if len(inside) > 0 {
			folder, err = m.write(folder, prefix+name+"/", inside)
			if err != nil {
				return "", err
			}
		}
		switch {
		case file.ID != "" && folder != "":
			m.conflicts = append(m.conflicts, prefix+name)
		case folder != "":
			after[name] = Entry{Name: name, Mode: ModeDir, ID: folder}
		case file.ID != "":
			after[name] = Entry{Name: name, Mode: file.Mode, ID: file.ID}
		default:
			delete(after, name)
		}
	}
	switch {
	case len(after) == 0:
		return "", nil
	case maps.Equal(before, after):
		return dir, nil
	}
	return m.store("tree", formatTree(slices.Collect(maps.Values(after))))
}

// byFirstPart gives, for each name that a path begins with, the files that lie inside it.
func byFirstPart(files map[string]Entry) map[string]map[string]Entry {
	groups := map[string]map[string]Entry{}
	for name, e := range files {
		first, rest, inside := strings.Cut(name, "/")
		if groups[first] == nil {
			groups[first] = map[string]Entry{}
		}
		if inside {
			groups[first][rest] = e
		}
	}
	return groups
}
