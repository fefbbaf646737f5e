//go:build extra || realagents

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/ralph-box/ralph-box/internal/text/shellword"
)

// nightTmux is a tmux server of the test's own, with one shell in the repository.
type nightTmux struct {
	p      *project
	socket string
}

func newNightTmux(p *project) *nightTmux {
	dir, err := os.MkdirTemp("", "tmux-") // a socket's path must be short
	p.must(err)
	x := &nightTmux{p, filepath.Join(dir, "sock")}
	p.t.Cleanup(func() {
		if p.t.Failed() {
			screen, _ := x.try("capture-pane", "-p", "-S", "-100")
			p.t.Log(screen)
		}
		_, _ = x.try("kill-server") // the test may have
		p.do("stop", "--force")
		os.RemoveAll(dir)
	})
	x.do("new-session", "-d", "-x", "160", "-y", "50", "-c", p.Dir, "env",
		"PATH="+filepath.Dir(binary)+":"+os.Getenv("PATH"), "PS1=host> ", "sh")
	x.shows("host>")
	return x
}

func (x *nightTmux) try(args ...string) (string, error) {
	cmd := exec.Command("tmux", append([]string{"-u", "-f", os.DevNull, "-S", x.socket}, args...)...)
	cmd.Env = append([]string{"SHELL=/bin/sh"}, x.p.env...)
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func (x *nightTmux) do(args ...string) string {
	x.p.t.Helper()
	out, err := x.try(args...)
	if err != nil {
		x.p.t.Fatalf("tmux %q: %v\n%s", args, err, out)
	}
	return out
}

func (x *nightTmux) enter(line string) {
	x.p.t.Helper()
	x.do("send-keys", "-l", line+"\r")
}

// start types a ralph-box command, through a script so that it needs no escaping at the prompt.
func (x *nightTmux) start(args ...string) {
	line := "exec ralph-box"
	for _, arg := range args {
		line += " " + shellword.Quote(arg)
	}
	script := filepath.Join(x.p.t.TempDir(), "command")
	x.p.must(os.WriteFile(script, []byte(line), 0o600))
	x.enter(`printf '\033[H\033[2J'; sh ` + script + `; echo "exit=$?"`)
}

func (x *nightTmux) shows(texts ...string) { x.p.t.Helper(); x.paneShows(".0", texts...) }

func (x *nightTmux) paneShows(pane string, texts ...string) {
	x.p.t.Helper()
	for _, text := range texts {
		x.p.eventually(fmt.Sprintf("the screen shows %q", text), func() bool {
			return strings.Contains(x.do("capture-pane", "-p", "-t", pane), text)
		})
	}
}
