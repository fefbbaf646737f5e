package main

import (
	"errors"
	"os"
	"os/exec"
	"strings"

	"github.com/ralph-box/ralph-box/internal/ui/term"
)

// openMonitor opens the dashboard beside the run.
func (h *host) openMonitor(id string) {
	self, err := os.Executable()
	if h.env.Get("TMUX") == "" {
		err = errors.New("this is not a tmux session")
	}
	store, storeErr := h.store()
	err = errors.Join(err, storeErr)
	if err == nil {
		// A pane has the tmux server's variables, not this shell's.
		state := "XDG_STATE_HOME=" + strings.TrimSuffix(store.Dir, "/ralph-box")
		cmd := exec.Command("tmux", "split-window", "-d", "-h", "env", state, self, "status", "--watch", id)
		cmd.Env = h.env
		err = cmd.Run()
	}
	if err != nil {
		h.log.Printf(term.Warn,
			"No dashboard was opened (%v). In another terminal, run: ralph-box status --watch %s", err, id)
	}
}
