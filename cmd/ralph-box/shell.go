package main

import (
	"io"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/text/clean"
	"github.com/ralph-box/ralph-box/internal/ui/term"
	"github.com/ralph-box/ralph-box/loop"
	"github.com/ralph-box/ralph-box/policy"
)

const maxScript = 1 << 20

func (h *host) shellCommand() *cli.Command {
	var flags typedFlags
	var visit loop.Visit
	return &cli.Command{
		Name:      "shell",
		Usage:     "open a shell in a sealed box, on a copy of a run's worktree; with --agent, the agent's own screen",
		ArgsUsage: "[RUN]",
		Flags: append(flags.flags("env", "yes"),
			switchFlag(&visit.AsCheck, "check", "show what the check last saw"),
			switchFlag(new(bool), "agent", "work with the agent yourself; add --help for its flags")),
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
	s := h.newScreen()
	v.Terminal = s.terminal
	v.Stdout = s.output
	v.Ready = s.makeRaw
	return s.release
}

// agentShell is the command that `shell --agent` stands for. It takes run's flags, some of which shell has too.
const agentShell = "shell --agent"

// notForAgentShell are the settings of a run that mean nothing when a person drives the agent.
var notForAgentShell = []string{
	"agent", "prompt", "prompt_file", "next", "preset", "planner_only", "planner_then_builder", "target_items",
	"review", "review_agent", "review_model", "same_session", "promise", "single_pass", "detach", "monitor", "json",
	"on_stuck", "max_no_change", "max_no_progress", "max_agent_failures", "pass_timeout",
	"builder_only", "final_check", "require_verify",
}

func (h *host) agentShellCommand() *cli.Command {
	var flags typedFlags
	var keys []string
	for _, s := range policy.Settings() {
		if !slices.Contains(notForAgentShell, s.Key) {
			keys = append(keys, s.Key)
		}
	}
	return &cli.Command{
		Name:      agentShell,
		Hidden:    true,
		Usage:     "work on the agent's own screen, in a sealed box; what you leave is checked, and lands",
		ArgsUsage: "[AGENT]",
		Flags:     flags.flags(keys...),
		Action: func(c *cli.Context) error {
			if name := c.Args().First(); name != "" {
				flags = append(flags, policy.Flag{Name: "agent", Value: name})
			}
			cfg, err := h.loadConfig(c.Context, flags, nil)
			if err != nil {
				return err
			}
			return h.drive(c.Context, cfg, "", true)
		},
	}
}

// withAgentShell respells `shell --agent` as the one command that it is.
func withAgentShell(args []string) []string {
	if len(args) == 0 || args[0] != "shell" {
		return args
	}
	for i, arg := range args {
		if name, value, given := strings.Cut(arg, "="); name == "--agent" || name == "-agent" {
			respelt := slices.Concat([]string{agentShell}, args[1:i], args[i+1:])
			if given {
				respelt = append(respelt, value)
			}
			return respelt
		}
	}
	return args
}
