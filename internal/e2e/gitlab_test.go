package e2e

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

func TestTheGitLabJobPushesWithItsOwnToken(t *testing.T) {
	t.Parallel()
	p := newProject(t, "one")
	data, err := os.ReadFile("../../examples/gitlab-ci.yml")
	p.must(err)
	var pipeline struct{ Ralph struct{ Script []string } }
	p.must(yaml.Unmarshal(data, &pipeline))

	// A runner sets one or the other, by its version and flags.
	const server, project = "https://gitlab.example", "https://gitlab.example/group/project"
	p.Git("config", "url.https://gitlab-ci-token:job-token@gitlab.example/group/project.git.insteadOf", project+".git")
	p.Git("config", "credential."+server+".helper", "!f() { echo password=job-token; }; f")

	var script string
	for _, line := range pipeline.Ralph.Script {
		if strings.HasPrefix(line, "git ") {
			script += line + "\n"
		}
	}
	cmd := exec.Command("sh", "-ec", script+`echo "url=$(git remote get-url publish)" | git credential fill`)
	cmd.Dir, cmd.Env = p.Dir, append(slices.Clone(p.env), "CI_SERVER_URL="+server,
		"CI_PROJECT_URL="+project, "RALPH_PUSH_TOKEN=push-token", "GIT_TERMINAL_PROMPT=0")
	out, err := cmd.CombinedOutput()
	contains(t, string(out), "host=gitlab.example\n", "password=push-token\n")
	p.must(err)
}
