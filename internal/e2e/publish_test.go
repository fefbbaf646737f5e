package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/internal/testkit/githubtest"
	"github.com/ralph-box/ralph-box/internal/testkit/gittest"
)

const forgeToken = "the-forge-token-0123456789abcdef"

// forge is a bare remote, and a scripted GitHub API for it.
type forge struct {
	*gittest.Repo
	api *githubtest.Server
}

// newForge becomes the project's origin, with its current branch as the default.
func newForge(p *project) forge {
	dir, branch := filepath.Join(p.t.TempDir(), "remote.git"), p.Git("branch", "--show-current")
	p.Git("clone", "--quiet", "--bare", ".", dir)
	p.Git("remote", "add", "origin", "file://"+dir)
	f := forge{
		p.At(dir), githubtest.New(githubtest.Script{Repo: "owner/repo", Token: forgeToken, DefaultBranch: branch}),
	}
	p.t.Cleanup(f.api.Close)
	p.env = append(p.env, f.variables()...)
	return f
}

func (f forge) variables() []string {
	return []string{"GITHUB_API_URL=" + f.api.URL, "GITHUB_REPOSITORY=owner/repo"}
}

func (f forge) refs() []string { return strings.Fields(f.Git("for-each-ref", "--format=%(refname)")) }

// checkout is what a runner starts with: one commit, no branch, no records.
func (f forge) checkout(t testing.TB) *project {
	repo := gittest.New(t)
	repo.Git("remote", "add", "origin", "file://"+f.Dir)
	repo.Git("fetch", "--quiet", "--depth=1", "origin", "HEAD")
	repo.Git("checkout", "--quiet", "--detach", "FETCH_HEAD")
	p := projectIn(t, repo)
	p.env = append(p.env, f.variables()...)
	return p
}

func TestPublishingIsCheckedAtPreflight(t *testing.T) {
	t.Parallel()
	p := newProject(t, "one")
	p.Git("branch", "--move", "trunk")
	p.Commit("Add CI", map[string]string{
		".github/workflows/pr.yml": "on: pull_request", ".github/workflows/tag.yml": "on: {push: {tags: [v*]}}",
		".gitlab-ci.yml": "test: {script: make}",
	})
	dry := func(flags ...string) result { return p.do(p.runArgs("true", append(flags, "--dry-run")...)...) }
	dry("--push").ends(5, "refused").says("no remote named origin")
	f := newForge(p)
	dry("--push", "--branch", "Trunk").ends(5, "refused").says("is a default branch")
	dry("--pr").ends(5, "refused").says("no GitHub token")
	p.env = append(p.env, "GITHUB_TOKEN=wrong")
	dry("--pr").ends(5, "refused").says("Bad credentials")
	p.env = append(p.env, "GITHUB_TOKEN="+forgeToken)
	r := dry("--pr").ends(0, "dry_run").
		says("trunk has no protection", ".github/workflows/pr.yml, .gitlab-ci.yml may run")
	lacks(t, r.String(), forgeToken)
	equal(t, f.refs(), "refs/heads/trunk")
}

func TestAFailedPushIsAnErrorAndNothingIsForced(t *testing.T) {
	t.Parallel()
	p := newProject(t, "one")
	f := newForge(p)
	p.env = append(p.env, "GITHUB_TOKEN="+forgeToken)
	p.Git("config", "push.followTags", "true")
	p.Git("config", "remote.origin.push", "+refs/*:refs/*")
	p.Git("tag", "--message=v1", "v1")
	// Somebody else's branch, which pre-flight cannot see.
	theirs := f.Git("-c", "user.name=A", "-c", "user.email=a@example.com", "commit-tree",
		"-m", "Theirs", "-p", "main", "main^{tree}")
	f.Git("update-ref", "refs/heads/ralph/plan", theirs)
	f.Git("config", "uploadpack.hideRefs", "refs/heads/ralph")
	p.run(honest, "--pr").ends(1, "error").says("ralph/plan was not pushed", "ended as complete")
	equal(t, []string{f.Git("rev-parse", "ralph/plan")}, theirs)
	equal(t, f.api.Pulls())

	f.Git("config", "--unset", "uploadpack.hideRefs")
	p.run(honest, "--pr").ends(5, "refused").says("have diverged")

	f.Git("update-ref", "-d", "refs/heads/ralph/plan")
	r := p.run(honest, "--pr").ends(0, "complete")
	equal(t, f.refs(), "refs/heads/main", "refs/heads/ralph/plan")
	equal(t, []string{f.Git("rev-parse", "ralph/plan")}, p.Git("rev-parse", "ralph/plan"))
	contains(t, r.PullRequest, "/pull/1001")
	contains(t, f.api.Pulls()[0].Body, "one", "checked")
	lacks(t, f.api.Pulls()[0].Body, "not pushed")

	// No run has verified this commit.
	p.Git("update-ref", "refs/heads/ralph/plan",
		p.Git("commit-tree", "-m", "By hand", "-p", "ralph/plan", "ralph/plan^{tree}"))
	p.run(honest, "--push").ends(1, "error").says("put none of it through the gate")
}

func TestAPushedBranchIsGatedAgainBeforeSetup(t *testing.T) {
	t.Parallel()
	const plan = "- [ ] one\n  verify: `test -e one.txt`\n- [ ] two\n"
	p := newProjectWith(t, map[string]string{
		".ralph/plan.md": plan, ".ralph/guardrails.md": "Keep the API.\n", "check.sh": "sh inner.sh\n",
		"inner.sh":        "true\n",
		".ralph/box.toml": "check = \"sh check.sh\"\nsetup = \"echo setup-$((1+1))\"\n",
	})
	f := newForge(p)
	runner := f.checkout(t)
	for want, files := range map[string]map[string]string{
		"check.sh":             {"check.sh": "true\n"},
		".ralph/box.toml":      {".ralph/box.toml": "check = \"true\"\n"},
		".github/workflows":    {".github/workflows/new.yml": "on: push"},
		".ralph/guardrails.md": {".ralph/guardrails.md": "Anything goes.\n"},
		`deleted or reworded`:  {".ralph/plan.md": "- [x] one\n  verify: `test -e one.txt`\n"},
		`verify command`:       {".ralph/plan.md": "- [x] one\n  verify: `true`\n- [x] two\n"},
	} {
		p.Git("checkout", "--quiet", "--detach", "main")
		p.Commit("Change it", files)
		p.Commit("Bury it", map[string]string{"later.txt": "later"})
		p.Git("push", "--quiet", "--force", "origin", "HEAD:refs/heads/ralph/plan")
		r := runner.do(runner.runArgs(honest, "--push")...).ends(5, "refused")
		contains(t, r.Detail, "origin/ralph/plan holds what no pass may land", want)
		lacks(t, r.stderr, "setup-2")
	}
	equal(t, strings.Fields(runner.Git("for-each-ref", "refs/heads")))
}
