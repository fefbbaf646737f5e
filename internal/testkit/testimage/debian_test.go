//go:build realagents

package testimage

import "testing"

func TestRealImageOfDebianHasGitAndNoNode(t *testing.T) {
	const script = `git init -q /tmp/r; bash -c '. /etc/os-release; echo $ID'; command -v node || echo no node`
	got := Run(t, Debian(t), script)
	if got != "debian\nno node\n" {
		t.Errorf("got %q", got)
	}
}
