package main

import (
	"github.com/urfave/cli/v2"

	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/ui/term"
	"github.com/ralph-box/ralph-box/loop/ending"
)

// resumable are the settings that a resume may change: limits, what concerns one command, and the
// exceptions for want of which a run stops. A resume asks for approval again. The work stays as it was.
var resumable = []string{
	"max_iterations", "max_hours", "max_cost", "max_pass_cost", "daily_cap", "max_tokens_per_hour",
	"pass_timeout", "check_timeout", "idle_timeout",
	"max_no_change", "max_no_progress", "max_agent_failures", "on_stuck", "parallel",
	"memory", "cpus", "pids", "max_disk", "env", "upstream", "allow_overage",
	"allow_registries", "registries", "allow_secrets",
	"yes", "single_pass", "detach", "monitor", "json", "verbose",
}

// beganOrCrashed reports whether a run is one that a bare `resume` may take.
func beganOrCrashed(r record.Run) bool {
	if state, err := r.State(); err == nil && state.Approved {
		return true
	}
	status, err := r.Status()
	return err == nil && status.Status == record.Crashed
}

func (h *host) resumeCommand() *cli.Command {
	var flags typedFlags
	return &cli.Command{
		Name:      "resume",
		Usage:     "take up a run that stopped or crashed, with its limits and its spend so far",
		ArgsUsage: "[RUN]",
		Flags:     flags.flags(resumable...),
		Action: func(c *cli.Context) error {
			h.mendStatuses(c.Context)
			run, err := h.findRunWhere(c.Context, c.Args().First(), beganOrCrashed)
			if err != nil {
				return refused(err)
			}
			state, err := run.State()
			if err != nil {
				return err
			}
			cfg, err := h.loadConfig(c.Context, flags, &state.Config)
			if err != nil {
				return err
			}
			queued, _ := run.Commands() // the run names one that cannot be read
			status, err := run.Status()
			if err == nil && status.ExitReason == string(ending.Complete) && queued == nil {
				h.log.Printf(term.Good, "Run %s is complete, so there is nothing to resume.", run.ID)
				if cfg.Invocation.JSON {
					return h.printJSON(status)
				}
				return nil
			}
			return h.drive(c.Context, cfg, run.ID, state.Interactive)
		},
	}
}
