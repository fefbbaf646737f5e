package main

import (
	"io"
	"os"
	"os/exec"
	"os/signal"
	"runtime/debug"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/ralph-box/ralph-box/internal/record"
)

// A detached run is one process from start to end. It is started in a session
// of its own with the terminal's streams, and the foreground process only
// waits, on a socket, to hear that the run was approved.
const (
	detachedVariable = "RALPH_BOX_DETACHED"
	parentFD         = 3
)

func (h *host) detach() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return err
	}
	syscall.CloseOnExec(fds[0])
	syscall.CloseOnExec(fds[1])
	ours, theirs := os.NewFile(uintptr(fds[0]), "run"), os.NewFile(uintptr(fds[1]), "parent")
	defer ours.Close()
	cmd := exec.Command(self, h.args...)
	cmd.Env = append(slices.Clone(h.env), detachedVariable+"=1")
	cmd.Stdin, cmd.Stdout, cmd.Stderr = h.stdin, h.stdout, h.stderr
	cmd.ExtraFiles = []*os.File{theirs}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	heard := make(chan os.Signal, 4)
	signal.Notify(heard, syscall.SIGINT, syscall.SIGTERM)
	defer signal.Stop(heard)
	err = cmd.Start()
	theirs.Close()
	if err != nil {
		return err
	}
	go func() {
		for sig := range heard {
			_ = cmd.Process.Signal(sig) // it may have ended
		}
	}()
	if _, err := io.ReadFull(ours, make([]byte, 1)); err == nil {
		return nil
	}
	err = cmd.Wait()
	if cmd.ProcessState != nil && cmd.ProcessState.ExitCode() > 0 {
		return &exit{code: cmd.ProcessState.ExitCode()}
	}
	return err
}

// foreground is the process that started a detached run. A nil one does nothing.
type foreground struct {
	socket *os.File
	left   atomic.Bool
}

// detachedFrom returns the process that detached this one, or nil.
func (h *host) detachedFrom() *foreground {
	if h.env.Get(detachedVariable) == "" {
		return nil
	}
	h.env = slices.DeleteFunc(slices.Clone(h.env), func(pair string) bool {
		return strings.HasPrefix(pair, detachedVariable+"=")
	})
	syscall.CloseOnExec(parentFD)
	return &foreground{socket: os.NewFile(parentFD, "parent")}
}

// watch calls gone if the foreground process ends before the run is approved.
func (f *foreground) watch(gone func()) {
	if f == nil {
		return
	}
	go func() {
		_, _ = io.Copy(io.Discard, f.socket) // returns when the other end closes
		if !f.left.Load() {
			gone()
		}
	}()
}

// keepCrashOutput sends the trace of a panic to the run's log, since stderr is about to go.
func (h *host) keepCrashOutput(id string) {
	store, _ := h.store() // cannot fail: the run already has a record in it
	if log, err := os.OpenFile(store.Run(id).Path(record.RunLog), os.O_WRONLY|os.O_APPEND, 0); err == nil {
		_ = debug.SetCrashOutput(log, debug.CrashOptions{})
		log.Close()
	}
}

// leave lets go of the terminal, and lets the foreground process end.
func (f *foreground) leave() {
	f.left.Store(true)
	if null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0); err == nil {
		for fd := range 3 {
			_ = unix.Dup2(int(null.Fd()), fd) // a stream that stays open only holds up a pipe's reader
		}
		null.Close()
	}
	_, _ = f.socket.Write([]byte{1}) // if it has gone, there is nobody to tell
}
