//go:build slow

package e2e

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/testkit/gittest"
	"github.com/ralph-box/ralph-box/internal/testkit/testimage"
)

// The module is one of this project's own dependencies, whose tests need no other.
func TestThreeItemsLandInARealModuleAndABreakingOneDoesNot(t *testing.T) {
	t.Parallel()
	dir, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "go.yaml.in/yaml/v3").Output()
	if err != nil {
		t.Fatal(err)
	}
	repo := gittest.New(t)
	p := projectIn(t, repo)
	p.must(os.CopyFS(repo.Dir, os.DirFS(strings.TrimSpace(string(dir)))))
	repo.Commit("Start", nil)
	lines := strings.Count(repo.Git("grep", "-h", "", "--", "*.go"), "\n")
	t.Logf("%d lines of Go", lines)
	if lines < 5000 {
		t.Fatal("the module is too small")
	}
	p.Commit("Add a plan", map[string]string{".ralph/plan.md": checklist("Alpha", "Beta", "Gamma", "Break")})
	p.image = testimage.Go(t)
	before := p.checkoutState()
	proc := p.start(p.runArgs(`n=$RALPH_ITEM; if [ $n = Break ]; then sed -i 's/"Alpha"/"wrong"/' Alpha.go; else
		printf 'package yaml\n\nfunc added%s() string { return "%s" }\n' $n $n > $n.go
		printf 'package yaml\n\nimport "testing"\n\nfunc TestAdded%s(t *testing.T) {\n\tif added%s() != "%s" `+
		`{\n\t\tt.Fail()\n\t}\n}\n' $n $n $n > ${n}_test.go
	fi; `+tick, "--check", "go test ./...", "--max-iterations", "4"))
	<-proc.ended // compiling the standard library may outlast the usual patience
	r := proc.wait().ends(2, "max_iterations")
	t.Log(r.stderr)
	r.says("--- FAIL: TestAddedAlpha")
	equal(t, r.passOutcomes(), record.Landed, record.Landed, record.Landed, record.CheckFailed)
	equal(t, p.landed("ralph/plan"), "Alpha", "Beta", "Gamma")
	lacks(t, p.Git("log", "-p", "main..ralph/plan"), "wrong", "[x] Break")
	equal(t, p.checkoutState(), before...)
}
