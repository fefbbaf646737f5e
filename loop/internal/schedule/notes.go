package schedule

import (
	"cmp"
	"strings"

	"github.com/ralph-box/ralph-box/internal/plan"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/text/textfile"
)

// Note is the host's own edit of a loop file. The queue checks it, and it rides on the next commit that lands.
type Note struct {
	File string
	What string // for a warning that it could not be made
	// Edit returns a revision of the file with the note. It changes nothing, and may be called on several.
	Edit func(file []byte) ([]byte, error)
	// Accepted tells the Board that the state now has the edited file. It may be nil.
	Accepted func(edited []byte)
}

// planNote is a Note on the plan. then is called once the Backlog has the edited one, and may be nil.
func (b *Backlog) planNote(what string, edit func(*plan.Plan) ([]byte, error), then func()) *Note {
	name := b.state.PlanFile()
	return &Note{
		File: name, What: what,
		Edit: func(file []byte) ([]byte, error) {
			before, err := plan.Parse(name, file)
			if err != nil {
				return nil, err
			}
			edited, err := edit(before)
			if err == nil {
				_, err = plan.Parse(name, edited)
			}
			return edited, err
		},
		Accepted: func(edited []byte) {
			b.plan, _ = plan.Parse(name, edited) // Edit has seen it parse
			if then != nil {
				then()
			}
			b.Sync()
		},
	}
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
		File: s.Files.Progress, What: "open findings",
		Edit: func(file []byte) ([]byte, error) {
			return appendText(file, "\n"+heading+"\n\n- "+strings.Join(open, "\n- ")+"\n")
		},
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
