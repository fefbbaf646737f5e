package git

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

const target = "ralph/x"

// landing has a target branch at the base, and a commit to land on it.
func landing(t *testing.T, standing bool, edits ...Edit) (*fixture, ID) {
	f := setup(t)
	ok(t, f.c.CreateBranch(t.Context(), target, f.base))
	if standing {
		f.Git("switch", "--quiet", target)
	}
	return f, f.work(f.base, append(edits, Set("a.txt", []byte("new\n")))...)
}

func TestLandCanBeRepeatedAfterEveryWrite(t *testing.T) {
	t.Parallel()
	for _, standing := range []bool{false, true} {
		for _, stop := range []string{"objects", "branch"} {
			f, commit := landing(t, standing)
			crash := errors.New("crash")
			f.c.AfterWrite = func(step string) error { return map[string]error{stop: crash}[step] }
			is(t, f.c.Land(t.Context(), f.p, target, f.base, commit), crash)
			f.Git("fsck", "--strict")
			if standing && stop == "objects" { // as if git had died between the files and the ref
				f.Git("read-tree", "-m", "-u", string(commit))
			}
			f.c.AfterWrite = nil
			ok(t, f.c.Land(t.Context(), f.p, target, f.base, commit))
			equal(t, f.Git("rev-parse", target), string(commit))
			equal(t, f.Read("a.txt") == "new\n", standing)
			equal(t, f.Git("status", "--porcelain"), "")
		}
	}
}

func TestLandLosesNoWork(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		standing bool
		meddle   func(f *fixture)
	}{
		"moved":         {false, func(f *fixture) { f.Git("branch", "--force", target, f.Commit("theirs", nil)) }},
		"deleted":       {false, func(f *fixture) { f.Git("branch", "--delete", target) }},
		"symbolic":      {false, func(f *fixture) { f.Git("symbolic-ref", heads+target, heads+"main") }},
		"being rebased": {false, func(f *fixture) { f.Write(".git/rebase-merge/head-name", heads+target+"\n") }},
		"edited file": {true, func(f *fixture) {
			f.Write("a.txt", "mine")
			f.Git("config", "merge.autoStash", "true")
		}},
		"ignored file":    {true, func(f *fixture) { f.Write("my.env", "mine") }},
		"moved, standing": {true, func(f *fixture) { f.Commit("theirs", nil) }},
	} {
		t.Run(name, func(t *testing.T) {
			f, commit := landing(t, tc.standing, Set("my.env", []byte("the agent's")))
			state := func() string {
				env, _ := os.ReadFile(f.Path("my.env"))
				return f.Git("for-each-ref") + f.Read("a.txt") + string(env)
			}
			tc.meddle(f)
			before := state()
			is(t, f.c.Land(t.Context(), f.p, target, f.base, commit), ErrBranchMoved)
			equal(t, state(), before)
		})
	}
}

func TestBranchMovesOnlyForwardByCompareAndSwap(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	f, commit := landing(t, false)
	ok(t, f.c.Land(ctx, f.p, target, f.base, commit))
	says(t, f.c.Land(ctx, f.p, target, commit, f.work(f.base, f.removal("dir"))), "does not descend")
	is(t, f.c.swap(ctx, target, f.base, f.base), ErrBranchMoved)
	is(t, f.c.swap(ctx, target, "", f.base), ErrBranchMoved)
	is(t, f.c.CreateBranch(ctx, target, f.base), ErrBranchMoved)
	says(t, f.c.CreateBranch(ctx, "ralph", f.base), "cannot create")
	f.Git("symbolic-ref", heads+"dangling", heads+"master")
	is(t, f.c.CreateBranch(ctx, "dangling", f.base), ErrBranchMoved)
	equal(t, must(f.c.Tip(ctx, target)), commit)
	equal(t, must(f.c.Tip(ctx, "ralph")), "")
}

func TestLandRunsNoHookOrFilter(t *testing.T) {
	t.Parallel()
	f, commit := landing(t, true,
		Set(".gitattributes", []byte("a.txt filter=x=y\nc filter=long\n")), Set("c", []byte("c")))
	program, check := tripwire(t)
	for _, key := range []string{"filter.x=y.smudge", "filter.x=y.clean", "filter.long.process"} {
		f.Git("config", key, program)
	}
	f.Git("config", "filter.long.required", "true")
	f.Git("config", "branch."+target+".mergeOptions", "--squash")
	plantHooks(f.Repo, program)
	ok(t, f.c.Land(t.Context(), f.p, target, f.base, commit))
	equal(t, must(f.c.Tip(t.Context(), target)), commit)
	equal(t, f.Read("a.txt"), "new\n")
	check()
}

func TestLandUpdatesTheWorktreeOnTheBranch(t *testing.T) {
	t.Parallel()
	var many []Edit // enough to travel as a pack
	for i := range maxLooseObjects {
		many = append(many, Set(fmt.Sprint(i), fmt.Append(nil, i)))
	}
	f, commit := landing(t, false, many...)
	dir := filepath.Join(must(filepath.EvalSymlinks(t.TempDir())), "other tree")
	f.Git("worktree", "add", "--quiet", dir, target)
	equal(t, must(f.c.WorktreeOn(t.Context(), target)), dir)
	ok(t, f.c.Land(t.Context(), f.p, target, f.base, commit))
	equal(t, f.At(dir).Read("a.txt")+f.Read("a.txt"), "new\na\n")

	apart := setup(t, "--separate-git-dir", filepath.Join(t.TempDir(), "git"))
	equal(t, must(apart.c.WorktreeOn(t.Context(), "main")), apart.Dir)
}

func TestMergeTouchesNoCheckoutAndLands(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	f, tip := landing(t, false)
	ok(t, f.c.Land(ctx, f.p, target, f.base, tip))
	head := ID(f.Commit("theirs", files{"theirs": "t", ".gitattributes": "a.txt merge=custom\n"}))
	merge, _, err := f.c.Merge(ctx, tip, head, "merge", nobody)
	ok(t, err)
	ok(t, f.p.Fetch(ctx, f.c, merge))
	ok(t, f.c.Land(ctx, f.p, target, tip, merge))
	equal(t, f.Git("show", target+":a.txt", target+":theirs")+f.Read("a.txt"), "new\nta\n")

	program, check := tripwire(t)
	f.Git("config", "merge.custom.driver", program)
	merge, conflicts, err := f.c.Merge(ctx, tip, ID(f.Commit("clash", files{"a.txt": "clash\n"})), "merge", nobody)
	equal(t, fmt.Sprintf("%s%v%v", merge, conflicts, err), "[a.txt]<nil>")
	check()
}

func TestMergedSeesSquashes(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	f, one := landing(t, false)
	tip := f.work(one, Set("more", []byte("m\n")))
	ok(t, f.c.Land(ctx, f.p, target, f.base, tip))
	merged := func(head string, want bool) {
		t.Helper()
		before := snapshot(t, f.Dir)
		equal(t, must(f.c.Merged(ctx, tip, ID(head))), want)
		equal(t, snapshot(t, f.Dir), before)
	}
	merged(string(f.base), false)
	merged(string(tip), true)
	other := f.Commit("other", files{"other": "o"})
	merged(other, false)
	merged(f.Commit("half", files{"a.txt": "new\n"}), false)
	f.Git("reset", "--quiet", "--hard", other)
	merged(f.Commit("squash", files{"a.txt": "new\n", "more": "m\n"}), true)
	merged(f.Commit("later", files{"a.txt": "newer\n"}), true)
}

func TestPushSendsOneBranchAndNeverForces(t *testing.T) {
	t.Parallel()
	ctx, remote := t.Context(), setup(t).Clone("--bare")
	f := attach(t, remote.Clone())
	f.Git("tag", "--annotate", "--message=v", "v1")
	f.Git("config", "push.followTags", "true")
	f.Git("config", "remote.origin.mirror", "true")
	one, two := ID(f.Commit("one", nil)), f.work(f.base, f.removal("dir"))
	program, check := tripwire(t)
	plantHooks(f.Repo, program)
	ok(t, f.c.Push(ctx, "origin", target, one))
	ok(t, f.c.Keep(ctx, f.p, "two", two))
	is(t, f.c.Push(ctx, "origin", target, two), ErrBranchMoved)
	equal(t, remote.Git("show-ref"), fmt.Sprintf("%s refs/heads/main\n%s refs/heads/%s", f.base, one, target))
	says(t, f.c.Push(ctx, "elsewhere", target, one), "no remote")
	says(t, f.c.Push(ctx, "--all", target, one), "not a valid")
	check()
	equal(t, must(f.c.DefaultBranch(ctx, "origin")), "main")
	equal(t, must(f.c.RemoteDefaultBranch(ctx, "origin")), "main")
	equal(t, must(f.c.RemoteURL(ctx, "origin")), "file://"+remote.Dir)
}

func TestFetchBranchDeepensToTheMergeBase(t *testing.T) {
	t.Parallel()
	ctx, remote := t.Context(), setup(t)
	history(remote.Repo, 400)
	fork := remote.Git("rev-parse", "main~60")
	tip := ID(remote.Git("commit-tree", "-p", fork, "-m", "last night", fork+"^{tree}"))
	remote.Git("branch", target, string(tip))
	f := attach(t, remote.Clone("--depth=1"))
	equal(t, must(f.c.FetchBranch(ctx, "origin", "x")), "")
	equal(t, must(f.c.FetchBranch(ctx, "origin", target)), tip)
	equal(t, must(f.c.MergeBase(ctx, tip, f.base)), ID(fork))
	equal(t, f.Git("rev-parse", "--is-shallow-repository"), "true")
	ok(t, f.c.CreateBranch(ctx, target, tip))
	ok(t, f.p.Fetch(ctx, f.c, tip))
	next := f.work(tip, f.removal("dir"))
	ok(t, f.c.Land(ctx, f.p, target, tip, next))
	ok(t, f.c.Push(ctx, "origin", target, next))
	f.Git("fsck")
}

func TestLandRefusesACommitThatWouldBeIncomplete(t *testing.T) {
	t.Parallel()
	f, commit := landing(t, false)
	lost := f.Git("rev-parse", "HEAD:dir")
	ok(t, os.Remove(f.Path(".git/objects/"+lost[:2]+"/"+lost[2:])))
	says(t, f.c.Land(t.Context(), f.p, target, f.base, commit), "unpack-objects")
	equal(t, must(f.c.Tip(t.Context(), target)), f.base)
}
