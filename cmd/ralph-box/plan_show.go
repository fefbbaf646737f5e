package main

import (
	"cmp"
	"fmt"
	"slices"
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
		Usage:     "print how a plan is read, and the order of work; needs no engine or repository",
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
				return h.printJSON(newPlanDocument(f.Plan))
			}
			h.showPlan(f)
			return nil
		},
	}
}

// planDocument is what `plan show --json` prints.
type planDocument struct {
	*plan.Plan
	Next  *plan.Item `json:"next"`  // null if no item can be worked
	Order []string   `json:"order"` // the keys of the items that a run would finish
	// Waves holds those keys as they could be worked side by side, if Marked.
	Waves  [][]string `json:"waves"`
	Marked bool       `json:"marked"`
}

func newPlanDocument(p *plan.Plan) planDocument {
	d := planDocument{Plan: p, Order: []string{}, Waves: [][]string{}, Marked: p.Marked()}
	if next, ok := p.Next(nil); ok {
		d.Next = &next
	}
	for _, item := range p.Order() {
		d.Order = append(d.Order, item.Key)
	}
	for _, wave := range wavesOf(p) {
		var keys []string
		for _, item := range wave {
			keys = append(keys, item.Key)
		}
		d.Waves = append(d.Waves, keys)
	}
	return d
}

// wavesOf groups the work by the plan's marks, with a lane for every item.
func wavesOf(p *plan.Plan) [][]plan.Item { return p.Overlap(nil).Waves(len(p.Items), nil) }

// showOverlap prints the items that may be worked side by side, if there are any.
func (h *host) showOverlap(p *plan.Plan) {
	waves := wavesOf(p)
	if !slices.ContainsFunc(waves, func(wave []plan.Item) bool { return len(wave) > 1 }) {
		return
	}
	h.out.Printf(term.Bold, "With --parallel, in %s:", term.Count(len(waves), "round", "rounds"))
	for i, wave := range waves {
		var names []string
		for _, item := range wave {
			names = append(names, cmp.Or(oneLine(item.ID), fmt.Sprint("line ", item.Line)))
		}
		h.out.Printf(term.Plain, "%5d  %s", i+1, strings.Join(names, ", "))
	}
}

// oneLine keeps a stranger's text from passing for a line of ours.
func oneLine(text string) string { return clean.New().Line(text, 200) }

func (h *host) showPlan(f planFile) {
	h.out.Printf(term.Bold, "%s: %s, %d left (boxes or entries: %d open, %d done, %d skipped)",
		f.name, term.Count(len(f.Items), "item", "items"), f.Remaining(), f.Open, f.Done, f.Skipped)
	h.showItems(f.Plan)
	h.showOverlap(f.Plan)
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

// showItems prints the finished items, then the work in its order, then what a run would not reach.
func (h *host) showItems(p *plan.Plan) {
	order := p.Order()
	reached := map[string]bool{}
	for _, item := range order {
		reached[item.Key] = true
	}
	var finished, held []plan.Item
	for _, item := range p.Items {
		if item.State.Finished() {
			finished = append(finished, item)
		} else if !reached[item.Key] {
			held = append(held, item)
		}
	}
	h.showGroup("Finished", term.Dim, finished)
	h.showGroup("To be worked, in this order", term.Plain, order)
	h.showGroup("Held back, or waiting for what is", term.Plain, held)
}

func (h *host) showGroup(heading string, style term.Style, items []plan.Item) {
	if len(items) > 0 {
		h.out.Printf(term.Bold, "%s:", heading)
	}
	for _, item := range items {
		state := strings.ReplaceAll(string(item.State), "_", " ")
		h.out.Printf(style, "%5d  %-11s  %s%s", item.Line, state, oneLine(item.Title), itemFacts(item))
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
	add(item.Follows, "follows from its parts")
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
