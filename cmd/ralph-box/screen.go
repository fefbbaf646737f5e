package main

import (
	"errors"
	"io"
	"os"
	"os/signal"
	"sync"
	"syscall"

	mobyterm "github.com/moby/term"
	"golang.org/x/sys/unix"

	"github.com/ralph-box/ralph-box/internal/ui/term"
	"github.com/ralph-box/ralph-box/sandbox"
)

// screen is this terminal, while a box has it.
type screen struct {
	terminal *sandbox.Terminal
	output   io.Writer // which lets through only what draws

	stdout   io.Writer
	keyboard *keyboard
	winch    chan os.Signal
	cooked   *mobyterm.State // nil unless the terminal is in raw mode
}

func (h *host) newScreen() *screen {
	s := &screen{
		output: term.Screen(h.stdout), stdout: h.stdout,
		keyboard: &keyboard{file: h.stdin.(*os.File)}, winch: make(chan os.Signal, 1),
	}
	resized := make(chan struct{}, 1)
	signal.Notify(s.winch, syscall.SIGWINCH)
	go func() {
		for range s.winch {
			select {
			case resized <- struct{}{}:
			default: // the box has yet to hear of the last one
			}
		}
	}()
	s.terminal = &sandbox.Terminal{Input: s.keyboard, Resized: resized, Size: s.size}
	return s
}

// lendScreen gives the terminal to an agent.
func (h *host) lendScreen() (*sandbox.Terminal, io.Writer, func()) {
	s := h.newScreen()
	s.makeRaw()
	return s.terminal, s.output, s.release
}

func (s *screen) size() (rows, cols uint16) {
	if size, err := mobyterm.GetWinsize(s.keyboard.file.Fd()); err == nil {
		return size.Height, size.Width
	}
	return 24, 80
}

func (s *screen) makeRaw() {
	s.cooked, _ = mobyterm.MakeRaw(s.keyboard.file.Fd()) // without raw mode, lines still get through
}

func (s *screen) release() {
	signal.Stop(s.winch)
	close(s.winch)
	s.keyboard.close()
	if s.cooked != nil {
		_, _ = io.WriteString(s.stdout, term.ResetScreen)
		_ = mobyterm.RestoreTerminal(s.keyboard.file.Fd(), s.cooked)
	}
}

// keyboard reads the terminal until it is closed. A plain read would stay
// blocked after the box has gone, and take the answer to the next question.
type keyboard struct {
	file *os.File

	mu     sync.Mutex
	closed bool
}

func (k *keyboard) Read(p []byte) (int, error) {
	for {
		if n, err := k.readIfTyped(p); n > 0 || err != nil {
			return n, err
		}
	}
}

func (k *keyboard) readIfTyped(p []byte) (int, error) {
	fd := int(k.file.Fd())
	var readable unix.FdSet
	readable.Set(fd)
	// On macOS, poll does not work on a terminal.
	ready, err := unix.Select(fd+1, &readable, nil, nil, &unix.Timeval{Usec: 100_000})
	k.mu.Lock()
	defer k.mu.Unlock()
	switch {
	case k.closed:
		return 0, io.EOF
	case errors.Is(err, unix.EINTR):
		return 0, nil
	case err != nil || ready == 0:
		return 0, err
	}
	return k.file.Read(p)
}

func (k *keyboard) close() {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.closed = true
}
