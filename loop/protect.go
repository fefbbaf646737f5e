package loop

import (
	"context"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/policy"
)

const maxProtectedWarnings = 10

// checkGate makes the gate, and warns of work that it would refuse.
func (r *run) checkGate(ctx context.Context, baseline *git.Tree) {
	w, files := r.cfg.Work, r.state.Files
	hooks, err := r.checkout.Hooks(ctx)
	if err != nil {
		r.table.check("gate", "", err)
		return
	}
	rules := r.cfg.GateRules()
	rules.Commands, rules.Fixed = []string{w.Check, w.FinalCheck, w.Setup}, []string{projectConfig}
	rules.LoopFiles, rules.HookPaths, rules.HookCommands = r.writableLoopFiles(), hooks.Paths, hooks.Commands
	if fs.ValidPath(files.Prompt) {
		rules.Fixed = append(rules.Fixed, files.Prompt)
	}
	for _, command := range r.state.Trusted {
		rules.Commands = append(rules.Commands, command)
	}
	for _, service := range r.cfg.Box.Services {
		rules.Commands = append(rules.Commands, service.Init)
	}
	slices.Sort(rules.Commands)
	rules.Commands = slices.DeleteFunc(slices.Compact(rules.Commands), func(c string) bool { return c == "" })
	if r.gate, err = policy.NewGate(rules, baseline); err != nil {
		r.table.check("gate", "", err)
		return
	}
	warned := 0
	warn := func(who, text string) {
		for _, m := range r.gate.Mentions(text) {
			fix := ""
			if m.Lift != "" {
				fix = "to let it be changed, put this in " + projectConfig + ": " + m.Lift
			}
			if warned++; warned <= maxProtectedWarnings {
				r.table.warn("protected", fix, "%s %s, which no pass may change: %s", who, m.Path, m.Reason)
			}
		}
	}
	warn("the prompt asks for an edit of", withFolders(askedEdits(r.prompt), baseline))
	if r.plan == nil {
		return
	}
	for _, item := range r.plan.Items {
		if item.State.Workable() && warned < maxProtectedWarnings {
			// Its own verify command is protected on purpose.
			warn(fmt.Sprintf("the item at line %d names", item.Line), strings.ReplaceAll(item.Text, item.Verify, ""))
		}
	}
}
