package main

import (
	"io"
	"os"
	"os/signal"
	"syscall"

	mobyterm "github.com/moby/term"
	"github.com/urfave/cli/v2"

	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/text/clean"
	"github.com/ralph-box/ralph-box/internal/ui/term"
	"github.com/ralph-box/ralph-box/loop"
	"github.com/ralph-box/ralph-box/sandbox"
)

const maxScript = 1 << 20

func (h *host) shellCommand() *cli.Command {
	var flags typedFlags
	var visit loop.Visit
	return &cli.Command{
		Name:      "shell",
		Usage:     "open a shell in a sealed box, on a copy of a run's worktree",
		ArgsUsage: "[RUN]",
		Flags: append(flags.flags("env", "yes"),
			switchFlag(&visit.AsCheck, "check", "show what the check last saw")),
		Action: func(c *cli.Context) error {
			ctx, done := untilSignal(c.Context)
			defer done()
			run, err := h.findRun(ctx, c.Args().First())
			if err != nil {
				return refused(err)
			}
			state, err := run.State()
			if err != nil {
				return err
			}
			cfg, err := h.loadConfig(ctx, flags, &state.Config)
			if err != nil {
				return err
			}
			visit.RunID = run.ID
			restore, err := h.connectVisit(&visit)
			if err != nil {
				return err
			}
			status, err := loop.Shell(ctx, h.options(cfg), visit)
			restore()
			if err == nil && status != 0 {
				return &exit{code: status}
			}
			return blameSignal(ctx, err)
		},
	}
}

// connectVisit gives the visit this terminal or, with none, stdin as a script.
func (h *host) connectVisit(v *loop.Visit) (restore func(), err error) {
	if term.IsTerminal(h.stdin) && term.IsTerminal(h.stdout) {
		return h.connectTerminal(v), nil
	}
	var cleaner *clean.Cleaner // a nil one knows no secrets, and cleans all else
	stdout, stderr := cleaner.Writer(h.stdout), cleaner.Writer(h.stderr)
	v.Stdout, v.Stderr = stdout, stderr
	v.Script, err = io.ReadAll(io.LimitReader(h.stdin, maxScript+1))
	if len(v.Script) > maxScript {
		const fix = "commit it, and have a short script call it"
		err = refused(hint.Errorf(fix, "the script on stdin is larger than 1 MiB"))
	}
	return func() {
		stdout.Close()
		stderr.Close()
	}, err
}

func (h *host) connectTerminal(v *loop.Visit) (restore func()) {
	fd := h.stdin.(*os.File).Fd()
	winch := make(chan os.Signal, 1)
	resized := make(chan struct{})
	signal.Notify(winch, syscall.SIGWINCH)
	go func() {
		for range winch {
			resized <- struct{}{}
		}
	}()
	v.Stdout = term.Screen(h.stdout)
	v.Terminal = &sandbox.Terminal{Input: h.stdin, Resized: resized, Size: func() (rows, cols uint16) {
		if size, err := mobyterm.GetWinsize(fd); err == nil {
			return size.Height, size.Width
		}
		return 24, 80
	}}
	var before *mobyterm.State
	v.Ready = func() { before, _ = mobyterm.MakeRaw(fd) } // without raw mode, lines still get through
	return func() {
		signal.Stop(winch)
		if before != nil {
			_, _ = io.WriteString(h.stdout, term.ResetScreen)
			_ = mobyterm.RestoreTerminal(fd, before)
		}
	}
}
