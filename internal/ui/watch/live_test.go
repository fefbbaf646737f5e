package watch

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/testkit/recordtest"
)

// paneScript runs this test binary as a dashboard, and says whether the terminal was left as it was found.
const paneScript = `before=$(stty -g); echo "the screen before"; "$WATCH_TEST" -test.run '^TestDashboardInTmux$'; ` +
	`[ "$(stty -g)" = "$before" ] && echo restored; sleep 120`

type pane struct {
	t      *testing.T
	socket string
}

func (p pane) tmux(args ...string) string {
	p.t.Helper()
	cmd := exec.Command("tmux", append([]string{"-u", "-L", p.socket, "-f", os.DevNull}, args...)...)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "SHELL=/bin/sh"}
	out, err := cmd.CombinedOutput()
	if err != nil {
		p.t.Fatalf("tmux %v: %v: %s", args, err, out)
	}
	return string(out)
}

func (p pane) await(want string) string {
	p.t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(50 * time.Millisecond) {
		if screen := p.tmux("capture-pane", "-p", "-e"); strings.Contains(screen, want) {
			return screen
		} else if time.Now().After(deadline) {
			p.t.Fatalf("%q never came:\n%s", want, screen)
		}
	}
}

func TestDashboardInTmux(t *testing.T) {
	if id := os.Getenv("WATCH_RUN"); id != "" { // in the pane
		store, _ := record.DefaultStore(os.Getenv)
		ended, err := Watch(t.Context(), store, store.Run(id), os.Stdin, os.Stdout, DisplayOf(os.Stdout, os.Getenv))
		fmt.Println("ended:", ended, err)
		return
	}
	if _, err := exec.LookPath("tmux"); err != nil {
		t.Skip("tmux is not installed")
	}
	run := recordtest.Busy(t)
	open := func(env ...string) pane {
		p := pane{t, "ralph-box-test-" + record.NewID()}
		args := append([]string{
			"new-session", "-d", "-x", "100", "-y", "30", "env",
			"WATCH_TEST=" + os.Args[0], "WATCH_RUN=" + run.ID, "XDG_STATE_HOME=" + filepath.Dir(run.Store.Dir),
		}, env...)
		p.tmux(append(args, "sh", "-c", paneScript)...)
		t.Cleanup(func() { p.tmux("kill-server") })
		p.await("q quits")
		return p
	}
	closed := func(p pane, ended string) {
		t.Helper()
		screen := p.await("restored")
		modes := p.tmux("display-message", "-p", "#{alternate_on} #{cursor_flag} #{wrap_flag}")
		restored := strings.Contains(screen, "the screen before")
		if !restored || !strings.Contains(screen, "ended: "+ended+" <nil>") || modes != "0 1 1\n" {
			t.Errorf("modes %q, and the screen:\n%s", modes, screen)
		}
	}

	p := open()
	p.await("\x1b[32mrunning")
	for _, size := range [][3]string{{"20", "3", "5: Export"}, {"1", "1", "…"}, {"120", "40", "Tidy the store"}} {
		p.tmux("resize-window", "-x", size[0], "-y", size[1])
		p.await(size[2])
	}
	run.Log(record.PassLog(6), "a new line\n")
	p.await("a new line")
	p.tmux("send-keys", "q")
	p.await("restored")

	for _, key := range []string{"q", "C-c"} {
		p = open("NO_COLOR=1")
		if screen := p.await("a new line"); strings.Contains(screen, "\x1b") {
			t.Errorf("colour under NO_COLOR: %q", screen)
		}
		p.tmux("send-keys", key)
		closed(p, "false")
	}

	run.Status.Lanes = 16
	run.Status.Tasks = busyLanes(16)
	run.Write()
	run.Log(record.PassLog(22), "the second lane's\n")
	p = open()
	p.await("output of the run")
	p.tmux("resize-window", "-x", "80", "-y", "24")
	p.await("Lane 16")
	p.tmux("send-keys", "Down", "Down")
	p.await("the second lane's")
	run.Log(record.PassLog(22), "and more of it\n")
	p.await("and more of it")
	p.tmux("resize-window", "-x", "40", "-y", "30")
	p.tmux("send-keys", "0")
	p.await("output of the run")
	run.End(record.Complete, "complete")
	closed(p, "true")
}
