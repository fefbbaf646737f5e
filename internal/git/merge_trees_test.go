package git

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestMergeOfTrees(t *testing.T) {
	const poem = "one\ntwo\nthree\nfour\nfive\nsix\nseven\n"
	f := setup(t)
	set := func(name, text string) Edit { return Set(name, []byte(text)) }
	top, bottom := set("poem", "top\n"+poem), set("poem", poem+"bottom\n")
	moved := []Edit{f.removal("poem"), set("dir/moved", poem)}
	base := f.work(f.base,
		set("poem", poem), set("bin", "\x00"), set("plan", "p"), set(".gitattributes", "* merge=union\n"))
	for _, c := range []struct {
		name               string
		ours, theirs, want []Edit
		conflicts          string
	}{
		{"lines", []Edit{top}, []Edit{bottom}, []Edit{set("poem", "top\n"+poem+"bottom\n")}, ""},
		{"files", []Edit{f.removal("a.txt")}, []Edit{set(`n\ew`, "")}, []Edit{f.removal("a.txt"), set(`n\ew`, "")}, ""},
		{"our rename", moved, []Edit{top}, []Edit{moved[0], set("dir/moved", "top\n"+poem)}, ""},
		{"their rename", []Edit{top}, moved, []Edit{moved[0], set("dir/moved", "top\n"+poem)}, ""},
		{"kept", []Edit{set("plan", "a")}, []Edit{set("plan", "b"), set("notes", "")}, []Edit{set("plan", "a")}, ""},
		{"one line", []Edit{top}, []Edit{set("poem", "other\n"+poem)}, nil, "poem"},
		{"binary", []Edit{set("bin", "\x00a")}, []Edit{set("bin", "\x00b")}, nil, "bin"},
		{"deleted", []Edit{top}, []Edit{f.removal("poem")}, nil, "poem"},
		{"renamed twice", moved, []Edit{moved[0], set("other", poem)}, nil, "dir/moved other"},
		{"added twice", []Edit{set("new", "a")}, []Edit{set("new", "b")}, nil, "new"},
		{"file and folder", []Edit{set("new", "a")}, []Edit{set("new/x", "b")}, nil, "new"},
	} {
		t.Run(c.name, func(t *testing.T) {
			ours, theirs := f.work(base, c.ours...), f.treeOf(f.work(base, c.theirs...))
			tree, conflicts, err := f.p.Merge(t.Context(), base, ours, theirs, []string{"plan", "notes"})
			ok(t, err)
			equal(t, strings.Join(conflicts, " "), c.conflicts)
			var want ID
			if c.want != nil {
				want = f.treeOf(f.work(base, c.want...))
			}
			equal(t, tree, want)
		})
	}
}

func TestAMarkedMergeCanBeMended(t *testing.T) {
	f := setup(t)
	set := func(name, text string) Edit { return Set(name, []byte(text)) }
	base := f.work(f.base, set("text", "one\r\ntwo\r\n"), set("bin", "\x00"), set("gone", "gone\n"))
	ours := f.work(base, set("text", "1\r\ntwo\r\n"), set("bin", "\x00a"), f.removal("gone"),
		set("clash", "file"), set("new", "a"))
	theirs := f.work(base, set("text", "I\r\ntwo\r\n"), set("bin", "\x00b"), set("gone", "edited\n"),
		set("clash/x", "inside"), set("new", "b"), set("own", "own"))
	tree, conflicts, err := f.p.MergeMarked(t.Context(), base, ours, theirs, nil)
	ok(t, err)
	equal(t, strings.Join(conflicts, " "), "bin clash gone new text")
	const text = "<<<<<<< landed meanwhile\r\n1\r\n=======\r\nI\r\n>>>>>>> your work\r\ntwo\r\n"
	const added = "<<<<<<< landed meanwhile\na\n=======\nb\n>>>>>>> your work\n"
	equal(t, tree, f.treeOf(f.work(ours, set("text", text), set("new", added), set("own", "own"))))

	for data, want := range map[string]bool{
		text: true, added: true, "half mended\n>>>>>>> your work": true,
		"": false, "<<<<<<< HEAD\n=======\n": false, "const m = `<<<<<<< landed meanwhile`\n": false,
	} {
		equal(t, HasMarkers([]byte(data)), want)
	}
}

func TestAMergeOfDifferentFilesStartsNoGitAndReadsNoOtherFolder(t *testing.T) {
	f := setup(t)
	base := f.work(f.base, Set("other/file", []byte("other")))
	ours := f.work(base, f.removal("a.txt"), Set("moved", []byte("a\n")))
	theirs := f.work(base, f.removal("dir/b.txt"), Set("dir/new", []byte("b\n")))
	want := f.treeOf(f.work(ours, f.removal("dir/b.txt"), Set("dir/new", []byte("b\n"))))
	other := f.private().Git("rev-parse", string(base)+":other")
	ok(t, os.Remove(filepath.Join(f.p.dir, "objects", other[:2], other[2:])))
	reader := must(f.p.git.objects(t.Context()))
	defer reader.close()
	store := func(kind string, data []byte) (ID, error) { return f.p.writeObject(kind, data, base) }
	m := treeMerge{git: runner{bin: "/no/git"}, objects: reader, store: store}
	tree, _, err := m.run(t.Context(), base, ours, theirs)
	ok(t, err)
	equal(t, tree, want)
}

func TestHeldWorkHasARefUntilItIsLetGo(t *testing.T) {
	f := setup(t)
	work := f.work(f.base, Set("new", nil))
	held := func() string { return f.private().Git("for-each-ref", "--format=%(objectname)", heldRefs) }
	ok(t, f.p.Hold(t.Context(), "lane/1", work))
	equal(t, held(), string(work))
	for range 2 {
		ok(t, f.p.Hold(t.Context(), "lane/1", ""))
		equal(t, held(), "")
	}
	says(t, f.p.Hold(t.Context(), "../heads/x", work), "not a valid name")
}

func TestStashedTellsAStashFromAnEdit(t *testing.T) {
	f := setup(t)
	stashed := func(name string) bool { return must(f.c.Stashed(t.Context(), name)) }
	equal(t, stashed("a.txt"), false)
	f.Write("a.txt", "mine\n")
	f.Write("new", "mine\n")
	f.Git("stash", "-u")
	f.Write("dir/b.txt", "later\n")
	f.Git("stash")
	equal(t, stashed("a.txt"), true)
	equal(t, stashed("new"), true)
	equal(t, stashed(".gitignore"), false)
	equal(t, stashed("never"), false)
	f.Write("a.txt", "typed since\n")
	f.Write("new", "")
	equal(t, stashed("a.txt"), false)
	equal(t, stashed("new"), false)
	f.Commit("go on", nil)
	equal(t, stashed("a.txt"), false)
	ok(t, os.Remove(f.Path("new")))
	equal(t, stashed("new"), false)
}
