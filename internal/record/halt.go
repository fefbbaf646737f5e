package record

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/ralph-box/ralph-box/internal/hint"
)

// ErrHalted marks a kill switch that is on.
var ErrHalted = errors.New("the kill switch is on")

// HaltFile is this user's kill switch: no run starts or goes on while it exists.
func (s Store) HaltFile() string { return filepath.Join(s.Dir, "HALT") }

// UserKillSwitch returns an error that wraps [ErrHalted] if either of the user's own switches is on.
func UserKillSwitch(getenv func(string) string) error {
	if store, err := DefaultStore(getenv); err == nil && exists(store.HaltFile()) {
		return hint.Errorf("`ralph-box halt --clear` lifts it", "%w", ErrHalted)
	}
	if home := getenv("HOME"); home != "" && exists(filepath.Join(home, ".cortex", "STEWARD_HALT")) {
		return hint.Errorf("delete that file to lift it", "%w: ~/.cortex/STEWARD_HALT exists", ErrHalted)
	}
	return nil
}

func exists(name string) bool {
	_, err := os.Lstat(name)
	return err == nil
}
