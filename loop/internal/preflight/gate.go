package preflight

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/loop/internal/loopfile"
	"github.com/ralph-box/ralph-box/policy"
)

const maxProtectedWarnings = 10

// newGate makes the gate that guards a commit's tree.
func newGate(
	ctx context.Context, cfg policy.Config, p *project, s *record.State, tree *git.Tree,
) (*policy.Gate, error) {
	hooks, err := p.checkout.Hooks(ctx)
	if err != nil {
		return nil, err
	}
	files := loopfile.Of(s.Files)
	rules := cfg.GateRules()
	rules.LoopFiles = files.Writable()
	rules.HookPaths = hooks.Paths
	rules.HookCommands = hooks.Commands
	rules.Fixed = []string{loopfile.ProjectConfig}
	if fs.ValidPath(files.Prompt) {
		rules.Fixed = append(rules.Fixed, files.Prompt)
	}
	commands := slices.AppendSeq([]string{cfg.Work.Check, cfg.Work.FinalCheck, cfg.Work.Setup}, maps.Values(s.Trusted))
	for _, service := range cfg.Box.Services {
		commands = append(commands, service.Init)
	}
	slices.Sort(commands)
	rules.Commands = slices.DeleteFunc(slices.Compact(commands), func(c string) bool { return c == "" })
	return policy.NewGate(rules, tree)
}

// checkGate makes the run's gate, and warns of work that it would refuse.
func (w *work) checkGate(ctx context.Context, baseline *git.Tree) {
	gate, err := newGate(ctx, w.Config, w.project, w.state, baseline)
	if err != nil {
		w.table.fail("gate", err)
		return
	}
	w.gate = gate
	warned := 0
	warn := func(who, text string) {
		mentions := gate.Mentions(text)
		for _, m := range mentions[:min(len(mentions), maxProtectedWarnings-warned)] {
			fix := ""
			if m.Lift != "" {
				fix = "to let it be changed, put this in " + loopfile.ProjectConfig + ": " + m.Lift
			}
			w.table.warn("protected", fix, "%s %s, which no pass may change: %s", who, m.Path, m.Reason)
			warned++
		}
	}
	warn("the prompt asks for an edit of", withFolders(askedEdits(w.prompt.Text), baseline))
	if w.plan == nil {
		return
	}
	for _, item := range w.plan.Items {
		if item.State.Workable() && warned < maxProtectedWarnings {
			// Its own verify command is protected on purpose.
			warn(fmt.Sprintf("the item at line %d names", item.Line), strings.ReplaceAll(item.Text, item.Verify, ""))
		}
	}
}
