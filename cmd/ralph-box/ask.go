package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os/exec"

	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/ui/term"
)

// canAsk reports whether there is a terminal to put questions at.
func (h *host) canAsk() bool { return term.IsTerminal(h.stdin) && term.IsTerminal(h.stderr) }

// ask puts a question at the terminal.
func (h *host) ask(ctx context.Context, question string) (string, error) {
	fmt.Fprint(h.stderr, question+" ")
	type answer struct {
		line string
		err  error
	}
	answered := make(chan answer, 1)
	go func() {
		line, err := readLine(h.stdin)
		answered <- answer{line, err}
	}()
	select {
	case a := <-answered:
		return a.line, a.err
	case <-ctx.Done():
		fmt.Fprintln(h.stderr)
		return "", ctx.Err()
	}
}

// readLine reads a byte at a time, so that it takes nothing that was typed for an editor or a later question.
func readLine(r io.Reader) (string, error) {
	var line []byte
	next := make([]byte, 1)
	for {
		if _, err := io.ReadFull(r, next); err != nil || next[0] == '\n' {
			return string(line), err
		}
		line = append(line, next[0])
	}
}

func (h *host) edit(path string) error {
	editor := cmp.Or(h.env.Get("VISUAL"), h.env.Get("EDITOR"), "vi")
	cmd := exec.Command("sh", "-c", editor+` "$1"`, "sh", path)
	cmd.Env = h.env
	cmd.Stdin, cmd.Stdout, cmd.Stderr = h.stdin, h.stderr, h.stderr
	if err := cmd.Run(); err != nil {
		return hint.Errorf("set EDITOR", "%s: %w", editor, err)
	}
	return nil
}
