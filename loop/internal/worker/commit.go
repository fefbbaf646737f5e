package worker

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/internal/plan"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/record/trailer"
	"github.com/ralph-box/ralph-box/loop/internal/brief"
	"github.com/ralph-box/ralph-box/loop/internal/repo"
	"github.com/ralph-box/ralph-box/loop/internal/schedule"
	"github.com/ralph-box/ralph-box/policy"
	"github.com/ralph-box/ralph-box/sandbox"
)

const maxMessages = 10 // of the agent's own, in one commit

// messagesWith returns the agent's own commit messages, over all the passes that one commit will hold.
func (c *candidate) messagesWith(w sandbox.Work) []string {
	all := slices.Clone(c.start.Messages)
	for _, raw := range w.Messages {
		message := c.pass.Report.Filter().AgentMessage(raw)
		if message != "" && len(all) < maxMessages && !slices.Contains(all, message) {
			all = append(all, message)
		}
	}
	return all
}

// commit makes the pass's one commit, on the landed one: an attempt that failed is
// never in the branch's history. Only a commit that may land is signed.
func (c *candidate) commit(ctx context.Context, mayLand bool) (err error) {
	p := c.pass
	message := repo.Message{Text: c.text(), Facts: c.facts()}
	if message.String() == c.message.String() && c.Commit != p.Task.Landed.Commit {
		return nil
	}
	c.message = message
	who := p.Brief.Who
	who.Sign = who.Sign && mayLand
	c.Commit, err = p.Private.Commit(ctx, c.tree, p.Task.Landed.Commit, message.String(), who)
	return err
}

func (c *candidate) text() string {
	p := c.pass
	filter := p.Report.Filter()
	// They are cleaned again as a whole, since two harmless messages can meet to make a closing keyword.
	own := filter.Message(strings.Join(c.Messages, "\n\n"))
	message := cmp.Or(own, filter.Subject(subject(p.Task, p.Brief)), "Make the check pass") + "\n\n"
	switch finished := c.finished(); { // no message may promise work that the commit lacks
	case c.isOnlyNotes():
		message = repo.NotesSubject + "\n\n"
	case len(finished) > 0 && p.onlyLoopFiles(c.changes):
		message = filter.Subject("Mark done: "+cmp.Or(p.Task.Item, &finished[0]).Title) + "\n\n"
	}
	for _, item := range c.finished() { // several, with --until-green
		if item.GitHubIssue > 0 {
			message += fmt.Sprintf("Fixes #%d\n\n", item.GitHubIssue)
		}
	}
	return message
}

// facts are the commit's trailers. Until the checks have run, they say what is usual once those are green.
func (c *candidate) facts() trailer.Facts {
	p := c.pass
	filter := p.Report.Filter()
	facts := trailer.Facts{Run: p.Brief.RunID, Pass: p.Task.Pass, Tree: c.tree}
	if c.isOnlyNotes() {
		return facts
	}
	facts.CostUSD = p.Task.Uncredited + p.record.CostUSD
	facts.Evidence = filter.Evidence(p.record.Evidence)
	facts.RewroteTests = p.result.Rewrote
	if item := p.Task.Item; item != nil {
		facts.Item = filter.Task(item.ID, item.Title)
	}
	for i, item := range c.finished() {
		done := trailer.Finished{Task: *filter.Task(item.ID, item.Title), Grade: record.Checked}
		if i < len(p.result.Finished) {
			done.Grade = p.result.Finished[i].Grade
		}
		facts.Finished = append(facts.Finished, done)
	}
	return facts
}

// subject is for a pass whose agent made no commit of its own.
func subject(t schedule.Task, b brief.Brief) string {
	switch {
	case t.BuildsItem():
		return t.Item.Title
	case b.Interactive:
		return "Work done in `ralph-box shell --agent`"
	case t.Step.Kind == policy.KindPlan:
		return "Plan the work"
	case t.Step.Kind == policy.KindFix:
		return "Address review findings"
	}
	firstLine, _, _ := strings.Cut(strings.TrimSpace(b.Config.Work.Prompt), "\n")
	return firstLine
}

// isOnlyNotes reports work that is bookkeeping: it changes only loop files, and is neither a plan nor an item's end.
func (c *candidate) isOnlyNotes() bool {
	t := c.pass.Task
	isWork := t.Step.Kind == policy.KindPlan || t.BaselineFailing || len(c.finished()) > 0
	return !isWork && c.pass.onlyLoopFiles(c.changes)
}

// finished lists the items that the candidate completes, as they are in the landed plan.
func (c *candidate) finished() []plan.Item {
	return c.pass.Task.FinishedIn(c.pass.Task.LandedPlan, c.reviewed.Plan)
}

// progressed reports a new tick on a box that the pass's item was given. One
// that a builder added would let it keep an item alive for ever.
func (c *candidate) progressed() bool {
	t := c.pass.Task
	if c.reviewed.Ticked == 0 {
		return false
	}
	ticks := func(p *plan.Plan) int { return p.TickedOf(t.ApprovedPlan, t.Item.Key) }
	return c.reviewed.Done || ticks(c.reviewed.Plan) > ticks(t.Plan())
}
