//go:build linux

package guest

import (
	"maps"
	"os"
	"slices"
	"testing"
	"testing/fstest"

	"github.com/ralph-box/ralph-box/internal/guest/link"
)

func folderOf(t *testing.T, files map[string]string) string {
	t.Helper()
	tree := fstest.MapFS{}
	for name, data := range files {
		tree[name] = &fstest.MapFile{Data: []byte(data)}
	}
	dir := t.TempDir()
	if err := os.CopyFS(dir, tree); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestHitsAreReadFromEitherKindOfCgroup(t *testing.T) {
	for name, files := range map[string]map[string]string{
		"v1": {
			"memory/memory.oom_control": "oom_kill_disable 1\nunder_oom 0\noom_kill 2\n",
			"pids/pids.events":          "max 7\n",
		},
		"v2": {
			"memory.events": "low 0\nhigh 0\nmax 90\noom 5\noom_kill 2\noom_group_kill 0\n",
			"pids.events":   "max 7\n",
		},
	} {
		if got := readHits(folderOf(t, files)); got != (hits{memory: 2, processes: 7}) {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestTheCLibraryIsToldByItsFiles(t *testing.T) {
	const glibc, musl = "GNU C Library (Debian GLIBC 2.36-9) stable release version 2.36.\n", "lib/ld-musl-x86_64.so.1"
	for name, c := range map[string]struct {
		files map[string]string
		want  link.Libc
	}{
		"Debian with musl too": {
			map[string]string{"lib64/ld-linux-x86-64.so.2": "", "lib/x86_64-linux-gnu/libc.so.6": glibc, musl: ""},
			link.Libc{Glibc: "2.36"},
		},
		"Fedora on arm64": {
			map[string]string{"lib/ld-linux-aarch64.so.1": "", "lib64/libc.so.6": glibc},
			link.Libc{Glibc: "2.36"},
		},
		"Alpine with gcompat": {
			map[string]string{"lib64/ld-linux-x86-64.so.2": "", "lib/libc.so.6": "", musl: ""},
			link.Libc{Musl: true},
		},
		"no loader": {map[string]string{"lib/libc.so.6": glibc}, link.Libc{}},
	} {
		if got := findLibc(folderOf(t, c.files)); got != c.want {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestAnAgentsOwnProcessesAreNoTools(t *testing.T) {
	all := map[int]process{
		1: {}, 10: {parent: 1, program: "/bin/node"}, 11: {parent: 10, program: "/bin/node"},
		12: {parent: 10, program: link.KitsDir + "/codex/helper"},
		20: {parent: 11, program: "/bin/bash"}, 21: {parent: 20, program: "/bin/node"},
	}
	if got := slices.Sorted(maps.Keys(toolsOf(10, all))); !slices.Equal(got, []int{20, 21}) {
		t.Errorf("got %v", got)
	}
}

func FuzzAProcessNameCannotShiftItsFields(f *testing.F) {
	f.Add("a) R 9 (b")
	f.Fuzz(func(t *testing.T, name string) {
		got, ok := parseStat("5 (" + name + ") S 4 5 5 0 -1 4194304 90 0 0 0 1 20 300 4000 20 0 1 0\n")
		if !ok || got != (process{parent: 4, ticks: 4321}) {
			t.Errorf("got %+v", got)
		}
		parseStat(name)
	})
}
