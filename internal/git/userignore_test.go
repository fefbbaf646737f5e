package git

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestIgnoredByUserAppliesOnlyTheUsersRules(t *testing.T) {
	f := setup(t)
	f.Symlink("link", "dir")
	f.Commit("rules", files{
		".gitignore": "*.env\n*.both\n!keep.log\n!cache/keep\n", "dir/.gitignore": "!*.log\n", "out/a": "a",
	})
	f.Write(".git/info/exclude", "/notes\n!mine.log\n")
	f.Write(".git/xdg/git/ignore", "\ufeff*.log\r\ncache/\r\n*.both\r\nout/\r\n")
	c := must(Open(t.Context(), f.Dir, append(f.Env, "XDG_CONFIG_HOME="+f.Path(".git/xdg"))))
	ignored := []string{
		"a.log", "new/cache/a", "cache/keep", "notes", "a.both", "link/a.log", "a.txt/a.log", ":(top)a.log", ":!a.log",
		"-n.log", "a\nb.log", "*.log", "\xff\\.log", strings.Repeat("n", 300) + "/a.log",
	}
	kept := []string{
		"a.env", "keep.log", "dir/a.log", "mine.log", "dir/notes", "out", "*", "", ".", "../a.log", "/a.log",
		".git/a.log", "a\x00b.log",
	}
	got := must(c.IgnoredByUser(t.Context(), slices.Concat(kept, ignored)))
	equal(t, fmt.Sprintf("%q", got), fmt.Sprintf("%q", ignored))
	equal(t, len(must(c.IgnoredByUser(t.Context(), kept))), 0)
}

func TestIgnoredByUserTakesManyPathsInALinkedWorktree(t *testing.T) {
	f := setup(t)
	f.Commit("rules", files{"my-rules": "*0\n"})
	f.Git("config", "core.excludesFile", "my-rules")
	f.Write(".git/info/exclude", "*1\n")
	linked := t.TempDir()
	f.Git("worktree", "add", "--quiet", linked)
	var paths []string
	for i := range 100_000 {
		paths = append(paths, fmt.Sprintf("web/%dd/%d", i/10, i))
	}
	c := must(Open(t.Context(), linked, f.Env))
	equal(t, len(must(c.IgnoredByUser(t.Context(), paths))), 20_000)
}
