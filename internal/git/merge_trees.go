package git

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// Merge merges, into ours, what changed from base to theirs. Each is a commit or a tree. The paths
// in keepOurs stay as ours has them. It returns the merged tree, or else the paths that conflict.
// A file that one side renamed gets the other's edits. No attribute or driver applies, and a file
// that is binary or over 16 MiB conflicts if both sides changed it.
func (p *Private) Merge(ctx context.Context, base, ours, theirs ID, keepOurs []string) (ID, []string, error) {
	return p.git.mergeFrom(ctx, base, ours, theirs, keepOurs)
}

func (r runner) mergeFrom(ctx context.Context, base, ours, theirs ID, keepOurs []string) (ID, []string, error) {
	scratch, err := os.MkdirTemp("", "ralph-box-")
	if err != nil {
		return "", nil, err
	}
	defer os.RemoveAll(scratch)
	m := &treeMerge{git: r.withEnv("GIT_INDEX_FILE=" + filepath.Join(scratch, "index")), scratch: scratch}
	var sides [3]listing
	for i, id := range []ID{base, ours, theirs} {
		sides[i], err = m.list(ctx, id)
		if err != nil {
			return "", nil, err
		}
	}
	m.base, m.ours, m.theirs = sides[0], sides[1], sides[2]
	for _, name := range keepOurs {
		delete(m.base, name)
		delete(m.theirs, name)
	}
	if err := m.followRenames(ctx, base, ours, theirs, keepOurs); err != nil {
		return "", nil, err
	}
	merged, err := m.mergeFiles(ctx)
	if err != nil {
		return "", nil, err
	}
	m.findClashes(merged)
	if len(m.conflicts) > 0 {
		slices.Sort(m.conflicts)
		return "", slices.Compact(m.conflicts), nil
	}
	tree, err := m.write(ctx, merged)
	return tree, nil, err
}

const maxMerged = 16 << 20

// listing is every file of a tree, by path.
type listing map[string]Entry

type treeMerge struct {
	git                runner
	scratch            string
	base, ours, theirs listing
	conflicts          []string
}

func (m *treeMerge) list(ctx context.Context, tree ID) (listing, error) {
	if err := checkIDs(tree); err != nil {
		return nil, err
	}
	out, err := m.git.output(ctx, "ls-tree", "-r", "-z", "--full-tree", string(tree))
	if err != nil {
		return nil, err
	}
	files := listing{}
	for _, line := range fields(out, "\x00") {
		about, name, _ := strings.Cut(line, "\t")
		var e Entry
		var kind string
		if _, err := fmt.Sscanf(about, "%o %s %s", &e.Mode, &kind, &e.ID); err != nil {
			return nil, fmt.Errorf("list %s: %w", tree.Short(), err)
		}
		files[name] = e
	}
	return files, nil
}

// followRenames gives a file that one side renamed its new name in all three listings.
func (m *treeMerge) followRenames(ctx context.Context, base, ours, theirs ID, keep []string) error {
	ourNames, err := m.renames(ctx, base, ours, keep)
	if err != nil {
		return err
	}
	theirNames, err := m.renames(ctx, base, theirs, keep)
	if err != nil {
		return err
	}
	follow := func(names, otherNames map[string]string, other listing) {
		for _, from := range slices.Sorted(maps.Keys(names)) {
			to := names[from]
			_, taken := other[to]
			_, kept := other[from]
			switch {
			case otherNames[from] == to:
				m.base.rename(from, to)
			case !kept:
				m.conflicts = append(m.conflicts, to)
			case !taken:
				m.base.rename(from, to)
				other.rename(from, to)
			}
		}
	}
	follow(ourNames, theirNames, m.theirs)
	follow(theirNames, ourNames, m.ours)
	return nil
}

func (l listing) rename(from, to string) {
	if e, ok := l[from]; ok {
		l[to] = e
		delete(l, from)
	}
}

func (m *treeMerge) renames(ctx context.Context, from, to ID, except []string) (map[string]string, error) {
	out, err := m.git.output(ctx, "diff-tree", "-r", "-z", "--name-status", "--find-renames", "-l1000",
		"--diff-filter=R", string(from), string(to))
	names := map[string]string{}
	for f := range slices.Chunk(fields(out, "\x00"), 3) {
		if len(f) < 3 || slices.Contains(except, f[1]) || slices.Contains(except, f[2]) {
			continue
		}
		if !isEmptyBlob(m.base[f[1]].ID) { // any two empty files look like a rename
			names[f[1]] = f[2]
		}
	}
	return names, err
}

func isEmptyBlob(id ID) bool {
	return id == "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391" ||
		id == "473a0f4c3be8a93681a267e3b1e9a7dcda1185436fe141f7749120a303721813"
}

// pick is the side that changed, or false if both did and differ.
func pick[T comparable](base, ours, theirs T) (T, bool) {
	if ours == base {
		return theirs, true
	}
	return ours, theirs == base || theirs == ours
}

func (m *treeMerge) mergeFiles(ctx context.Context) (listing, error) {
	names := maps.Clone(m.ours)
	maps.Copy(names, m.theirs)
	merged := listing{}
	for name := range names {
		e, clean := pick(m.base[name], m.ours[name], m.theirs[name])
		if !clean {
			var err error
			e, clean, err = m.mergeFile(ctx, m.base[name], m.ours[name], m.theirs[name])
			if err != nil {
				return nil, fmt.Errorf("merge %q: %w", name, err)
			}
		}
		if !clean {
			m.conflicts = append(m.conflicts, name)
		} else if e.ID != "" {
			merged[name] = e
		}
	}
	return merged, nil
}

// mergeFile merges the modes and the lines of a file that both sides changed.
func (m *treeMerge) mergeFile(ctx context.Context, base, ours, theirs Entry) (e Entry, clean bool, err error) {
	if !base.IsFile() || !ours.IsFile() || !theirs.IsFile() {
		return e, false, nil
	}
	e.Mode, _ = pick(base.Mode, ours.Mode, theirs.Mode) // there are only two
	e.ID, clean = pick(base.ID, ours.ID, theirs.ID)
	if clean {
		return e, true, nil
	}
	objects, err := m.git.objects(ctx)
	if err != nil {
		return e, false, err
	}
	defer objects.close()
	var files []string
	for i, id := range []ID{ours.ID, base.ID, theirs.ID} {
		data, err := objects.read(id, "blob", maxMerged)
		if errors.Is(err, ErrTooLarge) {
			return e, false, nil
		}
		if err != nil {
			return e, false, err
		}
		files = append(files, filepath.Join(m.scratch, fmt.Sprint(i)))
		if err := os.WriteFile(files[i], data, 0o600); err != nil {
			return e, false, err
		}
	}
	_, err = m.git.output(ctx, append([]string{"merge-file"}, files...)...)
	// Its status is the number of conflicts, up to 127.
	failed, _ := errors.AsType[*Error](err)
	if stderrHas(err, "Cannot merge binary") || (failed != nil && failed.ExitCode > 0 && failed.ExitCode < 128) {
		return e, false, nil
	}
	if err != nil {
		return e, false, err
	}
	out, err := m.git.output(ctx, "hash-object", "-w", "--no-filters", files[0])
	e.ID = ID(out)
	return e, true, err
}

// findClashes finds the names that would be both a file and a folder.
func (m *treeMerge) findClashes(merged listing) {
	for name := range merged {
		for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
			if _, isFile := merged[dir]; isFile {
				m.conflicts = append(m.conflicts, dir)
			}
		}
	}
}

func (m *treeMerge) write(ctx context.Context, files listing) (ID, error) {
	var in strings.Builder
	for _, name := range slices.Sorted(maps.Keys(files)) {
		fmt.Fprintf(&in, "%o %s\t%s\x00", files[name].Mode, files[name].ID, name)
	}
	// Git would leave out, with only a warning, a name that some other system forbids.
	r := m.git.withConfig("core.protectNTFS", "false", "core.protectHFS", "false", "core.ignoreCase", "false")
	if _, err := r.filter(ctx, strings.NewReader(in.String()), "update-index", "-z", "--index-info"); err != nil {
		return "", err
	}
	out, err := r.output(ctx, "write-tree")
	return ID(out), err
}
