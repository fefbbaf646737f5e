package git

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/internal/testkit/gittest"
)

func TestGitWithoutMergeTreeFindsASquashAndMerges(t *testing.T) {
	r, tools := gittest.New(t), gittest.New(t)
	tools.Write("git", fmt.Sprintf("#!/bin/sh\ncase \" $* \" in *' version ') echo git version 2.34.1; exit;; "+
		"*' merge-tree '*) exit 129;; esac\nexec %s \"$@\"\n",
		must(exec.LookPath("git"))))
	r.Commit("start", map[string]string{"a": "1\n"})
	r.Git("checkout", "-qb", "work")
	r.Commit("one", map[string]string{"b": "1\n"})
	tip := ID(r.Commit("two", map[string]string{"c": "1\n"}))
	r.Git("checkout", "-q", "main")
	before := ID(r.Commit("other", map[string]string{"a": "2\n"}))
	r.Git("merge", "--squash", "work")
	after := ID(r.Commit("squash", nil))

	c := must(Open(t.Context(), r.Dir, append(r.Env, "PATH="+tools.Dir)))
	if must(c.Merged(t.Context(), tip, before)) || !must(c.Merged(t.Context(), tip, after)) {
		t.Error("the branch is merged after the squash, and only then")
	}
	merge, _, err := c.Merge(t.Context(), tip, before, "merge", must(c.Identity(t.Context())))
	ok(t, err)
	equal(t, r.Git("diff", string(merge), string(after)), "")
}

func TestPatchCarriesBinaryAndLargeFiles(t *testing.T) {
	r := gittest.New(t)
	from := r.Commit("start", nil)
	files := map[string]string{"naïve.bin": "\x00\x01", "large": strings.Repeat("line\n", maxPatched/4)}
	to := r.Commit("add", files)
	c := must(Open(t.Context(), r.Dir, r.Env))
	p := must(CreatePrivate(t.Context(), t.TempDir(), c))
	ok(t, p.Fetch(t.Context(), c, ID(to)))
	var patch strings.Builder
	ok(t, p.Patch(t.Context(), &patch, ID(from), ID(to)))
	r.Git("checkout", "-q", from)
	r.Pipe(patch.String(), "apply")
	for name, want := range files {
		if r.Read(name) != want {
			t.Errorf("%s differs", name)
		}
	}
}
