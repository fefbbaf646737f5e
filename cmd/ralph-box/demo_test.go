package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/internal/endpoint"
	"github.com/ralph-box/ralph-box/internal/testkit/testimage"
)

func TestTheMachinesPolicyBindsTheDemoAndTheSelftest(t *testing.T) {
	where, err := endpoint.Resolve(os.Getenv)
	if err != nil {
		t.Fatal(err)
	}
	selftest := []string{"selftest", "--image", testimage.Shell(t)}
	for _, c := range []struct {
		policy string
		args   []string
		code   int
		says   string
	}{
		{"halt = true", []string{"demo"}, 4, "the kill switch is on"},
		{"not TOML", []string{"demo"}, 5, "policy.toml"},
		{"images = []", selftest, 5, "is not among those allowed"},
		{"upstreams = []", selftest, 5, "lists the upstreams allowed"},
	} {
		home := t.TempDir()
		var out strings.Builder
		env := where.Environ([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "RALPH_BOX_NO_PULL=1"})
		h := newHost(strings.NewReader(""), &out, &out, env)
		h.machinePolicy = filepath.Join(home, "policy.toml")
		if err := os.WriteFile(h.machinePolicy, []byte(c.policy), 0o600); err != nil {
			t.Fatal(err)
		}
		if code := h.execute(t.Context(), c.args); code != c.code || !strings.Contains(out.String(), c.says) {
			t.Errorf("%s: exit %d\n%s", c.policy, code, &out)
		}
	}
}
