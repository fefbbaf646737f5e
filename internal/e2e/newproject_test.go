//go:build slow

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/internal/testkit/gittest"
	"github.com/ralph-box/ralph-box/internal/testkit/testimage"
)

func TestANewProjectFollowsTheCommandsThatInitPrints(t *testing.T) {
	t.Parallel()
	p := projectIn(t, gittest.New(t))
	p.must(os.RemoveAll(p.Path(".git")))
	p.Write("PRD.md", "# Shop\n\nIt adds prices up.\n")
	p.env = append(p.env, "PATH="+filepath.Dir(binary)+":"+os.Getenv("PATH"), `AGENT_CMD=case $RALPH_STEP in
		plan) grep -q prices specs/PRD.md && printf -- '- [ ] sum\n- [ ] tax\n' >> "$RALPH_PLAN";;
		build) printf 'package main\n\nfunc sum(a, b int) int { return a + b }\n' > sum.go; `+tick+`;;
	esac`)
	p.configure("image = \"" + testimage.Go(t) + "\"\n")
	p.must(os.WriteFile(filepath.Join(p.home, ".gitconfig"),
		[]byte("[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n"), 0o600))

	_, next, _ := strings.Cut(p.do("init", "--stack", "go", "--prd", "PRD.md").stdout, "Next:\n")
	contains(t, next, "--planner-only", "--single-pass")
	for line := range strings.Lines(next) {
		if line = strings.TrimSpace(line); strings.HasPrefix(line, "ralph-box run") {
			line += " --yes"
		}
		cmd := exec.Command("sh", "-c", line)
		cmd.Dir, cmd.Env = p.Dir, p.env
		out, err := cmd.CombinedOutput()
		t.Logf("$ %s\n%s", line, out)
		if err != nil {
			t.Fatal(err)
		}
	}
	equal(t, p.landed("ralph/plan"), "Plan the work", "sum")
}
