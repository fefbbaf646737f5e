//go:build crashpoints

// Package crashpoint lets the end-to-end tests kill a run between two writes,
// have it give up on the engine early, and see what it holds.
package crashpoint

import (
	"fmt"
	"os"
	"runtime"
	"syscall"
	"time"

	"github.com/ralph-box/ralph-box/internal/git"
)

var landings int

// At kills the process at the place that RALPH_BOX_CRASH_AT names: the first
// time, or for "files:2", in the second landing. Making the branch is the first.
func At(name string) {
	if name == "intent" {
		landings++
	}
	if at := os.Getenv("RALPH_BOX_CRASH_AT"); at == name || at == fmt.Sprint(name, ":", landings) {
		_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
		select {}
	}
	if path := os.Getenv("RALPH_BOX_VITALS"); path != "" && name == "journal" {
		writeVitals(path)
	}
}

// Watch marks the places between the writes that git makes for a landing.
func Watch(c *git.Checkout) {
	c.AfterWrite = func(step string) error {
		At(step)
		return nil
	}
}

// Patience is RALPH_BOX_ENGINE_PATIENCE, if that is set.
func Patience(usual time.Duration) time.Duration {
	if d, err := time.ParseDuration(os.Getenv("RALPH_BOX_ENGINE_PATIENCE")); err == nil {
		return d
	}
	return usual
}

// writeVitals adds a line: resident bytes, goroutines and open files, as Linux has them.
func writeVitals(path string) {
	var size, resident int
	statm, _ := os.ReadFile("/proc/self/statm")
	_, _ = fmt.Sscan(string(statm), &size, &resident)
	open, _ := os.ReadDir("/proc/self/fd")
	if f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600); err == nil {
		fmt.Fprintln(f, resident*os.Getpagesize(), runtime.NumGoroutine(), len(open))
		f.Close()
	}
}
