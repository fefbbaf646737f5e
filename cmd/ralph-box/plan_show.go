package main

import (
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/ralph-box/ralph-box/internal/plan"
	"github.com/ralph-box/ralph-box/internal/text/clean"
	"github.com/ralph-box/ralph-box/internal/ui/term"
)

func (h *host) planShowCommand() *cli.Command {
	var asJSON bool
	return &cli.Command{
		Name:      "show",
		Usage:     "print how a plan is read; needs no engine or repository",
		ArgsUsage: "[FILE]",
		Flags:     []cli.Flag{jsonFlag(&asJSON)},
		Action: func(c *cli.Context) error {
			f, err := h.openPlan(c)
			if err == nil {
				err = f.mustExist()
			}
			if err != nil {
				return err
			}
			if asJSON {
				return h.printJSON(f.Plan)
			}
			h.showPlan(f)
			return nil
		},
	}
}

// oneLine keeps a stranger's text from passing for a line of ours.
func oneLine(text string) string { return clean.New().Line(text, 200) }

func (h *host) showPlan(f planFile) {
	h.out.Printf(term.Bold, "%s: %s, %d left (boxes or entries: %d open, %d done, %d skipped)",
		f.name, term.Count(len(f.Items), "item", "items"), f.Remaining(), f.Open, f.Done, f.Skipped)
	for _, item := range f.Items {
		style := term.Plain
		if item.State.Finished() {
			style = term.Dim
		}
		state := strings.ReplaceAll(string(item.State), "_", " ")
		h.out.Printf(style, "%5d  %-11s  %s%s", item.Line, state, oneLine(item.Title), itemFacts(item))
	}
	line := func(name, value string) {
		if value != "" {
			h.out.Printf(term.Plain, "%s: %s", name, oneLine(value))
		}
	}
	for _, step := range f.Manual {
		line("For a person", step)
	}
	for _, n := range f.Unread {
		h.out.Printf(term.Warn, "%5d  looks like an open box, and is not read as one: %s", n, plan.FixUnread)
	}
	for _, n := range f.UnreadVerify {
		h.out.Printf(term.Warn, "%5d  holds a verify command that is not read as its item's: %s",
			n, plan.FixUnreadVerify)
	}
	line("Branch", f.BranchName)
	line("Suggested check", f.Check)
	if next, ok := f.Next(nil); ok {
		line("Next", next.Title)
	} else if len(f.Items) == 0 {
		line("A run would be refused",
			"write \"- [ ] item\" lines, or have an agent write them with `ralph-box run --planner-only`")
	}
}

func itemFacts(item plan.Item) string {
	var facts []string
	add := func(when bool, format string, args ...any) {
		if when {
			facts = append(facts, oneLine(fmt.Sprintf(format, args...)))
		}
	}
	add(item.Boxes > 1, "%d of %d boxes", item.Ticked, item.Boxes)
	add(item.Priority != "", "priority %s", item.Priority)
	add(len(item.DependsOn) > 0, "after %s", strings.Join(item.DependsOn, ", "))
	add(item.GitHubIssue > 0, "issue #%d", item.GitHubIssue)
	add(item.Verify != "", "verify: %s", item.Verify)
	add(item.Reason != "", "%s", item.Reason)
	if facts == nil {
		return ""
	}
	return " (" + strings.Join(facts, "; ") + ")"
}
