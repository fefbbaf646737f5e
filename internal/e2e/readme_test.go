package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/internal/rehearsal/scripted"
	"github.com/ralph-box/ralph-box/internal/testkit/testimage"
)

// The README's shell blocks are run as they are written. --yes stands in for
// a terminal, a test image for the default one, and scripts for the editor and
// the agent.
func TestTheREADMEsCommandsWork(t *testing.T) {
	t.Parallel()
	readme, err := os.ReadFile("../../README.md")
	if err != nil {
		t.Fatal(err)
	}
	blocks := regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(string(readme), -1)
	if len(blocks) != 2 {
		t.Fatalf("the README has %d shell blocks; teach this test the new ones", len(blocks))
	}
	// One target is this very suite, and the other has tests of its own.
	dry := exec.Command("sh", "-ec", `make() { command make -n "$@"; }; `+blocks[0][1])
	dry.Dir = "../.."
	out, err := dry.CombinedOutput()
	contains(t, string(out), "ralph-box demo", "go test")
	if err != nil {
		t.Fatal(err)
	}

	p := newProjectWith(t, map[string]string{"Makefile": "test:\n\ttest ! -e broken\n"})
	const claude = "#!/bin/sh\n" + honest + "\n" +
		`echo '{"type":"result","subtype":"success","is_error":false,"result":"Done."}'` + "\n"
	image := testimage.With(t,
		testimage.Spec{Files: map[string]testimage.File{"/usr/bin/claude": {Data: claude, Mode: 0o755}}})
	p.configure("image = \"" + image + "\"\n")
	p.model(scripted.Sequence(scripted.Reply{}))
	script := `ralph_box() { case $1 in run) command ralph-box "$@" --yes;; *) command ralph-box "$@";; esac; }
		edit() { printf '\n- [ ] one\n- [ ] two\n' >> "$1"; }
		EDITOR=edit
		` + strings.NewReplacer("cd your-project", "", "=...", "="+realKey, "ralph-box ", "ralph_box ").
		Replace(blocks[1][1])
	r := p.start(nil, func(cmd *exec.Cmd) {
		cmd.Path, cmd.Args = "/bin/sh", []string{"sh", "-ec", script}
		cmd.Env = append(cmd.Env, "PATH="+filepath.Dir(binary)+":"+os.Getenv("PATH"))
	}).wait()
	r.says("make test", "At this rate", "goes on in the background", "# ralph-box run")
	if r.code != 0 {
		t.Fatal(r)
	}
	p.eventually("the detached run has ended", func() bool { return !p.do("status", "--json").Status.Status.Live() })
	p.do("status", "--json").ends(0, "complete")
	equal(t, p.landed("ralph/plan"), "one", "two")
}
