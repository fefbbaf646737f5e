package schedule

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/ralph-box/ralph-box/internal/plan"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/text/textfile"
)

// Note is the host's own edit of a loop file. It lands through the queue, like any commit.
type Note struct {
	File    string
	Subject string // of its commit
	What    string // for a warning that it could not be added
	// Edit returns the file with the note, given the file as it has landed.
	Edit func(landed []byte) ([]byte, error)
	// Accepted tells the Board that the edited file is about to land.
	Accepted func()
}

// SetAside is an item that is given up.
type SetAside struct {
	Title, Reason string
	Waiting       int   // items that depend on it
	Rollback      bool  // its unverified work was saved and dropped, so the worktree must go too
	Note          *Note // which has later runs leave the item alone
}

func (b *Board) setAside(r Result, reason string) *SetAside {
	s, p := b.State, r.Pass
	switch {
	case p.ExitReason == record.CheckFailed:
		last := p.Checks[len(p.Checks)-1]
		reason += fmt.Sprintf("; the last time, %s %s", last.Name, last.Result)
	case len(p.Refusals) > 0:
		first := p.Refusals[0]
		reason += "; the last one was refused: " + strings.TrimSpace(first.Path+" ("+string(first.Rule)+")")
	}
	key := s.Cycle.Key
	if item := b.Backlog.item(key); item != nil {
		item.State = plan.SetAside
		item.Reason = reason
		item.Pass = p.Iteration
		if s.Work.Commit != s.Landed.Commit {
			item.Saved = s.Work.Commit
		}
	}
	dropped := b.dropUnverified()
	s.Cycle = record.Cycle{}
	s.Feedback = ""
	return &SetAside{
		Title: p.Task.Title, Reason: reason, Waiting: len(b.Backlog.plan.Dependants(key)), Rollback: dropped,
		Note: b.Backlog.setAsideNote(key, p.Task.Title, reason),
	}
}

// OwedNote returns the note of an item that an earlier process set aside just
// before it ended, or nil. Without it, later runs would try the item again.
func (b *Board) OwedNote() *Note {
	s := b.State
	if !b.HasPlan() || s.Cycle.Start != "" || b.unverified() {
		return nil
	}
	for _, item := range s.Items {
		if item.State != plan.SetAside || item.Pass != s.Iteration {
			continue
		}
		if landed, ok := b.Backlog.plan.Item(item.Key); ok && landed.State.Workable() {
			return b.Backlog.setAsideNote(item.Key, item.Title, item.Reason)
		}
	}
	return nil
}

// giveUpFindings puts what reviewers found, and nothing fixed, into the report.
// The Note adds it to the progress notes, which later passes read.
func (b *Board) giveUpFindings() *Note {
	s := b.State
	open, title := s.Cycle.Findings, b.Backlog.byKey()[s.Cycle.Key].Title
	for _, text := range open {
		s.Findings = append(s.Findings, record.Finding{Source: "review", Item: title, Text: text})
	}
	s.Cycle.Findings = nil
	heading := "## Open review findings: " + cmp.Or(title, "the work as a whole")
	return &Note{
		File: s.Files.Progress, Subject: "Note open review findings", What: "open findings",
		Edit: func(landed []byte) ([]byte, error) {
			return appendText(landed, "\n"+heading+"\n\n- "+strings.Join(open, "\n- ")+"\n")
		},
		Accepted: func() {},
	}
}

// appendText keeps a file's encoding and line ends.
func appendText(file []byte, addition string) ([]byte, error) {
	text, encoding, err := textfile.Decode(file)
	if err != nil {
		return nil, err
	}
	if strings.Contains(text, "\r\n") {
		addition = strings.ReplaceAll(addition, "\n", "\r\n")
	}
	return encoding.Encode(text + addition), nil
}
