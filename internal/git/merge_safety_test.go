package git_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/testkit/gittest"
)

func checkoutOf(t *testing.T, repo *gittest.Repo) *git.Checkout {
	t.Helper()
	checkout, err := git.Open(t.Context(), repo.Dir, repo.Env)
	if err != nil {
		t.Fatal(err)
	}
	return checkout
}

func TestWouldReplaceKnowsWhatAMergeDestroys(t *testing.T) {
	repo := gittest.New(t)
	repo.Commit("Start", map[string]string{".gitignore": "*.env\nvendor/\nlink\n", "data/kept": "", "plain/kept": ""})
	repo.Write("forced.env", "")
	repo.Git("add", "--force", "forced.env")
	repo.Write(".git/info/exclude", "notes\n")
	for _, name := range []string{"a.env", ":odd*.env", "data/b.env", "vendor/x/file", "notes", "untracked"} {
		repo.Write(name, "mine")
	}
	repo.At(repo.Path("vendor/x")).Git("init", "--quiet")
	repo.Symlink("link", "data")
	lost := []string{
		"a.env", ":odd*.env", "a.env/under", "data", "vendor", "vendor/x", "vendor/x/file", "notes", "link/new",
	}
	safe := []string{"new.env", "data/new", "plain", "vendor/new", "untracked", "forced.env", "../a.env", ".git/HEAD"}
	got, err := checkoutOf(t, repo).WouldReplace(t.Context(), append(safe, lost...))
	if err != nil || !slices.Equal(got, lost) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestHooksAreFoundWhereverGitLooks(t *testing.T) {
	repo := gittest.New(t)
	repo.Commit("Start", map[string]string{"scripts/merged": "#!/bin/sh\nsh scripts/inner.sh\n", "real/README": ""})
	if h, err := checkoutOf(t, repo).Hooks(t.Context()); err != nil || len(h.Paths)+len(h.Commands) > 0 {
		t.Errorf("with no hook: %+v, %v", h, err)
	}
	if err := os.MkdirAll(repo.Path(".git/hooks"), 0o755); err != nil {
		t.Fatal(err)
	}
	repo.Symlink(".git/hooks/post-merge", "../../scripts/merged")
	repo.Symlink("alias", "real")
	repo.Git("config", "--global", "core.hooksPath", "alias/hooks")
	repo.Git("config", "include.path", "../.gitconfig")
	repo.Git("config", "merge.ours.driver", "sh scripts/driver.sh %A")
	h, err := checkoutOf(t, repo).Hooks(t.Context())
	for _, want := range []string{"alias", "real/hooks", "scripts/merged", ".gitconfig"} {
		if !slices.Contains(h.Paths, want) {
			t.Errorf("%s is not in %q (%v)", want, h.Paths, err)
		}
	}
	text := strings.Join(h.Commands, "\n")
	if !strings.Contains(text, "inner.sh") || !strings.Contains(text, "driver.sh") {
		t.Errorf("commands: %q", h.Commands)
	}
	repo.Git("config", "core.hooksPath", ".")
	h, _ = checkoutOf(t, repo).Hooks(t.Context())
	if !slices.Contains(h.Paths, "post-merge") || slices.Contains(h.Paths, ".") {
		t.Errorf("with hooks in the root: %q", h.Paths)
	}
}
