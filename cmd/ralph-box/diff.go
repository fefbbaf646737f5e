package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/record/rescue"
	"github.com/ralph-box/ralph-box/internal/text/clean"
	"github.com/ralph-box/ralph-box/internal/ui/report"
	"github.com/ralph-box/ralph-box/internal/ui/term"
)

type diffOptions struct {
	landed, stat bool
	pass, part   int
	output       string
}

func (h *host) diffCommand() *cli.Command {
	var o diffOptions
	return &cli.Command{
		Name:      "diff",
		Usage:     "show a run's unverified work, and that of the items it set aside",
		ArgsUsage: "[RUN]",
		Flags: []cli.Flag{
			switchFlag(&o.landed, "landed", "show the verified work instead"),
			&cli.StringFlag{Name: "pass", Usage: "show the work of pass `N`, landed or not"},
			&cli.StringFlag{Name: "part", Usage: "of several pieces of unverified work, show only number `N`"},
			switchFlag(&o.stat, "stat", "show a line for each file"),
			outputFlag(&o.output, "write the exact patch to `FILE`, for git apply"),
		},
		Action: func(c *cli.Context) (err error) {
			o.pass, err = numberFromOne(c, "pass")
			if err != nil {
				return err
			}
			o.part, err = numberFromOne(c, "part")
			if err != nil {
				return err
			}
			switch {
			case several(o.landed, o.pass > 0, o.part > 0):
				return usageError(c, "choose one of --landed, --pass and --part")
			case o.stat && o.output != "":
				return usageError(c, "--output writes a patch, so it does not go with --stat")
			}
			run, err := h.findRun(c.Context, c.Args().First())
			if err != nil {
				return err
			}
			return h.showDiff(c.Context, run, o)
		},
	}
}

func (h *host) showDiff(ctx context.Context, run record.Run, o diffOptions) error {
	state, err := run.State()
	if err != nil {
		return err
	}
	// Before approval, a crash may have left the private repository half made.
	if !state.Approved {
		h.log.Printf(term.Plain, "Run %s has done no work.", run.ID)
		return nil
	}
	repo, err := git.OpenPrivate(ctx, run.Path(record.PrivateRepo), h.env)
	if err != nil {
		return err
	}
	changes, none, err := o.changes(ctx, run, repo, state)
	switch {
	case err != nil:
		return err
	case len(changes) == 0:
		h.log.Printf(term.Plain, "Run %s %s.", run.ID, none)
		return nil
	case o.output != "":
		return h.writePatch(ctx, repo, changes, o.output)
	}
	cleaner := clean.New()
	show := repo.Diff
	if o.stat {
		show = repo.DiffStat
	}
	for i, c := range changes {
		title := fmt.Sprintf("%s (%s..%s)", cleaner.Line(c.Title, 200), c.From.Short(), c.To.Short())
		if len(changes) > 1 {
			h.out.Printf(term.Bold, "==> part %d: %s", i+1, title)
		} else {
			h.log.Printf(term.Dim, "%s", title)
		}
		out := cleaner.Writer(h.stdout)
		if err := errors.Join(show(ctx, out, c.From, c.To), out.Close()); err != nil {
			return err
		}
	}
	return nil
}

// changes picks what to show. If that is nothing, none ends the sentence "Run ID …" that says so.
func (o diffOptions) changes(
	ctx context.Context, run record.Run, repo *git.Private, s record.State,
) (list []report.Change, none string, err error) {
	one := func(title string, from, to git.ID) []report.Change {
		if to == "" || to == from {
			return nil
		}
		return []report.Change{{Title: title, From: from, To: to}}
	}
	if o.landed {
		return one("verified work", s.Baseline, s.Landed.Commit), "has landed nothing", nil
	}
	if o.pass > 0 {
		passes, err := run.Journal()
		at := slices.IndexFunc(passes, func(p record.Pass) bool { return p.Iteration == o.pass })
		if at < 0 {
			if err == nil {
				err = hint.Errorf(statusFix, "run %s has not finished a pass %d", run.ID, o.pass)
			}
			return nil, "", err
		}
		p := passes[at]
		title := fmt.Sprintf("pass %d, %s", o.pass, report.PassOutcome(p))
		return one(title, p.Parent, p.Commit), fmt.Sprintf("changed nothing in pass %d", o.pass), nil
	}
	list, err = report.Unverified(ctx, repo, s)
	if !run.Alive() {
		for _, d := range rescue.Exported(run) {
			list = append(list, report.Change{Title: "the work of a pass that was cut short", From: d.From, To: d.Tree})
		}
	}
	if err == nil && o.part > 0 {
		if o.part > len(list) {
			const fix = "`ralph-box diff --stat` lists the parts"
			return nil, "", hint.Errorf(fix, "run %s has no part %d of unverified work", run.ID, o.part)
		}
		list = list[o.part-1 : o.part]
	}
	return list, "has no unverified work; `ralph-box diff --landed` shows what landed", err
}

func (h *host) writePatch(ctx context.Context, repo *git.Private, changes []report.Change, name string) error {
	f, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return hint.Errorf("give --output a file that you can write", "%w", err)
	}
	for _, c := range changes {
		err = errors.Join(err, repo.Patch(ctx, f, c.From, c.To))
	}
	if err := errors.Join(err, f.Close()); err != nil {
		return err
	}
	if len(changes) > 1 {
		const advice = "Each was made apart from the others; if they clash, choose one with --part."
		h.log.Printf(term.Warn, "Wrote %d parts to %s. %s", len(changes), name, advice)
	} else {
		h.log.Printf(term.Plain, "Wrote %s, which applies to commit %s.", name, changes[0].From.Short())
	}
	return nil
}
