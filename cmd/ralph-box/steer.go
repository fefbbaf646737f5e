package main

import (
	"context"
	"errors"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/plan"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/text/clean"
	"github.com/ralph-box/ralph-box/internal/ui/term"
	"github.com/ralph-box/ralph-box/loop"
	"github.com/ralph-box/ralph-box/policy"
)

// maxWords bounds, in bytes, a line for the agent. It goes into every later prompt.
const maxWords = 8 << 10

func runFlag(into *string) cli.Flag {
	const usage = "the `RUN` that is meant (default: this repository's live or latest one)"
	return &cli.StringFlag{Name: "run", Usage: usage, Destination: into}
}

func (h *host) retryCommand() *cli.Command {
	var runName, answer string
	return &cli.Command{
		Name:      "retry",
		Usage:     "have an item that was set aside tried again, during a run or after it",
		ArgsUsage: "ITEM",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "answer", Usage: "give this `TEXT` to the item's next pass", Destination: &answer},
			runFlag(&runName),
		},
		Action: func(c *cli.Context) error {
			target, item, err := h.steeredItem(c, runName)
			if err != nil {
				return err
			}
			if err := errors.Join(item.MayRetry(), checkWords(answer)); err != nil {
				return refused(err)
			}
			if item.State.Workable() && !item.AgentAdded && answer == "" {
				h.out.Printf(term.Plain, "%q is open already.", item.Title)
				return nil
			}
			command := record.Command{Verb: record.Retry, Item: item.Key, Text: strings.TrimSpace(answer)}
			return h.send(target, command, "To be tried again: "+item.Title)
		},
	}
}

func (h *host) tellCommand() *cli.Command {
	var runName string
	return &cli.Command{
		Name:      "tell",
		Usage:     "give a line to all coming passes of a run",
		ArgsUsage: "TEXT",
		Flags:     []cli.Flag{runFlag(&runName)},
		Action: func(c *cli.Context) error {
			text := strings.TrimSpace(c.Args().First())
			if text == "" {
				return usageError(c, "say what to tell the agent, in quotes")
			}
			if err := checkWords(text); err != nil {
				return refused(err)
			}
			target, err := h.steered(c.Context, runName)
			if err != nil {
				return err
			}
			return h.send(target, record.Command{Verb: record.Tell, Text: text}, "To be told: "+text)
		},
	}
}

func (h *host) dropCommand() *cli.Command {
	var runName string
	var flags typedFlags
	return &cli.Command{
		Name:      "drop",
		Usage:     "revert an item's commits in a new, checked commit, and mark it skipped",
		ArgsUsage: "ITEM",
		Flags:     append(flags.flags("yes", "env", "verbose"), runFlag(&runName)),
		Action: func(c *cli.Context) error {
			ctx, done := untilSignal(c.Context)
			defer done()
			target, item, err := h.steeredItem(c, runName)
			if err != nil {
				return err
			}
			if err := target.state.MayDrop(item); err != nil {
				return refused(err)
			}
			cfg, err := h.loadConfig(ctx, flags, &target.state.Config)
			if err != nil {
				return err
			}
			if !cfg.Invocation.Yes {
				if err := h.confirmDrop(ctx, target.state.Branch, item); err != nil {
					return refused(err)
				}
			}
			if target.Alive() {
				return h.send(target, record.Command{Verb: record.Drop, Item: item.Key}, "To be dropped: "+item.Title)
			}
			opts := h.options(cfg)
			opts.Resume = target.ID
			return blameSignal(ctx, loop.Drop(ctx, opts, item.Key))
		},
	}
}

func (h *host) confirmDrop(ctx context.Context, branch string, item record.Item) error {
	commits := term.Count(len(item.Commits), "commit", "commits")
	if !h.canAsk() {
		return hint.Errorf("add --yes", "there is no terminal to ask at; %q has %s on %s", item.Title, commits, branch)
	}
	h.log.Printf(term.Plain, "%q has %s on %s.", item.Title, commits, branch)
	answer, err := h.ask(ctx, "Drop it? [y/N]")
	if answer = strings.ToLower(strings.TrimSpace(answer)); err != nil || (answer != "y" && answer != "yes") {
		return errors.New("nothing was dropped")
	}
	return nil
}

// checkWords refuses a text that should not go to the provider.
func checkWords(text string) error {
	switch {
	case len(text) > maxWords:
		return hint.Errorf("put it in the plan, under its item", "the text is longer than %d KiB", maxWords>>10)
	case len(clean.FindSecrets([]byte(text))) > 0:
		return hint.Errorf("take it out; --env passes a value to the boxes", "the text holds what looks like a secret")
	}
	return nil
}

// steeredRun is a run that a command is for.
type steeredRun struct {
	record.Run
	state record.State
}

// steered returns the run that was named, else this repository's live one, else its latest that began.
func (h *host) steered(ctx context.Context, name string) (steeredRun, error) {
	run, err := h.findRunWhere(ctx, name, record.Run.Alive)
	if err == nil && !run.Alive() {
		run, err = h.findRunWhere(ctx, name, beganOrCrashed)
	}
	if err != nil {
		return steeredRun{}, refused(err)
	}
	state, err := run.State()
	if err != nil {
		return steeredRun{}, err
	}
	if !state.Approved && !run.Alive() {
		return steeredRun{}, refused(hint.Errorf("start one with `ralph-box run`", "run %s never began", run.ID))
	}
	journal, err := run.Journal()
	state.RecoverCommits(journal)
	return steeredRun{run, state}, err
}

func (h *host) steeredItem(c *cli.Context, runName string) (steeredRun, record.Item, error) {
	if c.Args().First() == "" {
		return steeredRun{}, record.Item{}, usageError(c, "name an item, by its id or a part of its title")
	}
	target, err := h.steered(c.Context, runName)
	if err != nil {
		return target, record.Item{}, err
	}
	item, err := target.state.Find(c.Args().First())
	if err != nil {
		return target, record.Item{}, refused(err)
	}
	return target, *item, nil
}

// send leaves a command in a run's record, and says when it will be obeyed.
func (h *host) send(target steeredRun, command record.Command, what string) error {
	if err := target.Send(command); err != nil {
		return err
	}
	when := "`ralph-box resume` goes on with it, and so does a new `ralph-box run`."
	switch {
	case target.state.Interactive:
		when = "The next `ralph-box run` takes it up."
	case target.Alive():
		when = "Run " + target.ID + " takes it up when its current pass ends."
	}
	h.out.Printf(term.Plain, "%s\n%s", what, when)
	return nil
}

// sendFirst hands `run --item` to the live run that has the branch, if there is one. It reports whether it did.
func (h *host) sendFirst(ctx context.Context, cfg policy.Config) (sent bool, err error) {
	query := cfg.Invocation.Item
	if query == "" || cfg.Invocation.DryRun {
		return false, nil
	}
	target, err := h.steered(ctx, "")
	if err != nil || !target.Alive() || !sameWork(cfg.Work, target.state.Config.Work) {
		return false, nil //nolint:nilerr // there is no live run, so one starts
	}
	if target.state.Only != "" || target.state.Interactive {
		return false, nil // pre-flight says that the branch is taken
	}
	item, err := target.state.Find(query)
	if err != nil { // it may have been added since the pass began
		item, err = h.findInCheckout(ctx, target.state.Files.Plan, query)
	}
	if err == nil {
		err = item.MayRetry()
	}
	if err != nil {
		return false, refused(err)
	}
	return true, h.send(target, record.Command{Verb: record.First, Item: item.Key}, "To come next: "+item.Title)
}

func sameWork(a, b policy.Work) bool {
	return a.Plan == b.Plan && a.Branch == b.Branch && a.Name == b.Name
}

func (h *host) findInCheckout(ctx context.Context, planFile, query string) (*record.Item, error) {
	checkout, err := h.checkout(ctx)
	if err != nil {
		return nil, err
	}
	data, err := checkout.ReadFile(planFile, plan.MaxSize)
	if err != nil {
		return nil, err
	}
	own, err := plan.Parse(planFile, data)
	if err != nil {
		return nil, err
	}
	var listed record.State
	for _, item := range own.Items {
		entry := record.Item{Key: item.Key, ID: item.ID, Title: item.Title, State: item.State}
		listed.Items = append(listed.Items, entry)
	}
	return listed.Find(query)
}
