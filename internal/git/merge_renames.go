package git

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
)

// followRenames gathers, under its new name, the versions of a file that one side renamed and the
// other changed. Git looks for renames only if a side lacks a file that the other changed.
func (m *treeMerge) followRenames(ctx context.Context) error {
	var contested []string
	var weLack, theyLack bool
	for _, name := range slices.Sorted(maps.Keys(m.files)) {
		v := m.files[name]
		// Any two empty files look like a rename.
		if v.base.ID != "" && v.ours != v.base && !isEmptyBlob(v.base.ID) {
			contested = append(contested, name)
			weLack = weLack || v.ours.ID == ""
			theyLack = theyLack || v.theirs.ID == ""
		}
	}
	var ourNames, theirNames map[string]string
	var err error
	if weLack {
		ourNames, err = m.renames(ctx, m.ours)
	}
	if theyLack && err == nil {
		theirNames, err = m.renames(ctx, m.theirs)
	}
	if err != nil {
		return err
	}
	for _, from := range contested {
		if err := m.follow(from, ourNames[from], theirNames[from]); err != nil {
			return err
		}
	}
	return nil
}

// follow takes the new names of a file that both sides changed; "" is none.
func (m *treeMerge) follow(from, ourName, theirName string) error {
	v := m.files[from]
	switch {
	case ourName == "" && theirName == "":
	case ourName == theirName:
		moved := m.files[theirName]
		moved.base = v.base
		m.files[theirName] = moved
	case v.ours.ID == "" && v.theirs.ID == "": // the other side deleted it, or gave it another name
		for _, name := range []string{ourName, theirName} {
			if name != "" {
				m.conflicts = append(m.conflicts, name)
			}
		}
		delete(m.files, theirName)
	case ourName != "":
		free, err := hasRoomFor(m.theirs, ourName)
		if !free {
			return err
		}
		v.ours, err = m.ourVersion(ourName)
		m.files[ourName] = v
		delete(m.files, from)
		return err
	default:
		free, err := hasRoomFor(m.ours, theirName)
		if !free {
			return err
		}
		v.theirs = m.files[theirName].theirs
		m.files[theirName] = v
		m.files[from] = versions{}
	}
	return nil
}

// hasRoomFor reports whether a tree has nothing at a path, and only folders above it.
func hasRoomFor(t *Tree, name string) (bool, error) {
	for at := name; ; at = path.Dir(at) {
		e, err := t.Stat(at)
		if !errors.Is(err, fs.ErrNotExist) {
			return at != name && e.IsDir(), err
		}
	}
}

// renames maps the old names of the files that a side renamed to the new.
func (m *treeMerge) renames(ctx context.Context, side *Tree) (map[string]string, error) {
	out, err := m.git.output(ctx, "diff-tree", "-r", "-z", "--name-status", "--find-renames", "-l1000",
		"--diff-filter=R", string(m.base.root), string(side.root))
	names := map[string]string{}
	for f := range slices.Chunk(fields(out, "\x00"), 3) {
		if len(f) == 3 && !slices.Contains(m.keep, f[2]) {
			names[f[1]] = f[2]
		}
	}
	return names, err
}

func isEmptyBlob(id ID) bool {
	return id == "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391" ||
		id == "473a0f4c3be8a93681a267e3b1e9a7dcda1185436fe141f7749120a303721813"
}
