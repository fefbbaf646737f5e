package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/internal/endpoint"
	"github.com/ralph-box/ralph-box/internal/testkit/gittest"
	"github.com/ralph-box/ralph-box/internal/testkit/testimage"
	"github.com/ralph-box/ralph-box/sandbox"
)

func TestTheMachinesPolicyCapsTheLanesOfARunAndOfItsResume(t *testing.T) {
	image := testimage.Shell(t)
	where, err := endpoint.Resolve(os.Getenv)
	if err != nil {
		t.Fatal(err)
	}
	repo, home := gittest.New(t), t.TempDir()
	repo.Commit("Start", map[string]string{".ralph/plan.md": "## All [P]\n\n- [ ] a\n- [ ] b\n- [ ] c\n- [ ] d\n"})
	t.Chdir(repo.Dir)
	env := where.Environ([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "RALPH_BOX_NO_PULL=1"})
	store, err := newHost(nil, nil, nil, env).store()
	if err != nil {
		t.Fatal(err)
	}
	owner, err := store.Owner()
	if err != nil {
		t.Fatal(err)
	}
	defer removeOwned(t, sandbox.Config{Dial: where.Dial, Owner: owner, Run: "test"})

	run := func(lanes string) []string {
		return []string{
			"run", "--yes", "--image", image, "--check", "true", "--max-iterations", "3", "--parallel", lanes,
			"--agent-cmd", `echo > $RALPH_ITEM; sed -i "s/\[ \] $RALPH_ITEM/[x] $RALPH_ITEM/" $RALPH_PLAN`,
		}
	}
	for _, c := range []struct {
		policy string
		args   []string
		code   int
		says   string
	}{
		{"parallel = 3", run("4"), 5, "policy.toml"},
		{"parallel = 3", run("3"), 2, "up to 3 items at once"},
		{"parallel = 3", []string{"resume", "--yes", "--max-iterations", "4", "--parallel", "4"}, 5, "policy.toml"},
		{"parallel = 2", []string{"resume", "--yes", "--max-iterations", "4"}, 5, "policy.toml"},
		{"parallel = 2", []string{"resume", "--yes", "--max-iterations", "4", "--parallel", "2"}, 0, "up to 2 items"},
	} {
		var out strings.Builder
		h := newHost(strings.NewReader(""), &out, &out, env)
		h.machinePolicy = filepath.Join(home, "policy.toml")
		if err := os.WriteFile(h.machinePolicy, []byte(c.policy), 0o600); err != nil {
			t.Fatal(err)
		}
		if code := h.execute(t.Context(), c.args); code != c.code || !strings.Contains(out.String(), c.says) {
			t.Fatalf("%s, %q: exit %d\n%s", c.policy, c.args, code, &out)
		}
	}
}

// removeOwned removes what one user has on the engine.
func removeOwned(t *testing.T, config sandbox.Config) {
	engine, err := sandbox.Open(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	defer engine.Close()
	owned, err := engine.Owned(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	for _, left := range owned {
		if err := engine.Remove(left); err != nil {
			t.Error(err)
		}
	}
}
