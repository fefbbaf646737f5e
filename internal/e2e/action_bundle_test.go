package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

func TestTheActionKeepsABundleOfABranchThatTheRemoteRejects(t *testing.T) {
	t.Parallel()
	t.Run("beside it", func(t *testing.T) { expectBundle(t, "--detach") })
	t.Run("on it", func(t *testing.T) { expectBundle(t, "--create=ralph/plan") })
}

// expectBundle runs the action in a checkout that has switched as told.
func expectBundle(t *testing.T, how string) {
	t.Parallel()
	p := newProject(t, "one", "two")
	f := newForge(p)
	p.must(os.MkdirAll(filepath.Join(f.Dir, "hooks"), 0o700))
	p.must(os.WriteFile(filepath.Join(f.Dir, "hooks", "pre-receive"), []byte("#!/bin/sh\nexit 1\n"), 0o700))
	runner := f.checkout(t)
	runner.Git("switch", "--quiet", how)
	j := newActionJob(runner, map[string]string{"args": "--agent-cmd=" + honest})
	_, outputs := j.finish(j.step("run"), 1)
	contains(t, outputs, "reason=error\n", "records=")
	contains(t, j.written("summary"), "git fetch branch.bundle ralph/plan:ralph/plan")

	p.Git("fetch", filepath.Join(j.temp, "ralph-box-action", "records", "branch.bundle"), "ralph/plan:ralph/plan")
	equal(t, strings.Fields(p.Git("log", "--format=%s", "main..ralph/plan")), "two", "one")
}

func TestTheGitLabJobKeepsABundleAfterAnError(t *testing.T) {
	t.Parallel()
	p := newProject(t, "one")
	data, err := os.ReadFile("../../examples/gitlab-ci.yml")
	p.must(err)
	var pipeline struct{ Ralph struct{ Script []string } }
	p.must(yaml.Unmarshal(data, &pipeline))
	landed := p.Git("commit-tree", "-p", "HEAD", "-m", "Landed", "HEAD^{tree}")
	standIns := "go() { :; }; ralph-box() { git branch ralph/api " + landed + "; return 1; }\n"
	job := exec.Command("bash", "-ec", standIns+strings.Join(pipeline.Ralph.Script, "\n"))
	job.Dir = p.Dir
	job.Env = slices.Concat(p.env, []string{"CI_SERVER_URL=https://gitlab.example", "XDG_STATE_HOME=" + t.TempDir()})
	if out, _ := job.CombinedOutput(); job.ProcessState.ExitCode() != 1 {
		t.Fatalf("the job %s:\n%s", job.ProcessState, out)
	}
	contains(t, p.Git("bundle", "list-heads", "ralph-records/branch.bundle"), landed+" refs/heads/ralph/api")
}
