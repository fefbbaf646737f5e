package git

import (
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/testkit/gittest"
)

func submodule(r *gittest.Repo, args ...string) {
	r.Git(append([]string{"-c", "protocol.file.allow=always", "submodule", "--quiet"}, args...)...)
}

func TestExtrasListsNestedSubmodules(t *testing.T) {
	t.Parallel()
	ctx, inner, middle, f := t.Context(), setup(t), setup(t), setup(t)
	submodule(middle.Repo, "add", inner.Dir, "inner")
	pinned := middle.Commit("add", nil)
	submodule(f.Repo, "add", middle.Dir, "lib/моя библиотека")
	f.Git("update-index", "--add", "--cacheinfo", "160000,"+pinned+",undeclared")
	f.Git("commit", "--quiet", "--message=add")
	head := ID(f.Git("rev-parse", "HEAD"))
	_, err := f.c.Extras(ctx, head)
	says(t, err, `/inner" is not initialised`)
	equal(t, strings.Contains(hint.Fix(err), "git submodule update --init"), true)

	submodule(f.Repo, "update", "--init", "--recursive", "lib")
	subs := must(f.c.Extras(ctx, head)).Submodules
	equal(t, len(subs), 2)
	equal(t, subs[0].Path+string(subs[0].Commit), "lib/моя библиотека"+pinned)
	equal(t, subs[1].Path+string(subs[1].Commit), "lib/моя библиотека/inner"+string(inner.base))
	var pack strings.Builder
	ok(t, subs[0].Pack(ctx, &pack))
	box := gittest.New(t)
	box.Pipe(pack.String(), "index-pack", "--stdin")
	box.Write(".git/shallow", pinned+"\n")
	box.Git("reset", "--quiet", "--hard", pinned)
	equal(t, box.Read("a.txt"), "a\n")
	equal(t, strings.Count(box.Git("cat-file", "--batch-all-objects", "--batch-check"), "commit"), 1)
}

func TestExtrasReadsNoRepositoryOutsideTheCheckout(t *testing.T) {
	t.Parallel()
	ctx, victim, f := t.Context(), setup(t), setup(t)
	f.Write(".gitmodules",
		fmt.Sprintf("[submodule \"../../../../../../..%s/.git\"]\npath = sub\nurl = %[1]s\n", victim.Dir))
	f.Git("add", ".gitmodules")
	f.Git("update-index", "--add", "--cacheinfo", "160000,"+string(victim.base)+",sub")
	f.Git("commit", "--quiet", "--message=add")
	head := ID(f.Git("rev-parse", "HEAD"))
	says(t, errOf(f.c.Extras(ctx, head)), "not initialised")
	f.Symlink("sub", victim.Dir)
	is(t, errOf(f.c.Extras(ctx, head)), ErrOutside)
	ok(t, os.Remove(f.Path("sub")))
	f.Write("sub/.git", "gitdir: "+victim.Path(".git"))
	is(t, errOf(f.c.Extras(ctx, head)), ErrOutside)
	ok(t, os.Remove(f.Path("sub/.git")))
	f.Symlink("sub/.git", victim.Path(".git"))
	is(t, errOf(f.c.Extras(ctx, head)), ErrOutside)
}

func TestExtrasListsLFSFiles(t *testing.T) {
	t.Parallel()
	f := setup(t)
	oid := func(content string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(content))) }
	pointer := func(content string) string {
		return fmt.Sprintf("version https://git-lfs.github.com/spec/v1\noid sha256:%s\nsize %d\n",
			oid(content), len(content))
	}
	head := f.Commit("lfs", files{
		"art/.gitattributes": "*.png filter=lfs -text\n",
		"art/a b.png":        pointer("here"), "art/gone.png": pointer("gone"),
		"art/plain.png": strings.Repeat("x", 200), "docs/example": pointer("here"),
	})
	here := oid("here")
	f.Write(".git/lfs/objects/"+here[:2]+"/"+here[2:4]+"/"+here, "here")
	x := must(f.c.Extras(t.Context(), ID(head)))
	equal(t, fmt.Sprint(len(x.LFS), len(x.MissingLFS)), "1 1")
	equal(t, x.LFS[0].Path, "art/a b.png")
	content := must(x.LFS[0].Open())
	defer content.Close()
	equal(t, string(must(io.ReadAll(content))), "here")
	equal(t, x.MissingLFS[0], LFSFile{Path: "art/gone.png", OID: oid("gone"), Size: 4})
	is(t, errOf(x.MissingLFS[0].Open()), fs.ErrNotExist)
}
