package authorship

import (
	"slices"
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/testkit/gittest"
)

const landed = "Work\n\nRalph-Run: 20260101-000000-abcdef\nRalph-Pass: 1\n"

func planOf(commands ...string) map[string]string {
	var text strings.Builder
	for _, command := range commands {
		text.WriteString("- [ ] Item " + command + "\n  verify: `" + command + "`\n")
	}
	return map[string]string{"plan.md": text.String() + strings.Repeat("\nSome notes that stay.\n", 20)}
}

func want(t *testing.T, repo *gittest.Repo, name string, agents, unknown []string) {
	t.Helper()
	checkout, err := git.Open(t.Context(), repo.Dir, repo.Env)
	if err != nil {
		t.Fatal(err)
	}
	got, err := OfVerifies(t.Context(), checkout, git.ID(repo.Git("rev-parse", "HEAD")), name)
	slices.Sort(got.Agents)
	slices.Sort(got.Unknown)
	if err != nil || !slices.Equal(got.Agents, agents) || !slices.Equal(got.Unknown, unknown) {
		t.Errorf("got %+v, %v; want %q and %q", got, err, agents, unknown)
	}
}

func TestACommandBelongsToTheCommitThatBroughtIt(t *testing.T) {
	repo := gittest.New(t)
	repo.Commit("Start", planOf("mine"))
	want(t, repo, "absent.md", nil, nil)
	for _, step := range []struct{ how, command string }{{"--no-ff", "merged"}, {"--squash", "squashed"}} {
		repo.Git("switch", "--quiet", "--create", step.command)
		repo.Write("plan.md", "- [ ] New\n  verify: `"+step.command+"`\n"+repo.Read("plan.md"))
		repo.Commit(landed, nil)
		repo.Git("switch", "--quiet", "main")
		repo.Commit("Meanwhile", map[string]string{step.command: ""})
		repo.Git("merge", "--quiet", "--no-commit", step.how, step.command)
		repo.Git("commit", "--quiet", "--no-edit")
	}
	want(t, repo, "plan.md", []string{"merged", "squashed"}, nil)

	repo.Commit("Drop one", planOf("mine", "merged"))
	repo.Commit("Write it again", planOf("mine", "merged", "squashed"))
	repo.Git("mv", "plan.md", "moved.md")
	repo.Commit("Move the plan", nil)
	want(t, repo, "moved.md", []string{"merged"}, nil)

	all := []string{"merged", "mine", "squashed"}
	want(t, repo.Clone("--depth=1"), "moved.md", nil, all)
	repo.Git("config", "uploadpack.allowFilter", "true")
	want(t, repo.Clone("--filter=blob:none"), "moved.md", nil, all)
}
