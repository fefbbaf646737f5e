package git

import (
	"context"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/testkit/gittest"
)

func TestOpenNamesTheCauseAndTheFix(t *testing.T) {
	r := gittest.New(t)
	r.Write("old/git", "#!/bin/sh\necho git version 2.25.1\n")
	r.Write("owned/git", "#!/bin/sh\nGIT_TEST_ASSUME_DIFFERENT_OWNER=1 exec "+must(exec.LookPath("git"))+" \"$@\"\n")
	for cause, tc := range map[string]struct{ dir, path string }{
		"not found":        {r.Dir, r.Dir},
		"too old":          {r.Dir, r.Path("old")},
		"another user":     {r.Dir, r.Path("owned")},
		"not in a git":     {t.TempDir(), os.Getenv("PATH")},
		"bare":             {gittest.New(t, "--bare").Dir, os.Getenv("PATH")},
		"has no commit":    {r.Dir, os.Getenv("PATH")},
		"is not a folder ": {r.Path("absent"), os.Getenv("PATH")},
	} {
		_, err := Open(t.Context(), tc.dir, append(r.Env, "PATH="+tc.path))
		says(t, err, cause)
		equal(t, hint.Fix(err) != "", true)
	}
}

func TestARepositoryThatACommitHoldsIsNotOpened(t *testing.T) {
	t.Parallel()
	r := gittest.New(t)
	r.Commit("First", map[string]string{"a.txt": "a"})
	r.Git("clone", "--quiet", "--bare", ".", "inner")
	r.Symlink("link", "inner/refs")
	// A worktree that is kept inside its bare repository is the operator's own.
	r.At(r.Path("inner")).Git("worktree", "add", "--quiet", "--detach", "work")
	ok(t, errOf(Open(t.Context(), r.Path("inner/work"), r.Env)))

	for _, worktree := range []string{".", ".."} {
		r.Write("inner/config", "[core]\nrepositoryformatversion = 0\nbare = false\nworktree = "+worktree+"\n")
		for _, dir := range []string{"inner", "inner/refs", "link"} {
			says(t, errOf(Open(t.Context(), r.Path(dir), r.Env)), "may be a stranger's")
		}
	}
}

func TestReadingLeavesTheCheckoutAsItWas(t *testing.T) {
	t.Parallel()
	ctx, f, elsewhere := t.Context(), setup(t), gittest.New(t)
	f.Write("dir/b.txt", "edited")
	f.Write("new dir/é", "")
	f.Write("my.env", "")
	ok(t, os.Chtimes(f.Path("a.txt"), time.Unix(1, 0), time.Unix(1, 0))) // git would like to refresh the index
	program, check := tripwire(t)
	plantHooks(f.Repo, program)
	before := snapshot(t, f.Dir)

	c := must(Open(ctx, f.Path("dir"),
		append(f.Env, "GIT_DIR="+elsewhere.Path(".git"), "GIT_INDEX_FILE="+elsewhere.Path("index"))))
	equal(t, c.Root()+c.CommonDir(), f.Dir+f.Path(".git"))
	equal(t, fmt.Sprint(must(c.Status(ctx))), "{[dir/b.txt] [new dir/é]}")
	equal(t, fmt.Sprintln(c.Head(ctx)), fmt.Sprintln(f.base, "main", nil))
	equal(t, fmt.Sprint(must(c.Extras(ctx, f.base))), "{[] [] []}")
	equal(t, string(must(c.ReadBlob(ctx, f.base, "dir/b.txt", 9))), "b\n")
	ok(t, must(CreatePrivate(ctx, t.TempDir(), c)).Fetch(ctx, c, f.base))
	equal(t, snapshot(t, f.Dir), before)
	check()
}

func TestGitGetsNoModelKeyAndItsOwnProcessGroup(t *testing.T) {
	t.Parallel()
	f := setup(t)
	c := must(Open(t.Context(), f.Dir, append(f.Env, "ANTHROPIC_AUTH_TOKEN=sekrit",
		"CLAUDE_CODE_OAUTH_TOKEN=sekrit", "GOOGLE_API_KEY=sekrit", "SSH_AUTH_SOCK=kept")))
	env := must(c.git.withConfig("alias.env", "!env").output(t.Context(), "env"))
	equal(t, strings.Contains(env, "sekrit"), false)
	equal(t, strings.Contains(env, "SSH_AUTH_SOCK=kept"), true)

	cmd := c.git.command(t.Context(), []string{"version"})
	cmd.Args = append(cmd.Args[:len(cmd.Args)-1], "cat-file", "--batch")
	in := must(cmd.StdinPipe())
	ok(t, cmd.Start())
	equal(t, must(syscall.Getpgid(cmd.Process.Pid)), cmd.Process.Pid)
	in.Close()
	ok(t, cmd.Wait())
}

func TestAWriteOutlivesCancellation(t *testing.T) {
	t.Parallel()
	f := setup(t)
	ok(t, syscall.Mkfifo(f.Path("fifo"), 0o600))
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		w := must(os.OpenFile(f.Path("fifo"), os.O_WRONLY, 0)) // returns once git has begun
		cancel()
		time.Sleep(50 * time.Millisecond)
		w.Close()
	}()
	ok(t, f.c.git.withConfig("alias.slow", "!cat fifo").write(ctx, nil, "slow"))
	is(t, f.c.git.write(ctx, nil, "version"), context.Canceled)
}

func TestReadingNeverFetches(t *testing.T) {
	t.Parallel()
	origin := setup(t)
	origin.Git("config", "uploadpack.allowFilter", "true")
	r := origin.Clone("--filter=blob:none", "--no-checkout")
	before := snapshot(t, r.Dir)
	_, err := must(Open(t.Context(), r.Dir, r.Env)).ReadBlob(t.Context(), origin.base, "a.txt", 9)
	equal(t, err != nil, true)
	equal(t, snapshot(t, r.Dir), before)
}

func TestStateOfTheCheckout(t *testing.T) {
	t.Parallel()
	ctx, f := t.Context(), setup(t)
	next := ID(f.Commit("next", nil))
	f.Git("switch", "--quiet", "--detach")
	equal(t, fmt.Sprintln(f.c.Head(ctx)), fmt.Sprintln(next, "", nil))
	equal(t, must(f.c.IsAncestor(ctx, f.base, next)), true)
	equal(t, must(f.c.IsAncestor(ctx, next, f.base)), false)
	says(t, errOf(f.c.IsAncestor(ctx, ID(strings.Repeat("1", 40)), next)), "merge-base")

	equal(t, f.c.Operation(), "")
	f.Git("bisect", "start")
	equal(t, f.c.Operation(), "bisect")
	f.Git("bisect", "reset")
	f.Git("-c", "sequence.editor=echo break >", "rebase", "--interactive", "HEAD~")
	equal(t, f.c.Operation(), "rebase")

	equal(t, must(f.c.Identity(ctx)), Identity{Name: "Test", Email: "test@example.com", signer: f.c})
	f.Git("config", "--remove-section", "user")
	who := must(f.c.Identity(ctx))
	equal(t, who.Fallback, true)
	ok(t, errOf(f.p.Commit(ctx, f.treeOf(f.base), "", "root", who)))
}

func TestBranchNamesAgreeWithGit(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(3, 4))
	pieces := []string{"a", "é", "b", "c", "/", "/", ".", ".lock", "@", "{", " ", "~", "\\", "\t", "*"}
	for range 100 {
		name := "x"
		for range 1 + random.IntN(4) {
			name += pieces[random.IntN(len(pieces))]
		}
		want := exec.Command("git", "check-ref-format", heads+name).Run() == nil
		if want != (CheckBranchName(name) == nil) {
			t.Errorf("%q: git says valid is %v", name, want)
		}
	}
	for _, name := range []string{"", "-f", "+main", "HEAD", "@", "refs/heads/main", "a:b"} {
		says(t, CheckBranchName(name), "not a valid")
	}
}

func TestFilesNeverFollowALinkOutOfTheRepository(t *testing.T) {
	t.Parallel()
	f, outside := setup(t), gittest.New(t)
	outside.Write("secret", "s")
	outside.Symlink("alias", f.Dir)
	for name, target := range (files{
		"in": "dir/b.txt", "dir/abs": f.Path("a.txt"), "folder": "dir",
		"dir/up": "../in", "loop": "loop", "config": ".git/config",
		"out": outside.Path("secret"), "away": must(filepath.Rel(f.Dir, outside.Dir)),
	}) {
		f.Symlink(name, target)
	}
	for name, want := range (files{
		"in": "dir/b.txt", "dir/abs": "a.txt", "folder/up": "dir/b.txt", "folder/new/x": "dir/new/x",
		outside.Path("alias/in"): "dir/b.txt",
	}) {
		equal(t, must(f.c.Resolve(name)), want)
	}
	for _, name := range []string{
		"out", "away/secret", "away/new", "config", "../x", ".git/config", outside.Path("secret"),
	} {
		is(t, errOf(f.c.ReadFile(name, 999)), ErrOutside)
		is(t, f.c.WriteFile(name, nil), ErrOutside)
	}
	ok(t, syscall.Mkfifo(f.Path("fifo"), 0o600))
	is(t, errOf(f.c.ReadFile("fifo", 9)), ErrNotRegular)
	is(t, errOf(f.c.ReadFile("loop", 9)), syscall.ELOOP)
	is(t, errOf(f.c.ReadFile("a.txt", 1)), ErrTooLarge)
	is(t, errOf(f.c.ReadFile("a.txt/x", 1)), fs.ErrNotExist)
	ok(t, f.c.WriteFile("in", []byte("through")))
	equal(t, f.Read("dir/b.txt"), "through")
	equal(t, string(must(f.c.ReadFile("in", 7))), "through")
}
