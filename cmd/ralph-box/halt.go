package main

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/ui/term"
)

func (h *host) haltCommand() *cli.Command {
	var lift bool
	return &cli.Command{
		Name:  "halt",
		Usage: "set your kill switch: end all your runs at once, and let none start",
		Flags: []cli.Flag{
			switchFlag(&lift, "clear", "lift the kill switch"),
		},
		Action: func(*cli.Context) error {
			store, err := h.store()
			if err != nil {
				return err
			}
			if lift {
				err = h.liftHalt(store)
			} else {
				err = h.setHalt(store)
			}
			h.warnOfStewardHalt()
			return err
		},
	}
}

func (h *host) setHalt(store record.Store) error {
	err := os.MkdirAll(store.Dir, 0o700)
	if err == nil {
		err = os.WriteFile(store.HaltFile(), nil, 0o600) // empty, so that a full disk can take it
	}
	if err != nil {
		const fix = "make the folder writable, or end each run with `ralph-box stop --force`"
		return hint.Errorf(fix, "cannot set the kill switch: %w", err)
	}
	h.out.Printf(term.Plain,
		"The kill switch is set. No run of yours starts or goes on until `ralph-box halt --clear`.")
	runs, err := store.Runs()
	for _, run := range slices.DeleteFunc(runs, func(r record.Run) bool { return !r.Alive() }) {
		h.out.Printf(term.Plain, "Run %s is ending.", run.ID)
	}
	return err
}

func (h *host) liftHalt(store record.Store) error {
	err := os.Remove(store.HaltFile())
	switch {
	case errors.Is(err, fs.ErrNotExist):
		h.out.Printf(term.Plain, "The kill switch was not set.")
	case err != nil:
		return err
	default:
		h.out.Printf(term.Plain, "The kill switch is lifted. `ralph-box resume` goes on with a halted run.")
	}
	return nil
}

// warnOfStewardHalt names the other kill switch, which ralph-box obeys and never sets or lifts.
func (h *host) warnOfStewardHalt() {
	home := h.env.Get("HOME")
	if home == "" {
		return
	}
	if _, err := os.Lstat(filepath.Join(home, ".cortex", "STEWARD_HALT")); err == nil {
		h.out.Printf(term.Warn, "~/.cortex/STEWARD_HALT is set, and halts every run until you delete it.")
	}
}
