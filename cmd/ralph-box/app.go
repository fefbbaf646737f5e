package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/ralph-box/ralph-box/internal/hint"
)

// Exit codes that every command shares. Those of a run are in package loop.
const (
	exitError   = 1
	exitRefused = 5
)

// exit is an error that gives the process's exit code. Its cause is nil if the fault has been reported already.
type exit struct {
	code  int
	cause error
}

func (e *exit) Error() string { return fmt.Sprint(e.cause) }
func (e *exit) Unwrap() error { return e.cause }

// refused marks bad usage or bad input.
func refused(cause error) error { return &exit{exitRefused, cause} }

func usageError(c *cli.Context, format string, args ...any) error {
	return refused(hint.Errorf("see `"+c.Command.HelpName+" --help`", format, args...))
}

func (h *host) app() *cli.App {
	app := &cli.App{
		Name:                      "ralph-box",
		HelpName:                  "ralph-box",
		Usage:                     "run a coding agent in a loop, in sealed boxes, and land only verified work",
		Description:               overview,
		Commands:                  append(h.commands(), h.helpCommand()),
		HideHelpCommand:           true,
		Reader:                    h.stdin,
		Writer:                    h.stdout,
		ErrWriter:                 h.stderr,
		DisableSliceFlagSeparator: true,
		ExitErrHandler:            func(*cli.Context, error) {}, // the library would exit, skipping all clean-up
		OnUsageError:              onUsageError,
		Action:                    pickCommand,
	}
	unifyUsageErrors(app.Commands)
	return app
}

// onUsageError rewords the library's errors, which spell a flag with one dash.
func onUsageError(c *cli.Context, err error, _ bool) error {
	if name, ok := strings.CutPrefix(err.Error(), "flag provided but not defined: -"); ok {
		if len(c.Command.Subcommands) > 0 {
			return usageError(c, "a command must come before the flag --%s", name)
		}
		return usageError(c, "there is no flag --%s", name)
	}
	if name, ok := strings.CutPrefix(err.Error(), "flag needs an argument: -"); ok {
		return usageError(c, "--%s needs a value", name)
	}
	return usageError(c, "%w", err)
}

func noSuchCommand(parent *cli.Command, name string) error {
	return refused(hint.Errorf("see `"+parent.HelpName+" --help`", "there is no command %q", name))
}

// pickCommand runs when no command matched.
func pickCommand(c *cli.Context) error {
	if c.Args().Present() {
		return noSuchCommand(c.Command, c.Args().First())
	}
	writeHelp(c.App.Writer, c.Command)
	return nil
}

// unifyUsageErrors gives every command the same handling of usage errors. A command
// takes at most as many arguments as its ArgsUsage has words.
func unifyUsageErrors(commands []*cli.Command) {
	for _, cmd := range commands {
		cmd.OnUsageError = onUsageError
		cmd.HideHelpCommand = true
		if cmd.Subcommands != nil {
			cmd.Action = pickCommand
			unifyUsageErrors(cmd.Subcommands)
			continue
		}
		action := cmd.Action
		most := len(strings.Fields(cmd.ArgsUsage))
		cmd.Action = func(c *cli.Context) error {
			if c.NArg() > most {
				return usageError(c, "surplus argument %q", c.Args().Get(most))
			}
			return action(c)
		}
	}
}

// failure is what --json prints for a command that has no result.
type failure struct {
	ExitReason string `json:"exit_reason"`
	Detail     string `json:"detail"`
	Fix        string `json:"fix,omitempty"`
}

// execute runs one command line, and is the one place where an error becomes an exit code.
func (h *host) execute(ctx context.Context, args []string) int {
	h.args = args
	if len(args) > 0 && args[0] == "--version" {
		args = append([]string{"version"}, args[1:]...)
	}
	app := h.app()
	args = flagsFirst(app.Commands, withAgentShell(args))
	if hasHelpFlag(args) {
		h.briefHelp = true
		args = asHelp(args)
	}
	err := app.RunContext(ctx, append([]string{app.Name}, args...))
	if err == nil {
		return 0
	}
	e, ok := errors.AsType[*exit](err)
	if !ok {
		e = &exit{exitError, err}
	}
	if e.cause == nil {
		return e.code
	}
	h.log.Error(e.cause)
	if !h.printedJSON && wantsJSON(args) {
		doc := failure{ExitReason: "error", Detail: e.cause.Error(), Fix: hint.Fix(e.cause)}
		if e.code == exitRefused {
			doc.ExitReason = "refused"
		}
		_ = h.printJSON(doc) // the error is on stderr already
	}
	return e.code
}
