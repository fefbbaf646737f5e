// Package demo shows a whole run to someone who has no key and no project.
// Everything in it is real but the model.
package demo

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/rehearsal/scratch"
	"github.com/ralph-box/ralph-box/internal/rehearsal/scripted"
	"github.com/ralph-box/ralph-box/internal/ui/term"
	"github.com/ralph-box/ralph-box/loop"
	"github.com/ralph-box/ralph-box/loop/ending"
)

const intro = `A small project, in a temporary folder, goes through real boxes, the real gateway and a real check.
The model is scripted: it needs no key, nothing is sent to a provider, and the dollars are not spent.
Its second pass will break the check. Watch that pass stay off the branch.`

const next = `In your own repository:
  ralph-box init       writes .ralph/ with a check and a plan to fill in
  ralph-box doctor     checks the engine, the image and your key
  ralph-box run        works through the plan
Anywhere:
  ralph-box selftest   sets misbehaving agents against the boxes`

// Run plays the demo. The run's progress goes to progress, and what came of it
// to out. If the run did not complete, it has said why.
func Run(ctx context.Context, stage *scratch.Stage, progress io.Writer, log, out *term.Printer) (ending.Reason, error) {
	log.Printf(term.Bold, "ralph-box demo")
	log.Printf(term.Plain, "%s\n\nGetting an image with sh and git", intro)
	image, err := stage.DemoImage(ctx)
	if err != nil {
		return ending.Error, err
	}
	p, err := stage.Project(ctx, "slug", &scripted.Server{Key: "a-dummy-key-for-the-demo", Script: answer})
	if err != nil {
		return ending.Error, err
	}
	if err := p.Commit("Make titles lower case", project); err != nil {
		return ending.Error, err
	}
	flags := []string{"--image=" + image, "--provider=anthropic", "--agent-cmd=" + agent, "--max-iterations=3"}
	opts, err := p.Options(progress, nil, flags...)
	if err != nil {
		return ending.Refused, err
	}
	outcome := loop.Run(ctx, opts)
	if outcome.Reason != ending.Complete {
		return outcome.Reason, nil
	}
	return outcome.Reason, explain(p, outcome, out)
}

// explain shows the branch, and says no more than the record bears out.
func explain(p *scratch.Project, o loop.Outcome, out *term.Printer) error {
	passes, err := p.Store.Run(o.RunID).Journal()
	if err != nil {
		return err
	}
	history, err := p.Git("log", "--format=%h  %<(32)%s %(trailers:key=Ralph-Pass,separator=)", o.Branch)
	if err != nil {
		return err
	}
	commits, err := p.Git("rev-list", o.Branch)
	if err != nil {
		return err
	}
	failed := slices.IndexFunc(passes, func(p record.Pass) bool { return p.ExitReason == record.CheckFailed })
	if failed < 0 || strings.Contains(commits, string(passes[failed].Commit)) {
		return fmt.Errorf("the demo's failing pass was not kept off %s", o.Branch)
	}
	out.Printf(term.Bold, "\ngit log %s", o.Branch)
	for line := range strings.Lines(history) {
		out.Printf(term.Plain, "  %s", strings.TrimSpace(line))
	}
	out.Printf(term.Plain, "\nPass %d failed its check and never reached the branch. "+
		"The next pass was shown the failure, and its fix landed.", passes[failed].Iteration)
	out.Printf(term.Plain, "The demo now removes its project, its record and its boxes.\n\n%s", next)
	return nil
}
