package main

import (
	"context"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/ui/term"
	"github.com/ralph-box/ralph-box/loop"
	"github.com/ralph-box/ralph-box/policy"
)

func (h *host) runCommand() *cli.Command {
	var flags typedFlags
	return &cli.Command{
		Name:  "run",
		Usage: "work through the plan, one item a pass, and land what passes the check",
		Flags: flags.flags(),
		Action: func(c *cli.Context) error {
			cfg, err := h.loadConfig(c.Context, flags, nil)
			if err != nil {
				return err
			}
			if sent, err := h.sendFirst(c.Context, cfg); sent || err != nil {
				return err
			}
			return h.drive(c.Context, cfg, "", false)
		},
	}
}

func (h *host) options(cfg policy.Config) loop.Options {
	opts := loop.Options{Config: cfg, Dir: ".", Environ: h.env, Output: h.stderr}
	if h.canAsk() {
		opts.Ask, opts.Edit = h.ask, h.edit
	}
	return opts
}

// drive runs the loop, for a new run or the one named. In an interactive one, the agent gets this terminal.
func (h *host) drive(ctx context.Context, cfg policy.Config, resume string, interactive bool) error {
	invocation := cfg.Invocation
	if interactive && (!h.canAsk() || !term.IsTerminal(h.stdout) || invocation.Detach) {
		const fix = "run it at one; `ralph-box run --prompt TEXT` needs none"
		return refused(hint.Errorf(fix, "the agent's own screen needs a terminal"))
	}
	parent := h.detachedFrom()
	if invocation.Detach && !invocation.DryRun && parent == nil {
		return h.detach()
	}
	opts := h.options(cfg)
	opts.Resume = resume
	if interactive {
		opts.Screen = h.lendScreen
	}
	ctx, signals := hearSignals(ctx)
	defer signals.close()
	opts.Stop, opts.Halt = signals.stop, signals.halt
	parent.watch(signals.haltNow)
	opts.Started = func(id string) {
		if invocation.Monitor {
			h.openMonitor(id)
		}
		if parent != nil {
			const advice = "`ralph-box status --watch` follows it, and `ralph-box stop` ends it."
			h.log.Printf(term.Bold, "Run %s goes on in the background: %s", id, advice)
			if invocation.JSON {
				_ = h.printOutcome(cfg, loop.Outcome{RunID: id}) // the run goes on even if stdout has no reader
			}
			h.keepCrashOutput(id)
			parent.leave()
		}
	}
	outcome := loop.Run(ctx, opts)
	if invocation.JSON && !h.printedJSON {
		if err := h.printOutcome(cfg, outcome); err != nil {
			return err
		}
	}
	if code := outcome.Reason.ExitCode(); code != 0 {
		return &exit{code: code}
	}
	return nil
}

// runDocument is what run and resume print with --json.
type runDocument struct {
	record.Status
	Preflight []term.Row     `json:"preflight,omitempty"`
	Policy    []policy.Value `json:"policy,omitempty"` // of a dry run
}

func (h *host) printOutcome(cfg policy.Config, o loop.Outcome) error {
	now := time.Now().UTC()
	doc := runDocument{Preflight: o.Checks, Status: record.Status{
		Version: record.Version, RunID: o.RunID, Branch: o.Branch,
		Status: record.Stopped, ExitReason: string(o.Reason), Detail: o.Detail, Fix: o.Fix,
		MaxIterations: cfg.Limits.MaxIterations, MaxCostUSD: cfg.Limits.MaxCost, MaxHours: cfg.Limits.MaxHours,
		StartedAt: now, UpdatedAt: now,
	}}
	if cfg.Invocation.DryRun {
		doc.Policy = cfg.Values()
	}
	// On a full disk the record may be behind, so the outcome has the last word.
	if store, err := h.store(); err == nil && o.RunID != "" {
		if status, err := store.Run(o.RunID).Status(); err == nil && status.ExitReason == string(o.Reason) {
			doc.Status = status
		}
	}
	return h.printJSON(doc)
}
