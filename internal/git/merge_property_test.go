package git

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// project is the lines of each file. No line occurs twice in it, so each can be traced through a merge.
type project map[string][]string

var projectPaths = []string{"a", "b", "c", "d", "d/a", "d/b", "e/a", "e/f", "e/f/a", "g", "h/a"}

func (p project) hasRoomFor(name string) bool {
	for other := range p {
		if strings.HasPrefix(other+"/", name+"/") || strings.HasPrefix(name, other+"/") {
			return false
		}
	}
	return true
}

// changed makes so many random additions, deletions, renames and edits.
func (p project) changed(random *rand.Rand, changes int) project {
	next := maps.Clone(p)
	line := func() string { return fmt.Sprintf("%x\n", random.Uint64()) }
	for range changes {
		name := projectPaths[random.IntN(len(projectPaths))]
		to := projectPaths[random.IntN(len(projectPaths))]
		lines, exists := next[name]
		switch what := random.IntN(6); {
		case next.hasRoomFor(name):
			next[name] = []string{line(), line(), line(), line(), line(), line(), line(), line()}
		case !exists:
		case what == 0:
			delete(next, name)
		case what < 3 && next.hasRoomFor(to) && p[to] == nil:
			next[to] = lines
			delete(next, name)
		default:
			next[name] = slices.Clone(lines)
			next[name][random.IntN(len(lines))] = line()
		}
	}
	return next
}

func (p project) has(line string) bool {
	return slices.Contains(slices.Concat(slices.Collect(maps.Values(p))...), line)
}

// commitProject returns a commit on parent, which holds was.
func (f *fixture) commitProject(parent ID, was, now project) ID {
	var removals, sets []Edit
	for name := range was {
		if now[name] == nil {
			removals = append(removals, Restore(name, f.base))
		}
	}
	for name, lines := range now {
		if !slices.Equal(lines, was[name]) {
			sets = append(sets, Set(name, []byte(strings.Join(lines, ""))))
		}
	}
	return f.work(parent, append(removals, sets...)...)
}

func (f *fixture) readProject(id ID) project {
	tree := must(f.p.Tree(f.t.Context(), id))
	defer tree.Close()
	p := project{}
	for _, name := range projectPaths {
		if data, err := tree.ReadFile(name, 1<<20); err == nil {
			p[name] = slices.Collect(strings.Lines(string(data)))
		}
	}
	return p
}

func TestRandomMergesKeepBothSidesAndAgreeWithGit(t *testing.T) {
	f := setup(t)
	seeds := uint64(150)
	if testing.Short() {
		seeds = 40
	}
	clean := uint64(0)
	for seed := range seeds {
		random := rand.New(rand.NewPCG(seed, 0))
		base := project{}.changed(random, 8)
		ours, theirs := base.changed(random, 3), base.changed(random, 3)
		baseID := f.commitProject(f.base, nil, base)
		oursID, theirsID := f.commitProject(baseID, base, ours), f.commitProject(baseID, base, theirs)
		tree, conflicts, err := f.p.MergeMarked(t.Context(), baseID, oursID, theirsID, nil)
		ok(t, err)
		fail := func(why string) {
			t.Helper()
			t.Fatalf("seed %d: %s; conflicts %q\nours:\n%s\ntheirs:\n%s", seed, why, conflicts,
				f.private().Git("show", "-M", "--name-status", string(oursID)),
				f.private().Git("show", "-M", "--name-status", string(theirsID)))
		}
		if why := mergeFault(base, ours, theirs, f.readProject(tree), conflicts); why != "" {
			fail(why)
		}
		if len(conflicts) == 0 {
			clean++
		}
		if olderThan(f.c.version, mergeTreeGit) {
			continue
		}
		// A new file stays in the folder that its author chose.
		want, _, err := f.p.git.withConfig("merge.directoryRenames", "false").mergeTree(t.Context(), oursID, theirsID)
		ok(t, err)
		if got, _, _ := onlyIfClean(tree, conflicts, nil); got != want {
			fail(fmt.Sprintf("git gives %q, not %q", want, got))
		}
	}
	if clean < seeds/4 || clean > seeds-seeds/8 {
		t.Errorf("%d of %d merges were clean", clean, seeds)
	}
}

// mergeFault says which rule of a merge queue the result breaks, if any.
func mergeFault(base, ours, theirs, merged project, conflicts []string) string {
	for name, lines := range ours {
		for _, line := range lines {
			if !base.has(line) && !merged.has(line) {
				return "it drops a line that ours added to " + name
			}
		}
	}
	for name, lines := range merged {
		if HasMarkers([]byte(strings.Join(lines, ""))) && !slices.Contains(conflicts, name) {
			return "it does not list the markers in " + name
		}
	}
	if len(conflicts) > 0 {
		return ""
	}
	for _, p := range []project{base, ours, theirs} {
		for name, lines := range p {
			for _, line := range lines {
				if want, _ := pick(base.has(line), ours.has(line), theirs.has(line)); merged.has(line) != want {
					return "it undoes a change to " + name
				}
			}
		}
	}
	for _, name := range projectPaths {
		renamedHere := base[name] == nil && slices.ContainsFunc(ours[name], base.has)
		if slices.Equal(base[name], theirs[name]) && !renamedHere && !slices.Equal(ours[name], merged[name]) {
			return "theirs did not change " + name
		}
	}
	return ""
}
