package loop

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/loop/ending"
	"github.com/ralph-box/ralph-box/loop/internal/loopfile"
	"github.com/ralph-box/ralph-box/loop/internal/queue"
	"github.com/ralph-box/ralph-box/loop/internal/schedule"
)

// steer takes up what the operator has done since the last pass: their edits, and then their commands.
// With verbs, only such commands are obeyed.
func (c *coordinator) steer(ctx context.Context, verbs ...record.Verb) error {
	if err := c.takeEdits(ctx); err != nil {
		return err
	}
	commands, err := c.inbox.Commands()
	if err != nil {
		c.report.WarnOnce("a command cannot be read: %v", err)
	}
	for _, command := range commands {
		if verbs != nil && !slices.Contains(verbs, command.Verb) {
			continue
		}
		if err := c.orWarn(c.obey(ctx, command)); err != nil {
			return err
		}
	}
	return nil
}

// orWarn turns a refusal into a warning, and returns any other error.
func (c *coordinator) orWarn(err error) error {
	if !queue.IsRefusal(err) {
		return err
	}
	if fix := hint.Fix(err); fix != "" {
		c.report.WarnOnce("%v; %s", err, fix)
	} else {
		c.report.WarnOnce("%v", err)
	}
	return nil
}

// note makes an edit of the host's own. If the Board then gives up unverified work, so does the worker.
func (c *coordinator) note(ctx context.Context, n *schedule.Note) error {
	state := c.board.State
	wasBusy := !state.Work.Same(state.Base())
	if err := c.queue.Note(ctx, n); err != nil {
		return err
	}
	if wasBusy && state.Work.Same(state.Base()) {
		c.worker.Rollback()
	}
	return nil
}

// noteOrWarn is for a note without which the run can go on.
func (c *coordinator) noteOrWarn(ctx context.Context, n *schedule.Note) error {
	err := c.note(ctx, n)
	if err == nil {
		return nil
	}
	if err := c.orWarn(fmt.Errorf("%s could not be added to %s: %w", n.What, n.File, err)); err != nil {
		return err
	}
	return c.queue.Save()
}

func (c *coordinator) takeEdits(ctx context.Context) error {
	state, files := c.board.State, c.brief.Files
	for _, name := range files.Writable() {
		moved := name == files.Plan && state.PlanMoved != ""
		if moved || (c.brief.SharesPlan && files.IsUntracked(name)) {
			continue
		}
		err := c.takeEdit(ctx, name)
		if err != nil {
			err = fmt.Errorf("your %s is not taken up: %w", name, err)
		}
		if name == files.Plan {
			c.missedEdit = err
		}
		if err := c.orWarn(err); err != nil {
			return err
		}
	}
	return nil
}

// unlessEditMissed keeps a run from ending as complete while the operator's plan may ask for more.
func (c *coordinator) unlessEditMissed(end *ending.Ending) *ending.Ending {
	if end.Reason != ending.Complete || c.missedEdit == nil || errors.Is(c.missedEdit, loopfile.ErrEmpty) {
		return end
	}
	return ending.New(ending.Blocked, "the other items are done, but %v", c.missedEdit).
		WithFix("mend it, then `ralph-box resume`")
}

func (c *coordinator) takeEdit(ctx context.Context, name string) error {
	state := c.board.State
	own, err := c.live.Edit(ctx, name, state.Files.Seen[name])
	if err != nil || own == nil {
		return queue.Refuse(err)
	}
	current, err := c.brief.Files.ReadFrom(ctx, c.private, state.Base(), name)
	if err != nil {
		return err
	}
	if bytes.Equal(own, current) { // the checkout has merged the branch, or stands on it
		state.Files.See(name, own)
		return nil
	}
	edit, err := c.board.Backlog.Edit(name, own)
	if err != nil {
		return queue.Refuse(err)
	}
	trusted, accepted := maps.Clone(state.Trusted), edit.Note.Accepted
	edit.Note.Accepted = func(edited []byte) {
		accepted(edited)
		if !maps.Equal(trusted, state.Trusted) {
			state.GateAt = state.Landed.Commit
		}
	}
	if err := c.note(ctx, edit.Note); err != nil {
		return err
	}
	c.report.TookUp(name, edit.Changes)
	if maps.Equal(trusted, state.Trusted) {
		return nil
	}
	return c.extendGate(ctx)
}

// extendGate has the gate guard what the operator's later verify commands run, if they have written any.
func (c *coordinator) extendGate(ctx context.Context) error {
	state := c.board.State
	if state.GateAt == "" {
		return nil
	}
	extended, err := c.newGate(ctx, state.GateAt)
	if err == nil {
		c.worker.Judge.Gate = extended
	}
	return err
}

// obey does what a command asks, and then forgets it. So it does with one that is refused.
func (c *coordinator) obey(ctx context.Context, command record.Command) error {
	err := c.do(ctx, command)
	if err != nil && !queue.IsRefusal(err) {
		return err
	}
	if err := errors.Join(c.queue.Save(), command.Forget()); err != nil {
		return err
	}
	return err
}

var undone = map[record.Verb]string{record.Drop: "be dropped", record.Retry: "be retried", record.First: "come next"}

func (c *coordinator) do(ctx context.Context, command record.Command) error {
	if c.report.Filter().HoldsSecret(command.Text) {
		return queue.Refuse(fmt.Errorf("the text of a `%s` holds what looks like a secret", command.Verb))
	}
	if command.Verb == record.Tell {
		c.board.Tell(command.Text)
		c.report.Say("The coming passes are told: %s", c.report.Filter().Note(command.Text))
		return nil
	}
	found, err := c.board.Backlog.Find(command.Item)
	if err != nil {
		return queue.Refuse(fmt.Errorf("%s: %w", command.Verb, err))
	}
	item := *found
	switch command.Verb {
	case record.Drop:
		err = c.drop(ctx, item)
	case record.Retry, record.First:
		err = c.retry(ctx, item, command)
	default:
		err = queue.Refuse(errors.New("a later ralph-box sent that command"))
	}
	if err != nil {
		return fmt.Errorf("%q cannot %s: %w", item.Title, undone[command.Verb], err)
	}
	return nil
}

func (c *coordinator) retry(ctx context.Context, item record.Item, command record.Command) error {
	if command.Verb == record.First {
		if err := c.board.Backlog.WaitsFor(item.Key); err != nil {
			return queue.Refuse(err)
		}
	}
	note, err := c.board.Backlog.Retry(item.Key, command.Text)
	if err != nil {
		return queue.Refuse(err)
	}
	if note != nil {
		if err := c.note(ctx, note); err != nil {
			return err
		}
	}
	if command.Verb == record.First {
		c.board.State.First = item.Key
		c.report.Say("Next comes: %s", item.Title)
	} else if !item.State.Workable() || command.Text != "" {
		c.report.Say("To be tried again: %s", item.Title)
	}
	return nil
}

func (c *coordinator) drop(ctx context.Context, item record.Item) error {
	drop, err := c.board.Backlog.Drop(item.Key)
	if err != nil {
		return queue.Refuse(err)
	}
	before := c.board.State.Landed.Commit
	if err := c.queue.Drop(ctx, drop, c.worker.Judge); err != nil {
		return err
	}
	c.worker.Rollback()
	if now := c.board.State.Landed.Commit; now != before {
		c.report.Say("Dropped: %s. %s reverts its work, and passed the check.", item.Title, now.Short())
	} else {
		c.report.Say("Dropped: %s. It has no work on the branch.", item.Title)
	}
	return nil
}

// restoreSavedWork has the item in hand go on from where its agent stopped to ask.
func (c *coordinator) restoreSavedWork(ctx context.Context) error {
	item, ok := c.board.Backlog.SavedWork()
	if !ok {
		return nil
	}
	work, err := c.queue.Restore(ctx, item)
	if err != nil {
		return err
	}
	c.board.Backlog.Restored(work)
	if work == "" {
		c.report.Say("The work that was saved with %q conflicts with later work, so it starts afresh.", item.Title)
	}
	return nil
}

// openOnlyItem lifts a set-aside from the item that --item has just named, which may be new to the plan.
func (c *coordinator) openOnlyItem(ctx context.Context) error {
	if c.brief.Config.Invocation.Item == "" {
		return nil
	}
	if err := c.takeEdits(ctx); err != nil {
		return err
	}
	return c.do(ctx, record.Command{Verb: record.Retry, Item: c.board.State.Only})
}

func (c *coordinator) refreshPrompt(ctx context.Context) {
	now, err := c.promptSource.Refresh(ctx, c.operator, c.report.Filter())
	switch {
	case err != nil:
		c.report.WarnOnce("the prompt stays as it was: %v", err)
	case now.Text != c.operator.Text:
		c.report.Say("The prompt was edited, and the next pass takes it up.")
	}
	c.operator = now
}
