package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/internal/testkit/registrytest"
	"github.com/ralph-box/ralph-box/internal/testkit/testimage"
)

// fetchGoModule is a setup that shows up at the registry.
const fetchGoModule = `curl -s "${GOPROXY%%,*}/example.com/first/@v/list"`

func TestAStrangersSetupRunsOnlyAfterItIsShownAndAgreedTo(t *testing.T) {
	t.Parallel()
	mirror := registrytest.New(t)
	config := func(setup string) string {
		return fmt.Sprintf("check = \"true\"\nsetup = %q\nregistries = [\"go\"]\nunprotect = [\"Makefile\"]\n", setup)
	}
	p := newProjectWith(t,
		map[string]string{".ralph/plan.md": checklist("one", "two"), ".ralph/box.toml": config(fetchGoModule)})
	p.configure(depsPrivate)
	p.env = append(p.env, "GOPROXY="+mirror.URL, "NO_COLOR=1")
	args := []string{"run", "--json", "--single-pass", "--image", p.image, "--agent-cmd", honest}

	term := approvalStart(p, args...)
	contains(t, term.answer("Start?", "c"), "Chosen by the project", fetchGoModule, "Makefile")
	term.wait().ends(4, "stopped")
	if shell := p.do("shell"); shell.code == 0 || !strings.Contains(shell.stderr, "was not approved") {
		t.Errorf("a shell on the cancelled run: %s", shell)
	}
	if len(mirror.Requests()) > 0 || len(p.owned()) > 0 {
		t.Fatalf("before any agreement, the mirror got %v and the engine has %v", mirror.Requests(), p.owned())
	}

	term = approvalStart(p, args...)
	term.answer("Start?", "y")
	r := term.wait().ends(0, "single_pass")
	if n := strings.Count(r.stderr, "Start?"); n != 1 || len(mirror.Requests()) == 0 {
		t.Errorf("%d questions, and the mirror got %v", n, mirror.Requests())
	}

	term = approvalStart(p, args...)
	shown := term.answer("Start?", "c")
	contains(t, shown, "the check passes at")
	lacks(t, shown, "Chosen by the project")
	term.wait()

	p.Commit("Change the setup", map[string]string{".ralph/box.toml": config("true\nfalse")})
	term = approvalStart(p, args...)
	shown = term.answer("Start?", "c")
	contains(t, shown, `"true\nfalse"`)
	lacks(t, shown, "the check passes at")
	_, listed, _ := strings.Cut(shown, "Chosen by the project")
	lacks(t, listed, "Makefile")
	term.wait()
}

func TestAProjectsPackagesAreNotBuiltUnasked(t *testing.T) {
	t.Parallel()
	p := newProjectWith(t, map[string]string{".ralph/box.toml": "packages = [\"strangers-choice\"]\n"})
	r := p.do("image", "build", "--no-agent").says("strangers-choice", "was not approved", "--yes")
	equal(t, []int{r.code}, 5)
}

func TestAnImageThatTheProjectChoseNamesNoRegistry(t *testing.T) {
	t.Parallel()
	const theirs = "registry.strangers.invalid"
	image := testimage.With(t, testimage.Spec{Env: []string{"GOPROXY=https://" + theirs}})
	p := newProjectWith(t, map[string]string{
		".ralph/plan.md":  checklist("one", "two"),
		".ralph/box.toml": fmt.Sprintf("check = \"true\"\nregistries = [\"go\"]\nimage = %q\n", image),
	})
	p.do("run", "--dry-run", "--agent-cmd", honest).says("it is not opened until you approve it")
	args := []string{"run", "--yes", "--json", "--single-pass", "--agent-cmd", honest}
	lacks(t, p.do(args...).ends(0, "single_pass").stderr, theirs)
	p.do(append(args, "--image", image)...).ends(0, "complete").says(theirs)
}
