package git

import (
	"archive/tar"
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/testkit/gittest"
)

func TestRoundTripFromEveryKindOfCheckout(t *testing.T) {
	t.Parallel()
	origin := gittest.New(t)
	origin.Commit("first", files{"a.txt": "a\n"})
	history(origin, 55)
	origin.Git("config", "uploadpack.allowFilter", "true")
	for name, tc := range map[string]struct {
		commits string
		repo    func(t *testing.T) *gittest.Repo
	}{
		"full":     {"50", func(*testing.T) *gittest.Repo { return origin.Clone() }},
		"shallow":  {"2", func(*testing.T) *gittest.Repo { return origin.Clone("--depth=2") }},
		"partial":  {"50", func(*testing.T) *gittest.Repo { return origin.Clone("--filter=blob:none") }},
		"autocrlf": {"50", func(*testing.T) *gittest.Repo { return origin.Clone("--config=core.autocrlf=true") }},
		"partial with no remote": {"1", func(t *testing.T) *gittest.Repo {
			r := origin.Clone("--filter=blob:none")
			r.Git("remote", "set-url", "origin", t.TempDir())
			return r
		}},
		"sha256": {"1", func(t *testing.T) *gittest.Repo { return setup(t, "--object-format=sha256").Repo }},
		"linked worktree": {"50", func(t *testing.T) *gittest.Repo {
			r, dir := origin.Clone(), filepath.Join(t.TempDir(), "связанное дерево")
			r.Git("worktree", "add", "--quiet", "--detach", dir)
			return r.At(dir)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			ctx, f := t.Context(), attach(t, tc.repo(t))
			cut := fmt.Sprint(readShallow(f.c.CommonDir()))
			box := f.box(f.base)
			equal(t, box.Git("rev-list", "--count", "HEAD"), tc.commits)
			equal(t, box.Read("a.txt"), "a\n")
			const odd = "名前 with spaces/-é\"\n.txt"
			box.Write(odd, "one\r\ntwo\n")
			pack, tree := outgoing(box, f.base)
			ok(t, f.receive(pack, tree))
			changes := must(f.p.Changes(ctx, f.base, tree))
			equal(t, len(changes), 1)
			added := Entry{Name: path.Base(odd), Mode: ModeFile, ID: ID(box.Git("rev-parse", ":"+odd)), Size: 9}
			equal(t, changes[0], Change{Path: odd, New: added})

			commit := must(f.p.Commit(ctx, tree, f.base, "work", must(f.c.Identity(ctx))))
			ok(t, f.c.CreateBranch(ctx, "ralph/x", f.base))
			ok(t, f.c.Land(ctx, f.p, "ralph/x", f.base, commit))
			equal(t, f.Pipe("", "cat-file", "blob", "ralph/x:"+odd), "one\r\ntwo\n")
			equal(t, fmt.Sprint(readShallow(f.c.CommonDir())), cut)
			equal(t, f.Git("status", "--porcelain"), "")
			f.Git("fsck", "--strict")
			f.private().Git("fsck", "--strict")
		})
	}
}

func TestFetchBringsOneHistoryAndNothingElse(t *testing.T) {
	t.Parallel()
	ctx, f := t.Context(), setup(t)
	f.Git("switch", "--quiet", "--create", "other")
	other := f.Commit("secret", files{"secret": "s"})
	f.Git("switch", "--quiet", "main")
	next := f.Commit("next", files{"a.txt": "2"})
	f.Git("replace", next, other)
	f.Git("repack", "-adq")
	ok(t, f.p.Fetch(ctx, f.c, ID(next)))
	ok(t, f.p.Fetch(ctx, f.c, ID(next)))
	equal(t, len(fields(f.private().Git("cat-file", "--batch-all-objects", "--batch-check"), "\n")), 9)
	equal(t, must(f.p.Has(ctx, ID(other))), false)
	var pack bytes.Buffer
	ok(t, f.p.Pack(ctx, &pack, ID(next), f.base))
	equal(t, pack.Bytes()[packHeaderSize-1], 3)
	says(t, f.p.Fetch(ctx, f.c, ID(strings.Repeat("1", 40))), "missing")
	says(t, f.p.Fetch(ctx, f.c, "main"), "not a git object id")
}

func TestPrivateIgnoresTheUsersConfiguration(t *testing.T) {
	t.Parallel()
	f := setup(t)
	f.Write("broken", "[not a config")
	p := must(OpenPrivate(t.Context(), f.p.Dir(), append(f.Env, "GIT_CONFIG_GLOBAL="+f.Path("broken"))))
	equal(t, must(p.Has(t.Context(), f.base)), true)
	says(t, errOf(OpenPrivate(t.Context(), f.Path("dir"), f.Env)), "not a git repository")
}

func TestEditAndChangesAgreeWithGit(t *testing.T) {
	t.Parallel()
	ctx, f := t.Context(), setup(t)
	random := rand.New(rand.NewPCG(1, 2))
	paths := []string{"a.txt", "a", "a/b", "a-b", "dir", "dir/b.txt", "dir/b.txt/c", "dir.x", "д и/р"}
	tree := f.treeOf(f.base)
	steps := 30
	if testing.Short() {
		steps = 10
	}
	for i := range steps {
		name := paths[random.IntN(len(paths))]
		edits := []Edit{Set(name, fmt.Append(nil, i)), Set(name, nil), f.removal(name), Restore(name, f.base)}
		edit := edits[random.IntN(len(edits))]
		next := must(f.p.Edit(ctx, tree, edit))
		var got string
		for _, c := range must(f.p.Changes(ctx, tree, next)) {
			got += c.Path + "\x00"
		}
		equal(t, got, f.private().Git("diff-tree", "-r", "-z", "--name-only", string(tree), string(next)))
		if edit.From == "" {
			equal(t, f.private().Git("cat-file", "blob", string(next)+":"+name), string(edit.Data))
		}
		tree = next
	}
	var undo []Edit
	for _, name := range []string{"a.txt", "a", "a-b", "dir", "dir.x", "д и"} {
		undo = append(undo, Restore(name, f.base))
	}
	equal(t, must(f.p.Edit(ctx, tree, undo...)), f.treeOf(f.base))
	empty := must(f.p.Edit(ctx, f.base, f.removal("a.txt"), f.removal("dir/b.txt"), f.removal(".gitignore")))
	equal(t, string(empty), f.Git("mktree"))
	f.private().Git("fsck", "--strict")
	is(t, errOf(f.p.Edit(ctx, tree, Set("x/.GIT/config", nil))), ErrOutside)
}

func TestLogAndDiff(t *testing.T) {
	t.Parallel()
	ctx, f := t.Context(), setup(t)
	tree := must(f.p.Edit(ctx, f.base, Set("a.txt", []byte("é\n"))))
	one := must(f.p.Commit(ctx, tree, f.base, "-Add é\n\nWhy.\n\nRalph-Run: r1\nRalph-Pass: 2", nobody))
	two := f.work(one, f.removal("dir"))
	equal(t, fmt.Sprint(must(f.p.Log(ctx, f.base, two))),
		fmt.Sprintf("[{%s -Add é map[Ralph-Pass:2 Ralph-Run:r1]} {%s work map[]}]", one, two))
	var out strings.Builder
	ok(t, f.p.Diff(ctx, &out, f.base, tree))
	equal(t, strings.HasSuffix(out.String(), "-a\n+é\n"), true)
	ok(t, f.p.DiffStat(ctx, &out, f.base, two))
	equal(t, strings.Contains(out.String(), "2 files changed"), true)
}

func TestCommitIsSignedWithTheOperatorsKey(t *testing.T) {
	t.Parallel()
	ctx, f, key := t.Context(), setup(t), filepath.Join(t.TempDir(), "key")
	ok(t, exec.Command("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key).Run())
	ok(t, os.WriteFile(key+".allowed", append([]byte("test@example.com "), must(os.ReadFile(key+".pub"))...), 0o600))
	for name, value := range map[string]string{
		"commit.gpgSign": "yes", "gpg.format": "ssh", "user.signingKey": key,
		"gpg.ssh.allowedSignersFile": key + ".allowed",
	} {
		f.Git("config", name, value)
	}
	who, tree, before := must(f.c.Identity(ctx)), must(f.p.Edit(ctx, f.base, Set("new", nil))), snapshot(t, f.Dir)
	commit := must(f.p.Commit(ctx, tree, f.base, "signed", who))
	equal(t, snapshot(t, f.Dir), before)
	ok(t, f.c.Keep(ctx, f.p, "signed", commit))
	f.Git("verify-commit", "refs/ralph-box/signed")

	ok(t, os.Remove(key))
	equal(t, strings.Contains(hint.Fix(errOf(f.p.Commit(ctx, tree, f.base, "signed", who))), "signing key"), true)
}

func TestTreeReadsFilesAsStored(t *testing.T) {
	t.Parallel()
	ctx, f := t.Context(), setup(t)
	f.Symlink("link", "dir/b.txt")
	inside := ID(f.Commit("more", files{
		"run": "#!/bin/sh\n", "v": "$Format:%H$\n", ".gitattributes": "a.txt export-ignore\nv export-subst eol=crlf\n",
	}))
	tree := must(f.c.Tree(ctx, inside))
	defer tree.Close()
	ok(t, fstest.TestFS(must(fs.Sub(tree.FS(), "dir")), "b.txt"))
	equal(t, string(must(fs.ReadFile(tree.FS(), "link"))), "b\n")
	equal(t, must(tree.List("dir"))[0].Name, "b.txt")
	is(t, errOf(tree.List("a.txt")), fs.ErrNotExist)
	is(t, errOf(tree.ReadFile("link", 9)), ErrNotRegular)
	is(t, errOf(tree.ReadFile("a.txt", 1)), ErrTooLarge)
	is(t, errOf(tree.ReadFile("a.txt/x", 9)), fs.ErrNotExist)

	var archive bytes.Buffer
	ok(t, f.c.Tar(ctx, &archive, inside))
	got := files{}
	for tr := tar.NewReader(&archive); ; {
		h, err := tr.Next()
		if err != nil {
			is(t, err, io.EOF)
			break
		}
		got[h.Name] = fmt.Sprintf("%o %s%s", h.Mode, h.Linkname, must(io.ReadAll(tr)))
	}
	for name, want := range (files{
		"a.txt": "644 a\n", "v": "644 $Format:%H$\n", "run": "755 #!/bin/sh\n",
		"link": "777 dir/b.txt", "dir/": "755 ", "dir/b.txt": "644 b\n",
	}) {
		equal(t, got[name], want)
	}

	f.Symlink("out", "../x")
	is(t, errOf(f.c.ReadBlob(ctx, ID(f.Commit("out", nil)), "out", 9)), ErrOutside)
}

func TestDiffLeavesOutLargeFilesAndNothingElse(t *testing.T) {
	t.Parallel()
	ctx, f, large := t.Context(), setup(t), make([]byte, maxPatched+1)
	from := must(f.p.Edit(ctx, f.base, Set("dir/é", large)))
	to := must(f.p.Edit(ctx, from,
		Set("dir/é/in", []byte("inside\n")), Set("*", large), Set("a.txt", []byte("beside\n"))))
	var out strings.Builder
	ok(t, f.p.Diff(ctx, &out, from, to))
	for text, want := range map[string]int{"Large file": 2, "diff --git": 2, "+inside": 1, "+beside": 1} {
		equal(t, strings.Count(out.String(), text), want)
	}
}
