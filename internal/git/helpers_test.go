package git

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/internal/testkit/gittest"
)

type files = map[string]string

var nobody = Identity{Name: "Test", Email: "test@example.com"}

// must unwraps the result of a step that is not what the test is about.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func ok(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func is(t testing.TB, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("got error %v, want %v", err, want)
	}
}

func says(t testing.TB, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got error %v, want one with %q", err, text)
	}
}

func errOf[T any](_ T, err error) error { return err }

// fixture is a repository with its HEAD fetched into a private one.
type fixture struct {
	*gittest.Repo
	t    testing.TB
	c    *Checkout
	p    *Private
	base ID
}

func setup(t testing.TB, initArgs ...string) *fixture {
	r := gittest.New(t, initArgs...)
	r.Commit("first", files{"a.txt": "a\n", "dir/b.txt": "b\n", ".gitignore": "*.env\n"})
	return attach(t, r)
}

func attach(t testing.TB, r *gittest.Repo) *fixture {
	t.Helper()
	f := &fixture{Repo: r, t: t, base: ID(r.Git("rev-parse", "HEAD")), c: must(Open(t.Context(), r.Dir, r.Env))}
	f.p = must(CreatePrivate(t.Context(), filepath.Join(t.TempDir(), `run: "1"`, "repo"), f.c))
	ok(t, f.p.Fetch(t.Context(), f.c, f.base))
	return f
}

func (f *fixture) private() *gittest.Repo { return f.At(f.p.Dir()) }

// work makes a commit in the private repository.
func (f *fixture) work(parent ID, edits ...Edit) ID {
	ctx := f.t.Context()
	return must(f.p.Commit(ctx, must(f.p.Edit(ctx, parent, edits...)), parent, "work", nobody))
}

// box checks out a commit as a box does, from a pack and a shallow list.
func (f *fixture) box(commit ID) *gittest.Repo {
	box := gittest.New(f.t, "--object-format="+f.c.ObjectFormat())
	var pack bytes.Buffer
	ok(f.t, f.p.Pack(f.t.Context(), &pack, commit, ""))
	if cut := must(f.p.Shallow()); len(cut) > 0 {
		box.Write(".git/shallow", lines("", cut))
	}
	box.Pipe(pack.String(), "index-pack", "--stdin")
	box.Git("reset", "--quiet", "--hard", string(commit))
	return box
}

// outgoing packs a box's work tree.
func outgoing(box *gittest.Repo, base ID) (pack string, tree ID) {
	box.Git("add", "--all")
	tree = ID(box.Git("write-tree"))
	return box.Pipe(fmt.Sprintf("%s\n^%s^{tree}\n", tree, base),
		"pack-objects", "--revs", "--stdout", "--window=0", "--no-reuse-delta"), tree
}

func (f *fixture) receive(pack string, tree ID) error {
	return f.p.Receive(f.t.Context(), strings.NewReader(pack), int64(len(pack)), tree, f.base)
}

// history adds n commits to main, each of which changes one file.
func history(r *gittest.Repo, n int) {
	var script strings.Builder
	for i := range n {
		script.WriteString("commit refs/heads/main\ncommitter T <t@example.com> 1700000000 +0000\ndata 1\nx\n")
		if i == 0 {
			script.WriteString("from " + r.Git("rev-parse", "main") + "\n")
		}
		fmt.Fprintf(&script, "M 100644 inline n\ndata <<END\n%d\nEND\n", i)
	}
	r.Pipe(script.String(), "fast-import", "--quiet")
	r.Git("reset", "--quiet", "--hard")
}

// snapshot lists every path under dir, with a hash of its content.
func snapshot(t testing.TB, dir string) string {
	var b strings.Builder
	ok(t, filepath.WalkDir(dir, func(name string, _ fs.DirEntry, err error) error {
		data, _ := os.ReadFile(name)
		fmt.Fprintf(&b, "%s %.4x\n", name[len(dir):], sha256.Sum256(data))
		return err
	}))
	return b.String()
}

// tripwire returns a program, and a function that fails the test if it has run.
func tripwire(t *testing.T) (program string, check func()) {
	program = filepath.Join(t.TempDir(), "tripwire")
	ok(t, os.WriteFile(program, []byte("#!/bin/sh\necho \"$0 $*\" >>"+program+".ran\n"), 0o755))
	return program, func() {
		t.Helper()
		if ran, err := os.ReadFile(program + ".ran"); err == nil {
			t.Errorf("git ran %s", ran)
		}
	}
}

func plantHooks(r *gittest.Repo, program string) {
	for _, hook := range []string{"reference-transaction", "post-merge", "post-index-change", "pre-push"} {
		r.Write(".git/hooks/"+hook, "#!/bin/sh\n"+program+" "+hook+"\n")
	}
	r.Git("config", "core.fsmonitor", program)
}

// treeOf returns the tree of a commit in the private repository.
func (f *fixture) treeOf(commit ID) ID {
	return ID(f.private().Git("rev-parse", string(commit)+"^{tree}"))
}

// removal is an edit that deletes a path, by restoring it from the empty tree.
func (f *fixture) removal(name string) Edit { return Restore(name, ID(f.private().Git("mktree"))) }
